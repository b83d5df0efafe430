"""LLVM IR. The adapter is added to the function's module, so the function may be internal."""

import platform
import re
import struct
from pathlib import Path

from ..._build import NO_PASSES, PRINT_IR, Build, Command, code_flags
from ..._declaration import Declaration
from ...errors import CompileError, DeclarationError
from .adapter import adapter
from .signature import Plan, Reader
from .text import Function, Module

BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
SECTIONS = (b".llvmbc", b".llvm.lto")
VENDORS = "unknown|pc|apple|nvidia|amd|w64|none|ibm|linux|conda|redhat|suse"


def build(build: Build, sources: list[Path], declaration: Declaration | None) -> Declaration | None:
    resolved = None
    for source in sources:
        text = read(build, source)
        if declaration and not resolved:
            text, resolved = adapt(text, declaration)
        add(build, text, source)
    return resolved


def read(build: Build, source: Path) -> str:
    """As this LLVM prints it, which is all that the readers of text know."""
    data, file = source.read_bytes(), source
    if source.suffix != ".ll" and not data.startswith(BITCODE):
        data, file = embedded_bitcode(data), build.folder / "embedded.bc"
        if not data.startswith(BITCODE):
            remedy = "compile it with -flto or -fembed-bitcode, or name it in libraries"
            raise CompileError(f"cannot read {source}: it holds no bitcode; {remedy}")
        file.write_bytes(data)
    check_target(source, data)
    flags = ["-fno-discard-value-names", *PRINT_IR]
    return build.run([build.toolchain.program("clang"), *flags, "-xir", file], f"read {source}")


def embedded_bitcode(data: bytes) -> bytes:
    """Of an ELF object with 64-bit little-endian words. Otherwise nothing."""
    try:
        magic, table, size, count, names = struct.unpack_from("<6s34xQ10xHHH", data)
        headers = [struct.unpack_from("<I20xQQ", data, table + i * size) for i in range(count)]
        for name, start, length in headers if magic == b"\x7fELF\x02\x01" else []:
            if data[headers[names][1] + name :].split(b"\0", 1)[0] in SECTIONS:
                return data[start : start + length]
    except (struct.error, IndexError, OverflowError):
        pass
    return b""


def check_target(source: Path, data: bytes) -> None:
    """Clang would just replace the triple, and leave the other target's ABI in the code."""
    if data.startswith(BITCODE):
        # The symbol table of bitcode has it as plain text, glued to other strings.
        found = re.findall(rf"[a-z][a-z0-9_]{{2,14}}-(?:{VENDORS})-[a-z]+".encode(), data)
    else:
        found = re.findall(rb'^\s*target\s+triple\s*=\s*"([^"]+)"', data, re.MULTILINE)
    triples, host = [triple.decode(errors="replace") for triple in found], platform.machine()
    if triples and not any(re.search(f"{host}(-\\w+)?-linux", triple) for triple in triples):
        raise CompileError(
            f"cannot load {source}: it is for {triples[-1]}, and this is {host} with Linux; "
            "compile it for this machine"
        )


def adapt(
    text: str, declaration: Declaration, splits_results: bool = False
) -> tuple[str, Declaration | None]:
    """The module with its adapter, if it defines the function."""
    module = Module(text)
    functions = module.named(declaration.function)
    if not functions:
        return text, None
    plan = choose(module, functions, declaration, splits_results)
    return text + adapter(module, plan), plan.declaration


def choose(module: Module, functions: list[Function], declared: Declaration, splits: bool) -> Plan:
    plans, reasons = [], ""
    for function in functions:
        try:
            plans.append(Reader(module, function, declared).plan(splits))
        except DeclarationError as error:
            if len(functions) == 1:
                raise
            reasons += f"\n  {function.readable}: {declared.reason_of(error)}"
    if not plans:
        declared.fail(f"no overload fits:{reasons}")
    if len(plans) > 1:
        listed = "".join(f"\n  {p.function.readable}: {p.function.symbol}" for p in plans)
        declared.fail(f"several overloads fit; declare dtypes, or name one by its symbol:{listed}")
    return plans[0]


def add(build: Build, text: str, source: Path) -> None:
    """Adds the object of a module, tuned for this processor."""
    build.may_throw |= bool(re.search(r"^declare .*@(_Z|__cxa_)", text, re.MULTILINE))
    command = build.clang(code_flags(build.options))
    if is_optimized(text):
        # The link takes more care with code that the plugin has not seen, and warns.
        command = [word for word in command if not str(word).startswith("-fpass-plugin=")]
        command += NO_PASSES
    text = re.sub(r"(?m)^attributes #.*", release, text)
    # This says how a file was to be linked, and all must agree.
    text = text.replace('!"EnableSplitLTOUnit", i32 0', '!"EnableSplitLTOUnit", i32 1')
    file = build.write("module.ll", text)
    output: Command = ["-Wno-override-module", "-c", "-xir", file, "-o", build.new_object()]
    build.run([*command, *output], f"compile {source}")


def is_optimized(text: str) -> bool:
    """The plugin must still keep the linker from dropping a registration."""
    if re.search(r"^!enzyme\.snapshots = ", text, re.MULTILINE):
        return True
    has_registrations = re.search(r"^@\S*__enzyme_\S* = (?!external)", text, re.MULTILINE)
    return not has_registrations and bool(
        re.search(r"(?m)^(define|declare) .* local_unnamed_addr", text)
    )


def release(attributes: re.Match[str]) -> str:
    """Undoes -O0, and the default of a baseline processor."""
    line = attributes[0]
    if " optnone " in line:
        line = line.replace(" optnone ", " ").replace(" noinline ", " ")
    line = line.replace(' "target-cpu"="x86-64"', "").replace(' "tune-cpu"="generic"', "")
    # A group cannot be empty.
    return re.sub(r"\{ +\}", '{ "enzyme-mlir" }', line)
