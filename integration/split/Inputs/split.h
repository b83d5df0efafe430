// The entry points of split mode, and a check of a function through them.

#ifndef ENZYMEMLIR_INTEGRATION_SPLIT_H
#define ENZYMEMLIR_INTEGRATION_SPLIT_H

#include "check.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

struct TapeAndValue {
  void *tape;
  double value;
};

void *__enzyme_augmentfwd(void *, ...);
struct TapeAndValue __enzyme_augmentfwd_value(void *, ...);
double __enzyme_reverse(void *, ...);
double __enzyme_fwdsplit(void *, ...);
size_t __enzyme_augmentsize(void *, ...);
void __enzyme_free_tape(void *, ...);
extern int enzyme_nofree, enzyme_allocated, enzyme_tape, enzyme_noret,
    enzyme_not_overwritten, enzyme_runtime_activity;

#ifdef __cplusplus
}
#endif

enum { SplitSize = 6 };

static inline void fillPoint(double *x) {
  for (int i = 0; i < SplitSize; ++i)
    x[i] = opaque(0.4 + 0.17 * i);
}

/// The central difference of the result of `f` plus the sum of its final `x`.
static inline double slopeAlong(double (*f)(double *, int), int index) {
  double total = 0;
  for (int sign = -1; sign <= 1; sign += 2) {
    double x[SplitSize];
    fillPoint(x);
    x[index] += sign * 1e-6;
    total += sign * f(x, SplitSize);
    for (int i = 0; i < SplitSize; ++i)
      total += sign * x[i];
  }
  return total / 2e-6;
}

/// Checks `double f(double *x, int n)` against finite differences. `x` is gone
/// before the tape is swept, which happens twice. With `isRenewed`, the first
/// half has no shadow, and each sweep one of its own.
#define CHECK_SPLIT_WITH(f, isRenewed)                                         \
  do {                                                                         \
    double *x = (double *)malloc(SplitSize * sizeof(double));                  \
    double shadows[2][SplitSize];                                              \
    fillPoint(x);                                                              \
    void *tape =                                                               \
        __enzyme_augmentfwd((void *)(f), x, (isRenewed) ? NULL : shadows[0],   \
                            opaqueInt(SplitSize));                             \
    for (int i = 0; i < SplitSize; ++i)                                        \
      ((volatile double *)x)[i] = 1e9;                                         \
    free(x);                                                                   \
    for (int sweep = 0; sweep < 2; ++sweep) {                                  \
      double *dx = shadows[(isRenewed) ? sweep : 0], seed = 1 + sweep;         \
      for (int i = 0; i < SplitSize; ++i)                                      \
        dx[i] = seed;                                                          \
      __enzyme_reverse((void *)(f), enzyme_nofree, x, dx, 0, seed, tape);      \
      for (int i = 0; i < SplitSize; ++i)                                      \
        EXPECT_NEAR(dx[i], seed * slopeAlong(f, i), 1e-6);                     \
    }                                                                          \
    __enzyme_free_tape(tape);                                                  \
  } while (0)

#define CHECK_SPLIT(f) CHECK_SPLIT_WITH(f, 1)
#define CHECK_SPLIT_PINNED(f) CHECK_SPLIT_WITH(f, 0)

#endif // ENZYMEMLIR_INTEGRATION_SPLIT_H
