// Untyped copies and fills.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double copied(double *x, int n) {
  double *copy = malloc(n * sizeof(double));
  memcpy(copy, x, n * sizeof(double));
  for (int i = 0; i < n; ++i)
    copy[i] *= x[n - 1 - i];
  memcpy(x, copy, n * sizeof(double));
  free(copy);
  return x[0] * x[1];
}

static double shifted(double *x, int n) {
  double v = x[1] * x[2];
  memmove(x + 1, x, (n - 1) * sizeof(double));
  v *= x[2];
  memmove(x, x + 2, (n - 2) * sizeof(double));
  return v * x[1];
}

static double cleared(double *x, int n) {
  double v = x[0] * x[1];
  memset(x, 0, (n - 1) * sizeof(double));
  return v + x[0] + x[n - 1] * x[n - 1];
}

static double copiedConstants(double *x, int n) {
  static const double constants[] = {2, 3, 5, 7};
  double v = x[0] * x[1];
  memcpy(x, constants, (n - 1) * sizeof(double));
  return v * x[0] * x[n - 1];
}

/// The optimizer turns this copy into an integer load and store.
static double oneValue(double *x, int n) {
  double v = x[0] * x[1];
  memcpy(&x[0], &x[n - 1], sizeof(double));
  return v * x[0];
}

struct Particle {
  int id;
  double position[2];
  const double *mass;
  char name[4];
  double charge;
};

NOINLINE static double energy(const struct Particle *p) {
  return p->id * *p->mass * p->position[0] * p->position[1] +
         p->name[1] * p->charge;
}

static double mixedStructs(double *x, int n) {
  struct Particle particles[8], copies[8];
  for (int i = 0; i < n; ++i)
    particles[i] =
        (struct Particle){i + 1, {x[i], sin(x[i])}, x, {1, 2}, x[i] * x[1]};
  memcpy(copies, particles, n * sizeof(struct Particle));
  copies[0] = copies[n - 1];
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += energy(&copies[i]);
  return total;
}

int main(void) {
  CHECK_DERIVATIVES(copied, 5);
  CHECK_DERIVATIVES(shifted, 6);
  CHECK_DERIVATIVES(cleared, 4);
  CHECK_DERIVATIVES(copiedConstants, 4);
  CHECK_DERIVATIVES(oneValue, 3);
  CHECK_DERIVATIVES(mixedStructs, 4);
}
