"""linalg.generic in each of its forms, and the ops that are not named after a computation."""

import math
from typing import Any

from .arrays import KINDS, array, combined
from .case import Case, flat
from .tensors import each, generic, tensor, variants

ROW, COLUMN, GRID = tensor(3), tensor(2), tensor(2, 3)
ARGUMENTS = "^bb0(%x: f64, %o: f64):"
PAIRS = "^bb0(%x: f64, %y: f64, %o: f64):"
YIELD = "linalg.yield %e : f64"


def reduction(kind: str) -> list[Case]:
    op = kind + "f" if kind in ("add", "mul") else kind
    return variants(
        f"linalg.reduce {kind}",
        f"{GRID}, {COLUMN} -> {COLUMN}",
        lambda a, b: [combined(kind, [y, *row]) for row, y in zip(a, b, strict=True)],
        f"%r = linalg.reduce {{ arith.{op} }} ins(%a : $A) outs(%b : $B) dimensions = [1]",
    )


def softmax(row: Any) -> Any:
    return [math.exp(x) / sum(map(math.exp, row)) for x in row]


def horner(a: Any, b: Any) -> Any:
    return [((y * row[0] + 1) * row[1] + 1) * row[2] + 1 for row, y in zip(a, b, strict=True)]


def halves(element: str) -> list[Case]:
    """A layer of a network, in a narrow type."""
    a, b, c = (tensor(*shape, element=element) for shape in [(2, 3), (3, 2), (2, 2)])
    return variants(
        f"a layer in {element}",
        f"{a}, {b} -> {tensor(2, element=element)}",
        lambda a, b: [
            max(math.tanh(sum(row[k] * b[k][j] for k in range(3))) for j in range(2)) for row in a
        ],
        f"""%zeros = filled 0.0 : {c}
            %product = linalg.matmul ins(%a, %b : $A, $B) outs(%zeros : {c}) -> {c}
            %t = math.tanh %product : {c}
            %least = filled -2.0 : $R
            %r = linalg.reduce {{ arith.maximumf }} ins(%t : {c}) outs(%least : $R)
                dimensions = [1]""",
        [(-1, 1), (-1, 1)],
    )


GENERIC = [
    *variants(
        "a map that reads its output",
        f"{GRID}, {tensor(3, 2)} -> {GRID}",
        lambda a, b: array((2, 3), lambda p, q: math.exp(a[p][q] * b[q][p])),
        generic(
            "ji->ij",
            "ij",
            "%b: $B",
            "%a: $A",
            f"{ARGUMENTS} %m = arith.mulf %x, %o : f64\n %e = math.exp %m : f64\n {YIELD}",
        ),
    ),
    *variants(
        "broadcasts, captures and indices",
        f"{ROW}, f64, f64 -> {GRID}",
        lambda a, b, c: array((2, 3), lambda p, q: math.sin(a[q] * b) * c + p * a[q]),
        "%z = filled 0.0 : $R\n"
        + generic(
            "j,->ij",
            "ij",
            "%a: $A; %b: f64",
            "%z: $R",
            f"""{PAIRS} %m = arith.mulf %x, %y : f64
                %s = math.sin %m : f64
                %t = arith.mulf %s, %c : f64
                %p = linalg.index 0 : index
                %whole = arith.index_cast %p : index to i32
                %real = arith.sitofp %whole : i32 to f64
                %e = math.fma %real, %x, %t : f64
                {YIELD}""",
        ),
    ),
    *variants(
        "one tensor as two inputs",
        f"{tensor(3, 3)} -> {tensor()}",
        lambda a: sum(a[p][q] * a[q][p] * a[p][p] for p in range(3) for q in range(3)),
        "%z = filled 0.0 : $R\n"
        + generic(
            "ij,ji,ii->",
            "IJ",
            "%a: $A; %a: $A; %a: $A",
            "%z: $R",
            f"""^bb0(%x: f64, %y: f64, %w: f64, %o: f64):
                %m = arith.mulf %x, %y : f64
                %e = math.fma %m, %w, %o : f64
                {YIELD}""",
        ),
    ),
    *variants(
        "a stencil",
        f"{tensor(7)} -> {ROW}",
        lambda a: [a[2 * p] / (3 + a[p + 1]) for p in range(3)],
        "%z = filled 0.0 : $R\n"
        + generic(
            "[2 * i],[i + 1]->i",
            "i",
            "%a: $A; %a: $A",
            "%z: $R",
            f"""{PAIRS} %three = arith.constant 3.0 : f64
                %s = arith.addf %y, %three : f64
                %e = arith.divf %x, %s : f64
                {YIELD}""",
        ),
    ),
    *variants(
        "an output that is written in part",
        f"{ROW}, {tensor(3, 3)} -> {tensor(3, 3)}",
        lambda a, b: array((3, 3), lambda p, q: a[p] ** 2 if p == q else b[p][q]),
        generic(
            "i->ii", "i", "%a: $A", "%b: $B", f"{ARGUMENTS} %e = arith.mulf %x, %x : f64\n {YIELD}"
        ),
    ),
    *variants(
        "two outputs",
        f"{GRID}, {COLUMN} -> {COLUMN}",
        lambda a, b: [
            (y + sum(row)) * (y - sum(x * x for x in row)) for row, y in zip(a, b, strict=True)
        ],
        generic(
            "ij->i,i",
            "iJ",
            "%a: $A",
            "%b: $B; %b: $B",
            """^bb0(%x: f64, %o: f64, %p: f64):
               %e = arith.addf %o, %x : f64
               %m = arith.mulf %x, %x : f64
               %f = arith.subf %p, %m : f64
               linalg.yield %e, %f : f64, f64""",
            "%sums, %squares",
        )
        + "%r = arith.mulf %sums, %squares : $R",
    ),
    *variants(
        "a maximum with its place",
        f"{GRID} -> {COLUMN}",
        lambda a: [max(row) * (1 + row.index(max(row))) for row in a],
        f"%least = filled -9.0 : $R\n %none = filled 0 : {tensor(2, element='i32')}\n"
        + generic(
            "ij->i,i",
            "iJ",
            "%a: $A",
            f"%least: $R; %none: {tensor(2, element='i32')}",
            """^bb0(%x: f64, %o: f64, %p: i32):
               %is_more = arith.cmpf ogt, %x, %o : f64
               %e = arith.select %is_more, %x, %o : f64
               %j = linalg.index 1 : index
               %next = arith.addi %j, %c1 : index
               %whole = arith.index_cast %next : index to i32
               %f = arith.select %is_more, %whole, %p : i32
               linalg.yield %e, %f : f64, i32""",
            "%most, %where",
        )
        + f"""%factor = arith.sitofp %where : {tensor(2, element="i32")} to $R
              %r = arith.mulf %most, %factor : $R""",
    ),
    *variants(
        "a maximum of products",
        f"{GRID}, {ROW} -> {COLUMN}",
        lambda a, b: [max(x * y for x, y in zip(row, b, strict=True)) for row in a],
        "%least = filled -9.0 : $R\n"
        + generic(
            "ij,j->i",
            "iJ",
            "%a: $A; %b: $B",
            "%least: $R",
            f"{PAIRS} %m = arith.mulf %x, %y : f64\n %e = arith.maximumf %o, %m : f64\n {YIELD}",
        ),
    ),
    *variants(
        "a maximum whose terms tie",
        f"{COLUMN} -> {COLUMN}",
        lambda a: a,
        f"""%z = filled 0.0 : {GRID}
            %wide = linalg.broadcast ins(%a : $A) outs(%z : {GRID}) dimensions = [1]
            %r = linalg.reduce {{ arith.maxnumf }} ins(%wide : {GRID}) outs(%a : $A)
                dimensions = [1]""",
    ),
    *variants(
        "a recurrence",
        f"{GRID}, {COLUMN} -> {COLUMN}",
        horner,
        generic(
            "ij->i",
            "iJ",
            "%a: $A",
            "%b: $B",
            f"""{ARGUMENTS} %one = arith.constant 1.0 : f64
                %e = math.fma %o, %x, %one : f64
                {YIELD}""",
        ),
    ),
    *variants(
        "a body with a branch and a loop",
        f"{ROW} -> {ROW}",
        each(lambda a: math.sqrt(a) if a > 0 else math.sin(math.sin(a))),
        generic(
            "i->i",
            "i",
            "%a: $A",
            "%a: $A",
            f"""{ARGUMENTS} %zero = arith.constant 0.0 : f64
                %is_positive = arith.cmpf ogt, %x, %zero : f64
                %e = scf.if %is_positive -> f64 {{
                  %root = math.sqrt %x : f64
                  scf.yield %root : f64
                }} else {{
                  %all = scf.for %j = %c0 to %k step %c1 iter_args(%t = %x) -> f64 {{
                    %s = math.sin %t : f64
                    scf.yield %s : f64
                  }}
                  scf.yield %all : f64
                }}
                {YIELD}""",
        ),
    ),
    *variants(
        "a select past a NaN",
        f"{ROW} -> {ROW}",
        each(lambda a: math.sqrt(a) if a > 0 else a),
        """%r = linalg.map ins(%a : $A) outs(%a : $A) (%x: f64, %o: f64) {
             %zero = arith.constant 0.0 : f64
             %is_positive = arith.cmpf ogt, %x, %zero : f64
             %root = math.sqrt %x : f64
             %e = arith.select %is_positive, %root, %x : f64
             linalg.yield %e : f64
           }""",
    ),
    *variants(
        "an op inside another",
        f"{ROW} -> {ROW}",
        lambda a: [x * x * 3 for x in a],
        """%r = linalg.map ins(%a : $A) outs(%a : $A) (%x: f64, %o: f64) {
             %blank = tensor.empty() : tensor<4xf64>
             %t = linalg.map outs(%blank : tensor<4xf64>) (%old: f64) {
               %j = linalg.index 0 : index
               %whole = arith.index_cast %j : index to i32
               %real = arith.sitofp %whole : i32 to f64
               %term = arith.mulf %real, %x : f64
               linalg.yield %term : f64
             }
             %y = tensor.extract %t[%c3] : tensor<4xf64>
             %e = arith.mulf %x, %y : f64
             linalg.yield %e : f64
           }""",
    ),
    *variants(
        "a sum into its own input",
        "memref<3xf64>, memref<1xf64> -> memref<3xf64>",
        lambda a, b: [x + x * b[0] for x in a],
        """linalg.conv_1d ins(%a, %b : $A, $B) outs(%a : $A)
           %r = memref.cast %a : $A to $A""",
    ),
    *variants(
        "views that overlap",
        "memref<4xf64> -> memref<4xf64>",
        lambda a: [a[0] ** power for power in (1, 2, 4, 8)],
        """%from = memref.subview %a[0] [3] [1] : $A to memref<3xf64, strided<[1]>>
           %to = memref.subview %a[1] [3] [1] : $A to memref<3xf64, strided<[1], offset: 1>>
           linalg.square ins(%from : memref<3xf64, strided<[1]>>)
               outs(%to : memref<3xf64, strided<[1], offset: 1>>)
           %r = memref.cast %a : $A to $A""",
        [(0.5, 1.2)],
    ),
    *variants(
        "complex elements",
        f"{ROW}, {ROW} -> {ROW}",
        each(lambda a, b: abs(complex(a, b) ** 2 + complex(a, b))),
        """%blank = tensor.empty(%n3) : tensor<?xcomplex<f64>>
           %room = tensor.cast %blank : tensor<?xcomplex<f64>> to tensor<#3xcomplex<f64>>
           %z = linalg.map { complex.create } ins(%a, %b : $A, $A)
               outs(%room : tensor<#3xcomplex<f64>>)
           %square = linalg.mul ins(%z, %z : tensor<#3xcomplex<f64>>, tensor<#3xcomplex<f64>>)
               outs(%room : tensor<#3xcomplex<f64>>) -> tensor<#3xcomplex<f64>>
           %sum = linalg.add ins(%square, %z : tensor<#3xcomplex<f64>>, tensor<#3xcomplex<f64>>)
               outs(%room : tensor<#3xcomplex<f64>>) -> tensor<#3xcomplex<f64>>
           %r = linalg.map { complex.abs } ins(%sum : tensor<#3xcomplex<f64>>) outs(%a : $A)""",
    ),
    *(case for kind in KINDS for case in reduction(kind)),
    *variants(
        "linalg.transpose",
        f"{GRID}, {tensor(3, 2)} -> {tensor(3, 2)}",
        lambda a, b: array((3, 2), lambda p, q: a[q][p]),
        "%r = linalg.transpose ins(%a : $A) outs(%b : $B) permutation = [1, 0]",
    ),
    *variants(
        "linalg.fill",
        f"f64, {GRID} -> {GRID}",
        lambda a, b: [[a] * 3] * 2,
        "%r = linalg.fill ins(%a : f64) outs(%b : $B) -> $B",
    ),
    *variants(
        "linalg.copy",
        f"{tensor(3, element='f32')}, {ROW} -> {ROW}",
        lambda a, b: a,
        "%r = linalg.copy ins(%a : $A) outs(%b : $B) -> $B",
    ),
    *variants(
        "linalg.softmax",
        f"{GRID} -> {GRID}",
        lambda a: [softmax(row) for row in a],
        "%r = linalg.softmax dimension(1) ins(%a : $A) outs(%a : $A) -> $A",
    ),
    *variants(
        "linalg.pack",
        f"{GRID}, f64 -> {tensor(2, 2, '2')}",
        lambda a, b: array((2, 2, 2), lambda q, p, t: a[p][2 * q + t] if 2 * q + t < 3 else b),
        """%z = filled 0.0 : $R
           %r = linalg.pack %a padding_value(%b : f64) outer_dims_perm = [1, 0]
               inner_dims_pos = [1] inner_tiles = [2] into %z : $A -> $R""",
    ),
    *variants(
        "linalg.unpack",
        f"{tensor(2, 2, '2')} -> {GRID}",
        lambda a: [flat(row)[:3] for row in a],
        """%z = filled 0.0 : $R
           %r = linalg.unpack %a inner_dims_pos = [1] inner_tiles = [2] into %z : $A -> $R""",
    ),
    *(case for element in ("f32", "f16", "bf16") for case in halves(element)),
]
