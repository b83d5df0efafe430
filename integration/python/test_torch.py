# RUN: %pytest -p no:logging %s
# REQUIRES: all, flang

import copy
import ctypes
import gc
import io
import json
import pickle
import re
import runpy
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import pytest
import torch
from torch import func, nn
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import enzyme_mlir as em
from enzyme_mlir import _core

INPUTS = Path(__file__).with_name("Inputs")
WAVE = "wave(in x[n], in a, const k = 2, size n, out y[n])"
MIXED = """mixed(in x[n], const order[m], in w[m], const flip = false, size n, size m,
                 out roots[n], out positive, out any)"""
POWERS = "powers(in x, size count, out y[count])"
ROLL = """
void roll(double *x, double k, double *next, int n) {
  for (int t = 0; t < 3; ++t) {
    for (int i = 0; i < n; ++i) {
      double right = x[(i + 1) % n];
      next[i] = x[i] + 0.05 * (-k * right - right * right * right);
    }
    double *old = x;
    x = next;
    next = old;
  }
  for (int i = 0; i < n; ++i)
    next[i] = x[i];
}
"""
SCALE = """
subroutine scale(a, v, n, m, b)
  integer, intent(in) :: n, m
  real, intent(in) :: a(n, m), v(m)
  real, intent(out) :: b(n, m)
  do j = 1, m
    b(:, j) = a(:, j)**2 * v(j)
  end do
end subroutine
"""


def load(declaration):
    return em.load(INPUTS / "torch_layers.c", declaration)


def doubles(*shape, grad=False):
    return torch.rand(shape, dtype=torch.float64, requires_grad=grad)


def wave_in_torch(x, a, k=2):
    return a * torch.sin(k * x) * torch.cat([x[1:], x[:1]])


@pytest.fixture(autouse=True)
def fresh_torch(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def wave():
    return load(WAVE).torch()


@pytest.fixture(scope="module")
def mixed():
    return load(MIXED).torch()


class Probe(ctypes.Structure):
    """x * exp(x), which counts its runs."""

    _fields_ = [(name, ctypes.c_int64) for name in ("runs", "address", "waiting")]

    def __init__(self, **options):
        self.layer = load("probed(in x[n], const where, size n, out y[n])").torch(**options)
        self.where = torch.tensor(ctypes.addressof(self))

    def __call__(self, x):
        return self.layer(x, self.where)


def slope(x):
    return (1 + x) * x.exp()


@pytest.fixture
def tapes(monkeypatch):
    """The tapes that native code has made and not got back. No collector helps to free them."""
    alive, call = set(), _core.call

    def counting(*arguments):
        alive.discard(arguments[-1])
        made = call(*arguments)
        alive.update([made] if made else [])
        return made

    monkeypatch.setattr(_core, "call", counting)
    gc.disable()
    yield alive
    gc.enable()


def test_arguments_are_those_of_numpy(wave):
    x = doubles(4)
    assert_close(wave(x, 3), wave_in_torch(x, 3))
    assert_close(wave(k=0.1, a=x[0], x=x), wave_in_torch(x, x[0], 0.1))
    assert_close(wave(x.tolist(), 1.5), wave_in_torch(x, 1.5))
    assert_close(wave(x.numpy()[::-1], 1.5), wave_in_torch(x.flip(0), 1.5))
    ramp = load("ramp(size count, out y[count])").torch()
    assert_close(ramp(torch.tensor(3)), torch.arange(3.0))
    with torch.device("meta"):
        y = wave(x, 3)
    assert_close(y, wave_in_torch(x, 3))


def test_bad_arguments_are_named(wave, mixed):
    x, order = doubles(4), torch.zeros(4, dtype=torch.int32)
    for error, message, call in [
        (
            TypeError,
            "'x' has the dtype torch.float32, but must be float64",
            lambda: wave(x.float(), 1),
        ),
        (ValueError, r"'x' has the shape \(2, 2\)", lambda: wave(x.view(2, 2), 1)),
        (ValueError, r"'w' has the shape \(3,\).* m = 4", lambda: mixed(x.float(), order, x[:3])),
        (ValueError, "'a' is on the device meta", lambda: wave(x, x[0].to("meta"))),
        (TypeError, "'x' is torch.sparse_coo", lambda: wave(x.to_sparse(), 1)),
        (TypeError, "'x' is a list of tensors", lambda: wave(list(x), 1)),
        (ValueError, "'flip' does not fit in bool", lambda: mixed(x.float(), order, x, 2)),
        (TypeError, "'x' is a list of tensors", lambda: wave(nn.ParameterList([*x]), 1)),
        (TypeError, r"'x' belongs to torch.*\.torch\(\)", lambda: load(WAVE)(nn.Parameter(x), 1)),
        (TypeError, "'a' is missing", lambda: wave(x)),
        (em.ExecutionError, "called abort", lambda: mixed(x.float(), order + 4, x)),
    ]:
        with pytest.raises(error, match=message):
            call()
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="'x' has no memory"):
        wave(x, 1)


def test_compile_error_comes_from_backward():
    y = load("opaque(in x)").torch()(doubles(grad=True))
    with pytest.raises(em.CompileError, match=r"torch_layers.c:\d+"):
        y.backward()


def test_constant_never_gets_a_silent_zero(wave):
    x, k = doubles(3), doubles()
    for call in [
        lambda: wave(x, 1, k.clone().requires_grad_()),
        lambda: func.grad(lambda k: wave(x, 1, k).sum())(k),
        lambda: func.jvp(lambda k: wave(x, 1, k), (k,), (k,)),
    ]:
        with pytest.raises(TypeError, match="'k' needs a derivative.* 'in k'"):
            call()
    with torch.no_grad():
        assert_close(wave(x, 1, nn.Parameter(k)), wave_in_torch(x, 1, k))


def test_wrt_makes_the_other_inputs_constants():
    x, a = doubles(3, grad=True), doubles(grad=True)
    load(WAVE).wrt("x").torch()(x, a).sum().backward()
    assert a.grad is None
    assert_close(x.grad, grad(wave_in_torch(x, a).sum(), x)[0])


def test_checkers_of_torch(wave):
    inputs = doubles(3, grad=True), doubles(grad=True)
    assert gradcheck(
        wave,
        inputs,
        check_batched_grad=True,
        check_forward_ad=True,
        check_batched_forward_grad=True,
    )
    assert gradgradcheck(
        lambda x: wave(x, 1.5), inputs[:1], check_batched_grad=True, check_fwd_over_rev=True
    )
    arguments = wave._binding.routine.name, [3], [*inputs, doubles()]
    torch.library.opcheck(torch.ops.enzyme_mlir.call, (*arguments, True, None))
    torch.library.opcheck(torch.ops.enzyme_mlir.record, (*arguments, [0, 1]))


def test_fourth_derivative():
    x = doubles(grad=True)
    y = load(POWERS).torch(tape=False)(x, 6)[5]
    for factor, power in [(5, 4), (20, 3), (60, 2), (120, 1)]:
        (y,) = grad(y, x, create_graph=True)
        assert_close(y, factor * x**power)


def total(f):
    return lambda x: f(x).square().sum()


def through_dual_tensors(f, x):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x.clone().requires_grad_(), x.cos())
        return forward_ad.unpack_dual(grad(total(f)(dual), dual)[0]).tangent


def rows(x):
    return torch.stack([x, 2 * x])


TRANSFORMS = {
    "grad": lambda f, x: func.grad(total(f))(x),
    "jvp": lambda f, x: func.jvp(f, (x,), (x.cos(),)),
    "vjp": lambda f, x: func.vjp(f, x)[1](x.cos()),
    "vmap": lambda f, x: torch.vmap(f, 1, 1)(rows(x).T),
    "vmap vmap": lambda f, x: torch.vmap(torch.vmap(f))(rows(rows(x))),
    "vmap in chunks": lambda f, x: torch.vmap(f, chunk_size=1)(rows(x)),
    "vmap of others": lambda f, x: torch.vmap(lambda y: f(x) * y)(x),
    "vmap grad": lambda f, x: torch.vmap(func.grad(total(f)))(rows(x)),
    "grad vmap": lambda f, x: func.grad(total(torch.vmap(f)))(rows(x)),
    "grad grad": lambda f, x: func.grad(total(func.grad(total(f))))(x),
    "jacrev": lambda f, x: func.jacrev(f)(x),
    "jacfwd": lambda f, x: func.jacfwd(f)(x),
    "hessian": lambda f, x: func.hessian(total(f))(x),
    "jacfwd jacfwd": lambda f, x: func.jacfwd(func.jacfwd(f))(x),
    "jacrev jacfwd": lambda f, x: func.jacrev(func.jacfwd(f))(x),
    "linearize": lambda f, x: func.linearize(f, x)[1](x.cos()),
    "backward of grad": lambda f, x: grad(func.grad(total(f))(x.requires_grad_()).sum(), x),
    "dual backward": through_dual_tensors,
    "vectorized": lambda f, x: torch.autograd.functional.hessian(total(f), x, vectorize=True),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transform(wave, name):
    x, transform = doubles(3), TRANSFORMS[name]
    expected = transform(lambda x: wave_in_torch(x, 1.5), x.clone())
    assert_close(transform(lambda x: wave(x, 1.5), x), expected)


def test_vmap_sums_the_gradient_of_a_shared_input(wave):
    x, a = doubles(4, 3, grad=True), doubles(grad=True)
    ours, theirs = (torch.vmap(f, (0, None))(x, a) for f in (wave, wave_in_torch))
    assert_close(grad(ours, (x, a), x), grad(theirs, (x, a), x))
    assert torch.vmap(wave, (0, None))(x[:0], a).shape == (0, 3)


def test_mixed_types_and_unused_outputs(mixed):
    x = torch.tensor([4.0, 0.0, 1.0], requires_grad=True)
    order, w = torch.tensor([2, 0], dtype=torch.int32), doubles(2, grad=True)
    value, roots, positive, some = mixed(x, order, w, flip=True)
    expected = -(w * w * x[order]).sum()
    assert_close((value, roots, positive, some), (expected, x.sqrt(), (x > 0).sum(), (x > 0).any()))
    # The root has an infinite slope at 0. The first backward uses up the tape.
    wanted = grad(expected, (x, w))
    assert_close(grad(value, (x, w), retain_graph=True), wanted)
    assert_close(grad(value, (x, w)), wanted)
    value, roots, *_ = mixed(x + 1, order, w)
    assert_close(grad(value + roots.sum(), x)[0], 0.5 / (x + 1).sqrt() - wanted[0])


def test_views_and_aliases(wave):
    base = doubles(6, grad=True)
    for view in [
        lambda x: x[::2],
        lambda x: x[1:],
        lambda x: x[:0],
        lambda x: x[0].expand(3),
        lambda x: torch.complex(x, x)[:1].conj().imag,
    ]:
        ours, theirs = (f(view(base), base[0]) for f in (wave, wave_in_torch))
        assert_close(ours, theirs)
        assert_close(grad(ours.sum(), base), grad(theirs.sum(), base))
    memory = bytearray(1) + base.detach().numpy().tobytes()
    unaligned = torch.frombuffer(memory, dtype=torch.float64, offset=1)
    assert_close(wave(unaligned, 1), wave_in_torch(base, 1))


def test_column_major_arrays():
    declaration = "scale(in a[n, m], in v[m], size n, size m, out b[n, m])"
    scale = em.load(em.Code(SCALE, ".f90"), declaration).torch()
    a, v = torch.rand(4, 2, 3, requires_grad=True), torch.rand(3, requires_grad=True)
    ours, theirs = torch.vmap(scale, (0, None))(a, v), a**2 * v
    assert_close(ours, theirs)
    assert_close(grad(ours, (a, v), a), grad(theirs, (a, v), a))
    with torch.no_grad():
        assert_close(torch.compile(scale, fullgraph=True, backend="eager")(a[0], v), theirs[0])


def test_output_may_change_before_backward():
    x = doubles(grad=True)
    load(POWERS).torch()(x, 4).mul_(2).sum().backward()
    assert_close(x.grad, 2 * (1 + 2 * x + 3 * x**2))


def test_inputs_and_seeds_are_left_alone():
    probe, x, seed = Probe(), doubles(3, grad=True), doubles(3)
    before = x.clone(), seed.clone()
    probe(x).backward(seed)
    assert_close(x.grad, seed * slope(x))
    assert probe.address == x.data_ptr()
    assert_close((x, seed), before, rtol=0, atol=0)
    assert x.untyped_storage().resizable()


def test_other_threads_run_meanwhile():
    probe = Probe()
    probe.waiting = 1
    thread = threading.Thread(target=probe, args=[doubles(1)])
    thread.start()
    while probe.waiting == 1 and thread.is_alive():
        time.sleep(0.001)
    assert probe.waiting == 2
    probe.waiting = 0
    thread.join()


def test_backward_uses_the_tape_once(tapes):
    probe, x = Probe(), doubles(3, grad=True)
    y = probe(x).sum()
    assert (probe.runs, len(tapes)) == (1, 1)
    for runs in (1, 2):
        assert_close(grad(y, x, retain_graph=True)[0], slope(x))
        assert (probe.runs, len(tapes)) == (runs, 0)


def test_each_backward_gives_the_same_bits():
    """gradcheck demands that. Here the sweep of a tape and the vjp round differently."""
    roll = em.load(em.Code(ROLL, ".c"), "roll(inout x[n], in k, work next[n], size n)").torch()
    inputs = doubles(40, grad=True), doubles(grad=True)
    y, seed = roll(*inputs), doubles(40)
    first, second = (grad(y, inputs, seed, retain_graph=True) for _ in range(2))
    assert_close(first, second, rtol=0, atol=0)
    assert gradcheck(roll, inputs, fast_mode=True)


def test_tape_outlasts_create_graph_and_serves_vmap(tapes):
    probe, x = Probe(), doubles(3, grad=True)
    y = probe(x).sum()
    assert_close(grad(y, x, create_graph=True)[0], slope(x))
    assert_close(grad(y, x)[0], slope(x))
    assert (probe.runs, len(tapes)) == (2, 0)
    assert_close(grad(torch.vmap(probe)(rows(x))[0].sum(), x)[0], slope(x))
    assert (probe.runs, len(tapes)) == (4, 0)


def test_tape_goes_with_its_graph(tapes):
    probe, x = Probe(), doubles(3, grad=True)
    y = probe(probe(x)[::2])
    assert len(tapes) == 2
    del y
    assert not tapes


def test_no_tape_unless_it_is_needed(tapes):
    probe, untaped, x = Probe(), Probe(tape=False), doubles(3, grad=True)
    kept = [untaped(x), probe(x.detach()), func.vjp(probe, x.detach())]
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            kept.append(probe(x))
        assert_close(kept[-1], x * x.exp())
    assert not tapes
    assert_close(grad(kept[0].sum(), x)[0], slope(x))
    assert untaped.runs == 2


def test_changed_input_is_noticed():
    probe, x = Probe(), doubles(3, grad=True)
    inner = x.clone()
    y = probe(inner)
    inner.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
    # Such a hook allows the change, but the tape has borrowed the old memory.
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: t.clone() if t.numel() > 1 else t, lambda t: t
    ):
        y = probe(inner)
    inner.add_(1)
    assert_close(grad(y.sum(), x)[0], slope(x + 1))


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpoints_drop_the_tape(tapes, reentrant):
    probe, x = Probe(), doubles(3, grad=True)
    inner = []

    def block(x):
        doubled = 2 * x
        inner.append(weakref.ref(doubled.untyped_storage()))
        return probe(doubled)

    y = checkpoint(block, x, use_reentrant=reentrant)
    assert not tapes and inner[0]() is None
    y.sum().backward()
    assert_close(x.grad, 2 * slope(2 * x))
    assert (probe.runs, len(tapes)) == (2, 0)


def test_checkpointed_loop_has_no_tape(tapes):
    x = doubles(3, grad=True)
    y = load("orbit(inout x[n], size n, size steps = 4)").torch()(x)
    assert not tapes
    assert_close(grad(y.sum(), x), grad(x.sin().sin().sin().sin().sum(), x))


def test_module_is_copied_saved_and_autocast():
    model = nn.Sequential(nn.Linear(2, 3), load(WAVE.replace("in a", "in a = 1")).torch())
    x = torch.rand(2)
    with torch.autocast("cpu"):
        assert_close(model(x), wave_in_torch(model[0](x).double(), 1))
    model.double()
    assert list(model.state_dict()) == ["0.weight", "0.bias"]
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_close(twin(x.double()), wave_in_torch(model[0](x.double()), 1))


def test_export(wave):
    x, a = doubles(5, grad=True), doubles()
    for strict in (False, True):
        shapes = torch.export.ShapesCollection()
        example = doubles(3, grad=True)
        shapes[example] = [torch.export.Dim("n")]
        program = torch.export.export(wave, (example, a), dynamic_shapes=shapes, strict=strict)
        torch.export.save(program, file := io.BytesIO())
        module = torch.export.load(file).module()
        assert_close(module(x, a), wave_in_torch(x, a))
        assert_close(grad(module(x, a), x, x), grad(wave_in_torch(x, a), x, x))


def test_symbolic_trace(wave):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.wave = wave

        def forward(self, x):
            return self.wave(x + 1, a=3) * 2

    x = doubles(4)
    assert_close(torch.fx.symbolic_trace(Model())(x), wave_in_torch(x + 1, 3) * 2)


def test_modes_see_the_operator(wave):
    graph = make_fx(lambda x: wave(x, 1.5))(doubles(3))
    x = doubles(3)
    assert_close(graph(x), wave_in_torch(x, 1.5))


def test_operator_checks_what_a_graph_gives_it(wave):
    call, name, x = torch.ops.enzyme_mlir.call, wave._binding.routine.name, doubles(3)
    with pytest.raises(ValueError, match=r"'x' is torch.int64 \(3,\) on cpu, but must be torch.fl"):
        call(name, [3], [x.long(), x[0], x[0]], False, None)
    with pytest.raises(RuntimeError, match="calls wave, which this process has not loaded"):
        call("wave@0/vjp 0", [3], [x], False, None)


def test_compiled_transforms(wave):
    def jacobians(f, x, a):
        return [jacobian(lambda x: f(x, a))(x) for jacobian in (func.jacrev, func.jacfwd)]

    x = doubles(3)
    compiled = torch.compile(jacobians, fullgraph=True, backend="aot_eager")
    assert_close(compiled(wave, x, 1.5), jacobians(wave_in_torch, x, 1.5))


def test_compiled_call_takes_arrays_of_numpy(wave):
    x, a = doubles(4), doubles()
    array = x.numpy()
    compiled = torch.compile(lambda a: wave(array, a), backend="eager", fullgraph=True)
    assert_close(compiled(a), wave_in_torch(x, a))


def test_numbers_change_without_another_compilation(wave):
    powers = load(POWERS).torch()
    graphs = []

    def counting(graph, _):
        graphs.append(graph)
        return graph

    def model(x, a, count):
        return wave(powers(x, count), a) + wave([1, 2.5], a).sum()

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=counting)
    x = doubles()
    for a, count in [(0.1, 3), (0.7, 4)]:
        assert_close(compiled(x, a, count), model(x, a, count), rtol=0, atol=0)
    assert len(graphs) == 1


def test_inductor_uses_tapes_and_its_disk_caches(tapes):
    script = INPUTS / "torch_compiled.py"
    first = runpy.run_path(str(script))["main"]()
    assert not tapes
    second = json.loads(subprocess.check_output([sys.executable, script]))
    x = torch.cat([torch.linspace(0, 1, n, dtype=torch.float64) for n in (3, 5)])
    assert (
        first.pop("gradients")
        == second.pop("gradients")
        == pytest.approx((slope(x / 2) / 2 * slope(x / 2 * (x / 2).exp() - 1)).tolist())
    )
    assert first == {"runs": 4, "graphs": 1, "autograd hits": 0, "inductor hits": 0}
    assert second == {"runs": 4, "graphs": 1, "autograd hits": 1, "inductor hits": 2}


def test_example_learns(tmp_path, monkeypatch, capsys):
    script = Path(__file__).parents[2] / "examples" / "pytorch" / "train.py"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    first, last = map(float, re.search(r"from (\S+) to (\S+);", capsys.readouterr().out).groups())
    assert last < first / 500
    assert (tmp_path / "training.png").read_bytes().startswith(b"\x89PNG")
