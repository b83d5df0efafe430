// RUN: enzyme-mlir-opt %s --load-dialect-plugin=%hidden-flow --split-input-file \
// RUN:   --autodiff-grad=func=f --autodiff-pipeline --verify-diagnostics=only-expected

func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{the rule of 'hidden.scope' describes it as control flow; implement RegionBranchOpInterface for it}}
  %y = "hidden.scope"() ({
    "hidden.yield"(%x) : (f64) -> ()
  }) : () -> f64
  return %y : f64
}

// -----

func.func @f(%m: memref<f64>) -> f64 {
  // expected-error @+1 {{'hidden.cycle' describes it as control flow; implement LoopLikeOpInterface for it, since it repeats a region}}
  "hidden.cycle"() ({
    %x = memref.load %m[] : memref<f64>
    %square = arith.mulf %x, %x : f64
    memref.store %square, %m[] : memref<f64>
    "hidden.yield"() : () -> ()
  }) : () -> ()
  %y = memref.load %m[] : memref<f64>
  return %y : f64
}
