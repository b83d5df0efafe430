// The floats of a standard container are one object, however often it is asked.
// RUN: clang++ -O2 -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:

#include <array>
#include <vector>

void __enzyme_autodiff(void *, ...);
extern int enzyme_const;

static double update(double *x, std::size_t n, const double *view) {
  x[0] *= x[n - 1];
  return view[0];
}

static double ofArray(double *x, const double *view) {
  x[0] *= x[1];
  return view[0];
}

void requests(std::vector<double> &x, double *dx) {
  // CHECK: warning: this is written through argument 1 {{.*}} the constant argument 3
  // CHECK-NEXT: :[[@LINE+1]]:3: note: the derivative of
  __enzyme_autodiff((void *)update, x.data(), dx, x.size(), enzyme_const,
                    x.data());
  std::array<double, 2> pair{1, 2};
  // CHECK: warning: this is written through argument 1 {{.*}} the constant argument 2
  __enzyme_autodiff((void *)ofArray, pair.data(), dx, enzyme_const,
                    pair.data());
}

static double moved(double *x, const double *view) {
  x[0] *= x[2];
  return view[0];
}

void swapped(std::vector<double> &x, std::vector<double> &y, double *dx) {
  const double *old = x.data();
  x.swap(y);
  __enzyme_autodiff((void *)moved, x.data(), dx, enzyme_const, old);
}
