#include <math.h>

// Overwrites its input, so the reverse sweep needs a tape.
void decay(double *x, long n, double rate) {
  for (long i = 1; i < n; ++i)
    x[i] += x[i - 1] * exp(-rate);
}

double cube(double x) { return x * x * x; }
