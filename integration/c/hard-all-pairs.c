// A filter on integers is recomputed, so the tape does not grow with the pairs.
// A byte for each of them would not fit under the limit.
// RUN: %check-c --skip unplanned --skip unoptimized --skip asan %s

#include "check.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { Points = 10000 };

static double sameCellDistances(const double *x, int n) {
  int *cells = malloc(n * sizeof(int));
  for (int i = 0; i < n; ++i)
    cells[i] = (int)x[i];
  double total = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      if (cells[i] == cells[j])
        total += (x[i] - x[j]) * (x[i] - x[j]);
  free(cells);
  return total;
}

int main(void) {
  static double x[Points], dx[Points];
  for (int i = 0; i < Points; ++i)
    x[i] = i * 0.5;
  const struct rlimit limit = {32 << 20, 32 << 20};
  EXPECT(setrlimit(RLIMIT_DATA, &limit), 0);
  __enzyme_autodiff(sameCellDistances, x, dx, Points);
  EXPECT(dx[0], -2);
  EXPECT(dx[Points - 1], 2);
}
