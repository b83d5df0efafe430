// Counts what a benchmark program sends, through MPI's profiling interface:
//
//     PROGRAM objective|gradient [SIZE...]
//
// Makes one call, and prints the messages and their bytes, and then the calls
// of collectives and the bytes of their buffers, each summed over all ranks.

#include "harness.h"

#include <mpi.h>
#include <string.h>

enum { Messages, Collectives = 2, Counters = 4 };

static double counters[Counters];

static void add(int kind, int count, MPI_Datatype type) {
  int bytes;
  PMPI_Type_size(type, &bytes);
  counters[kind] += 1;
  counters[kind + 1] += (double)count * bytes;
}

// These are all that the programs and their derivatives send by.
int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag,
              MPI_Comm comm, MPI_Request *request) {
  if (to != MPI_PROC_NULL)
    add(Messages, count, type);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root,
              MPI_Comm comm) {
  add(Collectives, count, type);
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Reduce(const void *terms, void *result, int count, MPI_Datatype type,
               MPI_Op op, int root, MPI_Comm comm) {
  add(Collectives, count, type);
  return PMPI_Reduce(terms, result, count, type, op, root, comm);
}

int MPI_Finalize(void) {
  double totals[Counters];
  int rank;
  PMPI_Reduce(counters, totals, Counters, MPI_DOUBLE, MPI_SUM, 0,
              MPI_COMM_WORLD);
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    printReals(totals, Counters);
  return PMPI_Finalize();
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > 2 + MostSizes)
    return 1;
  struct Problem p = {.sizeCount = argc - 2};
  for (int i = 0; i < p.sizeCount; ++i)
    p.sizes[i] = atoi(argv[2 + i]);
  setUp(&p);
  if (strcmp(argv[1], "gradient") == 0)
    gradient(&p);
  else
    objective(&p, p.x, p.y);
}
