# REQUIRES: eigen
# RUN: %pytest %s
"""Loading C++ on Eigen's types. One function has them all, since Eigen is slow to compile."""

from pathlib import Path

import numpy as np
import pytest
from Inputs.differences import Comparison, uniform

import enzyme_mlir as em

MIX = """mix(in a[n, m], in b[n, m], in v[n], in p[2, 3], in q[4], in blocks[2, 2, 2],
             in c[2, 3, 2], out sum[n, m], out scaled[m, n]) -> [n], [2, 3], []"""


def test_eigen():
    f = em.load(Path(__file__).parent / "Inputs/eigen.cpp", MIX)
    by_column = np.asfortranarray(uniform(5, 3) ** 2)

    def twin(a, b, v, p, q, blocks, c):
        scaled = a.T * (q @ q) * blocks[1, 0, 1] * c[0, 1, 1]
        return a[:, 1] * np.exp(v), p * [[1], [b[0, 1]]], by_column.ctypes.data, a + 2 * b, scaled

    rest = uniform(2, 3), uniform(4), uniform(2, 2, 2), uniform(2, 3, 2)
    arguments = uniform(5, 3), by_column, uniform(5), *rest
    Comparison(f, twin, *arguments).reverse().second("forward")
    assert f(*arguments)[2] == by_column.ctypes.data
    by_row = np.ascontiguousarray(by_column)
    assert np.array_equal(f(arguments[0], by_row, *arguments[2:])[3], f(*arguments)[3])
    assert not f._kernel.program.is_serial
    with pytest.raises(em.ExecutionError, match="'scaled' ended with 1 rows, but its declared"):
        f(*arguments[:2], -uniform(5), *rest)
