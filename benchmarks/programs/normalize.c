// Normalizes a vector, recomputing its magnitude for every element. The
// gradient takes linear time only if that call is hoisted before it is
// differentiated.

#include "harness.h"

#include <math.h>
#include <string.h>

__attribute__((noinline)) double mag(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i];
  return sqrt(total);
}

void normalize(double *restrict out, const double *restrict in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = in[i] / mag(in, n);
}

struct Problem {
  int n;
  double *in, *seed, *out, *dIn, *dOut;
};

static void objective(void *problem) {
  struct Problem *p = problem;
  normalize(p->out, p->in, p->n);
}

static void gradient(void *problem) {
  struct Problem *p = problem;
  memset(p->dIn, 0, sizeof(double) * p->n);
  memcpy(p->dOut, p->seed, sizeof(double) * p->n);
  __enzyme_autodiff(normalize, p->out, p->dOut, p->in, p->dIn, p->n);
}

int main(int argc, char **argv) {
  struct Problem p;
  p.n = readInteger();
  p.in = readReals(p.n);
  p.seed = readReals(p.n);
  p.out = zeros(p.n);
  p.dIn = zeros(p.n);
  p.dOut = zeros(p.n);

  printTimes(argc, argv, objective, gradient, &p);
  printReals(p.out, p.n);
  printReals(p.dIn, p.n);
}
