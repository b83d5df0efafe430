// A derivative works on the program's own objects, not on copies of them.
// RUN: %check-c %s

#include "check.h"

#include <string.h>

void __enzyme_double(void *, long);

static int calls;
static _Thread_local double factor = 2;
static const double table[] = {2, 3, 5};
static const double *lastTable;
static double (*lastFunction)(double);

static double square(double x) { return x * x; }

static double observes(double x) {
  static int own;
  calls = ++own;
  lastTable = table;
  lastFunction = square;
  return square(x) * factor * table[calls];
}

// The rule for `sin` must not apply, nor may the rule for `cos` call this.
static double sin(double x) { return 10 * x; }
static double callsOwnSin(double x) { return sin(x); }
static double callsCos(double x) { return __builtin_cos(x); }

NOINLINE static double apply(double (*f)(double), double x) { return f(x); }

static void hinted(void *to, void *from, long bytes) {
  __enzyme_double(from, -1);
  memcpy(to, from, bytes);
}
static void unhinted(void *to, void *from, long bytes) {
  memcpy(to, from, bytes);
}

static void checkUntypedCopies(void) {
  double x[] = {1, 2}, dx[] = {0, 0}, y[2], dy[] = {3, 4};
  __enzyme_autodiff(hinted, (char *)y + opaqueInt(0), dy,
                    (char *)x + opaqueInt(0), dx, sizeof x);
  EXPECT(dx[1], 4);
  hinted(x, dx, sizeof x);
  EXPECT(x[0], 3);

  float a[] = {1, 2}, da[] = {0, 0}, b[2], db[] = {5, 6};
  dy[1] = 1;
  __enzyme_autodiff(unhinted, y, dy, x, dx, sizeof x);
  __enzyme_autodiff(unhinted, b, db, a, da, sizeof a);
  EXPECT(dx[1], 5);
  EXPECT(da[0], 5);
  EXPECT(da[1], 6);
}

int main(void) {
  observes(0);
  factor = 7;
  EXPECT(__enzyme_autodiff(observes, 1.0), 70);
  EXPECT(calls, 2);
  EXPECT(lastTable == table, 1);
  EXPECT(apply(lastFunction, 3), 9);
  EXPECT(lastFunction == square, 1);

  EXPECT_SLOPE(callsOwnSin, 1, 10);
  EXPECT_SLOPE(callsCos, 1, -0.8414709848078965);
  checkUntypedCopies();
}
