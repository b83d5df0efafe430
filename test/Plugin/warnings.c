// RUN: clang -g -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

static double product(double x, double y) { return x * y; }
__attribute__((weak)) double replaceable(double x) { return x; }

// A registration that no request reaches is no concern.
static double unreached(double x) { return x; }
void *__enzyme_inactivefn = unreached;

struct Pair {
  double a, b;
};
static double area(struct Pair p) { return p.a * p.b; }

void requests(struct Pair p, struct Pair dp) {
  __enzyme_fwddiff(area, p.a, dp.a, p.b, dp.b);
  // CHECK: warnings.c:[[@LINE+1]]:3: warning: a struct in two registers is two parameters
  __enzyme_fwddiff(area, p, dp);
  // CHECK: warnings.c:[[@LINE+1]]:3: warning: the declared result holds only the first of the 2 values
  __enzyme_autodiff(product, 1.0, 2.0);
  // CHECK: warnings.c:[[@LINE+1]]:3: warning: the derivative uses this file's weak definition of 'replaceable'
  __enzyme_autodiff(replaceable, 1.0);
}
