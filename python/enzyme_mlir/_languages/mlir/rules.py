"""Carries the autodiff attributes of MLIR over to LLVM IR, whose lowering would drop them."""

import re

from ...errors import CompileError
from ..ir import text as ir
from .text import SYMBOL, Function, functions, types_in

INACTIVE = "autodiff.inactive"
TANGENT, FORWARD, REVERSE = (f"autodiff.{kind}_rule" for kind in ("tangent", "forward", "reverse"))
CALL = rf"(?m)^( +(?:%.*? = )?(?:func\.)?call @)({SYMBOL})(\(.*\) \{{.*{INACTIVE}\b.*?\}} : )(.*)$"


def prepare(text: str) -> tuple[str, str]:
    """The module with inactive functions in place of inactive calls, and their definitions."""
    added: list[str] = []

    def outline(call: re.Match[str]) -> str:
        name, (taken, _, returned) = f"enzyme_mlir_inactive{len(added)}", ir.split(call[4], " ")[:3]
        parameters, results = types_in(taken[1:]), types_in(returned.removeprefix("("))
        listed = ", ".join(f"%in{index}: {type_.text}" for index, type_ in enumerate(parameters))
        values = ", ".join(f"%in{index}" for index in range(len(parameters)))
        names = ", ".join(f"%out{index}" for index in range(len(results)))
        ending = f" {names} : {', '.join(type_.text for type_ in results)}" if results else ""
        assignment = f"{names} = " if names else ""
        added.append(
            f"  func.func @{name}({listed}) -> {returned} attributes {{{INACTIVE}}} {{\n"
            f"    {assignment}call @{call[2]}({values}) : {taken} -> {returned}\n"
            f"    return{ending}\n  }}\n"
        )
        return call[1] + name + call[3].replace(INACTIVE, "enzyme_mlir.outlined") + call[4]

    text = re.sub(CALL, outline, text)
    for function in functions(text):
        # Only a public function is sure to leave its tensors, which may be active, as they are.
        if INACTIVE in function.attributes and function.has_body:
            line = function.line.replace("func.func private ", "func.func ")
            text = text.replace(function.line, line.replace("writable = true", "writable = false"))
    return text, "".join(added)


def check_attributes(text: str) -> None:
    for line in re.findall(r"(?m)^.*[{ ]autodiff\.\w+(?:[,}]| = ).*", text):
        is_function = line.startswith(("  func.func ", "  llvm.func "))
        for name in re.findall(r"[{ ](autodiff\.\w+)(?=[,}]| = )", line):
            if not is_function or name not in (INACTIVE, TANGENT, FORWARD, REVERSE):
                raise refusal(line, f"'{name}' has no effect here; put a known one on a function")


def refusal(line: str, problem: str) -> CompileError:
    places = re.findall(r'loc\("(.*?)":([0-9]+)', line)
    return CompileError("".join(f"{file}:{number}: " for file, number in places[-1:]) + problem)


def registrations(module: ir.Module, all_functions: list[Function]) -> str:
    """In LLVM's text."""
    added = ""
    for index, function in enumerate(all_functions):
        attributes, symbol = function.attributes, function.symbol
        rules = {
            key: attributes[key][1:] for key in (TANGENT, FORWARD, REVERSE) if key in attributes
        }
        if INACTIVE in attributes:
            added += table(f"__enzyme_inactivefn_{index}", symbol)
        if not rules:
            continue
        check_rules(module, function, rules, all_functions)
        if TANGENT in rules:
            added += table(f"__enzyme_register_derivative_{index}", symbol, rules[TANGENT])
        if REVERSE in rules:
            forward, reverse = f"enzyme_mlir_forward{index}", f"enzyme_mlir_reverse{index}"
            added += sweeps(module, function, rules, forward, reverse)
            added += table(f"__enzyme_register_gradient_{index}", symbol, forward, reverse)
    return added


def table(name: str, *symbols: str) -> str:
    listed = ", ".join(f"ptr @{symbol}" for symbol in symbols)
    return f"@{name} = internal global [{len(symbols)} x ptr] [{listed}]\n"


def check_rules(
    module: ir.Module, function: Function, rules: dict[str, str], all_functions: list[Function]
) -> None:
    """A rule on memory could rely on copies and shadows that only MLIR's level would give it."""
    known = {other.symbol: other for other in all_functions}
    for key, symbol in rules.items():
        if symbol not in known or not module.signature(symbol):
            raise refusal(function.line, f"the {key} of @{function.symbol} names no function")
    involved = [function, *(known[symbol] for symbol in rules.values())]
    types = [type_ for one in involved for type_ in one.types]
    is_plain = all(type_.dtype and not type_.pattern and type_.kind == "scalar" for type_ in types)
    if not is_plain or len(function.results) != 1 or (FORWARD in rules and REVERSE not in rules):
        raise refusal(
            function.line,
            f"cannot load the rules of @{function.symbol}: Python takes those of a function of "
            "scalars with one result; write the others in C, or remove them",
        )


def sweeps(
    module: ir.Module, function: Function, rules: dict[str, str], forward: str, reverse: str
) -> str:
    """MLIR's rules return and take saved values one by one, after the rest. C's have one tape."""
    first = module.signature(rules.get(FORWARD, function.symbol))
    second = module.signature(rules[REVERSE])
    assert first and second
    result, *saved = module.fields(first.result) or [first.result]
    taken = [value.type for value in first.parameters]
    if [value.type for value in second.parameters] != [*taken, result, *saved]:
        wanted = "the arguments, the seed and the saved values"
        raise refusal(function.line, f"the reverse rule of @{function.symbol} must take {wanted}")
    listed = [f"{type_} %in{index}" for index, type_ in enumerate(taken)]
    pair = f"{{ {first.result}, {result} }}"
    # All that the forward rule returns serves as the tape.
    value = (
        f"extractvalue {first.result} %tape, 0" if saved else f"bitcast {result} %tape to {result}"
    )
    lines = [
        f"define internal {pair} @{forward}({', '.join(listed)}) {{",
        f"%tape = call {first.result} @{first.symbol}({', '.join(listed)})",
        f"%result = {value}",
        f"%half = insertvalue {pair} poison, {first.result} %tape, 0",
        f"%both = insertvalue {pair} %half, {result} %result, 1",
        f"ret {pair} %both\n}}",
    ]
    listed.append(f"{result} %seed")
    lines.append(
        f"define internal {second.result} @{reverse}({', '.join(listed)}, {first.result} %tape) {{"
    )
    for index, type_ in enumerate(saved, 1):
        lines.append(f"%saved{index} = extractvalue {first.result} %tape, {index}")
        listed.append(f"{type_} %saved{index}")
    call = f"call {second.result} @{second.symbol}({', '.join(listed)})"
    is_void = second.result == "void"
    lines += [call, "ret void"] if is_void else [f"%all = {call}", f"ret {second.result} %all"]
    return "\n".join([*lines, "}\n"])
