// Heat flows through a square plate whose edges stay cold. The misfit compares
// its final temperatures with a target, as a function of each cell's
// diffusivity.

#ifndef HEAT_H
#define HEAT_H

#include <mpi.h>

/// One rank's part of the plate. Its arrays hold rows x columns cells.
typedef struct {
  MPI_Comm grid;
  int side, firstRow, firstColumn, rows, columns;
  /// The neighbours, or MPI_PROC_NULL.
  int up, down, left, right;
} Block;

static inline double initialAt(int side, int row, int column) {
  double y = (row + 0.5) / side - 0.45, x = (column + 0.5) / side - 0.55;
  return 1 / (1 + 40 * (x * x + y * y));
}

static inline double targetAt(int side, int row, int column) {
  return 0.9 * initialAt(side, column, row);
}

/// Cuts the plate into a block for each rank.
Block splitPlate(int side);

/// Rank 0 gets the misfit of the whole plate, and the others get zero.
double misfit(const Block *block, const double *diffusivity, int steps);

/// The same, and adds its gradient in this rank's cells to `gradient`.
double misfitAndGradient(const Block *block, const double *diffusivity,
                         double *gradient, int steps);

/// The same for the whole plate, without MPI.
double serialMisfitAndGradient(int side, const double *diffusivity,
                               double *gradient, int steps);

#endif // HEAT_H
