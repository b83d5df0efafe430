// The Gaussian mixture of gmm.c, with its points shared out among ranks.

#define NO_REQUEST
#define objective serialObjective
#define setUp readProblem
#include "gmm.c"
#undef objective
#undef setUp

#include "ranks.h"

#include <string.h>

/// Rank 0 has the parameters, and gets the result.
static double gmmOnRanks(int d, int k, int n, int count,
                         const double *restrict given,
                         const double *restrict points, double gamma, int m) {
  double *x = NEW_ARRAY(double, count), total = 0;
  if (rank == 0)
    memcpy(x, given, count * sizeof(double));
  MPI_Bcast(x, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  int first = n * rank / ranks, end = n * (rank + 1) / ranks;
  double *means = x + k, *rows = means + k * d;
  double own =
      gmm(d, k, end - first, x, means, rows, points + first * d, gamma, m);
  // The prior counts once.
  if (rank != 0)
    own -= gmm(d, k, 0, x, means, rows, points, gamma, m);
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  DELETE_ARRAY(x);
  return total;
}

void setUp(struct Problem *p) {
  startRanks();
  if (rank == 0)
    readProblem(p);
  PMPI_Bcast(p->sizes, MostSizes, MPI_INT, 0, MPI_COMM_WORLD);
  int d = p->sizes[Dimension], constants = p->sizes[Points] * d + 1;
  if (rank != 0) {
    allocateProblem(p, p->sizes[Components] * (1 + d + rowSize(d)), 1);
    p->constants = allocate(constants, sizeof(double));
  }
  PMPI_Bcast(p->constants, constants, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  serve(p);
}

static void objectiveOnRank(const struct Problem *p, const double *x,
                            double *y) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  *y = gmmOnRanks(d, k, n, p->inputs, x, p->constants, p->constants[n * d],
                  p->sizes[PriorM]);
}

static void gradientOnRank(struct Problem *p) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  __enzyme_autodiff((void *)gmmOnRanks, d, k, n, (int)p->inputs, enzyme_dup,
                    p->x, p->dx, enzyme_const, p->constants, enzyme_const,
                    p->constants[n * d], p->sizes[PriorM]);
}
