// The solver, on a grid of ranks that exchange halos.

#include "heat.h"

#include <enzyme/enzyme.h>
#include <stdlib.h>

enum { Snapshots = 30 };

Block splitPlate(int side) {
  Block b = {.side = side};
  int size, rank, shape[2] = {0, 0}, isPeriodic[2] = {0, 0}, place[2];
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Dims_create(size, 2, shape);
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, isPeriodic, 0, &b.grid);
  MPI_Cart_coords(b.grid, rank, 2, place);
  MPI_Cart_shift(b.grid, 0, 1, &b.up, &b.down);
  MPI_Cart_shift(b.grid, 1, 1, &b.left, &b.right);
  b.firstRow = side * place[0] / shape[0];
  b.firstColumn = side * place[1] / shape[1];
  b.rows = side * (place[0] + 1) / shape[0] - b.firstRow;
  b.columns = side * (place[1] + 1) / shape[1] - b.firstColumn;
  return b;
}

/// Fills the ring of ghost cells around the block.
static void exchangeHalos(const Block *b, double *u, MPI_Datatype column) {
  int n = b->columns, width = n + 2;
  double *first = u + width + 1, *lastRow = first + (b->rows - 1) * width;
  MPI_Request r[8];
  MPI_Irecv(first - width, n, MPI_DOUBLE, b->up, 0, b->grid, &r[0]);
  MPI_Irecv(lastRow + width, n, MPI_DOUBLE, b->down, 0, b->grid, &r[1]);
  MPI_Irecv(first - 1, 1, column, b->left, 0, b->grid, &r[2]);
  MPI_Irecv(first + n, 1, column, b->right, 0, b->grid, &r[3]);
  MPI_Isend(first, n, MPI_DOUBLE, b->up, 0, b->grid, &r[4]);
  MPI_Isend(lastRow, n, MPI_DOUBLE, b->down, 0, b->grid, &r[5]);
  MPI_Isend(first, 1, column, b->left, 0, b->grid, &r[6]);
  MPI_Isend(first + n - 1, 1, column, b->right, 0, b->grid, &r[7]);
  MPI_Waitall(8, r, MPI_STATUSES_IGNORE);
}

static void diffuse(long rows, long columns, const double *diffusivity,
                    const double *u, double *next) {
  long width = columns + 2;
  for (long i = 0; i < rows; ++i) {
    for (long j = 0; j < columns; ++j) {
      long at = (i + 1) * width + j + 1;
      double curvature =
          u[at - width] + u[at - 1] - 4 * u[at] + u[at + 1] + u[at + width];
      next[at] = u[at] + diffusivity[i * columns + j] * curvature;
    }
  }
}

double misfit(const Block *b, const double *diffusivity, int steps) {
  int rows = b->rows, columns = b->columns, width = columns + 2;
  double *u = calloc((rows + 2) * width, sizeof(double));
  double *next = calloc((rows + 2) * width, sizeof(double));
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j)
      u[(i + 1) * width + j + 1] =
          initialAt(b->side, b->firstRow + i, b->firstColumn + j);

  MPI_Datatype column;
  MPI_Type_vector(rows, 1, width, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(Snapshots);
    exchangeHalos(b, u, column);
    diffuse(rows, columns, diffusivity, u, next);
    double *old = u;
    u = next;
    next = old;
  }
  MPI_Type_free(&column);

  double own = 0, total = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      double error = u[(i + 1) * width + j + 1] -
                     targetAt(b->side, b->firstRow + i, b->firstColumn + j);
      own += 0.5 * error * error;
    }
  }
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, b->grid);
  free(u);
  free(next);
  return total;
}

double misfitAndGradient(const Block *block, const double *diffusivity,
                         double *gradient, int steps) {
  return __enzyme_autodiff((void *)misfit, enzyme_primal_return, enzyme_const,
                           block, diffusivity, gradient, steps);
}
