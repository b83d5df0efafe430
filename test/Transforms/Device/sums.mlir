// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-choose-sums=remarks --verify-diagnostics=only-expected \
// RUN:   | FileCheck %s

// The CPU is left alone.
// CHECK-LABEL: @host
// CHECK: autodiff.accumulate
func.func @host(%d: f32) {
  %one = arith.constant 1 : i64
  %own = llvm.alloca %one x f32 : (i64) -> !llvm.ptr
  autodiff.accumulate %d, %own[] : f32, !llvm.ptr
  return
}

// -----

// What the plugin gives: pointers, and nothing about the launch.
module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {
  // CHECK-LABEL: @stack
  // CHECK: autodiff.shadow_load
  // CHECK: autodiff.shadow_store
  // CHECK-NEXT: autodiff.accumulate %arg0, %arg1
  func.func @stack(%d: f32, %unknown: !llvm.ptr) {
    %one = arith.constant 1 : i64
    %own = llvm.alloca %one x f32 : (i64) -> !llvm.ptr
    // expected-remark @below {{plainly: its memory is private}}
    autodiff.accumulate %d, %own[] : f32, !llvm.ptr
    // expected-remark @below {{atomically: it is not known which threads have the same array}}
    autodiff.accumulate %d, %unknown[] : f32, !llvm.ptr
    return
  }

  // y[i] = x[2 i] + x[2 i + 1] + z[i] + a[0]
  func.func @pairs(%i: i32, %dy: !llvm.ptr {autodiff.uniform}, %dx: !llvm.ptr {autodiff.uniform, autodiff.distinct},
                   %dz: !llvm.ptr {autodiff.uniform}, %da: !llvm.ptr {autodiff.uniform}) {
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1 : i32
    %y = llvm.getelementptr %dy[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %d = autodiff.shadow_load %y[] : !llvm.ptr -> f32
    autodiff.shadow_store %zero, %y[] : f32, !llvm.ptr
    %twice = llvm.shl %i, %one overflow<nsw> : i32
    %even = llvm.getelementptr %dx[%twice] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %odd = llvm.getelementptr %even[4] : (!llvm.ptr) -> !llvm.ptr, i8
    %z = llvm.getelementptr %dz[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    // expected-remark @below {{plainly: one thread owns}}
    autodiff.accumulate %d, %even[] : f32, !llvm.ptr
    // expected-remark @below {{plainly: one thread owns}}
    autodiff.accumulate %d, %odd[] : f32, !llvm.ptr
    // expected-remark @below {{atomically: its shadow may overlap another}}
    autodiff.accumulate %d, %z[] : f32, !llvm.ptr
    // expected-remark @below {{summed over 32 lanes, then added atomically}}
    autodiff.accumulate %d, %da[] : f32, !llvm.ptr
    return
  }

  // Many threads may store the same constant.
  func.func @constant(%i: i32, %d: f32, %dy: !llvm.ptr {autodiff.uniform}, %dx: !llvm.ptr {autodiff.uniform}) {
    %zero = arith.constant 0.0 : f32
    %y = llvm.getelementptr %dy[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %x = llvm.getelementptr %dx[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    autodiff.shadow_store %zero, %y[] : f32, !llvm.ptr
    // expected-remark @below {{atomically: several threads}}
    autodiff.accumulate %d, %x[] : f32, !llvm.ptr
    return
  }

  // Each block has shared memory of its own, so a store there orders no blocks.
  llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<32 x f32>
  func.func @blocks(%i: i32, %dx: !llvm.ptr {autodiff.uniform}) {
    %zero = arith.constant 0.0 : f32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %generic = llvm.addrspacecast %tile : !llvm.ptr<3> to !llvm.ptr
    %y = llvm.getelementptr %generic[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %x = llvm.getelementptr %dx[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %d = autodiff.shadow_load %y[] : !llvm.ptr -> f32
    autodiff.shadow_store %zero, %y[] : f32, !llvm.ptr
    // expected-remark @below {{atomically: several threads}}
    autodiff.accumulate %d, %x[] : f32, !llvm.ptr
    return
  }
}

// -----

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tree(%seed: f32) workgroup(%ds: !tile) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %zero = arith.constant 0.0 : f32
    %t = gpu.thread_id x
    %isFirst = arith.cmpi eq, %t, %c0 : index
    scf.if %isFirst {
      // expected-remark @below {{plainly: one thread owns}}
      autodiff.accumulate %seed, %ds[%c0] : f32, !tile
    }
    scf.for %level = %c0 to %c6 step %c1 {
      gpu.barrier
      %half = arith.shli %c1, %level : index
      %isLow = arith.cmpi ult, %t, %half : index
      scf.if %isLow {
        %other = arith.addi %t, %half : index
        %d = autodiff.shadow_load %ds[%t] : !tile -> f32
        autodiff.shadow_store %zero, %ds[%t] : f32, !tile
        // expected-remark @below {{plainly: the thread overwrites what it reads}}
        autodiff.accumulate %d, %ds[%t] : f32, !tile
        // expected-remark @below {{plainly: one thread owns}}
        autodiff.accumulate %d, %ds[%other] : f32, !tile
      }
    }
    gpu.return
  }

  gpu.func @phases(%d: f32, %dx: memref<?xf32>) workgroup(%ds: !tile) kernel
      attributes {known_block_size = array<i32: 8, 1, 1>, known_grid_size = array<i32: 2, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %u = arith.addi %t, %c1 : index
    %j = arith.addi %i, %c1 : index
    // expected-remark @below {{plainly}}
    autodiff.accumulate %d, %ds[%t] : f32, !tile
    // expected-remark @below {{atomically: another thread}}
    autodiff.accumulate %d, %dx[%i] : f32, memref<?xf32>
    gpu.barrier
    // expected-remark @below {{plainly}}
    autodiff.accumulate %d, %ds[%u] : f32, !tile
    // A barrier does not hold other blocks.
    // expected-remark @below {{atomically: another thread}}
    autodiff.accumulate %d, %dx[%j] : f32, memref<?xf32>
    gpu.barrier
    // Without a barrier, threads are in different iterations.
    scf.for %k = %c0 to %c6 step %c1 {
      %v = arith.addi %t, %k : index
      // expected-remark @below {{atomically: several threads}}
      autodiff.accumulate %d, %ds[%v] : f32, !tile
    }
    gpu.return
  }

  gpu.func @alsoByHand(%d: f32, %dx: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 8, 1, 1>, known_grid_size = array<i32: 2, 1, 1>} {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    // expected-remark @below {{atomically: other code in the kernel}}
    autodiff.accumulate %d, %dx[%i] : f32, memref<?xf32>
    %old = memref.atomic_rmw addf %d, %dx[%c0] : (f32, memref<?xf32>) -> f32
    gpu.return
  }

  // The counter may tell another thread that this one has added.
  gpu.func @signal(%d: f32, %da: memref<f32>, %counter: memref<i32>, %ticket: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    // expected-remark @below {{is added atomically}}
    autodiff.accumulate %d, %da[] : f32, memref<f32>
    %old = memref.atomic_rmw addi %one, %counter[] : (i32, memref<i32>) -> i32
    memref.store %old, %ticket[] : memref<i32>
    gpu.return
  }

  gpu.func @acrossBarriers(%n: index, %da: memref<f32>) workgroup(%ds: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %k = %c0 to %n step %c1 {
      gpu.barrier
      %d = autodiff.shadow_load %ds[%c1] : !tile -> f32
      gpu.barrier
      // expected-remark @below {{is summed in a register over its loop}}
      autodiff.accumulate %d, %da[] : f32, memref<f32>
      // expected-remark @below {{is summed over 32 lanes}}
      autodiff.accumulate %d, %ds[%c0] : f32, !tile
    }
    gpu.return
  }

  gpu.func @deadCode(%d: f32) kernel {
    gpu.return
  ^dead:
    %itself = memref.cast %itself : memref<f32> to memref<f32>
    autodiff.accumulate %d, %itself[] : f32, memref<f32>
    gpu.return
  }

  // A sum must be in memory before its shadow is read.
  gpu.func @readBack(%n: index, %da: memref<f32>, %dy: memref<?xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %k = %c0 to %n step %c1 {
      %d = autodiff.shadow_load %dy[%k] : memref<?xf32> -> f32
      // expected-remark @below {{is summed over 32 lanes}}
      autodiff.accumulate %d, %da[] : f32, memref<f32>
    }
    gpu.return
  }
}

// -----

// Shadows from different allocations need no test, and so no atomics at all.
// CHECK-LABEL: gpu.func @smooth(
// CHECK-NOT: autodiff.accumulate
// CHECK: gpu.func @smooth_gather(
// CHECK: autodiff.shadow_store
// CHECK-NOT: {{autodiff.accumulate|autodiff.shadow_store}}
// CHECK: gpu.launch_func @kernels::@smooth_gather
// CHECK-NEXT: gpu.launch_func @kernels::@smooth blocks
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @smooth(%dx: memref<?xf32>, %dy: memref<?xf32>) kernel {
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %i = gpu.global_id x
      %j = arith.addi %i, %c1 : index
      %d = autodiff.shadow_load %dy[%i] : memref<?xf32> -> f32
      autodiff.shadow_store %zero, %dy[%i] : f32, memref<?xf32>
      autodiff.accumulate %d, %dx[%i] : f32, memref<?xf32>
      autodiff.accumulate %d, %dx[%j] : f32, memref<?xf32>
      gpu.return
    }
  }
  func.func @launch(%n: index, %dx: memref<?xf32>) {
    %c1 = arith.constant 1 : index
    %dy = gpu.alloc (%n) : memref<?xf32>
    gpu.launch_func @kernels::@smooth blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%dx : memref<?xf32>, %dy : memref<?xf32>)
    return
  }
}
