// Custom rules of functions that return a pointer.
// RUN: %check-c --skip O1 --skip fast-math %s

#include "check.h"

#include <stdlib.h>

struct Pair {
  double *value, *shadow;
};

struct Taped {
  double *tape, *value, *shadow;
};

static double *boxSquare(double x) {
  double *box = malloc(sizeof(double));
  *box = x * x;
  return box;
}

// These rules give twice the true derivative, which shows that they are used.
static struct Pair boxTangent(double x, double dx) {
  double *shadow = malloc(sizeof(double));
  *shadow = 4 * x * dx;
  return (struct Pair){boxSquare(x), shadow};
}

static struct Taped boxForward(double x) {
  double *shadow = calloc(1, sizeof(double));
  return (struct Taped){shadow, boxSquare(x), shadow};
}

static double boxReverse(double x, double *shadow) { return 4 * x * *shadow; }

void *__enzyme_register_derivative_box[] = {boxSquare, boxTangent};
void *__enzyme_register_gradient_box[] = {boxSquare, boxForward, boxReverse};

static double boxed(double x) {
  double sum = 0;
  for (int i = 1; i <= opaqueInt(2); ++i) {
    double *box = boxSquare(i * x);
    sum += *box * *box;
    free(box);
  }
  return sum;
}

// Here the rule's own input is constant, and the memory becomes active later.
static double reused(double x) {
  double *box = boxSquare(3);
  for (int i = 0; i < opaqueInt(2); ++i)
    *box *= x;
  x = *box;
  free(box);
  return x;
}

// These rules are exact.
static double *larger(double *pair) { return pair + (pair[1] > pair[0]); }

static struct Pair largerForward(double *pair, double *shadow) {
  return (struct Pair){larger(pair), shadow + (larger(pair) - pair)};
}

static void largerReverse(double *pair, double *shadow) {}

void *__enzyme_register_derivative_larger[] = {larger, largerForward};
void *__enzyme_register_gradient_larger[] = {larger, largerForward,
                                             largerReverse};

static double squaresLarger(double *x, int n) {
  for (int i = 0; i + 1 < n; ++i) {
    double *place = larger(x + i);
    *place *= *place * x[0];
  }
  return x[n - 1] * x[1];
}

int main(void) {
  EXPECT_SLOPE(boxed, 2, 2 * 17 * 4 * 8);
  EXPECT_SLOPE(reused, 2, 36);
  CHECK_DERIVATIVES(squaresLarger, 5);
}
