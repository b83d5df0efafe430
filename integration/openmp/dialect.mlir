// The omp dialect, and scf.parallel by way of it. Each function is a polynomial
// in x, over the array x, 2x, ..., nx.
// RUN: %check-openmp %s default,unplanned -- --convert-scf-to-openmp

omp.declare_reduction @add : f64 init {
^bb0(%mold: f64):
  %zero = arith.constant 0.0 : f64
  omp.yield(%zero : f64)
} combiner {
^bb0(%a: f64, %b: f64):
  %sum = arith.addf %a, %b : f64
  omp.yield(%sum : f64)
}

omp.private {type = firstprivate} @first : f64 copy {
^bb0(%from: !llvm.ptr, %to: !llvm.ptr):
  %value = llvm.load %from : !llvm.ptr -> f64
  llvm.store %value, %to : f64, !llvm.ptr
  omp.yield(%to : !llvm.ptr)
}

func.func private @multiples(%x: f64, %n: index) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %array = memref.alloc(%n) : memref<?xf64>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %next = arith.addi %i, %c1 : index
    %wide = arith.index_cast %next : index to i64
    %factor = arith.sitofp %wide : i64 to f64
    %value = arith.mulf %x, %factor : f64
    memref.store %value, %array[%i] : memref<?xf64>
  }
  return %array : memref<?xf64>
}

// The sum of all products of two, and the product of all: 100 x^2 + 24 x^4.
// EXPECT: @loops(2, 4) is 784 with slope 1168
func.func @loops(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %array = call @multiples(%x, %n) : (f64, index) -> memref<?xf64>
  %sum = scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) init(%zero) -> f64 {
    %a = memref.load %array[%i] : memref<?xf64>
    %b = memref.load %array[%j] : memref<?xf64>
    %term = arith.mulf %a, %b : f64
    scf.reduce(%term : f64) {
    ^bb0(%p: f64, %q: f64):
      %r = arith.addf %p, %q : f64
      scf.reduce.return %r : f64
    }
  }
  %product = scf.parallel (%i) = (%c0) to (%n) step (%c1) init(%one) -> f64 {
    %a = memref.load %array[%i] : memref<?xf64>
    scf.reduce(%a : f64) {
    ^bb0(%p: f64, %q: f64):
      %r = arith.mulf %p, %q : f64
      scf.reduce.return %r : f64
    }
  }
  memref.dealloc %array : memref<?xf64>
  %result = arith.addf %sum, %product : f64
  return %result : f64
}

// The single squares the first element. Each of the three loops then adds x
// times the sum: 3 x (x^2 + 9 x). The sections add x^2 and x^3, and the master x.
// EXPECT: @constructs(2, 4) is 146 with slope 161
func.func @constructs(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %down = arith.constant -1 : index
  %size = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f64
  %last = arith.subi %n, %c1 : index
  %array = call @multiples(%x, %n) : (f64, index) -> memref<?xf64>
  %total = llvm.alloca %size x f64 : (i32) -> !llvm.ptr
  %factor = llvm.alloca %size x f64 : (i32) -> !llvm.ptr
  llvm.store %zero, %total : f64, !llvm.ptr
  llvm.store %x, %factor : f64, !llvm.ptr
  omp.parallel private(@first %factor -> %own : !llvm.ptr) {
    %scale = llvm.load %own : !llvm.ptr -> f64
    omp.single {
      %square = arith.mulf %x, %x : f64
      memref.store %square, %array[%c0] : memref<?xf64>
      omp.terminator
    }
    omp.wsloop schedule(dynamic) reduction(@add %total -> %part : !llvm.ptr) {
      omp.loop_nest (%i) : index = (%last) to (%c0) inclusive step (%down) {
        %a = memref.load %array[%i] : memref<?xf64>
        func.call @addProduct(%part, %a, %scale) : (!llvm.ptr, f64, f64) -> ()
        omp.yield
      }
    }
    omp.wsloop nowait schedule(guided) {
      omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
        %a = memref.load %array[%i] : memref<?xf64>
        omp.critical {
          func.call @addProduct(%total, %a, %scale) : (!llvm.ptr, f64, f64) -> ()
          omp.terminator
        }
        omp.yield
      }
    }
    omp.barrier
    omp.wsloop {
      omp.simd {
        omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
          %a = memref.load %array[%i] : memref<?xf64>
          %term = arith.mulf %a, %x : f64
          omp.atomic.update %total : !llvm.ptr {
          ^bb0(%old: f64):
            %new = arith.addf %old, %term : f64
            omp.yield(%new : f64)
          }
          omp.yield
        }
      } {omp.composite}
    } {omp.composite}
    omp.sections reduction(@add %total -> %part : !llvm.ptr) {
      omp.section {
      ^bb0(%mine: !llvm.ptr):
        func.call @addProduct(%mine, %x, %x) : (!llvm.ptr, f64, f64) -> ()
        omp.terminator
      }
      omp.section {
      ^bb0(%mine: !llvm.ptr):
        %a = memref.load %array[%c0] : memref<?xf64>
        func.call @addProduct(%mine, %a, %x) : (!llvm.ptr, f64, f64) -> ()
        omp.terminator
      }
      omp.terminator
    }
    omp.master {
      %one = arith.constant 1.0 : f64
      func.call @addProduct(%total, %one, %x) : (!llvm.ptr, f64, f64) -> ()
      omp.terminator
    }
    omp.terminator
  }
  memref.dealloc %array : memref<?xf64>
  %result = llvm.load %total : !llvm.ptr -> f64
  return %result : f64
}

func.func private @addProduct(%to: !llvm.ptr, %a: f64, %b: f64) {
  %old = llvm.load %to : !llvm.ptr -> f64
  %term = arith.mulf %a, %b : f64
  %new = arith.addf %old, %term : f64
  llvm.store %new, %to : f64, !llvm.ptr
  return
}
