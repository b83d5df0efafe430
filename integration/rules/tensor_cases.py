"""The ops of the tensor and bufferization dialects, and tensors in control flow."""

import math
from typing import Any

from .arrays import array, updated
from .case import flat, grouped
from .tensors import each, tensor, variants

ROW, GRID, PAIR = tensor(3), tensor(3, 4), tensor(2, 2)


def padded(a: Any, value: Any) -> Any:
    return array((3, 5), lambda p, q: a[p - 1][q - 2] if p >= 1 and 2 <= q < 4 else value(p, q))


def pad(body: str) -> str:
    return f"""%r = tensor.pad %a low[$1, 2] high[0, $1] {{
               ^bb0(%p: index, %q: index):
                 {body}
                 tensor.yield %e : f64
               }} : $A to $R"""


TENSOR = [
    *variants(
        "tensor.extract",
        f"{GRID} -> f64",
        lambda a, i: a[i][2] * a[1][2],
        """%x = tensor.extract %a[%i, %k] : $A
           %y = tensor.extract %a[%c1, %k] : $A
           %r = arith.mulf %x, %y : f64""",
        takes_run=True,
    ),
    *variants(
        "tensor.insert",
        f"{GRID}, f64 -> {GRID}",
        lambda a, b, i: updated(a, {(i, 2): b * a[i][2]}),
        """%x = tensor.extract %a[%i, %k] : $A
           %y = arith.mulf %x, %b : f64
           %r = tensor.insert %y into %a[%i, %k] : $A""",
        takes_run=True,
    ),
    *variants(
        "tensor.extract_slice",
        f"{GRID} -> {PAIR}",
        lambda a, i: array((2, 2), lambda p, q: a[i + p][2 * q] * a[p][1 + q]),
        """%x = tensor.extract_slice %a[%i, 0] [$2, $2] [1, 2] : $A to $R
           %y = tensor.extract_slice %a[0, 1] [$2, $2] [1, 1] : $A to $R
           %r = arith.mulf %x, %y : $R""",
        takes_run=True,
    ),
    *variants(
        "slices of a lower rank",
        f"{GRID} -> {GRID}",
        lambda a, i: updated(a, {(2, q): math.sin(a[q][i]) for q in range(3)}),
        f"""%x = tensor.extract_slice %a[0, %i] [$3, 1] [1, 1] : $A to {ROW}
            %y = math.sin %x : {ROW}
            %r = tensor.insert_slice %y into %a[2, 0] [1, $3] [1, 1] : {ROW} into $A""",
        takes_run=True,
    ),
    *variants(
        "tensor.insert_slice",
        f"{GRID}, {PAIR} -> {GRID}",
        lambda a, b, i: updated(a, {(2 * p, i + q): b[p][q] for p in range(2) for q in range(2)}),
        "%r = tensor.insert_slice %b into %a[0, %i] [$2, $2] [2, 1] : $B into $A",
        takes_run=True,
    ),
    *variants(
        "tensor.pad",
        f"{PAIR} -> {tensor(3, 5)}",
        lambda a: padded(a, lambda p, q: 1.5),
        pad("%e = arith.constant 1.5 : f64"),
    ),
    *variants(
        "an active padding",
        f"{PAIR}, f64 -> {tensor(3, 5)}",
        lambda a, b: padded(a, lambda p, q: b * q),
        pad("""%whole = arith.index_cast %q : index to i32
               %real = arith.sitofp %whole : i32 to f64
               %e = arith.mulf %real, %b : f64"""),
    ),
    *variants(
        "tensor.concat",
        f"{PAIR}, {tensor(2, 1)} -> {tensor(2, 5)}",
        lambda a, b: [x + y + x for x, y in zip(a, b, strict=True)],
        "%r = tensor.concat dim(1) %a, %b, %a : ($A, $B, $A) -> $R",
    ),
    *variants(
        "tensor.from_elements",
        "f64, f64 -> tensor<2x2xf64>",
        lambda a, b: [[a, b], [3, a]],
        """%three = arith.constant 3.0 : f64
           %r = tensor.from_elements %a, %b, %three, %a : $R""",
    ),
    *variants(
        "tensor.splat",
        f"f64 -> {tensor(2, '3')}",
        lambda a: [[a] * 3] * 2,
        """%s = tensor.splat %a[%k] : tensor<?x3xf64>
           %r = tensor.cast %s : tensor<?x3xf64> to $R""",
    ),
    *variants(
        "tensor.generate",
        f"{ROW}, f64 -> {ROW}",
        lambda a, b: [b * x for x in reversed(a)],
        """%g = tensor.generate %n3 {
           ^bb0(%p: index):
             %q = arith.subi %k, %p : index
             %x = tensor.extract %a[%q] : $A
             %e = arith.mulf %x, %b : f64
             tensor.yield %e : f64
           } : tensor<?xf64>
           %r = tensor.cast %g : tensor<?xf64> to $R""",
    ),
    *variants(
        "tensor.collapse_shape",
        f"{tensor(2, 3, '2')} -> {tensor(6, '2')}",
        lambda a: grouped(flat(a), (6, 2)),
        "%r = tensor.collapse_shape %a [[0, 1], [2]] : $A into $R",
    ),
    *variants(
        "tensor.expand_shape",
        f"{tensor(6, 2)} -> {tensor(2, 3, 2)}",
        lambda a: grouped(flat(a), (2, 3, 2)),
        "%r = tensor.expand_shape %a [[0, 1], [2]] output_shape [$2, $3, $2] : $A into $R",
    ),
    *variants(
        "tensor.reshape",
        f"{GRID} -> {tensor(2, 6)}",
        lambda a: grouped(flat(a), (2, 6)),
        """%shape = tensor.from_elements %n2, %n6 : tensor<2xindex>
           %r = tensor.reshape %a(%shape) : ($A, tensor<2xindex>) -> $R""",
    ),
    *variants(
        "tensor.gather",
        f"{GRID} -> {tensor('3', 3)}",
        lambda a, i: [[row[q] for row in a] for q in (i, 2, 2)],
        """%places = tensor.from_elements %i, %k, %k : tensor<3x1xindex>
           %r = tensor.gather %a[%places] gather_dims([1]) : ($A, tensor<3x1xindex>) -> $R""",
        takes_run=True,
    ),
    *variants(
        "tensor.scatter",
        f"{GRID}, {tensor('2', '1', 4)} -> {GRID}",
        lambda a, b, i: [b[1][0] if p == 2 else b[0][0] if p == i else a[p] for p in range(3)],
        """%places = tensor.from_elements %i, %k : tensor<2x1xindex>
           %r = tensor.scatter %b into %a[%places] scatter_dims([0]) unique
               : ($B, $A, tensor<2x1xindex>) -> $R""",
        takes_run=True,
    ),
    *variants(
        "sizes and signs",
        f"{ROW} -> f64",
        lambda a: a[2] * (2 if a[1] < 0 else 1),
        f"""%rank = tensor.rank %a : $A
            %size = tensor.dim %a, %c0 : $A
            %final = arith.subi %size, %rank : index
            %x = tensor.extract %a[%final] : $A
            %bits = tensor.bitcast %a : $A to {tensor(3, element="i64")}
            %word = tensor.extract %bits[%c1] : {tensor(3, element="i64")}
            %zero = arith.constant 0 : i64
            %is_negative = arith.cmpi slt, %word, %zero : i64
            %twice = arith.addf %x, %x : f64
            %r = arith.select %is_negative, %twice, %x : f64""",
    ),
    *variants(
        "bufferization.to_buffer",
        f"{ROW} -> {ROW}",
        lambda a: [x * y for x, y in zip([a[0], a[1] * a[1], a[2]], a, strict=True)],
        """%m = bufferization.to_buffer %a : $A to memref<#3xf64>
           %x = memref.load %m[%c1] : memref<#3xf64>
           %y = arith.mulf %x, %x : f64
           memref.store %y, %m[%c1] : memref<#3xf64>
           %copy = bufferization.clone %m : memref<#3xf64> to memref<#3xf64>
           %t = bufferization.to_tensor %copy : memref<#3xf64> to $A
           memref.store %x, %copy[%c0] : memref<#3xf64>
           memref.dealloc %copy : memref<#3xf64>
           %r = arith.mulf %t, %a : $A""",
    ),
    *variants(
        "bufferization.alloc_tensor",
        f"{ROW}, {ROW} -> {ROW}",
        each(lambda a, b: a * a),
        """%copy = bufferization.alloc_tensor() copy(%a) : $A
           %square = arith.mulf %copy, %copy : $A
           bufferization.dealloc_tensor %copy : $A
           %room = bufferization.alloc_tensor() copy(%b) : $A
           %r = bufferization.materialize_in_destination %square in %room : ($A, $A) -> $A""",
    ),
    *variants(
        "a destination that is a memref",
        "memref<3xf64> -> memref<3xf64>",
        each(math.sin),
        """%t = bufferization.to_tensor %a restrict writable : $A to tensor<3xf64>
           %s = math.sin %t : tensor<3xf64>
           %done = bufferization.materialize_in_destination %s in %t
               : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
           %r = memref.cast %a : $A to $A""",
    ),
    *variants(
        "a write of one row",
        f"{tensor(2, 3)}, vector<3xf64> -> {tensor(2, 3)}",
        lambda a, b: each(lambda x, y: x * y)([b, a[1]], a),
        """%t = vector.transfer_write %b, %a[%c0, %c0] : $B, $A
           %r = arith.mulf %t, %a : $A""",
    ),
    *variants(
        "a masked write",
        f"{ROW}, vector<4xf64> -> {ROW}",
        lambda a, b: [b[0] * a[0], b[1] * a[1], a[2] ** 2],
        """%mask = vector.create_mask %k : vector<4xi1>
           %t = vector.mask %mask { vector.transfer_write %b, %a[%c0] : $B, $A }
               : vector<4xi1> -> $A
           %r = arith.mulf %t, %a : $A""",
    ),
    *variants(
        "vector.transfer_read",
        f"{GRID}, f64 -> vector<2x3xf64>",
        lambda a, b, i: array((2, 3), lambda p, q: a[1 + q][i + p] if q < 2 else b),
        """%r = vector.transfer_read %a[%c1, %i], %b
               {permutation_map = affine_map<(p, q) -> (q, p)>} : $A, $R""",
        takes_run=True,
    ),
    *variants(
        "a transfer that broadcasts",
        f"{GRID} -> vector<2x3xf64>",
        lambda a, i: array((2, 3), lambda p, q: a[i][q] if q < 2 else 1),
        """%one = arith.constant 1.0 : f64
           %mask = vector.create_mask %k : vector<3xi1>
           %r = vector.transfer_read %a[%i, %c0], %one, %mask
               {in_bounds = [true, true], permutation_map = affine_map<(p, q) -> (0, q)>}
               : $A, $R""",
        takes_run=True,
    ),
    *variants(
        "vector.transfer_write",
        f"{GRID}, vector<2x3xf64> -> {GRID}",
        lambda a, b, i: updated(a, {(i + p, 2 + q): b[p][q] for p in range(2) for q in range(3)}),
        "%r = vector.transfer_write %b, %a[%i, %k] : $B, $A",
        takes_run=True,
    ),
]


def iterated(a: Any, b: Any, times: int) -> Any:
    for _ in range(times):
        a = each(lambda x, y: math.sin(x * y))(a, b)
    return a


FLOW = [
    *variants(
        "arithmetic on tensors",
        f"{PAIR}, {PAIR} -> {PAIR}",
        each(lambda a, b: math.exp(a) / b if a < b else max(a * b, math.sqrt(b))),
        f"""%less = arith.cmpf olt, %a, %b : $A
            %power = math.exp %a : $A
            %x = arith.divf %power, %b : $A
            %product = arith.mulf %a, %b : $A
            %root = math.sqrt %b : $A
            %y = arith.maximumf %product, %root : $A
            %r = arith.select %less, %x, %y : {tensor(2, 2, element="i1")}, $A""",
        [(0.5, 2), (0.5, 2)],
    ),
    *variants(
        "a choice between sizes",
        f"{ROW}, {tensor(4)} -> f64",
        lambda a, b, i: b[3] ** 2 if i else a[2] ** 2,
        """%x = tensor.cast %a : $A to tensor<?xf64>
           %y = tensor.cast %b : $B to tensor<?xf64>
           %takes_first = arith.cmpi eq, %i, %c0 : index
           %t = arith.select %takes_first, %x, %y : tensor<?xf64>
           %size = tensor.dim %t, %c0 : tensor<?xf64>
           %final = arith.subi %size, %c1 : index
           %e = tensor.extract %t[%final] : tensor<?xf64>
           %r = arith.mulf %e, %e : f64""",
        takes_run=True,
    ),
    *variants(
        "scf.for",
        f"{ROW}, {ROW} -> {ROW}",
        lambda a, b, i: iterated(a, b, 3 * i),
        """%count = arith.muli %i, %n3 : index
           %r = scf.for %j = %c0 to %count step %c1 iter_args(%t = %a) -> $A {
             %invariant = math.absf %b : $A
             %x = arith.mulf %t, %invariant : $A
             %y = math.sin %x : $A
             scf.yield %y : $A
           }""",
        [(-2, 2), (0.5, 2)],
        takes_run=True,
    ),
    *variants(
        "scf.while",
        f"{ROW}, {ROW} -> {ROW}",
        lambda a, b: iterated(a, b, 4),
        """%unused, %r = scf.while (%j = %c1, %t = %a) : (index, $A) -> (index, $A) {
             %goes_on = arith.cmpi slt, %j, %n9 : index
             scf.condition(%goes_on) %j, %t : index, $A
           } do {
           ^bb0(%j: index, %t: $A):
             %x = arith.mulf %t, %b : $A
             %y = math.sin %x : $A
             %next = arith.muli %j, %k : index
             scf.yield %next, %y : index, $A
           }""",
    ),
    *variants(
        "a switch that yields a live tensor",
        f"{ROW}, {ROW} -> {ROW}",
        lambda a, b, i: each(lambda u, x, y: u * x * y)(updated(b if i else a, {(1,): 2}), a, b),
        """%t = scf.index_switch %i -> $A
           case 0 { scf.yield %a : $A }
           case 5 { scf.yield %a : $A }
           default { scf.yield %b : $A }
           %two = arith.constant 2.0 : f64
           %u = tensor.insert %two into %t[%c1] : $A
           %x = arith.mulf %a, %b : $A
           %r = arith.mulf %u, %x : $A""",
        takes_run=True,
    ),
    *variants(
        "a loop that yields one tensor twice",
        f"{ROW} -> {ROW}",
        lambda a: [a[0] ** 4, 2 * a[1] ** 2, a[2] ** 4],
        """%two = arith.constant 2.0 : f64
           %r, %same = scf.for %j = %c0 to %k step %c1 iter_args(%s = %a, %t = %a) -> ($A, $A) {
             %first_run = arith.cmpi eq, %j, %c0 : index
             %old = tensor.extract %s[%c1] : $A
             %new = arith.select %first_run, %old, %two : f64
             %u = tensor.insert %new into %s[%c1] : $A
             %v = arith.mulf %u, %t : $A
             scf.yield %v, %v : $A, $A
           }""",
    ),
    *variants(
        "a while loop that yields an outer tensor",
        f"{ROW}, {ROW} -> {ROW}",
        lambda a, b: [a[0] ** 2, a[1] ** 2, a[2] * b[2]],
        """%unused, %t = scf.while (%j = %c0, %s = %b) : (index, $A) -> (index, $A) {
             %e = tensor.extract %b[%j] : $A
             %u = tensor.insert %e into %s[%j] : $A
             %square = arith.muli %j, %j : index
             %goes_on = arith.cmpi ult, %square, %k : index
             scf.condition(%goes_on) %j, %u : index, $A
           } do {
           ^bb0(%j: index, %u: $A):
             %next = arith.addi %j, %c1 : index
             scf.yield %next, %a : index, $A
           }
           %r = arith.mulf %t, %a : $A""",
    ),
    *variants(
        "a tensor that grows",
        f"{tensor(2)} -> {tensor(8)}",
        lambda a: [x**power for power in (1, 2, 2, 4) for x in a],
        """%start = tensor.cast %a : $A to tensor<?xf64>
           %all = scf.for %j = %c0 to %k step %c1 iter_args(%t = %start) -> tensor<?xf64> {
             %x = arith.mulf %t, %t : tensor<?xf64>
             %y = tensor.concat dim(0) %t, %x : (tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
             scf.yield %y : tensor<?xf64>
           }
           %r = tensor.cast %all : tensor<?xf64> to $R""",
    ),
    *variants(
        "scf.forall",
        f"{GRID}, {tensor(4)} -> {GRID}",
        lambda a, b: [iterated(row, b, 1) for row in a[:2]] + a[2:],
        """%r = scf.forall (%p) in (%k) shared_outs(%o = %a) -> $A {
             %row = tensor.extract_slice %o[%p, 0] [1, $4] [1, 1] : $A to $B
             %x = arith.mulf %row, %b : $B
             %y = math.sin %x : $B
             scf.forall.in_parallel {
               tensor.parallel_insert_slice %y into %o[%p, 0] [1, $4] [1, 1] : $B into $A
             }
           }""",
    ),
    *variants(
        "recursion",
        f"{ROW}, {ROW} -> {ROW}",
        lambda a, b: iterated(a, b, 2),
        "%r = func.call @again$ID(%a, %b, %k) : ($A, $A, index) -> $A",
        declarations=f"""
        func.func private @again$ID(%a: {ROW}, %b: {ROW}, %n: index) -> {ROW} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %is_done = arith.cmpi eq, %n, %c0 : index
          cf.cond_br %is_done, ^done, ^more
        ^done:
          return %a : {ROW}
        ^more:
          %x = arith.mulf %a, %b : {ROW}
          %y = math.sin %x : {ROW}
          %m = arith.subi %n, %c1 : index
          %r = func.call @again$ID(%y, %b, %m) : ({ROW}, {ROW}, index) -> {ROW}
          return %r : {ROW}
        }}""",
    ),
]
