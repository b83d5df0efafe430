// Prints what printProjections() should, by running PROGRAM on dual numbers.
// Its arguments are the program's sizes.

#include "dual.h"

#define REAL Dual
#define NO_REQUEST
#ifndef PROGRAM
#define PROGRAM "../programs/stencil.c"
#endif
#include PROGRAM // NOLINT(bugprone-suspicious-include)

static Dual project(const Problem &p, int direction) {
  uint64_t random = directionSeed(direction);
  Dual *x = new Dual[p.inputs], *y = new Dual[p.outputs], total;
  for (size_t i = 0; i < p.inputs; ++i)
    x[i] = {p.x[i], uniform(&random, -1, 1)};
  objective(&p, x, y);
  for (size_t i = 0; i < p.outputs; ++i)
    total += p.seed[i] * y[i];
  delete[] x;
  delete[] y;
  return total;
}

int main(int argc, char **argv) {
  Problem p = {};
  p.sizeCount = argc - 1;
  for (int i = 0; i < p.sizeCount && i < MostSizes; ++i)
    p.sizes[i] = strtol(argv[1 + i], nullptr, 10);
  setUp(&p);
  for (int direction = 0; direction < Directions; ++direction) {
    Dual result = project(p, direction);
    if (direction == 0)
      printReals(&result.value, 1);
    printReals(&result.slope, 1);
  }
}
