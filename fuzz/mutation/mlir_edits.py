"""Edits of generic MLIR, most of which leave it valid."""

import re
from random import Random

from .mlir_text import Op, add_request, functions, parse, signature, symbol_of, visible_values
from .text import (
    FLOATS,
    INTEGERS,
    KNOWN_NAMES,
    SYMBOL,
    pick,
    replace_in_family,
    replace_one,
    split_list,
)

FAMILIES = [
    "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf math.powf math.atan2",
    "arith.negf math.sin math.cos math.exp math.log math.sqrt math.absf math.floor math.erf",
    "arith.addi arith.subi arith.muli arith.divsi arith.remui arith.andi arith.shli arith.maxsi",
    "arith.extsi arith.extui",
    "arith.sitofp arith.uitofp arith.bitcast",
    "llvm.fadd llvm.fsub llvm.fmul llvm.fdiv llvm.frem llvm.intr.pow llvm.intr.copysign",
    "llvm.fneg llvm.freeze llvm.intr.sin llvm.intr.exp llvm.intr.sqrt llvm.intr.fabs",
    "llvm.add llvm.sub llvm.mul llvm.sdiv llvm.urem llvm.and llvm.or llvm.xor llvm.shl llvm.lshr",
    "llvm.sitofp llvm.uitofp llvm.bitcast",
    "llvm.intr.memcpy llvm.intr.memmove",
    "llvm.mlir.zero llvm.mlir.undef llvm.mlir.poison",
    "memref.alloc memref.alloca",
    "memref.load autodiff.shadow_load",
    "memref.store autodiff.shadow_store autodiff.accumulate",
]
TYPES = {
    "f64": "f32 f16 bf16 f80 f128 f8E4M3FN vector<2xf64> vector<[2]xf64> vector<2x2xf64> "
    "vector<f64> tensor<2xf64>",
    "f32": "f64 f16 i32",
    "i64": "i32 i128 i63",
    "i32": "i64 i8 i1 i128",
    "!llvm.ptr": "!llvm.ptr<1>",
    "memref<?xf64>": "memref<0xf64> memref<?xf64,1> memref<?xf64,strided<[?],offset:?>> "
    "memref<4611686018427387904xf64>",
    "!autodiff.tape": "!llvm.ptr !autodiff.arena",
}
ATTRIBUTES = """
    tangent_rule forward_rule reverse_rule like allocator deallocator shadow private inactive
    foreign integer stable reverse combined derivative_of
""".split()  # noqa: SIM905
CAST = "builtin.unrealized_conversion_cast"
WRAPPERS = [
    ("scf.execute_region", "scf.yield"),
    ("memref.alloca_scope", "memref.alloca_scope.return"),
]
REQUIRED = re.compile(r"value|callee|predicate|mode|fields|sym_name|\w+_(type|name|activity)")
TERMINATOR = re.compile(r"return|yield|condition|br$|switch|unreachable")


def inner_ops(lines: list[str]) -> list[Op]:
    return [op for op in parse(lines) if op.depth > 2]


def movable_ops(lines: list[str]) -> list[Op]:
    return [op for op in inner_ops(lines) if not TERMINATOR.search(op.name)]


def set_operands(lines: list[str], op: Op, values: list[str], types: list[str]) -> None:
    old, new = (f'"{op.name}"({", ".join(each)})' for each in (op.operands, values))
    lines[op.first] = lines[op.first].replace(old, new)
    lines[op.last] = lines[op.last].rpartition(" : ")[0] + " : " + signature(types, op.result_types)


def change_operand(rng: Random, lines: list[str]) -> None:
    ops = inner_ops(lines)
    op = pick(rng, [op for op in ops if op.operands])
    index, any_type = rng.randrange(len(op.operands)), rng.random() < 0.15
    values, types = list(op.operands), list(op.operand_types)
    visible = visible_values(lines, ops, op).items()
    values[index], types[index] = pick(
        rng, [v for v in visible if any_type or v[1] == types[index]]
    )
    set_operands(lines, op, values, types)


def drop_operand(rng: Random, lines: list[str]) -> None:
    op = pick(rng, [op for op in movable_ops(lines) if re.search(r"\.pack|tape_write", op.name)])
    set_operands(lines, op, op.operands[:-1], op.operand_types[:-1])


def delete_op(rng: Random, lines: list[str]) -> None:
    op = pick(rng, movable_ops(lines))
    source = "ub.poison" if len(op.results) == 1 else CAST
    names = lines[op.first].partition('"')[0]
    stand_in = f'{names}"{source}"() : {signature([], op.result_types)}'
    lines[op.first : op.last + 1] = [stand_in] * bool(op.results)


def repeat_op(rng: Random, lines: list[str]) -> None:
    op = pick(rng, movable_ops(lines))
    copy = lines[op.first : op.last + 1]
    copy[0] = re.sub(r"^( *)%\w+", rf"\1%again{len(lines)}", copy[0])
    lines[op.first : op.first] = copy


def hoist_op(rng: Random, lines: list[str]) -> None:
    """Moves an op to any earlier place that has its operands."""
    ops = inner_ops(lines)
    op = pick(rng, [op for op in movable_ops(lines) if op.first == op.last])
    earlier = [other for other in ops if other.first < op.first][-12:]
    fitting = [each for each in earlier if {*op.operands} <= {*visible_values(lines, ops, each)}]
    place = pick(rng, fitting)
    lines.insert(place.first, " " * place.depth + lines.pop(op.first).lstrip())


def rename_op(rng: Random, lines: list[str]) -> None:
    replace_in_family(rng, lines, range(len(lines)), FAMILIES)


def change_number(rng: Random, lines: list[str]) -> None:
    """Constants, sizes, offsets, predicates, activities and modes are all numbers here."""
    pattern = r"(?<![\w%#^.:+-])-?\d+(\.\d+(e[-+]\d+)?)?(?=x|\b)"
    integers = INTEGERS if rng.random() < 0.6 else range(4)
    rows = [op.first for op in parse(lines) if op.name != "autodiff.diff" or rng.random() < 0.2]
    rows = [row for row in rows if not re.search("Segment|function_type", lines[row])]
    replace_one(
        rng, lines, rows, pattern, lambda match: rng.choice(FLOATS if match[1] else integers)
    )


def change_type(rng: Random, lines: list[str]) -> None:
    """Changes every use of a type, but for those in attributes that must keep theirs."""
    text = "\n".join(lines)
    old = pick(rng, [each for each in TYPES if each in text])
    new = rng.choice(TYPES[old].split())
    if new.startswith(("vector", "tensor")):
        text = re.sub(r"value = (\S+) : f64", r"value = dense<\1> : f64", text)
    if old == "!llvm.ptr":
        text = re.sub(r"(?<![\w.])ptr\b", "ptr<1>", text)
    kept = r"\b(?!value\b)[\w.]+ = -?\d+ : \w+|array<i\d+|dlti.dl_spec = .*"
    text = re.sub(rf"({kept})|{re.escape(old)}(?!\d)", lambda match: match[1] or new, text)
    lines[:] = text.split("\n")


def change_result_type(rng: Random, lines: list[str]) -> None:
    """Reads memory or a tape as another type, and casts that back."""
    op = pick(rng, [op for op in inner_ops(lines) if re.search("load|unpack|read", op.name)])
    new = rng.choice(["f32", "i64", "i1", "!llvm.ptr", "vector<3xf64>", "!llvm.array<99999 x f64>"])
    head = lines[op.first].partition('"')[2].rpartition(" : ")[0]
    names, other = lines[op.first].partition('"')[0], f"%other{len(lines)}"
    cast = f'{names}"{CAST}"({other}) : {signature([new], op.result_types)}'
    lines[op.first : op.first + 1] = [
        f'{" " * op.depth}{other} = "{head} : {signature(op.operand_types, [new])}',
        *[cast] * bool(op.results),
    ]


def add_attribute(rng: Random, lines: list[str]) -> None:
    ops = parse(lines)
    symbols = [symbol_of(lines, op) for op in ops if op.depth == 2]
    op = pick(rng, ops if rng.random() < 0.2 else [op for op in ops if op.depth == 2])
    values = [*[pick(rng, symbols)] * 3, "@absent", "unit", f'"{rng.choice(KNOWN_NAMES)}"']
    values += ["0", "1", "-1", "1 : ui8", "1 : i128"]
    entry = f"autodiff.{rng.choice(ATTRIBUTES)} = {rng.choice(values)}"
    head, _, types = lines[op.last].rpartition(" : ")
    head = f"{head[:-1]}, {entry}}}" if head.endswith("}") else f"{head} {{{entry}}}"
    lines[op.last] = f"{head} : {types}"


def drop_attribute(rng: Random, lines: list[str]) -> None:
    def without_one(match: re.Match[str]) -> str:
        entries = split_list(match[0])
        entries.remove(pick(rng, [each for each in entries if not REQUIRED.match(each)]))
        return ", ".join(entries)

    replace_one(rng, lines, [op.last for op in parse(lines)], r"(?<={)[^{}]+(?=})", without_one)


def wrap_op(rng: Random, lines: list[str]) -> None:
    """Puts an op into a region of its own."""
    op = pick(rng, movable_ops(lines))
    name, end = rng.choice(WRAPPERS)
    indent, inner = " " * op.depth, f"%inner{len(lines)}"
    body = ["  " + line for line in lines[op.first : op.last + 1]]
    body[0] = re.sub(r"^( *)%\w+", rf"\1{inner}", body[0])
    values = ", ".join(re.sub(r"%\w+", inner, result) for result in op.results)
    lines[op.first : op.last + 1] = [
        lines[op.first].partition('"')[0] + f'"{name}"() ({{',
        *body,
        f'{indent}  "{end}"({values}) : {signature(op.result_types, [])}',
        f"{indent}}}) : {signature([], op.result_types)}",
    ]


def change_symbol(rng: Random, lines: list[str]) -> None:
    ops = parse(lines)
    symbols = [symbol_of(lines, op) for op in ops if op.depth == 2]
    rows = [op.last for op in ops if op.name != "autodiff.diff" or rng.random() < 0.2]
    replace_one(rng, lines, rows, SYMBOL.pattern, lambda _: pick(rng, symbols))


def rename_symbol(rng: Random, lines: list[str]) -> None:
    old = pick(rng, [symbol_of(lines, op) for op in parse(lines) if op.depth == 2])
    new = rng.choice(KNOWN_NAMES)
    for row, line in enumerate(lines):
        line = line.replace(f'sym_name = "{old[1:]}"', f'sym_name = "{new}"')
        lines[row] = SYMBOL.sub(lambda match: f"@{new}" if match[0] == old else match[0], line)


def drop_body(rng: Random, lines: list[str]) -> None:
    op = pick(rng, functions(lines))
    head = re.sub(r"linkage<\w+>", "linkage<external>", lines[op.first])
    if "sym_visibility" not in head and op.name == "func.func":
        head = head.replace("<{", '<{sym_visibility = "private", ', 1)
    lines[op.last] = lines[op.last].replace("linkage<internal>", "linkage<external>")
    lines[op.first : op.last] = [head]


def request_another(rng: Random, lines: list[str]) -> None:
    """This also nests requests, and asks for the derivatives of sweeps."""
    add_request(rng, lines)


# With their weights.
EDITS = {
    change_operand: 6,
    drop_operand: 1,
    delete_op: 3,
    repeat_op: 2,
    hoist_op: 2,
    wrap_op: 1,
    rename_op: 2,
    change_number: 4,
    change_type: 3,
    change_result_type: 1,
    add_attribute: 3,
    drop_attribute: 1,
    change_symbol: 1,
    rename_symbol: 2,
    drop_body: 1,
    request_another: 2,
}
