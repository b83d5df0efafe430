"""MLIR. The tool lowers it to LLVM IR, which is differentiated with all other sources."""

import re
from dataclasses import replace
from pathlib import Path

from ..._build import Build
from ..._declaration import Declaration
from ..._toolchain import RUNTIME, TOOL
from .. import ir
from ..ir.text import NAME, Module
from . import complex_ops, rules, wrapper
from .text import Function, functions, parameter_names

SUFFIXES = (".mlir", ".mlirbc")
PRINTING = ("--mlir-print-local-scope", "--mlir-print-debuginfo")
MARK, HIDDEN_MARK = "@__enzyme_checkpoint", "@enzyme_mlir_checkpoint"
LOWERING = ("--autodiff-to-llvm", "--ensure-debug-info-scope-on-llvm-func", "--emit-llvm")


def build(build: Build, sources: list[Path], declaration: Declaration | None) -> Declaration | None:
    texts = {source: build.run([TOOL, source, *PRINTING], f"read {source}") for source in sources}
    resolved = None
    for source, text in texts.items():
        resolved = add(build, source, text, None if resolved else declaration) or resolved
    if any(map(complex_ops.is_needed, texts.values())):
        add_cpp(build, RUNTIME / "complex.cpp")
    return resolved


def add(build: Build, source: Path, text: str, declared: Declaration | None) -> Declaration | None:
    text = extend(*rules.prepare(text))
    rules.check_attributes(text)
    function, resolved = find(text, declared.function) if declared else None, None
    if declared and function and not has_signature_of_llvm(function):
        names = parameter_names(source.read_text(errors="replace"), function)
        resolved = wrapper.fit(declared, function, names)
        text = extend(text, "\n".join(wrapper.wrapper_lines(resolved, function)))
        adapter = "\n".join(wrapper.adapter_lines(resolved, function))
        build.may_throw |= "enzyme_mlir_refuse" in adapter
        add_cpp(build, build.write("adapter.cpp", adapter))
    lowered = lower(build, text, source)
    if declared and function and not resolved:
        bare = replace(declared, function=function.symbol.strip('"'))
        lowered, resolved = ir.adapt(lowered, bare, splits_results=function.dialect == "func")
    ir.add(build, lowered, source)
    return resolved


def extend(module: str, definitions: str) -> str:
    """They follow the module's first line, which opens its body."""
    start = r'(?m)^(module|"builtin\.module").*\n'
    return re.sub(start, lambda line: line[0] + definitions, module, count=1)


def find(text: str, name: str) -> Function | None:
    defined = (function for function in functions(text) if function.has_body)
    return next((f for f in defined if f.symbol.strip('"') == name.removeprefix("@")), None)


def has_signature_of_llvm(function: Function) -> bool:
    """Then only its code can tell what a pointer leads to."""
    texts = [type_.text for type_ in function.types]
    is_shaped = any(type_.kind in ("memref", "tensor") for type_ in function.types)
    return function.dialect == "llvm" or (not is_shaped and any("!llvm." in text for text in texts))


def lower(build: Build, text: str, source: Path) -> str:
    def transform(module: str, *flags: str) -> str:
        return build.run([TOOL, build.write("module.mlir", module), *flags], f"compile {source}")

    defined = functions(text)
    if "autodiff.diff " not in text:
        # The tool would drop the marks, since it has no request that they could serve.
        text = text.replace(MARK, HIDDEN_MARK)
    if complex_ops.is_needed(text):
        # The module's own requests must see those ops.
        generic = transform(text, "--autodiff-pipeline", "--mlir-print-op-generic", *PRINTING)
        text = extend(*complex_ops.replace(generic))
    lowered = transform(text, *LOWERING).replace(HIDDEN_MARK, MARK)
    ir.check_target(source, lowered.encode())
    return hide(lowered, defined) + rules.registrations(Module(lowered), defined)


def hide(lowered: str, defined: list[Function]) -> str:
    """The lowering exports all functions, but two files may have private ones of one name."""
    public = {function.symbol for function in defined if not function.is_private}
    public = {name for name in public if not name.startswith("enzyme_mlir_")} | {wrapper.WRAPPER}

    def definition(match: re.Match[str]) -> str:
        return match[0] if match[2] in public else f"define internal {match[1]}"

    linkages = "internal|private|linkonce|weak|available|hidden|protected|dso_local"
    return re.sub(rf"(?m)^define (?!{linkages})([^@\n]* @({NAME}))", definition, lowered)


def add_cpp(build: Build, source: Path) -> None:
    build.compile_own(source, "compile the package's code for MLIR")
