"""Vector normalization: its input format and its vector-Jacobian product in closed form."""

import math
from dataclasses import dataclass
from random import Random

from .inputs import Reader, Vector, dot, format_rows


def generate(random: Random, n: int) -> str:
    return format_rows([[n], *([random.gauss(0, 1) for _ in range(n)] for _ in range(2))])


@dataclass
class Normalize:
    vector: Vector
    seed: Vector

    def result_size(self) -> int:
        return 2 * len(self.vector)

    def reference(self) -> Vector:
        length = math.hypot(*self.vector)
        unit = [x / length for x in self.vector]
        along = dot(unit, self.seed)
        return unit + [(s - along * u) / length for s, u in zip(self.seed, unit, strict=True)]


def parse(reader: Reader) -> Normalize:
    n = reader.integer("the length n")
    return Normalize(reader.vector(n, "the vector"), reader.vector(n, "the seed"))
