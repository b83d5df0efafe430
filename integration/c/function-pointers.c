// Function pointers whose targets are chosen when the program runs.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

typedef double (*Unary)(double);

static double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }

static const Unary table[] = {square, sin, cube, exp};

static double fromTable(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] = table[i % 4](x[i] + 0.1 * total);
  return total;
}

static Unary current;
static double fromGlobal(double x) { return x * current(x); }

static double fromArgument(Unary f, double x) { return f(f(x)); }

struct Step {
  void (*run)(struct Step *, double *);
  void (*release)(void *);
  double rate;
  struct Step *next;
};

static void scale(struct Step *step, double *x) { *x *= step->rate; }

static void bend(struct Step *step, double *x) {
  *x = sin(*x + step->rate);
  if (step->next)
    step->next->run(step->next, x);
}

static double fromStructs(double *x, int n) {
  struct Step *first = NULL;
  for (int i = 1; i < n; ++i) {
    struct Step *step = malloc(sizeof(struct Step));
    *step = (struct Step){i % 3 == 2 ? scale : bend, free, x[i], first};
    first = step;
  }
  while (first) {
    struct Step *next = first->next;
    first->run(first, x);
    first->release(first);
    first = next;
  }
  return x[0];
}

// Its address is taken, but it is no target of the call in its own request.
static double slope(double x) { return __enzyme_autodiff(fromGlobal, x); }

int main(void) {
  CHECK_DERIVATIVES(fromTable, 6);
  CHECK_DERIVATIVES(fromStructs, 5);

  current = opaqueInt(1) ? cube : square;
  EXPECT_SLOPE(fromGlobal, 2, 32);
  current = cos;
  EXPECT_SLOPE(fromGlobal, 2, cos(2) - 2 * sin(2));
  Unary volatile request = slope;
  EXPECT(request(2), cos(2) - 2 * sin(2));

  EXPECT(__enzyme_autodiff(fromArgument, enzyme_const, square, 2.0), 32);
  EXPECT(__enzyme_autodiff(fromArgument, cube, cube, 1.0), 9);
  EXPECT(__enzyme_fwddiff(fromArgument, current, current, 2.0, 1.0),
         sin(cos(2)) * sin(2));
}
