// RUN: enzyme-mlir-opt %s --autodiff-lower | FileCheck %s

module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {
  // CHECK-LABEL: @sums
  func.func @sums(%v: f32, %pair: vector<2xf32>, %global: !llvm.ptr<1>, %any: !llvm.ptr) {
    // CHECK-COUNT-2: llvm.atomicrmw fadd {{.*}} syncscope("device") monotonic : !llvm.ptr<1>, f32
    autodiff.accumulate %pair, %global[] : vector<2xf32>, !llvm.ptr<1>

    // The hardware has no atomics for a thread's stack.
    // CHECK: memref.alloca
    // CHECK-NEXT: memref.load
    %own = memref.alloca() : memref<f32>
    autodiff.accumulate %v, %own[] : f32, memref<f32>

    // CHECK: "llvm.nvvm.isspacep.local"
    // CHECK: llvm.store
    // CHECK-NEXT: else
    // CHECK-NEXT: llvm.atomicrmw
    autodiff.accumulate %v, %any[] : f32, !llvm.ptr
    return
  }

  // A loop from the index of a thread to 2048 in steps of 512.
  // CHECK-LABEL: @counted
  // CHECK: llvm.alloca {{.*}} !llvm.array<32 x i8>
  // CHECK-NOT: llvm.call @
  func.func @counted(%v: f64) {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %step = arith.constant 512 : i64
    %end = arith.constant 2048 : i64
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %start = arith.extsi %thread : i32 to i64
    %runs = arith.cmpi slt, %start, %end : i64
    %distance = arith.subi %end, %start : i64
    %last = arith.subi %distance, %c1 : i64
    %steps = arith.divui %last, %step : i64
    %count = arith.addi %steps, %c1 : i64
    %size = arith.select %runs, %count, %c0 : i64
    %arena = autodiff.arena_new
    %tape = autodiff.tape_new %arena[%size] of [f64]
    autodiff.tape_write %tape[%c0 of %size](%v) : (f64)
    autodiff.arena_free %arena
    return
  }

  // The condition sees 1024, 512, ..., 1 and 0.
  // CHECK-LABEL: @halved
  // CHECK: llvm.alloca {{.*}} !llvm.array<96 x i8>
  // CHECK-NOT: llvm.call @
  func.func @halved(%v: f64) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %threads = nvvm.read.ptx.sreg.ntid.x : i32
    %arena = autodiff.arena_new
    scf.while (%w = %threads) : (i32) -> i32 {
      %tape = autodiff.pack %arena(%v) : (f64)
      %more = arith.cmpi ne, %w, %c0 : i32
      scf.condition(%more) %w : i32
    } do {
    ^bb0(%w: i32):
      %half = arith.shrui %w, %c1 : i32
      scf.yield %half : i32
    }
    autodiff.arena_free %arena
    return
  }

  // CHECK-LABEL: @stop
  // CHECK: llvm.call @__assertfail
  func.func @stop(%holds: i1) attributes {autodiff.derivative_of = "f"} {
    cf.assert %holds, "it failed"
    return
  }
}
