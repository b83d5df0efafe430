// The solver of examples/heat, which is linked in. With SERIAL defined, its
// version without MPI, which gives the results to expect.

#include "../../examples/heat/heat.h"
#include "harness.h"

#include <string.h>

enum { Side, Steps };

static void makeInputs(struct Problem *p) {
  expectSizes(p, 2, "side steps");
  uint64_t random = 1;
  allocateProblem(p, p->sizes[Side] * p->sizes[Side], 1);
  fillUniform(&random, p->x, p->inputs, 0.1, 0.2);
}

#ifdef SERIAL
void setUp(struct Problem *p) { makeInputs(p); }

void objective(const struct Problem *p, const double *x, double *y) {
  resetShadows(p);
  *y = serialMisfitAndGradient(p->sizes[Side], x, p->dx, p->sizes[Steps]);
}

void gradient(struct Problem *p) { objective(p, p->x, p->y); }
#else
#include "ranks.h"

static Block block;
static double *diffusivity, *slopes;

/// Where a row of the block starts on the plate.
static size_t startOf(int row) {
  return (size_t)(block.firstRow + row) * block.side + block.firstColumn;
}

void setUp(struct Problem *p) {
  startRanks();
  makeInputs(p);
  block = splitPlate(p->sizes[Side]);
  diffusivity = allocate(block.rows * block.columns, sizeof(double));
  slopes = allocate(block.rows * block.columns, sizeof(double));
  for (int i = 0; i < block.rows; ++i)
    memcpy(diffusivity + i * block.columns, p->x + startOf(i),
           block.columns * sizeof(double));
  serve(p);
}

static void objectiveOnRank(const struct Problem *p, const double *x,
                            double *y) {
  *y = misfit(&block, diffusivity, p->sizes[Steps]);
}

static void gradientOnRank(struct Problem *p) {
  memset(slopes, 0, block.rows * block.columns * sizeof(double));
  misfitAndGradient(&block, diffusivity, slopes, p->sizes[Steps]);
  for (int i = 0; i < block.rows; ++i)
    memcpy(p->dx + startOf(i), slopes + i * block.columns,
           block.columns * sizeof(double));
}
#endif
