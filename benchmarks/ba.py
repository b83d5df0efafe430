"""Bundle adjustment: its input format and its Jacobian by the complex-step method."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from .inputs import Reader, Vector, format_rows

STEP = 1e-30


def generate(random: Random, n: int, m: int, p: int) -> str:
    def uniform(size: int, low: float, high: float) -> Vector:
        return [round(random.uniform(low, high), 6) for _ in range(size)]

    rotation, centre = uniform(3, -1, 1), uniform(3, 30, 60)
    lens = uniform(1, 300, 500) + uniform(2, -10, 10) + uniform(2, 0, 0.1)
    point, weight, feature = uniform(3, 0, 10), uniform(1, 0.1, 1), uniform(2, 0, 1000)
    return format_rows([[n, m, p], rotation + centre + lens, point, weight, feature])


def rotate(r: Sequence[complex], x: Sequence[complex]) -> list[complex]:
    normal = [r[i - 2] * x[i - 1] - r[i - 1] * x[i - 2] for i in range(3)]
    if not any(value.real for value in r):
        return [x[i] + normal[i] for i in range(3)]
    angle = cmath.sqrt(sum(value * value for value in r))
    along = sum(r[i] * x[i] for i in range(3)) * (1 - cmath.cos(angle)) / (angle * angle)
    return [
        x[i] * cmath.cos(angle) + normal[i] * cmath.sin(angle) / angle + r[i] * along
        for i in range(3)
    ]


@dataclass
class Ba:
    parameters: Vector
    """The camera, the point and the weight."""
    feature: Vector

    def result_size(self) -> int:
        return 2 + 2 * len(self.parameters)

    def residual(self, p: Sequence[complex]) -> list[complex]:
        centre, focal, principal, kappa, point, weight = (
            p[3:6],
            p[6],
            p[7:9],
            p[9:11],
            p[11:14],
            p[14],
        )
        z = rotate(p[:3], [point[i] - centre[i] for i in range(3)])
        u = [z[0] / z[2], z[1] / z[2]]
        s = u[0] * u[0] + u[1] * u[1]
        scale = focal * (1 + kappa[0] * s + kappa[1] * s * s)
        return [weight * (scale * u[i] + principal[i] - self.feature[i]) for i in range(2)]

    def reference(self) -> Vector:
        columns = [
            self.residual([complex(x, STEP * (i == j)) for i, x in enumerate(self.parameters)])
            for j in range(len(self.parameters))
        ]
        values = [value.real for value in self.residual(self.parameters)]
        return values + [column[row].imag / STEP for row in range(2) for column in columns]


def parse(reader: Reader) -> Ba:
    for field in ("cameras n", "points m", "observations p"):
        reader.integer(f"the number of {field}")
    camera, point = reader.vector(11, "the camera"), reader.vector(3, "the point")
    return Ba([*camera, *point, reader.real("the weight")], reader.vector(2, "the feature"))
