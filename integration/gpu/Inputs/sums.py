"""Prints a program whose kernels read memory in many patterns, and which checks their gradients.

Each kernel stores a weighted sum of its reads. Its gradient is worked out here, thread by thread.
The patterns come from a table, which also says how their sums must be added, or from a seed.
"""

import argparse
import ast
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

SIDE = 32
SIZE = SIDE * SIDE
PREDICATES = {ast.Lt: "ult", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "uge", ast.Eq: "eq"}
OPERATORS = {
    ast.Add: "addi",
    ast.Sub: "subi",
    ast.Mult: "muli",
    ast.FloorDiv: "divui",
    ast.Mod: "remui",
}
IDS = {"t": "thread_id", "b": "block_id", "size_": "block_dim", "blocks_": "grid_dim"}
FLAT = "gy * (blocks_x * size_x) + gx"

PLAIN, ATOMIC, GATHER = "is added plainly", "is added atomically", "is gathered"
WARP, BLOCK = "is summed over 32 lanes", "summed over the block"


@dataclass
class Case:
    """A read is `x[...]` or `z[...]`, and may use the ids, `n`, and the counter `k`."""

    reads: dict[str, str]
    grid: tuple[int, int] = (2, 1)
    block: tuple[int, int] = (8, 1)
    when: str = "0 == 0"
    trips: str = ""
    store: str = FLAT
    n: int = 13
    # The sizes that the compiler does not see, as indices into grid + block.
    hidden: tuple[int, ...] = (0,)
    # Where z starts, if x starts at 0.
    z: int = SIZE
    parsed: list[ast.Subscript] = field(init=False)

    def __post_init__(self) -> None:
        trees = [ast.parse(read, mode="eval").body for read in self.reads]
        self.parsed = [tree for tree in trees if isinstance(tree, ast.Subscript)]


def each(choice: str, *reads: str) -> dict[str, str]:
    return dict.fromkeys(reads, choice)


INSIDE = "0 < gx and gx < n - 1 and 0 < gy and gy < 5"
STAR = ["x[gy, gx]", "x[gy - 1, gx]", "x[gy + 1, gx]", "x[gy, gx - 1]", "x[gy, gx + 1]"]
FLAT_STAR = [f"x[gy * n + gx {step}]" for step in ("", "- n", "+ n", "- 1", "+ 1")]
TABLE = [
    # The last warp of each block is partial, and the last threads are idle.
    Case({"x[gx]": PLAIN, "z[0]": WARP}, block=(40, 1), when="gx < n", n=75),
    Case(each(PLAIN, "x[gx]", "z[gx]"), z=1),
    Case(each(PLAIN, "x[3 * gx]", "x[3 * gx + 2]")),
    Case(each(PLAIN, "x[gx]", "x[2 * n + gx]"), when="gx < n"),
    Case(each(ATOMIC, "x[gx]", "x[n + gx]")),
    Case(each(PLAIN, "x[gx * n + k]"), trips="n"),
    Case(each(ATOMIC, "x[gx * 4 + k]"), trips="5"),
    Case(each(PLAIN, "x[gx + k * blocks_x * size_x]"), trips="3"),
    Case(each(ATOMIC, "x[gx * n]"), n=0),
    Case(each(ATOMIC, "x[gx // 2]")),
    Case(each(ATOMIC, "x[tx]")),
    Case(each(ATOMIC, "x[gx]"), block=(4, 2)),
    Case(each(PLAIN, "x[0]"), when="tx == 0 and bx == 0"),
    # Only the store shows that there is one row of threads.
    Case(each(PLAIN, "x[gx * 5 % 16]"), store="gx * 5 % 16", hidden=(0, 1, 2, 3)),
    Case(each("in a register over its loop, then added plainly", "x[gx]"), trips="n"),
    Case(
        each("in a register over its loop, then summed over 32", "x[bx]"), block=(32, 1), trips="n"
    ),
    # Rows that split the warps, a last warp that is partial, and a block without terms.
    Case({"x[bx]": BLOCK, "z[0]": BLOCK}, block=(9, 15), when="gx < n", trips="2", n=5),
    Case(each(WARP, "x[k]"), grid=(1, 1), block=(32, 1), trips="2"),
    Case(each("summed over 8 lanes", "x[gy, k]"), grid=(1, 1), block=(8, 4), trips="2"),
    Case(each("summed over 16 lanes", "x[ty]"), grid=(1, 1), block=(8, 4), hidden=(2,)),
    Case(each(GATHER, *STAR), grid=(2, 2), block=(4, 3), when=INSIDE, n=7, hidden=(0, 1)),
    Case(each(GATHER, *FLAT_STAR), grid=(2, 2), block=(4, 3), when=INSIDE, n=7, hidden=(0, 1, 2)),
    # A halo that is wider than the grid, and has no threads of its own.
    Case(each(GATHER, "x[gx]", "x[gx + 1]", "x[gx + 19]") | {"z[tx]": ATOMIC}),
    Case(each(GATHER, "x[gx]", "x[gx + 2]", "z[gx + 1]", "z[gx]"), z=3),
    Case(each(GATHER, "x[k, gx]", "x[k, gx + 1]"), trips="2"),
]


def random_case(rng: random.Random) -> Case:
    column = rng.choice(["gx", "gx", "gx", "gx", "gx * n", "gx * 2", "tx"])
    row = rng.choice(["0", "0", "gy", "k", "bx"])
    bases = rng.choice([[row, column], [f"{row} * {rng.choice('nn18')} + {column}"]])

    def read(array: str) -> str:
        steps = ["", "", "", "+ 1", "- 1", "+ 2", "+ n", "+ 8"]
        return f"{array}[{', '.join(f'{base} {rng.choice(steps)}' for base in bases)}]"

    limits = ["gx < n", "gx < n - 1", "0 < gx", "gx - 1 < n", "gx <= n", "tx == 0", "gy < 2"]
    axes = (0, 1, 2, 3) if "gy" in str(bases) or rng.random() < 0.1 else (0, 2)
    rows = len(axes) // 2
    return Case(
        each("", *(read(rng.choice("xxz")) for _ in range(rng.randint(1, 3)))),
        grid=(rng.randint(1, 2), rng.randint(1, rows)),
        block=(rng.choice([1, 3, 4, 8]), rng.randint(1, rows)),
        when=" and ".join(["0 == 0", *rng.sample(limits, rng.randint(0, 2))]),
        trips=rng.choice(["1", "1", "2", "n"]),
        n=rng.randint(1, 6),
        hidden=tuple(rng.sample(axes, rng.randint(0, 2))),
        z=rng.choice([SIZE, SIZE, 0, 1]),
    )


def evaluate(node: ast.expr | str, names: dict[str, int]) -> int:
    if isinstance(node, ast.BoolOp):
        return all(evaluate(value, names) for value in node.values)
    if isinstance(node, ast.Compare) and PREDICATES[type(node.ops[0])].startswith("u"):
        left, right = (evaluate(side, names) % 2**64 for side in (node.left, *node.comparators))
        return left < right if isinstance(node.ops[0], ast.Lt) else left >= right
    return int(eval(node if isinstance(node, str) else ast.unparse(node), names))


def indices_of(read: ast.Subscript) -> list[ast.expr]:
    return read.slice.elts if isinstance(read.slice, ast.Tuple) else [read.slice]


def threads_of(case: Case) -> Iterator[dict[str, int]]:
    for bx, by, tx, ty in itertools.product(*map(range, case.grid + case.block)):
        names = {"n": case.n, "tx": tx, "ty": ty, "bx": bx, "by": by}
        names |= {"size_x": case.block[0], "blocks_x": case.grid[0]}
        names |= {"gx": bx * case.block[0] + tx, "gy": by * case.block[1] + ty}
        if evaluate(ast.parse(case.when, mode="eval").body, names):
            yield names


def checksum(case: Case) -> int | None:
    """The sum of each gradient times the square of its place; None if a read is out of bounds."""
    total = 0
    for names in threads_of(case):
        seed = evaluate(case.store, names) + 1
        for k in range(evaluate(case.trips or "1", names)):
            for weight, read in enumerate(case.parsed, 2):
                indices = [evaluate(index, names | {"k": k}) for index in indices_of(read)]
                if not all(0 <= i < (SIZE if len(indices) == 1 else SIDE) for i in indices):
                    return None
                place = indices[-1] + SIDE * sum(indices[:-1])
                place += case.z if ast.unparse(read.value) == "z" else 0
                total += seed * weight * (place + 1) ** 2
    return total


class Body:
    """The lines of a function."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def value(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def emit(self, node: ast.expr | str) -> str:
        match ast.parse(node, mode="eval").body if isinstance(node, str) else node:
            case ast.Name(name):
                return f"%{name}"
            case ast.BinOp(left, op, right):
                sides = f"{self.emit(left)}, {self.emit(right)}"
                return self.value(f"arith.{OPERATORS[type(op)]} {sides} : index")
            case ast.Compare(left, [op], [right]):
                sides = f"{self.emit(left)}, {self.emit(right)}"
                return self.value(f"arith.cmpi {PREDICATES[type(op)]}, {sides} : index")
            case ast.BoolOp(_, [first, *rest]):
                both = self.emit(first)
                for other in rest:
                    both = self.value(f"arith.andi {both}, {self.emit(other)} : i1")
                return both
            case constant:
                return self.value(f"arith.constant {ast.unparse(constant)} : index")


def type_of(case: Case) -> str:
    return f"memref<{'?x' * len(indices_of(case.parsed[0]))}f64>"


def primal_of(case: Case) -> str:
    body = Body()
    for axis in "xy":
        body.lines += [f"%{name}{axis} = gpu.{op} {axis}" for name, op in IDS.items()]
        start = body.emit(f"b{axis} * size_{axis}")
        body.lines.append(f"%g{axis} = arith.addi {start}, %t{axis} : index")
    body.lines.append(f"scf.if {body.emit(case.when)} {{")
    total = body.value("arith.constant 0.0 : f64")
    if case.trips:
        bounds = f"{body.emit('0')} to {body.emit(case.trips)} step {body.emit('1')}"
        body.lines.append(f"%sum = scf.for %k = {bounds} iter_args(%sofar = {total}) -> f64 {{")
        total = "%sofar"
    for weight, (read, choice) in enumerate(zip(case.parsed, case.reads.values(), strict=True), 2):
        place = f"%{ast.unparse(read.value)}[{', '.join(map(body.emit, indices_of(read)))}]"
        remark = f" // expected-remark {{{{{choice}}}}}" if choice else ""
        loaded = body.value(f"memref.load {place} : {type_of(case)}{remark}")
        factor = body.value(f"arith.constant {weight}.0 : f64")
        term = body.value(f"arith.mulf {loaded}, {factor} : f64")
        total = body.value(f"arith.addf {total}, {term} : f64")
    if case.trips:
        body.lines += [f"scf.yield {total} : f64", "}"]
        total = "%sum"
    body.lines += [f"memref.store {total}, %y[{body.emit(case.store)}] : memref<?xf64>", "}"]
    return "\n".join(body.lines)


def parameters_of(case: Case) -> dict[str, str]:
    arrays = dict.fromkeys(["%x", "%dx", "%z", "%dz"], type_of(case))
    return arrays | dict.fromkeys(["%y", "%dy"], "memref<?xf64>") | {"%n": "index"}


def typed(values: dict[str, str]) -> str:
    return ", ".join(f"{name} : {kind}" for name, kind in values.items())


def kernel_of(number: int, case: Case) -> str:
    given = parameters_of(case)
    primals = {name: kind for name, kind in given.items() if not name.startswith("%d")}
    return f"""
func.func private @body{number}({typed(primals)}) {{
{primal_of(case)}
return
}}
gpu.func @kernel{number}({typed(given)}) kernel {{
  autodiff.diff reverse @body{number}({", ".join(given)}) [dup, dup, dupnoneed, const] -> []
      : ({", ".join(given.values())}) -> ()
  gpu.return
}}"""


def host_of(number: int, case: Case) -> str:
    body = Body()
    given = parameters_of(case)
    for name, start in {"x": 0, "z": case.z, "y": 2 * SIZE}.items():
        kind = given[f"%{name}"]
        shape = ", ".join(map(body.emit, [str(SIZE)] if kind.count("?") == 1 else [str(SIDE)] * 2))
        view = f"[{body.emit(str(8 * start))}][{shape}] : !bytes to {kind}"
        body.lines += [
            f"%{name} = memref.view %primal{view}",
            f"%d{name} = memref.view %shadow{view}",
        ]
    sizes = [body.emit(str(size)) for size in case.grid + case.block]
    for position in case.hidden:
        sizes[position] = body.value(f"func.call @hide({sizes[position]}) : (index) -> index")
    one = body.emit("1")
    lines = "\n".join(body.lines)
    return f"""
func.func @case{number}(%primal: !bytes, %shadow: !bytes) {{
{lines}
%n = arith.constant {case.n} : index
call @seed(%shadow) : (!bytes) -> ()
gpu.launch_func @kernels::@kernel{number} blocks in ({sizes[0]}, {sizes[1]}, {one})
    threads in ({sizes[2]}, {sizes[3]}, {one}) args({typed(given)})
%expected = arith.constant {checksum(case)}.0 : f64
call @check(%shadow, %expected) : (!bytes, f64) -> ()
return
}}"""


HELPERS = f"""
func.func private @expect(f64, f64)
func.func @hide(%size: index) -> index {{ return %size : index }}
func.func @count(%i: index) -> f64 {{
  %one = arith.constant 1.0 : f64
  %integer = arith.index_cast %i : index to i64
  %float = arith.sitofp %integer : i64 to f64
  %count = arith.addf %float, %one : f64
  return %count : f64
}}
func.func @seed(%shadow: !bytes) {{
  %start = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %all = memref.view %shadow[%start][] : !bytes to !floats
  affine.for %i = 0 to {2 * SIZE} {{ affine.store %zero, %all[%i] : !floats }}
  affine.for %i = 0 to {SIZE} {{
    %seed = func.call @count(%i) : (index) -> f64
    affine.store %seed, %all[%i + {2 * SIZE}] : !floats
  }}
  return
}}
func.func @check(%shadow: !bytes, %expected: f64) {{
  %start = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %all = memref.view %shadow[%start][] : !bytes to !floats
  %sum = affine.for %i = 0 to {2 * SIZE} iter_args(%sofar = %zero) -> f64 {{
    %place = func.call @count(%i) : (index) -> f64
    %square = arith.mulf %place, %place : f64
    %gradient = affine.load %all[%i] : !floats
    %term = arith.mulf %gradient, %square : f64
    %next = arith.addf %sofar, %term : f64
    affine.yield %next : f64
  }}
  call @expect(%sum, %expected) : (f64, f64) -> ()
  return
}}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, metavar="COUNT", help="in place of the table")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    drawn = filter(checksum, (random_case(rng) for _ in itertools.count()))
    cases = list(enumerate(itertools.islice(drawn, args.random) if args.random else TABLE))
    print(f"!bytes = memref<{24 * SIZE}xi8>\n!floats = memref<{3 * SIZE}xf64>")
    print("module attributes {gpu.container_module} {\ngpu.module @kernels {")
    print(*itertools.starmap(kernel_of, cases), "}", HELPERS, sep="\n")
    print(*itertools.starmap(host_of, cases), sep="\n")
    print("func.func @main() -> i32 {")
    for name in ("primal", "shadow"):
        print(f"%{name} = gpu.alloc host_shared () : !bytes")
    for number, _ in cases:
        print(f"call @case{number}(%primal, %shadow) : (!bytes, !bytes) -> ()")
    print("%status = arith.constant 0 : i32\nreturn %status : i32\n}\n}")


if __name__ == "__main__":
    main()
