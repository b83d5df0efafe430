// Messages from one rank to another.
// RUN: %check-mpi openmpi %s -- -O2
// RUN: %check-mpi mpich %s -- -O0 -g -DCHECK_VECTOR
#include "ranks.h"

#include <stdlib.h>
#include <unistd.h>

#define D MPI_DOUBLE
#define IGNORE MPI_STATUS_IGNORE
#define IGNORE_ALL MPI_STATUSES_IGNORE

// Ranks take different branches, and a receive overwrites what was multiplied.
static void pipeline(double *x) {
  double carry = 1;
  if (rank > 0)
    MPI_Recv(&carry, 1, D, rank - 1, 0, comm, IGNORE);
  x[1] = carry * x[0];
  if (rank < LAST)
    MPI_Ssend(x + 1, 1, D, rank + 1, 0, comm);
}
SERIAL(pipeline) {
  y[1] = 1;
  FOR(r, rank + 1) y[1] *= x[r][0];
}

// All send before any receives, which counts on buffering. With its tangents
// the message is beyond what Open MPI buffers.
static void eager(double *x) {
  enum { Count = 40 * N };
  double out[Count], in[Count];
  FOR(i, Count) out[i] = x[i % N];
  if (size == 1)
    return;
  MPI_Send(out, Count, D, RIGHT, 0, comm);
  MPI_Recv(in, Count, D, LEFT, 0, comm, IGNORE);
  FOR(i, N) x[i] *= in[i] + in[Count - N + i];
}
SERIAL(eager) { FOR(i, size > 1 ? N : 0) y[i] *= 2 * x[LEFT][i]; }

static void large(double *x) {
  enum { Count = 3000 * N };
  double *out = malloc(2 * Count * sizeof(double)), *in = out + Count;
  FOR(i, Count) out[i] = x[i % N] / 3000;
  MPI_Sendrecv(out, Count, D, RIGHT, 0, in, Count, D, LEFT, 0, comm, IGNORE);
  FOR(i, Count) x[i % N] += in[i];
  free(out);
}
SERIAL(large) { FOR(i, N) y[i] += x[LEFT][i]; }

static void shifts(double *x) {
  int up = rank < LAST ? rank + 1 : MPI_PROC_NULL;
  int down = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  x[0] *= x[2];
  MPI_Sendrecv(x, 2, D, up, 1, x + 2, 2, D, down, 1, comm, IGNORE);
  MPI_Sendrecv_replace(x + 4, 3, D, LEFT, 2, RIGHT, 2, comm, IGNORE);
}
SERIAL(shifts) {
  y[0] *= y[2];
  if (rank > 0)
    y[2] = x[rank - 1][0] * x[rank - 1][2], y[3] = x[rank - 1][1];
  FOR(i, 3) y[4 + i] = x[RIGHT][4 + i];
}

// Pending messages with one tag, which the two ends wait for in other orders.
static void oneTag(double *x) {
  MPI_Request in[3], out[3];
  FOR(i, 3) MPI_Irecv(x + 6 + 2 * i, 2, D, LEFT, 7, comm, &in[i]);
  FOR(i, 3) MPI_Isend(x + 2 * i, 2, D, RIGHT, 7, comm, &out[i]);
  FOR(i, 3) MPI_Wait(&in[2 - i], IGNORE);
  FOR(i, 3) MPI_Wait(&out[(i + 1) % 3], IGNORE);
}
SERIAL(oneTag) { FOR(i, 6) y[6 + i] = x[LEFT][i]; }

// Tags take messages in another order than that in which they were sent.
static void twoTags(double *x) {
  MPI_Request out[3];
  MPI_Issend(x, 1, D, RIGHT, 9, comm, &out[0]);
  MPI_Isend(x, 2, D, RIGHT, 3, comm, &out[1]);
  MPI_Isend(x + 2, 1, D, RIGHT, 9, comm, &out[2]);
  MPI_Recv(x + 4, 2, D, LEFT, 3, comm, IGNORE);
  MPI_Recv(x + 6, 1, D, LEFT, 9, comm, IGNORE);
  MPI_Recv(x + 7, 1, D, LEFT, 9, comm, IGNORE);
  MPI_Waitall(3, out, IGNORE_ALL);
}
SERIAL(twoTags) {
  y[4] = y[6] = x[LEFT][0], y[5] = x[LEFT][1], y[7] = x[LEFT][2];
}

struct Exchange {
  double *ghosts;
  MPI_Request requests[2];
};
NOINLINE static struct Exchange *start(double *x) {
  struct Exchange *e = malloc(sizeof(*e));
  e->ghosts = malloc(2 * sizeof(double));
  MPI_Irecv(e->ghosts, 2, D, RIGHT, 0, comm, &e->requests[0]);
  MPI_Isend(x, 2, D, LEFT, 0, comm, &e->requests[1]);
  return e;
}
NOINLINE static void finish(MPI_Request *requests) {
  MPI_Waitall(2, requests, IGNORE_ALL);
}
static void inStruct(double *x) {
  FOR(step, 2) {
    struct Exchange *e = start(x);
    x[2] *= x[0];
    finish(e->requests);
    FOR(i, 2) x[i] = e->ghosts[i] * e->ghosts[1];
    free(e->ghosts);
    free(e);
  }
}
SERIAL(inStruct) {
  const double *next = x[RIGHT], *after = x[(rank + 2) % size];
  y[2] *= y[0] * next[0] * next[1];
  FOR(i, 2) y[i] = after[i] * after[1] * after[1] * after[1];
}

// The quick ranks reach their reverse sweeps while rank 0 still has wildcards
// posted. Each sends another count, with another tag.
static void wildcards(double *x) {
  double in[N];
  MPI_Request request;
  MPI_Status status;
  int count;
  if (rank > 0) {
    MPI_Recv(x + 8, 1, D, 0, MPI_ANY_TAG, comm, IGNORE);
    usleep(rank == LAST ? 20000 : 0);
    MPI_Send(x + 5, rank + 3, D, 0, 10 + rank, comm);
  }
  for (int r = 1; rank == 0 && r < size; ++r) {
    MPI_Irecv(in, N, D, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    for (int to = 1; r == 1 && to < size; ++to)
      MPI_Send(x + 8, 1, D, to, to, comm);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, D, &count);
    x[status.MPI_SOURCE] = in[0] * in[3] + in[count - 1] * status.MPI_TAG / 8;
  }
}
SERIAL(wildcards) {
  y[8] = x[0][8];
  for (int r = 1; rank == 0 && r < size; ++r)
    y[r] = x[r][5] * y[8] + (r == 1 ? y[8] : x[r][r + 7]) * (10 + r) / 8;
}

static void probed(double *x) {
  MPI_Request request;
  MPI_Status status;
  int count, arrived = 0;
  MPI_Isend(x, rank + 1, D, RIGHT, 4, comm, &request);
  while (!arrived)
    MPI_Iprobe(LEFT, MPI_ANY_TAG, comm, &arrived, IGNORE);
  MPI_Probe(MPI_ANY_SOURCE, 4, comm, &status);
  MPI_Get_count(&status, D, &count);
  MPI_Recv(x + N - count, count, D, status.MPI_SOURCE, 4, comm, IGNORE);
  MPI_Wait(&request, IGNORE);
}
SERIAL(probed) { FOR(i, LEFT + 1) y[N - LEFT - 1 + i] = x[LEFT][i]; }

static void sendModes(double *x) {
  MPI_Request requests[2];
  MPI_Status status;
  int count;
  MPI_Irecv(x + 4, 2, D, LEFT, 0, comm, &requests[0]);
  MPI_Barrier(comm);
  MPI_Rsend(x, 1, D, RIGHT, 0, comm);
  MPI_Bsend(x + 1, 1, D, RIGHT, 1, comm);
  MPI_Ibsend(x + 2, 1, D, RIGHT, 1, comm, &requests[1]);
  FOR(i, 2) MPI_Recv(x + 6 + i, 1, D, LEFT, 1, comm, IGNORE);
  MPI_Sendrecv(x, 0, D, RIGHT, 1, x + 8, 1, D, LEFT, 1, comm, &status);
  MPI_Waitall(2, requests, IGNORE_ALL);
  MPI_Get_elements(&status, D, &count);
  x[9] *= 1 + count;
}
SERIAL(sendModes) { y[4] = x[LEFT][0], y[6] = x[LEFT][1], y[7] = x[LEFT][2]; }

// Each way to complete a request gets its own messages.
static void completions(double *x) {
  MPI_Request in[2], out;
  MPI_Status statuses[2];
  int index, count, flag, indices[2];
  FOR(way, 6) {
    double got[2];
    FOR(i, 2) MPI_Irecv(got + i, 1, D, LEFT, i, comm, &in[i]);
    FOR(i, 2) {
      MPI_Isend(x + i, 1, D, RIGHT, i, comm, &out);
      MPI_Request_free(&out);
    }
    for (int left = 2; left > 0; left -= count) {
      if (way == 0)
        count = 1, MPI_Waitany(2, in, &index, IGNORE);
      else if (way == 1)
        MPI_Testany(2, in, &index, &count, statuses);
      else if (way == 2)
        MPI_Waitsome(2, in, &count, indices, statuses);
      else if (way == 3)
        MPI_Testsome(2, in, &count, indices, IGNORE_ALL);
      else if (way == 4)
        MPI_Test(&in[left - 1], &count, IGNORE);
      else
        MPI_Testall(2, in, &flag, statuses), count = 2 * flag;
    }
    x[2 + way] *= got[0] + 2 * got[1];
  }
  MPI_Barrier(comm);
}
SERIAL(completions) { FOR(way, 6) y[2 + way] *= x[LEFT][0] + 2 * x[LEFT][1]; }

// Here no derivative enters a send or leaves a receive, but only on some ranks.
NOINLINE static void sendConstants(void) {
  static const double constants[] = {2, 3};
  MPI_Request request;
  MPI_Isend(constants, 2, D, RIGHT, 0, comm, &request);
  double unused[2];
  MPI_Recv(unused, 2, D, LEFT, 0, comm, IGNORE);
  MPI_Wait(&request, IGNORE);
}
static void inactiveEnds(double *x) {
  if (rank % 2)
    sendConstants();
  else
    MPI_Sendrecv(x, 2, D, RIGHT, 0, x + 2, 2, D, LEFT, 0, comm, IGNORE);
}
SERIAL(inactiveEnds) {
  FOR(i, rank % 2 ? 0 : 2) y[2 + i] = LEFT % 2 ? 2 + i : x[LEFT][i];
}

// Integers carry nothing, but overwrite an index that the reverse sweep needs.
static void integers(double *x) {
  int index[2] = {rank, 5};
  char text[4] = {rank};
  FOR(step, 2) {
    x[6 + step] = x[index[0]] * x[index[1] - text[0]];
    MPI_Sendrecv_replace(index, 2, MPI_INT, RIGHT, 0, LEFT, 0, comm, IGNORE);
    MPI_Sendrecv_replace(text, 4, MPI_CHAR, RIGHT, 0, LEFT, 0, comm, IGNORE);
  }
}
SERIAL(integers) {
  y[6] = y[rank] * y[5 - rank];
  y[7] = y[LEFT] * y[5 - LEFT];
}

// The buffers are a global, and memory that a global pointed to beforehand.
static double outbox[2];
double *inbox;
static void globals(double *x) {
  FOR(i, 2) outbox[i] = x[i] * x[2];
  MPI_Sendrecv(outbox, 2, D, RIGHT, 0, inbox, 2, D, LEFT, 0, comm, IGNORE);
  x[2] *= inbox[0] + 2 * inbox[1];
}
SERIAL(globals) { y[2] *= x[LEFT][2] * (x[LEFT][0] + 2 * x[LEFT][1]); }

// The other ranks make no call, so the derivative cannot make a collective one.
static void twoOnly(double *x) {
  if (rank < 2 && size > 1)
    MPI_Sendrecv_replace(x, N, D, !rank, 0, !rank, 0, comm, IGNORE);
}
SERIAL(twoOnly) { FOR(i, rank < 2 && size > 1 ? N : 0) y[i] = x[!rank][i]; }

// Ranks make requests on different functions, and one has no active argument.
static void master(double *x) {
  warp(x);
  for (int r = 1; r < size; ++r) {
    MPI_Send(x + r, 1, D, r, 0, comm);
    MPI_Recv(x + r, 1, D, r, 0, comm, IGNORE);
  }
  warp(x);
}
static void worker(double *unused) {
  double task;
  MPI_Recv(&task, 1, D, 0, 0, comm, IGNORE);
  task *= task;
  MPI_Send(&task, 1, D, 0, 0, comm);
}
static void warpTwice(double *x) { warp(x), warp(x); }
static void farmSerial(Row *x, double *y) {
  for (int r = 1; rank == 0 && r < size; ++r)
    y[r] *= y[r];
}
#define CHECK_FARM(entry, isReverse)                                           \
  if (rank == 0) {                                                             \
    CHECK_MODE(entry, isReverse, master, farmSerial);                          \
  } else {                                                                     \
    entry(worker, enzyme_width, WIDTH, enzyme_const, NULL);                    \
    CHECK_MODE(entry, isReverse, warpTwice, farmSerial);                       \
  }

int main(void) {
  inbox = malloc(2 * sizeof(double));
  static char buffer[4096];
  for (int round = 0; nextGroups(); ++round) {
    if (round == 0)
      MPI_Buffer_attach(buffer, sizeof(buffer));
    CHECK(pipeline);
    CHECK(eager);
    CHECK(large);
    CHECK(shifts);
    CHECK(oneTag);
    CHECK(twoTags);
    CHECK(inStruct);
    CHECK(wildcards);
    CHECK(probed);
    CHECK(sendModes);
    CHECK(completions);
    CHECK(inactiveEnds);
    CHECK(integers);
    CHECK(globals);
    CHECK(twoOnly);
    CHECK_FARM(__enzyme_autodiff, 1)
    CHECK_FARM(__enzyme_fwddiff, 0)
  }
}
