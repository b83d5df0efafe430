// Structs passed and returned by value, in registers and in memory.
// RUN: %check-c %s
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized --skip asan %s -- -Xclang -new-struct-path-tbaa

#include "check.h"

#include <math.h>

struct Pair {
  double re, im;
};
struct Tagged {
  int power;
  double value;
};
struct Large {
  double v[4];
  long shift;
};
struct Floats {
  float a, b, c;
};

NOINLINE static struct Pair times(struct Pair a, struct Pair b) {
  return (struct Pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
static double inRegisters(double *x, int n) {
  struct Pair z = {1, 0.5};
  for (int i = 0; i + 1 < n; ++i)
    z = times(z, (struct Pair){x[i], x[i + 1]});
  return z.re * z.im;
}

NOINLINE static struct Tagged step(struct Tagged t, double factor) {
  return (struct Tagged){t.power + 1, sin(t.value) * factor * t.power};
}
static double withInteger(double *x, int n) {
  struct Tagged t = {1, x[0]};
  while (t.power < n)
    t = step(t, x[t.power]);
  return t.value;
}

/// Writes to its own copy, which the caller must not see.
NOINLINE static struct Large mix(struct Large l) {
  for (int i = 0; i < 4; ++i)
    l.v[i] = sin(l.v[i]) + l.v[i] * l.v[(i + l.shift) % 4];
  ++l.shift;
  return l;
}
static double inMemory(double *x, int n) {
  struct Large first = {{x[0], x[1], x[2], x[3]}, 1};
  struct Large second = mix(mix(first));
  return first.v[0] * second.v[1] + first.v[3] * second.v[2];
}

NOINLINE static struct Floats spin(struct Floats f) {
  return (struct Floats){f.b * f.c, f.a, f.a * f.b};
}
/// x^5.
static double packedFloats(double x) {
  struct Floats f = spin((struct Floats){x, x, x});
  return f.a * f.b * f.c;
}

int main(void) {
  CHECK_DERIVATIVES(inRegisters, 4);
  CHECK_DERIVATIVES(withInteger, 4);
  CHECK_DERIVATIVES(inMemory, 4);
  EXPECT_SLOPE(packedFloats, 2, 80);
}
