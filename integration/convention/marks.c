// Inactive code and data, borrowed derivatives, and the small entry points.
// RUN: %check-c %s

#include "check.h"

#include "../../include/enzyme/enzyme.h"

#include <math.h>

static double registered(double x) { return x * x; }
void *__enzyme_inactivefn[] = {registered, opaque};
ENZYME_INACTIVE static double annotated(double x) { return x + 1; }
static float plain(float x) { return 3 * x; }
void *__enzyme_nofree = plain;

static double frozen(double x) {
  return x * (registered(x) + annotated(x) + opaque(x));
}
static double oneCall(double x) {
  return plain(x) * __enzyme_call_inactive(plain, x);
}

static double first, second ENZYME_INACTIVE, third;
void *__enzyme_inactive_global = &first;
NOINLINE static void keep(double x) { first = second = third = x; }
NOINLINE static double total(void) { return first + 2 * second + 4 * third; }
static double throughGlobals(double x) {
  keep(x);
  return x * total();
}

// The reverse sweep must not read a variable that inactive code has changed.
static double factor;
static void bump(void) { factor += 1; }
static double bumped(double x) {
  for (int i = 0; i < opaqueInt(3); ++i) {
    __enzyme_call_inactive(bump);
    x *= factor;
  }
  return x;
}

static double likeLog(double x) { return 2 * x; }
void *__enzyme_function_like[] = {likeLog, "log1p"};
ENZYME_FUNCTION_LIKE("sin") static double likeSin(double x) { return x; }
static double borrowed(double x) { return likeLog(x) * likeSin(x); }

static double power(double x) {
  double product = 1;
  for (unsigned long i = 0; i < __enzyme_iter(2, 1); ++i)
    product *= x;
  return product;
}
static double slopeOfPower(double x) { return __enzyme_autodiff(power, x); }

static double triple(double x) { return 3 * x; }
static void forward(double x) {}
static double reverse(double x, double seed) { return 4 * seed; }
static double tangent(double x, double dx) { return 4 * dx; }
ENZYME_REGISTER_GRADIENT(triple, forward, reverse);
ENZYME_REGISTER_DERIVATIVE(triple, tangent);

int main(void) {
  EXPECT_SLOPE(frozen, 3, 9 + 4 + 3);
  EXPECT_SLOPE(registered, 3, 0);
  EXPECT_SLOPE(oneCall, 2, 18);
  EXPECT_SLOPE(throughGlobals, 2, 14 + 8);
  EXPECT(__enzyme_autodiff(bumped, 1.0), 6);
  EXPECT_SLOPE(borrowed, 3, 3 / 4.0 + 6 * cos(3));
  EXPECT_SLOPE(triple, 1, 4);
  EXPECT(power(2), 4);
  EXPECT_SLOPE(power, 2, 12);
  EXPECT_SLOPE(slopeOfPower, 2, 48);
  EXPECT(__enzyme_virtualreverse(power) == power, 1);
}
