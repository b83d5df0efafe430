"""The ops of the vector dialect that read and write memory."""

import math
from collections.abc import Callable
from typing import Any

from .arrays import array, updated
from .case import Case
from .vector_cases import POSITIVE, case

ROW = "memref<5xf64>"
GRID = "memref<3x4xf64>"
CUBE = "memref<2x2x3xf64>"

# Lanes 0, 2 and 3, by a mask that the compiler does not know.
MASK = """%some = arith.constant dense<[true, false, true, true]> : vector<4xi1>
          %many = arith.muli %k, %k : index
          %all = vector.create_mask %many : vector<4xi1>
          %mask = arith.andi %some, %all : vector<4xi1>
          %square_mask = vector.shape_cast %mask : vector<4xi1> to vector<2x2xi1>
          %offsets = arith.constant dense<[2, 0, 1, 2]> : vector<4xi32>
          %square_offsets = vector.shape_cast %offsets : vector<4xi32> to vector<2x2xi32>
       """


def squares(value: Any) -> Any:
    return [squares(part) for part in value] if isinstance(value, list) else value * value


def read(op: str, signature: str, lanes: Callable[..., Any], text: str, setup: str = "") -> Case:
    """Squares what it reads from %a, and then overwrites some of that. `lanes` also gets %i."""
    origin = ", ".join(["%c1"] * signature.split(",")[0].split(" ->")[0].count("x"))
    body = f"""{MASK}{setup}
               %lanes = vector.{op} {text}
               %zero = arith.constant 0.0 : f64
               memref.store %zero, %a[{origin}] : $A
               %r = arith.mulf %lanes, %lanes : $R"""
    return case(op, signature, lambda *x: squares(lanes(*x)), body, takes_run=True)


def write(op: str, signature: str, changes: Callable[..., Any], text: str, setup: str = "") -> Case:
    """Writes the squares of %b, as %v, to %a. `changes` gets them and %i."""
    body = f"""{MASK}{setup}
               %v = arith.mulf %b, %b : $B
               vector.{op} {text}
               %r = memref.cast %a : $A to $A"""
    return case(
        op,
        f"{signature} -> {signature.split(',')[0]}",
        lambda a, b, run: updated(a, changes(squares(b), run)),
        body,
        takes_run=True,
    )


TRANSPOSED = "permutation_map = affine_map<(d0, d1) -> (d1, d0)>"
WINDOWS = "memref<?x?xf64, strided<[?, ?]>>"
DYNAMIC = "memref<?x?xf64>"
COLUMN = "memref<3xf64, strided<[4], offset: ?>>"
TAKE_COLUMN = f"%column = memref.subview %a[0, %i] [3, 1] [1, 1] : $A to {COLUMN}"

READS = [
    read("load", f"{ROW} -> 3", lambda a, i: a[i : i + 3], "%a[%i] : $A, $R"),
    read("load", f"{ROW} -> 0", lambda a, i: a[i], "%a[%i] : $A, $R"),
    read("load", f"{GRID} -> 2x2", lambda a, i: [a[i][2:], a[i + 1][2:]], "%a[%i, %k] : $A, $R"),
    read(
        "maskedload",
        f"{ROW}, 4 -> 4",
        lambda a, b, i: [a[i], b[1], a[i + 2], a[i + 3]],
        "%a[%i], %mask, %b : $A, vector<4xi1>, $B into $R",
    ),
    read(
        "maskedload",
        f"{GRID}, 2x2 -> 2x2",
        lambda a, b, i: [[a[i][1], b[0][1]], a[i + 1][1:3]],
        "%a[%i, %c1], %square_mask, %b : $A, vector<2x2xi1>, $B into $R",
    ),
    read(
        "expandload",
        f"{ROW}, 4 -> 4",
        lambda a, b, i: [a[i], b[1], a[i + 1], a[i + 2]],
        "%a[%i], %mask, %b : $A, vector<4xi1>, $B into $R",
    ),
    read(
        "gather",
        f"{ROW}, 4 -> 4",
        lambda a, b, i: [a[i + 2], b[1], a[i + 1], a[i + 2]],
        "%a[%i][%offsets], %mask, %b : $A, vector<4xi32>, vector<4xi1>, $B into $R",
    ),
    read(
        "gather",
        f"{GRID}, 2x2 -> 2x2",
        lambda a, b, i: [[a[i][3], b[0][1]], [a[i][2], a[i][3]]],
        """%a[%i, %c1][%square_offsets], %square_mask, %b
           : $A, vector<2x2xi32>, vector<2x2xi1>, $B into $R""",
    ),
    read("transfer_read", f"{ROW}, s -> 0", lambda a, b, i: a[i], "%a[%i], %b : $A, $R"),
    read(
        "transfer_read",
        f"{ROW}, s -> 4",
        lambda a, b, i: [a[2], b, a[4], b],
        "%a[%k], %b, %mask : $A, $R",
    ),
    read(
        "transfer_read",
        f"{GRID}, s -> 3x3",
        lambda a, b, i: array([3, 3], lambda p, q: a[i + q][2 + p] if i + q < 3 and p < 2 else b),
        f"%any[%i, %k], %b {{{TRANSPOSED}}} : {DYNAMIC}, $R",
        f"%any = memref.cast %a : $A to {DYNAMIC}",
    ),
    read(
        "transfer_read",
        f"{GRID}, s -> 3x2",
        lambda a, b, i: array([3, 2], lambda p, q: a[q][i + p] if q < 1 and p < 2 else b),
        f"%a[%c0, %i], %b, %corner {{{TRANSPOSED}, in_bounds = [true, true]}} : $A, $R",
        "%corner = vector.create_mask %c1, %k : vector<2x3xi1>",
    ),
    read(
        "transfer_read",
        f"{CUBE}, s -> 2x2x2",
        lambda a, b, i: array([2, 2, 2], lambda p, q, r: a[r][i][2 + p] if p < 1 else b),
        """%a[%c0, %i, %k], %b {permutation_map = affine_map<(d0, d1, d2) -> (d2, 0, d0)>,
                                in_bounds = [false, true, true]} : $A, $R""",
    ),
    read(
        "transfer_read",
        f"{ROW}, s -> 3",
        lambda a, b, i: [a[i]] * 3,
        "%a[%i], %b {permutation_map = affine_map<(d0) -> (0)>, in_bounds = [true]} : $A, $R",
    ),
    read(
        "transfer_read",
        f"{GRID}, s -> 4",
        lambda a, b, i: [a[0][i], a[1][i], a[2][i], b],
        f"%column[%c0], %b : {COLUMN}, $R",
        TAKE_COLUMN,
    ),
    read(
        "transfer_read",
        f"{CUBE}, s -> 3x2x2",
        lambda a, b, i: array([3, 2, 2], lambda p, q, r: a[r][i][p] if r < 1 and p < 2 else b),
        """%a[%c0, %i, %c0], %b, %corner {permutation_map = affine_map<(d0, d1, d2) -> (d2, 0, d0)>,
                                          in_bounds = [true, true, true]} : $A, $R""",
        "%corner = vector.create_mask %c1, %k : vector<2x3xi1>",
    ),
    read(
        "transfer_read",
        f"{ROW}, s -> 3",
        lambda a, b, i: [a[2] if i else b] * 3,
        """%a[%k], %b, %second {permutation_map = affine_map<(d0) -> (0)>, in_bounds = [true]}
           : $A, $R""",
        "%second = vector.create_mask %i : vector<1xi1>",
    ),
    # The rows of this view overlap in the first run only.
    read(
        "transfer_read",
        f"{ROW}, s -> 2x2",
        lambda a, b, i: [a[:2], a[i + 1 : i + 3]],
        f"%windows[%c0, %c0], %b : {WINDOWS}, $R",
        f"""%step = arith.addi %i, %c1 : index
            %one = arith.subi %k, %c1 : index
            %windows = memref.reinterpret_cast %a to offset: [0], sizes: [%k, %k],
                strides: [%step, %one] : $A to {WINDOWS}""",
    ),
    read(
        "mask",
        f"{ROW}, s -> 4",
        lambda a, b, i: [a[i], b, a[i + 2], a[i + 3]],
        "%mask { vector.transfer_read %a[%i], %b : $A, $R } : vector<4xi1> -> $R",
    ),
    read(
        "mask",
        f"{ROW}, 4 -> 4",
        lambda a, b, i: [a[i], b[1], a[i + 2], a[i + 3]],
        "%mask, %b { vector.transfer_read %a[%i], %padding : $A, $R } : vector<4xi1> -> $R",
        "%padding = arith.constant 7.0 : f64",
    ),
    read(
        "mask",
        f"{ROW}, 4 -> 4",
        lambda a, b, i: [a[i + 2], b[1], a[i + 1], a[i + 2]],
        """%all { vector.gather %a[%i][%offsets], %mask, %b
                  : $A, vector<4xi32>, vector<4xi1>, $B into $R } : vector<4xi1> -> $R""",
    ),
    # Only the padding is active.
    case(
        "transfer_read",
        "s -> 3",
        lambda a: [2, 2, a],
        """%m = memref.alloca() : memref<2xf64>
           %twos = arith.constant dense<2.0> : vector<2xf64>
           vector.store %twos, %m[%c0] : memref<2xf64>, vector<2xf64>
           %r = vector.transfer_read %m[%c0], %a : memref<2xf64>, $R""",
    ),
]

WRITES = [
    write("store", f"{ROW}, 2", lambda v, i: {(i,): v[0], (i + 1,): v[1]}, "%v, %a[%i] : $A, $B"),
    write(
        "store",
        f"{GRID}, 2x2",
        lambda v, i: {(i + p, 2 + q): v[p][q] for p in range(2) for q in range(2)},
        "%v, %a[%i, %k] : $A, $B",
    ),
    write(
        "maskedstore",
        f"{ROW}, 4",
        lambda v, i: {(i + p,): v[p] for p in (0, 2, 3)},
        "%a[%i], %mask, %v : $A, vector<4xi1>, $B",
    ),
    write(
        "compressstore",
        f"{ROW}, 4",
        lambda v, i: {(i,): v[0], (i + 1,): v[2], (i + 2,): v[3]},
        "%a[%i], %mask, %v : $A, vector<4xi1>, $B",
    ),
    write(
        "scatter",
        f"{ROW}, 4",
        lambda v, i: {(i + 1,): v[2], (i + 2,): v[3]},
        "%a[%i][%offsets], %mask, %v : $A, vector<4xi32>, vector<4xi1>, $B",
    ),
    write(
        "scatter",
        f"{GRID}, 2x2",
        lambda v, i: {(i, 1): v[1][0], (i, 2): v[1][1]},
        "%a[%i, %c0][%square_offsets], %square_mask, %v : $A, vector<2x2xi32>, vector<2x2xi1>, $B",
    ),
    write("transfer_write", f"{ROW}, 0", lambda v, i: {(i,): v}, "%v, %a[%i] : $B, $A"),
    write(
        "transfer_write",
        f"{GRID}, 3x3",
        lambda v, i: {(i + q, 2 + p): v[p][q] for p in range(3) for q in range(3)},
        f"%v, %any[%i, %k] {{{TRANSPOSED}}} : $B, {DYNAMIC}",
        f"%any = memref.cast %a : $A to {DYNAMIC}",
    ),
    write(
        "transfer_write",
        f"{CUBE}, 3x2",
        lambda v, i: {(0, i, p): v[p][0] for p in range(2)},
        """%v, %a[%c0, %i, %c0], %corner
           {permutation_map = affine_map<(d0, d1, d2) -> (d2, d0)>} : $B, $A""",
        "%corner = vector.create_mask %c1, %k : vector<2x3xi1>",
    ),
    write(
        "mask",
        f"{ROW}, 4",
        lambda v, i: {(2 + p,): v[p] for p in (0, 2)},
        "%mask { vector.transfer_write %v, %a[%k] : $B, $A } : vector<4xi1>",
    ),
]

# The elements of these rows are not adjacent.
COLUMNS = [
    read(
        "gather",
        f"{GRID}, 4 -> 4",
        lambda a, b, i: [a[2][i], b[1], a[1][i], a[2][i]],
        f"%column[%c0][%offsets], %mask, %b : {COLUMN}, vector<4xi32>, vector<4xi1>, $B into $R",
        TAKE_COLUMN,
    ),
    read(
        "expandload",
        f"{GRID}, 4 -> 4",
        lambda a, b, i: [a[0][i], b[1], a[1][i], a[2][i]],
        f"%column[%c0], %mask, %b : {COLUMN}, vector<4xi1>, $B into $R",
        TAKE_COLUMN,
    ),
    read(
        "maskedload",
        f"{GRID}, 3 -> 3",
        lambda a, b, i: [a[0][i], a[1][i], b[2]],
        f"%column[%c0], %two, %b : {COLUMN}, vector<3xi1>, $B into $R",
        f"{TAKE_COLUMN}\n%two = vector.create_mask %k : vector<3xi1>",
    ),
    write(
        "scatter",
        f"{GRID}, 4",
        lambda v, i: {(1, i): v[2], (2, i): v[3]},
        f"%column[%c0][%offsets], %mask, %v : {COLUMN}, vector<4xi32>, vector<4xi1>, $B",
        TAKE_COLUMN,
    ),
    write(
        "compressstore",
        f"{GRID}, 4",
        lambda v, i: {(0, i): v[0], (1, i): v[2], (2, i): v[3]},
        f"%column[%c0], %mask, %v : {COLUMN}, vector<4xi1>, $B",
        TAKE_COLUMN,
    ),
    write(
        "maskedstore",
        f"{GRID}, 3",
        lambda v, i: {(0, i): v[0], (1, i): v[1]},
        f"%column[%c0], %two, %v : {COLUMN}, vector<3xi1>, $B",
        f"{TAKE_COLUMN}\n%two = vector.create_mask %k : vector<3xi1>",
    ),
]

LOOPS = [
    # The lanes past the end have an infinite slope in %b.
    case(
        "transfer_write",
        f"{ROW}, s -> {ROW}",
        lambda a, b: [math.sqrt(x * b) for x in a],
        """%zero = arith.constant 0.0 : f64
           %five = arith.addi %k, %c3 : index
           %factor = vector.broadcast %b : f64 to vector<4xf64>
           scf.for %j = %c0 to %five step %c4 {
             %x = vector.transfer_read %a[%j], %zero : $A, vector<4xf64>
             %product = arith.mulf %x, %factor : vector<4xf64>
             %root = math.sqrt %product : vector<4xf64>
             vector.transfer_write %root, %a[%j] : vector<4xf64>, $A
           }
           %r = memref.cast %a : $A to $A""",
        ranges=[POSITIVE, POSITIVE],
    ),
    # A scalar store hits a lane that an earlier iteration has read.
    case(
        "load",
        f"{ROW} -> {ROW}",
        lambda a: [a[0], a[0] * a[1], a[0] * a[1] * a[2], a[3], a[4]],
        """scf.for %j = %c0 to %k step %c1 {
             %x = vector.load %a[%j] : $A, vector<2xf64>
             %product = vector.reduction <mul>, %x : vector<2xf64> into f64
             %next = arith.addi %j, %c1 : index
             memref.store %product, %a[%next] : $A
           }
           %r = memref.cast %a : $A to $A""",
    ),
    case(
        "type_cast",
        "memref<2x4xf64> -> 2x4",
        squares,
        """%aligned = memref.alloca() {alignment = 64} : $A
           memref.copy %a, %aligned : $A to $A
           %whole = vector.type_cast %aligned : $A to memref<$R>
           %x = memref.load %whole[] : memref<$R>
           %r = arith.mulf %x, %x : $R""",
    ),
    case(
        "transfer_read",
        "2, 2 -> 3x2",
        lambda a, b: squares([b, a, a]),
        """%m = memref.alloc(%k) : memref<?x$A>
           vector.store %b, %m[%c0] : memref<?x$A>, $A
           memref.store %a, %m[%c1] : memref<?x$A>
           %rows = vector.transfer_read %m[%c0], %a : memref<?x$A>, $R
           memref.dealloc %m : memref<?x$A>
           %r = arith.mulf %rows, %rows : $R""",
    ),
    case(
        "transfer_write",
        "3x2 -> 2",
        lambda a: [x * y for x, y in zip(a[0], a[1], strict=True)],
        """%m = memref.alloca(%k) {alignment = 16} : memref<?x$R>
           vector.transfer_write %a, %m[%c0] : $A, memref<?x$R>
           %x = memref.load %m[%c0] : memref<?x$R>
           %y = vector.load %m[%c1] : memref<?x$R>, $R
           %r = arith.mulf %x, %y : $R""",
    ),
]

ACCESSES = READS + WRITES + COLUMNS + LOOPS
