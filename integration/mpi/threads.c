// OpenMP inside ranks.
// REQUIRES: libomp
// RUN: %check-mpi openmpi %s -- -O2 %libomp
// RUN: %check-mpi mpich %s -- -O0 %libomp
#include "ranks.h"

#include <enzyme/enzyme.h>
#include <math.h>
#include <omp.h>

#define D MPI_DOUBLE
#define IGNORE MPI_STATUS_IGNORE

static void betweenRegions(double *x) {
  double norm = 0, ghost;
  MPI_Sendrecv(x, 1, D, RIGHT, 0, &ghost, 1, D, LEFT, 0, comm, IGNORE);
#pragma omp parallel for reduction(+ : norm) num_threads(2)
  FOR(i, N) norm += x[i] * ghost / N;
  MPI_Allreduce(MPI_IN_PLACE, &norm, 1, D, MPI_SUM, comm);
#pragma omp parallel for num_threads(3)
  FOR(i, N) x[i] /= norm;
}
SERIAL(betweenRegions) {
  double norm = 0;
  FOR(r, size) FOR(i, N) norm += x[r][i] * x[(r + LAST) % size][0] / N;
  FOR(i, N) y[i] /= norm;
}

// One thread sends what the others are reading.
static void funneled(double *x) {
  double ghosts[4];
#pragma omp parallel num_threads(3)
  {
#pragma omp master
    MPI_Sendrecv(x, 4, D, RIGHT, 0, ghosts, 4, D, LEFT, 0, comm, IGNORE);
#pragma omp for schedule(dynamic)
    FOR(i, 4) x[4 + i] = x[i] * x[3 - i];
#pragma omp for
    FOR(i, 4) x[8 + i] = x[4 + i] * ghosts[i];
  }
}
SERIAL(funneled) {
  FOR(i, 4) y[4 + i] = y[i] * y[3 - i], y[8 + i] = y[4 + i] * x[LEFT][i];
}

// All threads send the same values at once, each with its own tag.
static void multiple(double *x) {
  MPI_Datatype type = D;
#pragma omp parallel num_threads(3) firstprivate(type)
  {
    int own = omp_get_thread_num(), tag = (own + rank) % 3;
    FOR(round, 4) {
      double in[2];
      MPI_Sendrecv(x, 2, type, RIGHT, tag, in, 2, D, LEFT, tag, comm, IGNORE);
      x[2 + own] += in[0] * in[1] * (own + round) / 16;
    }
  }
}
SERIAL(multiple) {
  FOR(own, 3) y[2 + own] += x[LEFT][0] * x[LEFT][1] * (4 * own + 6) / 16;
}

static void checkpointed(double *x) {
  FOR(t, 3) {
    __enzyme_checkpoint(1 + rank % 2);
    MPI_Sendrecv_replace(x, N, D, RIGHT, 0, LEFT, 0, comm, IGNORE);
#pragma omp parallel for num_threads(2)
    FOR(i, N) x[i] = sin(x[i]) + 0.25;
  }
}
SERIAL(checkpointed) {
  FOR(i, N) {
    y[i] = x[(rank + 3 * LAST) % size][i];
    FOR(t, 3) y[i] = sin(y[i]) + 0.25;
  }
}

int main(void) {
  while (nextGroups()) {
    CHECK(betweenRegions);
    CHECK(funneled);
    CHECK(multiple);
    CHECK_REVERSE(checkpointed);
  }
}
