// The record of results, the flags that shape it, and the declared type.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

extern int enzyme_const_return, enzyme_active_return, enzyme_dup_return,
    enzyme_noret, enzyme_runtime_activity, enzyme_strong_zero;

struct Pair {
  double a, b;
};
struct Triple {
  double a, b, c;
};
struct Floats {
  float a, b, c;
};
struct Counted {
  int count;
  float slope;
};
struct Roomy {
  double values[5];
};

void __enzyme_autodiff_void(void *, ...);
struct Pair __enzyme_autodiff_pair(void *, ...);
struct Triple __enzyme_autodiff_triple(void *, ...);
struct Floats __enzyme_autodiff_floats(void *, ...);
struct Counted __enzyme_autodiff_counted(void *, ...);
struct Roomy __enzyme_autodiff_roomy(void *, ...);
long __enzyme_fwddiff_bits(void *, ...);
double *__enzyme_fwddiff_pointer(void *, ...);

static double product(double x, double y) { return x * y; }
static float volume(float x, float y, float z) { return x * y * z; }
static int rounded(float x) { return (int)x; }

static void checkRecords(void) {
  struct Pair pair = __enzyme_autodiff_pair(product, 2.0, 3.0);
  EXPECT(pair.a, 3);
  EXPECT(pair.b, 2);

  struct Triple triple =
      __enzyme_autodiff_triple(product, 2.0, enzyme_primal_return, 3.0);
  EXPECT(triple.a, 6);
  EXPECT(triple.b, 3);
  EXPECT(triple.c, 2);

  struct Floats floats = __enzyme_autodiff_floats(volume, 2.0, 3.0, 5.0);
  EXPECT(floats.a, 15);
  EXPECT(floats.b, 10);
  EXPECT(floats.c, 6);

  struct Counted counted =
      __enzyme_autodiff_counted(rounded, enzyme_primal_return, 7.5);
  EXPECT(counted.count, 7);
  EXPECT(counted.slope, 0);

  EXPECT(__enzyme_autodiff_roomy(product, 2.0, 3.0).values[1], 2);
  EXPECT(__enzyme_autodiff(product, 2.0, 3.0), 3);
  EXPECT(__enzyme_autodiff(product, enzyme_noret, enzyme_const, 2.0, 3.0), 2);
}

static double *second(double *x) { return x + 1; }

static void checkForwardResults(void) {
  struct Dual dual =
      __enzyme_fwddiff_dual(product, 2.0, 1.0, 3.0, 10.0, enzyme_primal_return);
  EXPECT(dual.value, 6);
  EXPECT(dual.tangent, 23);
  EXPECT(__enzyme_fwddiff(product, enzyme_primal_return, enzyme_const_return,
                          2.0, 1.0, 3.0, 10.0),
         6);
  EXPECT(__enzyme_fwddiff(product, enzyme_dup_return, 2.0, 1.0, 3.0, 0.0), 3);
  EXPECT(__enzyme_fwddiff_bits(product, 2.0, 1.0, 1.0, 0.0) ==
             0x3FF0000000000000,
         1);

  double x[2] = {0}, dx[2] = {0};
  EXPECT(__enzyme_fwddiff_pointer(second, x, dx) == dx + 1, 1);
}

static double both(double *x, double *y) {
  *y = 3 * *x;
  return 10 * *x;
}

static void checkResultActivity(void) {
  double x = 1, dx = 0, y = 0, dy = 1;
  __enzyme_autodiff_void(both, enzyme_const_return, &x, &dx, &y, &dy);
  EXPECT(dx, 3);
  dx = 0, dy = 1;
  __enzyme_autodiff_void(both, &x, &dx, &y, &dy, enzyme_active_return);
  EXPECT(dx, 13);
}

static double dot(double *x, double *y) { return *x * *y; }
static double flat(double x, double zero) { return zero * sqrt(x); }

static void checkFlags(void) {
  double x = 2, dx = 0, y = 3;
  __enzyme_autodiff_void(dot, enzyme_runtime_activity, &x, &dx, &y, &y);
  EXPECT(dx, 3);
  EXPECT(y, 3);
  EXPECT(__enzyme_autodiff(flat, enzyme_strong_zero, opaque(0), enzyme_const,
                           opaque(0)),
         0);
}

int main(void) {
  checkRecords();
  checkForwardResults();
  checkResultActivity();
  checkFlags();
}
