# RUN: %pytest %s
"""Structs that are given by their fields, and outputs whose pointers the function changes."""

from pathlib import Path

import numpy as np
import pytest
from Inputs.differences import Comparison, assert_refused, uniform

import enzyme_mlir as em

SOURCE = Path(__file__).parent / "Inputs" / "structs.c"


def advance(u, time, law, steps, dt, k, width):
    for _ in range(steps):
        u = (np.sin(u) if law == "sine" else u) * k * width + 0.5
    return u, time + steps * dt * dt


def test_c():
    f = em.load(
        SOURCE,
        """advance(s = {inout u[n], work next[n], inout time, ...},
                   p = {const law[length], size steps, in dt, in k[n],
                        grid = {size cells as n, in width[n]},
                        source = {const isOn = true, const gain = 0.5}, ...})""",
    )
    k, width, u = uniform(3, 4)
    # After an odd number of steps, `u` leads to the work array.
    for law, steps in (("sine", 3), ("linear", 2)):
        Comparison(f, advance, u, 1.0, law, steps, 0.1, k, width).forward().taped()
    with pytest.raises(em.ExecutionError, match="'k' has 9 numbers, but its field holds at most 8"):
        f(np.ones(9), 0, "", 1, 0, np.ones(9), np.ones(9))


def pivot(a):
    a = a[[-1, *range(1, len(a) - 1), 0]]
    a[0, 0] *= a[0, 1]
    return a


def test_swapped_rows_and_untyped_pointer():
    fields = "{size n, inout rows as a[n, 2], work spare[n, 2]}"
    f = em.load(SOURCE, f"pivotBoth(m = Matrix {fields}, inout b[n, 2], size n)")
    Comparison(f, lambda a, b: (pivot(a), pivot(b)), *uniform(2, 3, 2)).reverse()


def test_output_in_other_memory():
    f = em.load(SOURCE, "redirect(s = {out u[2], ...}, out rows[1, 2], const which)")
    for which, name in enumerate(("rows", "u")):
        with pytest.raises(em.ExecutionError, match=f"pointed '{name}' at other memory"):
            f(which)


CPP = """
#include <vector>
struct Base { int power = 2; };
class Model : public Base {
  double hidden = 3;
public:
  std::vector<double> weights;
  const double *shift;
  std::vector<double> terms;
  double scale() const { return hidden; }
};
void apply(Model &m, double **rows) {
  for (unsigned i = 0; i < m.weights.size(); ++i)
    m.terms[i] = m.power * m.scale() * m.weights[i] * m.shift[i];
  std::swap(rows[0], rows[1]);
}
"""


def test_cpp():
    declaration = "apply(m = {in weights[n], in shift[n], out terms[n], ...}, inout rows[2, n])"
    f = em.load(em.Code(CPP, ".cpp"), declaration)
    Comparison(f, lambda w, s, r: (6 * w * s, r[::-1]), *uniform(2, 3), uniform(2, 3)).reverse()


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("advance(in s[3], in p)", "Its fields are {double * u, double * next, double time, "),
        ("advance(s = {inout time}, in p)", "list 'u' too, or end the list with '...'"),
        ("advance(s = {inout t, ...}, in p)", "there is no field 't'; the fields of 's' are {"),
        ("advance(s = {in time, in time as t, ...}, in p)", "the field 'time' is listed twice"),
        ("advance(s = {...}, p = {out dt, ...})", "through which the function cannot return"),
        ("advance(s = {...}, p = {in k, ...})", "is 8 numbers, but is declared as a scalar"),
        ("advance(s = {...}, p = {in k[9], ...})", "is 8 numbers, but is declared as [9]"),
        ("advance(s = {in u[2], ...}, p = {in u, ...})", "two parameters are named 'u'; rename"),
        ("advance(in s = {in u}, in p)", "cannot read the struct"),
        ("pivot(rows = {in x}, size n)", "list fields only for a struct"),
        (
            "pivotBoth(m = {size n}, in b, size n)",
            "name the struct as in 'm = struct Params {...}'",
        ),
        ("pivotBoth(m = struct No {size n}, in b, size n)", "does not define the type 'struct No'"),
    ],
)
def test_fields_that_do_not_fit(declaration, message):
    assert_refused(SOURCE, declaration, message)
