# REQUIRES: all, flang
# RUN: %pytest %s
"""MindSpore, in PyNative mode and in graphs, against closed forms and finite differences."""

import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import mindspore as ms
import numpy as np
import pytest
from Inputs import layers
from Inputs.layers import PICKS, A, K, X, close, cubes_gradient
from mindspore import nn, ops

import enzyme_mlir as em
from enzyme_mlir._kernel import Tape


def real(value):
    return ms.Tensor(np.array(value, np.float64))


def live_tapes():
    return sum(type(item) is Tape and item.release.alive for item in gc.get_objects())


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """MindSpore writes a report to the working directory when it fails to compile."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["PyNative", "graph"])
def stage(request):
    return ms.jit if request.param == "graph" else lambda function: function


@pytest.fixture(scope="module")
def cubes(function):
    return function.mindspore()


@pytest.fixture(scope="module")
def mixed(probe):
    return probe.load(layers.MIXED).mindspore()


def test_arguments(cubes, mixed, stage):
    def calls(x, a, picks):
        return (
            cubes(x),
            cubes(k=0.1, x=x),
            cubes([0.5, -1.25, 2], 2),
            cubes(x[::2]),
            cubes(x[:0]),
            mixed(a, x, picks, copies=2),
            mixed(a.T.copy().T, x, [1, 0], True, 0.3, x.shape[0]),
        )

    assert isinstance(cubes, nn.Cell)
    results = stage(calls)(real(X), ms.Tensor(A), ms.Tensor(PICKS))
    close(results[:3], ((X @ X, 2 * X**3), (X @ X, 0.1 * X**3), (X @ X, 2 * X**3)))
    close(results[3:5], ((4.25, 2 * X[::2] ** 3), (0, X[:0])))
    close(results[5:], (layers.mixed_values(), layers.mixed_values(True, 0.3, 3)))
    assert [result.dtype for result in results[-1]] == [ms.float64, ms.int64, ms.bool_]


def test_no_copy_and_no_gil(cubes, probe, stage):
    def call(x):
        return cubes(x)[0]

    x = real(X)
    close(stage(call)(x), X @ X)
    assert probe["address"] == x.data_ptr()
    assert not probe["holdsGil"]


def test_gradients(function, cubes, stage):
    only_x = function.wrt("x").mindspore()

    def loss(x, k):
        squares, y = cubes(x, k)
        return squares + y.sum()

    def twice(k):
        return cubes(ops.broadcast_to(k, (3,)), k)[1].sum()

    def partial(x, k):
        return only_x(x, k)[1].sum()

    def results(x, k, seeds):
        return (
            ms.value_and_grad(loss, (0, 1))(x, k),
            ms.vjp(cubes, x, k)[1](*seeds),
            ms.grad(twice)(k),
            ms.grad(partial, (0, 1))(x, k),
        )

    x, seeds = real(X), (real(1), real([1, 1, 1]))
    both, pulled, of_twice, of_partial = stage(results)(x, real(K), seeds)
    close(both, (X @ X + K * (X**3).sum(), cubes_gradient()))
    close((pulled, of_twice, of_partial), (cubes_gradient(), 12 * K**3, (3 * K * X**2, 0)))
    close((x, seeds), (X, (1, np.ones(3))))


def test_finite_differences(mixed, stage):
    weights, picks = real([[1, -2], [0.5, 3]]), ms.Tensor(PICKS)

    def loss(a, x):
        return (mixed(a, x, picks, True, copies=2)[0].sin() * weights).sum()

    inputs, step = [A, X], 2**-12
    for index, found in enumerate(stage(ms.grad(loss, (0, 1)))(*map(ms.Tensor, inputs))):
        assert found.asnumpy().dtype == inputs[index].dtype
        for place in np.ndindex(found.shape):
            values = []
            for change in (step, -step):
                moved = [array.copy() for array in inputs]
                moved[index][place] += change
                values.append(loss(*map(ms.Tensor, moved)).item())
            assert found.asnumpy()[place] == pytest.approx((values[0] - values[1]) / (2 * step))


def test_higher_orders(cubes, stage):
    def loss(x, k):
        return cubes(x, k)[1].sum()

    def slope(x, k):
        return ms.grad(loss)(x, k).sum()

    def curvature(x, k):
        return ms.grad(slope)(x, k).sum()

    close(stage(ms.grad(slope, (0, 1)))(real(X), real(K)), (6 * K * X, 3 * X @ X))
    close(stage(ms.grad(curvature, (0, 1)))(real(X), real(K)), (6 * K + 0 * X, 6 * X.sum()))


def test_jvp_and_vmap(cubes):
    def call(x, k):
        return cubes(x, k)

    def loss(x, k):
        return cubes(x, k)[1].sum()

    def total(columns, k):
        return ms.vmap(loss, (1, None))(columns, k).sum()

    x, k, rows = real(X), real(K), np.stack([X, 2 * X])
    close(ms.jvp(call, (x, k), (x, real(1)))[1], (2 * X @ X, (3 * K + 1) * X**3))
    close(ms.vmap(cubes, (0, None))(real(rows), k), ((rows**2).sum(1), K * rows**3))
    close(ms.vmap(ms.grad(loss), (0, None))(real(rows), k), 3 * K * rows**2)
    close(ms.grad(total, (0, 1))(real(rows.T), k), (3 * K * rows.T**2, (rows**3).sum()))


def test_column_major(stage):
    scale, a = layers.load_fortran().mindspore(), A.astype(float)

    def results(a, w):
        y, pull = ms.vjp(scale, a, w)
        return y, pull(a)

    close(stage(results)(real(a), real(X)), (X * a**2, (2 * X * a**2, (a**3).sum(0))))


def test_trace_sees_the_call(cubes):
    traced = ms.jit(lambda x: cubes(x, k=K)[1], capture_mode="trace")
    # A trace reads the source of each frame on the stack, and `python -m` has frames without.
    with ThreadPoolExecutor(1) as thread:
        close(thread.map(traced, [real(X), real(2 * X)]), (K * X**3, 8 * K * X**3))


def test_tapes(function, cubes, probe):
    alive = []

    def loss(x, k, cell):
        squares, y = cell(x, k)
        alive.append(live_tapes())
        return squares + y.sum()

    def ignored(x, k, cell):
        loss(x, k, cell)
        return x.sum()

    x, k = real(X), real(K)
    checkpointed = probe.load(layers.CUBES, flags="-DCHECKPOINT").mindspore()
    probe.runs()
    for cell, tapes in [(cubes, 1), (function.mindspore(tape=False), 0), (checkpointed, 0)]:
        close(ms.grad(loss, (0, 1))(x, k, cell), cubes_gradient())
        assert (alive.pop(), probe.runs(), live_tapes()) == (tapes, 2 - tapes, 0)
    ms.grad(ignored)(x, k, cubes)
    loss(x, k, cubes)
    assert (alive, live_tapes()) == ([1, 0], 0)


def test_inputs_that_change_after_the_call(cubes, stage):
    state = ms.Parameter(real(X), "state", requires_grad=False)

    def loss(k):
        y = cubes(state, k)[1]
        ops.assign(state, y)
        return y.sum()

    close(stage(ms.grad(loss))(real(K)), (X**3).sum())
    close(state.value(), K * X**3)


def test_tensors_that_change_in_place(cubes):
    def loss(x, k, in_place):
        z = x * 1
        y = cubes(z, k)[1]
        if in_place:
            z.copy_(y)
        else:
            z[0] = 7
            z += x
        return y.sum()

    close(ms.grad(loss, (0, 1))(real(X), real(K), False), (3 * K * X**2, (X**3).sum()))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        ms.grad(loss)(real(X), real(K), True)


def test_unused_output_with_an_infinite_slope(probe, stage):
    roots = probe.load(layers.ROOTS).mindspore()

    def loss(x, k):
        return roots(x, k)[0]

    close(stage(ms.grad(loss, (0, 1)))(real([2, 3]), real(0)), ([3, 2], 1))


def test_const_has_no_silent_gradient(mixed, stage):
    a, picks, signs = ms.Tensor(A), ms.Tensor(PICKS), real([1, -1])

    def loss(x, shift):
        return (mixed(a, x, picks, shift=shift, copies=1)[0] * signs).sum()

    close(stage(ms.grad(loss, (0, 1)))(real(X), real(0.5)), (A[1] - A[0], np.nan))
    shift = ms.Parameter(real(0.5), "shift")
    with pytest.raises(TypeError, match="'shift' needs a derivative.*declare it as 'in shift'"):
        ms.grad(loss)(real(X), shift)


class Network(nn.Cell):
    def __init__(self, cubes):
        super().__init__()
        self.cubes, self.k = cubes, ms.Parameter(ms.Tensor(0, ms.float32), "k")

    def construct(self, x):
        return self.cubes(x, self.k.astype(ms.float64))[1]


@pytest.fixture(params=[ms.PYNATIVE_MODE, ms.GRAPH_MODE], ids=["PyNative", "graph"])
def mode(request):
    ms.set_context(mode=request.param)
    yield
    ms.set_context(mode=ms.PYNATIVE_MODE)


def test_training(cubes, mode):
    close(cubes(real(X), k=K), (X @ X, K * X**3))
    network = Network(cubes)
    optimizer = nn.SGD(network.trainable_params(), 0.02)
    step = nn.TrainOneStepCell(nn.WithLossCell(network, nn.MSELoss()), optimizer)
    losses = [step(real(X), real(K * X**3)).item() for _ in range(8)]
    assert losses[-1] < 1e-9 * losses[0]
    assert network.k.item() == pytest.approx(K)


def test_unknown_shapes(cubes, mixed):
    vector = ms.Tensor(shape=[None], dtype=ms.float64)
    a, picks = ms.Tensor(A), ms.Tensor(PICKS)

    def loss(x):
        return cubes(x, x.shape[0])[1].sum()

    @ms.enable_dynamic(x=vector)
    def slope(x):
        return ms.grad(loss)(x)

    @ms.enable_dynamic(x=vector)
    def rows(x):
        return mixed(a, x, picks, copies=2)

    slope, rows = ms.jit(slope), ms.jit(rows)
    for x in (X, X[:2]):
        close(slope(real(x)), 3 * len(x) * x**2)
    close(rows(real(X)), layers.mixed_values())
    with pytest.raises(Exception, match=r"'x' has the shape \(2,\), but is declared as \[n\]"):
        rows(real(X[:2]))[0].asnumpy()


def test_bad_arguments(cubes, mixed, stage):
    a, picks = ms.Tensor(A), ms.Tensor(PICKS)

    def dtype(x):
        return cubes(x.astype(ms.float32))

    def shape(x):
        return mixed(a, x[:2], picks, copies=1)

    def keyword(x):
        return cubes(x, q=1)

    def listed(x):
        return cubes([x[0], x[1]])

    def size(x):
        return mixed(a, x, picks, copies=x[0])

    def failing(x):
        return cubes(x, 13)[0]

    for call, error, message in [
        (dtype, TypeError, "'x' has the dtype float32, but must be float64"),
        (shape, ValueError, r"'x' has the shape \(2,\), but is declared as \[n\] with n = 3"),
        (keyword, TypeError, r"takes \(x, k\), but got 'q'"),
        (listed, TypeError, "'x' is a list of tensors"),
        (size, TypeError, "'copies' is a size"),
        (failing, RuntimeError, "the assertion 'k != 13' failed"),
    ]:
        with pytest.raises(error, match=message):
            str(stage(call)(real(X)))


def test_numpy_call_does_not_drop_a_gradient(function):
    assert function(real(X), K)[0] == pytest.approx(X @ X)
    with pytest.raises(TypeError, match=r"'x' belongs to mindspore.*\.mindspore\(\)"):
        ms.grad(lambda x: x * real(function(x, K)[1]))(real(X))


def test_refused_derivative(probe):
    sealed = probe.load("sealed(in x)").mindspore()
    with pytest.raises(em.CompileError, match="layers.c"):
        ms.grad(sealed)(real(1))
    with pytest.raises(RuntimeError, match="cannot differentiate sealed"):
        ms.jit(ms.grad(sealed))(real(1)).asnumpy()


def test_copies(cubes):
    for twin in (copy.deepcopy(Network(cubes)).cubes, pickle.loads(pickle.dumps(cubes))):
        close(twin(real(X))[1], 2 * X**3)
