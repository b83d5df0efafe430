// A request starts and ends while another is under way on the same thread.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math %s

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// Long enough for a tape of several chunks.
enum { Steps = 20000 };

static double relax(double x) {
  // A recurrence through memory needs a tape.
  volatile double y = x;
  for (int i = 0; i < opaqueInt(Steps); ++i)
    y -= 1e-5 * sin(y);
  return y;
}

static double slopeOfRelax(double x) {
  double slope = 1;
  for (int i = 0; i < Steps; ++i) {
    slope *= 1 - 1e-5 * cos(x);
    x -= 1e-5 * sin(x);
  }
  return slope;
}

static double slopeOfThree(double x) {
  return slopeOfRelax(x) * slopeOfRelax(relax(x)) *
         slopeOfRelax(relax(relax(x)));
}

void *__enzyme_inactivefn_count = opaqueInt;

// From a rule, during either sweep of the outer request.
static double ruled(double x) { return relax(x); }
static double ruledForward(double x) {
  EXPECT(__enzyme_autodiff(relax, x), slopeOfRelax(x));
  return relax(x);
}
static double ruledReverse(double x, double seed) {
  return seed * __enzyme_autodiff(relax, x);
}
static double ruledTangent(double x, double dx) {
  return dx * __enzyme_autodiff(relax, x);
}
void *__enzyme_register_gradient_ruled[] = {ruled, ruledForward, ruledReverse};
void *__enzyme_register_derivative_ruled[] = {ruled, ruledTangent};

static double aroundRule(double x) { return relax(ruled(relax(x))); }

// From a callback of the C library.
static int bySlope(const void *a, const void *b) {
  double left = __enzyme_autodiff(relax, *(const double *)a);
  double right = __enzyme_autodiff(relax, *(const double *)b);
  return (left > right) - (left < right);
}

static void sortBySlope(void) {
  double points[] = {3, 1, 2};
  qsort(points, 3, sizeof(double), bySlope);
  EXPECT(100 * points[0] + 10 * points[1] + points[2], 123);
}
void *__enzyme_inactivefn_sort = sortBySlope;

static double aroundCallback(double x) {
  x = relax(x);
  sortBySlope();
  return relax(relax(x));
}

// From itself. Each level overwrites the global, and must not see the
// derivatives that the outer levels have in its shadow.
static double state;
static double recursive(double x, int depth);

static void descend(int depth) {
  double saved = state, x = 0.25 * depth;
  if (depth > 0) {
    double expected = 2 * relax(x) * slopeOfRelax(x);
    EXPECT(__enzyme_autodiff(recursive, x, depth - 1), expected);
    EXPECT(__enzyme_fwddiff(recursive, x, 1.0, depth - 1), expected);
  }
  state = saved;
}
void *__enzyme_inactivefn_descend = descend;

static double recursive(double x, int depth) {
  state = relax(x);
  descend(depth);
  return state * state;
}

// In the middle of a request, whose sweeps both processes then finish.
static pid_t child;
static void split(void) { child = fork(); }
void *__enzyme_inactivefn_split = split;

static double aroundFork(double x) {
  x = relax(x);
  split();
  return relax(relax(x));
}

int main(void) {
  EXPECT_SLOPE(aroundRule, 1.0, slopeOfThree(1));
  EXPECT_SLOPE(aroundCallback, 1.0, slopeOfThree(1));
  descend(3);

  EXPECT(__enzyme_autodiff(aroundFork, 1.0), slopeOfThree(1));
  EXPECT(__enzyme_autodiff(relax, 2.0), slopeOfRelax(2));
  int status = 0;
  if (child != 0)
    EXPECT(waitpid(child, &status, 0), child);
  EXPECT(status, 0);
}
