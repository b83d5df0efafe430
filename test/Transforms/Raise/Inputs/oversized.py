"""Prints a module that has COUNT of something: `oversized.py KIND COUNT`."""

import sys
from collections.abc import Iterator


def exits(count: int) -> Iterator[str]:
    yield "func.func @f(%x: f64, %n: i64) -> f64 {\n  cf.br ^b0"
    for i in range(count):
        yield f"^b{i}:\n  %k{i} = arith.constant {i * i} : i64"
        yield f"  %c{i} = arith.cmpi slt, %n, %k{i} : i64"
        yield f"  cf.cond_br %c{i}, ^e{i}, ^b{i + 1}"
        yield f"^e{i}:\n  %y{i} = math.sin %x : f64\n  cf.br ^end(%y{i} : f64)"
    yield f"^b{count}:\n  cf.br ^end(%x : f64)\n^end(%r: f64):\n  return %r : f64\n}}"


def frames(count: int) -> Iterator[str]:
    yield "func.func private @use(memref<f64>)"
    yield "func.func @f(%a: index, %b: index, %n: index) {"
    yield from (f"scf.for %i{i} = %a to %b step %n {{" for i in range(count))
    yield "%slot = memref.alloca() : memref<f64>"
    yield "func.call @use(%slot) : (memref<f64>) -> ()"
    yield "}" * count + "\nreturn\n}"


def types(count: int) -> Iterator[str]:
    nested = "array<1 x " * count + "f64" + ">" * count
    yield "llvm.func @f(%p: !llvm.ptr) -> !llvm.ptr {"
    yield f"  %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.{nested}"
    yield "  llvm.return %q : !llvm.ptr\n}"


def lanes(count: int) -> Iterator[str]:
    vector = f"vector<{count}xf64>"
    yield f"func.func @f(%x: {vector}) -> {vector} {{\n  return %x : {vector}\n}}"


def orders(count: int) -> Iterator[str]:
    yield "func.func @f0(%x: f64) -> f64 {\n  %y = math.exp %x : f64\n  return %y : f64\n}"
    for i in range(count):
        yield f"func.func @f{i + 1}(%x: f64) -> f64 {{"
        yield f"  %y = autodiff.diff forward @f{i}(%x, %x) [dup] -> [dup]"
        yield "    : (f64, f64) -> f64\n  return %y : f64\n}"


def calls(count: int) -> Iterator[str]:
    signature = "(%p: !llvm.ptr) -> !llvm.ptr"
    call = "llvm.call @link{}(%p) : (!llvm.ptr) -> !llvm.ptr"
    yield f"llvm.func @link{count}{signature} {{\n  llvm.return %p : !llvm.ptr\n}}"
    for i in range(count):
        yield f"llvm.func @link{i}{signature} attributes {{no_inline}} {{"
        yield f"  %q = {call.format(i + 1)}\n  llvm.return %q : !llvm.ptr\n}}"
    yield "func.func @f(%p: !llvm.ptr, %a: index, %b: index, %n: index, %x: f64) -> f64 {"
    yield "  %r = scf.for %i = %a to %b step %n iter_args(%s = %x) -> f64 {"
    yield f"    %q = {call.format(0)}\n    %v = llvm.load %q : !llvm.ptr -> f64"
    yield "    %t = arith.mulf %s, %v : f64\n    scf.yield %t : f64\n  }\n  return %r : f64\n}"


print("\n".join(globals()[sys.argv[1]](int(sys.argv[2]))))
