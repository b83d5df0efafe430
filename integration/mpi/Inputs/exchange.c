#include "exchange.h"

void beginExchange(struct Domain *d, const double *cells) {
  MPI_Request *r = d->requests;
  MPI_Irecv(d->ghosts, 1, MPI_DOUBLE, d->left, 0, d->comm, r++);
  MPI_Irecv(d->ghosts + 1, 1, MPI_DOUBLE, d->right, 1, d->comm, r++);
  MPI_Isend(cells + d->count - 1, 1, MPI_DOUBLE, d->right, 0, d->comm, r++);
  MPI_Isend(cells, 1, MPI_DOUBLE, d->left, 1, d->comm, r++);
}

void endExchange(struct Domain *d) {
  MPI_Waitall(4, d->requests, MPI_STATUSES_IGNORE);
}
