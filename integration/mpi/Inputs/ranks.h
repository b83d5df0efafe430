// Checks a function that all ranks run against a serial one, on 1 to 4 ranks.
//
// `void name(double *x)` changes the N values of one rank. `nameSerial(x, y)`
// computes the same without MPI: x[r] holds the values of rank r, and y starts
// as a copy of x[rank]. Nonlinear steps in place come before and after both.
// Both modes must match the serial values and their finite differences.

#ifndef ENZYMEMLIR_INTEGRATION_RANKS_H
#define ENZYMEMLIR_INTEGRATION_RANKS_H

#include "check.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { N = 12, MaxRanks = 4 };
typedef const double Row[N];
typedef void Serial(Row *x, double *y);

extern MPI_Comm comm;
extern int rank, size;

/// The cyclic neighbours, and the last rank.
#define LEFT ((rank + size - 1) % size)
#define RIGHT ((rank + 1) % size)
#define LAST (size - 1)

#define FOR(i, n) for (int i = 0; i < (n); ++i)

/// Starts MPI at first, and ends it at last. In between it sets `comm` to
/// groups of four ranks, of three and one, and of two.
int nextGroups(void);

/// Fills in this rank's values, and its seeds in `width` directions.
void beginCase(double *x, double *dx, int width);
void endCase(int line, Serial *serial, int isReverse, const double *x,
             const double *dx, int width);

NOINLINE static void warp(double *x) { FOR(i, N) x[i] += 0.125 * x[i] * x[i]; }

#ifdef CHECK_VECTOR
#define WIDTH 2
#define SHADOWED(x, dx) enzyme_width, WIDTH, x, dx, dx + N
#else
#define WIDTH 1
#define SHADOWED(x, dx) x, dx
#endif

#define SERIAL(name)                                                           \
  static void name##Whole(double *x) {                                         \
    warp(x);                                                                   \
    name(x);                                                                   \
    warp(x);                                                                   \
  }                                                                            \
  static void name##Serial(__attribute__((unused)) Row *x, double *y)

/// Checks the requests that `function` makes with `entry`.
#define CHECK_MODE(entry, isReverse, function, serial)                         \
  do {                                                                         \
    double x[N], dx[WIDTH * N];                                                \
    beginCase(x, dx, WIDTH);                                                   \
    entry((void *)function, SHADOWED(x, dx));                                  \
    endCase(__LINE__, serial, isReverse, x, dx, WIDTH);                        \
  } while (0)

#define CHECK_REVERSE(name)                                                    \
  CHECK_MODE(__enzyme_autodiff, 1, name##Whole, name##Serial)
#define CHECK(name)                                                            \
  do {                                                                         \
    CHECK_REVERSE(name);                                                       \
    CHECK_MODE(__enzyme_fwddiff, 0, name##Whole, name##Serial);                \
  } while (0)

#ifdef __cplusplus
}
#endif

#endif // ENZYMEMLIR_INTEGRATION_RANKS_H
