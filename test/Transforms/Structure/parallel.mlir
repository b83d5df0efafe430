// The derivative of a parallel loop is one of the same kind, unless it would race.
// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad=func=f --autodiff-pipeline=remarks=true \
// RUN:   2> %t | FileCheck %s --implicit-check-not=autodiff.origin
// RUN: grep "remark: .* sweep of " %t | FileCheck %s --check-prefix=WHY

// Three dimensions keep their mapping and their attributes.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK-COUNT-2: } {mapping = [#gpu.thread<z>, #gpu.thread<y>, #gpu.thread<x>], tuned}
// WHY: forward sweep of dimension 0 of this loop is parallel{{$}}
// WHY: reverse sweep of dimension 2 of this loop is parallel{{$}}
func.func @f(%x: memref<?x?x?xf64>, %y: memref<?x?x?xf64>, %l: index, %m: index, %n: index) {
  scf.forall (%i, %j, %k) in (%l, %m, %n) {
    %a = memref.load %x[%i, %j, %k] : memref<?x?x?xf64>
    %sine = math.sin %a : f64
    memref.store %sine, %y[%i, %j, %k] : memref<?x?x?xf64>
  } {mapping = [#gpu.thread<z>, #gpu.thread<y>, #gpu.thread<x>], tuned}
  return
}

// -----

// All rows add to the shadow of x, so only the columns stay parallel.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK: scf.parallel (%{{.*}}, %{{.*}}) =
// CHECK: } {mapping = [#{{.*}}block_x{{.*}}, #{{.*}}thread_x{{.*}}]}
// CHECK: scf.for
// CHECK: scf.parallel (%{{[a-z0-9]+}}) =
// CHECK: } {mapping = [#gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
// WHY: reverse sweep of dimension 0 of this loop is sequential: several iterations may add to the same derivative
// WHY-NEXT: reverse sweep of dimension 1 of this loop is parallel{{$}}
func.func @f(%x: memref<?xf64>, %y: memref<?x?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %n) step (%c1, %c1) {
    %a = memref.load %x[%j] : memref<?xf64>
    memref.store %a, %y[%i, %j] : memref<?x?xf64>
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>,
                #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  return
}

// -----

// The two shadows may overlap. The adjoint of the scalar is a reduction.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK: scf.if
// CHECK: affine.parallel (%[[I:.*]]) = (0) to (symbol(%{{.*}})) reduce ("addf")
// CHECK-COUNT-2: affine.store %{{.*}}[%[[I]]]
// CHECK: } else {
// CHECK: affine.for
// WHY: reverse sweep of this loop is parallel if a test at run time finds that its shadows do not overlap
func.func @f(%x: memref<?xf64>, %y: memref<?xf64>, %s: f64, %n: index) -> f64 {
  %sum = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("addf") -> f64 {
    %a = affine.load %x[%i] : memref<?xf64>
    %b = affine.load %y[%i] : memref<?xf64>
    %term = math.fma %a, %b, %s : f64
    affine.yield %term : f64
  }
  return %sum : f64
}

// -----

// Each tile owns its part of the shadow, and gets a tape as long as the longest.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK: @__enzyme_mlir_allocate
// CHECK: scf.forall
// CHECK-NOT: @__enzyme_mlir_allocate
// CHECK: scf.forall
// WHY-NEXT: forward sweep of this loop is parallel{{$}}
// WHY-NEXT: reverse sweep of this loop is parallel{{$}}
func.func @f(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%start) = (0) to (%n) step (32) {
    %size = affine.min affine_map<(i)[n] -> (32, n - i)>(%start)[%n]
    %tile = memref.subview %x[%start] [%size] [1] : memref<?xf64> to memref<?xf64, strided<[1], offset: ?>>
    scf.for %j = %c0 to %size step %c1 {
      %a = memref.load %tile[%j] : memref<?xf64, strided<[1], offset: ?>>
      %k = arith.addi %start, %j : index
      %square = arith.mulf %a, %a : f64
      memref.store %square, %y[%k] : memref<?xf64>
    }
  }
  return
}

// -----

// The body stays parallel, and only the product is sequential.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK: affine.parallel
// CHECK: math.exp
// CHECK-COUNT-2: affine.for
// CHECK: affine.parallel
// WHY-NEXT: forward sweep of this loop is parallel{{$}}
// WHY: reverse sweep of this loop is sequential: it carries a derivative that is not a plain sum
// WHY-NEXT: reverse sweep of this loop is parallel{{$}}
func.func @f(%x: memref<8x8xf64>) -> f64 {
  %product = affine.parallel (%k) = (0) to (64) reduce ("mulf") -> f64 {
    %i, %j = affine.delinearize_index %k into (8, 8) : index, index
    %a = memref.load %x[%i, %j] : memref<8x8xf64>
    %term = math.exp %a : f64
    affine.yield %term : f64
  }
  return %product : f64
}

// -----

// Under a lock, two iterations may store to one address.
// CHECK-LABEL: func.func private @f.gradient(
// CHECK-NOT: scf.forall
// CHECK-COUNT-2: scf.for
// WHY-NEXT: forward sweep of this loop is sequential: its iterations may share memory through a call of 'lock'
// WHY-NEXT: reverse sweep of this loop is sequential: its iterations may share memory through a call of 'lock'
func.func private @lock(i1) attributes {autodiff.inactive}

func.func @f(%x: memref<?xf64>, %sum: memref<f64>, %n: index) {
  %true = arith.constant true
  %false = arith.constant false
  scf.forall (%i) in (%n) {
    %a = memref.load %x[%i] : memref<?xf64>
    func.call @lock(%true) : (i1) -> ()
    %old = memref.load %sum[] : memref<f64>
    %new = arith.addf %old, %a : f64
    memref.store %new, %sum[] : memref<f64>
    func.call @lock(%false) : (i1) -> ()
  }
  return
}

// -----

// The shadow of an iteration's own memory lasts until the reverse sweep.
// CHECK-LABEL: func.func private @f.gradient(
// WHY-NEXT: forward sweep of this loop is sequential: its iterations allocate tapes or shadows
func.func @f(%x: memref<?xf64>, %n: index) {
  scf.forall (%i) in (%n) {
    %own = memref.alloc(%n) : memref<?xf64>
    %a = memref.load %x[%i] : memref<?xf64>
    memref.store %a, %own[%i] : memref<?xf64>
    %b = memref.load %own[%i] : memref<?xf64>
    %square = arith.mulf %b, %b : f64
    memref.store %square, %x[%i] : memref<?xf64>
    memref.dealloc %own : memref<?xf64>
  }
  return
}
