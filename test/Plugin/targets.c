// RUN: not clang --target=i686-linux-gnu -fpass-plugin=%plugin -S -emit-llvm %s -o - 2>&1 | FileCheck %s
// RUN: not opt -load-pass-plugin %plugin -passes='enzyme<fast>' /dev/null 2>&1 | FileCheck %s --check-prefix=OPTION

double __enzyme_autodiff(void *, ...);
static double square(double x) { return x * x; }

// CHECK: targets.c:[[@LINE+2]]:33: error: only 64-bit targets are supported, and 'i686-{{.*}}' is not one; compile for one
// OPTION: unknown pass name 'enzyme<fast>'
double slope(double x) { return __enzyme_autodiff(square, x); }
