// What a request cannot do in the threads of a kernel.
// RUN: enzyme-mlir-opt %s --autodiff-pipeline --split-input-file --verify-diagnostics=only-expected -o /dev/null

gpu.module @modes {
  func.func @square(%x: f32) -> f32 {
    %y = arith.mulf %x, %x : f32
    return %y : f32
  }
  func.func @requests(%x: f32) {
    // expected-error @+1 {{vector mode is not supported on the device}}
    %a:2 = autodiff.diff reverse @square(%x, %x, %x) [active] -> [active] {width = 2 : i32} : (f32, f32, f32) -> (f32, f32)
    // expected-error @+1 {{split mode is not supported on the device}}
    %tape = autodiff.diff reverse @square(%x) [active] -> [active] {split} : (f32) -> !llvm.ptr
    return
  }
}

// -----

gpu.module @nested {
  // expected-error @+1 {{a request cannot be differentiated again on the device}}
  func.func @square(%x: f32) -> f32 {
    %y = arith.mulf %x, %x : f32
    return %y : f32
  }
  func.func @slope(%x: f32) -> f32 {
    %d = autodiff.diff reverse @square(%x, %x) [active] -> [active] : (f32, f32) -> f32
    return %d : f32
  }
  func.func @request(%x: f32) -> f32 {
    %d = autodiff.diff reverse @slope(%x, %x) [active] -> [active] : (f32, f32) -> f32
    return %d : f32
  }
}

// -----

!row = memref<?xf32>
gpu.module @ops {
  memref.global "private" @scratch : memref<f32>
  func.func @heap(%x: !row, %i: index) {
    %v = memref.load %x[%i] : !row
    // expected-error @+1 {{a derivative does not use the heap}}
    %m = memref.alloc(%i) : !row
    memref.store %v, %m[%i] : !row
    %w = memref.load %m[%i] : !row
    memref.store %w, %x[%i] : !row
    return
  }
  func.func @global(%x: !row, %i: index) {
    %v = memref.load %x[%i] : !row
    // expected-error @+1 {{a global that holds active data has no shadow}}
    %m = memref.get_global @scratch : memref<f32>
    memref.store %v, %m[] : memref<f32>
    %w = memref.load %m[] : memref<f32>
    memref.store %w, %x[%i] : !row
    return
  }
  func.func @old_value(%x: !row, %i: index) {
    %v = memref.load %x[%i] : !row
    // expected-error @+1 {{cannot differentiate the result of an atomic sum}}
    %old = memref.atomic_rmw addf %v, %x[%i] : (f32, !row) -> f32
    memref.store %old, %x[%i] : !row
    return
  }
  func.func @fence(%x: !row, %i: index) {
    // expected-error @+1 {{cannot retrace this way of ordering threads}}
    nvvm.memory.barrier #nvvm.mem_scope<gpu>
    return
  }
  func.func @waits() attributes {autodiff.inactive} {
    gpu.barrier
    return
  }
  func.func @hidden(%x: !row, %i: index) {
    // expected-error @+1 {{it waits for other threads}}
    call @waits() : () -> ()
    return
  }
  func.func @lanes(%x: !row, %i: index) {
    // expected-error @+1 {{the adjoint of this load cannot be added atomically}}
    %v = vector.load %x[%i] : !row, vector<4xf32>
    %w = arith.mulf %v, %v : vector<4xf32>
    vector.store %w, %x[%i] : !row, vector<4xf32>
    return
  }
  func.func @bits(%x: !row, %i: index) {
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %v = memref.load %x[%i] : !row
    %bits = arith.bitcast %v : f32 to i32
    // expected-error @+1 {{'gpu.shuffle' is on an active path}}
    %moved, %ok = gpu.shuffle xor %bits, %one, %width : i32
    %w = arith.bitcast %moved : i32 to f32
    memref.store %w, %x[%i] : !row
    return
  }
  func.func @requests(%x: !row, %dx: !row, %i: index) {
    autodiff.diff reverse @heap(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    autodiff.diff reverse @global(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    autodiff.diff reverse @old_value(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    autodiff.diff reverse @fence(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    autodiff.diff reverse @hidden(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    autodiff.diff reverse @lanes(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    autodiff.diff reverse @bits(%x, %dx, %i) [dup, const] -> [] : (!row, !row, index) -> ()
    return
  }
}

// -----

module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {
  llvm.func @maximum(%p: !llvm.ptr) {
    %v = llvm.load %p : !llvm.ptr -> f32
    %bits = llvm.bitcast %v : f32 to i32
    // expected-error @+1 {{takes the bits of an active float as an integer}}
    %old = llvm.atomicrmw max %p, %bits monotonic : !llvm.ptr, i32
    llvm.return
  }
  llvm.func @volatile(%p: !llvm.ptr) {
    // expected-error @+1 {{a volatile or atomic access cannot carry a derivative}}
    %v = llvm.load volatile %p : !llvm.ptr -> f32
    llvm.store %v, %p : f32, !llvm.ptr
    llvm.return
  }
  func.func @requests(%p: !llvm.ptr, %dp: !llvm.ptr) {
    autodiff.diff reverse @maximum(%p, %dp) [dup] -> [] : (!llvm.ptr, !llvm.ptr) -> ()
    autodiff.diff forward @volatile(%p, %dp) [dup] -> [] : (!llvm.ptr, !llvm.ptr) -> ()
    return
  }
}

// -----

!row = memref<?xf32>
gpu.module @races {
  func.func @f(%x: !row {autodiff.uniform}, %n: index {autodiff.uniform}) {
    %i = gpu.thread_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      // expected-warning @+1 {{whether a thread reaches this barrier depends on its index}}
      gpu.barrier
    }
    %v = memref.load %x[%i] : !row
    // expected-warning @+1 {{all threads of a block store to this address}}
    memref.store %v, %x[%n] : !row
    return
  }
  func.func @request(%x: !row, %dx: !row, %n: index) {
    autodiff.diff reverse @f(%x, %dx, %n) [dup, const] -> [] : (!row, !row, index) -> ()
    return
  }
}

// -----

!row = memref<?xf32>
!tile = memref<32xf32, 3>
gpu.module @tapes {
  // A thread that has no element leaves that of an earlier tile.
  func.func @stale(%x: !row, %tile: !tile {llvm.noalias}, %n: index) -> f32 {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %zero = arith.constant 0.0 : f32
    %t = gpu.thread_id x
    // expected-error @+1 {{the tape of this loop has no constant bound}}
    %sum = scf.for %base = %c0 to %n step %c32 iter_args(%s = %zero) -> f32 {
      %j = arith.addi %base, %t : index
      %exists = arith.cmpi ult, %j, %n : index
      scf.if %exists {
        %v = memref.load %x[%j] : !row
        // expected-note @+1 {{other threads may use in a later iteration what is written here}}
        memref.store %v, %tile[%t] : !tile
      }
      gpu.barrier
      %a = memref.load %tile[%c0] : !tile
      %next = math.fma %a, %a, %s : f32
      gpu.barrier
      scf.yield %next : f32
    }
    return %sum : f32
  }
  func.func @long(%x: !row) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = arith.constant 20000 : index
    // expected-error @+1 {{the tape of this loop may need 80000 bytes}}
    scf.for %k = %c0 to %n step %c1 {
      %v = memref.load %x[%c0] : !row
      %w = arith.mulf %v, %v : f32
      memref.store %w, %x[%c0] : !row
    }
    return
  }
  func.func @power(%x: f32, %n: index) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %more = arith.cmpi ne, %n, %c0 : index
    %r = scf.if %more -> f32 {
      %m = arith.subi %n, %c1 : index
      // expected-error @+1 {{the tape of this recursion has no constant bound}}
      %p = func.call @power(%x, %m) : (f32, index) -> f32
      %q = arith.mulf %p, %x : f32
      scf.yield %q : f32
    } else {
      scf.yield %x : f32
    }
    return %r : f32
  }
  func.func @requests(%x: !row, %dx: !row, %tile: !tile, %dtile: !tile, %n: index, %s: f32) -> f32 {
    autodiff.diff reverse @stale(%x, %dx, %tile, %dtile, %n, %s) [dup, dupnoneed, const] -> [active]
        : (!row, !row, !tile, !tile, index, f32) -> ()
    autodiff.diff reverse @long(%x, %dx) [dup] -> [] : (!row, !row) -> ()
    %d = autodiff.diff reverse @power(%s, %n, %s) [active, const] -> [active] : (f32, index, f32) -> f32
    return %d : f32
  }
}

// -----

!tile = memref<32xf32, 3>
gpu.module @unfused {
  // The root needs the sum first, but the loop counts, and so cannot run twice.
  func.func @f(%x: f32, %tile: !tile {llvm.noalias}, %count: memref<i32>, %n: index) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %one = arith.constant 1 : i32
    %t = gpu.thread_id x
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%s = %x) -> f32 {
      memref.store %x, %tile[%t] : !tile
      %old = memref.load %count[] : memref<i32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %count[] : memref<i32>
      gpu.barrier
      // expected-error @+1 {{the reverse sweep cannot read this tile again}}
      %a = memref.load %tile[%c0] : !tile
      %next = math.fma %a, %a, %s : f32
      gpu.barrier
      scf.yield %next : f32
    }
    %root = math.sqrt %sum : f32
    return %root : f32
  }
  func.func @request(%x: f32, %tile: !tile, %dtile: !tile, %count: memref<i32>, %n: index) -> f32 {
    %d = autodiff.diff reverse @f(%x, %tile, %dtile, %count, %n, %x) [active, dupnoneed, const, const] -> [active]
        : (f32, !tile, !tile, memref<i32>, index, f32) -> f32
    return %d : f32
  }
}
