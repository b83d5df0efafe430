"""Each way to get a model's value and gradient, as a call that returns them when they are ready."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import torch

from .models import Array, Framework, Model

Call = Callable[[], Sequence[Array]]
Loss = Callable[..., Array]

jax.config.update("jax_enable_x64", True)


def python_scan(step: Callable[..., tuple[Any, Array]], state: Any, xs: Array) -> tuple[Any, Array]:
    ys = []
    for x in xs:
        state, y = step(state, x)
        ys.append(y)
    return state, torch.stack(ys)


TORCH = Framework(torch, torch.sigmoid, torch.logsumexp, python_scan)
JAX = Framework(jax.numpy, jax.nn.sigmoid, jax.nn.logsumexp, jax.lax.scan)


def in_numpy(function: Any, model: Model) -> Call:
    def call() -> Sequence[Array]:
        value, gradients = function.value_and_grad(*model.inputs, *model.constants, *model.numbers)
        return value, *gradients

    return call


def in_torch(loss: Loss, model: Model) -> Call:
    inputs = [torch.tensor(array, requires_grad=True) for array in model.inputs]
    constants = [torch.tensor(array) for array in model.constants]

    def call() -> Sequence[Array]:
        value = loss(*inputs, *constants, *model.numbers)
        return value.detach(), *torch.autograd.grad(value, inputs)

    return call


def in_jax(loss: Loss, model: Model) -> Call:
    arrays = [jax.numpy.array(array) for array in model.inputs + model.constants]
    wrt = range(len(model.inputs))
    both = jax.jit(jax.value_and_grad(lambda *args: loss(*args, *model.numbers), wrt))

    def call() -> Sequence[Array]:
        value, gradients = jax.block_until_ready(both(*arrays))
        return value, *gradients

    return call


def all_ways(function: Any, model: Model) -> dict[str, Call]:
    """The others are compared with the first."""
    return {
        "ours, NumPy": in_numpy(function, model),
        "ours in PyTorch": in_torch(function.torch(), model),
        "ours in JAX": in_jax(function.jax(), model),
        "PyTorch, eager": in_torch(functools.partial(model.loss, TORCH), model),
        "JAX, jitted": in_jax(functools.partial(model.loss, JAX), model),
    }
