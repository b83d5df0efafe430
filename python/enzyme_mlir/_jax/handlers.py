"""Loads the handlers of runtime/xla.cpp, and tells them of kernels, which compiles those."""

import ctypes
import functools
import threading

import jax

from .. import _bridge, _cache
from .._kernel import Kernel, Recorder

RUN, RECORD, SWEEP = "enzyme_mlir_run", "enzyme_mlir_record", "enzyme_mlir_sweep"
LOCK = threading.Lock()


@functools.cache
def library() -> ctypes.CDLL:
    path = _bridge.library("xla.cpp", f"JAX {jax.__version__}", [f"-I{jax.ffi.include_dir()}"])
    loaded = ctypes.CDLL(str(path))
    loaded.enzymeAddKernel.argtypes = (ctypes.c_char_p, ctypes.c_size_t, *[ctypes.c_void_p] * 3)
    loaded.enzymeAddKernel.restype = None
    for target, symbol in {RUN: "enzymeRun", RECORD: "enzymeRecord", SWEEP: "enzymeSweep"}.items():
        jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(loaded[symbol]), platform="cpu")
    return loaded


def name_of(kernel: Kernel, recorded: tuple[int, ...] = ()) -> str:
    """All processes agree on it."""
    digest = _cache.hash_of_value([kernel.program.key, kernel.steps, recorded])
    return f"{kernel.program.declaration.function} {digest}"


def add(name: str, kernel: Kernel, *entries: int) -> str:
    with LOCK:
        library().enzymeAddKernel(name.encode(), len(kernel.inputs), *entries)
    return name


def add_kernel(kernel: Kernel) -> str:
    return add(name_of(kernel), kernel, kernel.entry, 0, 0)


def add_recorder(kernel: Kernel, wrt: tuple[int, ...], recorder: Recorder) -> str:
    entries = (recorder.record_entry, recorder.sweep_entry, recorder.release_entry)
    return add(name_of(kernel, wrt), kernel, *entries)
