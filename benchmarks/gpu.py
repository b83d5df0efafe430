"""Lists what the GPU kernels of the tests cost, and bundles them to run on a real GPU."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .inputs import InputError
from .program import Compiler, execute

ROOT = Path(__file__).parent.parent
TESTS = ROOT / "integration" / "gpu"
CHECKS = ROOT / "integration" / "Inputs"
MLIR_SUPPORT = (ROOT / "runtime" / "mgpu.c", TESTS / "Inputs" / "probe.c", CHECKS / "check.c")
# The bundle checks these too, but they are too small to time.
UNTIMED = (TESTS / "loops.cu", TESTS / "buffers.cu")
CHIP = "sm_90"
FUNCTION = re.compile(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^{;]*\{(.*?)^\}", re.S | re.M)
USAGE = re.compile(
    r"entry function '(\S+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores"
    r".*?Used (\d+) registers",
    re.S,
)


def find_toolkit() -> Path:
    folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    if not (folder / "bin" / "ptxas").is_file():
        raise InputError(f"{folder} has no bin/ptxas; set CUDA_HOME to a CUDA toolkit")
    return folder


def cuda_command(compiler: Compiler, source: Path) -> list[str | Path]:
    return [
        *(compiler.clang, "-O2", f"-fpass-plugin={compiler.plugin}", source),
        *(f"--cuda-gpu-arch={CHIP}", f"--cuda-path={find_toolkit()}", "-Wno-unknown-cuda-version"),
        *("-I", TESTS / "Inputs", "-I", ROOT / "include"),
    ]


def programs() -> list[Path]:
    """Each of those in CUDA, and its namesake in MLIR."""
    return [
        source
        for cuda in sorted((TESTS / "cuda").glob("*.cu"))
        for source in (cuda, TESTS / "mlir" / f"{cuda.stem}.mlir")
    ]


def emit(compiler: Compiler, source: Path, *flags: str) -> str:
    probe = (TESTS / "Inputs" / "probe.mlir").read_text()
    text = source.read_text().replace("// INCLUDE probe.mlir", probe)
    return execute([compiler.tool, f"--autodiff-to-nvvm=chip={CHIP}", *flags], text)


def compile_to_ptx(compiler: Compiler, source: Path) -> str:
    if source.suffix == ".mlir":
        return emit(compiler, source, "--emit-ptx")
    return execute([*cuda_command(compiler, source), "--cuda-device-only", "-S", "-o", "-"])


def compile_to_object(compiler: Compiler, source: Path, output: Path) -> None:
    flags: list[str | Path] = ["-fPIC", "-c", "-o", output]
    if source.suffix == ".mlir":
        ir = emit(compiler, source, "--emit-llvm")
        execute([compiler.clang, "-O2", "-w", "-x", "ir", "-", *flags], ir)
    elif source.suffix == ".cu":
        # With PTX beside the machine code, the driver can compile for a later chip.
        execute([*cuda_command(compiler, source), "--cuda-include-ptx=all", *flags])
    else:
        includes = [f"-I{find_toolkit()}/include", f"-I{CHECKS}"]
        execute([compiler.clang, "-O2", *includes, source, *flags])


def code_of(kernel: str, ptx: str) -> str:
    """The body of `kernel`, and of each function that it reaches."""
    bodies, code = dict(FUNCTION.findall(ptx)), ""
    while kernel:
        code += bodies.pop(kernel)
        kernel = next((word for word in re.findall(r"[\w$]+", code) if word in bodies), "")
    return code


def costs(ptx: str, folder: Path) -> Iterator[tuple[str, list[int]]]:
    """For each kernel: registers, bytes of spills and stack, and the two kinds of atomics."""
    source = folder / "kernels.ptx"
    source.write_text(ptx)
    ptxas: list[str | Path] = [find_toolkit() / "bin" / "ptxas", "-v", f"-arch={CHIP}", source]
    report = execute([*ptxas, "-o", folder / "kernels.cubin"], with_errors=True)
    for kernel, stack, spills, registers in reversed(USAGE.findall(report)):
        atomics = re.findall(r"\s(?:atom|red)\.\S+", code_of(kernel, ptx))
        shared = sum(".shared" in atomic for atomic in atomics)
        yield kernel, [int(registers), int(spills), int(stack), len(atomics) - shared, shared]


def list_costs(compiler: Compiler, folder: Path, sources: list[Path]) -> None:
    print(f"\nKernels for {CHIP}: registers, bytes a thread, and atomic instructions; none is run")
    headings = ("registers", "spills", "stack", "global", "shared")
    print(f"{'':<50}{''.join(f'{heading:>10}' for heading in headings)}")
    for source in sources:
        for kernel, numbers in costs(compile_to_ptx(compiler, source), folder):
            print(f"{source.name:<24}{kernel:<26}{''.join(f'{n:>10}' for n in numbers)}")


def bundle(compiler: Compiler, archive: Path) -> None:
    """Writes `archive`: the programs as objects, and a script that links and runs them."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary) / "gpu-bundle"
        folder.mkdir()
        shutil.copy(Path(__file__).parent / "programs" / "run-on-gpu.sh", folder / "run")
        for source in [*programs(), *MLIR_SUPPORT]:
            compile_to_object(compiler, source, folder / f"{source.name}.o")
        for source in UNTIMED:
            compile_to_object(compiler, source, folder / f"{source.stem}.untimed.o")
        execute(["tar", "-czf", archive, "-C", temporary, folder.name])
    print(f"On a machine with a GPU: tar -xzf {archive.name} && {folder.name}/run")
