// What only the running program can find.
// RUN: clang -O2 -g -fpass-plugin=%plugin -fuse-ld=lld %s -lm -o %t
// RUN: %t
// RUN: not --crash %t pointer 2>&1 | FileCheck %s --check-prefix=POINTER
// RUN: not --crash sh -c 'ulimit -v 200000; exec %t many' 2>&1 | FileCheck %s --check-prefix=MANY

#include <dlfcn.h>
#include <stdlib.h>

double __enzyme_autodiff(void *, ...);
void __enzyme_checkpoint(size_t);
extern int enzyme_const;

enum { cells = 100000 };

static double simulate(double x, int steps, int (*noise)(void)) {
  double *u = calloc(cells, sizeof(double));
  // MANY: stops.c:[[@LINE+1]]: out of memory for the snapshots of this checkpointed loop: it needs {{[0-9]+}} more bytes
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(steps);
    // POINTER: stops.c:[[@LINE+1]]: a checkpointed loop cannot repeat or undo this call of a function pointer
    double push = x + noise();
    for (int i = 0; i < cells; ++i)
      u[i] = (u[i] * u[i] + push) / 2;
  }
  return u[steps];
}

static int quiet(void) { return 0; }

int main(int argc, char **argv) {
  int fault = argc > 1 ? argv[1][0] : 0;
  void *noise = fault == 'p' ? dlsym(RTLD_DEFAULT, "rand") : (void *)quiet;
  return __enzyme_autodiff(simulate, 0.5, fault ? 1000 : 2, enzyme_const,
                           noise) != 0.625;
}
