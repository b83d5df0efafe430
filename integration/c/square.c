// The gradient of x * x is one add or multiply, with no tape and no call.
// RUN: clang -O2 -fpass-plugin=%plugin -S -emit-llvm %s -o - | FileCheck %s

double __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }

// CHECK-LABEL: define {{.*}} @gradient(
// CHECK-SAME: double {{.*}}[[X:%[0-9]+]])
// CHECK-NEXT: [[R:%.*]] = {{fadd|fmul}} {{.*}}double [[X]], {{%0|2.0+e\+00}}
// CHECK-NEXT: ret double [[R]]
double gradient(double x) { return __enzyme_autodiff(square, x); }
