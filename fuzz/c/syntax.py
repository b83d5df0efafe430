"""Prints the types, expressions and statements of a program in C."""

from collections.abc import Iterable
from dataclasses import replace

from .. import tree as t
from ..datatypes import (
    FLOAT,
    VOID,
    Array,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Signature,
    Type,
    parts,
)


def spell(type: Type) -> str:
    match type:
        case Scalar(name):
            return name
        case Pointer(target, _, const):
            return f"{spell(target)}{' const' * const} *"
        case Opaque(name):
            return f"struct {name} *"
        case Signature():
            return "Callback"
        case Record(name, union=union):
            return f"{'union' if union else 'struct'} {name}"
    raise ValueError(f"{type} needs a declarator")


def declarator(type: Type, name: str) -> str:
    if isinstance(type, Array):
        return declarator(type.element, f"{name}[{type.length}]")
    return f"{spell(type)} {name}".replace("* ", "*")


def listed(exprs: Iterable[t.Expr]) -> str:
    return ", ".join(map(expression, exprs))


def initializer(expr: t.Expr) -> str:
    if not isinstance(expr, t.Aggregate):
        return expression(expr)
    designator = f".m{expr.first} = " if expr.first else ""
    return f"{{{designator}{', '.join(map(initializer, expr.items))}}}"


def operand(expr: t.Expr) -> str:
    is_call = isinstance(expr, t.Op) and expr.name.isalpha() and expr.name not in ("select", "cast")
    needs_parentheses = isinstance(expr, t.Op | t.Address) and not is_call
    return f"({expression(expr)})" if needs_parentheses else expression(expr)


def operation(op: t.Op) -> str:
    if op.name == "select":
        return "{} ? {} : {}".format(*map(operand, op.operands))
    if op.name == "cast":
        return f"({spell(op.type)}){operand(op.operands[0])}"
    if op.name.isalpha():
        return f"{op.name}{'f' * (op.type == FLOAT)}({listed(op.operands)})"
    return f" {op.name} ".join(map(operand, op.operands))


def allocation(allocate: t.Allocate) -> str:
    count, size = operand(allocate.count), f"sizeof({spell(allocate.element)})"
    if allocate.old:
        return f"realloc({expression(allocate.old)}, {count} * {size})"
    if allocate.how == "calloc":
        return f"calloc({count}, {size})"
    return f"{'allocate' if allocate.how == 'wrapped' else 'malloc'}({count} * {size})"


def expression(expr: t.Expr) -> str:
    match expr:
        case t.Const(Scalar(real=True), value):
            return f"{float(value)}{'f' * (expr.type == FLOAT)}"
        case t.Const(type, value):
            return str(value) if isinstance(type, Scalar) else f"(({spell(type)})0)"
        case t.Var(_, name) | t.FunctionName(_, name):
            return name
        case t.Member(_, base, position):
            return f"{operand(base)}.m{position}"
        case t.Element(_, base, index):
            return f"{operand(base)}[{expression(index)}]"
        case t.Address(_, place):
            return f"&{expression(place)}"
        case t.Op():
            return operation(expr)
        case t.Aggregate(type):
            return f"({spell(type)}){initializer(expr)}"
        case t.Allocate():
            return allocation(expr)
        case t.Call(_, callee, arguments):
            return f"{operand(callee)}({listed(arguments)})"
    raise ValueError(f"cannot print {expr}")


def assignment(assign: t.Assign) -> str:
    return f"{expression(assign.place)} = {expression(assign.value)}"


def copying(copy: t.Copy) -> str:
    def start(pointer: t.Expr) -> str:
        return f"(char *){operand(pointer)} + {copy.skip}" if copy.skip else expression(pointer)

    if copy.source is None:
        return f"memset({start(copy.target)}, 0, {expression(copy.size)});"
    name = "move" if copy.how == "wrapped" else copy.how
    return f"{name}({start(copy.target)}, {start(copy.source)}, {expression(copy.size)});"


def braced(lines: Iterable[str]) -> str:
    return "{\n" + "".join(f"  {part}\n" for line in lines for part in line.splitlines()) + "}"


def statement(stmt: t.Stmt) -> str:
    match stmt:
        case t.Block(statements):
            return braced(map(statement, statements))
        case t.Declare(t.Var(type, name), t.Allocate(_, element, count, "array")):
            array = declarator(element, f"{name}_array[{expression(count)}]")
            return f"{array};\n{declarator(type, name)} = {name}_array;"
        case t.Declare(variable, value, const, static):
            start = "static " * static + "const " * const + declarator(variable.type, variable.name)
            return f"{start} = {initializer(value)};" if value else f"{start};"
        case t.Assign():
            return f"{assignment(stmt)};"
        case t.If(test, then, otherwise):
            rest = f" else {statement(otherwise)}" if otherwise.statements else ""
            return f"if ({expression(test)}) {statement(then)}{rest}"
        case t.Loop(test, step, body, True):
            return f"for (; {expression(test)}; {assignment(step)}) {statement(body)}"
        case t.Loop(test, step, body):
            return f"do {statement(body)} while ({assignment(step)}, {expression(test)});"
        case t.Switch(value, cases):
            labels = [*(f"case {i}" for i in range(len(cases) - 1)), "default"]
            lines = (f"{at}: {statement(case)}" for at, case in zip(labels, cases, strict=True))
            return f"switch ({expression(value)}) {braced(lines)}"
        case t.Break():
            return "break;"
        case t.Continue():
            return "continue;"
        case t.Label(name):
            return f"{name}:;"
        case t.Goto(label):
            return f"goto {label};"
        case t.Return(value):
            return "return;" if value.type == VOID else f"return {expression(value)};"
        case t.Copy():
            return copying(stmt)
        case t.Free(pointer):
            return f"free({expression(pointer)});"
        case t.Mark(limit):
            return f"{stmt.function}({limit});"
    raise ValueError(f"cannot print {stmt}")


def records(program: t.Program) -> list[str]:
    nodes = t.walk(program)
    types = [node.type for node in nodes if isinstance(node, t.Expr)]
    types += [node.element for node in nodes if isinstance(node, t.Allocate)]
    types += [function.result for function in program.functions]
    used = dict.fromkeys(part for type in dict.fromkeys(types) for part in parts(type))
    return [
        f"{spell(record)} "
        + braced(f"{declarator(type, f'm{i}')};" for i, type in enumerate(record.members))
        + ";"
        for record in used
        if isinstance(record, Record)
    ]


def prototype(function: t.Function) -> str:
    parameters = ", ".join(
        declarator(each.type, "restrict " * (each.name in function.restricted) + each.name)
        for each in function.parameters
    )
    attribute = "" if function.inline else "__attribute__((noinline)) "
    return f"{attribute}static {declarator(function.result, function.name)}({parameters})"


def startup(program: t.Program) -> list[tuple[t.Declare, t.Allocate]]:
    """The globals whose memory is allocated before the request."""
    return [(each, each.value) for each in program.globals if isinstance(each.value, t.Allocate)]


def global_variable(declare: t.Declare) -> str:
    is_late = isinstance(declare.value, t.Allocate)
    return statement(replace(declare, value=None) if is_late else declare)


def allocations(program: t.Program) -> list[str]:
    return [statement(t.Assign(each.variable, block)) for each, block in startup(program)]
