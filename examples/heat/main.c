// Takes the gradient on all ranks, and compares it with the serial one.

#include "heat.h"

#include <math.h>
#include <stdio.h>

enum { Side = 45, Steps = 100, Cells = Side * Side };

static double plate[Cells], expected[Cells], own[Cells], gradient[Cells];

/// Where the cell `at` of a block is on the plate.
static int onPlate(const Block *b, int at) {
  return (b->firstRow + at / b->columns) * Side + b->firstColumn +
         at % b->columns;
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  Block block = splitPlate(Side);
  int cells = block.rows * block.columns;
  for (int at = 0; at < Cells; ++at)
    plate[at] = 0.15 + 0.05 * sin(0.3 * at);
  for (int at = 0; at < cells; ++at)
    own[at] = plate[onPlate(&block, at)];

  double value = misfitAndGradient(&block, own, gradient, Steps);
  double serial = serialMisfitAndGradient(Side, plate, expected, Steps);

  // The squared norms of the serial gradient, and of the difference from it.
  double sums[2] = {0, 0};
  for (int at = 0; at < cells; ++at) {
    double wanted = expected[onPlate(&block, at)];
    sums[0] += wanted * wanted;
    sums[1] += (gradient[at] - wanted) * (gradient[at] - wanted);
  }
  MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  double error = sqrt(sums[1] / sums[0]);
  if (rank == 0)
    printf("%d ranks: misfit %.12g (serial %.12g); gradient of norm %.6g, "
           "off the serial one by %.1e of that\n",
           size, value, serial, sqrt(sums[0]), error);
  MPI_Comm_free(&block.grid);
  MPI_Finalize();
  return !(error < 1e-12 && (rank != 0 || fabs(value / serial - 1) < 1e-12));
}
