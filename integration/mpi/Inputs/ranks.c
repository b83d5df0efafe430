// The serial side of ranks.h, which is compiled without the plugin.

#include "ranks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

MPI_Comm comm;
int rank, size;

int nextGroups(void) {
  static const int firstOfSecond[] = {4, 3, 2};
  static int round;
  int provided, worldRank;
  if (round == 0)
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  else
    MPI_Comm_free(&comm);
  if (round == 3) {
    MPI_Finalize();
    return 0;
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &worldRank);
  // In reverse order, so that a rank in the group is not that in the world.
  MPI_Comm_split(MPI_COMM_WORLD, worldRank >= firstOfSecond[round++],
                 -worldRank, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  return 1;
}

/// For Fortran.
int groupHandle(void) { return MPI_Comm_c2f(comm); }

static double input(int r, int i) {
  return 0.25 + fmod(0.37 + (r * N + i) * 0.6180339887498949, 1);
}

static double seed(int r, int i, int lane) {
  return sin(1 + 3 * (r * N + i) + 7 * lane);
}

void beginCase(double *x, double *dx, int width) {
  FOR(i, N) x[i] = input(rank, i);
  FOR(lane, width) FOR(i, N) dx[lane * N + i] = seed(rank, i, lane);
}

/// The results of all ranks, with the input `j` of rank `moved` off by `step`.
static void evaluate(Serial *serial, int moved, int j, double step,
                     double y[][N]) {
  double x[MaxRanks][N];
  int own = rank;
  FOR(r, size) {
    FOR(i, N) x[r][i] = input(r, i) + (r == moved && i == j ? step : 0);
    warp(x[r]);
  }
  for (rank = 0; rank < size; ++rank) {
    memcpy(y[rank], x[rank], sizeof(Row));
    serial(x, y[rank]);
    warp(y[rank]);
  }
  rank = own;
}

/// The derivatives of all results in one input, to the fourth order. The steps
/// are large enough for cases that round to float.
static void differentiate(Serial *serial, int moved, int j,
                          double slopes[][N]) {
  const double step = 1e-3, weights[] = {1, -8, 0, 8, -1};
  memset(slopes, 0, MaxRanks * sizeof(Row));
  FOR(k, 5) {
    double y[MaxRanks][N];
    evaluate(serial, moved, j, (k - 2) * step, y);
    FOR(r, size) FOR(i, N) slopes[r][i] += weights[k] * y[r][i] / (12 * step);
  }
}

static void compare(int line, const char *what, int i, double actual,
                    double expected) {
  char text[64];
  snprintf(text, sizeof(text), "on rank %d of %d, %s %d", rank, size, what, i);
  expectNear(line, text, actual, expected, 2e-6);
}

void endCase(int line, Serial *serial, int isReverse, const double *x,
             const double *dx, int width) {
  double y[MaxRanks][N], expected[2][N] = {};
  evaluate(serial, 0, 0, 0, y);
  FOR(i, N) compare(line, "value", i, x[i], y[rank][i]);
  FOR(moved, size) FOR(j, N) {
    if (isReverse && moved != rank)
      continue;
    differentiate(serial, moved, j, y);
    FOR(lane, width) FOR(r, size) FOR(i, N) {
      if (isReverse)
        expected[lane][j] += seed(r, i, lane) * y[r][i];
      else if (r == rank)
        expected[lane][i] += y[r][i] * seed(moved, j, lane);
    }
  }
  FOR(lane, width)
  FOR(i, N)
  compare(line, isReverse ? "adjoint" : "tangent", lane * N + i,
          dx[lane * N + i], expected[lane][i]);
}
