"""Runs an MLIR or CUDA program with its kernels on the CPU, plain and under ThreadSanitizer.

With a CUDA toolkit, it also assembles the kernels. The folder of --output keeps the LLVM IR and
the PTX of each device module, as NAME.ll and NAME.ptx.
"""

import argparse
import os
import re
import shutil
import sys
from pathlib import Path

from integration.Inputs.commands import INPUTS, Command, run_in_turn

from .retarget import retarget

HERE = Path(__file__).parent
# So many blocks run at once. A race between blocks of different rounds goes unseen.
COPIES = 16
CHIP = "sm_90"
CUDA = ["clang++", "-x", "cuda", f"--cuda-gpu-arch={CHIP}", "-Wno-unknown-cuda-version"]
BINARY = re.compile(r'(gpu\.binary @([\w$.]+) .*?)offload = "([^"]*)"(?=>\])')


def run(*commands: Command) -> None:
    if not run_in_turn(*commands):
        sys.exit(1)


def unescape(text: str) -> bytes:
    def byte(match: re.Match[bytes]) -> bytes:
        return match[1] if match[1] == b"\\" else bytes.fromhex(match[1].decode())

    return re.sub(rb"\\(\\|..)", byte, text.encode())


def compile_mlir(source: Path, options: list[str], folder: Path) -> list[str]:
    """Leaves host.ll and the device modules, whose names it returns."""
    lowered, host = folder / "lowered.mlir", folder / "host.mlir"
    if not any(option.startswith("--autodiff-to-nvvm") for option in options):
        options = [*options, "--autodiff-to-nvvm"]
    run(
        ["enzyme-mlir-opt", source, *options, "-o", lowered],
        ["mlir-opt", lowered, "--gpu-module-to-binary=format=llvm", "-o", host],
    )
    text, modules = host.read_text(), []
    for _, name, bitcode in BINARY.findall(text):
        (folder / f"{name}.bc").write_bytes(unescape(bitcode))
        run(["llvm-dis", folder / f"{name}.bc", "-o", folder / f"{name}.ll"])
        modules.append(name)
    host.write_text(BINARY.sub(r'\1bin = "\2\\00"', text))
    run(["mlir-translate", "--mlir-to-llvmir", host, "-o", folder / "host.ll"])
    return modules


def compile_cuda(source: Path, options: list[str], folder: Path) -> list[str]:
    includes = [f"-I{path}" for path in (HERE, INPUTS, INPUTS.parents[1] / "include")]
    common = [*CUDA, f"--cuda-path={os.environ['CUDA_HOME']}", "-O2", *includes, *options]
    common += ["-S", "-emit-llvm", str(source)]
    # Clang registers the kernels only if it has an image to embed.
    image: Command = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", source]
    run(
        [*common, "--cuda-device-only", "-o", folder / "cuda.ll"],
        [*common, "--cuda-host-only", *image, "-o", folder / "host.ll"],
    )
    return ["cuda"]


def assemble(ir: Path) -> None:
    ptx = ir.with_suffix(".ptx")
    run(["llc", f"-mcpu={CHIP}", "-mattr=+ptx80", ir, "-o", ptx])
    if shutil.which("ptxas"):
        run(["ptxas", f"-arch={CHIP}", ptx, "-o", ir.with_suffix(".cubin")])


def compile_kernels(ir: Path, sanitize: bool) -> Path:
    """Compiles without optimizing, so that each access and barrier stays as the GPU gets it."""
    source = ir.with_suffix(".cpu.ll")
    source.write_text(retarget(ir.stem, ir.read_text()))
    if sanitize:
        plain, source = source, ir.with_suffix(".tsan.bc")
        passes = ["-passes=forceattrs,function(tsan)", "-force-attribute=sanitize_thread"]
        run(["opt", "-mtriple=x86_64-linux-gnu", *passes, plain, "-o", source])
    result = source.with_suffix(".o")
    run(["llc", "-O0", "-relocation-model=pic", "-filetype=obj", source, "-o", result])
    return result


def compile_host(sources: list[Path], folder: Path) -> list[Path]:
    objects = [folder / f"{source.stem}.host.o" for source in sources]
    for source, result in zip(sources, objects, strict=True):
        run(["clang", "-c", "-fPIE", "-Wno-override-module", "-I", INPUTS, source, "-o", result])
    return objects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("source", type=Path)
    parser.add_argument("options", nargs="*", help="for the compiler, or C files to link")
    args = parser.parse_args()

    folder: Path = args.output
    folder.mkdir(parents=True, exist_ok=True)
    sources = [Path(option) for option in args.options if option.endswith(".c")]
    options = [option for option in args.options if not option.endswith(".c")]
    if args.source.suffix == ".cu":
        modules = compile_cuda(args.source, [f"-fpass-plugin={args.plugin}", *options], folder)
    else:
        modules = compile_mlir(args.source, options, folder)
    devices = [folder / f"{name}.ll" for name in modules]
    for ir in devices:
        assemble(ir)

    sources += [folder / "host.ll", HERE / "emulator" / "emulator.c"]
    # The checks fail a program that makes none, so they are linked only if it uses them.
    *used, checks = compile_host([*sources, INPUTS / "check.c"], folder)
    host: Command = [*used, "-Wl,--start-lib", checks, "-Wl,--end-lib"]
    os.environ["TSAN_OPTIONS"] = "halt_on_error=1 atexit_sleep_ms=0"
    for name, flags in {"plain": [], "sanitized": ["-fsanitize=thread"]}.items():
        kernels = [compile_kernels(ir, sanitize=bool(flags)) for ir in devices]
        link: Command = ["clang++", "-fuse-ld=lld", *flags, *host, *kernels * COPIES]
        run([*link, "-o", folder / name], [folder / name])


if __name__ == "__main__":
    main()
