// Steps that call custom rules, inactive functions and ENZYME_FIXED_POINT.
// RUN: %check-c --skip O1 --skip O3 --skip unplanned %s -- -I %S/../../include

#include "check.h"

#include <enzyme/fixed_point.h>
#include <math.h>
#include <string.h>

enum { Cells = 4, MostSteps = 23 };

static int steps, snapshots;
static const double h = 0.125;

// Defines `name`, whose loop is marked, and `name_taped`, whose loop is not.
#define TWICE(name, before, step, after)                                       \
  static double name(double *x, int n) {                                       \
    before;                                                                    \
    for (int t = 0; t < steps; ++t) {                                          \
      __enzyme_checkpoint(snapshots);                                          \
      step;                                                                    \
    }                                                                          \
    after;                                                                     \
  }                                                                            \
  static double name##_taped(double *x, int n) {                               \
    before;                                                                    \
    for (int t = 0; t < steps; ++t) {                                          \
      step;                                                                    \
    }                                                                          \
    after;                                                                     \
  }

// An implicit step of u' = -k u^3, in place. Its state makes each solve depend
// on the last: it starts from that one's change, and stops early.
struct Solver {
  double *change;
  int solves, iterations;
};

static int forwardRuns, reverseRuns;

NOINLINE static void solve(double *u, int n, double k, struct Solver *solver) {
  double *old = malloc(n * sizeof(double));
  memcpy(old, u, n * sizeof(double));
  for (int i = 0; i < n; ++i) {
    double y = old[i] + solver->change[i], residual;
    while (fabs(residual = y + h * k * y * y * y - old[i]) > 1e-4) {
      y -= residual / (1 + 3 * h * k * y * y);
      ++solver->iterations;
    }
    solver->change[i] = y - old[i];
    u[i] = y;
  }
  ++solver->solves;
  free(old);
}

// The rule rounds differently, and its tape has two blocks.
struct Tape {
  double *solution;
};

static struct Tape *solveForward(double *u, double *du, int n, double k,
                                 struct Solver *solver, struct Solver *shadow) {
  struct Tape *tape = malloc(sizeof *tape);
  tape->solution = malloc(n * sizeof(double));
  solve(u, n, k, solver);
  for (int i = 0; i < n; ++i)
    tape->solution[i] = u[i] *= 1 + 1e-7;
  ++forwardRuns;
  return tape;
}

static double solveReverse(double *u, double *du, int n, double k,
                           struct Solver *solver, struct Solver *shadow,
                           struct Tape *tape) {
  double dk = 0;
  for (int i = 0; i < n; ++i) {
    double y = tape->solution[i];
    du[i] /= 1 + 3 * h * k * y * y;
    dk -= du[i] * h * y * y * y;
  }
  free(tape->solution);
  free(tape);
  ++reverseRuns;
  return dk;
}
ENZYME_REGISTER_GRADIENT(solve, solveForward, solveReverse);

// The solver also runs before and after the loop, and on a step's variable.
TWICE(implicit, double change[Cells] = {0};
      struct Solver solver = {.change = change};
      solve(x, n, 0.5, &solver), double pair[2]; pair[0] = x[t % n];
      pair[1] = x[1]; solve(pair, 2, 1, &solver);
      x[0] += 0.1 * pair[0] * pair[1];
      solve(x, n, 1 + x[2] * x[2], &solver), solve(x, n, 2, &solver);
      return x[0] * x[1] + x[2] * x[3] + solver.solves + solver.iterations)

// The rules share a stack in place of a tape, and read a global that only they
// read.
static double stack[MostSteps + 2], scale;
static int top;

static double wave(double x) { return sinh(scale * x); }
static double waveForward(double x) {
  stack[top++] = scale * cosh(scale * x);
  return wave(x);
}
static double waveReverse(double x, double seed) { return seed * stack[--top]; }
ENZYME_REGISTER_GRADIENT(wave, waveForward, waveReverse);

NOINLINE static void setScale(double value) { scale = value; }

TWICE(stacked, setScale(0.5); double y = wave(x[0]), setScale(1.0 / (1 + t));
      y = 0.5 * wave(y) + x[t % n], return wave(y))

// No derivative goes through this call, so the function itself runs. Nothing
// else reads its global.
double level;

NOINLINE __attribute__((pure)) static double offset(double x) {
  return x + level;
}
static double offsetForward(double x) { return offset(x); }
static double offsetReverse(double x, double seed) { return seed; }
ENZYME_REGISTER_GRADIENT(offset, offsetForward, offsetReverse);

static double leveled(double y, int count, int limit) {
  for (int t = 0; t < count; ++t) {
    __enzyme_checkpoint(limit);
    level = t;
    y *= offset(1);
  }
  return y;
}

// The reverse rule reads its input, a part of a variable that each step reuses.
NOINLINE static void square(double *out, const double *in) { *out = *in * *in; }
static void squareForward(double *out, double *dout, const double *in,
                          double *din) {
  square(out, in);
}
static void squareReverse(double *out, double *dout, const double *in,
                          double *din) {
  *din += 2 * *in * *dout;
  *dout = 0;
}
ENZYME_REGISTER_GRADIENT(square, squareForward, squareReverse);

NOINLINE static double squareOf(const double *in) {
  double out;
  square(&out, in);
  return out;
}

NOINLINE static double squaring(double *x, int n) {
  double parts[5] = {x[0], x[1], x[2], x[3], 0.5};
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    parts[(t + 1) % 5] = sin(squareOf(&parts[t % 5]) + x[t % n]);
  }
  return parts[steps % 5];
}

static double squared(double *x, int n) {
  return squaring(x, n) * squaring(x, n - 1);
}

// Inactive code with state in a global, and in a block that it replaces.
static unsigned seed;

struct Samples {
  double *values;
  int count;
};

ENZYME_INACTIVE static double draw(struct Samples *samples) {
  seed = seed * 1664525 + 1013904223;
  double *longer = calloc(samples->count + 1, sizeof(double)), sum = 0;
  for (int i = 0; i < samples->count; ++i)
    sum += longer[i] = samples->values[i];
  longer[samples->count++] = seed / 4294967296.0;
  free(samples->values);
  samples->values = longer;
  return sum / samples->count;
}

ENZYME_INACTIVE static void discard(struct Samples *samples) {
  seed = 0;
  free(samples->values);
}

static double forced(double *x, int n) {
  struct Samples samples = {NULL, 0};
  seed = 7;
  x[0] *= 1 + draw(&samples);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    x[t % n] = sin(x[t % n] + draw(&samples) * x[(t + 1) % n]);
  }
  double last = draw(&samples);
  discard(&samples);
  return x[0] * x[1] * last;
}

// Backward Euler for u' = -k u, whose solution is known.
static void relax(double *u, size_t n, const double *old, double k) {
  for (int round = 0; round < 60; ++round)
    for (size_t i = 0; i < n; ++i)
      u[i] = old[i] - h * k * u[i];
}
static void defect(double *r, const double *u, size_t n, const double *old,
                   double k) {
  for (size_t i = 0; i < n; ++i)
    r[i] = u[i] + h * k * u[i] - old[i];
}
ENZYME_FIXED_POINT(backward, double, relax, defect,
                   (const double *old, double k), (old, k))

static double decayed(double k) {
  double u[2] = {1, k}, old[2];
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    memcpy(old, u, sizeof u);
    backward(u, 2, old, k);
  }
  return u[0] + u[1];
}

struct Run {
  double value, x[Cells], dx[Cells];
  int forwardRuns, reverseRuns;
};

static struct Run fresh(void) {
  forwardRuns = reverseRuns = 0;
  return (struct Run){.x = {0.7, -0.4, 0.9, 0.3}, .dx = {0, 1, 0, -1}};
}

#define RUN(run, f)                                                            \
  struct Run run = fresh();                                                    \
  run.value =                                                                  \
      __enzyme_autodiff(f, enzyme_primal_return, run.x, run.dx, Cells);        \
  run.forwardRuns = forwardRuns, run.reverseRuns = reverseRuns

static void expectSame(struct Run marked, struct Run taped) {
  EXPECT(marked.value, taped.value);
  EXPECT(marked.forwardRuns, taped.forwardRuns);
  EXPECT(marked.reverseRuns, taped.reverseRuns);
  for (int i = 0; i < Cells; ++i) {
    EXPECT(marked.x[i], taped.x[i]);
    EXPECT(marked.dx[i], taped.dx[i]);
  }
}

static void checkAll(void) {
  RUN(solved, implicit);
  RUN(solvedTaped, implicit_taped);
  expectSame(solved, solvedTaped);
  EXPECT(solved.reverseRuns, 2 * steps + 2);

  RUN(pushed, stacked);
  EXPECT(top, 0);
  RUN(pushedTaped, stacked_taped);
  expectSame(pushed, pushedTaped);

  CHECK_DERIVATIVES(squared, Cells);
  CHECK_DERIVATIVES(forced, Cells);

  double k = opaque(1.5), factor = pow(1 + h * k, -steps);
  EXPECT(__enzyme_autodiff(decayed, k),
         factor - (1 + k) * steps * h * factor / (1 + h * k));
}

int main(void) {
  EXPECT(__enzyme_autodiff(leveled, 1.0, opaqueInt(5), 2), 120);
  const int lengths[] = {0, 1, 6, MostSteps}, limits[] = {1, 2, 5, 100};
  for (int i = 0; i < 16; ++i) {
    steps = lengths[i / 4];
    snapshots = limits[i % 4];
    checkAll();
  }
}
