"""Rewrites the LLVM IR of a device module so that it compiles for the CPU.

Address spaces go, so that ThreadSanitizer sees every access, and intrinsics become calls into
the emulator. The object can be linked several times: each copy has its own shared memory, and
all have the same global memory.
"""

import re

NAME = r'(?:[-\w$.]+|"[^"]*")'
DYNAMIC_BYTES = 48 << 10

REWRITES = [
    (r"^target (datalayout|triple) .*|^\$.* = comdat .*", ""),
    (r",? comdat(\(\$[^)]*\))?", ""),
    (r" addrspace\(\d+\)| ptx_(kernel|device)\b| immarg\b", ""),
    (r' "target-(cpu|features)"="[^"]*"| syncscope\("[^"]*"\)', ""),
    (r"^(attributes #\d+ = \{)(?= \})", r'\1 "none"'),
    (r"\baddrspacecast\b", "bitcast"),
    (r"@llvm\.nvvm\.", "@nvvm."),
    (r"@(vprintf|__assertfail)\(", r"@nvvm.\1("),
    # The inline PTX of libdevice, but for what it runs on huge angles.
    (r' asm "(rcp\.approx\.ftz\.f32|rsqrt\.approx\.ftz\.f64) [^"]*", "[^"]*"', r" @nvvm.asm.\1"),
    (r' asm "{ .reg .pred [^"]*(setp\.equ\.f64) [^"]*selp[^"]*", "[^"]*"', r" @nvvm.asm.\1"),
    (r' asm (sideeffect )?"[^"]*", "[^"]*"', " @nvvm.asm"),
    (r"^define (\w+_odr |weak |internal |private )?(dso_local )?(hidden )?", "define internal "),
    # CUDA's atomics are relaxed, whatever Clang writes.
    (r"(= atomicrmw .*) seq_cst", r"\1 monotonic"),
    (r"(= cmpxchg .*) seq_cst seq_cst", r"\1 monotonic monotonic"),
    (
        r"atomicrmw fadd (ptr .*), (float|double) (\S+) \w+, align \d+.*",
        r"call \2 @nvvm.atomic.fadd.\2(\1, \2 \3)",
    ),
]

DECLARATIONS = f"""
@dynamic.shared = internal global [{DYNAMIC_BYTES} x i8] undef, align 16
@llvm.global_ctors = appending global [1 x {{i32, ptr, ptr}}]
    [{{i32, ptr, ptr}} {{i32 0, ptr @register.kernels, ptr null}}]
declare void @nvvm.asm()
declare float @nvvm.asm.rcp.approx.ftz.f32(float)
declare double @nvvm.asm.rsqrt.approx.ftz.f64(double)
declare double @nvvm.asm.setp.equ.f64(double, double, double, double)
declare float @nvvm.atomic.fadd.float(ptr, float)
declare double @nvvm.atomic.fadd.double(ptr, double)
declare void @nvvm.check.argument(ptr)
declare void @nvvm.register.kernel(ptr, ptr, ptr, ptr)
declare ptr @memset(ptr, i32, i64)
"""


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Ends at the first bracket that closes without having opened."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{<") - (character in ")]}>")
        if depth < 0:
            break
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def leading_type(text: str) -> str:
    return split_outside_brackets(text, " ")[0]


def function(signature: str, body: list[str]) -> str:
    return "\n  ".join([f"define internal void {signature} {{", *body, "ret void"]) + "\n}\n"


def string(name: str, text: str) -> str:
    return f'@{name} = private constant [{len(text) + 1} x i8] c"{text}\\00"\n'


def trampoline(name: str, kernel: str, ir: str) -> str:
    """A function that calls `kernel` with the arguments that an array points to."""
    header = re.search(rf"^define [^@]*@{re.escape(kernel)}\((.*)", ir, re.MULTILINE)
    assert header
    body, arguments = [], []
    for i, parameter in enumerate(split_outside_brackets(header[1], ",")):
        body += [f"%s{i} = getelementptr ptr, ptr %all, i64 {i}", f"%p{i} = load ptr, ptr %s{i}"]
        kind = leading_type(parameter)
        if "byval(" not in parameter:
            body.append(f"%v{i} = load {kind}, ptr %p{i}")
            body += [f"call void @nvvm.check.argument(ptr %v{i})"] * (kind == "ptr")
        arguments.append(f"{parameter.rpartition(' ')[0]} %{'vp'['byval(' in parameter]}{i}")
    return function(f"@{name}(ptr %all)", [*body, f"call void @{kernel}({', '.join(arguments)})"])


def registration(module: str, kernels: list[str], ir: str) -> str:
    text, calls = string("module.name", module), []
    for i, kernel in enumerate(kernels):
        text += string(f"name.{i}", kernel.strip('"')) + trampoline(f"run.{i}", kernel, ir)
        arguments = f"ptr @module.name, ptr @name.{i}, ptr @run.{i}, ptr @poison.shared"
        calls.append(f"call void @nvvm.register.kernel({arguments})")
    return text + function("@register.kernels()", calls)


def place_globals(module: str, ir: str) -> str:
    """Makes shared variables private to a copy of the object, and the others common to all."""
    shared = {"dynamic.shared": f"[{DYNAMIC_BYTES} x i8]"}
    common = []

    def place(match: re.Match[str]) -> str:
        name, before, after = match.groups()
        if "addrspace(3)" in before:
            if "external" in before.split() or after.startswith("[0 x"):
                return f"@{name} = internal alias i8, ptr @dynamic.shared"
            shared[name] = leading_type(after)
            return f"@{name} = internal global {after}"
        if name.startswith("llvm.") or "extern" in before.replace("externally", ""):
            return match[0]
        common.append(name)
        return f"@{name} = weak global {after}"

    ir = re.sub(rf"^@({NAME}) = ([\w ()]*?)(?:global|constant) (.*)", place, ir, flags=re.MULTILINE)
    ir = re.sub(
        rf"@({NAME})",
        lambda m: f'@"{module}.{m[1].strip(chr(34))}"' if m[1] in common else m[0],
        ir,
    )
    size = "ptrtoint (ptr getelementptr ({}, ptr null, i64 1) to i64)"
    fills = [
        f"call ptr @memset(ptr @{n}, i32 255, i64 {size.format(t)})" for n, t in shared.items()
    ]
    return ir + function("@poison.shared()", fills)


def retarget(module: str, ir: str) -> str:
    kernels = re.findall(rf"^define [^@]*ptx_kernel [^@]*@({NAME})", ir, re.MULTILINE)
    # Without a toolkit, libm stands in for libdevice.
    for name in re.findall(r"^declare [^@]*@__nv_(\w+)", ir, re.MULTILINE):
        ir = ir.replace(f"@__nv_{name}(", f"@{name}(")
    ir = place_globals(module, ir)
    for pattern, replacement in REWRITES:
        ir = re.sub(pattern, replacement, ir, flags=re.MULTILINE)
    return ir + DECLARATIONS + registration(module, kernels, ir)
