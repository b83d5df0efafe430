"""C. The adapter is compiled together with the function's file, so the function may be static."""

from collections.abc import Iterator
from pathlib import Path

from .._build import Build, failure
from .._declaration import Declaration, Parameter
from .debug_types import Metadata, Typed
from .homes import likely_homes
from .matching import ADAPTER, adapter_parameters, resolve, variable

PROBE = "enzyme_mlir_probe"
TYPES = {"float32": "float", "float64": "double", "bool": "_Bool"} | {
    f"{sign}int{bits}": f"__{sign.upper()}INT{bits}_TYPE__"
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}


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
    resolved = resolve(declaration, parameters, results)
    adapter = build.write("adapter.c", "\n".join(adapter_lines(resolved, parameters)))
    build.compile(command, adapter, f"compile {source}")
    return resolved


def probe(
    build: Build, command: list[str | Path], source: Path, name: str
) -> tuple[list[Typed], list[Typed]] | None:
    """Asks the compiler for the function's type."""
    file = build.write("probe.c", f"__typeof__({name}) *{PROBE} = &{name};\n")
    flags = ["-w", "-g", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o-"]
    result = build.attempt([*command, *flags, file])
    if result.returncode != 0:
        errors = [line for line in result.stderr.splitlines() if "error: " in line]
        if errors and all(line.startswith(str(file)) for line in errors):
            return None
        # The plain command has the user's errors alone.
        build.run([*command[:-2], "-fsyntax-only", source], f"compile {source}")
        raise failure(f"compile {source}", result)
    metadata = Metadata(result.stdout)
    variable = metadata.node(metadata.find("DIGlobalVariable", name=PROBE)[0])
    function, _ = metadata.strip(metadata.strip(variable["type"])[0].get("baseType"))
    if "types" not in function:
        return None
    definitions = metadata.find("DISubprogram", name=name)
    names = metadata.parameter_names(definitions[0]) if definitions else []
    return metadata.signature(function, names)


def adapter_lines(declaration: Declaration, actuals: list[Typed]) -> Iterator[str]:
    pairs = list(enumerate(zip(declaration.parameters, actuals, strict=True)))
    tables = [(variable(index), p) for index, (p, actual) in pairs if actual.pointers == 2]
    yield '#pragma clang diagnostic ignored "-Weverything"'
    # This makes a definition of an inline function.
    yield f"extern __typeof__({declaration.function}) {declaration.function};"
    yield '__attribute__((visibility("default")))'
    yield f"void {ADAPTER}({adapter_parameters(declaration)}) {{"
    for name, parameter in tables:
        yield from row_table(declaration, name, parameter)
    arguments = ", ".join(argument(variable(index), p, actual) for index, (p, actual) in pairs)
    call = f"{declaration.function}({arguments})"
    if declaration.results:
        yield f"  *(__typeof_unqual__({call}) *){variable(len(pairs))} = {call};"
    else:
        yield f"  {call};"
    yield from (f"  __builtin_free({name}_rows);" for name, _ in tables)
    yield "}\n"


def row_table(declaration: Declaration, name: str, parameter: Parameter) -> Iterator[str]:
    if len(parameter.shape) < 2:
        declaration.fail(f"'{parameter.name}' points to rows, so give it a shape like [n, m]")
    element, rows, i = TYPES[parameter.dtype], f"{name}_rows", f"{name}_row"
    length = " * ".join(f"{name}_{axis}" for axis in range(1, len(parameter.shape)))
    yield f"  {element} **{rows} = __builtin_malloc(({name}_0 + 1) * sizeof(void *));"
    yield f"  if (!{rows}) __builtin_abort();"
    yield f"  __INT64_TYPE__ {i};"
    yield f"  for ({i} = 0; {i} < {name}_0; ++{i})"
    yield f"    {rows}[{i}] = ({element} *){name} + {i} * {length};"


def argument(name: str, parameter: Parameter, actual: Typed) -> str:
    if actual.pointers == 2:
        return f"(void *){name}_rows"
    if parameter.role == "size":
        return f"&({TYPES[parameter.dtype]}){{{name}}}" if actual.pointers else name
    if actual.pointers:
        return name
    # Debug information has one name for all complex types.
    is_complex = "complex" in actual.text.split()
    return f"*({f'_Complex {TYPES[parameter.dtype]}' if is_complex else actual.text} *){name}"
