// One rank's part of a line of cells, for solver.c.

#ifndef ENZYMEMLIR_INTEGRATION_EXCHANGE_H
#define ENZYMEMLIR_INTEGRATION_EXCHANGE_H

#include <mpi.h>

struct Domain {
  MPI_Comm comm;
  int left, right, count;
  const double *shift;
  double ghosts[2];
  MPI_Request requests[4];
};

void beginExchange(struct Domain *d, const double *cells);
void endExchange(struct Domain *d);

#endif // ENZYMEMLIR_INTEGRATION_EXCHANGE_H
