// RUN: enzyme-mlir-opt %s --autodiff-pipeline --split-input-file --verify-diagnostics=only-expected

func.func @f(%x: memref<f64>, %count: memref<i32>, %y: memref<?xf64>) {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{cannot differentiate this launch in reverse mode, which runs its kernel again}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i32
    // expected-note @+1 {{this result may differ the second time}}
    %slot = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
    %i = arith.index_cast %slot : i32 to index
    %v = memref.load %x[] : memref<f64>
    memref.store %v, %y[%i] : memref<?xf64>
    gpu.terminator
  }
  return
}

func.func @df(%x: memref<f64>, %dx: memref<f64>, %count: memref<i32>, %y: memref<?xf64>, %dy: memref<?xf64>) {
  autodiff.diff reverse @f(%x, %dx, %count, %y, %dy) [dup, const, dup] -> []
      : (memref<f64>, memref<f64>, memref<i32>, memref<?xf64>, memref<?xf64>) -> ()
  return
}

// -----

memref.global "private" @scale : memref<f64> = dense<2.0>

func.func @f(%x: memref<f64>) {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{cannot differentiate the kernel of this launch}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // expected-note @+1 {{it uses a global variable here; make that constant, or pass it as an operand}}
    %scale = memref.get_global @scale : memref<f64>
    %v = memref.load %scale[] : memref<f64>
    memref.store %v, %x[] : memref<f64>
    gpu.terminator
  }
  return
}

func.func @df(%x: memref<f64>, %dx: memref<f64>) {
  autodiff.diff forward @f(%x, %dx) [dup] -> [] : (memref<f64>, memref<f64>) -> ()
  return
}

// -----

func.func @f(%x: !llvm.ptr, %v: f64) {
  %c1 = arith.constant 1 : index
  // expected-error @+2 {{cannot differentiate the kernel of this launch}}
  // expected-note @+1 {{an operand has an unsupported type}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    llvm.store %v, %x : f64, !llvm.ptr
    gpu.terminator
  }
  return
}

func.func @df(%x: !llvm.ptr, %dx: !llvm.ptr, %v: f64) -> f64 {
  %dv = autodiff.diff reverse @f(%x, %dx, %v) [dup, active] -> [] : (!llvm.ptr, !llvm.ptr, f64) -> f64
  return %dv : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %bytes = gpu.alloc host_shared () : memref<8xi8>
  %copy = gpu.alloc host_shared () : memref<8xi8>
  %in = memref.view %bytes[%c0][] : memref<8xi8> to memref<f64>
  %out = memref.view %copy[%c0][] : memref<8xi8> to memref<f64>
  memref.store %x, %in[] : memref<f64>
  // expected-error @+1 {{cannot differentiate 'gpu.memcpy' on these elements}}
  gpu.memcpy %copy, %bytes : memref<8xi8>, memref<8xi8>
  %y = memref.load %out[] : memref<f64>
  return %y : f64
}

func.func @df(%x: f64) -> f64 {
  %dx = autodiff.diff reverse @f(%x, %x) [active] -> [active] : (f64, f64) -> f64
  return %dx : f64
}

// -----

func.func @f(%x: memref<f64>, %y: memref<f64>) {
  gpu.memcpy %y, %x : memref<f64>, memref<f64>
  return
}

func.func @df(%x: memref<f64>, %a: memref<f64>, %b: memref<f64>, %y: memref<f64>) {
  // expected-error @+1 {{a request that uses a GPU cannot have a width; make one for each direction}}
  autodiff.diff forward @f(%y, %x, %a, %b) [const, dup] -> [] {width = 2 : i32}
      : (memref<f64>, memref<f64>, memref<f64>, memref<f64>) -> ()
  return
}

// -----

func.func @f(%x: memref<f64>, %y: memref<f64>) {
  gpu.memcpy %y, %x : memref<f64>, memref<f64>
  return
}

func.func @df(%x: memref<f64>, %y: memref<f64>, %dy: memref<f64>) {
  // expected-error @+1 {{a request that uses a GPU cannot be split}}
  %tape = autodiff.diff reverse @f(%x, %y, %dy) [const, dup] -> [] {split}
      : (memref<f64>, memref<f64>, memref<f64>) -> !llvm.ptr
  return
}

// -----

func.func @f(%x: memref<f64>, %y: memref<f64>) {
  gpu.memcpy %y, %x : memref<f64>, memref<f64>
  return
}

func.func @df(%x: memref<f64>, %y: memref<f64>, %dy: memref<f64>) {
  // expected-error @+1 {{a request that uses a GPU cannot differentiate another request}}
  autodiff.diff reverse @f(%x, %y, %dy) [const, dup] -> [] : (memref<f64>, memref<f64>, memref<f64>) -> ()
  return
}

func.func @ddf(%x: memref<f64>, %dx: memref<f64>, %y: memref<f64>, %dy: memref<f64>) {
  autodiff.diff forward @df(%x, %dx, %y, %dy) [dup, const, const] -> []
      : (memref<f64>, memref<f64>, memref<f64>, memref<f64>) -> ()
  return
}

// -----

// expected-error @+1 {{a request that uses a GPU cannot pass a stream or a token on}}
func.func @f(%after: !gpu.async.token, %x: memref<f64>, %y: memref<f64>) {
  %done = gpu.memcpy async [%after] %y, %x : memref<f64>, memref<f64>
  gpu.wait [%done]
  return
}

func.func @df(%after: !gpu.async.token, %x: memref<f64>, %y: memref<f64>, %dy: memref<f64>) {
  autodiff.diff reverse @f(%after, %x, %y, %dy) [const, const, dup] -> []
      : (!gpu.async.token, memref<f64>, memref<f64>, memref<f64>) -> ()
  return
}

// -----

func.func private @__enzyme_checkpoint(i64)

func.func @f(%x: memref<f64>, %y: memref<f64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %limit = arith.constant 4 : i64
  scf.for %t = %c0 to %n step %c1 {
    // expected-error @+1 {{a request that uses a GPU cannot checkpoint a loop}}
    func.call @__enzyme_checkpoint(%limit) : (i64) -> ()
    gpu.memcpy %y, %x : memref<f64>, memref<f64>
  }
  return
}

func.func @df(%x: memref<f64>, %y: memref<f64>, %dy: memref<f64>, %n: index) {
  autodiff.diff reverse @f(%x, %y, %dy, %n) [const, dup, const] -> []
      : (memref<f64>, memref<f64>, memref<f64>, index) -> ()
  return
}

// -----

func.func @f(%s: f32, %y: memref<f32>) {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{cannot follow the bits of this active float through the GPU}}
  %bits = arith.bitcast %s : f32 to i32
  // expected-note @+1 {{they may get there here}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // expected-note @+1 {{they may become a float again here}}
    %v = arith.bitcast %bits : i32 to f32
    memref.store %v, %y[] : memref<f32>
    gpu.terminator
  }
  return
}

func.func @df(%s: f32, %y: memref<f32>, %dy: memref<f32>) -> f32 {
  %ds = autodiff.diff reverse @f(%s, %y, %dy) [active, dup] -> [] : (f32, memref<f32>, memref<f32>) -> f32
  return %ds : f32
}

// -----

func.func private @random() -> f32 attributes {autodiff.inactive}

func.func @f(%s: f32, %y: memref<f32>) {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{cannot differentiate this launch in reverse mode, which runs its kernel again}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // expected-note @+1 {{this result may differ the second time}}
    %noise = func.call @random() : () -> f32
    %v = arith.mulf %s, %noise : f32
    memref.store %v, %y[] : memref<f32>
    gpu.terminator
  }
  return
}

func.func @df(%s: f32, %y: memref<f32>, %dy: memref<f32>) -> f32 {
  %ds = autodiff.diff reverse @f(%s, %y, %dy) [active, dup] -> [] : (f32, memref<f32>, memref<f32>) -> f32
  return %ds : f32
}
