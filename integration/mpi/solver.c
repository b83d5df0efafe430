// A solver as programs write one: its state in a struct, its exchange in
// another file, and a loop that ends when all ranks have converged.
// RUN: %check-mpi openmpi %s -- -O2 -ffast-math -flto %S/Inputs/exchange.c -Wl,--load-pass-plugin=%plugin
// RUN: %check-mpi mpich %s -- -O0 -mllvm -enzyme-optimize=false -mllvm -enzyme-plan-tape=false -include %S/Inputs/exchange.c
#include "exchange.h"
#include "ranks.h"

#include <stdlib.h>

static double dot(const struct Domain *d, const double *a, const double *b) {
  double own = 0, all;
  FOR(i, d->count) own += a[i] * b[i];
  MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, d->comm);
  return all;
}

/// A tridiagonal matrix, whose interior overlaps with the exchange.
static void apply(struct Domain *d, const double *p, double *q) {
  int last = d->count - 1;
  beginExchange(d, p);
  for (int i = 1; i < last; ++i)
    q[i] = (4 + d->shift[i]) * p[i] - p[i - 1] - p[i + 1];
  endExchange(d);
  q[0] = (4 + d->shift[0]) * p[0] - d->ghosts[0] - p[1];
  q[last] = (4 + d->shift[last]) * p[last] - p[last - 1] - d->ghosts[1];
}

enum { Half = N / 2 };

static void conjugateGradients(double *x) {
  struct Domain d = {comm, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                     rank < LAST ? rank + 1 : MPI_PROC_NULL, Half, x + Half};
  double *r = malloc(3 * Half * sizeof(double)), *p = r + Half, *q = p + Half;
  FOR(i, Half) r[i] = p[i] = x[i], x[i] = 0;
  for (double norm = dot(&d, r, r), old; norm > 1e-24;) {
    apply(&d, p, q);
    double length = norm / dot(&d, p, q);
    FOR(i, Half) x[i] += length * p[i], r[i] -= length * q[i];
    old = norm, norm = dot(&d, r, r);
    FOR(i, Half) p[i] = r[i] + norm / old * p[i];
  }
  free(r);
}
SERIAL(conjugateGradients) {
  double u[MaxRanks * Half + 2] = {};
  FOR(sweep, 25) FOR(i, size * Half) {
    const double *own = x[i / Half] + i % Half;
    u[i + 1] = (own[0] + u[i] + u[i + 2]) / (4 + own[Half]);
  }
  FOR(i, Half) y[i] = u[1 + rank * Half + i];
}

// Whether it is in place is known only when it runs, beside memory that a
// global leads to.
double *scratch;
static void maybeInPlace(double *x) {
  FOR(r, size) scratch[r] = x[r] * x[5];
  MPI_Scatter(scratch, 1, MPI_DOUBLE, rank == 0 ? MPI_IN_PLACE : scratch, 1,
              MPI_DOUBLE, 0, comm);
  MPI_Reduce(rank == 0 ? MPI_IN_PLACE : scratch, scratch, 1, MPI_DOUBLE,
             MPI_SUM, 0, comm);
  x[6] = scratch[0];
}
SERIAL(maybeInPlace) {
  y[6] = 0;
  FOR(r, size) y[6] += rank == 0 || r == rank ? x[0][r] * x[0][5] : 0;
}

// Handles and requests lie in an argument that has a shadow.
static double firstGhost(struct Domain *d) {
  beginExchange(d, d->shift);
  endExchange(d);
  return d->ghosts[0] * d->ghosts[0];
}

// Its only single-precision derivatives are those that it receives.
static double fromSingle(MPI_Comm group, int source) {
  float in;
  MPI_Recv(&in, 1, MPI_FLOAT, source, 0, group, MPI_STATUS_IGNORE);
  return in * in;
}
static double toSingle(double x) {
  float out = x;
  MPI_Send(&out, 1, MPI_FLOAT, 1, 0, comm);
  return 0;
}

int main(void) {
  scratch = malloc(MaxRanks * sizeof(double));
  while (nextGroups()) {
    CHECK(conjugateGradients);
    CHECK(maybeInPlace);

    double values[2] = {1, 2 + rank}, slopes[2] = {};
    struct Domain d = {comm, LEFT, RIGHT, 2, values},
                  shadow = {.shift = slopes};
    __enzyme_autodiff(firstGhost, &d, &shadow);
    EXPECT(slopes[0], 0);
    EXPECT(slopes[1], 2 * values[1]);

    if (rank == 0 && size > 1)
      EXPECT(__enzyme_autodiff(toSingle, 3.0), 6);
    else if (rank == 1)
      __enzyme_autodiff(fromSingle, enzyme_const, comm, 0);
  }
}
