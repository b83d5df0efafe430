"""Fails if an op or a libm function has a derivative in lib/Rules but no row in table.py.

Also if an op of the complex, linalg, memref, tensor or vector dialect runs in no case of cases.py.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import cases
from .table import GROUPS

# The generated headers that name the ops of each C++ namespace, under mlir/Dialect.
HEADERS = {
    "arith": ["Arith/IR/ArithOps.h.inc"],
    "math": ["Math/IR/MathOps.h.inc"],
    "LLVM": ["LLVMIR/LLVMOps.h.inc", "LLVMIR/LLVMIntrinsicOps.h.inc"],
}
# Dialects whose every op is run, whether it has a rule or is rewritten first.
WHOLE_DIALECTS = {
    "complex": ["Complex/IR/ComplexOps.h.inc"],
    "linalg": [f"Linalg/IR/Linalg{kind}Ops.h.inc" for kind in ("", "Relayout", "Structured")],
    "tensor": ["Tensor/IR/TensorOps.h.inc"],
    "memref": ["MemRef/IR/MemRefOps.h.inc"],
    "vector": ["Vector/IR/VectorOps.h.inc"],
}
# Those that are refused on an active path, and those that a case cannot hold or does not spell.
OPS_WITHOUT_CASES = re.compile(
    r"memref\.(dma_start|dma_wait)"
    r"|vector\.(scalable\.\w+|vscale|print|yield)"
    r"|linalg\.(winograd_\w+|\w+_unsigned|fill_rng_2d)"
)

# Rules that carry no derivative, and rules of memory and calls, which integration/c tests.
RULES_WITHOUT_ROWS = re.compile(
    r"(Discrete|Inactive|Marker|IntegerMath|Division|Remainder|Sum|Product|View|SamePointer)Rule"
    r"|AddressOf|Alloca|Atomic|Bulk|ElementPointer|PointerMask|Fence|Load|Store|findCallRule"
    r"|findIntrinsicRule|findAssemblyRule|findUpdateRule"
)
# The host's libm lacks it, so gpu/libdevice.cu runs it.
DEVICE_FUNCTIONS = {"rsqrt"}
POINTER_CASTS = {"llvm.addrspacecast", "llvm.inttoptr", "llvm.ptrtoint"}


def op_names(headers: list[str]) -> dict[str, str]:
    """The name of each op class."""
    include = subprocess.check_output(["llvm-config", "--includedir"], text=True).strip()
    text = "".join(Path(include, "mlir/Dialect", h).read_text() for h in headers)
    pattern = r'class (\w+) : public ::mlir::Op<.*?getOperationName\(\) \{[^"]*"([\w.]+)"'
    return dict(re.findall(pattern, text, re.DOTALL))


def attached_ops(source: str) -> Iterator[str]:
    sections = re.split(r"using namespace ([\w:]+);", source)
    for namespace, code in zip(sections[1::2], sections[2::2], strict=True):
        if namespace not in HEADERS:
            continue
        names = op_names(HEADERS[namespace])
        for arguments in re.findall(r"attach(?:Function|Rule|RuleFinder)<([^;]*)>\(", code):
            rule, *classes = re.split(r",\s*", re.sub(r"<[^>]*>", "", arguments))
            if not RULES_WITHOUT_ROWS.fullmatch(rule):
                yield from (names[op_class] for op_class in classes)


def intrinsics(source: str) -> Iterator[str]:
    """Those that have no op of their own."""
    for names in re.findall(r"isOneOf\(\{([^}]*)\}\)\)\s*return ruleOf", source):
        yield from (f"llvm.{name}" for name in re.findall(r'"(.*?)"', names))


def libm_functions(source: str) -> list[str]:
    return re.findall(r'\{"(\w+)", "\w+", Function::', source)


def ops_without_cases(tested: set[str]) -> list[str]:
    texts = (case.mlir("f") for group in cases.GROUPS.values() for case in group)
    run = tested | {name for text in texts for name in re.findall(r"\w+(?:\.\w+)+", text)}
    names = (name for headers in WHOLE_DIALECTS.values() for name in op_names(headers).values())
    return [name for name in names if name not in run and not OPS_WITHOUT_CASES.fullmatch(name)]


def main() -> int:
    sources = [file.read_text() for file in Path(sys.argv[1]).glob("*.cpp")]
    tested = (
        {row.name for rows in GROUPS.values() for row in rows} | POINTER_CASTS | DEVICE_FUNCTIONS
    )
    problems = []
    for find in (attached_ops, intrinsics, libm_functions):
        names = {name for source in sources for name in find(source)}
        print(f"{find.__name__}: {len(names)} rules")
        if not names:
            problems.append(f"{find.__name__} recognizes nothing in {sys.argv[1]}; update it")
        problems += [f"{name} has a rule but no row in table.py" for name in sorted(names - tested)]
    problems += [f"{name} runs in no case of cases.py" for name in ops_without_cases(tested)]
    for problem in problems:
        print(f"error: {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
