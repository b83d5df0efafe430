"""The Gaussian mixture model: its input format and its gradient in closed form."""

import math
from dataclasses import dataclass
from random import Random

from .inputs import Reader, Vector, dot, flatten, format_rows


def generate(random: Random, d: int, k: int, n: int) -> str:
    def normal(size: int) -> Vector:
        return [round(random.gauss(0, 1), 6) for _ in range(size)]

    weights = normal(k)
    means = [[round(random.random(), 6) for _ in range(d)] for _ in range(k)]
    rows = [normal(d * (d + 1) // 2) for _ in range(k)]
    points = [normal(d) for _ in range(n)]
    return format_rows([[d, k, n], weights, *means, *rows, *points, [1.0, 0]])


def log_sum_exp(values: Vector) -> float:
    largest = max(values)
    return largest + math.log(sum(math.exp(value - largest) for value in values))


def transpose(matrix: list[Vector]) -> list[Vector]:
    return [list(column) for column in zip(*matrix, strict=True)]


def lower_triangle(d: int) -> list[tuple[int, int]]:
    return [(row, column) for column in range(d) for row in range(column + 1, d)]


def wishart_constant(d: int, gamma: float, m: int) -> float:
    w = d + m + 1
    return (
        w * d * (math.log(gamma) - math.log(2) / 2)
        - d * (d - 1) * math.log(math.pi) / 4
        - sum(math.lgamma((w - j) / 2) for j in range(d))
    )


class Component:
    """One Gaussian, applied to all points."""

    def __init__(self, mean: Vector, row: Vector, points: list[Vector]) -> None:
        d = len(mean)
        self.log_det = sum(row[:d])
        # Row i of Q ends at the diagonal.
        self.q = [[0.0] * i + [math.exp(row[i])] for i in range(d)]
        for (i, j), value in zip(lower_triangle(d), row[d:], strict=True):
            self.q[i][j] = value
        self.centered = [[x - m for x, m in zip(point, mean, strict=True)] for point in points]
        self.products = [[dot(q_row, c) for q_row in self.q] for c in self.centered]

    def gradient(self, shares: Vector, gamma: float, m: int) -> tuple[Vector, Vector]:
        """The gradient in the mean and in the row, given its share of each point."""
        q, d = self.q, len(self.q)
        weighted = [
            [s * z for s, z in zip(shares, zs, strict=True)] for zs in transpose(self.products)
        ]
        centered = transpose(self.centered)

        def by_entry(i: int, j: int) -> float:
            return gamma**2 * q[i][j] - dot(weighted[i], centered[j])

        totals = [sum(values) for values in weighted]
        by_mean = [sum(q[i][j] * totals[i] for i in range(j, d)) for j in range(d)]
        by_diagonal = [by_entry(i, i) * q[i][i] + sum(shares) - m for i in range(d)]
        return by_mean, by_diagonal + [by_entry(i, j) for i, j in lower_triangle(d)]


@dataclass
class Gmm:
    weights: Vector
    means: list[Vector]
    rows: list[Vector]
    points: list[Vector]
    gamma: float
    m: int

    def result_size(self) -> int:
        return 1 + len(self.weights) * (1 + len(self.means[0]) + len(self.rows[0]))

    def log_prior(self, component: Component) -> float:
        constant = wishart_constant(len(component.q), self.gamma, self.m)
        frobenius = sum(dot(row, row) for row in component.q)
        return self.gamma**2 * frobenius / 2 - self.m * component.log_det - constant

    def reference(self) -> Vector:
        n, d = len(self.points), len(self.points[0])
        components = [Component(*p, self.points) for p in zip(self.means, self.rows, strict=True)]
        terms = [
            [weight + component.log_det - dot(z, z) / 2 for z in component.products]
            for weight, component in zip(self.weights, components, strict=True)
        ]
        likelihoods = [log_sum_exp(column) for column in transpose(terms)]
        normalizer = log_sum_exp(self.weights)
        value = sum(likelihoods) - n * (normalizer + d * math.log(2 * math.pi) / 2)
        value += sum(map(self.log_prior, components))

        by_weights, by_means, by_rows = [], [], []
        for weight, component, row in zip(self.weights, components, terms, strict=True):
            shares = [math.exp(t - total) for t, total in zip(row, likelihoods, strict=True)]
            by_mean, by_row = component.gradient(shares, self.gamma, self.m)
            by_weights.append(sum(shares) - n * math.exp(weight - normalizer))
            by_means.append(by_mean)
            by_rows.append(by_row)
        return [value, *by_weights, *flatten(by_means), *flatten(by_rows)]


def parse(reader: Reader) -> Gmm:
    d = reader.integer("the dimension d")
    k = reader.integer("the number of components k")
    n = reader.integer("the number of points n")
    weights = reader.vector(k, "the weights")
    means = reader.matrix(k, d, "the means")
    rows = reader.matrix(k, d * (d + 1) // 2, "the inverse covariance factors")
    points = reader.matrix(n, d, "the points")
    gamma = reader.real("the prior's gamma")
    if gamma <= 0:
        raise reader.error(f"the prior's gamma must be positive, but is {gamma:g}")
    return Gmm(weights, means, rows, points, gamma, reader.integer("the prior's m", least=0))
