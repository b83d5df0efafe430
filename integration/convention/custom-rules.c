// Custom rules. Most give a slope that the body does not, to show who ran.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

#define GRADIENT(f)                                                            \
  void *__enzyme_register_gradient_##f[] = {f, f##Forward, f##Reverse}
#define DERIVATIVE(f) void *__enzyme_register_derivative_##f[] = {f, f##Tangent}

// Small and static, without a tape.
static double twice(double x) { return 2 * x; }
static double twiceForward(double x) { return twice(x); }
static double twiceReverse(double x, double seed) { return 7 * x * seed; }
static struct Dual twiceTangent(double x, double dx) {
  return (struct Dual){twice(x), 7 * x * dx};
}
GRADIENT(twice);
DERIVATIVE(twice);

static double squareOfTwice(double x) { return twice(x) * twice(x); }
static double viaPointer(double x) {
  double (*volatile f)(double) = twice;
  return f(x);
}

// Without a body here, and with a tape on the heap.
struct Taped {
  double *tape, result;
};
static struct Taped opaqueForward(double x) {
  double *tape = malloc(sizeof(double));
  *tape = 3 * x;
  return (struct Taped){tape, opaque(x)};
}
static double opaqueReverse(double x, double seed, double *tape) {
  double slope = *tape;
  free(tape);
  return slope * seed;
}
static double opaqueTangent(double x, double dx) { return 3 * x * dx; }
GRADIENT(opaque);
DERIVATIVE(opaque);

static double loop(double x) {
  double sum = 0;
  for (int i = 1; i <= opaqueInt(3); ++i)
    sum += opaque(i * x);
  return sum * sum;
}

// Each has a rule for one mode, and its body serves the other.
static double onlyReverse(double x) { return x * x; }
static void onlyReverseForward(double x) {}
static double onlyReverseReverse(double x, double seed) { return -seed; }
GRADIENT(onlyReverse);
static double onlyForward(double x) { return x * x * x; }
static double onlyForwardTangent(double x, double dx) { return -2 * dx; }
DERIVATIVE(onlyForward);
static double oneSided(double x) { return onlyReverse(x) * onlyForward(x); }

// A library function that Clang turns into an intrinsic.
static double floorForward(double x) { return floor(x); }
static double floorReverse(double x, double seed) { return seed; }
GRADIENT(floor);
static double rounded(double x) { return x * floor(x); }

// An infinite slope on a path that is not taken.
static double root(double x) { return sqrt(x); }
static double rootForward(double x) { return root(x); }
static double rootReverse(double x, double seed) { return seed / 2 / root(x); }
static double rootTangent(double x, double dx) { return dx / 2 / root(x); }
GRADIENT(root);
DERIVATIVE(root);
static double guarded(double x) {
  double y = root(x);
  return x > 0 ? y : 3 * x;
}

static void checkScalars(void) {
  EXPECT_SLOPE(twice, 3, 21);
  EXPECT_SLOPE(squareOfTwice, 3, 2 * 6 * 21);
  EXPECT_SLOPE(viaPointer, 3, 21);
  EXPECT_SLOPE(opaque, 2, 6);
  EXPECT_SLOPE(loop, 2, 2 * 12 * 6 * 14);
  EXPECT(__enzyme_autodiff(oneSided, 2.0), -8 + 4 * 12);
  EXPECT(__enzyme_fwddiff(oneSided, 2.0, 1.0), 4 * 8 - 2 * 4);
  EXPECT(__enzyme_autodiff(rounded, opaque(2.5)), 4.5);
  EXPECT(__enzyme_fwddiff(rounded, opaque(2.5), 1.0), 2);
  EXPECT_SLOPE(guarded, 0, 3);
  EXPECT_SLOPE(guarded, 4, 0.25);
}

// Floats share registers, and three gradients come back through memory.
struct Floats {
  float a, b;
};
static float scale(float x, int n, float y) { return x * n * y; }
static struct Floats scaleForward(float x, int n, float y) {
  return (struct Floats){n, scale(x, n, y)};
}
static struct Floats scaleReverse(float x, int n, float y, float seed,
                                  float tape) {
  return (struct Floats){tape * y * seed, 10 * tape * x * seed};
}
static struct Floats scaleTangent(float x, float dx, int n, float y, float dy) {
  return (struct Floats){scale(x, n, y), n * (dx * y + 10 * x * dy)};
}
GRADIENT(scale);
DERIVATIVE(scale);
static double scaled(double x) { return x * scale(x, 2, x + 1); }

struct Triple {
  double a, b, c;
};
struct TapedTriple {
  struct Triple tape;
  double result;
};
static double volume(double x, double y, double z) { return x * y * z; }
static struct TapedTriple volumeForward(double x, double y, double z) {
  return (struct TapedTriple){{y * z, x * z, x * y}, volume(x, y, z)};
}
static struct Triple volumeReverse(double x, double y, double z, double seed,
                                   struct Triple tape) {
  return (struct Triple){tape.a * seed, 10 * tape.b * seed, 0};
}
GRADIENT(volume);
static double box(double x) { return x * volume(x, x + 1, x + 2); }

static double half(double x) { return x / 2; }
static double halfForward(const double *x) { return half(*x); }
static double halfReverse(const double *x, const double *seed) {
  return *x * *seed;
}
void *__enzyme_register_gradient_half[] = {half, halfForward, halfReverse,
                                           "byref_0", "byref_1"};

static void checkLowering(void) {
  EXPECT_SLOPE(scaled, 2, 12 + 2 * (6 + 40));
  EXPECT(__enzyme_autodiff(box, 2.0), 24 + 2 * (12 + 80));
  EXPECT(__enzyme_autodiff(half, 5.0), 5);
}

// y = w x^2. The rules use no shadow of `w`, so that may be constant.
static void squares(const double *w, const double *x, double *y, int n) {
  for (int i = 0; i < n; ++i)
    y[i] = w[i] * x[i] * x[i];
}
static void squaresForward(const double *w, double *dw, const double *x,
                           double *dx, double *y, double *dy, int n) {
  squares(w, x, y, n);
}
static void squaresReverse(const double *w, double *dw, const double *x,
                           double *dx, double *y, double *dy, int n) {
  for (int i = 0; i < n; ++i) {
    dx[i] += 2 * w[i] * x[i] * dy[i];
    dy[i] = 0;
  }
}
static void squaresTangent(const double *w, double *dw, const double *x,
                           double *dx, double *y, double *dy, int n) {
  squares(w, x, y, n);
  for (int i = 0; i < n; ++i)
    dy[i] = 2 * w[i] * x[i] * dx[i];
}
GRADIENT(squares);
DERIVATIVE(squares);

static const double weights[] = {2, 3, 4, 5};

static double direct(double *x, int n) {
  double y[4];
  squares(weights, x, y, n);
  return y[0] * y[1] + y[2] * y[3];
}

// The reverse rule reads a variable of a function that has returned.
NOINLINE static double inner(double a) {
  double x[] = {1, a, sin(a)}, y[2];
  squares(weights, x + 1, y, 2);
  return y[0] * y[1];
}
static double repeated(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += inner(x[i]);
  return sum;
}

int main(void) {
  checkScalars();
  checkLowering();
  CHECK_DERIVATIVES(direct, 4);
  CHECK_DERIVATIVES(repeated, 4);
}
