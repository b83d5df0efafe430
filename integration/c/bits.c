// Floats and pointers that pass through integers.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t signBit = (uint64_t)1 << 63;

NOINLINE static uint64_t bitsOf(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

NOINLINE static double fromBits(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static double signTricks(double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; ++i) {
    uint64_t a = bitsOf(x[i]), b = bitsOf(x[i - 1]);
    total += fromBits(a ^ signBit) * fromBits(b & ~signBit);
    total += sin(fromBits(a | signBit));
    total += x[0] * fromBits((a & ~signBit) | (b & signBit));
    total += exp(fromBits(a ^ (b & signBit)));
  }
  return total;
}

static double masks(double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; ++i) {
    volatile uint64_t mask = -(uint64_t)(x[i] > 0);
    total += sin(fromBits((bitsOf(x[i]) & mask) | (bitsOf(x[0]) & ~mask)));
  }
  return total;
}

NOINLINE static void negateAll(double *to, const double *from, int n) {
  for (int i = 0; i < n; ++i) {
    uint64_t bits;
    memcpy(&bits, from + i, sizeof bits);
    bits ^= signBit;
    memcpy(to + i, &bits, sizeof bits);
  }
}

static double signsInMemory(double *x, int n) {
  double negated[4];
  negateAll(negated, x, n);
  return negated[0] * x[1];
}

/// A hash of an active float is an integer like any other.
static double hashed(double *x, int n) {
  volatile uint64_t hash = bitsOf(x[0]) * 31 ^ bitsOf(x[1]) >> 7;
  (void)hash;
  return x[0] * x[1];
}

struct Counted {
  float value;
  int count;
};

NOINLINE static struct Counted advance(struct Counted c) {
  c.value *= c.value;
  ++c.count;
  return c;
}

NOINLINE static struct Counted count(struct Counted c) {
  ++c.count;
  return c;
}

static double packedWithCounter(double x) {
  struct Counted c = count(advance((struct Counted){x, 1}));
  return c.value * c.count;
}

static double alignedByHand(double *x, int n) {
  char *raw = malloc(n * sizeof(double) + 256);
  double *padded = (double *)(raw + (-(uintptr_t)raw & 63));
  double *rounded = (double *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);
  for (int i = 0; i < n; ++i)
    padded[i] = x[i];
  double result = rounded[0] * rounded[n - 1];
  free(raw);
  return result;
}

long stepBack = sizeof(double);

static double integerAddress(double *x, int n) {
  double *p = (double *)((uintptr_t)(x + 2) - stepBack);
  return *p * *p;
}

int main(void) {
  CHECK_DERIVATIVES(signTricks, 6);
  CHECK_DERIVATIVES(masks, 6);
  CHECK_DERIVATIVES(signsInMemory, 4);
  CHECK_DERIVATIVES(hashed, 2);
  EXPECT_SLOPE(packedWithCounter, 1.5, 9);
  CHECK_DERIVATIVES(alignedByHand, 4);
  CHECK_DERIVATIVES(integerAddress, 4);
}
