"""Reads MLIR in its generic form, which has one op on each line with all its types."""

import re
from dataclasses import dataclass
from random import Random

from .text import SYMBOL, closing, pick, reachable, split_list

OP = re.compile(r'( *)(?:(%\w+)(?::\d+)? = )?"([\w.]+)"\((.*?)\)')


@dataclass(frozen=True)
class Op:
    first: int
    # The line that closes its regions, if it has any.
    last: int
    depth: int
    name: str
    operands: list[str]
    operand_types: list[str]
    results: list[str]
    result_types: list[str]


def split_signature(text: str) -> tuple[list[str], list[str]]:
    end = closing(text, 0)
    results = text[end + 1 :].removeprefix(" -> ")
    return split_list(text[1:end]), split_list(results[1:-1] if results[0] == "(" else results)


def signature(operands: list[str], results: list[str]) -> str:
    return f"({', '.join(operands)}) -> ({', '.join(results)})"


def depth_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def parse(lines: list[str]) -> list[Op]:
    """The ops inside the module."""
    ops = []
    for first, line in enumerate(lines):
        if not (match := OP.match(line)) or not (depth := len(match[1])):
            continue
        last = first
        while (
            lines[last].endswith("{")
            or depth_of(lines[last]) > depth
            or "^" in lines[last][: depth + 1]
        ):
            last += 1
        inputs, outputs = split_signature(lines[last].rpartition(" : ")[2])
        results = [match[2] + f"#{i}" * (len(outputs) > 1) for i in range(len(outputs))]
        ops.append(Op(first, last, depth, match[3], split_list(match[4]), inputs, results, outputs))
    return ops


def visible_values(lines: list[str], ops: list[Op], user: Op) -> dict[str, str]:
    """The values that `user` can take as operands, with their types."""
    starting = {op.first: op for op in ops}
    values: dict[str, str] = {}
    depth = user.depth
    for row in range(user.first - 1, 0, -1):
        line = lines[row]
        if line.lstrip().startswith("^") and depth_of(line) == depth - 2:
            if "(" in line:
                arguments = split_list(line[line.index("(") + 1 : closing(line, line.index("("))])
                values |= {each.split(": ")[0]: each.split(": ", 1)[1] for each in arguments}
            depth -= 1
        elif (op := starting.get(row)) and op.last >= user.first:
            depth = op.depth
        elif op and op.depth == depth > 2:
            values |= dict(zip(op.results, op.result_types, strict=True))
        elif line.lstrip().startswith("}, {") and depth_of(line) == depth - 2:
            depth -= 1
    return values


def symbol_of(lines: list[str], op: Op) -> str:
    match = re.search(r'sym_name = "([^"]*)"', lines[op.first])
    return (
        ""
        if not match
        else f"@{match[1]}"
        if SYMBOL.fullmatch(f"@{match[1]}")
        else f'@"{match[1]}"'
    )


def functions(lines: list[str]) -> list[Op]:
    """Those that have a body."""
    return [
        op
        for op in parse(lines)
        if op.depth == 2 and op.name.endswith(".func") and op.last > op.first + 1
    ]


def function_type(line: str) -> tuple[list[str], list[str]]:
    attributes = split_list(line[line.index("<{") + 2 : line.rindex("}>")])
    [text] = [each.split(" = ", 1)[1] for each in attributes if each.startswith("function_type")]
    if text[0] == "(":
        return split_signature(text)
    result, _, parameters = text.removeprefix("!llvm.func<").removesuffix(")>").partition(" (")

    def spell(types: str) -> list[str]:
        listed = [each for each in split_list(types) if each not in ("void", "...")]
        return [re.sub("^(?=ptr|struct|array)", "!llvm.", each) for each in listed]

    return spell(parameters), spell(result)


def add_request(rng: Random, lines: list[str]) -> str:
    """Defines a function that asks for a derivative of some other, and returns its symbol."""
    callee = pick(rng, functions(lines))
    parameters, results = function_type(lines[callee.first])
    is_reverse = rng.random() < 0.7

    def draw(kind: str, is_result: bool) -> int:
        """0 is const, 1 active and 2 dup."""
        is_memory = "ptr" in kind or "memref" in kind
        is_usual = is_memory or bool(re.search(r"f\d", kind))
        if rng.random() < (0.1 if is_usual else 0.95) or (is_reverse and is_memory and is_result):
            return 0
        return 1 if is_reverse and not is_memory else 2

    of_parameters = [draw(kind, False) for kind in parameters]
    of_results = [draw(kind, True) for kind in results]
    flags = [
        flag for flag in ("with_primal", "runtime_activity", "strong_zero") if rng.random() < 0.3
    ]
    inputs, outputs = [], list(results) * ("with_primal" in flags)
    for kind, activity in zip(parameters, of_parameters, strict=True):
        inputs += [kind] * max(activity, 1)
        outputs += [kind] * (activity == 1)
    for kind, activity in zip(results, of_results, strict=True):
        inputs += [kind] * (activity == 1)
        outputs += [kind] * (activity == 2)

    def array(values: list[int]) -> str:
        return f"array<i32{': ' * bool(values)}{', '.join(map(str, values))}>"

    name, kinds = f"request{len(lines)}", signature(inputs, outputs)
    values = [f"%in{i}" for i in range(len(inputs))]
    properties = [f"arg_activity = {array(of_parameters)}", f"callee = {symbol_of(lines, callee)}"]
    properties += [f"mode = {is_reverse:d} : i32", f"result_activity = {array(of_results)}", *flags]
    named = f"%out:{len(outputs)} = " * bool(outputs)
    lines[callee.last + 1 : callee.last + 1] = [
        f'  "func.func"() <{{function_type = {kinds}, sym_name = "{name}"}}> ({{',
        f"  ^bb0({', '.join(map(': '.join, zip(values, inputs, strict=True)))}):",
        f'    {named}"autodiff.diff"({", ".join(values)}) <{{{", ".join(properties)}}}> : {kinds}',
        f'    "func.return"({", ".join(f"%out#{i}" for i in range(len(outputs)))}) : '
        + signature(outputs, []),
        "  }) : () -> ()",
    ]
    return f"@{name}"


def keep_one_request(rng: Random, lines: list[str]) -> list[str]:
    """Cuts a module down to one request, old or new, and what that reaches."""

    def text_of(op: Op) -> str:
        return "\n".join(lines[op.first : op.last + 1])

    holders = [op for op in functions(lines) if '"autodiff.' in text_of(op)]
    if holders and rng.random() < 0.7:
        root = symbol_of(lines, rng.choice(holders))
    else:
        root = add_request(rng, lines)
    symbols = {symbol_of(lines, op): op for op in parse(lines) if op.depth == 2}
    kept = reachable([root], {name: text_of(op) for name, op in symbols.items()})
    dropped = {
        row
        for name, op in symbols.items()
        if name not in kept
        for row in range(op.first, op.last + 1)
    }
    return [line for row, line in enumerate(lines) if row not in dropped]
