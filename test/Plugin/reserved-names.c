// The plugin's markers for unwinding cannot be called from source.
// RUN: not clang -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

double __enzyme_autodiff(void *, ...);
double guard(double) __asm__("autodiff.unwind.guard");
void other(void) __asm__("autodiff.unwind.other");

static double f(double x) {
  // CHECK-DAG: :[[@LINE+1]]:14: error: names that start with 'autodiff.unwind.' are reserved; rename 'autodiff.unwind.guard'
  return x * guard(x);
}

double request(double x) {
  // CHECK-DAG: :[[@LINE+1]]:3: error: {{.*}} rename 'autodiff.unwind.other'
  other();
  return __enzyme_autodiff(f, x);
}
