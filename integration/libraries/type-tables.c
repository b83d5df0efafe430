// Objects as C libraries make them: a table behind a global pointer gives the
// size and the methods of each kind.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#include "check.h"

#include <stdlib.h>

typedef struct {
  size_t size;
  void (*step)(void *state, double *value, double x);
} Kind;

typedef struct {
  const Kind *kind;
  void *state;
  double value;
} Solver;

enum { Depth = 8 };

static void remember(void *state, double *value, double x) {
  double *history = state;
  for (int i = 0; i < Depth; ++i)
    history[i] = x + i;
  *value = *value * history[0] + history[Depth - 1];
}

static const Kind table = {Depth * sizeof(double), remember};
const Kind *rememberingKind = &table;
double *lastValue;

static double solve(double *x, int n) {
  Solver *solver = malloc(sizeof(Solver));
  *solver = (Solver){rememberingKind, malloc(rememberingKind->size), 1};
  for (int i = 0; i < n; ++i)
    solver->kind->step(solver->state, &solver->value, x[i]);
  *lastValue = solver->value;
  free(solver->state);
  free(solver);
  return *lastValue * x[0];
}

int main(void) {
  static double last;
  lastValue = &last;
  CHECK_DERIVATIVES(solve, 3);
}
