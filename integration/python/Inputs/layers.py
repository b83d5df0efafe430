"""What the tests of TensorFlow and MindSpore load, with the closed forms."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import enzyme_mlir as em

SOURCE = Path(__file__).with_name("layers.c")
CUBES = "cubes(in x[n], in k = 2, size n, out y[n])"
MIXED = (
    "mixed(size m, size n, in a[m, n], in x[n], const picks[m], const negate = false, "
    "const shift = 0.1, size copies, out y[copies, m], out best, out positive[m])"
)
ROOTS = "roots(in x[2], in k, out y, out root)"
SCALE = """
subroutine scale(a, w, y, m, n)
  integer :: m, n
  real(8), intent(in) :: a(m, n), w(n)
  real(8), intent(out) :: y(m, n)
  do j = 1, n
    y(:, j) = w(j) * a(:, j)**2
  end do
end
"""
K = 1.5
X = np.array([0.5, -1.25, 2.0])
A = np.array([[0.5, -0.25, 1.0], [2.0, 0.75, -0.5]], np.float32)
PICKS = np.array([1, 0], np.int32)


class Probe:
    """A shared library that every kernel reports to, since each has its own globals."""

    def __init__(self, folder):
        self.path = folder / "libprobe.so"
        clang = Path(os.environ.get("LLVM_PREFIX", "/usr/lib/llvm-22"), "bin", "clang")
        subprocess.run([clang, "-shared", "-fPIC", "-DPROBE", SOURCE, "-o", self.path], check=True)
        self.library = ctypes.CDLL(str(self.path))

    def load(self, declaration, **options):
        return em.load(SOURCE, declaration, libraries=self.path, **options)

    def __getitem__(self, name):
        return ctypes.c_long.in_dll(self.library, name).value

    def runs(self):
        """Since this was last asked."""
        count = self["runs"]
        ctypes.c_long.in_dll(self.library, "runs").value = 0
        return count


def load_fortran():
    return em.load(
        em.Code(SCALE, ".f90"), "scale(in a[m, n], in w[n], out y[m, n], size m, size n)"
    )


def cubes_gradient(x=X, k=K):
    return 2 * x + 3 * k * x**2, (x**3).sum()


def mixed_values(negate=False, shift=0.1, copies=2):
    row = (-1 if negate else 1) * (A @ X)[PICKS] + shift
    return np.tile(row, (copies, 1)), row.argmax(), row > 0


def close(actual, expected, rtol=1e-12):
    """Takes arrays and tensors, or tuples of them."""
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            close(*pair, rtol)
        return
    assert actual.shape == np.shape(expected)
    assert_allclose(actual.numpy(), expected, rtol=rtol, atol=0)
