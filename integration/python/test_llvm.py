# RUN: %pytest %s
"""Loading LLVM IR, with and without debug information."""

import functools
import subprocess
from pathlib import Path

import numpy as np
import pytest
from Inputs.differences import Comparison, assert_refused, uniform

import enzyme_mlir as em
from enzyme_mlir import _toolchain

SOURCE = Path(__file__).parent / "Inputs/abi.cpp"
ALL = "abi::all(in x[n], size n, in large[3], const flip, const steps, out y[n])"
FORMS = {
    "plain.bc": "-emit-llvm",
    "debug.ll": "-emit-llvm -S -g -O1 -Xclang -disable-llvm-passes",
    "embedded.o": "-O2 -fembed-bitcode",
    "thin.o": "-O2 -g -flto=thin",
    "plugin.o": f"-O2 -flto -fpass-plugin={_toolchain.PLUGIN}",
    "wasm.bc": "-emit-llvm --target=wasm32-unknown-unknown",
    "native.o": "",
}


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    folder, clang = tmp_path_factory.mktemp("forms"), _toolchain.find().program("clang")

    @functools.cache
    def make(name):
        subprocess.run([clang, *FORMS[name].split(), "-c", SOURCE, "-o", folder / name], check=True)
        return folder / name

    return make


@pytest.mark.parametrize("name", ["plain.bc", "debug.ll", "thin.o"])
def test_an_internal_function_with_sret_and_byval(form, name):
    def twin(x, large, flip, steps):
        return np.array([large[1] * x[0], large[2], 1]), -steps * large[0] * np.sin(x)

    f = em.load(form(name), ALL)
    Comparison(f, twin, uniform(9), uniform(3), True, 2).reverse()
    with pytest.raises(em.ExecutionError, match="backwards"):
        f(uniform(9), uniform(3), True, -1)


def test_structs_in_registers(form):
    whole = em.load(form("debug.ll"), "abi::small(in s[3], in k)")
    parts = em.load(form("plain.bc"), "abi::small(in xy[2], in z, in k)")
    assert whole([1, 2, 3], 4).tolist() == parts([1, 2], 3, 4).tolist() == [8, 3, 4]
    for name in "plain.bc", "debug.ll":
        assert em.load(form(name), "abi::mixed(in x)")(3) == (9, 7)


def test_overloads_and_templates(form):
    assert em.load(form("plain.bc"), "abi::twice(in float32 x)")(2).dtype == np.float32
    assert em.load(form("plain.bc"), "abi::cube<float>(in x)")(2) == 8


def test_optimized_code_warns_unless_the_plugin_has_seen_it(form):
    assert em.load(form("plugin.o"), "abi::equal(in x, in y)").grad(1, 2) == (2, 1)
    with pytest.warns(em.CompileWarning, match="where these floats are equal"):
        em.load(form("embedded.o"), "abi::equal(in x, in y)").grad(2, 2)


def test_a_header_gives_the_types(form):
    header = em.Code(
        "struct Small { float x, y, z; }; namespace abi { Small small(Small, float); }", ".hh"
    )
    f = em.load([form("plain.bc"), header], "abi::small(in s[3], in k)")
    assert f([1, 2, 3], 4).tolist() == [8, 3, 4]


HANDWRITTEN = """
define private fastcc { double, double } @"a b"(ptr %x, i64 %n, i8 zeroext %k) {
  %end = getelementptr double, ptr %x, i64 %n
  %last = getelementptr double, ptr %end, i64 -1
  %value = load double, ptr %last
  %real = uitofp i8 %k to double
  %first = insertvalue { double, double } poison, double %value, 0
  %both = insertvalue { double, double } %first, double %real, 1
  ret { double, double } %both
}
define <4 x double> @aligned(ptr %x) {
  %all = load <4 x double>, ptr %x
  ret <4 x double> %all
}
define double @three(ptr dereferenceable(24) %x) {
  %first = load double, ptr %x
  ret double %first
}
"""


def test_a_module_without_a_target():
    code = em.Code(HANDWRITTEN, ".ll")
    assert em.load(code, "a b(in x[n], size n, const uint8 k) -> [], []")([1, 2], 200) == (2, 200)
    assert_refused(code, "aligned(in x[4])", "takes 'x' to be aligned to 32 bytes")
    assert_refused(code, "three(in x[2])", "'x' has at least 3 numbers")
    assert_refused(code, "a b(in x[n], size int32 n, const k)", "'n' has the type 'i64'")


@pytest.mark.parametrize(
    ("name", "declaration", "message"),
    [
        ("plain.bc", ALL.replace("out y", "out float32 y"), "'y' has the type 'ptr to double'"),
        ("plain.bc", ALL.replace("const steps", "const int32 steps"), "'ptr to i16'"),
        ("plain.bc", ALL.replace("large[3]", "large[2]"), "'large' has the type '%struct.Large'"),
        ("plain.bc", "abi::owned(in float64 owner)", "'owner' has the type 'ptr to ptr'"),
        ("plain.bc", "abi::unused(in x)", "declare it like 'in float64 x'"),
        ("plain.bc", "abi::twice(in x)", "abi::twice(float const*): _ZN3abi5twiceEPKf"),
        ("plain.bc", "abi::small(in s[3], in k)", "takes 3: (<2 x float>, float, float)"),
        ("plain.bc", "small(in s[3], in k)", "there is no function 'small'"),
        ("debug.ll", "abi::owned(in owner)", "add a header that declares the function"),
        ("debug.ll", "abi::unused(out x)", "'x' has the type 'const double *'"),
    ],
)
def test_misfits(form, name, declaration, message):
    assert_refused(form(name), declaration, message)


def test_bad_files(form):
    invalid = em.Code("define double @f(double %x) {\n  ret float %x\n}", ".ll")
    assert_refused(invalid, "f(in x)", ".ll:2:13: error: '%x' defined with type", em.CompileError)
    assert_refused(form("wasm.bc"), ALL, "it is for wasm32-unknown", em.CompileError)
    assert_refused(form("native.o"), ALL, "it holds no bitcode", em.CompileError)
