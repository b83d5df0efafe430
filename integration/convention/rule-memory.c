// Custom rules that take structs and pointers, against finite differences.
// RUN: %check-c --skip O1 %s

#include "check.h"

#include "../../include/enzyme/enzyme.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// In place, so the old values go on the tape.
static void scale(double *x, int n, double k) {
  for (int i = 0; i < n; ++i)
    x[i] *= k;
}
static double *scaleForward(double *x, double *dx, int n, double k) {
  double *old = memcpy(malloc(n * sizeof(double)), x, n * sizeof(double));
  scale(x, n, k);
  return old;
}
static double scaleReverse(double *x, double *dx, int n, double k,
                           double *old) {
  double dk = 0;
  for (int i = 0; i < n; ++i) {
    dk += old[i] * dx[i];
    dx[i] *= k;
  }
  free(old);
  return dk;
}
static void scaleTangent(double *x, double *dx, int n, double k, double dk) {
  for (int i = 0; i < n; ++i)
    dx[i] = dx[i] * k + x[i] * dk;
  scale(x, n, k);
}
ENZYME_REGISTER_GRADIENT(scale, scaleForward, scaleReverse);
ENZYME_REGISTER_DERIVATIVE(scale, scaleTangent);

static double inPlace(double *x, int n) {
  for (int i = 0; i < n; ++i)
    scale(x, n, sin(x[i]) + 1.5);
  return x[0] * x[1];
}

// A result in two registers has two seeds.
struct Pair {
  double a, b;
};
struct Pairs {
  struct Pair value, tangent;
};
static struct Pair turn(double t) { return (struct Pair){cos(t), sin(t)}; }
static struct Pair turnForward(double t) { return turn(t); }
static double turnReverse(double t, struct Pair seed) {
  return cos(t) * seed.b - sin(t) * seed.a;
}
static struct Pairs turnTangent(double t, double dt) {
  return (struct Pairs){turn(t), {-sin(t) * dt, cos(t) * dt}};
}
ENZYME_REGISTER_GRADIENT(turn, turnForward, turnReverse);
ENZYME_REGISTER_DERIVATIVE(turn, turnTangent);

static double turned(double *x, int n) {
  struct Pair p = turn(x[0]);
  return p.a * x[1] + p.b * turn(x[1]).b;
}

// A large struct, by value and as the result.
struct Triple {
  double v[3];
};
static struct Triple squared(struct Triple t) {
  for (int i = 0; i < 3; ++i)
    t.v[i] *= t.v[i];
  return t;
}
static void squaredForward(struct Triple *y, struct Triple *dy, struct Triple t,
                           struct Triple *dt) {
  *y = squared(t);
}
static void squaredReverse(struct Triple *y, struct Triple *dy, struct Triple t,
                           struct Triple *dt) {
  for (int i = 0; i < 3; ++i) {
    dt->v[i] += 2 * t.v[i] * dy->v[i];
    dy->v[i] = 0;
  }
}
ENZYME_REGISTER_GRADIENT(squared, squaredForward, squaredReverse);

static double byValue(double *x, int n) {
  struct Triple t = {{x[0], x[1], x[2]}};
  for (int i = 1; i < n; ++i)
    t = squared(t);
  return t.v[0] * t.v[1] + t.v[2];
}

// The reverse rule reads through a pointer inside its argument.
struct View {
  double *data;
  long size;
};
static double norm(const struct View *v) {
  double sum = 0;
  for (long i = 0; i < v->size; ++i)
    sum += v->data[i] * v->data[i];
  return sum;
}
static double normForward(const struct View *v, struct View *dv) {
  return norm(v);
}
static void normReverse(const struct View *v, struct View *dv, double seed) {
  for (long i = 0; i < v->size; ++i)
    dv->data[i] += 2 * v->data[i] * seed;
}
ENZYME_REGISTER_GRADIENT(norm, normForward, normReverse);

static double viewed(double *x, int n) {
  double *data = malloc(n * sizeof(double)), sum = 0;
  for (int i = 0; i < n; ++i)
    data[i] = x[i] * x[0];
  for (int i = 1; i <= n; ++i) {
    struct View v = {data, i};
    sum += sin(norm(&v));
  }
  free(data);
  return sum;
}

// It reads an element, chosen at run time, of a variable that is reused.
static double cube(const double *x) { return *x * *x * *x; }
static double cubeForward(const double *x, double *dx) { return cube(x); }
static void cubeReverse(const double *x, double *dx, double seed) {
  *dx += 3 * *x * *x * seed;
}
ENZYME_REGISTER_GRADIENT(cube, cubeForward, cubeReverse);

static double pick(double a, int i) {
  double values[] = {a, sin(a), cos(a)};
  return cube(values + i);
}
static double picked(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += pick(x[i], i);
  return sum;
}

int main(void) {
  CHECK_DERIVATIVES(inPlace, 3);
  CHECK_DERIVATIVES(turned, 2);
  CHECK_DERIVATIVES(byValue, 3);
  CHECK_DERIVATIVES(viewed, 3);
  CHECK_DERIVATIVES(picked, 3);
}
