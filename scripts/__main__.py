"""Parses the command line of `./dev`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import gpu, options, report
from benchmarks.inputs import InputError
from benchmarks.program import Compiler, ProgramError
from fuzz import campaign
from fuzz.languages import Tools
from fuzz.mutation import campaign as mutations
from fuzz.mutation.tools import Tools as MutationTools
from fuzz.planted import PlantError

from . import build, docs, environments, libomp, lint, rust, suites, toolchain, wheel
from .shell import BUILD, DevError, run

Action = Callable[[argparse.Namespace], object]
TOOL = BUILD / "bin" / "enzyme-mlir-opt"


def built_compiler() -> Compiler:
    build.build()
    return Compiler(toolchain.llvm_tool("clang"), BUILD / "lib" / "EnzymeMLIRPlugin.so")


def demo(args: argparse.Namespace) -> None:
    case = report.demo_case(args.file)
    report.demo(built_compiler(), case)


def bench(args: argparse.Namespace) -> None:
    names = options.select(args)
    if options.needs_adolc(args, names):
        toolchain.require_adolc()
    if "scaling" in names:
        libomp.require()
        toolchain.require_open_mpi()
    if "languages" in names:
        rust.require_rust()
    report.bench(built_compiler(), [name for name in names if name != "python"], args)
    if "python" in names:
        flags = ["--quick"] * args.quick + ([f"--data={args.data.resolve()}"] if args.data else [])
        python, variables = environments.require_frameworks(), environments.package_variables()
        run(python, "-um", "benchmarks.python", *flags, env=variables)


def bundle(_: argparse.Namespace) -> None:
    gpu.bundle(built_compiler(), BUILD / "gpu-bundle.tar.gz")


def fuzz(args: argparse.Namespace) -> None:
    compiler, output = built_compiler(), BUILD / "fuzz"
    if not campaign.run(args, Tools(compiler.clang, compiler.plugin, TOOL), output):
        raise DevError(f"some programs failed; they are in {output}")


def mutate(args: argparse.Namespace) -> None:
    compiler, output = built_compiler(), BUILD / "mutations"
    if not mutations.run(args, MutationTools(compiler.clang.parent, TOOL, compiler.plugin), output):
        raise DevError(f"some mutations were mishandled; they are in {output}")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev", description="Each command installs what it lacks and builds first."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, summary: str, action: Action) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        return command

    add("build", "build the tool and the plugin into build/", lambda _: build.build())

    command = add("test", "run the tests", lambda args: suites.run_tests(args.paths, args.all))
    command.add_argument("--all", action="store_true", help="add Rust, Julia and the frameworks")
    command.add_argument("paths", nargs="*", type=Path, help="test files or folders (default: all)")

    add("wheel", "write the Python package's wheel and sdist to build/dist", lambda _: wheel.make())

    command = add("demo", "differentiate a Gaussian mixture model and check the gradient", demo)
    command.add_argument("file", nargs="?", type=Path, help="a GMM input in ADBench's format")

    options.add_arguments(add("bench", "time objectives and their gradients", bench))
    add("bundle", "write build/gpu-bundle.tar.gz, which checks and times kernels on a GPU", bundle)
    campaign.add_arguments(add("fuzz", "check the derivatives of random programs", fuzz))
    mutations.add_arguments(add("mutate", "check that mutated IR crashes nothing", mutate))

    command = add("lint", "check format, style and types", lambda args: lint.lint(args.files))
    command.add_argument("files", nargs="*", type=Path, help="default: all")

    command = add("format", "reformat sources", lambda args: lint.reformat(args.files))
    command.add_argument("files", nargs="*", type=Path, help="default: all")

    add("docs", "regenerate the dialect and pass references", lambda _: docs.refresh())
    return parser


def main() -> int:
    args = make_parser().parse_args()
    try:
        args.action(args)
    except (DevError, InputError, ProgramError, PlantError, campaign.UsageError) as error:
        print(f"dev: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
