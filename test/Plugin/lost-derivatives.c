// Ways in which a derivative could slip away unseen. Each is an error.
// RUN: not clang -O2 -g -fpass-plugin=%plugin -c %s -o /dev/null 2>&1 | FileCheck %s

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
void __enzyme_autodiff(void *, ...);

NOINLINE static void split(uint32_t *words, double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  words[0] = bits >> 32;
  words[1] = bits;
}

NOINLINE static double join(const uint32_t *words) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}}bits of an active float
  uint64_t bits = (uint64_t)words[0] << 32 | words[1];
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static double inHalves(double *x) {
  uint32_t words[2];
  split(words, x[0]);
  return join(words);
}

static double byteByByte(double *x, int n) {
  double copy[4];
  for (int i = 0; i < n; ++i)
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: cannot tell which floats
    ((char *)copy)[i] = ((char *)x)[i ^ 7];
  return copy[0] * x[1];
}

static double truncated(double *x) {
  float single = x[0];
  uint32_t bits;
  memcpy(&bits, &single, sizeof bits);
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}}bits of an active float
  uint16_t half = bits >> 16;
  __bf16 narrow;
  memcpy(&narrow, &half, sizeof narrow);
  return narrow;
}

union Slot {
  char *text;
  float number;
};
NOINLINE static float numberIn(union Slot slot) { return slot.number; }

static float asPointer(union Slot *slots, int i) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: cannot tell which floats
  return numberIn(slots[i]);
}

double fromHandle(intptr_t handle);
// CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}}call of 'fromHandle'
static double asHandle(double *x) { return fromHandle((intptr_t)x); }

struct Keyed {
  int key;
  float value;
};
float weigh(struct Keyed);
// CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}}call of 'weigh'
static float inRegister(struct Keyed *all, int i) { return weigh(all[i]); }

void squareInto(double x, double *out);
static double throughScratch(double x, double *scratch) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}}call of 'squareInto'
  squareInto(x, scratch);
  return scratch[0];
}

static jmp_buf retry;
static double jumping(double *x) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}}returns twice
  return setjmp(retry) ? x[0] : x[1];
}

extern int enzyme_const;

void requests(double *x, double *dx, struct Keyed *k, struct Keyed *dk, int n) {
  __enzyme_autodiff(inHalves, x, dx);
  __enzyme_autodiff(byteByByte, x, dx, n);
  __enzyme_autodiff(truncated, x, dx);
  __enzyme_autodiff(asPointer, x, dx, n);
  __enzyme_autodiff(asHandle, x, dx);
  __enzyme_autodiff(inRegister, k, dk, n);
  __enzyme_autodiff(throughScratch, 1.0, enzyme_const, x);
  __enzyme_autodiff(jumping, x, dx);
}
