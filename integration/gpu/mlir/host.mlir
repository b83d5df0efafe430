// The host code around launches.
// RUN: %probe-gpu

module attributes {gpu.container_module} {

gpu.module @kernels {
  gpu.func @multiply(%out: memref<?xf64>, %p: memref<?xf64>, %q: memref<?xf64>) kernel {
    %i = gpu.global_id x
    %x = memref.load %p[%i] : memref<?xf64>
    %y = memref.load %q[%i] : memref<?xf64>
    %product = arith.mulf %x, %y : f64
    memref.store %product, %out[%i] : memref<?xf64>
    gpu.return
  }
}

func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  // Tokens, also through a loop, with a buffer for each iteration.
  %t0 = gpu.wait async
  %da, %t1 = gpu.alloc async [%t0] (%c8) : memref<?xf64>
  %t2 = gpu.memcpy async [%t1] %da, %a : memref<?xf64>, memref<?xf64>
  %s = memref.load %b[%c1] : memref<?xf64>
  %t3 = scf.for %k = %c0 to %c2 step %c1 iter_args(%t = %t2) -> !gpu.async.token {
    %scratch, %u0 = gpu.alloc async [%t] (%c8) : memref<?xf64>
    %u1 = gpu.memset async [%u0] %scratch, %s : memref<?xf64>, f64
    %u2 = gpu.launch_func async [%u1] @kernels::@multiply
        blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%da : memref<?xf64>, %da : memref<?xf64>, %scratch : memref<?xf64>)
    %u3 = gpu.dealloc async [%u2] %scratch : memref<?xf64>
    scf.yield %u3 : !gpu.async.token
  }
  gpu.wait [%t3]

  // Memory that both sides use. One factor has a shadow only in one iteration.
  %shared = gpu.alloc host_shared (%c8) : memref<?xf64>
  memref.copy %y, %shared : memref<?xf64> to memref<?xf64>
  %unranked = memref.cast %b : memref<?xf64> to memref<*xf64>
  gpu.host_register %unranked : memref<*xf64>
  %constant = gpu.alloc(%c8) : memref<?xf64>
  %half = arith.constant 0.5 : f64
  gpu.memset %constant, %half : memref<?xf64>, f64
  scf.for %k = %c0 to %c2 step %c1 {
    %first = arith.cmpi eq, %k, %c0 : index
    %factor = arith.select %first, %b, %constant : memref<?xf64>
    gpu.launch_func @kernels::@multiply blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%shared : memref<?xf64>, %factor : memref<?xf64>, %shared : memref<?xf64>)
  }
  gpu.launch_func @kernels::@multiply blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%b : memref<?xf64>, %b : memref<?xf64>, %da : memref<?xf64>)
  gpu.host_unregister %unranked : memref<*xf64>

  // An update in place, through a view that runs backwards.
  %back = arith.constant -2 : index
  %c7 = arith.constant 7 : index
  %odd = memref.reinterpret_cast %da to offset: [%c7], sizes: [4], strides: [%back]
      : memref<?xf64> to memref<4xf64, strided<[?], offset: ?>>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %old = memref.load %odd[%tx] : memref<4xf64, strided<[?], offset: ?>>
    %other = memref.load %shared[%tx] : memref<?xf64>
    %sine = math.sin %old : f64
    %new = math.fma %sine, %other, %old : f64
    memref.store %new, %odd[%tx] : memref<4xf64, strided<[?], offset: ?>>
    gpu.terminator
  }

  // Copies and fills end the derivative of what they overwrite.
  gpu.memcpy %y, %da : memref<?xf64>, memref<?xf64>
  gpu.memset %da, %half : memref<?xf64>, f64
  gpu.launch_func @kernels::@multiply blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%shared : memref<?xf64>, %shared : memref<?xf64>, %da : memref<?xf64>)
  gpu.memcpy %da, %shared : memref<?xf64>, memref<?xf64>
  gpu.dealloc %shared : memref<?xf64>
  gpu.dealloc %constant : memref<?xf64>
  call @download(%da, %a) : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @main() -> i32 {
  %a = arith.constant 8 : i32
  %b = arith.constant 8 : i32
  %y = arith.constant 8 : i32
  %status = call @probe(%a, %b, %y) : (i32, i32, i32) -> i32
  return %status : i32
}

// INCLUDE probe.mlir
}
