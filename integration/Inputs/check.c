// Implements check.h. It is compiled without the plugin and without the test's
// flags, so that -ffast-math cannot remove its tests for NaN.

#include "check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double step = 0x1p-12;
static const double derivativeTolerance = 1e-8;
static const double primalTolerance = 1e-12;

static int checks, failures;

__attribute__((destructor)) static void conclude(void) {
  if (checks > 0 && failures == 0)
    return;
  fprintf(stderr, "%d of %d checks failed\n", failures, checks);
  _Exit(1);
}

double opaque(double value) { return value; }
int opaqueInt(int value) { return value; }

void expectNear(int line, const char *what, double actual, double expected,
                double tolerance) {
  ++checks;
  double error = fabs(actual - expected) / fmax(1, fabs(expected));
  if (actual == expected || error <= tolerance)
    return;
  ++failures;
  fprintf(stderr, "line %d: %s is %.17g, expected %.17g\n", line, what, actual,
          expected);
}

/// For MLIR programs, which have no line numbers to pass.
void expect(double actual, double expected) {
  char what[32];
  snprintf(what, sizeof(what), "check %d", checks + 1);
  expectNear(0, what, actual, expected, primalTolerance);
}

/// A function's n + 1 outputs are its final x and then its result.
struct State {
  struct Probe probe;
  int line, width, direction;
  const char *name;
  double (*f)(double *, int);
  double *point, *outputs;
  /// The derivatives of the outputs in each input.
  double **columns;
};

static double *newVector(int n) { return calloc(n, sizeof(double)); }

/// Differs between the lanes of a vector request.
static double seed(int i, int lane) {
  return (0.5 + 0.125 * ((i + 3 * lane) % 7)) * (lane == 1 ? -1 : 1);
}

static double defaultInput(int i) {
  double magnitude = 0.25 + 1.25 * fmod(0.37 + i * 0.6180339887498949, 1);
  return i % 3 == 1 ? -magnitude : magnitude;
}

static double *evaluate(const struct State *s, int input, double shift) {
  int n = s->probe.n;
  double *outputs = newVector(n + 1);
  memcpy(outputs, s->point, n * sizeof(double));
  outputs[input] += shift;
  outputs[n] = s->f(outputs, n);
  return outputs;
}

/// Central differences of the fourth order.
static double *differences(const struct State *s, int input, double h) {
  static const double shifts[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
  double *column = newVector(s->probe.n + 1);
  for (int k = 0; k < 4; ++k) {
    double *outputs = evaluate(s, input, shifts[k] * h);
    for (int i = 0; i <= s->probe.n; ++i)
      column[i] += weights[k] * outputs[i] / (12 * h);
    free(outputs);
  }
  return column;
}

static void compare(const struct State *s, const char *quantity, int index,
                    double actual, double expected, double tolerance) {
  char what[256];
  if (s->direction < 0)
    snprintf(what, sizeof(what), "%s: %s %d", s->name, quantity, index);
  else
    snprintf(what, sizeof(what), "%s: forward mode along x[%d]: %s %d", s->name,
             s->direction, quantity, index);
  expectNear(s->line, what, actual, expected, tolerance);
}

/// Tells a badly chosen point, such as one near a kink, from a wrong
/// derivative.
static void checkSmoothness(const struct State *s, int input) {
  double *finer = differences(s, input, step / 2);
  for (int i = 0; i <= s->probe.n; ++i)
    compare(s, "unreliable finite difference in input", input, finer[i],
            s->columns[input][i], derivativeTolerance);
  free(finer);
}

struct Probe *beginProbe(int line, const char *name, double (*f)(double *, int),
                         const double *point, int n, int width) {
  struct State *s = malloc(sizeof(*s));
  *s = (struct State){.probe = {.x = newVector(n), .n = n},
                      .line = line,
                      .width = width,
                      .direction = -1,
                      .name = name,
                      .f = f,
                      .point = newVector(n),
                      .columns = calloc(n, sizeof(double *))};
  for (int i = 0; i < n; ++i)
    s->probe.x[i] = s->point[i] = point ? point[i] : defaultInput(i);
  for (int lane = 0; lane < width; ++lane) {
    s->probe.dx[lane] = newVector(n);
    for (int i = 0; i < n; ++i)
      s->probe.dx[lane][i] = seed(i, lane);
  }
  s->outputs = evaluate(s, 0, 0);
  for (int i = 0; i < n; ++i) {
    s->columns[i] = differences(s, i, step);
    checkSmoothness(s, i);
  }
  return &s->probe;
}

static void checkPrimal(const struct State *s, double result) {
  int n = s->probe.n;
  for (int i = 0; i <= n; ++i)
    compare(s, "primal output", i, i < n ? s->probe.x[i] : result,
            s->outputs[i], primalTolerance);
}

static void checkGradient(const struct State *s, int lane) {
  int n = s->probe.n;
  for (int input = 0; input < n; ++input) {
    double expected = s->columns[input][n];
    for (int i = 0; i < n; ++i)
      expected += seed(i, lane) * s->columns[input][i];
    compare(s, "reverse mode: gradient in input", input,
            s->probe.dx[lane][input], expected, derivativeTolerance);
  }
}

void checkReverse(struct Probe *probe, double result) {
  const struct State *s = (struct State *)probe;
  checkPrimal(s, result);
  for (int lane = 0; lane < s->width; ++lane)
    checkGradient(s, lane);
}

/// The input along which `lane` goes.
static int inputOf(const struct State *s, int lane) {
  return (s->direction + lane) % s->probe.n;
}

int nextDirection(struct Probe *probe) {
  struct State *s = (struct State *)probe;
  ++s->direction;
  for (int i = 0; i < probe->n; ++i) {
    probe->x[i] = s->point[i];
    for (int lane = 0; lane < s->width; ++lane)
      probe->dx[lane][i] = i == inputOf(s, lane) ? seed(i, lane) : 0;
  }
  return s->direction < probe->n;
}

void checkForward(struct Probe *probe, struct Duals result) {
  const struct State *s = (struct State *)probe;
  checkPrimal(s, result.value);
  for (int lane = 0; lane < s->width; ++lane) {
    int input = inputOf(s, lane);
    for (int i = 0; i <= probe->n; ++i)
      compare(s, "tangent of output", i,
              i < probe->n ? probe->dx[lane][i] : result.tangents[lane],
              seed(input, lane) * s->columns[input][i], derivativeTolerance);
  }
}

void endProbe(struct Probe *probe) {
  struct State *s = (struct State *)probe;
  for (int i = 0; i < probe->n; ++i)
    free(s->columns[i]);
  free(s->columns);
  free(s->outputs);
  free(s->point);
  free(probe->x);
  for (int lane = 0; lane < s->width; ++lane)
    free(probe->dx[lane]);
  free(s);
}
