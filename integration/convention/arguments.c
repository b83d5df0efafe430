// Default activities, and each marker that stands before an argument.
// RUN: %check-c %s

#include "check.h"

extern int enzyme_dupnoneed, enzyme_dupv, enzyme_dupnoneedv, enzyme_byref,
    enzyme_not_overwritten, enzyme_interleave, enzyme_width;

static double weighted(double w, const double *x, const int *index, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += w * x[index[i]];
  return sum;
}

static void checkDefaults(void) {
  double x[] = {2, 3}, dx[] = {10, 20};
  int index[] = {1, 1, 0}, unused[3] = {0};
  EXPECT(__enzyme_autodiff(weighted, 5.0, x, dx, index, unused, 3), 8);
  EXPECT(dx[0], 15);
  EXPECT(dx[1], 30);
  EXPECT(__enzyme_fwddiff(weighted, 5.0, 1.0, x, dx, index, unused, 3), 383);
  EXPECT(__enzyme_autodiff(weighted, enzyme_out, 5.0, enzyme_const, x,
                           enzyme_const, index, enzyme_const, 2),
         6);
}

static void squareInto(const double *x, double *y) { *y = *x * *x; }

static void checkShadows(void) {
  double x = 3, dx = 1, y = 0, dy = 2;
  __enzyme_autodiff(squareInto, enzyme_dup, &x, &dx, enzyme_dup, &y, &dy);
  EXPECT(y, 9);
  EXPECT(dx, 13);
  EXPECT(dy, 0);

  dx = 0.5;
  __enzyme_fwddiff(squareInto, &x, &dx, enzyme_dupnoneed, &y, &dy);
  EXPECT(dx, 0.5);
  EXPECT(dy, 3);

  dx = 0;
  __enzyme_autodiff(squareInto, enzyme_not_overwritten, enzyme_dup, &x, &dx,
                    enzyme_dupnoneed, &y, &dy);
  EXPECT(dx, 18);
}

static void checkWidthOne(void) {
  double x = 3, dx = 0, y = 0, dy = 1;
  __enzyme_autodiff(squareInto, enzyme_width, 1, enzyme_dupv, sizeof(double),
                    &x, &dx, enzyme_dupnoneedv, 8, &y, &dy);
  EXPECT(dx, 6);
}

static double scaled(double w, double *x, int n) { return w * x[n]; }

static void checkByRef(void) {
  double w = 5, x[] = {2, 3}, dx[] = {0, 0}, *address = x, dw = 2;
  int n = 1;
  EXPECT(__enzyme_autodiff(scaled, enzyme_byref, sizeof w, &w, enzyme_dup,
                           enzyme_byref, sizeof address, &address, dx,
                           enzyme_byref, sizeof n, enzyme_const, &n),
         3);
  EXPECT(dx[1], 5);
  EXPECT(__enzyme_fwddiff(scaled, enzyme_byref, 8, &w, 1.0, x, dx, 1), 28);
  EXPECT(__enzyme_fwddiff(scaled, enzyme_byref, 8, &w, &dw, x, dx, 1), 31);
}

static double triple(double *a, double *b, double *c, double *d) {
  return *a * *b * *c * *d;
}

static void checkInterleave(void) {
  double a = 2, b = 3, c = 5, d = 7, da = 0, db = 0, dd = 0;
  __enzyme_autodiff(triple, &a, &b, enzyme_const, &c, &d, enzyme_interleave,
                    &da, &db);
  EXPECT(da, 105);
  EXPECT(db, 70);
  __enzyme_autodiff(triple, enzyme_const, &a, &b, &c, enzyme_dup, &d,
                    enzyme_interleave, &dd);
  EXPECT(dd, 30);
}

int main(void) {
  checkDefaults();
  checkShadows();
  checkWidthOne();
  checkByRef();
  checkInterleave();
}
