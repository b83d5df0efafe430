// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad="func=f wrt=0" \
// RUN:   --autodiff-synthesize --autodiff-plan-tape --autodiff-combine | FileCheck %s

// A small recurrence carries its own slope, and has no reverse loop.
// CHECK-LABEL: func.func private @f.gradient
// CHECK-NOT: autodiff.{{arena|tape|pack}}
// CHECK: scf.for
// CHECK-DAG: math.sin
// CHECK-DAG: math.cos
// CHECK: scf.yield
// CHECK-NOT: {{scf.for|autodiff.tape}}
// CHECK: return
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %sine = math.sin %s : f64
    %next = arith.mulf %sine, %x : f64
    scf.yield %next : f64
  }
  return %y : f64
}

// -----

// Five coupled values would need too large a matrix.
// CHECK-LABEL: func.func private @f.gradient
// CHECK: autodiff.tape_write
// CHECK: autodiff.tape_read
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y:5 = scf.for %i = %c0 to %n step %c1
      iter_args(%a = %x, %b = %x, %c = %x, %d = %x, %e = %x)
      -> (f64, f64, f64, f64, f64) {
    %next = arith.mulf %a, %e : f64
    scf.yield %b, %c, %d, %e, %next : f64, f64, f64, f64, f64
  }
  return %y#0 : f64
}

// -----

// The powers are written right before they are read. The caller passes the
// arguments again, so a call leaves no record.
// CHECK-LABEL: func.func private @f.gradient
// CHECK-NOT: autodiff.{{tape_write|pack}}
// CHECK-LABEL: func.func private @scale.reverse
// CHECK-NOT: autodiff.unpack
// CHECK: %[[ARENA:.*]] = autodiff.arena_new
// CHECK: %[[TAPE:.*]] = autodiff.tape_new %[[ARENA]]
// CHECK: scf.for
// CHECK: autodiff.tape_write %[[TAPE]]
// CHECK: scf.for
// CHECK: autodiff.tape_read %[[TAPE]]
// CHECK: autodiff.arena_free %[[ARENA]]
func.func private @scale(%x: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rate = arith.constant 0.9 : f64
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%power = %rate) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    %scaled = arith.mulf %v, %power : f64
    memref.store %scaled, %x[%i] : memref<?xf64>
    %next = arith.mulf %power, %rate : f64
    scf.yield %next : f64
  }
  return
}

func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @scale(%x, %i) : (memref<?xf64>, index) -> ()
  }
  %v = memref.load %x[%c0] : memref<?xf64>
  return %v : f64
}

// -----

// The leaves of a recursion make no record.
// CHECK-LABEL: func.func private @f.forward
// CHECK: scf.if
// CHECK-NOT: autodiff.pack
// CHECK: } else {
// CHECK: autodiff.pack
// CHECK-NOT: autodiff.pack
// CHECK: return
func.func @f(%x: f64, %n: i32) -> f64 {
  %one = arith.constant 1 : i32
  %isLeaf = arith.cmpi sle, %n, %one : i32
  %y = scf.if %isLeaf -> f64 {
    scf.yield %x : f64
  } else {
    %less = arith.subi %n, %one : i32
    %inner = func.call @f(%x, %less) : (f64, i32) -> f64
    %e = math.exp %inner : f64
    scf.yield %e : f64
  }
  return %y : f64
}

// -----

// A sine and a cosine are each other's slopes.
// CHECK-LABEL: func.func private @f.gradient
// CHECK: scf.for
// CHECK-DAG: math.sin
// CHECK-DAG: math.cos
// CHECK: autodiff.tape_write
// CHECK-NOT: math.{{sin|cos}}
// CHECK: return
func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    %angle = arith.addf %s, %v : f64
    %next = math.sin %angle : f64
    scf.yield %next : f64
  }
  return %y : f64
}

// -----

// A sigmoid saves one value.
// CHECK-LABEL: func.func private @f.gradient
// CHECK: autodiff.tape_new {{.*}} of [f64]
func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %one) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    %minus = arith.subf %v, %s : f64
    %e = math.exp %minus : f64
    %sum = arith.addf %e, %one : f64
    %next = arith.divf %one, %sum : f64
    scf.yield %next : f64
  }
  return %y : f64
}
