// The ops of memref and vector that are refused on an active path, or warned of.
// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad="func=f wrt=0" \
// RUN:   --autodiff-pipeline --verify-diagnostics=only-expected

func.func @f(%m: memref<f64>) {
  // expected-error @below {{use 'memref.atomic_rmw', or a load and a store}}
  %old = memref.generic_atomic_rmw %m[] : memref<f64> {
  ^bb0(%x: f64):
    %y = arith.mulf %x, %x : f64
    memref.atomic_yield %y : f64
  }
  return
}

// -----

func.func @f(%m: memref<4xf64>, %tag: memref<i32>, %i: index, %j: index) {
  // expected-error @below {{'memref.dma_start' is on an active path but has no derivative rule; use 'memref.copy'}}
  memref.dma_start %m[%i], %m[%j], %i, %tag[] : memref<4xf64>, memref<4xf64>, memref<i32>
  return
}

// -----

func.func @f(%m: memref<1xf64>, %shape: memref<?xindex>) -> f64 {
  // expected-error @below {{give its shape a static length}}
  %any = memref.reshape %m(%shape) : (memref<1xf64>, memref<?xindex>) -> memref<*xf64>
  %one = memref.cast %any : memref<*xf64> to memref<f64>
  %x = memref.load %one[] : memref<f64>
  return %x : f64
}

// -----

func.func @f(%x: f64, %i: index) -> f64 {
  %from = memref.alloca() : memref<8xi8>
  %to = memref.alloca() : memref<8xi8>
  %in = memref.view %from[%i][] : memref<8xi8> to memref<f64>
  %out = memref.view %to[%i][] : memref<8xi8> to memref<f64>
  memref.store %x, %in[] : memref<f64>
  // expected-error @below {{copy between views that have the type of the data}}
  memref.copy %from, %to : memref<8xi8> to memref<8xi8>
  %y = memref.load %out[] : memref<f64>
  return %y : f64
}

// -----

func.func @f(%m: memref<?xf64>, %i: index, %padding: f64) -> vector<4xf32> {
  // expected-error @below {{transfer from or to a memref of the vector's own scalars}}
  %v = vector.transfer_read %m[%i], %padding : memref<?xf64>, vector<4xf32>
  return %v : vector<4xf32>
}

// -----

func.func @f(%v: vector<2xf64>, %i: index, %j: index) -> vector<2xf64> {
  %m = memref.alloca() : memref<4xi64>
  %bits = vector.bitcast %v : vector<2xf64> to vector<2xi64>
  // expected-error @below {{access the data with its own type}}
  vector.store %bits, %m[%i] : memref<4xi64>, vector<2xi64>
  %read = vector.load %m[%j] : memref<4xi64>, vector<2xi64>
  %w = vector.bitcast %read : vector<2xi64> to vector<2xf64>
  return %w : vector<2xf64>
}

// -----

// A derivative is not lost in a scalable vector, however it leaves that.
func.func @f(%x: f64) -> f64 {
  %v = vector.broadcast %x : f64 to vector<[2]xf64>
  // expected-error @below {{'vector.reduction' is on an active path but has no derivative rule; use vectors of fixed size}}
  %y = vector.reduction <add>, %v : vector<[2]xf64> into f64
  return %y : f64
}

// -----

func.func @f(%x: vector<2xf64>, %rest: vector<[2]xf64>) -> vector<2xf64> {
  // expected-error @below {{use vectors of fixed size}}
  %v = vector.scalable.insert %x, %rest[0] : vector<2xf64> into vector<[2]xf64>
  // expected-error @below {{use vectors of fixed size}}
  %square = arith.mulf %v, %v : vector<[2]xf64>
  // expected-error @below {{use vectors of fixed size}}
  %y = vector.scalable.extract %square[0] : vector<2xf64> from vector<[2]xf64>
  return %y : vector<2xf64>
}

// -----

func.func @f(%x: f64, %i: index) -> f64 {
  %v = vector.broadcast %x : f64 to vector<[2]xf64>
  // expected-error @below {{use vectors of fixed size}}
  %bits = vector.bitcast %v : vector<[2]xf64> to vector<[2]xi64>
  // expected-error @below {{use vectors of fixed size}}
  %word = vector.extract %bits[%i] : i64 from vector<[2]xi64>
  %y = arith.bitcast %word : i64 to f64
  return %y : f64
}

// -----

func.func @f(%p: !llvm.ptr, %i: index) -> f64 {
  %v = llvm.load %p : !llvm.ptr -> vector<[2]xf64>
  // expected-error @below {{vectors of fixed size}}
  %y = vector.extract %v[%i] : f64 from vector<[2]xf64>
  return %y : f64
}

// -----

// A later lane of the load reads what was stored in constant memory.
func.func @f(%x: f64, %m: memref<?xf64>) -> vector<2xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-warning @below {{may be read back without its derivative}}
  memref.store %x, %m[%c1] : memref<?xf64>
  %v = vector.load %m[%c0] : memref<?xf64>, vector<2xf64>
  return %v : vector<2xf64>
}
