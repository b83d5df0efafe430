// Memrefs that a function allocates, views, copies and frees, in both modes.
// RUN: %check-mlir %s

// Sets v[i] to x^(i + 1).
func.func private @fillPowers(%v: memref<?xf64>, %x: f64) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %v, %c0 : memref<?xf64>
  memref.store %x, %v[%c0] : memref<?xf64>
  scf.for %i = %c1 to %n step %c1 {
    %before = arith.subi %i, %c1 : index
    %previous = memref.load %v[%before] : memref<?xf64>
    %next = arith.mulf %previous, %x : f64
    memref.store %next, %v[%i] : memref<?xf64>
  }
  return
}

// x^(2 n), from a buffer that is freed before the reverse sweep.
// EXPECT: @heap(2, 3) is 64 with slope 192
func.func @heap(%x: f64, %n: index) -> f64 {
  %c1 = arith.constant 1 : index
  %v = memref.alloc(%n) : memref<?xf64>
  call @fillPowers(%v, %x) : (memref<?xf64>, f64) -> ()
  %last = arith.subi %n, %c1 : index
  %p = memref.load %v[%last] : memref<?xf64>
  memref.dealloc %v : memref<?xf64>
  %square = arith.mulf %p, %p : f64
  return %square : f64
}

// x^2 + x^4 + ... + x^(2 n), with a new buffer for each term.
// EXPECT: @heapInLoop(2, 3) is 84 with slope 228
func.func @heapInLoop(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %size = arith.addi %i, %c1 : index
    %term = func.call @heap(%x, %size) : (f64, index) -> f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// x^(n + 1) times x^(2 n + 2): the copy keeps what the original loses.
// EXPECT: @copied(2, 1) is 64 with slope 192
func.func @copied(%x: f64, %n: index) -> f64 {
  %original = memref.alloca() : memref<4xf64>
  %copy = memref.alloca() : memref<4xf64>
  %dynamic = memref.cast %original : memref<4xf64> to memref<?xf64>
  call @fillPowers(%dynamic, %x) : (memref<?xf64>, f64) -> ()
  memref.copy %original, %copy : memref<4xf64> to memref<4xf64>
  %square = arith.mulf %x, %x : f64
  call @fillPowers(%dynamic, %square) : (memref<?xf64>, f64) -> ()
  %a = memref.load %copy[%n] : memref<4xf64>
  %b = memref.load %original[%n] : memref<4xf64>
  %product = arith.mulf %a, %b : f64
  return %product : f64
}

// x^(2 n + 2) times x^(2 n + 2), through a strided view and a copy of it.
// EXPECT: @viewed(2, 1) is 256 with slope 1024
func.func @viewed(%x: f64, %n: index) -> f64 {
  %c8 = arith.constant 8 : index
  %v = memref.alloc(%c8) : memref<?xf64>
  call @fillPowers(%v, %x) : (memref<?xf64>, f64) -> ()
  %odd = memref.subview %v[1] [4] [2] : memref<?xf64> to memref<4xf64, strided<[2], offset: 1>>
  %dense = memref.alloca() : memref<4xf64>
  memref.copy %odd, %dense : memref<4xf64, strided<[2], offset: 1>> to memref<4xf64>
  %a = memref.load %odd[%n] : memref<4xf64, strided<[2], offset: 1>>
  %b = memref.load %dense[%n] : memref<4xf64>
  memref.dealloc %v : memref<?xf64>
  %product = arith.mulf %a, %b : f64
  return %product : f64
}

// x^(2^n), squared from one buffer into the other as they change places.
// EXPECT: @swapped(2, 2) is 16 with slope 32
// EXPECT: @swapped(2, 3) is 256 with slope 1024
func.func @swapped(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloca() : memref<f64>
  %second = memref.alloca() : memref<f64>
  memref.store %x, %first[] : memref<f64>
  %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%from = %first, %to = %second)
      -> (memref<f64>, memref<f64>) {
    %v = memref.load %from[] : memref<f64>
    %square = arith.mulf %v, %v : f64
    memref.store %square, %to[] : memref<f64>
    scf.yield %to, %from : memref<f64>, memref<f64>
  }
  %r = memref.load %last#0[] : memref<f64>
  return %r : f64
}

memref.global "private" constant @primes : memref<4xf64> = dense<[2.0, 3.0, 5.0, 7.0]>
memref.global "private" @powers : memref<4xf64> = dense<0.0>

// primes[n] x^(n + 1).
// EXPECT: @globals(2, 2) is 40 with slope 60
// EXPECT: @globals(3, 1) is 27 with slope 18
func.func @globals(%x: f64, %n: index) -> f64 {
  %primes = memref.get_global @primes : memref<4xf64>
  %powers = memref.get_global @powers : memref<4xf64>
  %dynamic = memref.cast %powers : memref<4xf64> to memref<?xf64>
  call @fillPowers(%dynamic, %x) : (memref<?xf64>, f64) -> ()
  %a = memref.load %primes[%n] : memref<4xf64>
  %b = memref.load %powers[%n] : memref<4xf64>
  %product = arith.mulf %a, %b : f64
  return %product : f64
}
