// Bodies under softened gravity stepped in time, and the gradient of their
// final moment of inertia in the initial positions, velocities and masses.

#include "harness.h"

#include <math.h>

struct Particle {
  real position[3], velocity[3], force[3], mass;
};

/// An input record is a position, a velocity and a mass.
enum { RecordSize = 7 };

static const double dt = 0.002, softening = 0.05;

static void attract(struct Particle *a, struct Particle *b) {
  real offset[3], squared = softening;
  for (int k = 0; k < 3; ++k) {
    offset[k] = b->position[k] - a->position[k];
    squared += offset[k] * offset[k];
  }
  real strength = a->mass * b->mass / (squared * sqrt(squared));
  for (int k = 0; k < 3; ++k) {
    a->force[k] += strength * offset[k];
    b->force[k] -= strength * offset[k];
  }
}

/// One step of the symplectic Euler method.
static void advance(int n, struct Particle *bodies) {
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < 3; ++k)
      bodies[i].force[k] = 0;
  for (int i = 0; i < n; ++i)
    for (int j = i + 1; j < n; ++j)
      attract(&bodies[i], &bodies[j]);
  for (int i = 0; i < n; ++i) {
    struct Particle *body = &bodies[i];
    for (int k = 0; k < 3; ++k) {
      body->velocity[k] += dt * body->force[k] / body->mass;
      body->position[k] += dt * body->velocity[k];
    }
  }
}

real finalInertia(int n, int steps, const real *records) {
  struct Particle *bodies = NEW_ARRAY(struct Particle, n);
  for (int i = 0; i < n; ++i) {
    const real *record = &records[RecordSize * i];
    for (int k = 0; k < 3; ++k) {
      bodies[i].position[k] = record[k];
      bodies[i].velocity[k] = record[3 + k];
    }
    bodies[i].mass = record[6];
  }
  for (int t = 0; t < steps; ++t)
    advance(n, bodies);
  real total = 0;
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < 3; ++k)
      total += bodies[i].mass * bodies[i].position[k] * bodies[i].position[k];
  DELETE_ARRAY(bodies);
  return total;
}

enum { Bodies, Steps };

void setUp(struct Problem *p) {
  expectSizes(p, 2, "bodies steps");
  int n = p->sizes[Bodies];
  uint64_t random = 1;
  allocateProblem(p, (size_t)RecordSize * n, 1);
  for (int i = 0; i < n; ++i) {
    double *record = &p->x[RecordSize * i];
    fillUniform(&random, record, 6, -1, 1);
    record[6] = uniform(&random, 0.5, 1.5) / n;
  }
}

void objective(const struct Problem *p, const real *x, real *y) {
  *y = finalInertia(p->sizes[Bodies], p->sizes[Steps], x);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  resetShadows(p);
  __enzyme_autodiff((void *)finalInertia, enzyme_const, p->sizes[Bodies],
                    enzyme_const, p->sizes[Steps], enzyme_dup, p->x, p->dx);
}
#endif
