// Every way to pass and receive several directions.
// RUN: %check-c %s

#include "check.h"

#include <math.h>

extern int enzyme_dupv, enzyme_dupnoneedv, enzyme_interleave,
    enzyme_runtime_activity, enzyme_strong_zero;

struct Pair {
  double a, b;
};
struct Four {
  double v[4];
};
struct Six {
  double v[6];
};
struct Floats {
  float a, b;
};
struct Pair __enzyme_fwddiff_pair(void *, ...);
struct Four __enzyme_autodiff_four(void *, ...);
struct Six __enzyme_autodiff_six(void *, ...);
struct Six __enzyme_fwddiff_six(void *, ...);
struct Floats __enzyme_fwddiff_floats(void *, ...);

static double product(double x, double y) { return x * sin(y); }
static float narrow(float x) { return (float)((double)x * x * x); }

static void checkValues(void) {
  struct Pair t = __enzyme_fwddiff_pair(product, enzyme_width, 2, opaque(3),
                                        1.0, 0.0, opaque(2), 0.0, 1.0);
  EXPECT(t.a, sin(2));
  EXPECT(t.b, 3 * cos(2));

  struct Four g =
      __enzyme_autodiff_four(product, opaque(3), opaque(2), enzyme_width, 2);
  for (int k = 0; k < 2; ++k) {
    EXPECT(g.v[k], sin(2));
    EXPECT(g.v[2 + k], 3 * cos(2));
  }

  struct Floats f =
      __enzyme_fwddiff_floats(narrow, enzyme_width, 2, opaque(2), 1.0, -0.5);
  EXPECT(f.a, 12);
  EXPECT(f.b, -6);
}

static int runs;

static void polar(const double *x, double *y) {
  ++runs;
  y[0] = x[0] * cos(x[1]);
  y[1] = x[0] * sin(x[1]);
}

static void expectPolar(double m[2][2], int isTransposed) {
  EXPECT(m[0][0], cos(0.5));
  EXPECT(m[isTransposed][!isTransposed], -2 * sin(0.5));
  EXPECT(m[!isTransposed][isTransposed], sin(0.5));
  EXPECT(m[1][1], 2 * cos(0.5));
  EXPECT(runs, 1);
  runs = 0;
}

static void checkPointers(void) {
  double x[] = {2, 0.5}, y[2];
  long stride = opaqueInt(2 * sizeof(double));
  double unit[2][2] = {{1, 0}, {0, 1}}, columns[2][2];
  __enzyme_fwddiff(polar, enzyme_width, 2, enzyme_dupv, stride, x, unit,
                   enzyme_dupnoneedv, sizeof(y), y, columns);
  expectPolar(columns, 1);

  double rows[2][2] = {{0}};
  __enzyme_autodiff(polar, enzyme_width, 2, x, y, enzyme_interleave, rows[0],
                    rows[1], unit[0], unit[1]);
  expectPolar(rows, 0);
  EXPECT(unit[0][0] + unit[1][1], 0);
}

static void checkStridedValues(void) {
  double tangents[] = {1, 0, 0, 2};
  struct Pair t = __enzyme_fwddiff_pair(product, enzyme_width, 2, enzyme_dupv,
                                        16, opaque(3), tangents, enzyme_dupv,
                                        16, opaque(2), tangents + 1);
  EXPECT(t.a, sin(2));
  EXPECT(t.b, 6 * cos(2));
}

struct Triple {
  double v[3];
};

static struct Triple powers(double x) {
  return (struct Triple){{x, x * x, x * x * x}};
}
static double volume(struct Triple t) { return t.v[0] * t.v[1] * t.v[2]; }
struct Pair __enzyme_autodiff_pair(void *, ...);

static void checkStructs(void) {
  struct Six t =
      __enzyme_fwddiff_six(powers, enzyme_width, 2, opaque(2), 1.0, 10.0);
  EXPECT(t.v[2], 12);
  EXPECT(t.v[4], 40);

  struct Triple first = {{0, 1, 0}}, second = {{1, 0, 1}};
  struct Pair g = __enzyme_autodiff_pair(powers, &first, &second, enzyme_width,
                                         2, opaque(2));
  EXPECT(g.a, 4);
  EXPECT(g.b, 13);

  struct Six both = __enzyme_autodiff_six(volume, enzyme_width, 2, enzyme_out,
                                          (struct Triple){{2, 3, 4}});
  EXPECT(both.v[0], 12);
  EXPECT(both.v[5], 6);
}

static double weighted(const double *w, const double *x) { return *w * *x; }

static void checkRuntimeActivity(void) {
  double w = 3, x = 5, dw = 0, dx[] = {0, 0};
  __enzyme_autodiff(weighted, enzyme_width, 2, enzyme_runtime_activity, &w, &w,
                    &dw, &x, &dx[0], &dx[1]);
  EXPECT(w, 3);
  EXPECT(dw, 5);
  EXPECT(dx[0], 3);
  EXPECT(dx[1], 3);
}

static double scaled(double x) { return ldexp(fmax(x, 1), 3) + pow(-x, 2); }

static void checkConditions(void) {
  struct Pair t =
      __enzyme_fwddiff_pair(scaled, enzyme_width, 2, opaque(2), 1.0, -2.0);
  EXPECT(t.a, 12);
  EXPECT(t.b, -24);
}

#ifndef __FAST_MATH__
static double root(double x, double y) { return sqrt(x) + y; }

static void checkStrongZero(void) {
  struct Pair t =
      __enzyme_fwddiff_pair(root, enzyme_width, 2, enzyme_strong_zero,
                            opaque(0), 1.0, 0.0, opaque(1), 0.0, 1.0);
  EXPECT(t.a, INFINITY);
  EXPECT(t.b, 1);
}
#endif

int main(void) {
  checkValues();
  checkPointers();
  checkStridedValues();
  checkStructs();
  checkRuntimeActivity();
  checkConditions();
#ifndef __FAST_MATH__
  checkStrongZero();
#endif
}
