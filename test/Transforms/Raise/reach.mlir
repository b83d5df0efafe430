// Only what a request reaches is raised.
// RUN: enzyme-mlir-opt %s --autodiff-raise | FileCheck %s

// CHECK-LABEL: func.func @callee
// CHECK-NOT: cf.br
func.func @callee(%x: f64) -> f64 {
  cf.br ^exit
^exit:
  return %x : f64
}

// CHECK-LABEL: func.func @differentiated
func.func @differentiated(%x: f64) -> f64 {
  %address = constant @callee : (f64) -> f64
  %y = call_indirect %address(%x) : (f64) -> f64
  return %y : f64
}

// CHECK-LABEL: func.func @requester
// CHECK-NEXT: cf.br
func.func @requester(%x: f64) -> f64 {
  cf.br ^exit
^exit:
  %dy = autodiff.diff forward @differentiated(%x, %x) [dup] -> [dup] : (f64, f64) -> f64
  return %dy : f64
}
