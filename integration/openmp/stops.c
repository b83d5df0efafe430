// What only the running program can refuse.
// RUN: %check-openmp --build-only %s O1 -- -g
// RUN: not --crash %t/O1 orphan 2>&1 | FileCheck %s --check-prefix=ORPHAN
// RUN: not --crash %t/O1 lasting 2>&1 | FileCheck %s --check-prefix=LASTING
// RUN: env OMP_THREAD_LIMIT=3 KMP_WARNINGS=0 not --crash %t/O1 fewer 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FEWER

#include "check.h"

#include <stdlib.h>

void __enzyme_checkpoint(long);
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

static void orphan(double *x) {
  // ORPHAN: stops.c:[[@LINE+1]]: this OpenMP construct binds to a parallel region outside
#pragma omp for
  for (int i = 0; i < 4; ++i)
    x[i] *= x[i];
}

static void lasting(double *x, int n) {
  double *old = 0;
  for (int step = 0; step < n; ++step) {
    __enzyme_checkpoint(2);
    double *new;
#pragma omp parallel master
    // LASTING: stops.c:[[@LINE+1]]: a block that a parallel region allocates must be freed
    new = malloc(sizeof(double));
    *new = *x *= old ? *old : 2;
    free(old);
    old = new;
  }
  free(old);
}

static void fewer(double *x) {
  // FEWER: stops.c:[[@LINE+1]]: a parallel region ran on 3 threads, but its reverse gets
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 4; ++i)
    x[i] *= x[i];
}

int main(int argc, char **argv) {
  double x[4] = {1, 2, 3, 4}, dx[4] = {1, 1, 1, 1};
  if (argv[1][0] == 'o') {
#pragma omp parallel num_threads(2)
    __enzyme_autodiff(orphan, x, dx);
  } else if (argv[1][0] == 'l') {
    __enzyme_autodiff(lasting, x, dx, opaqueInt(4));
  } else {
    void *tape = __enzyme_augmentfwd(fewer, x, dx);
#pragma omp parallel num_threads(2)
#pragma omp single
    __enzyme_reverse(fewer, x, dx, tape);
  }
}
