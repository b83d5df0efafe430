"""Turns the primitive into a call of XLA's foreign function interface, and compiles its kernel."""

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import mlir

from .. import _bridge, _cache
from .._jacobian import widest
from .._kernel import Kernel
from .call import Arrays, Call

TARGET = "enzyme_mlir"
LOADING = threading.Lock()


@functools.cache
def bridge() -> ctypes.PyDLL:
    path = _bridge.library("xla.cpp", f"JAX {jax.__version__}", [f"-I{jax.ffi.include_dir()}"])
    # A PyDLL keeps the GIL, which enzymeAddKernel relies on.
    library = ctypes.PyDLL(str(path))
    library.enzymeAddKernel.argtypes = (ctypes.c_char_p, ctypes.c_void_p)
    library.enzymeAddKernel.restype = None
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(library.enzymeHandle), platform="cpu")
    return library


def register(kernel: Kernel) -> str:
    """Makes the kernel known to the handler, under a name that all processes agree on."""
    program, entry = kernel.program, kernel.entry
    name = f"{program.declaration.function} {_cache.hash_of_value([program.key, kernel.steps])}"
    with LOADING:
        bridge().enzymeAddKernel(name.encode(), entry)
    return name


def lower(context: mlir.LoweringRuleContext, *operands: Any, call: Call) -> Any:
    if faster := in_vector_mode(call):
        return mlir.lower_fun(faster)(context, *operands)
    sizes = mlir.dense_int_array(np.array(call.sizes, np.int64))
    rule = jax.ffi.ffi_lowering(TARGET, backend_config={"sizes": sizes})
    return rule(context, *operands, kernel=register(call.kernel))


def refuse(context: mlir.LoweringRuleContext, *operands: Any, call: Call) -> Any:
    platforms = ", ".join(context.platforms or context.module_context.platforms)
    raise ValueError(
        f"{call.name} runs only on the CPU, but is being compiled for {platforms}; move its "
        "arguments with jax.device_put(x, jax.devices('cpu')[0])"
    )


def in_vector_mode(call: Call) -> Callable[..., Arrays] | None:
    """A batch of directions at one point, as in a Jacobian, can share runs of the function.

    This waits until lowering, so that no further derivative is taken of vector mode.
    """
    if call.last != "batched":
        return None
    mapped, size = call.steps[-1][1], call.sizes[-1]
    inner, linear = call.inner, call.linear_operands
    if inner.last == "batched":
        axes = [0 if index in mapped else None for index in range(linear.stop)]
        faster = in_vector_mode(inner)
        return faster and jax.vmap(faster, axes)
    if not all(index in linear for index in mapped) or inner.steps[-1][3] > 1:
        return None

    def chunked(width: int) -> Call:
        wide = inner.inner.derived(*inner.steps[-1][:2], width=width)
        return wide.batched(linear, -(-size // width))

    width = widest(lambda width: chunked(width).kernel, size) if size > 1 else 1
    return None if width == 1 else functools.partial(run_chunks, chunked(width), call, width)


def run_chunks(wide: Call, call: Call, width: int, *operands: Any) -> Arrays:
    """Does what `call` does, `width` directions at a time. The last chunk is padded with zeros."""
    mapped, size, chunks = call.steps[-1][1], call.sizes[-1], wide.sizes[-1]
    arrays = list(operands)
    for index in call.linear_operands:
        shape = arrays[index].shape[index in mapped :]
        directions = jnp.broadcast_to(arrays[index], (size, *shape))
        padded = jnp.pad(directions, [(0, chunks * width - size)] + [(0, 0)] * len(shape))
        arrays[index] = padded.reshape(chunks, width, *shape)
    return [result.reshape(chunks * width, *result.shape[2:])[:size] for result in wide(*arrays)]
