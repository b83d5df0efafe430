# RUN: %pytest %s
"""Values and derivatives on NumPy's arrays, against closed forms."""

import copy
import gc
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import enzyme_mlir as em

MODELS = Path(__file__).parent / "Inputs" / "models.c"
ROSENBROCK = "rosenbrock(in x[n], in k = 100, size n)"
SQUARES = "squares(in u[n], work next[n], size n, size steps)"
X = np.array([0.5, -1.2, 2.0, 0.3, 0.9, 1.1, -0.4, 0.7, 1.5, 0.2])
X.flags.writeable = False


@pytest.fixture(scope="module")
def rosenbrock():
    return em.load(MODELS, ROSENBROCK)


@pytest.fixture(scope="module")
def layer():
    return em.load(
        MODELS, "layer(size m, size n, in a[m, n], in x[n], in gain, out y[m], out best)"
    )


def layer_case():
    random = np.random.default_rng(0)
    a, x = random.normal(size=(3, 4)), random.normal(size=4)
    y = np.tanh(a @ x)
    slope = 1 - y**2
    of_result = (np.zeros((3, 4)), 4 * x, x @ x)
    of_y = (np.einsum("i,ik,j->ikj", slope, np.eye(3), x), slope[:, None] * a, np.zeros(3))
    return (a, x, 2.0), y, (of_result, of_y)


def assert_all_close(actual, expected, rtol=1e-6):
    for got, wanted in zip(actual, expected, strict=True):
        assert np.shape(got) == np.shape(wanted)
        assert_allclose(got, wanted, rtol=rtol, atol=1e-12)


def test_scalar_function(rosenbrock):
    valleys = np.sum((X[1:] - X[:-1] ** 2) ** 2)
    assert isinstance(rosenbrock(X), float)
    assert_allclose(rosenbrock(X), optimize.rosen(X))
    assert_allclose(rosenbrock(k=101, x=X.tolist()), optimize.rosen(X) + valleys)
    assert_all_close(rosenbrock.grad(X), (optimize.rosen_der(X), valleys))
    assert_all_close(rosenbrock.wrt("k", "x").grad(X), (valleys, optimize.rosen_der(X)))
    assert rosenbrock(np.empty(0)) == 0
    assert rosenbrock.grad(np.empty(0))[0].shape == (0,)


@pytest.mark.parametrize("k", [1, True, np.float64(1), np.float32(1), np.int8(1), np.array(1.0)])
def test_kinds_of_number(rosenbrock, k):
    assert rosenbrock([0, 2], k) == 5


def test_second_derivatives(rosenbrock):
    of_x = rosenbrock.wrt("x")
    assert_allclose(of_x.hessian(X), optimize.rosen_hess(X))
    assert_allclose(of_x.hvp(X, X), optimize.rosen_hess(X) @ X)
    mixed = rosenbrock.grad(X, 1)[0] - rosenbrock.grad(X, 0)[0]
    expected = (optimize.rosen_hess(X) @ X + 2 * mixed, mixed @ X)
    assert_all_close(rosenbrock.hvp(X, (X, 2.0)), expected)


@pytest.mark.parametrize("method", ["L-BFGS-B", "Newton-CG", "trust-constr", "trust-exact"])
def test_scipy_minimizes(rosenbrock, method):
    f = rosenbrock.wrt("x")
    second = {"L-BFGS-B": {}, "trust-exact": {"hess": f.hessian}}.get(method, {"hessp": f.hvp})
    result = optimize.minimize(f.value_and_grad, [1.3, 0.7, 0.8], (10,), method, jac=True, **second)
    assert_allclose(result.x, 1, atol=1e-3)


def test_float32():
    f, x = em.load(MODELS, ROSENBROCK, flags="-DREAL=float"), X.astype(np.float32)
    assert (
        f.declaration == "rosenbrock(in float32 x[n], in float32 k = 100, size int32 n) -> float32"
    )
    gradient, _ = f.grad(x)
    assert f(x).dtype == gradient.dtype == np.float32
    assert_allclose(gradient, optimize.rosen_der(X), rtol=1e-4)


def test_several_outputs(layer):
    arguments, y, _ = layer_case()
    result, found, best = layer(*arguments)
    assert (result.dtype, found.dtype, best.dtype) == (np.float32, np.float64, np.int32)
    assert_all_close((result, found, best), (2 * arguments[1] @ arguments[1], y, y.argmax()))


@pytest.mark.parametrize("mode", ["forward", "reverse", None])
def test_jacobian(layer, mode):
    arguments, _, expected = layer_case()
    for row, wanted in zip(layer.jacobian(*arguments, mode=mode), expected, strict=True):
        assert_all_close(row, wanted)


def test_products_leave_their_arguments_alone(layer):
    arguments, y, blocks = layer_case()
    tangents, seeds = (np.ones((3, 4)), np.arange(4.0), 3.0), (2.0, np.array([1.0, -2, 3]))
    before = copy.deepcopy((arguments, tangents, seeds))
    pushed = [
        sum(np.tensordot(b, t, np.ndim(t)) for b, t in zip(row, tangents, strict=True))
        for row in blocks
    ]
    pulled = [2 * b0 + np.tensordot(seeds[1], b1, 1) for b0, b1 in zip(*blocks, strict=True)]

    outputs, found = layer.jvp(*arguments, tangents=tangents)
    assert_allclose(outputs[1], y)
    assert_all_close(found, pushed)
    outputs, found = layer.vjp(*arguments, seeds=seeds)
    assert_allclose(outputs[1], y)
    assert_all_close(found, pulled)
    outputs, pull = layer.pullback(*arguments)
    outputs[1][:] = np.nan
    assert_all_close(pull(seeds), pulled)
    assert_all_close(pull(seeds), pulled)
    np.testing.assert_equal((arguments, tangents, seeds), before)


@pytest.mark.parametrize("flags", [[], ["-DCHECKPOINT"]])
def test_input_that_the_function_overwrites(flags):
    f, u = em.load(MODELS, SQUARES, flags=flags), np.array([0.9, 1.1])
    value, pull = f.pullback(u, steps=3)
    assert_allclose([f(u, 3), value], np.sum(u**8))
    assert_allclose(f.grad(u, 3), 8 * u**7)
    assert_array_equal(u, [0.9, 1.1])
    expected, u[:] = 16 * u**7, 0
    assert_allclose(pull(2), expected)
    assert (f._kernel.recorder((0,)) is None) == bool(flags)


def test_inout():
    f, u = em.load(MODELS, "squares(inout u[n], work w[n], size n, size k = 2) -> void"), X[:3]
    assert_allclose(f(u), u**4)
    assert_allclose(f.jacobian(u), np.diag(4 * u**3))


def test_copies_and_tapes():
    spy = em.load(MODELS, "spy(in x[n], out address, out runs)")
    assert spy(X)[1] == X.ctypes.data
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1)
    for array in (X[::-1], np.broadcast_to(2.0, 5), unaligned):
        value, address, runs = spy(array)
        assert address % 8 == 0 and address != array.ctypes.data
        assert value == array[0] * runs

    # Only the tape knows how often the function had run.
    pulls = [spy.pullback(X)[1] for _ in range(3)]
    assert [pull(1)[0] for pull in reversed(pulls)] == [3, 2, 1]
    assert spy.pullback(X)[0][2] == 4


def test_a_tape_that_is_never_swept_is_released(rosenbrock):
    kernel, inputs = rosenbrock._kernel, [X.copy(), np.array(1.0)]
    tape = kernel.recorder((0, 1)).record((10,), inputs, kernel.new_outputs((10,)), inputs)
    release, array = tape.release, weakref.ref(inputs[0])
    del inputs
    assert release.alive and array() is not None
    del tape
    gc.collect()
    assert not release.alive and array() is None


def test_pickle(rosenbrock, monkeypatch, tmp_path):
    saved = pickle.dumps(rosenbrock.wrt("x"))
    monkeypatch.chdir(tmp_path)
    assert_allclose(pickle.loads(saved).grad(X), optimize.rosen_der(X))


A, V = np.ones((3, 4)), np.ones(4)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (
            TypeError,
            "'x' has the dtype float32, but must be float64",
            lambda f: f(A, V.astype("f"), 1),
        ),
        (TypeError, "'x' has the dtype int64", lambda f: f(A, np.arange(4), 1)),
        (TypeError, "'x' has the dtype >f8", lambda f: f(A, V.astype(">f8"), 1)),
        (TypeError, "'x' is masked", lambda f: f(A, np.ma.array(V), 1)),
        (TypeError, "'x' is no array", lambda f: f(A, [[1], [1, 2]], 1)),
        (TypeError, "'gain' has the dtype complex128", lambda f: f(A, V, 1j)),
        (TypeError, "'gain' has the dtype object", lambda f: f(A, V, None)),
        (TypeError, r"takes \(a, x, gain\), but 'gain' is missing", lambda f: f(A, V)),
        (TypeError, "got 4 arguments; 'm' follows .* 'y' is returned", lambda f: f(A, V, 1, 2)),
        (TypeError, "got 'n'; 'n' follows from the others$", lambda f: f(A, V, 1, n=4)),
        (ValueError, r"'x' has the shape \(3, 4\).* use vmap", lambda f: f(A, A, 1)),
        (TypeError, "got 'x' twice", lambda f: f(A, V, x=V)),
        (ValueError, r"'x' has the shape \(3,\).* n = 4 \(from 'a'\)", lambda f: f(A, V[:3], 1)),
        (
            ValueError,
            r"'a' has the shape \(4,\), but is declared as \[m, n\]",
            lambda f: f(V, V, 1),
        ),
        (ValueError, "'gain' has the shape .* a scalar", lambda f: f(A, V, [1])),
        (TypeError, "grad needs one real output", lambda f: f.grad(A, V, 1)),
        (TypeError, r"tuple of seeds for \(result, y\)", lambda f: f.vjp(A, V, 1, seeds=1)),
        (ValueError, r"'seed of y' has the shape \(4,\)", lambda f: f.vjp(A, V, 1, seeds=(1, V))),
        (
            ValueError,
            "'tangent of a' has the shape",
            lambda f: f.jvp(A, V, 1, tangents=(A.T, V, 1)),
        ),
        (ValueError, r"one or more of \(a, x, gain\)", lambda f: f.wrt("y")),
        (ValueError, "mode must be", lambda f: f.jacobian(A, V, 1, mode="both")),
    ],
)
def test_bad_arguments(layer, error, message, call):
    with pytest.raises(error, match=message):
        call(layer)
