// What only the running program can find.
// RUN: clang -O2 -g -fpass-plugin=%plugin -fuse-ld=lld %s -lm -o %t
// RUN: %t
// RUN: not --crash %t leak 2>&1 | FileCheck %s --check-prefix=LEAK
// RUN: not --crash %t free 2>&1 | FileCheck %s --check-prefix=FREE
// RUN: not --crash sh -c 'ulimit -v 200000; exec %t many' 2>&1 | FileCheck %s --check-prefix=MANY

#include <stdlib.h>

double __enzyme_autodiff(void *, ...);
void __enzyme_checkpoint(size_t);

enum { cells = 100000 };

static double simulate(double x, int steps, int fault) {
  double *u = calloc(cells, sizeof(double));
  // MANY: stops.c:{{[0-9]+}}: out of memory for the snapshots of this checkpointed loop: it needs {{[0-9]+}} more bytes
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(steps);
    // LEAK: stops.c:[[@LINE+1]]: memory that is allocated here outlives a step of a checkpointed loop
    double *next = malloc(sizeof(double[10]));
    for (int i = 0; i < 10; ++i)
      next[i] = u[9 - i] * u[i] + x;
    for (int i = 0; i < cells; ++i)
      u[i] = next[i % 10] / 2;
    if (fault != 'l')
      // FREE: stops.c:[[@LINE+1]]: a step of a checkpointed loop frees memory that it has not allocated
      free(fault == 'f' ? u : next);
  }
  return u[0];
}

int main(int argc, char **argv) {
  int fault = argc > 1 ? argv[1][0] : 0;
  return __enzyme_autodiff(simulate, 0.5, fault ? 1000 : 2, fault) != 0.625;
}
