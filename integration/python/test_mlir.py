# RUN: %pytest %s
"""Loading MLIR: tensors, memrefs, vectors, complex numbers and the autodiff attributes."""

import ctypes
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from Inputs.differences import Comparison, assert_refused, uniform

import enzyme_mlir as em
from enzyme_mlir import _toolchain

MODEL = Path(__file__).parent / "Inputs/model.mlir"
SOURCES = [MODEL, em.Code("double from_c(double x) { return x * x * x * x; }")]
LAYER = "layer(in a[n, m], in b[m, 2], in c[n, 2]) -> [n, 2], [2], [k, m]"
BUFFERS = "buffers(in x[n], size n, const k, in v[2, 2], out y[n]) -> [n], [1], [n], [2], [2], []"


class Usage(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def assert_no_leak(call):
    """Each call allocates at least 8,000 bytes."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Usage
    call()
    before = mallinfo().counts[7]
    for _ in range(100):
        call()
    assert mallinfo().counts[7] - before < 200_000


def test_tensors():
    def twin(a, b, c, k):
        y = np.tanh(a @ b + c)
        return y, y.max(axis=0), a

    f = em.load(SOURCES, LAYER)
    Comparison(f, twin, uniform(3, 4) / 4, uniform(4, 2), -uniform(3, 2), 3).reverse().second(
        "forward"
    )
    large = uniform(500, 2), uniform(2, 2), uniform(500, 2)
    seeds = f(*large, 500)
    assert_no_leak(lambda: (f(*large, 500), f.vjp(*large, 500, seeds=seeds)))

    def fail():
        message = "'result 2' ended with 500 elements along axis 0, but its declared shape has 9"
        with pytest.raises(em.ExecutionError, match=message):
            f(*large, 9)

    assert_no_leak(fail)


def test_memrefs():
    def twin(x, k, v):
        new = np.vectorize(math.erf)(x)
        return new, new[1:2], x, np.array([1.0, 2.0]), v.prod(axis=1), True, new**k

    f = em.load(SOURCES, BUFFERS)
    Comparison(f, twin, uniform(3), 3, uniform(2, 2)).forward().taped().second("reverse")
    large = uniform(1000), 3, uniform(2, 2)
    assert_no_leak(lambda: f(*large))


def test_rules_inactive_code_requests_and_calls_of_c():
    f = em.load(SOURCES, "custom(in x)")
    slopes = (30, 4, 0, 12, 32)
    assert f.jvp(2, tangents=1) == ((2, 8, 8, 12, 16), slopes)
    assert not f._kernel.program.is_serial
    assert tuple(f.vjp(2, seeds=tuple(seeds))[1] for seeds in np.eye(5)) == slopes


CHECKPOINTED = """
func.func private @__enzyme_checkpoint(index)
func.func @steps(%x: f64, %n: index) -> f64 {
  %five = arith.constant 5 : index
  %last = affine.for %i = 0 to %n iter_args(%state = %x) -> f64 {
    func.call @__enzyme_checkpoint(%five) : (index) -> ()
    %next = math.sin %state : f64
    affine.yield %next : f64
  }
  return %last : f64
}"""


def test_checkpoints():
    f = em.load(em.Code(CHECKPOINTED, ".mlir"), "steps(in x, size n)")
    Comparison(f, lambda x, n: np.sin(np.sin(np.sin(x))), 1.0, 3).reverse()
    # Only a checkpointed loop cannot be split into two calls.
    assert not f._kernel.recorder(f._wrt)


def test_an_llvm_func_in_bytecode(tmp_path):
    bytecode = tmp_path / "model.mlirbc"
    subprocess.run([_toolchain.TOOL, MODEL, "--emit-bytecode", "-o", bytecode], check=True)
    assert em.load([bytecode, SOURCES[1]], "square(in p)")(3) == 9


def test_complex_ops_on_the_axes():
    """Their usual lowering tests for a part that is zero, and loses its derivative there."""
    names = ["exp", "expm1", "sqrt", "rsqrt", "log", "log1p", "sin", "cos", "tan", "tanh"]
    names += ["pow", "atan2", "div"]
    operands = dict.fromkeys(names, "%z") | dict.fromkeys(names[-3:], "%z, %w")
    types = ", ".join(["!c"] * len(names))
    body = "".join(f"%{name} = complex.{name} {operands[name]} : !c\n" for name in names)
    code = f"""!c = complex<f64>
        func.func @f(%z: !c, %w: !c) -> ({types}) {{
          {body} return {", ".join(f"%{name}" for name in names)} : {types}
        }}"""
    f = em.load(em.Code(code, ".mlir"), "f(in z[2], in w[2])")

    def twin(z, w):
        z, w = complex(*z), complex(*w)
        values = [z**-0.5 if name == "rsqrt" else getattr(np, name)(z) for name in names[:-3]]
        values += [z**w, np.arctan(z / w), z / w]
        return tuple(np.array([value.real, value.imag]) + 0 for value in values)

    for z in [0.7, 0.4], [0.5, 0.0], [0.0, 0.5]:
        Comparison(f, twin, np.array(z), np.array([2.0, 0.0])).reverse()


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (LAYER.replace("b[m, 2]", "b[m, n]"), "'b' has the type 'tensor<?x2xf64>', which needs a"),
        (LAYER.replace("a[n, m]", "a[n * m]"), "needs a shape like [n, m], but is declared as [n"),
        (LAYER.replace("[2],", "[3],"), "'result 1' has the type 'tensor<2xf64>'"),
        (LAYER.replace("in c", "inout c"), "'c' has the type 'tensor<?x2xf64>', through which"),
        (LAYER.partition("->")[0], "end the declaration like '-> [n, 2], [2], [n, m]'"),
        (
            BUFFERS.replace("in x", "in float32 x"),
            "which holds float64, but is declared as float32",
        ),
        ("layer(in b[n, m], in a[m, 2], in c[n, 2])", "'b' is declared in the place of 'a'"),
        ("by_column(inout m[2, 3])", "whose layout is not that of a row-major array"),
        ("square(in float64 p)", "'p' has the type 'ptr to float'"),
    ],
)
def test_misfits(declaration, message):
    assert_refused(MODEL, declaration, message)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("func.func @f(%x: f64) -> f32 {\n return %x : f64\n}", ".mlir:2:2: error: type of return"),
        ("func.func private @g() attributes {autodiff.inactiv}", "autodiff.inactiv"),
        (
            "func.func private @g(memref<f64>) attributes {autodiff.reverse_rule = @r}\n"
            "func.func private @r(memref<f64>, memref<f64>)",
            ".mlir:1: cannot load the rules of @g",
        ),
    ],
)
def test_compile_errors(code, message):
    assert_refused(em.Code(code, ".mlir"), "f(in x)", message, em.CompileError)
