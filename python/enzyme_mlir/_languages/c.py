"""C. The adapter is compiled together with the function's file, so the function may be static."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from .._build import PRINT_IR, Build, failure
from .._declaration import Declaration, Member, Struct
from .._toolchain import RUNTIME
from .debug_types import Metadata, Typed
from .filling import TYPES, Filling
from .homes import likely_homes
from .matching import ADAPTER, adapter_parameters, resolve, variable
from .structs import Pair, pair_up

PROBE = "enzyme_mlir_probe"
HEADER = ("-include", RUNTIME / "filling.h")


def build(build: Build, sources: list[Path], declaration: Declaration | None) -> Declaration | None:
    command = [*build.clang(build.options.flags["c"]), "-xc"]
    resolved, home = None, None
    if declaration and declaration.function.isidentifier():
        for source in likely_homes(sources, declaration.function):
            if resolved := adapt(build, [*command, "-include", source], source, declaration):
                home = source
                break
    for source in sources:
        if source != home and source.suffix != ".h":
            build.compile(command, source, f"compile {source}")
    return resolved


def adapt(
    build: Build, command: list[str | Path], source: Path, declaration: Declaration
) -> Declaration | None:
    found = probe(build, command, source, declaration.function)
    if not found:
        return None
    parameters, results = found
    for index, member in enumerate(declaration.members[: len(parameters)]):
        parameters[index] = retyped(build, command, declaration, member, parameters[index])
    resolved = resolve(declaration, parameters, results)
    adapter = build.write("adapter.c", "\n".join(adapter_lines(resolved, parameters)))
    build.compile([command[0], *HEADER, *command[1:]], adapter, f"compile {source}")
    return resolved


def describe(
    build: Build, command: list[str | Path], code: str
) -> subprocess.CompletedProcess[str]:
    return build.attempt([*command, "-g", *PRINT_IR, build.write("probe.c", code)])


def probe(
    build: Build, command: list[str | Path], source: Path, name: str
) -> tuple[list[Typed], list[Typed]] | None:
    """Asks the compiler for the function's type."""
    result = describe(build, command, f"__typeof__({name}) *{PROBE} = &{name};\n")
    if result.returncode != 0:
        errors = [line for line in result.stderr.splitlines() if "error: " in line]
        if errors and all(line.startswith(str(build.folder / "probe.c")) for line in errors):
            return None
        # The plain command has the user's errors alone.
        build.run([*command[:-2], "-fsyntax-only", source], f"compile {source}")
        raise failure(f"compile {source}", result)
    metadata = Metadata(result.stdout)
    function = metadata.target_of(PROBE)
    if "types" not in function:
        return None
    definitions = metadata.find("DISubprogram", name=name)
    names = metadata.parameter_names(definitions[0]) if definitions else []
    return metadata.signature(function, names)


def retyped(
    build: Build, command: list[str | Path], declaration: Declaration, member: Member, actual: Typed
) -> Typed:
    """A `void *` as a pointer to the struct that the declaration names."""
    if not isinstance(member, Struct) or not member.type or actual.dtype != "":
        return actual
    type_ = f"{'const ' * actual.read_only}{member.type} *"
    result = describe(build, command, f"{type_}{PROBE}; char {PROBE}_size[sizeof *{PROBE}];\n")
    if result.returncode != 0:
        declaration.fail(f"the function's file does not define the type '{member.type}'")
    metadata = Metadata(result.stdout)
    return metadata.typed(metadata.type_of(PROBE), actual.name)


def adapter_lines(declaration: Declaration, actuals: list[Typed]) -> Iterator[str]:
    filling = Filling(declaration)
    arguments = ", ".join(argument(filling, pair) for pair in pair_up(declaration, actuals))
    call = f"{declaration.function}({arguments})"
    if declaration.results:
        call = f"*(__typeof_unqual__({call}) *){variable(len(declaration.parameters))} = {call}"
    yield '#pragma clang diagnostic ignored "-Weverything"'
    # This makes a definition of an inline function.
    yield f"extern __typeof__({declaration.function}) {declaration.function};"
    yield '__attribute__((visibility("default")))'
    yield f"void {ADAPTER}({adapter_parameters(declaration)}) {{"
    yield from (f"  {line}" for line in (*filling.before, f"{call};", *filling.finish()))
    yield "}\n"


def argument(filling: Filling, pair: Pair[Typed]) -> str:
    actual, index = pair.actual, pair.index
    if index is None:
        if actual.pointers:
            return "&" + filling.struct(pair, f"__typeof_unqual__(*({actual.text})0)")
        return filling.struct(pair, f"__typeof_unqual__({actual.text})")
    if actual.pointers:
        return f"(void *){filling.rows(index) if actual.pointers == 2 else filling.memory(index)}"
    parameter, name = filling.declaration.parameters[index], variable(index)
    if parameter.role == "size":
        return name
    # Debug information has one name for all complex types.
    is_complex = "complex" in actual.text.split()
    return f"*({f'_Complex {TYPES[parameter.dtype]}' if is_complex else actual.text} *){name}"
