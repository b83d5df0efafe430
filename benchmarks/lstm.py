"""The LSTM: its input format and its gradient by explicit backpropagation."""

import math
from dataclasses import dataclass
from random import Random

from .inputs import Reader, Vector, dot, flatten, format_rows


def generate(random: Random, layers: int, c: int, b: int) -> str:
    parameters = [[random.random() for _ in range(b)] for _ in range(10 * layers + 3)]
    text = [[int(random.random() < 0.25) for _ in range(b)] for _ in range(c)]
    return format_rows([[layers, c, b], *parameters, *text])


def sigmoid(x: float) -> float:
    return (1 + math.tanh(x / 2)) / 2


class Step:
    """One step of one bit of one layer. `p` holds its four weights and four biases."""

    def __init__(self, p: Vector, x: float, hidden: float, cell: float) -> None:
        self.p, self.old_cell = p, cell
        self.inputs = (x, hidden, x, hidden)
        z = [self.inputs[i] * p[i] + p[4 + i] for i in range(4)]
        self.gates = (sigmoid(z[0]), sigmoid(z[1]), sigmoid(z[2]), math.tanh(z[3]))
        forget, admit, emit, change = self.gates
        self.cell = cell * forget + admit * change
        self.hidden = emit * math.tanh(self.cell)

    def reverse(self, d_hidden: float, d_cell: float, d_p: Vector) -> tuple[float, float, float]:
        """Adds to `d_p`, and returns the adjoints of x and of the old hidden and cell."""
        forget, admit, emit, change = self.gates
        squashed = math.tanh(self.cell)
        d_cell += d_hidden * emit * (1 - squashed**2)
        d_z = (
            d_cell * self.old_cell * forget * (1 - forget),
            d_cell * change * admit * (1 - admit),
            d_hidden * squashed * emit * (1 - emit),
            d_cell * admit * (1 - change**2),
        )
        for i in range(4):
            d_p[i] += d_z[i] * self.inputs[i]
            d_p[4 + i] += d_z[i]
        p = self.p
        return d_z[0] * p[0] + d_z[2] * p[2], d_z[1] * p[1] + d_z[3] * p[3], d_cell * forget


class Lane:
    """One bit through all layers and times. Lanes meet only in the loss."""

    def __init__(self, model: "Lstm", bit: int) -> None:
        self.bits = [character[bit] for character in model.text[:-1]]
        self.extra = [row[bit] for row in model.extra]
        layers = [[row[bit] for row in layer] for layer in model.layers]
        state = [(hidden[bit], cell[bit]) for hidden, cell in model.state]
        self.history: list[list[Step]] = []
        for s in self.bits:
            x, steps = s * self.extra[0], []
            for p, (hidden, cell) in zip(layers, state, strict=True):
                steps.append(Step(p, x, hidden, cell))
                x = steps[-1].hidden
            state = [(step.hidden, step.cell) for step in steps]
            self.history.append(steps)
        self.y = [steps[-1].hidden * self.extra[1] + self.extra[2] for steps in self.history]

    def gradient(self, d_y: Vector) -> Vector:
        depth = len(self.history[0])
        d_layers = [[0.0] * 8 for _ in range(depth)]
        d_hidden, d_cell, d_extra = [0.0] * depth, [0.0] * depth, [0.0] * 3
        for t, steps in reversed(list(enumerate(self.history))):
            d_extra[1] += d_y[t] * steps[-1].hidden
            d_extra[2] += d_y[t]
            d_x = d_y[t] * self.extra[1]
            for i in reversed(range(depth)):
                d_x, d_hidden[i], d_cell[i] = steps[i].reverse(
                    d_hidden[i] + d_x, d_cell[i], d_layers[i]
                )
            d_extra[0] += d_x * self.bits[t]
        return flatten(d_layers) + d_extra


@dataclass
class Lstm:
    layers: list[list[Vector]]
    extra: list[Vector]
    state: list[list[Vector]]
    text: list[Vector]

    def result_size(self) -> int:
        return 1 + (8 * len(self.layers) + 3) * len(self.text[0])

    def reference(self) -> Vector:
        b = len(self.text[0])
        scale = -1 / ((len(self.text) - 1) * b)
        lanes = [Lane(self, bit) for bit in range(b)]
        total = 0.0
        d_y: list[Vector] = [[] for _ in lanes]
        for t, target in enumerate(self.text[1:]):
            y = [lane.y[t] for lane in lanes]
            normalizer = 2 + sum(map(math.exp, y))
            total += dot(target, y) - sum(target) * math.log(normalizer)
            for i in range(b):
                d_y[i].append(scale * (target[i] - sum(target) * math.exp(y[i]) / normalizer))
        by_lane = [lane.gradient(seeds) for lane, seeds in zip(lanes, d_y, strict=True)]
        return [scale * total, *flatten(zip(*by_lane, strict=True))]


def parse(reader: Reader) -> Lstm:
    depth = reader.integer("the number of layers l")
    c = reader.integer("the number of characters c", least=2)
    b = reader.integer("the number of bits b")
    return Lstm(
        layers=[reader.matrix(8, b, "the layer parameters") for _ in range(depth)],
        extra=reader.matrix(3, b, "the input and output parameters"),
        state=[reader.matrix(2, b, "the initial state") for _ in range(depth)],
        text=reader.matrix(c, b, "the characters"),
    )
