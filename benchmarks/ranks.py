"""Builds the programs that run on MPI, and counts what their gradients send."""

from dataclasses import dataclass
from pathlib import Path

from scripts.mpi import OPEN_MPI
from scripts.shell import ROOT

from . import cases, tools
from .cases import Case
from .program import FLAGS, SOURCES, TIMEOUT, execute
from .tools import Builder

EXAMPLE = ROOT / "examples" / "heat"
HEAT, QUICK_HEAT, COUNTED_HEAT = (256, 200), (32, 5), (64, 200)
HEADINGS = (
    "messages",
    "reverse",
    "their bytes",
    "reverse",
    "collectives",
    "reverse",
    "bytes",
    "reverse",
)


@dataclass(frozen=True)
class Program:
    name: str
    objects: list[Path]

    def link(self, builder: Builder, main: str) -> Path:
        path = builder.folder / f"{self.name}-{main}"
        sources = [SOURCES / "harness.c", SOURCES / f"{main}.c"]
        clang = builder.compiler.clang
        execute([clang, "-O2", *sources, *self.objects, *OPEN_MPI.flags(), "-lm", "-o", path])
        return path


def compile_program(builder: Builder, name: str, sources: list[Path], *flags: str) -> Program:
    includes = [f"-I{ROOT / 'include'}", *(f for f in OPEN_MPI.flags() if f.startswith("-I"))]
    options = [*FLAGS, *tools.ours(builder.compiler).flags, *includes, *flags]
    objects = [builder.folder / f"{name}-{index}.o" for index in range(len(sources))]
    for source, output in zip(sources, objects, strict=True):
        execute([builder.compiler.clang, "-c", *options, source, "-o", output], timeout=TIMEOUT)
    return Program(name, objects)


def gmm(builder: Builder) -> Program:
    return compile_program(builder, "gmm_ranks", [SOURCES / "gmm_ranks.c"])


def heat(builder: Builder) -> Program:
    return compile_program(builder, "heat", [SOURCES / "heat.c", EXAMPLE / "heat.c"])


def heat_case(builder: Builder, sizes: tuple[int, int]) -> Case:
    """Expects what the solver without MPI gives."""
    sources = [SOURCES / "heat.c", EXAMPLE / "serial.c"]
    path = compile_program(builder, "serial-heat", sources, "-DSERIAL").link(builder, "main")
    output = execute([path, "gradient", "0", *map(str, sizes)], timeout=TIMEOUT)
    expected = [float(word) for word in output.split()[3:]]
    return Case("heat", "heat", "", expected, "examples/heat/serial.c", sizes)


def count_traffic(
    path: Path, ranks: int, what: str, sizes: tuple[int, ...], text: str
) -> list[int]:
    command: list[str | Path] = [*OPEN_MPI.launcher(ranks), path, what, *map(str, sizes)]
    return [int(word) for word in execute(command, text, timeout=TIMEOUT).split()]


def report_traffic(
    builder: Builder, programs: tuple[Program, Program], data: Path | None, quick: bool
) -> None:
    """`programs` are those of `gmm` and `heat`."""
    print("\nWhat the objective sends, over all ranks, and the reverse sweep's relative to that")
    print(" " * 16 + "".join(f"{heading:>12}" for heading in HEADINGS))
    inputs = [((), cases.adbench("gmm_d2_K5", data).text), (COUNTED_HEAT, "")]
    for program, (sizes, text) in zip(programs, inputs, strict=True):
        path = program.link(builder, "traffic")
        for ranks in (2,) if quick else (2, 4, 8):
            primal = count_traffic(path, ranks, "objective", sizes, text)
            both = count_traffic(path, ranks, "gradient", sizes, text)
            cells = "".join(
                f"{own:12}" + (f"{(total - own) / own:12.3f}" if own else f"{total:12}")
                for own, total in zip(primal, both, strict=True)
            )
            print(f"{f'{program.name} on {ranks}':<16}{cells}")
