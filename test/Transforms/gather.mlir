// RUN: enzyme-mlir-opt %s --autodiff-gather --canonicalize | FileCheck %s
// RUN: enzyme-mlir-opt %s --autodiff-gather --autodiff-lower | FileCheck %s --check-prefix=LOWERED

// CHECK-DAG: #[[PARALLEL:.*]] = #llvm.loop_annotation<interleave{{.*}}parallelAccesses
// CHECK-DAG: #[[SLOW:.*]] = #llvm.loop_annotation<disableNonforced = true

// Two of the three sums are carried, and flushed after the loop. The old loop
// runs if the shadows overlap.
// CHECK-LABEL: func.func @stencil
// CHECK: llvm.ptrtoint
// CHECK: scf.if
// CHECK: %[[SUMS:.*]]:2 = scf.for
// CHECK-NOT: arith.subi
// CHECK: autodiff.shadow_load
// CHECK: autodiff.accumulate
// CHECK-NEXT: scf.yield
// CHECK-NEXT: #[[PARALLEL]]
// CHECK: autodiff.accumulate %[[SUMS]]#0
// CHECK: autodiff.accumulate %[[SUMS]]#1
// CHECK: else
// CHECK-COUNT-3: autodiff.accumulate
// CHECK-NEXT: #[[SLOW]]
// LOWERED-LABEL: func.func @stencil
// LOWERED: scf.for
// LOWERED-COUNT-4: llvm.{{load|store}} {{.*}}access_groups
// LOWERED-NOT: access_groups
// LOWERED: return
func.func @stencil(%du: !llvm.ptr, %dv: !llvm.ptr, %n: i64) attributes {autodiff.derivative_of = "f"} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %k = %c0 to %n step %c1 : i64 {
    %i = arith.subi %n, %k : i64
    %out = llvm.getelementptr %dv[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %d = autodiff.shadow_load %out[] : !llvm.ptr -> f64
    autodiff.shadow_store %zero, %out[] : f64, !llvm.ptr
    %at = llvm.getelementptr %du[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %left = llvm.getelementptr %at[-1] : (!llvm.ptr) -> !llvm.ptr, f64
    %right = llvm.getelementptr %at[1] : (!llvm.ptr) -> !llvm.ptr, f64
    autodiff.accumulate %d, %left[] : f64, !llvm.ptr
    autodiff.accumulate %d, %at[] : f64, !llvm.ptr
    autodiff.accumulate %d, %right[] : f64, !llvm.ptr
  }
  return
}

// Among accumulations alone, a fixed one needs no test to wait in a register.
// CHECK-LABEL: func.func @parameter
// CHECK-NOT: llvm.ptrtoint
// CHECK: %[[SUM:.*]] = scf.for
// CHECK: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: autodiff.accumulate %[[SUM]], %arg0[]
// CHECK-NOT: scf.for
func.func @parameter(%dp: !llvm.ptr, %dx: !llvm.ptr, %d: f64, %n: i64) attributes {autodiff.derivative_of = "f"} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %square = arith.muli %i, %i : i64
    %at = llvm.getelementptr %dx[%square] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    autodiff.accumulate %d, %dp[] : f64, !llvm.ptr
    autodiff.accumulate %d, %at[] : f64, !llvm.ptr
  }
  return
}

// Only the iterations after the interior still clamp.
// CHECK-LABEL: func.func @clamped
// CHECK: scf.for
// CHECK-NOT: llvm.intr.smin
// CHECK: #[[PARALLEL]]
// CHECK: scf.for
// CHECK: llvm.intr.smin
// CHECK: #[[SLOW]]
func.func @clamped(%du: !llvm.ptr, %d: f64, %last: i64, %n: i64) attributes {autodiff.derivative_of = "f"} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %next = arith.addi %i, %c1 : i64
    %j = llvm.intr.smin(%next, %last) : (i64, i64) -> i64
    %at = llvm.getelementptr %du[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %right = llvm.getelementptr %du[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    autodiff.accumulate %d, %at[] : f64, !llvm.ptr
    autodiff.accumulate %d, %right[] : f64, !llvm.ptr
  }
  return
}

// Each iteration reads what the one before has added.
// CHECK-LABEL: func.func @chain
// CHECK-NOT: {{scf.if|loop_annotation}}
// CHECK: return
func.func @chain(%du: !llvm.ptr, %n: i64) attributes {autodiff.derivative_of = "f"} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %k = %c0 to %n step %c1 : i64 {
    %i = arith.subi %n, %k : i64
    %at = llvm.getelementptr %du[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %left = llvm.getelementptr %at[-1] : (!llvm.ptr) -> !llvm.ptr, f64
    %d = autodiff.shadow_load %at[] : !llvm.ptr -> f64
    autodiff.accumulate %d, %left[] : f64, !llvm.ptr
  }
  return
}

// What is taken from %dy goes back, and %dx gets one sum. A load ends that.
// CHECK-LABEL: func.func @same_address
// CHECK-NEXT: %[[D:.*]] = autodiff.shadow_load %arg1[]
// CHECK-NEXT: %[[TWICE:.*]] = arith.addf %[[D]], %[[D]]
// CHECK-NEXT: autodiff.accumulate %[[TWICE]], %arg0[]
// CHECK-NEXT: autodiff.shadow_load
// CHECK-NEXT: autodiff.accumulate
func.func @same_address(%dx: !llvm.ptr, %dy: !llvm.ptr) attributes {autodiff.derivative_of = "f"} {
  %zero = arith.constant 0.0 : f64
  %d = autodiff.shadow_load %dy[] : !llvm.ptr -> f64
  autodiff.shadow_store %zero, %dy[] : f64, !llvm.ptr
  autodiff.accumulate %d, %dx[] : f64, !llvm.ptr
  autodiff.accumulate %d, %dy[] : f64, !llvm.ptr
  autodiff.accumulate %d, %dx[] : f64, !llvm.ptr
  %e = autodiff.shadow_load %dy[] : !llvm.ptr -> f64
  autodiff.accumulate %e, %dx[] : f64, !llvm.ptr
  return
}

// The loop over a column of %dw becomes one over a row. The old nest is left to
// clear %dy, and does all the work only if the first loop finds an overlap.
// CHECK-LABEL: func.func @product
// CHECK: %[[APART:.*]] = scf.for
// CHECK: %[[OLD:.*]] = arith.select %[[APART]], %c0_i64, %arg2
// CHECK: %[[NEW:.*]] = arith.select %[[APART]], %arg2, %c0_i64
// CHECK: scf.for {{.*}} to %[[NEW]]
// CHECK: autodiff.shadow_load
// CHECK-NOT: autodiff.shadow_store
// CHECK: #[[PARALLEL]]
// CHECK: autodiff.shadow_store
// CHECK: scf.for {{.*}} to %[[OLD]]
func.func @product(%dw: !llvm.ptr, %dy: !llvm.ptr, %n: i64) attributes {autodiff.derivative_of = "f"} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %step = %c0 to %n step %c1 : i64 {
    %j = arith.subi %n, %step : i64
    %out = llvm.getelementptr %dy[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %d = autodiff.shadow_load %out[] : !llvm.ptr -> f64
    autodiff.shadow_store %zero, %out[] : f64, !llvm.ptr
    scf.for %k = %c0 to %n step %c1 : i64 {
      %row = arith.muli %k, %n : i64
      %index = arith.addi %row, %j : i64
      %at = llvm.getelementptr %dw[%index] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      autodiff.accumulate %d, %at[] : f64, !llvm.ptr
    }
  }
  return
}

// Rows of 20 run in chunks of 16.
// CHECK-LABEL: func.func @flat_grid
// CHECK: scf.for {{.*}} step %c16_i64
// CHECK: scf.for
// CHECK: #[[PARALLEL]]
func.func @flat_grid(%du: !llvm.ptr, %d: f64, %n: i64) attributes {autodiff.derivative_of = "f"} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %k = %c0 to %n step %c1 : i64 {
    %i = arith.subi %n, %k : i64
    %at = llvm.getelementptr %du[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %below = llvm.getelementptr %at[20] : (!llvm.ptr) -> !llvm.ptr, f64
    autodiff.accumulate %d, %at[] : f64, !llvm.ptr
    autodiff.accumulate %d, %below[] : f64, !llvm.ptr
  }
  return
}
