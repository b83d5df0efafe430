// RUN: %check-mlir %s
// Rules on memrefs. Each function goes through @opaque, so only its rule can
// differentiate it.

!view = memref<?xf64, strided<[?], offset: ?>>

func.func @dot(%a: !view, %b: !view) -> f64
    attributes {autodiff.tangent_rule = @dot_tangent, autodiff.reverse_rule = @dot_reverse} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %a, %c0 : !view
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) -> f64 {
    %x = memref.load %a[%i] : !view
    %y = memref.load %b[%i] : !view
    %next = math.fma %x, %y, %total : f64
    scf.yield %next : f64
  }
  %hidden = call @opaque(%sum) : (f64) -> f64
  return %hidden : f64
}
func.func @dot_tangent(%a: !view, %da: !view, %b: !view, %db: !view) -> (f64, f64) {
  %y = call @dot(%a, %b) : (!view, !view) -> f64
  %left = call @dot(%da, %b) : (!view, !view) -> f64
  %right = call @dot(%a, %db) : (!view, !view) -> f64
  %dy = arith.addf %left, %right : f64
  return %y, %dy : f64, f64
}
func.func @add_scaled(%to: !view, %factor: f64, %from: !view) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %to, %c0 : !view
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %from[%i] : !view
    %old = memref.load %to[%i] : !view
    %new = math.fma %factor, %x, %old : f64
    memref.store %new, %to[%i] : !view
  }
  return
}
func.func @dot_reverse(%a: !view, %da: !view, %b: !view, %db: !view, %seed: f64) {
  call @add_scaled(%da, %seed, %b) : (!view, f64, !view) -> ()
  call @add_scaled(%db, %seed, %a) : (!view, f64, !view) -> ()
  return
}

// Stores x, 2x.
func.func @fill(%m: !view, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %twice = arith.addf %x, %x : f64
  memref.store %x, %m[%c0] : !view
  memref.store %twice, %m[%c1] : !view
  return
}

memref.global "private" constant @table : memref<4xf64> = dense<[3.0, 0.0, 4.0, 0.0]>

// Yields 3, 4.
func.func @weights() -> !view {
  %all = memref.get_global @table : memref<4xf64>
  %even = memref.subview %all[0] [2] [2] : memref<4xf64> to memref<2xf64, strided<[2]>>
  %view = memref.cast %even : memref<2xf64, strided<[2]>> to !view
  return %view : !view
}

// Constant memory is lent a shadow.
// EXPECT: @weighted(2, 0) is 22 with slope 11
func.func @weighted(%x: f64, %n: index) -> f64 {
  %slot = memref.alloca() : memref<2xf64>
  %m = memref.cast %slot : memref<2xf64> to !view
  call @fill(%m, %x) : (!view, f64) -> ()
  %w = call @weights() : () -> !view
  %y = call @dot(%m, %w) : (!view, !view) -> f64
  return %y : f64
}

// Also where it is only sometimes constant.
// EXPECT: @sometimes(2, 0) is 22 with slope 11
// EXPECT: @sometimes(2, 1) is 20 with slope 20
func.func @sometimes(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %slot = memref.alloca() : memref<2xf64>
  %m = memref.cast %slot : memref<2xf64> to !view
  call @fill(%m, %x) : (!view, f64) -> ()
  %w = call @weights() : () -> !view
  %none = arith.cmpi eq, %n, %c0 : index
  %other = arith.select %none, %w, %m : !view
  %y = call @dot(%m, %other) : (!view, !view) -> f64
  return %y : f64
}

// The reverse rule reads memory that each iteration overwrites: 125 x^4.
// EXPECT: @overwritten(2, 2) is 2000 with slope 4000
func.func @overwritten(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %slot = memref.alloca() : memref<2xf64>
  %m = memref.cast %slot : memref<2xf64> to !view
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> f64 {
    func.call @fill(%m, %v) : (!view, f64) -> ()
    %next = func.call @dot(%m, %m) : (!view, !view) -> f64
    scf.yield %next : f64
  }
  return %y : f64
}

// The same in a frame that is gone by then.
func.func @in_frame(%x: f64) -> f64 attributes {no_inline} {
  %slot = memref.alloca() : memref<2xf64>
  %m = memref.cast %slot : memref<2xf64> to !view
  call @fill(%m, %x) : (!view, f64) -> ()
  %y = call @dot(%m, %m) : (!view, !view) -> f64
  return %y : f64
}
// EXPECT: @gone(2, 0) is 2000 with slope 4000
func.func @gone(%x: f64, %n: index) -> f64 {
  %first = call @in_frame(%x) : (f64) -> f64
  %y = call @in_frame(%first) : (f64) -> f64
  return %y : f64
}

// Squares m[at[0]] in place. A memref of integers has no shadow.
func.func @square(%m: !view, %at: memref<1xindex>) attributes {
    autodiff.tangent_rule = @square_tangent, autodiff.forward_rule = @square_forward,
    autodiff.reverse_rule = @square_reverse} {
  %c0 = arith.constant 0 : index
  %i = memref.load %at[%c0] : memref<1xindex>
  %x = memref.load %m[%i] : !view
  %hidden = call @opaque(%x) : (f64) -> f64
  %y = arith.mulf %hidden, %hidden : f64
  memref.store %y, %m[%i] : !view
  return
}
func.func @square_forward(%m: !view, %dm: !view, %at: memref<1xindex>) -> f64 {
  %c0 = arith.constant 0 : index
  %i = memref.load %at[%c0] : memref<1xindex>
  %x = memref.load %m[%i] : !view
  call @square(%m, %at) : (!view, memref<1xindex>) -> ()
  return %x : f64
}
func.func @square_reverse(%m: !view, %dm: !view, %at: memref<1xindex>, %x: f64) {
  %c0 = arith.constant 0 : index
  %i = memref.load %at[%c0] : memref<1xindex>
  %slope = arith.addf %x, %x : f64
  %d = memref.load %dm[%i] : !view
  %scaled = arith.mulf %slope, %d : f64
  memref.store %scaled, %dm[%i] : !view
  return
}
func.func @square_tangent(%m: !view, %dm: !view, %at: memref<1xindex>) {
  %x = call @square_forward(%m, %dm, %at) : (!view, !view, memref<1xindex>) -> f64
  call @square_reverse(%m, %dm, %at, %x) : (!view, !view, memref<1xindex>, f64) -> ()
  return
}

// 3 x^2 + 16 x^2 once both entries are squared.
// EXPECT: @in_place(3, 2) is 171 with slope 114
// EXPECT: @in_place(3, 1) is 51 with slope 26
func.func @in_place(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %slot = memref.alloca() : memref<2xf64>
  %at = memref.alloca() : memref<1xindex>
  %m = memref.cast %slot : memref<2xf64> to !view
  call @fill(%m, %x) : (!view, f64) -> ()
  scf.for %i = %c0 to %n step %c1 {
    memref.store %i, %at[%c0] : memref<1xindex>
    func.call @square(%m, %at) : (!view, memref<1xindex>) -> ()
  }
  %w = call @weights() : () -> !view
  %y = call @dot(%m, %w) : (!view, !view) -> f64
  return %y : f64
}

// Returns new memory that holds x^2.
func.func @boxed(%x: f64) -> memref<f64> attributes {
    autodiff.tangent_rule = @boxed_tangent, autodiff.forward_rule = @boxed_forward,
    autodiff.reverse_rule = @boxed_reverse} {
  %hidden = call @opaque(%x) : (f64) -> f64
  %y = arith.mulf %hidden, %hidden : f64
  %box = call @box(%y) : (f64) -> memref<f64>
  return %box : memref<f64>
}
func.func @box(%x: f64) -> memref<f64> {
  %box = memref.alloc() : memref<f64>
  memref.store %x, %box[] : memref<f64>
  return %box : memref<f64>
}
func.func @boxed_tangent(%x: f64, %dx: f64) -> (memref<f64>, memref<f64>) {
  %y = call @boxed(%x) : (f64) -> memref<f64>
  %slope = arith.addf %x, %x : f64
  %tangent = arith.mulf %slope, %dx : f64
  %dy = call @box(%tangent) : (f64) -> memref<f64>
  return %y, %dy : memref<f64>, memref<f64>
}
func.func @boxed_forward(%x: f64) -> (memref<f64>, memref<f64>) {
  %zero = arith.constant 0.0 : f64
  %y = call @boxed(%x) : (f64) -> memref<f64>
  %dy = call @box(%zero) : (f64) -> memref<f64>
  return %y, %dy : memref<f64>, memref<f64>
}
func.func @boxed_reverse(%x: f64, %dy: memref<f64>) -> f64 {
  %seed = memref.load %dy[] : memref<f64>
  %slope = arith.addf %x, %x : f64
  %dx = arith.mulf %slope, %seed : f64
  return %dx : f64
}

// EXPECT: @boxes(2, 3) is 256 with slope 1024
func.func @boxes(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> f64 {
    %box = func.call @boxed(%v) : (f64) -> memref<f64>
    %next = memref.load %box[] : memref<f64>
    memref.dealloc %box : memref<f64>
    scf.yield %next : f64
  }
  return %y : f64
}

// A result may be a view of an argument.
func.func @tail(%m: !view, %x: f64) -> (!view, f64) attributes {
    autodiff.tangent_rule = @tail_tangent, autodiff.forward_rule = @tail_forward,
    autodiff.reverse_rule = @tail_reverse} {
  %rest = memref.subview %m[1] [1] [1] : !view to memref<1xf64, strided<[?], offset: ?>>
  %view = memref.cast %rest : memref<1xf64, strided<[?], offset: ?>> to !view
  %hidden = call @opaque(%x) : (f64) -> f64
  return %view, %hidden : !view, f64
}
func.func @tail_forward(%m: !view, %dm: !view, %x: f64) -> (!view, !view, f64) {
  %y:2 = call @tail(%m, %x) : (!view, f64) -> (!view, f64)
  %dy:2 = call @tail(%dm, %x) : (!view, f64) -> (!view, f64)
  return %y#0, %dy#0, %y#1 : !view, !view, f64
}
func.func @tail_tangent(%m: !view, %dm: !view, %x: f64, %dx: f64) -> (!view, !view, f64, f64) {
  %y:3 = call @tail_forward(%m, %dm, %x) : (!view, !view, f64) -> (!view, !view, f64)
  return %y#0, %y#1, %y#2, %dx : !view, !view, f64, f64
}
func.func @tail_reverse(%m: !view, %dm: !view, %x: f64, %dy: !view, %seed: f64) -> f64 {
  return %seed : f64
}

// EXPECT: @tails(3, 0) is 18 with slope 12
func.func @tails(%x: f64, %n: index) -> f64 {
  %slot = memref.alloca() : memref<2xf64>
  %m = memref.cast %slot : memref<2xf64> to !view
  call @fill(%m, %x) : (!view, f64) -> ()
  %rest:2 = call @tail(%m, %x) : (!view, f64) -> (!view, f64)
  %last = memref.load %rest#0[%n] : !view
  %y = arith.mulf %last, %rest#1 : f64
  return %y : f64
}

// Returns new memory, although it is given constant memory.
func.func @scaled(%w: !view, %x: f64) -> memref<f64> attributes {
    autodiff.tangent_rule = @scaled_tangent, autodiff.forward_rule = @scaled_forward,
    autodiff.reverse_rule = @scaled_reverse} {
  %y = call @times_norm(%w, %x) : (!view, f64) -> f64
  %box = call @box(%y) : (f64) -> memref<f64>
  return %box : memref<f64>
}
func.func @times_norm(%w: !view, %x: f64) -> f64 {
  %norm = call @dot(%w, %w) : (!view, !view) -> f64
  %y = arith.mulf %norm, %x : f64
  return %y : f64
}
func.func @scaled_tangent(%w: !view, %dw: !view, %x: f64, %dx: f64) -> (memref<f64>, memref<f64>) {
  %y = call @scaled(%w, %x) : (!view, f64) -> memref<f64>
  %dy = call @scaled(%w, %dx) : (!view, f64) -> memref<f64>
  return %y, %dy : memref<f64>, memref<f64>
}
func.func @scaled_forward(%w: !view, %dw: !view, %x: f64) -> (memref<f64>, memref<f64>) {
  %zero = arith.constant 0.0 : f64
  %y:2 = call @scaled_tangent(%w, %dw, %x, %zero)
      : (!view, !view, f64, f64) -> (memref<f64>, memref<f64>)
  return %y#0, %y#1 : memref<f64>, memref<f64>
}
func.func @scaled_reverse(%w: !view, %dw: !view, %x: f64, %dy: memref<f64>) -> f64 {
  %seed = memref.load %dy[] : memref<f64>
  %dx = call @times_norm(%w, %seed) : (!view, f64) -> f64
  return %dx : f64
}

// EXPECT: @from_constants(2, 2) is 1250 with slope 625
func.func @from_constants(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = call @weights() : () -> !view
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> f64 {
    %box = func.call @scaled(%w, %v) : (!view, f64) -> memref<f64>
    %next = memref.load %box[] : memref<f64>
    memref.dealloc %box : memref<f64>
    scf.yield %next : f64
  }
  return %y : f64
}

// The other modes: directions that share memory, and a tape that outlives it.
func.func @norm(%m: !view) -> f64 {
  %y = call @dot(%m, %m) : (!view, !view) -> f64
  return %y : f64
}

func.func @check_modes(%x: f64, %n: index) attributes {autodiff.inactive} {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %value = arith.constant 171.0 : f64
  %slope = arith.constant 114.0 : f64
  %twice = arith.constant 228.0 : f64
  %r:3 = autodiff.diff reverse @in_place(%x, %n, %one, %two) [active, const] -> [active]
      {with_primal, width = 2 : i32} : (f64, index, f64, f64) -> (f64, f64, f64)
  %f:3 = autodiff.diff forward @in_place(%x, %one, %two, %n) [dup, const] -> [dup]
      {with_primal, width = 2 : i32} : (f64, f64, f64, index) -> (f64, f64, f64)
  call @expect(%r#0, %value) : (f64, f64) -> ()
  call @expect(%r#1, %slope) : (f64, f64) -> ()
  call @expect(%r#2, %twice) : (f64, f64) -> ()
  call @expect(%f#0, %value) : (f64, f64) -> ()
  call @expect(%f#1, %slope) : (f64, f64) -> ()
  call @expect(%f#2, %twice) : (f64, f64) -> ()

  %slot = memref.alloca() : memref<2xf64>
  %shadow = memref.alloca() : memref<2xf64>
  %m = memref.cast %slot : memref<2xf64> to !view
  %dm = memref.cast %shadow : memref<2xf64> to !view
  call @fill(%m, %x) : (!view, f64) -> ()
  call @fill(%dm, %zero) : (!view, f64) -> ()
  %tape = autodiff.diff reverse @norm(%m, %dm) [dup] -> [active] {split}
      : (!view, !view) -> !llvm.ptr
  call @fill(%m, %one) : (!view, f64) -> ()
  autodiff.sweep %tape(%dm, %one) {keep} : (!view, f64) -> ()
  autodiff.sweep %tape(%dm, %two) : (!view, f64) -> ()
  %gradient = memref.load %dm[%c1] : !view
  %expected = arith.constant 36.0 : f64
  call @expect(%gradient, %expected) : (f64, f64) -> ()
  return
}

// EXPECT: @other_modes(3, 2) is 3 with slope 1
func.func @other_modes(%x: f64, %n: index) -> f64 {
  call @check_modes(%x, %n) : (f64, index) -> ()
  return %x : f64
}
