// Checkpointed loops that communicate. Each rank has another budget.
// RUN: %check-mpi openmpi %s -- -O2
// RUN: %check-mpi mpich %s -- -O0 -DCHECK_VECTOR
#include "ranks.h"

#include <enzyme/enzyme.h>
#include <math.h>
#include <string.h>

#define D MPI_DOUBLE
enum { Steps = 7 };

/// Runs `step` serially: it gives one rank's next values from those of all.
static void repeat(Row *x, double *y, void (*step)(Row *, double *, int, int)) {
  double state[MaxRanks][N], next[MaxRanks][N];
  memcpy(state, x, size * sizeof(Row));
  FOR(t, Steps) {
    memcpy(next, state, size * sizeof(Row));
    FOR(r, size) step(state, next[r], r, t);
    memcpy(state, next, size * sizeof(Row));
  }
  memcpy(y, state[rank], sizeof(Row));
}

// The ghosts are temporaries of a step, whose addresses may change.
NOINLINE static void relax(double *x) {
  double ghosts[2], norm = x[0] * x[1];
  MPI_Request requests[4];
  int own;
  MPI_Comm_rank(comm, &own);
  MPI_Irecv(ghosts, 1, D, LEFT, 0, comm, requests);
  MPI_Irecv(ghosts + 1, 1, D, RIGHT, 1, comm, requests + 1);
  MPI_Isend(x + 1, 1, D, RIGHT, 0, comm, requests + 2);
  MPI_Isend(x, 1, D, LEFT, 1, comm, requests + 3);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, &norm, 1, D, MPI_SUM, comm);
  FOR(i, 2) x[i] = sin(ghosts[i] + x[i] * norm / (4 + own));
}
static void halo(double *x) {
  FOR(t, Steps) {
    __enzyme_checkpoint(1 + rank);
    relax(x);
  }
  // The loop needs what this overwrites.
  MPI_Bcast(x, 1, D, 0, comm);
}
static void haloStep(Row *x, double *y, int r, int t) {
  double norm = 0;
  FOR(k, size) norm += x[k][0] * x[k][1];
  if (t == Steps - 1)
    y[0] = sin(x[LAST][1] + x[0][0] * norm / 4);
  else
    y[0] = sin(x[(r + LAST) % size][1] + y[0] * norm / (4 + r));
  y[1] = sin(x[(r + 1) % size][0] + y[1] * norm / (4 + r));
}
SERIAL(halo) { repeat(x, y, haloStep); }

// A receive is pending when the loop starts, between steps, and when it ends.
static void overlapped(double *x) {
  MPI_Request request;
  double in;
  MPI_Irecv(&in, 1, D, LEFT, 0, comm, &request);
  FOR(t, Steps) {
    __enzyme_checkpoint_bytes(200 * rank);
    MPI_Send(x, 1, D, RIGHT, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    x[0] = cos(x[0] * in);
    MPI_Irecv(&in, 1, D, LEFT, 0, comm, &request);
  }
  MPI_Send(x + 1, 1, D, RIGHT, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  x[2] = in;
}
static void overlappedStep(Row *x, double *y, int r, int t) {
  y[0] = cos(y[0] * x[(r + LAST) % size][0]);
  y[2] = x[(r + LAST) % size][1];
}
SERIAL(overlapped) { repeat(x, y, overlappedStep); }

// Only rank 0 checkpoints, and a replay must see the sources of the first run.
static void collect(double *x) {
  double in;
  MPI_Status status;
  for (int r = 1; r < size; ++r) {
    MPI_Recv(&in, 1, D, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    x[status.MPI_SOURCE] = sin(x[status.MPI_SOURCE] * in + status.MPI_TAG);
  }
}
static void wildcards(double *x) {
  if (rank == 0) {
    FOR(t, Steps) {
      __enzyme_checkpoint(2);
      collect(x);
      MPI_Barrier(comm);
    }
    return;
  }
  FOR(t, Steps) {
    MPI_Send(x + t, 1, D, 0, t, comm);
    MPI_Barrier(comm);
  }
}
static void wildcardsStep(Row *x, double *y, int r, int t) {
  for (int k = 1; r == 0 && k < size; ++k)
    y[k] = sin(y[k] * x[k][t] + t);
}
SERIAL(wildcards) { repeat(x, y, wildcardsStep); }

// A loop without a count, which makes a communicator and a type in each step.
static void untilDone(double *x) {
  for (int t = 0, isDone = 0; !isDone; ++t) {
    __enzyme_checkpoint(3);
    MPI_Comm own;
    MPI_Datatype ends;
    MPI_Comm_dup(comm, &own);
    MPI_Type_vector(2, 1, 2, D, &ends);
    MPI_Type_commit(&ends);
    x[1] = sin(x[0] * x[1] + x[2]) * (MPI_Wtime() >= 0);
    MPI_Sendrecv_replace(x, 1, ends, RIGHT, 0, LEFT, 0, own, MPI_STATUS_IGNORE);
    isDone = t + rank >= Steps - 1;
    MPI_Allreduce(MPI_IN_PLACE, &isDone, 1, MPI_INT, MPI_LAND, own);
    MPI_Type_free(&ends);
    MPI_Comm_free(&own);
  }
}
static void untilDoneStep(Row *x, double *y, int r, int t) {
  y[1] = sin(y[0] * y[1] + y[2]);
  y[0] = x[(r + LAST) % size][0], y[2] = x[(r + LAST) % size][2];
}
SERIAL(untilDone) { repeat(x, y, untilDoneStep); }

int main(void) {
  while (nextGroups()) {
    CHECK(halo);
    CHECK_REVERSE(overlapped);
    CHECK_REVERSE(wildcards);
    CHECK_REVERSE(untilDone);
  }
}
