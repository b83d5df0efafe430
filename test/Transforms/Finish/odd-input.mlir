// Valid but unlikely input gives an error, not a crash or invalid IR.
// RUN: enzyme-mlir-opt %s --split-input-file --verify-diagnostics \
// RUN:   --autodiff-grad=func=f --autodiff-to-llvm -o /dev/null

// expected-error @below {{derivatives need the library function 'dprintf', of type '!llvm.func<i32 (i32, ptr, ...)>'; give this another name}}
func.func private @dprintf(f32)

func.func @f(%x: f64, %ok: i1) -> f64 {
  cf.assert %ok, "failed"
  return %x : f64
}

// -----

// expected-error @below {{derivatives need the library function 'abort'}}
memref.global @abort : memref<f64>

func.func @f(%x: f64, %ok: i1) -> f64 {
  cf.assert %ok, "failed"
  return %x : f64
}

// -----

// expected-error @below {{derivatives need the library function 'pthread_getspecific'}}
llvm.func @pthread_getspecific(%x: f64) -> f64 {
  llvm.return %x : f64
}

func.func @f(%x: f64, %n: index, %cell: memref<f64>) -> f64 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %power = scf.for %i = %zero to %n step %one iter_args(%y = %x) -> f64 {
    %old = memref.load %cell[] : memref<f64>
    %square = arith.mulf %y, %old : f64
    memref.store %square, %cell[] : memref<f64>
    scf.yield %square : f64
  }
  return %power : f64
}

// -----

// expected-error @below {{cannot seed a result of the type}}
func.func @f(%x: !llvm.array<1000000000 x f64>) -> !llvm.array<1000000000 x f64> {
  return %x : !llvm.array<1000000000 x f64>
}

// -----

!endless = !llvm.struct<"endless", (f64, struct<"endless">)>
// expected-error @below {{cannot seed a result of the type}}
func.func @f(%x: !endless) -> !endless {
  return %x : !endless
}

// -----

// A lane that does not exist gives poison, and an alignment of 0 means none.
func.func @f(%x: f64, %p: !llvm.ptr) -> f64 {
  %ones = llvm.mlir.constant(dense<1.0> : vector<4xf64>) : vector<4xf64>
  %first = llvm.mlir.constant(0 : i64) : i64
  %beyond = llvm.mlir.constant(-1 : i64) : i64
  %y = llvm.load %p {alignment = 0 : i64} : !llvm.ptr -> f64
  %one = llvm.insertelement %x, %ones[%first : i64] : vector<4xf64>
  %two = llvm.insertelement %y, %one[%beyond : i64] : vector<4xf64>
  %square = llvm.fmul %two, %two : vector<4xf64>
  %result = llvm.extractelement %square[%first : i64] : vector<4xf64>
  return %result : f64
}
