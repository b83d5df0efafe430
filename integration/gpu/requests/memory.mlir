// Requests whose threads meet in memory.
// RUN: %python %S/../Inputs/requests.py %s > %t.mlir
// RUN: %check-gpu %t.mlir -- %S/../Inputs/requests.c

memref.global "private" @shared : memref<64xf64, #gpu.address_space<workgroup>>

// All threads read x[0], and many read one other element.
func.func @gather(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %i = gpu.global_id x
  %j = arith.remui %i, %c5 : index
  %a = memref.load %x[%c0] : !array
  %b = memref.load %x[%j] : !array
  %p = arith.mulf %a, %b : f64
  memref.store %p, %y[%i] : !array
  return
}

func.func private @wait() attributes {no_inline} {
  gpu.barrier
  return
}

// Each step overwrites what a neighbour has read. The indices of one thread
// never meet, and the barriers hide in a call.
func.func @in_place(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c60 = arith.constant 60 : index
  %t = gpu.thread_id x
  %i = gpu.global_id x
  %inside = arith.cmpi ult, %t, %c60 : index
  scf.for %k = %c0 to %c3 step %c1 {
    %here = arith.addi %i, %k : index
    %next = arith.addi %here, %c1 : index
    %v = scf.if %inside -> f64 {
      %a = memref.load %x[%next] : !array
      %square = arith.mulf %a, %a : f64
      scf.yield %square : f64
    } else {
      %zero = arith.constant 0.0 : f64
      scf.yield %zero : f64
    }
    func.call @wait() : () -> ()
    scf.if %inside {
      memref.store %v, %x[%here] : !array
    }
    func.call @wait() : () -> ()
  }
  return
}

// A product by halving, whose loop has no count.
func.func @tree(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = gpu.thread_id x
  %i = gpu.global_id x
  %n = gpu.block_dim x
  %s = memref.get_global @shared : memref<64xf64, #gpu.address_space<workgroup>>
  %own = memref.load %x[%i] : !array
  memref.store %own, %s[%t] : memref<64xf64, #gpu.address_space<workgroup>>
  gpu.barrier
  %half = arith.shrui %n, %c1 : index
  scf.while (%w = %half) : (index) -> index {
    %more = arith.cmpi ugt, %w, %c0 : index
    scf.condition(%more) %w : index
  } do {
  ^bb0(%w: index):
    %works = arith.cmpi ult, %t, %w : index
    scf.if %works {
      %u = arith.addi %t, %w : index
      %a = memref.load %s[%t] : memref<64xf64, #gpu.address_space<workgroup>>
      %b = memref.load %s[%u] : memref<64xf64, #gpu.address_space<workgroup>>
      %p = arith.mulf %a, %b : f64
      memref.store %p, %s[%t] : memref<64xf64, #gpu.address_space<workgroup>>
    }
    gpu.barrier
    %rest = arith.shrui %w, %c1 : index
    scf.yield %rest : index
  }
  %all = memref.load %s[%c0] : memref<64xf64, #gpu.address_space<workgroup>>
  %r = arith.mulf %all, %own : f64
  memref.store %r, %y[%i] : !array
  return
}

func.func @histogram(%x: !array, %y: !array) {
  %c3 = arith.constant 3 : index
  %i = gpu.global_id x
  %bin = arith.remui %i, %c3 : index
  %a = memref.load %x[%i] : !array
  %square = arith.mulf %a, %a : f64
  %old = memref.atomic_rmw addf %square, %y[%bin] : (f64, !array) -> f64
  return
}

func.func private @powers(%a: f64, %n: index) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %count = arith.minui %n, %c4 : index
  %r = scf.for %k = %c0 to %count step %c1 iter_args(%p = %a) -> f64 {
    %q = arith.mulf %p, %a : f64
    %s = math.sqrt %q : f64
    scf.yield %s : f64
  }
  return %r : f64
}

// A variable in a loop, and the tapes of calls in a loop.
func.func @stack(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %i = gpu.global_id x
  %odd = arith.remui %i, %c2 : index
  %a = memref.load %x[%i] : !array
  %r = scf.for %k = %c0 to %c3 step %c1 iter_args(%p = %a) -> f64 {
    %v = memref.alloca() : memref<2xf64>
    %power = func.call @powers(%p, %i) : (f64, index) -> f64
    %sum = arith.addf %power, %a : f64
    memref.store %sum, %v[%c0] : memref<2xf64>
    memref.store %power, %v[%c1] : memref<2xf64>
    %chosen = memref.load %v[%odd] : memref<2xf64>
    %q = arith.mulf %chosen, %p : f64
    scf.yield %q : f64
  }
  memref.store %r, %y[%i] : !array
  return
}

// The halves of a warp meet at different barriers. The store comes first in the
// text, and last in time.
func.func @warp_barrier(%x: !array, %y: !array) {
  %c1 = arith.constant 1 : index
  %all = arith.constant -1 : i32
  %i = gpu.global_id x
  %other = arith.xori %i, %c1 : index
  %writes = arith.cmpi ult, %i, %other : index
  %a = memref.load %y[%i] : !array
  scf.if %writes {
    nvvm.bar.warp.sync %all : i32
    memref.store %a, %x[%i] : !array
  } else {
    %b = memref.load %x[%other] : !array
    %p = arith.mulf %a, %b : f64
    nvvm.bar.warp.sync %all : i32
    memref.store %p, %y[%i] : !array
  }
  return
}
