// Mistakes with shadows that a request shows by itself.
// RUN: not clang -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
extern int enzyme_const, enzyme_runtime_activity;

double weights[2], dweights[2];

static double pick(const double *x, const int *index) { return x[*index]; }
static double first(void) { return weights[0]; }
static double both(const double *w) { return w[0] * first(); }
static double scaled(double k, const double *x, int n) { return k * x[n]; }

void requests(void) {
  double x[] = {1, 2}, dx[] = {0, 0};
  int index = 0;
  // CHECK: :[[@LINE+1]]:3: warning: the shadow for parameter 1 of 'pick' is the same pointer as its value, so no derivative may pass through it; pass separate memory, or 'enzyme_const'
  __enzyme_autodiff(pick, x, x, enzyme_const, &index);
  // CHECK: :[[@LINE+1]]:3: warning: the shadow for parameter 1 of 'pick' is null
  __enzyme_fwddiff(pick, x, (void *)0, enzyme_const, &index);
  // CHECK: :[[@LINE+2]]:3: warning: the global 'weights' is passed for parameter 1 of 'both', which also uses it by name
  // CHECK-NEXT: :12:36: note: it is used by name here
  __enzyme_autodiff(both, weights, dweights);
  float single[4];
  // CHECK: :[[@LINE+1]]:3: warning: the shadow for parameter 1 of 'pick' points to 'float', but its value to 'double'
  __enzyme_autodiff(pick, x, single, enzyme_const, &index);
  double one[1], three[3];
  // CHECK: :[[@LINE+1]]:3: warning: the shadow for parameter 1 of 'pick' has 8 bytes, but its value has 16
  __enzyme_autodiff(pick, x, one, enzyme_const, &index);
  __enzyme_autodiff(pick, x + 1, one, enzyme_const, &index);
  __enzyme_autodiff(pick, x, three, enzyme_const, &index);
  // CHECK: :[[@LINE+1]]:3: error: {{.*}} expected (double, pointer, its shadow, int32) but got (double, pointer, int32)
  __enzyme_autodiff(scaled, 1.0, x, 1);

  __enzyme_autodiff(pick, x, dx, &index, &index);
  __enzyme_autodiff(pick, weights, dweights, &index, (void *)0);
  __enzyme_autodiff(pick, enzyme_runtime_activity, x, x, &index, &index);
  __enzyme_fwddiff(pick, x, x, &index, &index);
}
