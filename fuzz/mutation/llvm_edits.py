"""Edits of LLVM text, most of which leave it valid. They aim at what a request reaches."""

import re
from random import Random

from .text import (
    FLOATS,
    INTEGERS,
    KNOWN_NAMES,
    SYMBOL,
    closing,
    pick,
    reachable,
    replace_in_family,
    replace_one,
    split_list,
)

REQUEST = re.compile(r"^ .*call .*@\S*__enzyme_(autodiff|fwddiff)")
TYPED_VALUE = re.compile(r"\b(double|float|ptr|i\d+) (?:noundef |nonnull )*(%[\w.]+)")
FAMILIES = [
    "fadd fsub fmul fdiv frem",
    "add sub mul shl",
    "and or xor sdiv urem lshr ashr",
    "eq ne slt sle sgt sge",
    "oeq one olt ole ogt oge ord uno",
    "sext zext",
    "sitofp uitofp bitcast",
    "internal private weak linkonce_odr available_externally",
    "global constant",
]
TYPES = {
    "double": ["half", "bfloat", "float", "x86_fp80", "fp128", "<2 x double>"],
    "float": ["double", "half"],
    "i32": ["i64", "i16", "i128"],
    "i64": ["i32", "i128"],
}
ODD_TYPES = [
    *["i1", "i8", "i64", "i128", "float", "double", "x86_fp80", "ptr", "ptr addrspace(1)", "{}"],
    *["<3 x float>", "<2 x ptr>", "<vscale x 2 x double>", "{ double, ptr }", "[0 x double]"],
    *["[100000 x double]", "<vscale x 2 x i64>", "<9 x i1>", "i65", "i8388608", "ppc_fp128"],
]
MARKERS = """
    const dup out dupnoneed dupv byref interleave width primal_return noret const_return
    active_return dup_return runtime_activity strong_zero tape
""".split()  # noqa: SIM905
# With their members: functions, strings and integers.
REGISTRATIONS = {
    "register_gradient": "fff",
    "register_derivative": "ff",
    "inactivefn": "f",
    "inactive_global": "f",
    "function_like": "fs",
    "allocation_like": "fisf",
}
PARAMETER_ATTRIBUTES = ["byval(double)", "byval([9 x ptr])", "sret(double)", "noalias", "readnone"]
FUNCTION_ATTRIBUTES = ["noreturn", "memory(none)", "returns_twice", "noinline", '"enzyme_inactive"']


def definitions(lines: list[str]) -> dict[str, range]:
    """The lines of each function and global."""
    found = {}
    for row, line in enumerate(lines):
        if line.startswith(("@", "define", "declare")) and (name := SYMBOL.search(line)):
            last = lines.index("}", row) if line.startswith("define") else row
            found[name[0]] = range(row, last + 1)
    return found


def reached(lines: list[str]) -> dict[str, range]:
    defined = definitions(lines)
    roots = [name for line in lines if REQUEST.match(line) for name in SYMBOL.findall(line)]
    roots += [name for name in defined if "__enzyme_" in name]
    texts = {name: "\n".join(lines[rows.start : rows.stop]) for name, rows in defined.items()}
    names = reachable(roots, texts)
    return {name: rows for name, rows in defined.items() if name in names}


def focus(lines: list[str], pattern: str = "") -> list[int]:
    rows = {row for span in reached(lines).values() for row in span}
    rows |= {row for row, line in enumerate(lines) if REQUEST.match(line)}
    return [row for row in sorted(rows) if re.search(pattern, lines[row])]


def without_effect(line: str, kind: str) -> str:
    """What defines the same value as `line`, if any, and does nothing."""
    name = re.match(r" +%[\w.]+ = ", line)
    return f"{name[0]}freeze {kind} zeroinitializer" if name else ""


def keep_one_request(rng: Random, lines: list[str]) -> list[str]:
    kept = pick(rng, [row for row, line in enumerate(lines) if REQUEST.match(line)])
    lines = [
        line.replace("__enzyme_", "plain_", 1) if REQUEST.match(line) and row != kept else line
        for row, line in enumerate(lines)
    ]
    declared = [line for line in lines if re.match("declare .*__enzyme_(autodiff|fwddiff)", line)]
    return lines + [line.replace("__enzyme_", "plain_", 1) for line in declared]


def values_before(lines: list[str], row: int) -> list[tuple[str, str]]:
    """The types and names of some values that dominate `row`."""
    [span] = [span for span in definitions(lines).values() if row in span]
    body = lines[span.start : span.stop]
    labels = [i for i in span if re.match(r"[\w.]+:", lines[i]) and span.start + 1 < i < row]
    rows = [*range(span.start, min([*labels, row])), *range(max(labels, default=row), row)]
    names = {name for i in rows for name in re.findall(r"%[\w.]+(?= =)", lines[i])}
    names |= set(re.findall(r"%[\w.]+", body[0]))
    return sorted({each for each in TYPED_VALUE.findall("\n".join(body)) if each[1] in names})


def change_operand(rng: Random, lines: list[str]) -> None:
    row = pick(rng, focus(lines, "^ .*" + TYPED_VALUE.pattern))

    def other(match: re.Match[str]) -> str:
        values = [name for kind, name in values_before(lines, row) if kind == match[1]]
        constants = ["poison", "undef", "zeroinitializer"]
        constants += list(reached(lines)) * (match[1] == "ptr")
        return f"{match[1]} {rng.choice(values if values and rng.random() < 0.7 else constants)}"

    replace_one(rng, lines, [row], TYPED_VALUE.pattern, other)


def delete_instruction(rng: Random, lines: list[str]) -> None:
    pattern = (
        r"^ +(?:store |(?:tail )?call void|%\S+ = (?:load|call|f\w+) (double|float|ptr|i\d+)\b)"
    )
    row = pick(rng, focus(lines, pattern))
    lines[row] = without_effect(lines[row], pick(rng, re.findall(pattern, lines[row])))


def change_access(rng: Random, lines: list[str]) -> None:
    """Copies memory as some other type, or in another way."""
    row = pick(rng, focus(lines, r"^ .*\b(load|store) "))
    pointers = [name for kind, name in values_before(lines, row) if kind == "ptr"]
    source, target = pick(rng, pointers), pick(rng, pointers)
    kind, name, size = rng.choice(ODD_TYPES), f"%new{len(lines)}", rng.choice(INTEGERS)
    lines[row:row] = rng.choice(
        [
            *[[f"  {name} = load {kind}, ptr {source}", f"  store {kind} {name}, ptr {target}"]]
            * 4,
            [f"  {name} = atomicrmw fadd ptr {target}, double 1.0 seq_cst"],
            [f"  {name} = va_arg ptr {source}, double", f"  store double {name}, ptr {target}"],
            [f"  call void @llvm.memmove.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 0)"],
            [f"  call void @llvm.memset.p0.i64(ptr {target}, i8 1, i64 {size}, i1 0)"],
            [f"  call void @llvm.memset.p0.i128(ptr {target}, i8 0, i128 {size}0, i1 0)"],
            [f"  {name} = alloca {kind}, i64 {size}", f"  store ptr {name}, ptr {target}"],
        ]
    )


def call_known_name(rng: Random, lines: list[str]) -> None:
    """Calls a function of a library with whatever is at hand."""
    row = pick(rng, focus(lines, r"^ .*\b(load|store) "))
    name = pick(rng, [each for each in KNOWN_NAMES if f"@{each}" not in definitions(lines)])
    values = [pick(rng, values_before(lines, row)) for _ in range(rng.randrange(4))]
    kind, result = rng.choice(["double", "ptr", "i32"]), f"%new{len(lines)}"
    target = pick(rng, [value for each, value in values_before(lines, row) if each == "ptr"])
    lines[row:row] = [
        f"  {result} = call {kind} @{name}({', '.join(map(' '.join, values))})",
        f"  store {kind} {result}, ptr {target}",
    ]
    parameters = rng.choice([", ".join(each for each, _ in values), "..."])
    lines.append(f"declare {kind} @{name}({parameters}) {rng.choice(['', 'memory(none)'])}")


def change_word(rng: Random, lines: list[str]) -> None:
    replace_in_family(rng, lines, focus(lines), FAMILIES)


def change_number(rng: Random, lines: list[str]) -> None:
    pattern = r"(?<![\w%#!.+-])(?<!align )-?\d+(\.\d+e[-+]\d+)?(?![\w:.])"
    rows = focus(lines, "^[ @]")
    replace_one(
        rng, lines, rows, pattern, lambda match: rng.choice(FLOATS if match[1] else INTEGERS)
    )


def change_type(rng: Random, lines: list[str]) -> None:
    """Changes a type throughout one function, which its callers then disagree with."""
    old = rng.choice(list(TYPES))
    new = rng.choice(TYPES[old])
    for row in pick(rng, reached(lines).values()):
        if "@llvm." not in lines[row]:
            lines[row] = re.sub(rf"(?<![\w.%@]){old}\b", new, lines[row])
        if old[0] != "i":
            lines[row] = re.sub(r"-?\d\.\d+e[-+]\d+|0x[0-9A-F]{16}", "zeroinitializer", lines[row])


def change_branch(rng: Random, lines: list[str]) -> None:
    row = pick(rng, focus(lines, "^  br "))
    [span] = [span for span in definitions(lines).values() if row in span]
    labels = re.findall(r"label %[\w.]+", "\n".join(lines[span.start : span.stop]))
    replace_one(rng, lines, [row], r"label %[\w.]+", lambda _: rng.choice(labels))
    if rng.random() < 0.2:
        lines[row] = "  unreachable"


def change_symbol(rng: Random, lines: list[str]) -> None:
    """Changes a callee, the function of a request, or a member of a registration."""
    names = [name for name in definitions(lines) if not name.startswith("@llvm.")]
    replace_one(rng, lines, focus(lines, "^[ @]"), r"(?<= )@[\w.]+", lambda _: rng.choice(names))


def rename_symbol(rng: Random, lines: list[str]) -> None:
    old = pick(rng, [name for name in reached(lines) if not name.startswith("@llvm.")])
    new = f"@{rng.choice(KNOWN_NAMES)}"
    if lines[definitions(lines)[old].start].startswith("@"):
        new = rng.choice(
            [f"@__enzyme_{pick(rng, REGISTRATIONS)}9", f"@enzyme_{rng.choice(MARKERS)}"]
        )
    lines[:] = [
        SYMBOL.sub(lambda match: new if match[0] == old else match[0], line) for line in lines
    ]


def change_list(rng: Random, line: str, addition: str) -> str:
    """Changes the arguments of a call, or the parameters of a function."""
    start = pick(rng, re.finditer(SYMBOL.pattern + r"\(", line)).end()
    end = closing(line, start - 1)
    items = split_list(line[start:end])
    place = rng.randint(0, len(items))
    if rng.random() < 0.5:
        del items[place : place + 1]
    if rng.random() < 0.7:
        items.insert(place, addition)
    # A call carries its own type, which is then taken from its arguments.
    return re.sub(r"\([^()]*\.\.\.\) @", "@", line[:start]) + ", ".join(items) + line[end:]


def change_arguments(rng: Random, lines: list[str]) -> None:
    row = pick(rng, focus(lines, rng.choice([r"^ .*call [^@]*@(?!llvm)", "^ .*call .*__enzyme_"])))
    marker = f"@enzyme_{rng.choice(MARKERS)}"
    if marker not in definitions(lines):
        lines.append(f"{marker} = external global i32")
    additions = [f"ptr {marker}", f"i64 {rng.choice(INTEGERS)}", f"{rng.choice(ODD_TYPES)} undef"]
    lines[row] = change_list(rng, lines[row], rng.choice(additions))


def change_request_result(rng: Random, lines: list[str]) -> None:
    row = pick(rng, focus(lines, "^ .*call .*__enzyme_"))
    old = pick(rng, re.findall(r"call (?:noundef )?(.*?) (?:\([^()]*\) )?@", lines[row]))
    call = lines[row].partition("call ")[2].removeprefix("noundef ").removeprefix(old)
    new = f"  %new{len(lines)} = call {rng.choice(ODD_TYPES)}{call}"
    lines[row : row + 1] = [new, without_effect(lines[row], old)]


def change_signature(rng: Random, lines: list[str]) -> None:
    row = pick(rng, focus(lines, r"^de[^@]*@(?!llvm)"))
    changed = [
        change_list(rng, lines[row], f"{rng.choice(ODD_TYPES)} %new{len(lines)}"),
        lines[row].replace("(ptr ", f"(ptr {rng.choice(PARAMETER_ATTRIBUTES)} ", 1),
        re.sub(r"#\d+", rng.choice(FUNCTION_ATTRIBUTES), lines[row]),
        re.sub(r"\) #", ", ...) #", lines[row]),
    ]
    lines[row] = rng.choice(changed)


def add_registration(rng: Random, lines: list[str]) -> None:
    names = [f"ptr {name}" for name in reached(lines) if not name.startswith("@llvm.")]
    text = rng.choice(["sin", "pow", "byref_0", "byref_9", "-1", "0,7", "99999999999999999999", ""])
    others = ["ptr null", f"ptr @text{len(lines)}", f"i64 {rng.choice([0, 0, 1, 9, -1])}"]
    key = rng.choice(list(REGISTRATIONS))
    usual = {"f": names, "s": others[1:2], "i": others[2:]}
    shape = REGISTRATIONS[key] if rng.random() < 0.8 else "f" * rng.randint(1, 5)
    members = [pick(rng, usual[each] if rng.random() < 0.9 else others) for each in shape]
    kinds = ", ".join(member.split()[0] for member in members)
    name = f"@__enzyme_{key}{len(lines)}"
    lines += [
        f'@text{len(lines)} = constant [{len(text) + 1} x i8] c"{text}\\00"',
        f"{name} = global {{ {kinds} }} {{ {', '.join(members)} }}",
    ]


def drop_body(rng: Random, lines: list[str]) -> None:
    span = pick(rng, [span for span in reached(lines).values() if len(span) > 1])
    head = re.sub(r"^define( internal| linkonce_odr)?", "declare", lines[span.start])
    lines[span.start : span.stop] = [head[: closing(head, head.index("(", head.index("@"))) + 1]]


# With their weights.
EDITS = {
    change_operand: 4,
    delete_instruction: 1,
    change_access: 3,
    call_known_name: 2,
    change_word: 2,
    change_number: 3,
    change_type: 2,
    change_branch: 2,
    change_symbol: 3,
    rename_symbol: 3,
    change_arguments: 4,
    change_request_result: 1,
    change_signature: 2,
    add_registration: 3,
    drop_body: 1,
}
