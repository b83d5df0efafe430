# RUN: %pytest %s
"""Loading C++: names, overloads, the standard containers, exceptions and headers."""

from pathlib import Path

import numpy as np
import pytest
from Inputs.differences import Comparison, assert_refused, uniform

import enzyme_mlir as em

NAMES = Path(__file__).parent / "Inputs/names.cpp"
CONTAINERS = NAMES.with_name("containers.cpp")
MIX = """model::mix(in table[n, m], in points[n, 2], in view[m], in z[2], const mask[n],
                    inout state[k], out products[n, m], size rows = n) -> [], [], [2], [n, 2]"""


@pytest.mark.parametrize(
    ("declaration", "arguments", "value"),
    [
        ("hidden(in x, in k)", (1, 5), 15),
        ("space::over(in x)", (1,), 3),
        ("::space::over(in float32 x[n], size n)", ([0, 1],), 2),
        ("space::over<float>(in x, in y)", (1, 2), 8),
        ("Box<float, 3>::size(in box[3])", ([2, 0, 3],), 6),
        ("Box<double, 3>::size(in pair[2], const index)", ([4, 7], 1), 7),
        ("linkage(in x)", (3,), 9),
        ("lambda(in x)", (2,), 8),
    ],
)
def test_names(declaration, arguments, value):
    assert em.load(NAMES, declaration)(*arguments) == value


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("over(in x)", "did you mean 'space::over'?"),
        ("space::over(in x[n], size n)", "several overloads fit; declare dtypes"),
        ("space::over(out x)", "over(double x): 'x' has the type 'double', through which"),
        ("space::over(in x, in y, in z)", "name an instance like 'over<double>'"),
        ("Box<float, 2>::method(in x)", "it is a method"),
        ("Box<float, 3>::size(in box[n])", "'box' has the type 'Box<float, 3>', which needs a sh"),
        ("hidden(in k, in x)", "'k' is declared in the place of 'x'"),
        ("hidden()", "the function takes 3: (double x, double k, int n)"),
        ("callback(const f, in x)", "'f' has the type 'double (*)(double)', which is not"),
        ("pointer(in x)", "'result' has the type 'double *'"),
    ],
)
def test_misfits(declaration, message):
    assert_refused(NAMES, declaration, message)


def test_plain_parameters():
    declaration = """kinds(in lines[2, 8], out copy[8], in rows[2, 2], in float32 raw, const mode,
                           size n, out count, in k, in grid[2, 3])"""
    f = em.load(NAMES, declaration, flags="-std=c++14 -Wall -Werror -Wno-unused")

    def twin(lines, rows, raw, mode, n, k, grid):
        return raw * k * rows[1, 0] * grid[1, 2], lines[1], n + 2

    # At most one of two addresses that are 8 bytes apart is aligned.
    memory = uniform(17)
    for lines in memory[:16].reshape(2, 8), memory[1:].reshape(2, 8):
        arguments = lines, uniform(2, 2), np.float32(2), 1, 5, 1.5, uniform(2, 3)
        Comparison(f, twin, *arguments).reverse()


@pytest.fixture(scope="module")
def mix():
    return em.load(CONTAINERS, MIX)


def mix_twin(table, points, view, z, mask, state):
    total = 2 * z[0] * z[1] + sum(mask * (2 * points.prod(axis=1) + [0.5, 0.25]))
    pairs = np.stack([points[:, 0] * view[0], np.sin(table[:, 0])], axis=1)
    return total, 2, view[[0, -1]], pairs, state * state, table * view * [1, 2, 3]


def mix_arguments(view):
    return uniform(2, 3), uniform(2, 2), view, uniform(2), np.array([True, False]), uniform(4)


def test_containers(mix):
    comparison = Comparison(mix, mix_twin, *mix_arguments(uniform(3)))
    comparison.reverse().taped().jacobian().second("reverse")


def test_constant_tables_and_iostream_are_no_state(mix):
    assert not mix._kernel.program.is_serial
    counter = "double f(double x) { static double *const sum = new double(); return *sum += x; }"
    assert em.load(em.Code(counter, ".cc"), "f(in x)")._kernel.program.is_serial


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (-1, "threw std::domain_error: a negative view"),
        (200, "'products' ended with 2 elements, but its declared shape has 3"),
    ],
)
def test_failures_leave_every_derivative(mix, first, message):
    comparison = Comparison(mix, mix_twin, *mix_arguments(uniform(3)))
    comparison.arguments = arguments = mix_arguments(np.array([first, 1.0, 1.0]))
    second = lambda: comparison.second("reverse")  # noqa: E731
    value = lambda: mix(*arguments)  # noqa: E731
    for call in value, comparison.reverse, comparison.taped, comparison.jacobian, second:
        with pytest.raises(em.ExecutionError, match=message):
            call()


def test_headers_and_several_files(tmp_path):
    header, source, plain = (tmp_path / name for name in ("model.h", "model.cpp", "plain.c"))
    header.write_text("double model(const double *x, int n, double k = 2);\n")
    source.write_text("""#include "model.h"
        #include <vector>
        extern "C" double cube(double);
        double model(const double *x, int n, double k) {
          std::vector<double> all(x, x + n);
          return k * cube(all.at(1));
        }
        void append(const std::vector<std::vector<float>> &x, std::vector<double> &y) {
          y.push_back(1);
        }
        std::vector<double> same(std::vector<double> x) { return x; }""")
    plain.write_text("double cube(double x) { return x * x * x; }")
    f = em.load([header, plain, source], "model(in x[n], size n)", flags="-std=c++11")
    assert f.hvp([1, 2], [0, 1]).tolist() == [0, 24]
    batch = f._kernel.vjp(f._wrt).batched((0,))
    assert batch((2, 2), [np.array([[1.0, 2], [3, 1]]), np.ones(())])[0].tolist() == [
        [0, 24],
        [0, 6],
    ]
    with pytest.raises(em.ExecutionError, match="std::out_of_range"):
        f.hvp([1], [1])
    assert_refused(source, "append(in x[n], out y[n])", "which needs a shape like [n, m], but is")
    with pytest.raises(em.ExecutionError, match="'y' ended with 2 .* clear it before appending"):
        em.load(source, "append(in x[n, m], out y[n])", flags="-std=c++11")([[1]])
    assert_refused(source, "same(in x[n])", "end the declaration like '-> [n]'")


def test_a_header_alone_declares_a_library(tmp_path):
    header, source = tmp_path / "model.h", tmp_path / "model.cpp"
    header.write_text("double model(double x);\n")
    # A macro hides the definition from the search of the text.
    source.write_text("#define NAME model\ndouble NAME(double x) { return x * x; }\n")
    assert em.load([header, source], "model(in x)")(3) == 9
    header.write_text("namespace a { inline double model(double x) { return -x; } }\n")
    assert em.load(header, "a::model(in x)")(3) == -3


def test_compile_errors():
    code = em.Code("double f(double x) {\n  return y;\n}", ".cxx")
    assert_refused(code, "f(in x)", ":2:10: error: use of undeclared identifier", em.CompileError)
