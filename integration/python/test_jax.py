# RUN: %pytest %s
# REQUIRES: all
"""JAX's transformations of loaded functions, against closed forms and JAX's own derivatives."""

import contextlib
import ctypes
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import grad, jit, lax, value_and_grad, vmap
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from jax.test_util import check_grads

import enzyme_mlir

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_enable_checks", True)

SOURCE = Path(__file__).parent / "Inputs" / "jax.c"
WAVE = "wave(in x[n], in k = 2, size n, out y[n])"
ENERGY = "energy(in x[n], in k = 2, size n)"
NOISY = "noisy(in x[n], size n, out y[n])"
DRIFT = "drift(inout y[n], size n, size steps)"
MIXED = """mixed(in a[n], inout b[n], const mask[n], const power, const scale = 0.5, size n,
                 size copies, out roots[copies, n])"""

X = np.array([0.3, 1.1, -0.7, 0.5, 0.9])
XS = np.stack([X, 2 * X, X + 1, X - 1])
A, B, MASK = np.float32([4, 0, 9]), np.array([2.0, 3, 5]), np.array([True, True, False])


@cache
def load(declaration):
    return enzyme_mlir.load(SOURCE, declaration)


def layer(declaration):
    return load(declaration).jax()


def wave(x, k=2.0):
    return k * jnp.sin(x) * jnp.roll(x, -1)


def energy(x, k=2.0):
    return k * wave(x, k).sum()


def squares(f):
    return lambda *args: jnp.sum(f(*args) ** 2)


def check(actual, expected, rtol=1e-11):
    for found, wanted in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert np.shape(found) == np.shape(wanted)
        np.testing.assert_allclose(found, wanted, rtol=rtol, atol=1e-13, equal_nan=False)


def compare(transform, *args, scalar=False):
    """With the same function in JAX's own operations."""
    ours, theirs = (layer(ENERGY), energy) if scalar else (layer(WAVE), wave)
    check(jit(transform(ours))(*args), jit(transform(theirs))(*args))


def test_closed_forms_without_jit():
    f, x = layer(WAVE), jnp.asarray(X)
    y = 2 * np.sin(X) * np.roll(X, -1)
    jacobian = 2 * (np.diag(np.cos(X) * np.roll(X, -1)) + np.roll(np.diag(np.sin(X)), 1, axis=1))
    assert isinstance(f(X), jax.Array)
    check([f(x), f(k=4, x=list(X)), f(XS.T[:, 0]), f(X[:0])], [y, 2 * y, y, X[:0]])
    check(jax.jvp(f, (x,), (x,)), (y, jacobian @ X))
    check(jax.linearize(f, x)[1](X + 1), jacobian @ (X + 1))
    _, pull = jax.vjp(f, x)
    check([pull(x), pull(x)], [X @ jacobian] * 2)
    check(value_and_grad(layer(ENERGY))(x), (2 * y.sum(), 2 * jacobian.sum(0)))
    check(x, X, rtol=0)


@pytest.mark.parametrize("declaration", [WAVE, ENERGY])
def test_check_grads(declaration):
    check_grads(layer(declaration), (X, 1.5), order=2, modes=("fwd", "rev"))


def test_jacobians_and_higher_orders():
    # Eleven directions are a chunk of vector mode and a part of another.
    compare(lambda f: jax.jacfwd(f, (0, 1)), np.linspace(0, 1, 10), 3.0)
    compare(lambda f: vmap(jax.jacrev(f)), XS)
    compare(lambda f: lambda x: (jax.hessian(f)(x), jax.jacfwd(jax.hessian(f))(x)), X, scalar=True)


def test_vmap():
    compare(lambda f: vmap(vmap(f, (1, None)), (None, 0)), XS.T, X[:3])
    compare(lambda f: value_and_grad(squares(vmap(f, (0, None))), (0, 1)), XS, 3.0)
    compare(vmap, XS[:0])
    compare(lambda f: vmap(value_and_grad(f)), XS, scalar=True)


def test_control_flow():
    def model(f):
        def step(x, _):
            x = x + 0.1 * jax.checkpoint(f)(x)
            return lax.cond(x[0] > 0.4, jit(f), jnp.cos, x), f(x).sum()

        return value_and_grad(lambda x: lax.scan(step, x, length=3)[1].sum())

    compare(model, X)


def test_transposes():
    def tangents(f):
        return lambda t: vmap(lambda x: jax.jvp(f, (x,), (t,))[1])(XS)

    compare(lambda f: jax.linear_transpose(tangents(f), X), XS)
    compare(lambda f: lambda x: jax.linear_transpose(jax.vjp(f, x)[1], x)((x + 1,)), X)
    multiply = layer("multiply(in x[n], size n, out y[n])")
    matrix = 3 * np.eye(5) - np.eye(5, k=-1)
    found = jit(grad(lambda b: jax.scipy.sparse.linalg.bicgstab(multiply, b, tol=1e-13)[0] @ X))(X)
    check(found, np.linalg.solve(matrix.T, X), rtol=1e-9)


def test_each_mode_needs_only_its_own_derivative():
    reverse, forward = layer("onlyReverse(in x[1], out y[1])"), layer("onlyForward(in x)")
    x = np.array([3.0])
    check([grad(squares(reverse))(x), jit(grad(squares(reverse)))(x)], [4 * x**3] * 2)
    check(jax.jvp(jax.vjp(reverse, x)[1], (x,), (2 * x,))[1], 4 * x * x)
    check([jax.jvp(forward, (3.0,), (2.0,)), jax.linearize(forward, 3.0)[1](2.0)], [9, 12, 12])
    check(jit(grad(lambda x: x * lax.stop_gradient(forward(x))))(3.0), 9)
    with pytest.raises(enzyme_mlir.CompileError, match=r"(?s)in forward mode.*jax\.c:\d+"):
        jax.jvp(reverse, (x,), (x,))

    def sines(x, steps):
        return lax.fori_loop(0, steps, lambda _, value: jnp.sin(value), x)

    loop = layer("checkpointed(in x[1], size steps, out y[1])")
    check(*(jit(grad(squares(f)), static_argnums=1)(x, 20) for f in (loop, sines)))


def test_types_and_several_outputs():
    f = layer(MIXED)
    count, b, roots = jit(f, static_argnames="copies")(A, B, MASK, 2, 1, 2)
    assert [count.dtype, b.dtype, roots.dtype] == [np.int64, np.float64, np.float32]
    check([count, b, roots], [2, np.array([16, 0, 5]), np.array([[2, 0, 3]] * 2)])

    def outputs(a, b):
        return f(a, b, MASK, 2, copies=2)

    # The roots have an infinite slope at 0, which must not matter while they are unused.
    wanted = (np.array([2, 4.5, 0]), np.array([8, 0, 1]))
    check(grad(lambda a, b: outputs(a, b)[1].sum(), (0, 1))(A, B), wanted)
    check(jit(value_and_grad(lambda *ab: outputs(*ab)[1].sum(), (0, 1)))(A, B), (13, wanted))
    check(jax.jvp(lambda b: outputs(A, b)[1], (B,), (B,))[1], np.array([16, 0, 5]))


def test_constants():
    with pytest.raises(TypeError, match=r"'scale' .* 'in scale', or .*stop_gradient\(scale\)"):
        grad(lambda scale: layer(MIXED)(A, B, MASK, 2, scale, 1)[1].sum())(1.0)
    only_x = load(ENERGY).wrt("x").jax()
    check(grad(only_x, (0, 1))(X, 2.0), (grad(layer(ENERGY))(X), 0))


def test_column_major():
    text = """subroutine flip(a, n, m, b)
                integer :: n, m, i
                real(8) :: a(n, m), b(m, n)
                do i = 1, n
                  b(:, i) = i * a(i, :)**2
                end do
              end"""
    code = enzyme_mlir.Code(text, ".f90")
    flip = enzyme_mlir.load(code, "flip(in a[n, m], size n, size m, out b[m, n])").jax()
    a, rows = np.arange(12.0).reshape(2, 2, 3), np.array([[1], [2]])
    check(flip(a[0]), (rows * a[0] ** 2).T)
    check(jit(grad(squares(vmap(flip))))(a), 4 * rows**2 * a**3)


def test_32_bits_and_weak_types():
    f = layer("single(in x[2], in k)")
    check(jit(f)(np.float32([2, 3]), 2), 12)
    check(grad(lambda k: f([k, 3], k))(2.0), 12)
    with jax.enable_x64(False):
        check(jit(value_and_grad(f))(np.array([2.0, 3]), 0.5), (3, np.array([1.5, 1])))
        check(f(np.array([2.0, 3]), 2), 12)
        with pytest.raises(TypeError, match="wave: 'x' is float64, .*jax_enable_x64"):
            layer(WAVE)(X)


def test_subnormal_numbers_are_kept():
    # Comparing floats could flush them too.
    bits = jit(lambda x: layer(WAVE)(x, 1.0).view(np.int64))(np.array([1e-160]))
    assert bits[0] == np.float64(1e-320).view(np.int64)


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda f: f(jnp.ones(3, np.float32)), TypeError, "'x' has the dtype float32"),
        (lambda f: jit(f)(np.ones(3, int)), TypeError, "'x' has the dtype int64"),
        (lambda f: f(X, 1j), TypeError, "'k' has the dtype complex128"),
        (lambda f: f(jax.random.key(0)), TypeError, "'x' has the dtype key"),
        (lambda f: jit(f)(XS), ValueError, r"'x' has the shape \(4, 5\)"),
        (lambda f: f(X, y=1), TypeError, r"takes \(x, k\), but got 'y'"),
        (lambda f: jit(layer(DRIFT))(X[:1], 3), TypeError, "'steps' .* static_argnames"),
        (
            lambda f: jit(layer(MIXED), static_argnums=5)(A, B, MASK, 2.5, 1, 1),
            TypeError,
            "'power'",
        ),
        (lambda f: layer(MIXED)(A, B, MASK, jnp.asarray(2**15), 1, 1), ValueError, "fit in int16"),
        (lambda f: jit(f).trace(X).lower(lowering_platforms=("cuda",)), ValueError, "for cuda"),
    ],
)
def test_bad_arguments(make, error, text):
    with pytest.raises(error, match=text):
        make(layer(WAVE))


def test_other_devices_and_symbolic_shapes(monkeypatch):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float64)
    with pytest.raises(TypeError, match="'x' has the symbolic shape"):
        jax.eval_shape(layer(WAVE), shape)
    x = jnp.asarray(X)
    monkeypatch.setattr(type(x), "devices", lambda self: [SimpleNamespace(platform="gpu")])
    with pytest.raises(ValueError, match="'x' is on the device .*gpu"):
        layer(WAVE)(x)


def test_a_failure_is_an_exception():
    f = jit(layer(DRIFT), static_argnums=1)
    for _ in range(2):
        with pytest.raises(jax.errors.JaxRuntimeError, match=r"drift: over 100 ° in UTF-8, \? in"):
            f(np.array([101.0]), 0).block_until_ready()
        check(f(X[:1], 0), X[:1])


@pytest.fixture
def runs(capfd):
    """Checks a result, and gives the address of the input in each run of a noisy function."""

    def run(function, x, expected):
        check(function(x), expected)
        return [int(line, 16) for line in capfd.readouterr().out.split()]

    return run


def test_a_scalar_runs_once(runs):
    f, value, slope = layer("noisyTotal(in x[n], size n)"), np.sin(X).sum(), np.cos(X)
    assert len(runs(jit(grad(f)), X, slope)) == 1
    assert len(runs(value_and_grad(f), X, (value, slope))) == 1
    assert len(runs(jit(grad(squares(jit(f)))), X, 2 * value * slope)) == 1


def test_the_tape_is_used_within_a_program(runs):
    f, x, slope = layer(NOISY), jnp.asarray(X), np.sin(2 * X)
    assert runs(jit(grad(squares(f))), x, slope) == [x.unsafe_buffer_pointer()]
    assert len(runs(jit(grad(lambda x: f(x).sum())), x, np.cos(X))) == 1
    assert len(runs(jit(grad(squares(load(NOISY).jax(tape=False)))), x, slope)) == 2
    assert len(runs(grad(jit(squares(f))), x, slope)) == 2

    def two_points(x):
        return f(x) @ f(2 * x)

    wanted = np.cos(X) * np.sin(2 * X) + 2 * np.sin(X) * np.cos(2 * X)
    assert len(runs(jit(grad(two_points)), x, wanted)) == 2


def test_two_sweeps_of_one_call(runs):
    def twice(x):
        y, pull = jax.vjp(layer(NOISY), x)
        return pull(y), pull(x)

    # XLA merges the equal calls, so the second sweep finds its tape used up.
    def merged(x):
        return layer(NOISY)(x) @ layer(NOISY)(x) ** 2

    assert len(runs(jit(twice), X, (np.sin(2 * X) / 2, X * np.cos(X)))) == 2
    assert len(runs(jit(grad(merged)), X, 3 * np.sin(X) ** 2 * np.cos(X))) == 2


def test_unmapped_operands_are_not_copied(runs):
    f, x = layer(NOISY), jnp.asarray(X)

    def tangents(x):
        return vmap(lambda t: jax.jvp(f, (x,), (t,))[1])(np.eye(5))

    # Vector mode takes all five directions in one run.
    assert runs(jit(tangents), x, np.diag(np.cos(X))) == [x.unsafe_buffer_pointer()]


class Allocations(ctypes.Structure):
    """glibc's mallinfo2."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in names.split()]


def allocated():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Allocations
    info = mallinfo()
    return info.hblkhd + info.uordblks


def test_tapes_are_freed():
    x, tape_bytes = np.full(1024, 0.01), 2**23

    def f(x):
        return layer(DRIFT)(x, 1024)

    def growth(function, count):
        program = jit(function).lower(x).compile()
        before = allocated()
        for _ in range(count):
            with contextlib.suppress(jax.errors.JaxRuntimeError):
                jax.block_until_ready(program(x))
        return allocated() - before

    def callback_fails(x):
        y, pull = jax.vjp(f, x)
        return pull(jax.pure_callback(lambda y: 1 // 0, y, y))

    def dead_sweeps(x):
        """JAX keeps the gradient in the carry, but XLA removes it."""

        def step(carry):
            value, gradient = value_and_grad(squares(f))(carry[1])
            return carry[0] + 1, x + value / 1024, gradient

        return lax.while_loop(lambda carry: carry[0] < 5, step, (0, x, x))[1]

    assert growth(lambda x: jax.vjp(f, x), 1) < tape_bytes / 2
    assert growth(grad(lambda x: squares(f)(1e5 * f(x))), 1) < tape_bytes / 2
    # No handler sees these runs end, so each tape stays until the next is made.
    assert growth(callback_fails, 1) > tape_bytes
    assert growth(callback_fails, 3) < tape_bytes / 2
    assert abs(growth(dead_sweeps, 2)) < tape_bytes / 2
    assert growth(grad(squares(f)), 1) < -tape_bytes


def test_threads():
    slope = jit(grad(lambda x: squares(layer(DRIFT))(x, 20000)))
    points = [np.array([index / 8]) for index in range(32)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda x: np.asarray(slope(x)), points))
    # The steps follow y' = -y * y.
    check(found, [2 * x / (1 + 0.02 * x) ** 3 for x in points], rtol=1e-5)


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_several_devices(kind):
    mesh, split = jax.make_mesh((2,), ("d",), axis_types=(kind,)), PartitionSpec("d")
    xs, x = jax.device_put((XS, X[:4]), NamedSharding(mesh, split))

    def by_hand(f):
        return jax.shard_map(f, in_specs=(split, PartitionSpec()), out_specs=split)

    def slopes(f):
        return value_and_grad(squares(f), (0, 1))

    with jax.set_mesh(mesh):
        compare(lambda f: slopes(by_hand(f)), x, 3.0)
        compare(lambda f: slopes(vmap(f, (0, None))), xs, 3.0)
        whole = jit(slopes(layer(WAVE)))(x, 3.0)
        program = jit(vmap(layer(WAVE))).lower(xs).compile().as_text()
    check(whole, jit(slopes(wave))(X[:4], 3.0))
    assert kind == AxisType.Auto or "all-gather" not in program


SECOND_PROCESS = """
import pickle, sys, jax, numpy as np
jax.config.update("jax_enable_x64", True)
jax.monitoring.register_event_listener(lambda event, **_: print(event))
f = pickle.load(sys.stdin.buffer)
print(jax.jit(jax.grad(lambda x: f(x)[0] ** 2))(np.array([np.pi / 2, 3.0]))[1])
"""


def test_the_persistent_cache_serves_another_process(tmp_path):
    settings = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    command, data = [sys.executable, "-c", SECOND_PROCESS], pickle.dumps(layer(WAVE))
    first, second = (
        subprocess.check_output(command, input=data, env=os.environ | settings).decode()
        for _ in range(2)
    )
    assert "cache_misses" in first
    assert "cache_hits" in second and "cache_misses" not in second
    assert first.split()[-1] == second.split()[-1] == "24.0"
