"""The primitive's rule for removing dead code."""

from jax.extend.core import JaxprEqn

from .call import Call


def prune(used: list[bool], equation: JaxprEqn) -> tuple[list[bool], JaxprEqn | None]:
    call, operands = equation.params["call"], len(equation.invars)
    if not any(used):
        return [False] * operands, None
    smaller, results = reduced(call, used)
    count = len(smaller.kernel.inputs)
    return [index < count for index in range(operands)], equation.replace(
        invars=equation.invars[:count],
        outvars=[equation.outvars[index] for index in results],
        params={"call": smaller},
    )


def reduced(call: Call, used: list[bool]) -> tuple[Call, list[int]]:
    """A call that gives at least the used results, and which of them it gives."""
    everything = list(range(len(used)))
    if call.unbatched.last.with_value:
        count = len(call.unbatched.inner.kernel.outputs)
        if not any(used[count:]):
            return half(call, is_value=True), everything[:count]
        if not any(used[:count]):
            return half(call, is_value=False), everything[count:]
    elif not call.linear_operands:
        # Its vjp leaves out the same outputs, so the two can share a tape.
        smaller = call.keeping([index for index in everything if used[index]])
        if smaller != call:
            return smaller, list(smaller.last.chosen)
    return call, everything


def half(call: Call, is_value: bool) -> Call:
    """Of a call that gives a value and its derivative."""
    step = call.last
    if step.kind != "batched":
        return call.inner if is_value else call.inner.derived(step.kind, step.chosen)
    inner = half(call.inner, is_value)
    mapped = [index for index in step.chosen if index < len(inner.kernel.inputs)]
    return inner.batched(mapped, call.sizes[-1])
