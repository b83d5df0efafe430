// Three steps of D2Q9 on a periodic grid of 3 by 4, between two buffers. The
// rate of relaxation is active.
// RUN: %probe-gpu

module attributes {gpu.container_module} {

gpu.module @kernels {
  memref.global "private" constant @weights : memref<3xf64> =
      dense<[0.16666666666666666, 0.66666666666666663, 0.16666666666666666]>

  // Direction q has the velocity (q % 3 - 1, q / 3 - 1).
  func.func private @speed(%digit: index) -> f64 {
    %one = arith.constant 1.0 : f64
    %integer = arith.index_cast %digit : index to i32
    %float = arith.sitofp %integer : i32 to f64
    %speed = arith.subf %float, %one : f64
    return %speed : f64
  }

  // The cell before %at, along an axis of %size cells.
  func.func private @upstream(%at: index, %digit: index, %size: index) -> index {
    %before = affine.apply affine_map<(at, digit)[size] -> (at + size + 1 - digit)>(%at, %digit)[%size]
    %wrapped = arith.remui %before, %size : index
    return %wrapped : index
  }

  gpu.func @step(%from: memref<9x3x4xf64>, %to: memref<9x3x4xf64>, %omega: f64)
      private(%f : memref<9xf64, #gpu.address_space<private>>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c9 = arith.constant 9 : index
    %zero = arith.constant 0.0 : f64
    %one = arith.constant 1.0 : f64
    %linear = arith.constant 3.0 : f64
    %quadratic = arith.constant 4.5 : f64
    %kinetic = arith.constant -1.5 : f64
    %weights = memref.get_global @weights : memref<3xf64>
    %x = gpu.global_id x
    %y = gpu.global_id y
    %rho, %px, %py = scf.for %q = %c0 to %c9 step %c1
        iter_args(%mass = %zero, %sumX = %zero, %sumY = %zero) -> (f64, f64, f64) {
      %qx = arith.remui %q, %c3 : index
      %qy = arith.divui %q, %c3 : index
      %column = func.call @upstream(%x, %qx, %c4) : (index, index, index) -> index
      %row = func.call @upstream(%y, %qy, %c3) : (index, index, index) -> index
      %v = memref.load %from[%q, %row, %column] : memref<9x3x4xf64>
      memref.store %v, %f[%q] : memref<9xf64, #gpu.address_space<private>>
      %ex = func.call @speed(%qx) : (index) -> f64
      %ey = func.call @speed(%qy) : (index) -> f64
      %nextMass = arith.addf %mass, %v : f64
      %nextX = math.fma %ex, %v, %sumX : f64
      %nextY = math.fma %ey, %v, %sumY : f64
      scf.yield %nextMass, %nextX, %nextY : f64, f64, f64
    }
    %ux = arith.divf %px, %rho : f64
    %uy = arith.divf %py, %rho : f64
    %uxx = arith.mulf %ux, %ux : f64
    %uu = math.fma %uy, %uy, %uxx : f64
    %base = math.fma %kinetic, %uu, %one : f64
    scf.for %q = %c0 to %c9 step %c1 {
      %qx = arith.remui %q, %c3 : index
      %qy = arith.divui %q, %c3 : index
      %ex = func.call @speed(%qx) : (index) -> f64
      %ey = func.call @speed(%qy) : (index) -> f64
      %eux = arith.mulf %ex, %ux : f64
      %eu = math.fma %ey, %uy, %eux : f64
      %slope = math.fma %quadratic, %eu, %linear : f64
      %shape = math.fma %slope, %eu, %base : f64
      %wx = memref.load %weights[%qx] : memref<3xf64>
      %wy = memref.load %weights[%qy] : memref<3xf64>
      %w = arith.mulf %wx, %wy : f64
      %share = arith.mulf %w, %rho : f64
      %equilibrium = arith.mulf %share, %shape : f64
      %v = memref.load %f[%q] : memref<9xf64, #gpu.address_space<private>>
      %gap = arith.subf %equilibrium, %v : f64
      %relaxed = math.fma %omega, %gap, %v : f64
      memref.store %relaxed, %to[%q, %y, %x] : memref<9x3x4xf64>
    }
    gpu.return
  }
}

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %omega = memref.load %b[%c0] : memref<?xf64>
  %da = call @upload(%a) : (memref<?xf64>) -> memref<?xf64>
  %dy = call @upload(%y) : (memref<?xf64>) -> memref<?xf64>
  %even = memref.reinterpret_cast %da to offset: [0], sizes: [9, 3, 4], strides: [12, 4, 1]
      : memref<?xf64> to memref<9x3x4xf64>
  %odd = memref.reinterpret_cast %dy to offset: [0], sizes: [9, 3, 4], strides: [12, 4, 1]
      : memref<?xf64> to memref<9x3x4xf64>
  %last:2 = scf.for %t = %c0 to %c3 step %c1 iter_args(%from = %even, %to = %odd)
      -> (memref<9x3x4xf64>, memref<9x3x4xf64>) {
    gpu.launch_func @kernels::@step blocks in (%c2, %c1, %c1) threads in (%c2, %c3, %c1)
        args(%from : memref<9x3x4xf64>, %to : memref<9x3x4xf64>, %omega : f64)
    scf.yield %to, %from : memref<9x3x4xf64>, memref<9x3x4xf64>
  }
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  call @download(%dy, %y) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 108 : i32
  %b = arith.constant 1 : i32
  %y = arith.constant 108 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
