# RUN: %pytest %s
"""Loading C: its types, several files, libraries, threads, and all that can go wrong."""

import ctypes
import os
import subprocess
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzyme_mlir as em

TYPES = """
#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
typedef struct { double k, rest; } Spring;
struct Point { double at[2]; };
enum Sign { Plus, Minus };
struct Mixed { int n; double x; };
#define n1 oops
inline struct Point all(size_t n, const struct Point *points, Spring spring, double **rows,
                        double grid[n][3], double complex z, enum Sign sign, bool twice,
                        const int *count, const void *raw) {
  double sum = spring.k * points[*count - 1].at[1] + rows[1][0] * grid[1][2] + cimag(z * z);
  return (struct Point){{sign == Minus ? -sum : sum, (1 + twice) * *(const float *)raw}};
}
double mixed(const struct Mixed *m) { return m->x; }
double *pointer(double *x) { return x; }
double plain(int n, const double *x, double k, double *y) { return n; }
double springs(const Spring *s, Spring one) { return 0; }
double untyped(void *x) { return 0; }
void nothing(double x) {}
double variable;
struct Wide { _Alignas(32) double x[4]; };
double wide(const struct Wide *w) { return 0; }
"""


def test_types():
    f = em.load(
        em.Code(TYPES),
        """all(size n, in points[n, 2], in spring[2], in rows[n, 2], in grid[n, 3], in z[2],
               const sign, const twice, size count = n, in float32 raw)""",
        flags="-std=c11 -Wall -Wextra -Wpedantic -Wno-unused -Wno-unused-parameter -Werror",
    )
    arguments = (
        [[1, 2], [3, 4]],
        [5, 6],
        [[7, 8], [9, 10]],
        np.full((2, 3), 2.0),
        [1, 3],
        1,
        True,
        4,
    )
    value, gradients = f.vjp(*arguments, seeds=[-1, 1])
    assert_allclose(value, [-(5 * 4 + 9 * 2 + 6), 8])
    expected = [[0, 0], [0, 5]], [4, 0], [[0, 0], [2, 0]], [[0, 0, 0], [0, 0, 9]], [6, 2], 2
    np.testing.assert_equal([g.tolist() for g in gradients], list(expected))
    with pytest.raises(TypeError, match="'sign' has the dtype float64"):
        f(*arguments[:5], 1.5, True, 4)
    with pytest.raises(ValueError, match="'sign' does not fit in uint32"):
        f(*arguments[:5], -1, True, 4)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("absent(in x)", "there is no function 'absent'"),
        ("variable(in x)", "there is no function 'variable'"),
        ("plain(in x[n])", r"takes 4: \(int n, const double \* x, double k, double \* y\)"),
        ("plain(size n, out y[n], in k, in x[n])", "'y' is declared in the place of 'x'"),
        ("plain(in n, in x[2], in k, out y)", "'n' has the type 'int', which has no derivative"),
        ("plain(size n, in x[n], size k, out y)", "'k' .* but a size is an integer"),
        (
            "plain(size n, in float32 x[n], in k, out y)",
            "holds float64, but is declared as float32",
        ),
        ("plain(size n, out x[n], in k, out y)", "'x' .* cannot return anything"),
        ("plain(size n, in x[n], inout k, out y)", "'k' .* cannot return anything"),
        ("plain(size n, in x[n], in k[n], out y)", r"is one number, but is declared as \[n\]"),
        ("plain(const n = 0.5, in x, in k, out y)", "but its default is 0.5"),
        ("plain(size n, in x[n], in k, out y) -> [n]", "'result' .* is one number"),
        ("springs(in s[n], in one[2])", "are 2 numbers each"),
        ("springs(in s[n, 2], in one[3])", "is 2 numbers, but"),
        ("mixed(in m[2])", "not made of one kind of number"),
        ("wide(in w[4])", "aligned beyond its numbers"),
        ("pointer(in x)", "'result' has the type 'double \\*'"),
        ("untyped(in x)", "declare it like 'in float64 x'"),
        ("nothing(in x)", "it has no result"),
        ("nothing(in x) -> float64", "it returns nothing"),
    ],
)
def test_declaration_that_does_not_fit(declaration, message):
    with pytest.raises(em.DeclarationError, match=message):
        em.load(em.Code(TYPES), declaration)


def test_files_headers_and_libraries(tmp_path, monkeypatch):
    folder = tmp_path / "a b,$c#"
    (folder / "include").mkdir(parents=True)
    monkeypatch.chdir(folder)
    Path("include/model.h").write_text("double cube(double); int two(void), three(void);\n")
    Path("cube.c").write_text("double cube(double x) { return x * x * x; }\n")
    Path("model.c").write_text(
        '#include "model.h"\n#include <stdio.h>\n'
        "static double f(double x) { return two() * three() * FIVE * cube(x); }\n"
        'int main(void) { printf("%g", f(1)); }\n'
    )
    clang = Path(os.environ.get("LLVM_PREFIX", "/usr/lib/llvm-22"), "bin", "clang")
    for name, value, flags in (("two", 2, "-shared -o libtwo.so"), ("three", 3, "-c -o three.o")):
        text = f"int {name}(void) {{ return {value}; }}"
        subprocess.run(
            [clang, "-xc", "-", "-fPIC", *flags.split()], input=text, text=True, check=True
        )
    f = em.load(
        ["cube.c", "model.c"],
        "f(in x)",
        include_dirs="include",
        flags=["-DFIVE=5"],
        libraries=["two", "three.o"],
        library_dirs=".",
    )
    # A derivative is of the code that was loaded.
    Path("cube.c").write_text("double cube(double x) { return 0; }\n")
    assert f.value_and_grad(2) == (240, 360)
    Path("three.o").write_bytes(b"")
    with pytest.raises(em.CompileError, match="three.o has changed; load the function again"):
        f.jvp(2, tangents=1)


def test_compile_errors(tmp_path):
    source = tmp_path / "model.c"
    source.write_text("double f(double x) {\n  return x +;\n}\n")
    with pytest.raises(em.CompileError, match=r"model.c:2:13: error: expected expression"):
        em.load(source, "f(in x)")
    source.write_text("double g(double);\ndouble f(double x) { return g(x); }\n")
    with pytest.raises(em.CompileError, match="undefined symbol: g"):
        em.load(source, "f(in x)")
    source.write_text(
        'double f(double x) {\n  __asm__("mulsd %0, %0" : "+x"(x));\n  return x;\n}\n'
    )
    f = em.load(source, "f(in x)")
    with pytest.raises(em.CompileError, match=r"(?s)differentiate f in reverse mode.*model.c:2"):
        f.grad(1)
    with pytest.raises(FileNotFoundError, match="absent.c"):
        em.load("absent.c", "f(in x)")
    with pytest.raises(ValueError, match="must end in one of"):
        em.load(__file__, "f(in x)")


def test_warnings_are_repeated_from_the_cache():
    for _ in range(2):
        with pytest.warns(em.CompileWarning, match="take care"):
            em.load(em.Code("#warning take care\ndouble f(double x) { return x; }"), "f(in x)")


def test_function_that_gives_up():
    code = """#include <assert.h>
        #include <stdlib.h>
        static int calls;
        double f(double x, int how) {
          assert(how != 1);
          if (how == 2) exit(7);
          if (how == 3) abort();
          return ++calls ? x * x : 0;
        }"""
    f = em.load(em.Code(code), "f(in x, const how)")
    messages = [r":5: the assertion 'how != 1' failed", r"called exit\(7\)", r"called abort\(\)"]
    for how, message in enumerate(messages, 1):
        for call in (f, f.grad, f.pullback):
            with pytest.raises(em.ExecutionError, match=message):
                call(3, how)
        assert (f(3, 0), f.grad(3, 0), f.pullback(3, 0)[1](1)) == (9, 6, 6)


def test_check_in_a_derivative_fails():
    code = em.Code("#include <math.h>\ndouble f(double x) { return sqrt(x - 1); }")
    with warnings.catch_warnings(action="error"):
        f = em.load(code, "f(in x)", flags="-mllvm -enzyme-check-finite")
        assert f.grad(5) == 0.25
    with pytest.raises(em.ExecutionError, match="is NaN or infinite"):
        f.grad(0)


MEETING = """
#include <unistd.h>
#ifdef STATE
static int calls;
#endif
/// Waits a while for a second thread to be inside, and tells whether one was.
int meet(long address, int patience) {
#ifdef STATE
  patience += ++calls < 0;
#endif
  _Atomic int *inside = (_Atomic int *)address, *met = inside + 1;
  if (++*inside == 2) *met = 1;
  for (int i = 0; i < patience && !*met; ++i) usleep(1000);
  --*inside;
  return *met;
}
"""


@pytest.mark.parametrize(
    ("options", "together"),
    [
        ({}, True),
        ({"flags": "-DSTATE -fvisibility=hidden"}, False),
        ({"thread_safe": False}, False),
    ],
)
def test_calls_overlap_unless_they_share_state(options, together):
    meet = em.load(em.Code(MEETING), "meet(const address, const patience)", **options)
    flags, start = (ctypes.c_int * 2)(), threading.Barrier(2)

    def call(_):
        start.wait()
        return meet(ctypes.addressof(flags), 60_000 if together else 50)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(call, range(2))) == [together] * 2
