// Collectives, and the communicators that they run on.
// RUN: %check-mpi openmpi %s -- -O1 -DCHECK_VECTOR
// RUN: %check-mpi mpich %s -- -O2
#include "ranks.h"

#include <math.h>
#include <string.h>

#define D MPI_DOUBLE
#define NONE MPI_DATATYPE_NULL

static double sum(Row *x, int from, int to, int i) {
  return from < to ? x[from][i] + sum(x, from + 1, to, i) : 0;
}

static double extreme(Row *x, int i, double (*pick)(double, double)) {
  double best = x[0][i];
  FOR(r, size) best = pick(best, x[r][i]);
  return best;
}

static void bcast(double *x) {
  x[3] *= x[0];
  MPI_Bcast(x, 3, D, LAST, comm);
  MPI_Barrier(comm);
}
SERIAL(bcast) {
  y[3] *= y[0];
  FOR(i, 3) y[i] = x[LAST][i];
}

static void sums(double *x) {
  int isRoot = rank == LAST;
  MPI_Reduce(x, isRoot ? x + 2 : NULL, 2, D, MPI_SUM, LAST, comm);
  MPI_Reduce(isRoot ? MPI_IN_PLACE : x + 4, x + 4, 1, D, MPI_SUM, LAST, comm);
  MPI_Allreduce(x, x + 6, 2, D, MPI_SUM, comm);
  MPI_Allreduce(MPI_IN_PLACE, x + 8, 2, D, MPI_SUM, comm);
}
SERIAL(sums) {
  FOR(i, 2) y[6 + i] = sum(x, 0, size, i), y[8 + i] = sum(x, 0, size, 8 + i);
  if (rank == LAST)
    y[2] = y[6], y[3] = y[7], y[4] = sum(x, 0, size, 4);
}

// The operation is a run-time value.
MPI_Op ops[] = {MPI_MAX, MPI_MIN};
static void extremes(double *x) {
  FOR(k, 2) {
    MPI_Op op = ops[k];
    MPI_Reduce(x, x + 2 + 2 * k, 2, D, op, 0, comm);
    MPI_Allreduce(MPI_IN_PLACE, x + 6 + 2 * k, 2, D, op, comm);
  }
  struct {
    double value;
    int where;
  } own = {x[10], rank}, best;
  MPI_Allreduce(&own, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
  x[10] = best.value * (best.where + 1);
}
SERIAL(extremes) {
  FOR(k, 2) FOR(i, 2) {
    if (rank == 0)
      y[2 + 2 * k + i] = extreme(x, i, k ? fmin : fmax);
    y[6 + 2 * k + i] = extreme(x, 6 + 2 * k + i, k ? fmin : fmax);
  }
  FOR(r, size) if (x[r][10] == extreme(x, 10, fmax)) y[10] = x[r][10] * (r + 1);
}

// All ranks tie, and one alone must get the derivative. A factor is zero.
static void tiesAndProducts(double *x) {
  MPI_Bcast(x, 1, D, 0, comm);
  MPI_Allreduce(x, x + 1, 1, D, MPI_MAX, comm);
  x[3] *= rank != 1;
  MPI_Allreduce(MPI_IN_PLACE, x + 2, 2, D, MPI_PROD, comm);
}
SERIAL(tiesAndProducts) {
  y[0] = y[1] = x[0][0];
  y[2] = y[3] = 1;
  FOR(r, size) y[2] *= x[r][2], y[3] *= x[r][3] * (r != 1);
}

static void scans(double *x) {
  const int counts[] = {2, 0, 1, 1};
  MPI_Scan(MPI_IN_PLACE, x + 4, 2, D, MPI_SUM, comm);
  double before = 0;
  MPI_Exscan(x, &before, 1, D, MPI_SUM, comm);
  x[6] = rank == 0 ? 0 : before;
  MPI_Reduce_scatter_block(x, x + 7, 1, D, MPI_SUM, comm);
  MPI_Reduce_scatter(x, x + 8, counts, D, MPI_MAX, comm);
}
SERIAL(scans) {
  FOR(i, 2) y[4 + i] = sum(x, 0, rank + 1, 4 + i);
  y[6] = sum(x, 0, rank, 0);
  y[7] = sum(x, 0, size, rank);
  FOR(i, rank == 0 ? 2 : rank > 1) y[8 + i] = extreme(x, rank + i, fmax);
}

static void scansInPlace(double *x) {
  const int counts[] = {2, 0, 1, 1};
  double terms[4], before = x[4];
  memcpy(terms, x, sizeof(terms));
  MPI_Reduce_scatter(MPI_IN_PLACE, terms, counts, D, MPI_SUM, comm);
  MPI_Exscan(MPI_IN_PLACE, &before, 1, D, MPI_SUM, comm);
  FOR(i, counts[rank]) x[i] = terms[i];
  x[4] = rank == 0 ? 0 : before;
}
SERIAL(scansInPlace) {
  FOR(i, rank == 0 ? 2 : rank > 1) y[i] = sum(x, 0, size, rank + i);
  y[4] = sum(x, 0, rank, 4);
}

// Other ranks pass nothing for the root's buffer.
static void gatherScatter(double *x) {
  double all[2 * MaxRanks], *atRoot = rank == LAST ? all : NULL;
  MPI_Datatype type = atRoot ? D : NONE;
  MPI_Gather(x, 2, D, atRoot, 2, type, LAST, comm);
  FOR(r, atRoot ? size : 0) all[2 * r] *= all[2 * (LAST - r) + 1];
  MPI_Scatter(atRoot, 2, type, x + 1, 2, D, LAST, comm);
}
SERIAL(gatherScatter) { y[2] = y[1], y[1] = y[0] * x[LAST - rank][1]; }

static void rootsInPlace(double *x) {
  if (rank == LAST) {
    MPI_Gather(MPI_IN_PLACE, 0, NONE, x, 1, D, LAST, comm);
    MPI_Scatter(x + 4, 2, D, MPI_IN_PLACE, 0, NONE, LAST, comm);
  } else {
    MPI_Gather(x, 1, D, NULL, 0, NONE, LAST, comm);
    MPI_Scatter(NULL, 0, NONE, x + 4, 2, D, LAST, comm);
  }
}
SERIAL(rootsInPlace) {
  if (rank == LAST)
    FOR(r, LAST) y[r] = x[r][0];
  else
    FOR(i, 2) y[4 + i] = x[LAST][4 + 2 * rank + i];
}

static void allgathers(double *x) {
  MPI_Allgather(x + 10, 1, D, x, 1, D, comm);
  MPI_Allgather(MPI_IN_PLACE, 0, NONE, x + 4, 2, D, comm);
}
SERIAL(allgathers) {
  FOR(r, size) {
    y[r] = x[r][10];
    FOR(i, 2) y[4 + 2 * r + i] = x[r][4 + 2 * r + i];
  }
}

static void alltoalls(double *x) {
  MPI_Alltoall(x + 4, 1, D, x, 1, D, comm);
  MPI_Alltoall(MPI_IN_PLACE, 0, NONE, x + 4, 2, D, comm);
}
SERIAL(alltoalls) {
  FOR(r, size) {
    y[r] = x[r][4 + rank];
    FOR(i, 2) y[4 + 2 * r + i] = x[r][4 + 2 * rank + i];
  }
}

// The blocks have gaps, and the arrays that describe them are then changed.
static const int counts[] = {1, 2, 0, 3}, starts[] = {0, 6, 5, 2};

static void varying(double *x) {
  int mine[MaxRanks], places[MaxRanks], ones[] = {1, 1, 1, 1};
  double all[8] = {}, own[3] = {};
  memcpy(mine, counts, sizeof(mine));
  memcpy(places, starts, sizeof(places));
  MPI_Gatherv(x, mine[rank], D, all, mine, places, D, 0, comm);
  FOR(i, 8) all[7 - i] *= all[0];
  MPI_Scatterv(all, mine, places, D, own, mine[rank], D, 0, comm);
  MPI_Allgatherv(own, mine[rank], D, x, mine, places, D, comm);
  FOR(r, size) mine[r] = r, places[r] = LAST - r;
  memcpy(all, x + 8, 4 * sizeof(double));
  MPI_Alltoallv(all, ones, mine, D, x + 8, ones, places, D, comm);
}
SERIAL(varying) {
  FOR(r, size) {
    FOR(i, counts[r]) y[starts[r] + i] = x[r][i] * x[0][0];
    y[8 + LAST - r] = x[r][8 + rank];
  }
}

// The reverse sweep needs communicators that have been freed.
static void communicators(double *x) {
  MPI_Comm parity, ring;
  int dims[1] = {0}, isPeriodic[1] = {1}, left, right, count;
  double start = MPI_Wtime();
  MPI_Comm_split(comm, rank % 2, rank, &parity);
  MPI_Allreduce(MPI_IN_PLACE, x, 2, D, MPI_SUM, parity);
  MPI_Comm_free(&parity);
  MPI_Comm_size(comm, &count);
  MPI_Dims_create(count, 1, dims);
  MPI_Cart_create(comm, 1, dims, isPeriodic, 0, &ring);
  MPI_Cart_shift(ring, 0, 1, &left, &right);
  MPI_Sendrecv_replace(x + 2, 1, D, right, 0, left, 0, ring, MPI_STATUS_IGNORE);
  MPI_Comm_free(&ring);
  x[3] *= (ring == MPI_COMM_NULL) + (MPI_Wtime() >= start);
}
SERIAL(communicators) {
  y[0] = y[1] = 0;
  for (int r = rank % 2; r < size; r += 2)
    FOR(i, 2) y[i] += x[r][i];
  y[2] = x[LEFT][2];
  y[3] *= 2;
}

// Rank 0 is one side of an intercommunicator, and swaps with the other's first.
static void acrossGroups(double *x) {
  MPI_Comm side, bridge;
  if (size == 1)
    return;
  MPI_Comm_split(comm, rank == 0, rank, &side);
  MPI_Intercomm_create(side, 0, comm, rank == 0, 5, &bridge);
  if (rank < 2)
    MPI_Sendrecv_replace(x, 2, D, 0, 0, MPI_ANY_SOURCE, MPI_ANY_TAG, bridge,
                         MPI_STATUS_IGNORE);
  MPI_Comm_free(&bridge);
  MPI_Comm_free(&side);
}
SERIAL(acrossGroups) {
  FOR(i, rank < 2 && size > 1 ? 2 : 0) y[i] = x[!rank][i];
}

// Each rank seeds its result with 1, so the seeds of a shared result add up.
static double total(double x) {
  double square = x * x, all;
  MPI_Allreduce(&square, &all, 1, D, MPI_SUM, comm);
  return all;
}

// At a zero, a product has a slope in that factor alone.
static double product(double x) {
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, D, MPI_PROD, comm);
  return rank == 0 ? x : 0;
}

int main(void) {
  while (nextGroups()) {
    CHECK(bcast);
    CHECK(sums);
    CHECK(extremes);
    CHECK(tiesAndProducts);
    CHECK(scans);
    CHECK(scansInPlace);
    CHECK(gatherScatter);
    CHECK(rootsInPlace);
    CHECK(allgathers);
    CHECK(alltoalls);
    CHECK(varying);
    CHECK(communicators);
    CHECK(acrossGroups);
    EXPECT(__enzyme_autodiff(total, rank + 1.0), size * 2 * (rank + 1));
    EXPECT(__enzyme_autodiff(product, 1.0 * rank), rank ? 0 : tgamma(size));
  }
}
