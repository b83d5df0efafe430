"""The views, copies and other ops of the memref dialect."""

import math
from collections.abc import Callable
from typing import Any

from .arrays import array, combined, updated
from .case import Case, flat, grouped

GRID = "memref<3x4xf64>"
ANY = "memref<?x?xf64>"
UNRANKED = "memref<*xf64>"

DYNAMIC = f"""%any = memref.cast %a : $A to {ANY}
              %three = arith.addi %k, %c1 : index
              %four = arith.addi %k, %c2 : index
           """

SAME = "%r = memref.cast %a : $A to $A"


def strided(shape: str, strides: str, offset: str = "?") -> str:
    return f"memref<{shape}xf64, strided<[{strides}], offset: {offset}>>"


def view(
    op: str, viewed: str, place: Callable[..., tuple[int, int]], text: str, **rest: str
) -> Case:
    """`text` makes %view from the grid %a. Through it, two elements are multiplied in place.

    `place` gets %i and a position in the view, and gives the position in the grid.
    """
    rank = viewed.split(",")[0].count("x")
    first, second = (1,) * rank, (0,) * (rank - 1) + (1 if rank > 1 else 0,)
    indices = [", ".join(f"%c{k}" for k in position) for position in (first, second)]

    def reference(a: Any, run: int) -> Any:
        (p, q), (r, s) = place(run, *first), place(run, *second)
        return updated(a, {(p, q): a[p][q] * a[r][s], (r, s): math.sin(a[p][q])})

    body = f"""{DYNAMIC}{text.replace("$V", viewed)}
               %x = memref.load %view[{indices[0]}] : {viewed}
               %y = memref.load %view[{indices[1]}] : {viewed}
               %product = arith.mulf %x, %y : f64
               %sine = math.sin %x : f64
               memref.store %product, %view[{indices[0]}] : {viewed}
               memref.store %sine, %view[{indices[1]}] : {viewed}
               {SAME}"""
    declarations = rest.get("declarations", "")
    return Case(f"memref.{op}", f"{GRID} -> {GRID}", reference, body, (), declarations, True)


VIEWS = [
    view(
        "subview",
        strided("2x2", "8, 2", "1"),
        lambda i, p, q: (2 * p, 1 + 2 * q),
        "%view = memref.subview %a[0, 1] [2, 2] [2, 2] : $A to $V",
    ),
    view(
        "subview",
        strided("?", "?"),
        lambda i, p: (2 * p, i),
        f"%view = memref.subview %any[0, %i] [%k, 1] [%k, 1] : {ANY} to $V",
    ),
    view(
        "subview",
        strided("3", "-1", "7"),
        lambda i, p: (1, 3 - p),
        "%view = memref.subview %a[1, 3] [1, 3] [1, -1] : $A to $V",
    ),
    view(
        "transpose",
        strided("?x?", "1, ?", "0"),
        lambda i, p, q: (q, p),
        f"%view = memref.transpose %any (p, q) -> (q, p) : {ANY} to $V",
    ),
    view(
        "reinterpret_cast",
        strided("?x?", "?, ?"),
        lambda i, p, q: divmod(i + 3 * p + 2 * q, 4),
        """%view = memref.reinterpret_cast %a to offset: [%i], sizes: [%k, %k],
               strides: [%three, %k] : $A to $V""",
    ),
    view(
        "collapse_shape",
        "memref<?xf64>",
        lambda i, p: (0, p),
        f"%view = memref.collapse_shape %any [[0, 1]] : {ANY} into $V",
    ),
    view(
        "expand_shape",
        "memref<?x?x?xf64>",
        lambda i, p, q, r: (p, 2 * q + r),
        f"""%view = memref.expand_shape %any [[0], [1, 2]] output_shape [%three, %k, %k]
                : {ANY} into $V""",
    ),
    view(
        "extract_strided_metadata",
        strided("2", "?"),
        lambda i, p: (1 + p, i),
        f"""%part = memref.subview %any[1, %i] [2, 2] [1, 1] : {ANY} to {strided("2x2", "?, 1")}
            %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %part
                : {strided("2x2", "?, 1")} -> memref<f64>, index, index, index, index, index
            %view = memref.reinterpret_cast %base to offset: [%offset], sizes: [2],
                strides: [%strides#0] : memref<f64> to $V""",
    ),
    # The shape changes before the reverse sweep.
    view(
        "reshape",
        ANY,
        lambda i, p, q: divmod(3 * p + q, 4),
        """%shape = memref.alloca() : memref<2xindex>
           memref.store %four, %shape[%c0] : memref<2xindex>
           memref.store %three, %shape[%c1] : memref<2xindex>
           %view = memref.reshape %a(%shape) : ($A, memref<2xindex>) -> $V
           memref.store %c1, %shape[%c1] : memref<2xindex>""",
    ),
    view(
        "cast",
        ANY,
        lambda i, p, q: (p, q),
        f"""%unranked = memref.cast %a : $A to {UNRANKED}
            %passed = func.call @pass_on(%unranked) : ({UNRANKED}) -> {UNRANKED}
            %view = memref.cast %passed : {UNRANKED} to $V""",
        declarations=f"""func.func private @pass_on(%m: {UNRANKED}) -> {UNRANKED}
                             attributes {{no_inline}} {{ return %m : {UNRANKED} }}""",
    ),
    view(
        "memory_space_cast",
        "memref<3x4xf64, 1>",
        lambda i, p, q: (p, q),
        "%view = memref.memory_space_cast %a : $A to $V",
    ),
    view(
        "assume_alignment",
        GRID,
        lambda i, p, q: (p, q),
        "%view = memref.assume_alignment %a, 8 : $A",
    ),
    view(
        "distinct_objects",
        GRID,
        lambda i, p, q: (p, q),
        """%other = memref.alloca() : $A
           %apart, %view = memref.distinct_objects %other, %a : $A, $A""",
    ),
]

COLUMNS = strided("?x?", "1, ?", "0")

COPIES = [
    Case(
        "memref.copy",
        f"{GRID}, memref<4x3xf64> -> {GRID}",
        lambda a, b: array([3, 4], lambda p, q: b[q][p]),
        f"""{DYNAMIC}%turned = memref.transpose %any (p, q) -> (q, p) : {ANY} to {COLUMNS}
            memref.copy %b, %turned : $B to {COLUMNS}
            {SAME}""",
    ),
    Case(
        "memref.copy",
        f"{GRID} -> {GRID}",
        lambda a: [[row[1], row[1], row[3], row[3]] for row in a],
        f"""%even = memref.subview %a[0, 0] [3, 2] [1, 2] : $A to {strided("3x2", "4, 2", "0")}
            %odd = memref.subview %a[0, 1] [3, 2] [1, 2] : $A to {strided("3x2", "4, 2", "1")}
            memref.copy %odd, %even : {strided("3x2", "4, 2", "1")} to {strided("3x2", "4, 2", "0")}
            {SAME}""",
    ),
    Case(
        "memref.copy",
        "memref<2x2xf64> -> memref<2x2xf64>",
        lambda a: a,
        f"""%new = memref.alloc() : $A
            %from = memref.cast %a : $A to {UNRANKED}
            %to = memref.cast %new : $A to {UNRANKED}
            %r = memref.alloca() : $A
            func.call @move(%from, %to, %r) : ({UNRANKED}, {UNRANKED}, $A) -> ()""",
        declarations=f"""
            func.func private @move(%from: {UNRANKED}, %via: {UNRANKED}, %to: memref<2x2xf64>)
                attributes {{no_inline}} {{
              memref.copy %from, %via : {UNRANKED} to {UNRANKED}
              memref.copy %via, %to : {UNRANKED} to memref<2x2xf64>
              memref.dealloc %via : {UNRANKED}
              return
            }}""",
    ),
    Case(
        "memref.copy",
        "vector<2x3xf32> -> vector<2x3xf32>",
        lambda a: grouped([x**3 for x in flat(a)], [2, 3]),
        """%m = memref.alloca(%k) : memref<?x$A>
           %n = memref.alloc() : memref<2x$A>
           %square = arith.mulf %a, %a : $A
           memref.store %a, %m[%c0] : memref<?x$A>
           memref.store %square, %m[%c1] : memref<?x$A>
           memref.copy %m, %n : memref<?x$A> to memref<2x$A>
           %x = memref.load %n[%c0] : memref<2x$A>
           %y = memref.load %n[%c1] : memref<2x$A>
           memref.dealloc %n : memref<2x$A>
           %r = arith.mulf %x, %y : $A""",
    ),
]


def bytes_reused(allocation: str, release: str = "") -> Case:
    """The same bytes hold floats, integers, plain bytes, and floats of another type in turn."""
    return Case(
        "memref.view",
        "f64, f32 -> f64",
        lambda a, b: -a * a * b,
        f"""%bytes = {allocation} : memref<32xi8>
            %eight = arith.muli %k, %c4 : index
            %doubles = memref.view %bytes[%eight][%k] : memref<32xi8> to memref<?xf64>
            %integers = memref.view %bytes[%eight][] : memref<32xi8> to memref<2xi64>
            %singles = memref.view %bytes[%c0][] : memref<32xi8> to memref<2x4xf32>
            memref.store %a, %doubles[%i] : memref<?xf64>
            %x = memref.load %doubles[%i] : memref<?xf64>
            %minus_one = arith.constant -1 : i64
            memref.store %minus_one, %integers[%i] : memref<2xi64>
            %n = memref.load %integers[%i] : memref<2xi64>
            %sign = arith.sitofp %n : i64 to f64
            memref.store %x, %doubles[%i] : memref<?xf64>
            %y = memref.load %doubles[%i] : memref<?xf64>
            %nothing = arith.constant 0 : i8
            %end = arith.constant 32 : index
            scf.for %j = %c0 to %end step %c1 {{
              memref.store %nothing, %bytes[%j] : memref<32xi8>
            }}
            %zero = memref.load %doubles[%i] : memref<?xf64>
            memref.store %b, %singles[%c0, %c3] : memref<2x4xf32>
            %single = memref.load %singles[%c0, %c3] : memref<2x4xf32>
            {release}
            %z = arith.extf %single : f32 to f64
            %xy = arith.mulf %x, %y : f64
            %signed = arith.mulf %xy, %sign : f64
            %r = math.fma %signed, %z, %zero : f64""",
    )


def atomic(kind: str, name: str) -> Case:
    def reference(a: Any, b: float, run: int) -> Any:
        new = b if kind == "assign" else combined(name, [a[run], b])
        return updated(a, {(run,): new, (2,): a[run] ** 2})

    body = f"""%old = memref.atomic_rmw {kind} %b, %a[%i] : (f64, $A) -> f64
               %square = arith.mulf %old, %old : f64
               memref.store %square, %a[%k] : $A
               {SAME}"""
    row = "memref<3xf64>"
    return Case("memref.atomic_rmw", f"{row}, f64 -> {row}", reference, body, takes_run=True)


OTHERS = [
    Case(
        "memref.extract_aligned_pointer_as_index",
        "memref<3xf64> -> f64",
        lambda a: a[1] * a[2],
        f"""%unranked = memref.cast %a : $A to {UNRANKED}
            %rank = memref.rank %unranked : {UNRANKED}
            memref.prefetch %a[%rank], read, locality<3>, data : $A
            %start = memref.extract_aligned_pointer_as_index %a : $A -> index
            %address = arith.index_cast %start : index to i64
            %first = llvm.inttoptr %address : i64 to !llvm.ptr
            %last = llvm.getelementptr %first[2] : (!llvm.ptr) -> !llvm.ptr, f64
            %x = llvm.load %last : !llvm.ptr -> f64
            %y = memref.load %a[%rank] : $A
            %r = arith.mulf %x, %y : f64""",
    ),
    bytes_reused("memref.alloca() {alignment = 16}"),
    bytes_reused("memref.alloc()", "memref.dealloc %bytes : memref<32xi8>"),
    *(atomic(kind, kind) for kind in ("assign", "maximumf", "minimumf", "maxnumf", "minnumf")),
    atomic("addf", "add"),
    atomic("mulf", "mul"),
    # This op has no rule, but runs where it is inactive.
    Case(
        "memref.generic_atomic_rmw",
        "f64 -> f64",
        lambda a: 3 * 9 * a,
        """%m = memref.alloca() : memref<2xf64, 1>
           %three = arith.constant 3.0 : f64
           memref.store %three, %m[%i] : memref<2xf64, 1>
           %old = memref.generic_atomic_rmw %m[%i] : memref<2xf64, 1> {
           ^bb0(%x: f64):
             %y = arith.mulf %x, %three : f64
             memref.atomic_yield %y : f64
           }
           %new = memref.load %m[%i] : memref<2xf64, 1>
           %factor = arith.mulf %old, %new : f64
           %r = arith.mulf %factor, %a : f64""",
    ),
    # The memory grows twice, and then shrinks.
    Case(
        "memref.realloc",
        "f64 -> f64",
        lambda a: a**3,
        """%one = memref.alloc(%c1) : memref<?xf64>
           memref.store %a, %one[%c0] : memref<?xf64>
           %grown = scf.for %j = %c0 to %k step %c1 iter_args(%m = %one) -> memref<?xf64> {
             %next = arith.addi %j, %c1 : index
             %size = arith.addi %j, %c2 : index
             %more = memref.realloc %m(%size) : memref<?xf64> to memref<?xf64>
             %x = memref.load %more[%j] : memref<?xf64>
             %square = arith.mulf %x, %x : f64
             memref.store %square, %more[%next] : memref<?xf64>
             scf.yield %more : memref<?xf64>
           }
           %two = memref.realloc %grown : memref<?xf64> to memref<2xf64>
           %x = memref.load %two[%c0] : memref<2xf64>
           %y = memref.load %two[%c1] : memref<2xf64>
           memref.dealloc %two : memref<2xf64>
           %r = arith.mulf %x, %y : f64""",
    ),
    Case(
        "memref.alloca_scope",
        "f64 -> f64",
        lambda a: math.sin(math.sin(a) * a) * math.sin(a) * a,
        """%r = scf.for %j = %c0 to %k step %c1 iter_args(%x = %a) -> f64 {
             %y = memref.alloca_scope -> f64 {
               %m = memref.alloca(%k) : memref<?xf64>
               scf.for %l = %c0 to %k step %c1 {
                 memref.store %x, %m[%l] : memref<?xf64>
               }
               %p = memref.load %m[%c0] : memref<?xf64>
               %q = memref.load %m[%c1] : memref<?xf64>
               %sine = math.sin %p : f64
               %product = arith.mulf %sine, %q : f64
               memref.alloca_scope.return %product : f64
             }
             scf.yield %y : f64
           }""",
    ),
    Case(
        "memref.get_global",
        "memref<2xf64> -> f64",
        lambda a: 3 * a[0] * a[1],
        f"""%scratch = memref.get_global @scratch : memref<2x2xf64>
            %weights = memref.get_global @weights : memref<2xf64>
            %column = memref.subview %scratch[0, %i] [2, 1] [1, 1]
                : memref<2x2xf64> to {strided("2", "2")}
            memref.copy %a, %column : $A to {strided("2", "2")}
            %x = memref.load %scratch[%c0, %i] : memref<2x2xf64>
            %y = memref.load %scratch[%c1, %i] : memref<2x2xf64>
            memref.copy %weights, %column : $A to {strided("2", "2")}
            %w = memref.load %scratch[%c1, %i] : memref<2x2xf64>
            %xy = arith.mulf %x, %y : f64
            %r = arith.mulf %xy, %w : f64""",
        declarations="""memref.global "private" @scratch : memref<2x2xf64> = uninitialized
                        memref.global constant @weights : memref<2xf64> = dense<[5.0, 3.0]>""",
    ),
]

MEMREF = VIEWS + COPIES + OTHERS
