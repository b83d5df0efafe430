// RUN: enzyme-mlir-opt %s --split-input-file --autodiff-grad=func=main --autodiff-pipeline \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// expected-error @+1 {{@f has the unknown attribute 'autodiff.gradient_rule'; a rule is named by 'autodiff.tangent_rule', 'autodiff.forward_rule' or 'autodiff.reverse_rule'}}
func.func @f(%x: f64) -> f64 attributes {autodiff.gradient_rule = @main} { return %x : f64 }
// expected-error @+1 {{@g has the unknown attribute 'autodiff.reverse_rul'}}
func.func private @g(f64) -> f64 attributes {autodiff.reverse_rul = @main}
// expected-error @+1 {{@h has 'autodiff.reverse_rule' = "main", but that must be the symbol of a func.func or an llvm.func in this module}}
func.func private @h(f64) -> f64 attributes {autodiff.reverse_rule = "main"}
// expected-error @+1 {{@i has 'autodiff.tangent_rule' = @missing, but that must be the symbol}}
func.func private @i(f64) -> f64 attributes {autodiff.tangent_rule = @missing}
// expected-error @+1 {{@j has 'autodiff.forward_rule', the first half of reverse mode, but no 'autodiff.reverse_rule'; the rule for forward mode is 'autodiff.tangent_rule'}}
func.func private @j(f64) -> f64 attributes {autodiff.forward_rule = @main}
// expected-error @+1 {{@k returns memory, so it needs 'autodiff.forward_rule' to make its shadow}}
func.func private @k(f64) -> memref<f64> attributes {autodiff.reverse_rule = @main}
// expected-error @+1 {{@l needs a forward and a reverse rule of one kind}}
llvm.func @l(f64) -> f64 attributes {autodiff.forward_rule = @l, autodiff.reverse_rule = @main}

func.func @main(%x: f64) -> f64 {
  %y = call @f(%x) : (f64) -> f64
  %z = call @h(%y) : (f64) -> f64
  return %z : f64
}

// -----

// expected-note @+1 {{it takes each argument, and returns each result, followed by its tangent or shadow}}
func.func private @f(f32, memref<2xf64>, memref<2xi32>) -> (f32, i1) attributes {autodiff.tangent_rule = @tangent}
// expected-error @+1 {{@tangent, the 'autodiff.tangent_rule' of @f, must have the type '(f32, f32, memref<2xf64>, memref<2xf64>, memref<2xi32>) -> (f32, f32, i1)', but has '() -> ()'}}
func.func private @tangent()

func.func private @g(f32) -> (f64, memref<f32>) attributes {autodiff.forward_rule = @forward, autodiff.reverse_rule = @reverse}
func.func private @forward(f32) -> (f64, memref<f32>, memref<f32>, i8, i16)
// expected-error @+1 {{must have the type '(f32, f64, memref<f32>, i8, i16) -> f32'}}
func.func private @reverse()

func.func private @h(f32) -> f64 attributes {autodiff.forward_rule = @short, autodiff.reverse_rule = @reverse}
// expected-error @+1 {{@short, the 'autodiff.forward_rule' of @h, must have the type '(f32) -> f64'}}
func.func private @short(f32)

llvm.func @i(f32, !llvm.ptr) -> f64 attributes {autodiff.forward_rule = @bare, autodiff.reverse_rule = @bare}
// expected-error @+1 {{must have the type '!llvm.func<struct<(struct<()>, f64)> (f32, ptr, ptr)>'}}
llvm.func @bare(f32) -> f64

func.func private @j(memref<f64>) attributes {autodiff.tangent_rule = @narrow}
// expected-error @+1 {{must be a func.func, since it needs types that LLVM lacks}}
llvm.func @narrow()

func.func @main(%x: f64) -> f64 { return %x : f64 }

// -----

func.func private @f(f64) -> f64 attributes {autodiff.tangent_rule = @tangent}
func.func private @tangent(f64, f64) -> (f64, f64)

func.func @main(%x: f64) -> f64 {
  // expected-error @+1 {{it has none for reverse mode; name one in 'autodiff.reverse_rule'}}
  %y = call @f(%x) : (f64) -> f64
  return %y : f64
}

// -----

func.func private @bodiless(f64) -> f64

func.func @main(%x: f64) -> f64 {
  // expected-error @+1 {{define it in this module, name a rule in 'autodiff.reverse_rule', or}}
  %y = call @bodiless(%x) : (f64) -> f64
  return %y : f64
}

// -----

memref.global constant @table : memref<f64> = dense<1.0>
func.func private @f(f64, memref<f64>) -> f64 attributes {autodiff.reverse_rule = @reverse}
func.func private @reverse(f64, memref<f64>, memref<f64>, f64) -> f64

func.func @main(%x: f64) -> f64 {
  %m = memref.get_global @table : memref<f64>
  // expected-error @+1 {{it uses the shadow of argument 1, which is constant and may be written; pass that memory as 'dup', or mark the parameter 'llvm.readonly'}}
  %y = call @f(%x, %m) : (f64, memref<f64>) -> f64
  return %y : f64
}

// -----

!fixed = memref<2xf64, strided<[2]>>
func.func private @f(!fixed) -> f64 attributes {autodiff.reverse_rule = @reverse}
func.func private @reverse(!fixed, !fixed, f64)

func.func @main(%m: !fixed) -> f64 {
  // expected-error @+1 {{its reverse rule uses argument 0, which may change and needs a copy, which its fixed layout rules out}}
  %y = call @f(%m) : (!fixed) -> f64
  affine.store %y, %m[0] : !fixed
  return %y : f64
}

// -----

func.func private @f(f64) -> (f64, memref<i32>) attributes {autodiff.reverse_rule = @reverse}
func.func private @reverse(f64, f64) -> f64

func.func @main(%x: f64) -> f64 {
  // expected-error @+1 {{it returns a 'memref<i32>', which holds no floats}}
  %y:2 = call @f(%x) : (f64) -> (f64, memref<i32>)
  return %y#0 : f64
}

// -----

// A matrix that the steps only read is not copied, although they write beside it.
func.func private @step(memref<9x9xf64> {llvm.readonly}, memref<9xf64>) attributes {autodiff.reverse_rule = @reverse}
func.func private @reverse(memref<9x9xf64>, memref<9x9xf64>, memref<9xf64>, memref<9xf64>)

// CHECK-LABEL: func.func private @step(
// CHECK-NOT: memref.alloc() : memref<9x9xf64>
// CHECK: memref.alloc() : memref<9xf64>
// CHECK-NOT: memref.alloc() : memref<9x9xf64>
func.func @main(%a: memref<9x9xf64>) -> f64 {
  %state = memref.alloc() : memref<9xf64>
  affine.for %i = 0 to 100 {
    func.call @step(%a, %state) : (memref<9x9xf64>, memref<9xf64>) -> ()
  }
  %y = affine.load %state[0] : memref<9xf64>
  return %y : f64
}
