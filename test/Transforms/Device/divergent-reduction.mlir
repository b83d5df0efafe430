// The shuffles of a reduction need all threads, and some may have left the loop.

// RUN: not enzyme-mlir-opt %s --autodiff-to-nvvm 2>&1 | FileCheck %s
// RUN: sed 's/gpu.thread_id/gpu.block_id/' %s | enzyme-mlir-opt --autodiff-to-nvvm -o /dev/null

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @sums(%x: memref<?xf32>, %n: index) kernel {
      %first = gpu.thread_id x
      %stride = gpu.block_dim x
      scf.for %i = %first to %n step %stride {
        %v = memref.load %x[%i] : memref<?xf32>
        // CHECK: :[[@LINE+1]]:{{.*}} error: {{.*}} mark it 'uniform' if they do, or else move it out of the branch or loop
        %sum = gpu.subgroup_reduce add %v : (f32) -> f32
        memref.store %sum, %x[%i] : memref<?xf32>
      }
      gpu.return
    }
  }
}
