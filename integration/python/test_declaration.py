# RUN: %pytest %s
"""Declarations, and the sizes that follow from them. Nothing here is compiled."""

from dataclasses import replace

import pytest

from enzyme_mlir import DeclarationError
from enzyme_mlir._declaration import parse
from enzyme_mlir._signature import Signature


def signature(text):
    declaration = parse(text)
    typed = [replace(p, dtype=p.dtype or "int32") for p in declaration.everything]
    return Signature(declaration.with_everything(typed))


@pytest.mark.parametrize(
    "text",
    [
        "f(in x[n])",
        "a::b<float, 2>(in float32 x[(2 * n) + 1, n // 2], const bool c = True) -> void",
        "f(size int64 n, size lda = n + 1, const k = -1e-09, work w[lda]) -> float64[n], []",
    ],
)
def test_printing_keeps_the_meaning(text):
    assert str(parse(text)) == text


def test_other_spellings():
    assert parse("f (\n in double x[n][3],\n const int k=true,\n)") == parse(
        "f(in float64 x[n, 3], const int32 k = True)"
    )


@pytest.mark.parametrize(
    ("text", "names", "shapes", "given", "sizes"),
    [
        ("f(size n, in x[3 * n + 1])", "x", [(13,)], [], {"n": 4}),
        ("f(in a[m * n], in x[n])", "a x", [(12,), (4,)], [], {"m": 3, "n": 4}),
        ("f(in a[m * n], size m, size n)", "a m", [(12,)], [3], {"m": 3, "n": 4}),
        ("f(in a[m * n], size m, size n = 4)", "a n", [(12,)], [4], {"m": 3, "n": 4}),
        ("f(in a[n * (n + 1) // 2], size n)", "a n", [(6,)], [3], {"n": 3}),
        ("f(size lda = n + 1, in a[n, lda])", "a", [(2, 3)], [], {"lda": 3, "n": 2}),
        ("f(size t, in x, out y[t, k])", "t x k", [()], [5, 2], {"t": 5, "k": 2}),
        ("f(in a[m * n], in x[n])", "a x", [(0,), (0,)], [], {"m": 0, "n": 0}),
    ],
)
def test_sizes(text, names, shapes, given, sizes):
    found = signature(text)
    assert found.names == names.split()
    assert dict(zip(found.sizes, found.sizes_for(shapes, given), strict=True)) == sizes


@pytest.mark.parametrize(
    ("text", "shapes", "given", "message"),
    [
        ("f(in x[3 * n])", [(7,)], [], r"'x' has the shape \(7,\)"),
        ("f(in x[n + 2])", [(1,)], [], r"'n' \(from 'x'\) is -1"),
        ("f(in x[n], size int8 n)", [(128,)], [], "is 128, not from 0 to 127"),
        ("f(size n, out y[n])", [], [-1], "'n' is -1"),
        ("f(in x[n], out y[n - 2])", [(1,)], [], r"'y\[n - 2\]' cannot have the shape \(-1,\)"),
        ("f(size n, work w[n, n, n])", [], [2**22], "cannot have the shape"),
        ("f(size n, out y[4 // n])", [], [0], "divides by a size that is 0"),
    ],
)
def test_sizes_that_do_not_fit(text, shapes, given, message):
    with pytest.raises(ValueError, match=message):
        signature(text).sizes_for(shapes, given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f", "write it like"),
        ("f(x[n])", "cannot read the parameter"),
        ("f(in x,, in y)", "cannot read the parameter"),
        ("f(in double *x)", "cannot read the parameter"),
        ("f(input x)", "must start with one of in, out"),
        ("f(in real x)", "'real' is no type"),
        ("f(in x[])", "needs its extents"),
        ("f(in x[n / 2])", "'n / 2' is no extent"),
        ("f(size n[2])", "has no shape"),
        ("f(in x, out x)", "two parameters are named 'x'"),
        ("f(const n, out y[n])", "declare it as 'size n'"),
        ("f(in x[2] = 1)", "cannot have a default"),
        ("f(in x = y)", "must be a number"),
        ("f(size m = n, size n = m)", "in terms of itself"),
        ("f(in x) -> 1.5", "cannot read the result"),
    ],
)
def test_malformed(text, message):
    with pytest.raises(DeclarationError, match=message):
        signature(text)
