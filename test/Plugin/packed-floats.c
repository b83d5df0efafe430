// A float in an integer register, where it cannot be differentiated.
// RUN: not clang -g -flto -fno-caret-diagnostics -fpass-plugin=%plugin -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning: --implicit-check-not=error:

struct Solution {
  float value;
  int steps;
};

struct Solution __enzyme_fwddiff(void *, ...);
void __enzyme_autodiff(void *, ...);
extern int enzyme_dup;

struct Solution elsewhere(float);
long status(double *);
static float total(struct Solution s) { return s.value * s.steps; }

float requests(struct Solution s, double *x, double *dx) {
  __enzyme_autodiff(status, x, dx);
  // CHECK: :[[@LINE+1]]:3: error: parameter 1 of 'total' is passed by value, so a shadow cannot return its gradient; use 'enzyme_out'
  __enzyme_autodiff(total, enzyme_dup, s, s);
  // CHECK: :[[@LINE+1]]:10: warning: 'elsewhere' has no body here, so a float that it passes in one register with an integer gets no derivative
  return __enzyme_fwddiff(elsewhere, 3.0, 1.0).value;
}
