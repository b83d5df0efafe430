// The functions of test_torch.py.

#include <enzyme/enzyme.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

// Memory of the test's. Each derivative has a copy of the global variables.
typedef struct {
  volatile int64_t runs, address, waiting;
} Probe;

void wave(const double *x, const double *a, double k, int n, double *y) {
  for (int i = 0; i < n; ++i)
    y[i] = *a * sin(k * x[i]) * x[(i + 1) % n];
}

// An active store through `where` would leave the function without a tape.
ENZYME_INACTIVE static void report(const double *x, int64_t where) {
  Probe *probe = (Probe *)where;
  ++probe->runs;
  probe->address = (int64_t)x;
  // Waits for another thread to answer, but not for ever.
  if (probe->waiting == 1)
    probe->waiting = 2;
  for (int tries = 0; probe->waiting == 2 && tries < 30000; ++tries)
    usleep(1000);
  if (probe->waiting == 2)
    probe->waiting = 0;
}

void probed(const double *x, int64_t where, int n, double *y) {
  report(x, where);
  for (int i = 0; i < n; ++i)
    y[i] = exp(x[i]) * x[i];
}

double mixed(const float *x, const int32_t *order, const double *w, bool flip,
             int n, int m, float *roots, int64_t *positive, bool *any) {
  double sum = 0;
  for (int j = 0; j < m; ++j) {
    if (order[j] >= n)
      abort();
    sum += w[j] * w[j] * x[order[j]];
  }
  for (int i = 0; i < n; ++i) {
    roots[i] = sqrtf(x[i]);
    *positive += x[i] > 0;
  }
  *any = *positive > 0;
  return flip ? -sum : sum;
}

void powers(double x, int count, double *y) {
  for (int i = 0; i < count; ++i)
    y[i] = i ? y[i - 1] * x : 1;
}

void ramp(int count, float *y) {
  for (int i = 0; i < count; ++i)
    y[i] = i;
}

void orbit(double *x, int n, int steps) {
  for (int step = 0; step < steps; ++step) {
    __enzyme_checkpoint(2);
    for (int i = 0; i < n; ++i)
      x[i] = sin(x[i]);
  }
}

double opaque(double x) {
  __asm__("addsd %0, %0" : "+x"(x));
  return x;
}
