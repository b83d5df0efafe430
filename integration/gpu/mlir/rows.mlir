// Blocks stride over rows, with loops that the reverse sweep replays: a running maximum, an
// uncounted loop, for which the host could size no buffer, and the loop over rows itself.
// RUN: %probe-gpu

module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @rows(%x: memref<?xf64>, %y: memref<?xf64>, %n: index, %rows: index)
      workgroup(%first: memref<1xf64, #gpu.address_space<workgroup>>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f64
    %one = arith.constant 1.0 : f64
    %ten = arith.constant 10.0 : f64
    %t = gpu.thread_id x
    %threads = gpu.block_dim x
    %block = gpu.block_id x
    %blocks = gpu.grid_dim x
    %isFirst = arith.cmpi eq, %t, %c0 : index
    scf.for %row = %block to %rows step %blocks {
      %start = arith.muli %row, %n : index
      %own = scf.for %j = %t to %n step %threads iter_args(%sofar = %zero) -> f64 {
        %at = arith.addi %start, %j : index
        %v = memref.load %x[%at] : memref<?xf64>
        %next = arith.maxnumf %sofar, %v : f64
        scf.yield %next : f64
      }
      %most = gpu.all_reduce maxnumf %own uniform {} : (f64) -> f64
      scf.if %isFirst {
        %total, %count = scf.while (%sum = %most, %k = %c0) : (f64, index) -> (f64, index) {
          %more = arith.cmpf olt, %sum, %ten : f64
          scf.condition(%more) %sum, %k : f64, index
        } do {
        ^bb0(%sum: f64, %k: index):
          %j = arith.remui %k, %n : index
          %v = memref.load %x[%j] : memref<?xf64>
          %product = arith.mulf %sum, %v : f64
          %wave = math.sin %product : f64
          %term = math.fma %wave, %wave, %one : f64
          %next = arith.addf %sum, %term : f64
          %after = arith.addi %k, %c1 : index
          scf.yield %next, %after : f64, index
        }
        memref.store %total, %first[%c0] : memref<1xf64, #gpu.address_space<workgroup>>
      }
      gpu.barrier
      %scale = memref.load %first[%c0] : memref<1xf64, #gpu.address_space<workgroup>>
      gpu.barrier
      scf.for %j = %t to %n step %threads {
        %at = arith.addi %start, %j : index
        %v = memref.load %x[%at] : memref<?xf64>
        %w = arith.divf %v, %scale : f64
        memref.store %w, %y[%at] : memref<?xf64>
      }
    }
    gpu.return
  }
}

func.func @f(%ha: memref<?xf64>, %hb: memref<?xf64>, %hy: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %hb, %c0 : memref<?xf64>
  %size = memref.dim %ha, %c0 : memref<?xf64>
  %rows = arith.divui %size, %n : index
  %x = call @upload(%ha) : (memref<?xf64>) -> memref<?xf64>
  %y = call @upload(%hy) : (memref<?xf64>) -> memref<?xf64>
  gpu.launch_func @kernels::@rows blocks in (%c2, %c1, %c1) threads in (%c3, %c1, %c1)
      args(%x : memref<?xf64>, %y : memref<?xf64>, %n : index, %rows : index)
  call @download(%x, %ha) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%y, %hy) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %size = arith.constant 35 : i32
  %n = arith.constant 7 : i32
  %status = call @probe(%size, %n, %size) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
