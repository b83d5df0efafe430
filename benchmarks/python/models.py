"""The LSTM and the GMM of programs/, written with whole arrays for PyTorch and JAX alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import gmm, lstm
from ..cases import FORMATS, Case
from ..inputs import Reader

Array = Any


@dataclass(frozen=True)
class Framework:
    """`xp` has the functions that both name as NumPy does."""

    xp: Any
    sigmoid: Callable[[Array], Array]
    log_sum_exp: Callable[[Array, int], Array]
    scan: Callable[[Callable[[Any, Array], tuple[Any, Array]], Any, Array], tuple[Any, Array]]


@dataclass(frozen=True)
class Model:
    declaration: str
    """Of the function in programs/ that takes `inputs`, `constants` and `numbers` in turn."""
    inputs: list[Array]
    constants: list[Array]
    numbers: list[float]
    loss: Callable[..., Array]
    """Takes a framework, and then the same."""


def lstm_loss(fw: Framework, layers: Array, extra: Array, state: Array, text: Array) -> Array:
    xp = fw.xp
    parameters = [list(layer) for layer in layers]

    def step(old: list[tuple[Array, Array]], x: Array) -> tuple[Any, Array]:
        new = []
        for p, (hidden, cell) in zip(parameters, old, strict=True):
            forget, admit = fw.sigmoid(x * p[0] + p[4]), fw.sigmoid(hidden * p[1] + p[5])
            emit, change = fw.sigmoid(x * p[2] + p[6]), xp.tanh(hidden * p[3] + p[7])
            cell = cell * forget + admit * change
            x = emit * xp.tanh(cell)
            new.append((x, cell))
        return new, x

    # Only the recurrence is in the loop.
    _, top = fw.scan(step, [(hidden, cell) for hidden, cell in state], text[:-1] * extra[0])
    y = top * extra[1] + extra[2]
    return -(text[1:] * (y - xp.log(2 + xp.exp(y).sum(1))[:, None])).mean()


def gmm_loss(
    fw: Framework, weights: Array, means: Array, rows: Array, points: Array, gamma: float, m: int
) -> Array:
    xp, (n, d) = fw.xp, points.shape
    # Where each element of Q is among the diagonal, the lower triangle and one zero.
    places = np.full((d, d), rows.shape[1])
    for index, place in enumerate([(i, i) for i in range(d)] + gmm.lower_triangle(d)):
        places[place] = index
    q = xp.hstack([xp.exp(rows[:, :d]), rows[:, d:], xp.zeros_like(rows[:, :1])])[:, places]
    log_dets = rows[:, :d].sum(1)
    products = (points - means[:, None]) @ q.mT
    terms = (weights + log_dets)[:, None] - (products * products).sum(2) / 2
    likelihood = fw.log_sum_exp(terms, 0).sum() - n * fw.log_sum_exp(weights, 0)
    prior = gamma**2 * (q * q).sum() / 2 - m * log_dets.sum()
    constant = len(weights) * gmm.wishart_constant(d, gamma, m) + n * d * math.log(2 * math.pi) / 2
    return likelihood + prior - constant


def model_of(case: Case) -> Model:
    problem = FORMATS[case.program].parse(Reader(case.name, case.text))
    if isinstance(problem, lstm.Lstm):
        return Model(
            """lstm(size l, size c, size b, in layers[l, 8, b], in extra[3, b],
                    const state[l, 2, b], const text[c, b])""",
            [np.array(problem.layers), np.array(problem.extra)],
            [np.array(problem.state), np.array(problem.text)],
            [],
            lstm_loss,
        )
    assert isinstance(problem, gmm.Gmm)
    return Model(
        """gmm(size d, size k, size n, in weights[k], in means[k, d],
               in rows[k, d * (d + 1) // 2], const points[n, d], const gamma, const m)""",
        [np.array(problem.weights), np.array(problem.means), np.array(problem.rows)],
        [np.array(problem.points)],
        [problem.gamma, problem.m],
        gmm_loss,
    )
