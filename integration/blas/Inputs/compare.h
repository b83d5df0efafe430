// Checks a function of four arrays, for each subset of them that is constant.
// Forward mode must agree with finite differences on every element, padding
// included, and reverse mode must be its transpose.

#ifndef ENZYMEMLIR_INTEGRATION_BLAS_COMPARE_H
#define ENZYMEMLIR_INTEGRATION_BLAS_COMPARE_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SINGLE
typedef float real;
#define PRECISION(before, name, after) before##s##name##after
static const double delta = 4e-3, roughly = 2e-2, closely = 1e-4;
#else
typedef double real;
#define PRECISION(before, name, after) before##d##name##after
static const double delta = 1e-6, roughly = 1e-6, closely = 1e-11;
#endif

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
extern int enzyme_const, enzyme_runtime_activity;

struct Case {
  int rowMajor, transA, transB, lower, right, unit;
  int m, n, k, ld, incA, incB, incC;
};

#define ARRAYS                                                                 \
  real *restrict a, real *restrict b, real *restrict c, real *restrict s,      \
      const struct Case *o

enum { arrays = 4, capacity = 160 * 160 };

struct State {
  real of[arrays][capacity];
};

struct Subject {
  const char *name;
  void (*plain)(ARRAYS);
  void (*forward)(real **x, real **dx, const struct Case *o);
  void (*reverse)(real **x, real **dx, const struct Case *o);
};

#define REQUEST(entry, f)                                                      \
  entry((void *)f, enzyme_runtime_activity, x[0], dx[0], x[1], dx[1], x[2],    \
        dx[2], x[3], dx[3], enzyme_const, o)

#define SUBJECT(f)                                                             \
  static void f##Plain(ARRAYS);                                                \
  static void f##Forward(real **x, real **dx, const struct Case *o) {          \
    REQUEST(__enzyme_fwddiff, f##Plain);                                       \
  }                                                                            \
  static void f##Reverse(real **x, real **dx, const struct Case *o) {          \
    REQUEST(__enzyme_autodiff, f##Plain);                                      \
  }                                                                            \
  static const struct Subject f = {#f, f##Plain, f##Forward, f##Reverse};      \
  static void f##Plain(ARRAYS)

static int failures, length;
static struct State point, direction, seed, up, down, plain, state, tangent,
    adjoint;

#define EACH(i, j)                                                             \
  for (int i = 0; i < arrays; ++i)                                             \
    for (int j = 0; j < length; ++j)

static void randomize(struct State *x) {
  EACH(i, j) x->of[i][j] = (lrand48() & 1 ? 1 : -1) * (0.25 + drand48() / 2);
}

static void runPlain(const struct Subject *f, const struct Case *o,
                     struct State *x, double shift) {
  EACH(i, j) x->of[i][j] = point.of[i][j] + shift * direction.of[i][j];
  f->plain(x->of[0], x->of[1], x->of[2], x->of[3], o);
}

/// Returns whether the primal arrays end up as after a plain call.
static int runDerivative(void (*derivative)(real **, real **,
                                            const struct Case *),
                         const struct Case *o, int constants,
                         const struct State *start, struct State *shadow) {
  real *x[arrays], *dx[arrays];
  EACH(i, j) {
    state.of[i][j] = point.of[i][j];
    shadow->of[i][j] = start->of[i][j];
    x[i] = state.of[i];
    dx[i] = constants >> i & 1 ? x[i] : shadow->of[i];
  }
  derivative(x, dx, o);
  int isSame = 1;
  EACH(i, j) isSame &= fabs(state.of[i][j] - plain.of[i][j]) < closely;
  return isSame;
}

static const char *findFault(const struct Subject *f, const struct Case *o,
                             int constants) {
  randomize(&direction);
  randomize(&seed);
  EACH(i, j) if (constants >> i & 1) direction.of[i][j] = seed.of[i][j] = 0;
  runPlain(f, o, &up, delta);
  runPlain(f, o, &down, -delta);
  runPlain(f, o, &plain, 0);
  if (!runDerivative(f->forward, o, constants, &direction, &tangent) ||
      !runDerivative(f->reverse, o, constants, &seed, &adjoint))
    return "values";
  double gap = 0, scale = 1;
  EACH(i, j) {
    double slope = (up.of[i][j] - down.of[i][j]) / (2 * delta);
    if (!(constants >> i & 1) &&
        !(fabs(tangent.of[i][j] - slope) < roughly * (1 + fabs(slope))))
      return "forward mode";
    double pushed = seed.of[i][j] * tangent.of[i][j];
    gap += pushed - adjoint.of[i][j] * direction.of[i][j];
    scale += pushed * pushed;
  }
  return fabs(gap) < closely * sqrt(scale) ? NULL : "reverse mode";
}

/// Starts from random arrays. The first is a well-conditioned matrix, with any
/// triangle and leading dimension `ld`.
static void choosePoint(const struct Case *o) {
  length = o->ld * o->ld;
  randomize(&point);
  for (int j = 0; j < length; ++j)
    point.of[0][j] =
        j % (o->ld + 1) ? point.of[0][j] * 4 / o->ld : 3 + point.of[0][j];
}

static void compareAtPoint(const struct Subject *f, const struct Case *o,
                           int constants) {
  const char *fault = findFault(f, o, constants);
  if (!fault || ++failures > 20)
    return;
  printf("%s: wrong %s: constants %d, row major %d, trans %d %d, lower %d, "
         "right %d, unit %d, sizes %d %d %d, increments %d %d %d\n",
         f->name, fault, constants, o->rowMajor, o->transA, o->transB, o->lower,
         o->right, o->unit, o->m, o->n, o->k, o->incA, o->incB, o->incC);
}

/// All 64 choices of options, each with several sizes and increments.
static void forEachCase(const struct Subject *f,
                        void (*check)(const struct Subject *,
                                      const struct Case *)) {
  static const int shapes[][6] = {{3, 4, 2, 1, 1, 1},   {5, 2, 3, 2, -3, -2},
                                  {1, 3, 5, -1, 2, 3},  {0, 3, 2, 1, -1, 2},
                                  {2, 0, 3, -2, 1, -1}, {3, 2, 0, 1, 1, 1}};
  for (int bits = 0; bits < 64; ++bits) {
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; ++i) {
      const int *s = shapes[i];
      struct Case o = {bits & 1,      bits >> 1 & 1,
                       bits >> 2 & 1, bits >> 3 & 1,
                       bits >> 4 & 1, bits >> 5 & 1,
                       s[0],          s[1],
                       s[2],          6,
                       s[3],          s[4],
                       s[5]};
      check(f, &o);
    }
  }
}

#endif // ENZYMEMLIR_INTEGRATION_BLAS_COMPARE_H
