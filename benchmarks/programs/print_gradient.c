// Runs a program of shapes.py on the inputs in its arguments.

#include <stdio.h>
#include <stdlib.h>

enum { inputs = 64 };

#ifdef MEMREF
// MLIR passes a memref as two pointers, an offset, a size and a stride.
#define MEMREF_TYPES double *, double *, long, long, long
#define AS_MEMREF(p) p, p, 0, inputs, 1
double objective(MEMREF_TYPES);
void dobjective(MEMREF_TYPES, MEMREF_TYPES);

static void gradient(double *x, double *dx) {
#ifdef NO_REQUEST
  *dx = objective(AS_MEMREF(x));
#else
  dobjective(AS_MEMREF(x), AS_MEMREF(dx));
#endif
}
#else
void gradient(double *x, double *dx);
#endif

int main(int argc, char **argv) {
  double x[inputs], dx[inputs] = {0};
  if (argc != inputs + 1)
    return 1;
  for (int i = 0; i < inputs; ++i)
    x[i] = atof(argv[i + 1]);
  gradient(x, dx);
  for (int i = 0; i < inputs; ++i)
    printf("%.17g\n", dx[i]);
  return 0;
}
