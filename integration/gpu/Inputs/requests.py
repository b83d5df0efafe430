"""Makes a program that checks requests in kernels, from a file of device functions.

Each public function takes two memref<128xf64>, which it may read and write, and runs in two blocks
of 64 threads unless it has the attribute `threads`. requests.c judges the results.
"""

import re
import sys
from pathlib import Path

ARRAY = "memref<128xf64>"
FOUR = ", ".join([ARRAY] * 4)
BUFFERS = ["%x", "%dx", "%y", "%dy"]
REQUEST = f"({', '.join(BUFFERS)}) [dup, dup] -> [] : ({FOUR}) -> ()"
# In the order of `enum Run` in requests.c.
RUNS = ["primal", "primal", "forward", "reverse"]


def kernels(name: str) -> str:
    bodies = {
        "primal": f"func.call @{name}(%x, %y) : ({ARRAY}, {ARRAY}) -> ()",
        "forward": f"autodiff.diff forward @{name}{REQUEST}",
        "reverse": f"autodiff.diff reverse @{name}{REQUEST}",
    }
    parameters = ", ".join(f"{buffer}: {ARRAY}" for buffer in BUFFERS)
    return "".join(
        f"gpu.func @{name}_{kind}({parameters}) kernel {{\n{body}\ngpu.return\n}}\n"
        for kind, body in bodies.items()
    )


def launches(name: str, threads: str) -> str:
    arguments = ", ".join(f"{buffer} : {ARRAY}" for buffer in BUFFERS)
    return f"%{name}_threads = arith.constant {threads} : index\n" + "".join(
        "call @prepare(%x.at, %dx.at, %y.at, %dy.at) : (index, index, index, index) -> ()\n"
        f"gpu.launch_func @kernels::@{name}_{kind} blocks in (%two, %one, %one) "
        f"threads in (%{name}_threads, %one, %one) args({arguments})\n"
        "call @judge() : () -> ()\n"
        for kind in RUNS
    )


def program(source: str) -> str:
    cases = re.findall(r"^func\.func @(\w+)\((?:.*threads = (\d+))?", source, re.MULTILINE)
    buffers = "".join(
        f"{buffer} = gpu.alloc host_shared () : {ARRAY}\n"
        f"{buffer}.at = memref.extract_aligned_pointer_as_index {buffer} : {ARRAY} -> index\n"
        for buffer in BUFFERS
    )
    # The first line keeps its number.
    return f"""!array = {ARRAY} module attributes {{gpu.container_module}} {{ \
gpu.module @kernels {{ {source}
{"".join(kernels(name) for name, _ in cases)}}}
func.func private @prepare(index, index, index, index)
func.func private @judge()
func.func @main() -> i32 {{
%one = arith.constant 1 : index
%two = arith.constant 2 : index
{buffers}{"".join(launches(name, threads or "64") for name, threads in cases)}
%zero = arith.constant 0 : i32
return %zero : i32
}}
}}"""


if __name__ == "__main__":
    print(program(Path(sys.argv[1]).read_text()))
