// What a checkpointed loop cannot repeat.
// RUN: not clang -O2 -g -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:
// In forward mode the marks do nothing.
// RUN: clang -O2 -D__enzyme_autodiff=__enzyme_fwddiff -DTANGENT=,1.0 -fpass-plugin=%plugin \
// RUN:   -S -emit-llvm %s -o - | FileCheck %s --check-prefix=FORWARD
// FORWARD-NOT: __enzyme_{{(mlir_)?}}checkpoint

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef TANGENT
#define TANGENT
#endif

double __enzyme_autodiff(void *, ...);
void __enzyme_checkpoint(size_t);
void tick(int);
extern volatile int sensor;
extern double rates[2];

#define LOOP for (int t = 0; __enzyme_checkpoint(4), t < n; ++t)

static double drawn(double y, int n) {
  LOOP {
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'rand'; move it out
    y *= y + rand();
  }
  return y;
}

static double unknown(double y, int n) {
  LOOP {
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'tick', which may have side effects;
    tick(t);
    y *= y;
  }
  return y;
}

static double sensed(double y, int n) {
  LOOP {
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat a volatile or atomic access;
    y *= y + sensor;
  }
  return y;
}

static double counted(double y, int n) {
  LOOP {
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'printf', and uses what it yields;
    y *= y + printf("%d", t);
  }
  return y;
}

static double nested(double y, int n) {
  LOOP {
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: this checkpointed loop runs inside another;
    for (int i = 0; i < n; ++i) {
      __enzyme_checkpoint(2);
      y *= y;
    }
  }
  return y;
}

static double grown(double y, int n) {
  double *all = NULL;
  LOOP {
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat this call of 'realloc'; allocate the memory before
    all = realloc(all, (t + 1) * sizeof(double));
    all[t] = y *= y;
  }
  return all[n / 2];
}

static double changedLater(double y, int n) {
  LOOP y *= y + rates[t % 2];
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: this call of 'tick' may change or free memory that a checkpointed loop needs again;
  tick(n);
  return y;
}

static double roundedLater(double y, int n) {
  LOOP y *= y;
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} error: a checkpointed loop would be repeated with the rounding mode
  fesetround(FE_UPWARD);
  return y;
}

static double misplaced(double y, int n) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} warning: this checkpoint mark is in no loop
  __enzyme_checkpoint(4);
  for (int t = 0; t < n; ++t)
    y *= y;
  return y;
}

#define SLOPE(f) __enzyme_autodiff(f, y TANGENT, n)

double all(double y, int n) {
  return SLOPE(drawn) + SLOPE(unknown) + SLOPE(sensed) + SLOPE(counted) +
         SLOPE(nested) + SLOPE(grown) + SLOPE(changedLater) +
         SLOPE(roundedLater) + SLOPE(misplaced);
}
