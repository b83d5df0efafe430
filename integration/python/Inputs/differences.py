"""Compares a loaded function and its derivatives with a twin in NumPy and its differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzyme_mlir as em


def several(value):
    return value if isinstance(value, tuple) else (value,)


def one_or_tuple(values):
    return values[0] if len(values) == 1 else tuple(values)


def inner(first, second):
    return sum(np.vdot(a, b) for a, b in zip(several(first), several(second), strict=True))


def is_real(value):
    return np.asarray(value).dtype.kind == "f"


def uniform(*shape):
    return np.random.default_rng(sum(shape) + len(shape)).uniform(0.5, 1.5, shape)


def assert_refused(sources, declaration, message, error=em.DeclarationError):
    with pytest.raises(error) as caught:
        em.load(sources, declaration)
    assert message in str(caught.value), caught.value


class Comparison:
    """Every real argument is an input with a derivative. Each check takes one direction."""

    def __init__(self, f, twin, *arguments, tolerance=1e-6):
        self.f, self.twin, self.arguments, self.tolerance = f, twin, arguments, tolerance
        normal = np.random.default_rng(0).normal

        def like(values):
            reals = map(np.asarray, filter(is_real, values))
            return one_or_tuple([normal(size=a.shape).astype(a.dtype) for a in reals])

        before = [np.copy(argument) for argument in arguments]
        outputs = several(f(*arguments))
        for actual, expected in zip(outputs, several(twin(*before)), strict=True):
            assert np.shape(actual) == np.shape(expected)
            assert_allclose(actual, expected, rtol=tolerance, atol=1e-14)
        assert all(map(np.array_equal, arguments, before))
        self.tangents, self.seeds = like(arguments), like(outputs)
        self.slope = (self.along(1e-6) - self.along(-1e-6)) / 2e-6
        self.curvature = (self.along(1e-4) - 2 * self.along(0) + self.along(-1e-4)) / 1e-8

    def along(self, step):
        tangents = iter(several(self.tangents))
        moved = [
            a + step * next(tangents).astype(float) if is_real(a) else a for a in self.arguments
        ]
        return inner(tuple(filter(is_real, several(self.twin(*moved)))), self.seeds)

    def expect(self, slope):
        assert_allclose(slope, self.slope, rtol=self.tolerance)
        return self

    def forward(self):
        return self.expect(
            inner(self.f.jvp(*self.arguments, tangents=self.tangents)[1], self.seeds)
        )

    def reverse(self):
        return self.expect(inner(self.f.vjp(*self.arguments, seeds=self.seeds)[1], self.tangents))

    def taped(self):
        assert self.f._kernel.recorder(self.f._wrt)
        return self.expect(inner(self.f.pullback(*self.arguments)[1](self.seeds), self.tangents))

    def jacobian(self):
        rows = self.f.jacobian(*self.arguments, mode="forward")
        weights = [[np.multiply.outer(s, t) for t in self.tangents] for s in self.seeds]
        return self.expect(sum(inner(row, (*w,)) for row, w in zip(rows, weights, strict=True)))

    def second(self, first_mode):
        """Reverse mode over "forward" or "reverse" mode, as `hvp` and frameworks ask for them."""
        f, (sizes, inputs) = self.f, self.f._bind(self.arguments, {})
        tangents, seeds = f._tangents(self.tangents, inputs), f._seeds(self.seeds, sizes)
        if first_mode == "forward":
            found = f._kernel.jvp(f._wrt).vjp(f._wrt)(sizes, inputs + tangents + seeds)
        else:
            found = f._kernel.vjp(f._wrt).vjp(f._wrt)(sizes, inputs + seeds + tangents)
        assert_allclose(inner((*found,), (*tangents,)), self.curvature, rtol=1e-5, atol=1e-5)
        return self
