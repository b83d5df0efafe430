# REQUIRES: all, flang
# RUN: %pytest %s
"""TensorFlow, eagerly and in graphs, against closed forms and its own gradient checker."""

import copy
import gc
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from Inputs import layers
from Inputs.layers import PICKS, A, K, X, close, cubes_gradient

import enzyme_mlir as em

ANY_VECTOR, SCALAR = tf.TensorSpec([None], tf.float64), tf.TensorSpec([], tf.float64)
both_ways = pytest.mark.parametrize("staged", [False, True], ids=["eager", "graph"])


def stage(function, staged=True, **options):
    return tf.function(function, autograph=False, **options) if staged else function


def real(value):
    return tf.constant(value, tf.float64)


def gradient(function, *inputs):
    """Of the sum of all that `function` returns."""
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = function(*inputs)
    return tape.gradient(outputs, inputs)


@pytest.fixture(scope="module")
def cubes(function):
    return function.tensorflow()


@pytest.fixture(scope="module")
def mixed(probe):
    return probe.load(layers.MIXED).tensorflow()


@pytest.fixture
def live_tapes(cubes, probe):
    from enzyme_mlir._tensorflow.op import library

    probe.runs()
    # GradientTape.jacobian leaves a cycle that holds its graph, and so a tape.
    gc.collect()
    yield library.enzymeMlirLiveTapes
    assert library.enzymeMlirLiveTapes() == 0


@both_ways
def test_arguments(cubes, mixed, staged):
    def calls(x, variable):
        return (
            cubes(x),
            cubes(k=K, x=variable),
            cubes(list(X), 2),
            cubes([x[0], -1.25, x[2]]),
            cubes(X[::-1]),
            cubes(x[:0]),
            mixed(A, x, PICKS, copies=2),
            mixed(A, x, [1, 0], True, 0.3, tf.size(x)),
        )

    plain, expected = (X @ X, 2 * X**3), layers.mixed_values
    results = stage(calls, staged)(real(X), tf.Variable(X))
    close(results[:4], (plain, (X @ X, K * X**3), plain, plain))
    close(results[4:], ((X @ X, 2 * X[::-1] ** 3), (0, X[:0]), expected(), expected(True, 0.3, 3)))
    assert [result.dtype for result in results[-1]] == [tf.float64, tf.int64, tf.bool]


@both_ways
def test_no_copy_no_gil_and_no_flushing(cubes, probe, staged):
    x = real([1e-103, 0, 1])
    _, y = stage(cubes, staged)(x, 1.0)
    assert probe["address"] == np.asarray(memoryview(x)).ctypes.data
    assert not probe["holdsGil"]
    assert y.numpy()[0] == pytest.approx(1e-309, rel=1e-9, abs=0)


@both_ways
def test_gradient_checker(cubes, mixed, staged):
    def cubes_sum(x, k):
        squares, y = cubes(x, k)
        return y + squares

    def mixed_rows(a, x):
        return mixed(a, x, PICKS, True, copies=2)[0]

    for f, inputs in [(cubes_sum, [real(X), real(K)]), (mixed_rows, [tf.constant(A), real(X)])]:
        exact, numeric = tf.test.compute_gradient(stage(f, staged), inputs, delta=2**-12)
        for pair in zip(exact, numeric, strict=True):
            np.testing.assert_allclose(*pair, atol=1e-6)


@pytest.mark.parametrize("where", ["eager", "tape in graph", "graph in tape", "nested graphs"])
def test_backward_sweeps_the_tape(cubes, probe, live_tapes, where):
    inner = stage(cubes, where in ("graph in tape", "nested graphs"))
    outer = stage(lambda *v: gradient(inner, *v), where in ("tape in graph", "nested graphs"))
    for _ in range(2):
        close(outer(real(X), real(K)), cubes_gradient())
        assert (probe.runs(), live_tapes()) == (1, 0)
    inner(real(X), real(K))
    assert (probe.runs(), live_tapes()) == (1, 0)


@both_ways
def test_lifetime_of_tapes(cubes, probe, live_tapes, staged):
    x, k, f = tf.Variable(X), tf.Variable(K, dtype=tf.float64), stage(cubes, staged)
    with tf.GradientTape() as tape:
        outputs = f(x, k)
    assert live_tapes() == 1
    del tape
    assert live_tapes() == 0

    with tf.GradientTape(persistent=True) as tape:
        outputs = f(x, k)
    x.assign_add(X)
    x.scatter_nd_update([[0]], [9.0])
    k.assign(7)
    probe.runs()
    seeds = (real(1), real([1, 1, 1]))
    for reruns in (0, 1):
        close(tape.gradient(outputs, (x, k), seeds), cubes_gradient())
        assert (probe.runs(), live_tapes()) == (reruns, 0)
    close(seeds, (1, np.ones(3)))


@both_ways
def test_without_tape(function, probe, live_tapes, staged):
    f = stage(function.tensorflow(tape=False), staged)
    close(gradient(f, real(X), real(K)), cubes_gradient())
    assert probe.runs() == 2


THREAD_LOCAL = """
static _Thread_local double floors[3];
__attribute__((noinline)) double square(const double *p, int i) { return p[i] * p[i]; }
void clipped(const double *x, double *y) {
  for (int i = 0; i < 3; ++i) floors[i] = i;
  for (int i = 0; i < 3; ++i) y[i] = square(x[i] > 0 ? x : floors, i);
}
"""


def test_backward_on_a_thread_that_the_tape_refuses():
    clipped, x = em.load(em.Code(THREAD_LOCAL), "clipped(in x[3], out y[3])").tensorflow(), real(X)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = clipped(x)
    with ThreadPoolExecutor(1) as pool:
        close(pool.submit(tape.gradient, y, x).result(), 2 * np.maximum(X, 0))


def test_checkpoints_fall_back_to_a_second_run(probe, live_tapes):
    f = probe.load(layers.CUBES, flags="-DCHECKPOINT").tensorflow()
    close(gradient(f, real(X), real(K)), cubes_gradient())
    assert probe.runs() == 2


@both_ways
def test_some_inputs_and_outputs(function, cubes, staged):
    def gradients(x, k):
        return (
            gradient(lambda x: cubes(x, k)[1], x),
            gradient(lambda x: tf.gather(cubes(x, k)[1], [2, 2]), x),
            gradient(lambda x: cubes(x[:0], k), x),
            gradient(lambda k: cubes(tf.broadcast_to(k, [3]), k)[1], k),
            gradient(function.wrt("x").tensorflow(), x, k),
        )

    *results, (dx, dk) = stage(gradients, staged)(real(X), real(K))
    close(results, ((3 * K * X**2,), ([0, 0, 24 * K],), (0 * X,), (12 * K**3,)))
    close(dx, cubes_gradient()[0])
    assert dk is None


def test_unused_output_with_an_infinite_slope(probe):
    roots = probe.load(layers.ROOTS).tensorflow()
    x, k = real([2, 3]), real(0)
    for staged in (False, True):
        close(gradient(stage(lambda x, k: roots(x, k)[0], staged), x, k), ([3, 2], 1))
    assert gradient(roots, x, k)[1] == np.inf
    with tf.autodiff.ForwardAccumulator(x, real([1, 0])) as forward:
        outputs = roots(x, k)
    close(forward.jvp(outputs), (3, 1))
    rows = stage(
        lambda xs: tf.vectorized_map(lambda x: gradient(lambda *v: roots(*v)[0], x, k), xs)
    )
    close(rows(tf.stack([x, 2 * x])), ([[3, 2], [6, 4]], [1, 1]))


def test_const_has_no_silent_gradient(mixed):
    def f(x, shift):
        return mixed(A, x, PICKS, shift=shift, copies=1)[0]

    x, shift, expected = real(X), real(0.5), A.sum(0).astype(float)
    with pytest.raises(TypeError, match="'shift' needs a derivative.*declare it as 'in shift'"):
        gradient(f, x, shift)
    close(gradient(lambda x, s: f(x, tf.stop_gradient(s)), x, shift)[0], expected)
    # The seeds add up to zero.
    close(gradient(stage(lambda *v: f(*v) * [1, -1]), x, shift), (A[1] - A[0], np.nan))
    for staged in (False, True):
        for primal, tangent in [(x, A.sum(1)[PICKS]), (shift, [np.nan] * 2)]:
            with tf.autodiff.ForwardAccumulator(primal, tf.ones_like(primal)) as forward:
                y = stage(f, staged)(x, shift)
            close(forward.jvp(y), [tangent])


@both_ways
def test_higher_orders_and_forward_mode(cubes, staged):
    def first(x, k):
        return gradient(cubes, x, k)

    def derivatives(x, k):
        with tf.autodiff.ForwardAccumulator((x, k), (x, real(1))) as forward:
            outputs, (dx, _) = cubes(x, k), first(x, k)
        third = gradient(lambda x, k: gradient(first, x, k)[0], x, k)
        return gradient(first, x, k), forward.jvp(outputs), forward.jvp(dx), third

    second, tangents, hvp, third = stage(derivatives, staged)(real(X), real(K))
    close(second, (2 + 6 * K * X + 3 * X**2, 3 * X @ X))
    close(tangents, (2 * X @ X, (3 * K + 1) * X**3))
    close(hvp, (2 + 6 * K * X) * X + 3 * X**2)
    close(third, (6 * K + 6 * X, 6 * X.sum()))


def test_column_major():
    scale, a = layers.load_fortran().tensorflow(), A.astype(float)
    dynamic = stage(scale, input_signature=[tf.TensorSpec([None, 3], tf.float64), ANY_VECTOR])
    assert dynamic.get_concrete_function().outputs[0].shape.as_list() == [None, 3]
    for f in (scale, dynamic):
        close(f(a, X), X * a**2)
        close(gradient(f, real(a), real(X)), (2 * X * a, (a**2).sum(0)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"'w' has the shape \(2,\).*n = 3"):
        dynamic(a, X[:2])


def test_jacobian_and_vectorized_map(cubes, caplog):
    x, rows = real(X), np.stack([X, 2 * X])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = cubes(x, K)[1]
    close(tape.jacobian(y, x), np.diag(3 * K * X**2))

    @stage
    def mapped(rows, k):
        return tf.vectorized_map(lambda x: cubes(x, k), rows, fallback_to_while_loop=False)

    close(mapped(rows, real(K)), ((rows**2).sum(1), K * rows**3))
    close(gradient(mapped, real(rows), real(K)), cubes_gradient(rows))
    dynamic = mapped.get_concrete_function(tf.TensorSpec([None, None], tf.float64), SCALAR)
    close(dynamic(rows, real(K))[1], K * rows**3)
    assert "while_loop" not in caplog.text


def test_loops_and_branches(cubes, probe, live_tapes):
    def loop(x, k):
        step = lambda i, x: (i + 1, cubes(x, k)[1])  # noqa: E731
        return tf.while_loop(lambda i, _: i < 2, step, (0, x))[1]

    def rows(x, k):
        return tf.map_fn(lambda row: cubes(row, k)[1], tf.stack([x, x, x]))

    def branch(x, k):
        return tf.cond(k > 0, lambda: cubes(x, k)[1], lambda: x)

    for f, runs, expected in [
        (loop, 2, (9 * K**4 * X**8, 4 * K**3 * (X**9).sum())),
        (rows, 3, (9 * K * X**2, 3 * (X**3).sum())),
        (branch, 1, (3 * K * X**2, (X**3).sum())),
    ]:
        inside = stage(lambda x, k, f=f: gradient(f, x, k), input_signature=[ANY_VECTOR, SCALAR])
        close(inside(X, K), expected)
        close(gradient(stage(f), real(X), real(K)), expected)
        assert (probe.runs(), live_tapes()) == (2 * runs, 0)


def test_unknown_shapes(cubes, mixed):
    specs = [tf.TensorSpec([None, None]), tf.TensorSpec(None, tf.float64)]
    specs += [tf.TensorSpec([2], tf.int32), tf.TensorSpec([], tf.int32)]
    f = stage(lambda a, x, picks, copies: mixed(a, x, picks, copies=copies), input_signature=specs)
    assert [y.shape.as_list() for y in f.get_concrete_function().outputs] == [[None, 2], [], [2]]
    for copies in (1, 4):
        close(f(A, X, PICKS, copies), layers.mixed_values(copies=copies))
    for x, copies, message in [
        (X[:2], 1, r"'x' has the shape \(2,\), but is declared as \[n\] with n = 3 \(from 'a'\)"),
        (X[None], 1, r"'x' has the shape \(1, 3\)"),
        (X, -1, "the size 'copies' is -1"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            f(A, x, PICKS, copies)


@both_ways
def test_bad_arguments(cubes, mixed, staged):
    ragged = tf.ragged.constant([[1.0], []], tf.float64)
    for call, error, message in [
        (lambda: cubes(tf.ones(3)), TypeError, "'x' has the dtype float32, but must be float64"),
        (lambda: cubes(real(X[None])), ValueError, r"'x' has the shape \(1, 3\)"),
        (lambda: cubes(tf.sparse.from_dense(X)), TypeError, "'x' is no dense tensor"),
        (lambda: cubes(ragged), TypeError, "'x' is no dense tensor"),
        (lambda: cubes(X, q=1), TypeError, r"takes \(x, k\), but got 'q'"),
        (lambda: mixed(A, X[:2], PICKS, copies=1), ValueError, r"'x' has the shape \(2,\)"),
        (lambda: mixed(A, X, PICKS, copies=real(1)), TypeError, "'copies' is a size"),
    ]:
        with pytest.raises(error, match=message):
            stage(call, staged)()


def test_failures(cubes, probe, live_tapes):
    for staged, error in [(False, em.ExecutionError), (True, tf.errors.InvalidArgumentError)]:
        with pytest.raises(error, match="layers.c:.*: the assertion 'k != 13' failed"):
            gradient(stage(cubes, staged), real(X), real(13))
    with pytest.raises(NotImplementedError, match="cubes; pass jit_compile=False"):
        stage(cubes, jit_compile=True)(real(X))

    x = tf.Variable(X)
    with tf.GradientTape() as tape:
        y = cubes(x, K)[1]
    with pytest.raises(ValueError, match=r"'seed of y' has the shape \(2,\), but must have \(3,\)"):
        tape.gradient(y, x, real([1, 1]))

    sealed = probe.load("sealed(in x)").tensorflow()
    with pytest.raises(em.CompileError, match="layers.c"):
        gradient(sealed, real(1))
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot differentiate sealed"):
        gradient(stage(sealed), real(1))


def test_list_with_variables_of_keras(cubes):
    v = tf.keras.Variable(np.array(0.5))
    with tf.GradientTape() as tape:
        outputs = cubes([v, 2 * v, 1.0], K)
    close(tape.gradient(outputs, v), cubes_gradient(np.array([0.5, 1, 1]))[0] @ [1, 2, 0])


def test_numpy_call_does_not_drop_a_gradient(function):
    assert function(real(X), K)[0] == pytest.approx(X @ X)
    for call in (lambda x: function(x, K), lambda x: function([x[0], x[1]], K)):
        with pytest.raises(TypeError, match=r"'x' belongs to tensorflow.*\.tensorflow\(\)"):
            gradient(call, real(X))


def test_keras_fits_a_parameter(cubes):
    class Cubes(tf.keras.layers.Layer):
        def build(self, _):
            self.k = self.add_weight(shape=(), initializer="zeros")

        def call(self, rows):
            return tf.vectorized_map(lambda row: cubes(row, self.k)[1], rows)

    rows = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    model = tf.keras.Sequential([tf.keras.Input([3], dtype="float64"), Cubes(dtype="float64")])
    model.compile(tf.keras.optimizers.SGD(2.0), "mse", jit_compile=False)
    model.fit(rows, K * rows**3, batch_size=8, epochs=8, shuffle=False, verbose=0)
    assert model.weights[0].numpy() == pytest.approx(K, abs=1e-4)


LOADER = """
import sys, enzyme_mlir as em, tensorflow as tf
folder, source, declaration, probe = sys.argv[1:]
em.load(source, "roots(in x[2], in k, out y, out root)", libraries=probe).tensorflow()
model, x = tf.saved_model.load(folder), tf.Variable([1.0, 2.0], dtype="float64")
try:
    model.slope(x)
except tf.errors.InvalidArgumentError as error:
    print("cubes is not loaded" in error.message)
em.load(source, declaration, libraries=probe).tensorflow()
with tf.GradientTape() as tape:
    y = model.f(x)
print(*y.numpy(), *tape.gradient(y, x).numpy(), *model.slope(x).numpy())
"""


def test_saved_model_in_another_process(cubes, probe, tmp_path):
    model = tf.Module()
    model.f = stage(lambda x: cubes(x)[1], input_signature=[ANY_VECTOR])
    model.slope = stage(lambda x: gradient(model.f, x)[0], input_signature=[ANY_VECTOR])
    tf.saved_model.save(model, tmp_path)
    command = [sys.executable, "-c", LOADER, tmp_path, layers.SOURCE, layers.CUBES, probe.path]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert output.split() == ["True", "2.0", "16.0", "6.0", "24.0", "6.0", "24.0"]


def test_copies(cubes):
    for twin in (copy.deepcopy(cubes), pickle.loads(pickle.dumps(cubes))):
        close(twin(X)[1], 2 * X**3)
