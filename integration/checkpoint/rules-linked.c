// A step's solver is in another file, and its rule may keep a block.
// RUN: clang -O2 -flto -fpass-plugin=%plugin -DLIBRARY -c %s -o %t.solver.o
// RUN: clang -O2 -g -flto -fpass-plugin=%plugin -I%S/../../include -c %s -o %t.o
// RUN: clang -O2 -flto -fuse-ld=lld -Wl,--load-pass-plugin=%plugin %t.o %t.solver.o -lm -o %t
// RUN: %t | FileCheck %s --match-full-lines
// RUN: not --crash %t cache 2>&1 | FileCheck %s --check-prefix=CACHE

#ifdef LIBRARY

#include <stdio.h>

void shrink(double *u, int caches) {
  *u /= 1 + *u;
  printf("%g\n", 1 / *u);
}

#else

#include <enzyme/enzyme.h>
#include <stdio.h>
#include <stdlib.h>

double *cache;

void shrink(double *u, int caches);
static double shrinkForward(double *u, double *du, int caches) {
  if (caches)
    // CACHE: rules-linked.c:[[@LINE+1]]: in a checkpointed loop, a forward rule may keep the memory that it allocates only in its tape
    cache = malloc(sizeof(double));
  shrink(u, caches);
  return (1 - *u) * (1 - *u);
}
static void shrinkReverse(double *u, double *du, int caches, double slope) {
  *du *= slope;
}
ENZYME_REGISTER_GRADIENT(shrink, shrinkForward, shrinkReverse);

static double simulate(double u, int steps, int caches) {
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(2);
    shrink(&u, caches);
  }
  return u;
}

// The result is u / (1 + steps u).
int main(int count, char **arguments) {
  // CHECK: 2
  // CHECK-NEXT: 3
  // CHECK-NEXT: 4
  // CHECK-NEXT: 5
  // CHECK-NEXT: 0.04
  printf("%g\n", __enzyme_autodiff(simulate, 1.0, 3 + count, count > 1));
}

#endif
