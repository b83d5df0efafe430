// The rules and inactive functions that a checkpointed loop cannot repeat.
// RUN: not clang -O2 -g -fpass-plugin=%plugin -I%S/../../include -fno-caret-diagnostics \
// RUN:   -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=error: \
// RUN:   --implicit-check-not=enzyme.rule

#include <enzyme/enzyme.h>
#include <stdlib.h>

#define LOOP for (int t = 0; __enzyme_checkpoint(4), t < n; ++t)

double library(double);
static double libraryForward(double x) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'library', which may have side effects; {{.*}} LTO
  return library(x);
}
static double libraryReverse(double x, double seed) { return seed; }
ENZYME_REGISTER_GRADIENT(library, libraryForward, libraryReverse);

static double unseen(double y, int n) {
  // CHECK-DAG: errors.c:[[@LINE+2]]:{{.*}} note: called from here
  // CHECK-DAG: note: a checkpointed loop must track the forward rule of this call of 'library'
  LOOP y = library(y);
  return y;
}

static double plain(double x) { return x; }
double plainForward(double);
static double plainReverse(double x, double seed) { return seed; }
ENZYME_REGISTER_GRADIENT(plain, plainForward, plainReverse);

static double unseenRule(double y, int n) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'plainForward', which may have side effects;
  LOOP y = plain(y);
  return y;
}

static void put(double *out, double x) { *out = x; }
static void putForward(double *out, double *shadow, double x) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat a forward rule that writes to a shadow;
  *shadow = 0;
  *out = x;
}
static double putReverse(double *out, double *shadow, double x) {
  double seed = *shadow;
  *shadow = 0;
  return seed;
}
ENZYME_REGISTER_GRADIENT(put, putForward, putReverse);

static double clearing(double y, int n) {
  LOOP put(&y, y * y);
  return y;
}

struct Pair {
  double *primal, *shadow;
};
static double *first(double *x) { return x; }
static struct Pair firstForward(double *x, double *shadow) {
  return (struct Pair){x, shadow};
}
static void firstReverse(double *x, double *shadow) {}
ENZYME_REGISTER_GRADIENT(first, firstForward, firstReverse);

static double pointing(double y, int n) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat the custom rule of this call of 'first', which returns memory;
  LOOP y *= *first(&y);
  return y;
}

ENZYME_INACTIVE static double noise(void) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'rand'; move it out
  return rand();
}

static double drawn(double y, int n) {
  // CHECK-DAG: note: a checkpointed loop must track this call of 'noise'
  LOOP y *= y + noise();
  return y;
}

// This cannot be copied, and need not be: the loop uses no memory.
ENZYME_INACTIVE static void report(int n) {
  static void *const places[] = {&&even, &&odd};
  goto *places[n % 2];
odd:
  srand(n);
even:;
}

static double reported(double y, int n) {
  LOOP y *= y;
  report(n);
  return y;
}

#define SLOPE(f) __enzyme_autodiff(f, y, n)

double all(double y, int n) {
  return SLOPE(unseen) + SLOPE(unseenRule) + SLOPE(clearing) + SLOPE(pointing) +
         SLOPE(drawn) + SLOPE(reported);
}
