// Runs a benchmark program on all ranks. Rank 0 alone goes through the harness,
// and tells the others what to do. Those orders bypass the profiling interface.

#ifndef ENZYMEMLIR_BENCHMARKS_RANKS_H
#define ENZYMEMLIR_BENCHMARKS_RANKS_H

#include "harness.h"

#include <mpi.h>

/// Each program defines these in place of `objective` and `gradient`.
static void objectiveOnRank(const struct Problem *p, const double *x,
                            double *y);
static void gradientOnRank(struct Problem *p);

enum Order { Objective, Gradient, Collect, Quit };

static int rank, ranks;
static void (*printCollected)(const struct Problem *);

static enum Order passOrder(enum Order order) {
  PMPI_Bcast(&order, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return order;
}

// The barriers make the time that of the slowest rank.
void objective(const struct Problem *p, const double *x, double *y) {
  if (rank == 0)
    passOrder(Objective);
  objectiveOnRank(p, x, y);
  PMPI_Barrier(MPI_COMM_WORLD);
}

void gradient(struct Problem *p) {
  if (rank == 0)
    passOrder(Gradient);
  resetShadows(p);
  gradientOnRank(p);
  PMPI_Barrier(MPI_COMM_WORLD);
}

/// The gradient is the sum of those of all ranks.
static void collect(const struct Problem *p) {
  PMPI_Reduce(rank == 0 ? MPI_IN_PLACE : p->dx, p->dx, p->derivatives,
              MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
}

static void collectAndPrint(const struct Problem *p) {
  passOrder(Collect);
  collect(p);
  printCollected(p);
}

static void quit(void) {
  passOrder(Quit);
  MPI_Finalize();
}

static void startRanks(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

/// Ends `setUp`. Only rank 0 returns.
static void serve(struct Problem *p) {
  if (rank == 0) {
    printCollected = p->printResults;
    p->printResults = collectAndPrint;
    atexit(quit);
    return;
  }
  for (enum Order order; (order = passOrder(Quit)) != Quit;) {
    if (order == Objective)
      objective(p, p->x, p->y);
    else if (order == Gradient)
      gradient(p);
    else
      collect(p);
  }
  MPI_Finalize();
  exit(0);
}

#endif // ENZYMEMLIR_BENCHMARKS_RANKS_H
