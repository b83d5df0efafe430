// What becomes of the parameters of a kernel that holds a request.

// RUN: enzyme-mlir-opt %s --autodiff-pipeline | FileCheck %s
// RUN: sed 's/memref<?xi8>/memref<?xf32>/' %s | not enzyme-mlir-opt --autodiff-pipeline 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FLOATS

!row = memref<?xf32>

gpu.module @kernels {
  func.func private @square(%x: !row) {
    %t = gpu.thread_id x
    %v = memref.load %x[%t] : !row
    %w = arith.mulf %v, %v : f32
    memref.store %w, %x[%t] : !row
    return
  }

  func.func private @steps(%x: !row, %n: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %k = %c0 to %n step %c1 {
      func.call @square(%x) : (!row) -> ()
      gpu.barrier
    }
    return
  }

  // CHECK: gpu.func @alone(%{{.*}}: memref<?xf32> {llvm.noalias}, %{{.*}}: memref<?xf32> {llvm.noalias}) kernel
  gpu.func @alone(%x: !row {llvm.noalias}, %dx: !row {llvm.noalias}) kernel {
    autodiff.diff reverse @square(%x, %dx) [dup] -> [] : (!row, !row) -> ()
    gpu.return
  }

  // With `noalias`, LLVM would move accesses across the barriers.
  // CHECK: gpu.func @waits(%{{[^:]*}}: memref<?xf32>, %{{[^:]*}}: memref<?xf32>, %{{[^:]*}}: index, %[[TAPE:[^:]*]]: memref<?xi8>) kernel
  // CHECK: memref.extract_aligned_pointer_as_index %[[TAPE]]
  // CHECK: call @steps.gradient({{.*}}, !llvm.ptr, i64) -> ()
  // FLOATS: :[[@LINE+1]]:{{.*}} error: a tape buffer must be a memref<{{.}}xi8>
  gpu.func @waits(%x: !row {llvm.noalias}, %dx: !row {llvm.noalias}, %n: index,
                  %tape: memref<?xi8> {autodiff.tape_buffer}) kernel {
    autodiff.diff reverse @steps(%x, %dx, %n) [dup, const] -> [] : (!row, !row, index) -> ()
    gpu.return
  }
}
