// Custom rules in split mode, and split mode in custom rules.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math %s

#include "Inputs/split.h"

// Its tape is a float, and only its reverse rule uses a shadow.
static double square(const double *x) { return *x * *x; }
static struct Dual squareForward(const double *x, double *dx) {
  return (struct Dual){*x, square(x)};
}
static void squareReverse(const double *x, double *dx, double seed,
                          double tape) {
  *dx += 2 * tape * seed;
}
void *__enzyme_register_gradient_square[] = {square, squareForward,
                                             squareReverse};

static double squares(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += square(x + i) * x[0];
  return total;
}

// Its reverse rule reads the argument.
static double cube(const double *x) { return *x * *x * *x; }
static double cubeForward(const double *x, double *dx) { return cube(x); }
static void cubeReverse(const double *x, double *dx, double seed) {
  *dx += 3 * *x * *x * seed;
}
void *__enzyme_register_gradient_cube[] = {cube, cubeForward, cubeReverse};

static double twiceCubed(const double *x) { return 2 * cube(x); }

// Its rules are the halves of another function.
static double inner(double x) { return exp(x * x); }
static double wrapped(double x) { return inner(x); }
static struct TapeAndValue wrappedForward(double x) {
  return __enzyme_augmentfwd_value(inner, x);
}
static double wrappedReverse(double x, double seed, void *tape) {
  return __enzyme_reverse(inner, x, seed, tape);
}
void *__enzyme_register_gradient_wrapped[] = {wrapped, wrappedForward,
                                              wrappedReverse};

static double outer(double x) { return wrapped(x) * wrapped(1 - x); }

int main(void) {
  CHECK_SPLIT(squares);

  double x = 2, dx = 0;
  void *tape =
      __enzyme_augmentfwd(twiceCubed, enzyme_not_overwritten, &x, NULL);
  __enzyme_reverse(twiceCubed, &x, &dx, 1.0, tape);
  EXPECT(dx, 24);

  EXPECT(__enzyme_autodiff(outer, opaque(1)), 2 * exp(1));
  tape = __enzyme_augmentfwd(outer, opaque(1));
  EXPECT(__enzyme_reverse(outer, 1.0, 1.0, tape), 2 * exp(1));
}
