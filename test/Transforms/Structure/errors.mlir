// RUN: enzyme-mlir-opt %s --autodiff-grad=func=f --autodiff-lower-loops --verify-diagnostics

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{cannot differentiate a reduction by 'assign'}}
  %last = affine.parallel (%i) = (0) to (4) reduce ("assign") -> f64 {
    affine.yield %x : f64
  }
  return %last : f64
}
