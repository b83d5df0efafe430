// RUN: enzyme-mlir-opt %s --autodiff-raise=all --split-input-file | FileCheck %s

// With its default gone, the switch is a test.
// CHECK-LABEL: @unreachable_default
// CHECK-NOT: switch
// CHECK: scf.if
// CHECK-NOT: unreachable
llvm.func @unreachable_default(%k: i32, %x: f64) -> f64 {
  llvm.switch %k : i32, ^never [0: ^square, 1: ^exit(%x : f64)]
^never:
  llvm.unreachable
^square:
  %square = llvm.fmul %x, %x : f64
  llvm.br ^exit(%square : f64)
^exit(%result: f64):
  llvm.return %result : f64
}

// -----

// The way out of the loop is an i1, not a number.
// CHECK-LABEL: @early_return
// CHECK-NOT: i32
// CHECK: scf.while
// CHECK-NOT: {{i32|index_switch}}
// CHECK: return
func.func @early_return(%x: f64, %low: f64, %high: f64) -> f64 {
  cf.br ^loop(%x : f64)
^loop(%y: f64):
  %small = arith.cmpf olt, %y, %low : f64
  cf.cond_br %small, ^negate, ^latch
^negate:
  %negated = arith.negf %y : f64
  return %negated : f64
^latch:
  %next = arith.mulf %y, %x : f64
  %large = arith.cmpf ogt, %next, %high : f64
  cf.cond_br %large, ^root, ^loop(%next : f64)
^root:
  %root = math.sqrt %next : f64
  return %root : f64
}

// -----

// CHECK-LABEL: @execute_region
// CHECK-NEXT: scf.if
// CHECK-NEXT: math.sin
// CHECK-NOT: execute_region
func.func @execute_region(%c: i1, %x: f64) -> f64 {
  %result = scf.execute_region -> f64 {
    cf.cond_br %c, ^sine, ^same
  ^sine:
    %sine = math.sin %x : f64
    scf.yield %sine : f64
  ^same:
    scf.yield %x : f64
  }
  return %result : f64
}

// -----

// Where the two are equal, their derivatives still differ.
// CHECK-LABEL: @equality
// CHECK-SAME: (%[[X:.*]]: f64, %[[Y:.*]]: f64)
// CHECK: %[[R:.*]] = arith.select %{{.*}}, %[[X]], %[[Y]]
// CHECK: return %[[R]]
func.func @equality(%x: f64, %y: f64) -> f64 {
  %equal = arith.cmpf oeq, %x, %y : f64
  cf.cond_br %equal, ^exit(%x : f64), ^exit(%y : f64)
^exit(%result: f64):
  return %result : f64
}

// -----

// CHECK-LABEL: @by_value
// CHECK-SAME: (%[[P:.*]]: !llvm.ptr
// CHECK: %[[COPY:.*]] = llvm.alloca {{.*}} x !llvm.array<4 x f64> {alignment = 16
// CHECK: "llvm.intr.memcpy"(%[[COPY]], %[[P]],
// CHECK-NEXT: llvm.call @change(%[[COPY]])
// RUN: enzyme-mlir-opt %s --autodiff-raise=all --autodiff-raise=all --split-input-file \
// RUN:   | FileCheck %s
llvm.func @change(!llvm.ptr)
llvm.func @by_value(%p: !llvm.ptr {llvm.byval = !llvm.array<4 x f64>, llvm.align = 16}) {
  llvm.call @change(%p) : (!llvm.ptr) -> ()
  llvm.return
}

// -----

// CHECK-LABEL: @hints
// CHECK: autodiff.type_hint %arg0 holds f64 {bytes = 24 : i64}
// CHECK-NEXT: autodiff.type_hint %arg0 holds f32 :
// CHECK-NEXT: autodiff.type_hint %arg0 holds !llvm.ptr :
llvm.func @__enzyme_double(!llvm.ptr, i64)
llvm.func @_Z14__enzyme_floatPvl(!llvm.ptr, i64)
llvm.func @__enzyme_pointer(!llvm.ptr)
llvm.func @hints(%p: !llvm.ptr) {
  %bytes = llvm.mlir.constant(24 : i64) : i64
  %all = llvm.mlir.constant(-1 : i64) : i64
  llvm.call @__enzyme_double(%p, %bytes) : (!llvm.ptr, i64) -> ()
  llvm.call @_Z14__enzyme_floatPvl(%p, %all) : (!llvm.ptr, i64) -> ()
  llvm.call @__enzyme_pointer(%p) : (!llvm.ptr) -> ()
  llvm.return
}
