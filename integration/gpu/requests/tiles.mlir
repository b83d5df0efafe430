// A loop over tiles is fused with its reverse, which reads the tile again. Its
// count has no bound, so any tape would be an error.
// RUN: %python %S/../Inputs/requests.py %s > %t.mlir
// RUN: %check-gpu %t.mlir -- %S/../Inputs/requests.c
// RUN: enzyme-mlir-opt %t.mlir --autodiff-pipeline | FileCheck %s
// CHECK-NOT: alloca
// RUN: enzyme-mlir-opt %t.mlir --autodiff-pipeline=remarks -o /dev/null --verify-diagnostics=only-expected

memref.global "private" @tile : memref<16xf64, 3> {autodiff.private}

func.func private @attract(%x: !array, %own: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %t = gpu.thread_id x
  %n = gpu.block_dim x
  %blocks = gpu.grid_dim x
  %count = arith.muli %n, %blocks : index
  %tile = memref.get_global @tile : memref<16xf64, 3>
  %total = scf.for %base = %c0 to %count step %c16 iter_args(%outer = %zero) -> f64 {
    %j = arith.addi %base, %t : index
    %exists = arith.cmpi ult, %j, %count : index
    %fetches = arith.cmpi ult, %t, %c16 : index
    scf.if %fetches {
      scf.if %exists {
        %a = memref.load %x[%j] : !array
        %square = arith.mulf %a, %a : f64
        memref.store %square, %tile[%t] : memref<16xf64, 3>
      } else {
        memref.store %zero, %tile[%t] : memref<16xf64, 3>
      }
    }
    gpu.barrier
    %sum = scf.for %k = %c0 to %c16 step %c1 iter_args(%inner = %outer) -> f64 {
      %b = memref.load %tile[%k] : memref<16xf64, 3>
      %p = arith.mulf %b, %own : f64
      %q = arith.addf %p, %one : f64
      %term = arith.divf %b, %q : f64
      %next = arith.addf %inner, %term : f64
      scf.yield %next : f64
    }
    gpu.barrier
    scf.yield %sum : f64
  }
  return %total : f64
}

func.func @linear(%x: !array, %y: !array) attributes {threads = 20} {
  %i = gpu.global_id x
  %own = memref.load %x[%i] : !array
  %total = call @attract(%x, %own) : (!array, f64) -> f64
  %weight = memref.load %y[%i] : !array
  %r = arith.addf %total, %weight : f64
  memref.store %r, %y[%i] : !array
  return
}

// The adjoint of the sum needs the sum, so the loop runs twice.
func.func @twice(%x: !array, %y: !array) attributes {threads = 20} {
  %i = gpu.global_id x
  %own = memref.load %x[%i] : !array
  %total = call @attract(%x, %own) : (!array, f64) -> f64
  %r = math.sqrt %total : f64
  memref.store %r, %y[%i] : !array
  return
}

func.func @summed(%x: !array, %y: !array) attributes {threads = 20} {
  %c0 = arith.constant 0 : index
  %i = gpu.global_id x
  %own = memref.load %x[%i] : !array
  %total = call @attract(%x, %own) : (!array, f64) -> f64
  %old = memref.atomic_rmw addf %total, %y[%c0] : (f64, !array) -> f64
  return
}

// The result is added to an element that the loop may have read.
func.func @updated(%x: !array, %y: !array) attributes {threads = 20} {
  %c37 = arith.constant 37 : index
  %half = arith.constant 0.5 : f64
  %i = gpu.global_id x
  %own = memref.load %x[%i] : !array
  %total = call @attract(%x, %own) : (!array, f64) -> f64
  %inside = arith.cmpi ult, %i, %c37 : index
  scf.if %inside {
    %old = memref.load %y[%i] : !array
    %kept = arith.mulf %old, %half : f64
    %new = arith.addf %kept, %total : f64
    memref.store %new, %y[%i] : !array
  }
  return
}

// One block overwrites what all its threads have read.
func.func @in_place(%x: !array, %y: !array) attributes {threads = 20} {
  %c0 = arith.constant 0 : index
  %block = gpu.block_id x
  %isFirst = arith.cmpi eq, %block, %c0 : index
  scf.if %isFirst {
    %i = gpu.thread_id x
    %own = memref.load %y[%i] : !array
    %total = func.call @attract(%x, %own) : (!array, f64) -> f64
    memref.store %total, %x[%i] : !array
  }
  return
}

memref.global "private" @sums : memref<20xf64, 3> {autodiff.private}

// The adjoints on both sides of a barrier go before a loop that has none.
func.func @passed_on(%x: !array, %y: !array) attributes {threads = 20} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %t = gpu.thread_id x
  %i = gpu.global_id x
  %n = gpu.grid_dim x
  %sums = memref.get_global @sums : memref<20xf64, 3>
  %isGrid = arith.cmpi ugt, %n, %c1 : index
  scf.if %isGrid {
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
      %j = arith.addi %i, %k : index
      %a = memref.load %x[%j] : !array
      %next = math.fma %a, %a, %s : f64
      scf.yield %next : f64
    }
    memref.store %sum, %sums[%t] : memref<20xf64, 3>
    gpu.barrier
  }
  %other = arith.xori %t, %c1 : index
  %r = memref.load %sums[%other] : memref<20xf64, 3>
  memref.store %r, %y[%i] : !array
  return
}

// A sum stays in a register while its loop passes barriers.
func.func @common_factor(%x: !array, %y: !array) attributes {threads = 16} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %t = gpu.thread_id x
  %i = gpu.global_id x
  %n = gpu.grid_dim x
  %other = arith.xori %t, %c1 : index
  %tile = memref.get_global @tile : memref<16xf64, 3>
  %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %j = arith.addi %i, %k : index
    %a = memref.load %x[%j] : !array
    memref.store %a, %tile[%t] : memref<16xf64, 3>
    gpu.barrier
    // expected-remark @below {{summed in a register over its loop, then added atomically}}
    %factor = memref.load %x[%c0] : !array
    %b = memref.load %tile[%other] : memref<16xf64, 3>
    %next = math.fma %factor, %b, %sum : f64
    gpu.barrier
    scf.yield %next : f64
  }
  memref.store %total, %y[%i] : !array
  return
}
