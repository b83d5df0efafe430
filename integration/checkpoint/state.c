// Checkpointed loops keep their state in many ways. Each is checked for several
// numbers of steps and snapshots.
// RUN: %check-c --skip O1 %s

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void __enzyme_checkpoint(size_t);
void __enzyme_checkpoint_bytes(size_t);

static int steps, snapshots;

static void diffuse(double *to, const double *from, int n, int t) {
  for (int i = 0; i < n; ++i)
    to[i] = 0.7 * from[i] + 0.3 * sin(from[(i + 1) % n] * from[i] + 0.1 * t);
}

static double squares(const double *v, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += (i + 1) * v[i] * v[i];
  return sum;
}

static double inRegisters(double *x, int n) {
  double q = x[0], p = x[1], sum = 0;
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    p -= 0.1 * x[2] * sin(q);
    q += 0.1 * p;
    sum += q * p;
  }
  return sum + q;
}

static double swapped(double *x, int n) {
  double *a = malloc(n * sizeof(double)), *b = malloc(n * sizeof(double));
  memcpy(a, x, n * sizeof(double));
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    diffuse(b, a, n, t);
    double *old = a;
    a = b;
    b = old;
  }
  double result = squares(a, n);
  free(a);
  free(b);
  return result;
}

static double copiedBack(double *x, int n) {
  double next[n];
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint_bytes(200 * snapshots);
    diffuse(next, x, n, t);
    memcpy(x, next, sizeof next);
  }
  return squares(x, n);
}

struct Grid {
  double *now, *next;
  int time;
  double first[8], second[8];
};

NOINLINE static void advance(struct Grid *grid, int n) {
  diffuse(grid->next, grid->now, n, grid->time++);
  double *old = grid->now;
  grid->now = grid->next;
  grid->next = old;
}

static double inStruct(double *x, int n) {
  struct Grid grid = {grid.first, grid.second, 0};
  for (int i = 0; i < n; ++i)
    grid.first[i] = x[i];
  advance(&grid, n);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    advance(&grid, n);
  }
  advance(&grid, n);
  return squares(grid.now, n);
}

static double integers(double *x, int n) {
  int order[8];
  unsigned random = 1;
  for (int i = 0; i < n; ++i)
    order[i] = i;
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    random = random * 1103515245 + 12345;
    int i = (random >> 16) % n, first = order[0];
    order[0] = order[i];
    order[i] = first;
    x[order[0]] = sin(x[order[0]] + x[order[1]]);
  }
  return x[order[2]];
}

static double overwrittenLater(double *x, int n) {
  double y = x[0] * x[0];
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    y = sin(y * x[1] + x[2]);
  }
  for (int i = n - 1; i > 0; --i)
    x[i] = y * x[i - 1];
  return y;
}

static double leftEarly(double *x, int n) {
  for (int t = 0;; ++t) {
    x[t % n] = cos(x[t % n] * x[(t + 1) % n]);
    if (t >= steps || x[0] > 2)
      return x[0] * x[1];
    __enzyme_checkpoint(snapshots);
    x[1] += 0.1 * x[2];
  }
}

static double untilSmall(double *x, int n) {
  double left = steps - 0.5, *a = x, *b = x + 2;
  while (left > 0) {
    __enzyme_checkpoint(snapshots);
    diffuse(b, a, 2, 1);
    double *old = a;
    a = b;
    b = old;
    left -= 1;
  }
  return a[0] * b[1];
}

NOINLINE static double *mapped(const double *v, int n, int t) {
  double *result = malloc(n * sizeof(double));
  diffuse(result, v, n, t);
  return result;
}

NOINLINE static void smooth(double *v, int n) {
  double scratch[8];
  diffuse(scratch, v, n, 0);
  diffuse(v, scratch, n, 1);
}

static double temporaries(double *x, int n) {
  double *u = mapped(x, n, 0);
  smooth(u, n);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    double *half = mapped(u, n, t), sized[n];
    smooth(half, n);
    diffuse(sized, half, n, t);
    diffuse(u, sized, n, t);
    free(half);
  }
  smooth(u, n);
  double result = squares(u, n);
  free(u);
  return result;
}

NOINLINE static double simulate(const double *start, int n, int round) {
  double u[8], *next = malloc(n * sizeof(double));
  diffuse(u, start, n, round);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    diffuse(next, u, n, t);
    for (int i = 0; i < n; ++i)
      u[i] = next[i] + 0.01 * start[i] * u[i];
  }
  free(next);
  return squares(u, n);
}

static double manyRuns(double *x, int n) {
  for (int round = 0; round < n; ++round)
    if (round != 1)
      x[round] = 0.1 * simulate(x, n, round);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(2);
    x[0] = sin(x[0] + x[3]);
  }
  return x[0];
}

static double field[4];

static double withHistory(double *x, int n) {
  double *history = malloc((steps + 1) * sizeof(double)), sum = 0;
  for (int i = 0; i < 4; ++i)
    field[i] = x[i];
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    for (int i = 3; i > 0; i -= 2)
      field[i] = sin(field[i] + field[i - 1]);
    history[t] = field[1] * field[3];
  }
  for (int t = 0; t < steps; ++t)
    sum += history[t] * history[steps - 1 - t];
  free(history);
  return sum;
}

union Cell {
  double number;
  double *link;
};

NOINLINE static void flip(union Cell *cell, double *x, int t) {
  if (t % 2 == 0) {
    x[t % 3] = sin(cell->number + x[3]);
    cell->link = &x[t % 3];
  } else {
    cell->number = *cell->link * x[0];
  }
}

static double inUnion(double *x, int n) {
  union Cell cell = {x[1]};
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    flip(&cell, x, t);
  }
  return steps % 2 == 0 ? cell.number : *cell.link;
}

// The inner loop dissolves, and its mark must not pass to the outer one.
static double singleStep(double *x, int n) {
  double y = x[0];
  for (int t = 0; t < steps; ++t) {
    y += 0 * rand();
    for (int once = 0; once < 1; ++once) {
      __enzyme_checkpoint(snapshots);
      y = sin(y * x[1]);
    }
  }
  return y;
}

int main(void) {
  const int settings[][2] = {{0, 3}, {1, 1},  {2, 1}, {3, 50},
                             {7, 0}, {12, 2}, {23, 4}};
  for (int i = 0; i < 7; ++i) {
    steps = settings[i][0];
    snapshots = settings[i][1];
    CHECK_DERIVATIVES(inRegisters, 3);
    CHECK_DERIVATIVES(swapped, 5);
    CHECK_DERIVATIVES(copiedBack, 5);
    CHECK_DERIVATIVES(inStruct, 5);
    CHECK_DERIVATIVES(integers, 5);
    CHECK_DERIVATIVES(overwrittenLater, 4);
    CHECK_DERIVATIVES(leftEarly, 4);
    CHECK_DERIVATIVES(untilSmall, 4);
    CHECK_DERIVATIVES(temporaries, 5);
    CHECK_DERIVATIVES(manyRuns, 4);
    CHECK_DERIVATIVES(withHistory, 4);
    CHECK_DERIVATIVES(inUnion, 4);
    CHECK_DERIVATIVES(singleStep, 2);
  }
}
