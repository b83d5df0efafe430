// A float that the ABI puts in one register with an integer.
// RUN: %check-c %s

#include "check.h"

struct Solution {
  float value;
  int steps;
};
struct Wide {
  double first;
  int steps;
  float second;
};
struct Odd {
  float value;
  int steps;
  char isDone;
};

float __enzyme_autodiff_float(void *, ...);
float __enzyme_fwddiff_float(void *, ...);
struct Solution __enzyme_autodiff_solution(void *, ...);
struct Solution __enzyme_fwddiff_solution(void *, ...);
struct Wide __enzyme_autodiff_wide(void *, ...);
struct Wide __enzyme_fwddiff_wide(void *, ...);
struct Odd __enzyme_fwddiff_odd(void *, ...);
struct {
  struct Solution primal, tangent;
} __enzyme_fwddiff_both(void *, ...);

static struct Solution solve(float x) { return (struct Solution){x * x, 3}; }
static struct Solution solveTwice(float x) { return solve(2 * x); }
static struct Wide widen(float x) { return (struct Wide){x, 3, x * x}; }
static struct Odd finish(float x) { return (struct Odd){x * x, 3, 1}; }

static void checkResults(void) {
  EXPECT(__enzyme_fwddiff_solution(solve, 3.0, 1.0).value, 6);
  EXPECT(__enzyme_autodiff_float(solve, 3.0), 6);
  EXPECT(__enzyme_autodiff_float(solveTwice, 3.0), 24);
  EXPECT(__enzyme_fwddiff_wide(widen, 3.0, 1.0).second, 6);
  EXPECT(__enzyme_autodiff_float(widen, 3.0), 7);
  EXPECT(__enzyme_fwddiff_odd(finish, 3.0, 1.0).value, 6);
  EXPECT(__enzyme_autodiff_float(finish, 3.0), 6);

  __auto_type both =
      __enzyme_fwddiff_both(solve, enzyme_primal_return, 3.0, 1.0);
  EXPECT(both.primal.value, 9);
  EXPECT(both.primal.steps, 3);
  EXPECT(both.tangent.value, 6);
}

static float total(struct Solution s) { return s.value * s.steps; }
static double product(struct Wide w) { return w.first * w.second * w.steps; }
static float oddTotal(struct Odd o) { return o.value * o.steps * o.isDone; }

static void checkArguments(void) {
  struct Solution s = {3, 2}, ds = {1, 0};
  EXPECT(__enzyme_fwddiff_float(total, enzyme_dup, s, ds), 2);
  EXPECT(__enzyme_autodiff_solution(total, enzyme_out, s).value, 2);
  EXPECT(__enzyme_fwddiff_float(oddTotal, enzyme_dup, s, ds, 5), 10);

  struct Count {
    int steps;
    float second;
  } half = {2, 5};
  struct Wide gradient = __enzyme_autodiff_wide(product, 3.0, enzyme_out, half);
  EXPECT(gradient.first, 10);
  EXPECT(gradient.second, 6);
}

int main(void) {
  checkResults();
  checkArguments();
}
