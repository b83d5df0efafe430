// The length of each row is in memory, so the host needs a limit on it.

// RUN: enzyme-mlir-opt %s --autodiff-pipeline | FileCheck %s
// RUN: sed 's/arith.minsi/arith.maxsi/' %s | not enzyme-mlir-opt --autodiff-pipeline 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNLIMITED

// CHECK: gpu.func @gradient({{.*}}: memref<?xi8>) kernel
// CHECK: func.func @launch
// CHECK: %[[BUFFER:.*]] = gpu.alloc
// CHECK-NEXT: gpu.launch_func {{.*}} %[[BUFFER]] :
// CHECK-NEXT: gpu.dealloc %[[BUFFER]]

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @row(%x: memref<?xf32>, %lengths: memref<?xindex>, %limit: index) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1.0 : f32
      %i = gpu.global_id x
      %length = memref.load %lengths[%i] : memref<?xindex>
      %count = arith.minsi %length, %limit : index
      // UNLIMITED: :[[@LINE+1]]:{{.*}} error: the tape of this loop has no constant bound{{.*}} for it; limit the count by an operand
      %product = scf.for %k = %c0 to %count step %c1 iter_args(%sofar = %one) -> f32 {
        %factor = memref.load %x[%k] : memref<?xf32>
        %next = arith.mulf %sofar, %factor : f32
        scf.yield %next : f32
      }
      memref.store %one, %x[%i] : memref<?xf32>
      return %product : f32
    }

    gpu.func @gradient(%x: memref<?xf32>, %dx: memref<?xf32>, %lengths: memref<?xindex>, %limit: index) kernel {
      %seed = arith.constant 1.0 : f32
      autodiff.diff reverse @row(%x, %dx, %lengths, %limit, %seed) [dup, const, const] -> [active]
          : (memref<?xf32>, memref<?xf32>, memref<?xindex>, index, f32) -> ()
      gpu.return
    }
  }

  func.func @launch(%x: memref<?xf32>, %dx: memref<?xf32>, %lengths: memref<?xindex>, %limit: index) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    gpu.launch_func @kernels::@gradient blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%x : memref<?xf32>, %dx : memref<?xf32>, %lengths : memref<?xindex>, %limit : index)
    return
  }
}
