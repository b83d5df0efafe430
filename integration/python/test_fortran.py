# RUN: %pytest %s
# REQUIRES: flang
"""Fortran's arguments and results, their derivatives, and declarations that do not fit."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import enzyme_mlir as em

INPUTS = Path(__file__).parent / "Inputs" / "fortran"
# The module that the others use comes last.
MODELS = [INPUTS / "models.f90", INPUTS / "bodies.f90"]
LEGACY = [INPUTS / "legacy.f", INPUTS / "bodies.f90"]


def uniform(*shape):
    return np.random.default_rng(shape).uniform(0.5, 1.5, shape)


def jacobian_of(function, x):
    """By complex steps, which are exact."""
    units = np.eye(x.size).reshape(x.size, *x.shape)
    columns = np.array([function(x + 1e-30j * unit).imag / 1e-30 for unit in units])
    return np.moveaxis(columns, 0, -1).reshape(columns.shape[1:] + x.shape)


def test_first_derivatives_are_indexed_as_in_fortran():
    f = em.load(MODELS, "Models::TILT(in a[n, m], out b[m, n - 1], out address)")
    a, v, w = uniform(3, 4), uniform(4, 3).T, uniform(4, 2)
    exact = jacobian_of(lambda a: (a[1:] * a[:-1]).T, a)
    b, address = f(a)
    assert_allclose(b, (a[1:] * a[:-1]).T)
    assert b.flags.f_contiguous and address != a.ctypes.data
    assert f(v)[1] == v.ctypes.data
    assert_allclose(f.jvp(a, tangents=v)[1], np.tensordot(exact, v))
    assert_allclose(f.vjp(a, seeds=w)[1], np.tensordot(w, exact))
    assert_allclose(f.pullback(a)[1](w), np.tensordot(w, exact))
    assert f._kernel.recorder((0,))
    for mode in ("forward", "reverse"):
        assert_allclose(f.jacobian(a, mode=mode), exact)
    with pytest.raises(ValueError, match=r"'seed of b' has the shape \(2, 4\), but must have \(4"):
        f.vjp(a, seeds=w.T)


def test_higher_derivatives():
    def gradient(a):
        result = np.zeros_like(a)
        result[0, 0], result[:, 1] = 3 * a[0, 0] ** 2 * a[:, 1].sum(), a[0, 0] ** 3
        return result

    f = em.load(MODELS, "swaps(in a[n, m], size n, size m)")
    a, v = np.asfortranarray(uniform(2, 3)), uniform(3, 2).T
    hessian = jacobian_of(gradient, a)
    assert_allclose(f(a), a[0, 0] ** 3 * a[:, 1].sum())
    assert_array_equal(a, uniform(2, 3))
    assert_allclose(f.hessian(a), hessian)
    assert_allclose(f.hvp(a, v), np.tensordot(hessian, v))
    # A batch of the vjp of the vjp.
    kernel = f._kernel.vjp((0,)).vjp((0,)).batched((2,))
    products = kernel((2, 3, 2), [a.T, np.ones(()), np.array([v.T, a.T])])[0]
    assert_allclose(products, [np.tensordot(hessian, v).T, np.tensordot(hessian, a).T])


def test_every_kind_of_dummy():
    f = em.load(
        MODELS,
        "kinds(inout z[n, m, 2], in w[2], in points[k, 3], in body[4], const factors[2],"
        "inout mask[n, m], out flag, inout grown[m], inout aimed[n], const any_rank[2, 5],"
        "in scale)",
    )
    z, w, points, body, grown, aimed = (
        uniform(*shape) for shape in [(2, 3, 2), (2,), (4, 3), (4,), (3,), (2,)]
    )
    mask = np.array([[False, True, True], [False, False, True]])
    arguments = [z, w, points, body, [9, 2], mask, grown, aimed, np.zeros((2, 5), "int16"), 3.0]
    turned = np.where(mask, (z @ [1, 1j]) * (w @ [1, 1j]), z @ [1, 1j])
    last = [body[3] * body[0], *(2 * points[1, 1:])]
    turned = np.stack([turned.real, turned.imag], -1)
    expected = [last, turned, ~mask, True, 3 * np.roll(grown, -1), 5 * aimed]
    seeds = [uniform(3), uniform(2, 3, 2) ** 2, uniform(3) ** 2, uniform(2)]
    values, gradients = f.vjp(*arguments, seeds=seeds)
    for found, value, exact in zip(f(*arguments), values, expected, strict=True):
        assert_allclose(found, exact)
        assert_allclose(value, exact)

    s, seed = seeds[0], seeds[1] @ [1, 1j]
    of_z, of_w = np.where(mask, seed * (w @ [1, -1j]), seed), (seed * (z @ [1, -1j]))[mask].sum()
    expected = [np.stack([of_z.real, of_z.imag], -1), [of_w.real, of_w.imag]]
    expected += [np.outer([0, 2, 0, 0], [0, s[1], s[2]]), [s[0] * body[3], 0, 0, s[0] * body[0]]]
    expected += [3 * np.roll(seeds[2], 1), 5 * seeds[3], seeds[2] @ np.roll(grown, -1)]
    for found, exact in zip(gradients, expected, strict=True):
        assert_allclose(found, exact)


def test_allocated_outputs_must_have_the_declared_shape():
    f = em.load(MODELS, "powers(in x[n], const count, out table[n, 2]) -> [n]")
    x, seeds = uniform(3), (np.ones(3), uniform(3, 2))
    for run in (f, lambda *args: f.vjp(*args, seeds=seeds)):
        with pytest.raises(em.ExecutionError, match=r"'result' has 2 elements, but .* \[n\] has 3"):
            run(x * [1, -1, 1], 2)
        with pytest.raises(em.ExecutionError, match="'table' has 3 elements along axis 1, but"):
            run(x, 3)
        with pytest.raises(em.ExecutionError, match="^powers: 'table' is not allocated after"):
            run(x, 0)
    (squares, table), gradient = f.vjp(x, 2, seeds=seeds)
    assert_allclose(np.column_stack([squares, table]), np.column_stack([x**2, x, x**2]))
    assert_allclose(gradient, 2 * x + seeds[1][:, 0] + 2 * x * seeds[1][:, 1])


def test_generic_and_elemental():
    x = uniform(2, 3)
    assert_allclose(em.load(MODELS, "power(in float64 x[n, m], const k)")(x, 3), x**3)
    with pytest.raises(em.DeclarationError, match="power and single_power fit; name one"):
        em.load(MODELS, "power(in x, const k)")


def test_extents_that_only_the_running_program_knows():
    f = em.load(LEGACY, "old(in x[n], const k, in a[p, q], const lda, in y[2], in duo[2]) -> [2]")
    x, a, y = (uniform(*shape).astype("float32") for shape in [(4,), (3, 2), (2,)])
    assert_allclose(f(x, 2, a, 3, y, [0, 5]), 2 * x[2:] * a[:2, 1] + 5 * y, rtol=1e-6)
    with pytest.raises(em.ExecutionError, match=r"'x' has 4 elements, but .* \[n\] has 3"):
        f(x[:3], 2, a, 3, y, [0, 5])
    with pytest.raises(em.ExecutionError, match="'a' has 4 elements along axis 0, but"):
        f(x, 2, a, 4, y, [0, 5])


MISFITS = """
module misfits
  type :: mixed
    integer :: n
    real :: x
  end type
contains
  subroutine grid(a, n, m, packed, y)
    real, intent(in) :: a(0:n, m), packed(n * (n + 1) / 2)
    real, intent(out) :: y(:, :)
  end subroutine
  function others(z, s, callback)
    complex :: z(:), others(size(z) + 1)
    type(mixed), optional :: s
    external callback
    optional callback
    others = 0
  end function
  subroutine twice
  end subroutine
end module
subroutine twice
end subroutine
"""
GRID = "grid(in a[n + 1, m], size n, size m, in packed[n * (n + 1) // 2], out y[n, n])"


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (GRID.replace("n + 1, m", "m, n + 1"), r"'a' .*dimension\(0:n, m\).* declared as \[m, n"),
        (GRID.replace("n + 1, m", "n * m"), r"'a' .* declared as \[n \* m\]; its extents must be"),
        (GRID.replace("* (n + 1) // 2", ""), r"'packed' .* is declared as \[n\]"),
        (GRID.replace("y[n, n]", "y[n]"), r"'y' .* give it a shape like 'y\[n, m\]'"),
        (GRID.replace("out y", "inout y"), r"'y' .*intent\(out\)', which takes no value"),
        (GRID.replace("in a", "out a"), "'a' .* cannot return anything"),
        (GRID.replace("size n, size m", "size m, size n"), "'m' is declared in the place of 'n'"),
        ("others(in z[n, 2])", r"'result' .* like '-> \[n, 2\]'"),
        ("others(in z[n, 2]) -> [n, 2]", r"'result' .*dimension\(size\(z, dim=1\) \+ 1\)"),
        ("others(in z[2 * n]) -> [n + 1, 2]", "'z' .* whose elements are 2 numbers"),
        ("others(in z[n, 2], in s[2]) -> [n + 1, 2]", r"'s' has the type 'type\(mixed\), opt"),
        ("others(in z[n, 2], in callback) -> [n + 1, 2]", "'callback' has the type 'procedure'"),
        ("twice()", "several procedures have this name; write ::twice or misfits::twice"),
        ("grids()", "no function 'grids' .* did you mean 'grid'"),
    ],
)
def test_misfits(declaration, message):
    with pytest.raises(em.DeclarationError, match=message):
        em.load(em.Code(MISFITS, ".f90"), declaration)
