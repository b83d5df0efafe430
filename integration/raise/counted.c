// Every loop here has a trip count, and keeps its behavior as an scf.for.
//
// RUN: bash %S/Inputs/round-trip.sh %s %t.0 -O0
// RUN: bash %S/Inputs/round-trip.sh %s %t.1 -O1
// RUN: bash %S/Inputs/round-trip.sh %s %t.2 -O2 -g -fno-unroll-loops
// RUN: bash %S/Inputs/round-trip.sh %s %t.3 -O3
// RUN: cat %t.0.mlir %t.1.mlir %t.2.mlir | FileCheck %s \
// RUN:   --implicit-check-not=scf.while --implicit-check-not=^bb
// CHECK: scf.for

#include <limits.h>
#include <stddef.h>

void record(long value);
_Noreturn void fail(long code);

static long up(long a, long b) {
  long i = a;
  for (; i < b; i++)
    record(i);
  return i;
}

static long upInclusive(long a, long b) {
  int i = (int)a;
  for (; i <= (int)b; i += 3)
    record(i);
  return i;
}

static long down(long a, long b) {
  for (int i = (int)a; i > (int)b; i--)
    record(i);
  for (long i = a; i >= b; i -= 5)
    record(i);
  return 0;
}

static long downToZero(long a, long b) {
  size_t n = (size_t)a & 63;
  while (n--)
    record((long)n);
  return (long)n;
}

static long atLeastOnce(long a, long b) {
  long last = 0;
  do {
    last = a * 7;
    record(a);
    a += 2;
  } while (a < b);
  return last;
}

static long wrapsOnce(long a, long b) {
  unsigned char i = (unsigned char)a;
  for (; i != (unsigned char)b; i++)
    record(i);
  return i;
}

static long wrapsOften(long a, long b) {
  for (unsigned char i = (unsigned char)a; i != (unsigned char)b; i += 37)
    record(i);
  for (unsigned short i = 4 * a; i != (unsigned short)(4 * b); i -= 12)
    record(i);
  return 0;
}

static long nearTheLimits(long a, long b) {
  for (int i = INT_MAX - (int)(a & 15); i < INT_MAX; i++)
    record(i);
  for (unsigned i = INT_MAX - (unsigned)(a & 7); i < INT_MAX + 4U; i++)
    record(i);
  for (long i = LONG_MIN + (b & 7); i > LONG_MIN; i--)
    record(i);
  return 0;
}

static long spansTheRange(long a, long b) {
  for (int i = INT_MIN + (int)(a & 7); i < (1 << 30); i += 1 << 29)
    record(i);
  for (long i = LONG_MIN + (b & 7); i < (1L << 62); i += 1L << 61)
    record(i);
  return 0;
}

static long unsignedSteps(long a, long b) {
  size_t n = (size_t)a & 127;
  for (size_t i = 0; i < n; i += 3)
    record((long)i);
  for (unsigned i = (unsigned)b & 7; i < n; i++)
    record(i);
  for (size_t i = (size_t)b & 7; i < n; i += 4)
    record((long)i);
  return 0;
}

static long variableStep(long a, long b) {
  int step = (int)(b & 7) + 1;
  int i = -4;
  for (; i < (int)a; i += step)
    record(i);
  for (long j = a; j >= 0; j -= step)
    record(j);
  return i;
}

static long pointers(long a, long b) {
  static struct {
    long x, y, z;
  } points[128];
  typeof(&*points) p = points, end = points + (a & 63);
  for (; p != end; p++)
    record(p - points);
  for (p = points + (b & 63); p < end; p += 2)
    record(p - points);
  while (p > points)
    record(--p - points);
  return p - points;
}

static long severalVariables(long a, long b) {
  long j = b, k = 5, sum = 0;
  signed char narrow = (signed char)b;
  for (long i = 0; i < a; i++, j -= 3, k += b, narrow += 50) {
    record(narrow);
    sum = sum / 2 + j * k;
  }
  return sum + j + k + narrow;
}

static long nest(long a, long b) {
  int flat = 0;
  for (int i = 0; i < (int)a; i++) {
    for (int j = 0; j < (int)b; j++)
      record(flat++);
    for (int j = i + 1; j < (int)b; j++)
      record(j);
  }
  return flat;
}

static long testInTheMiddle(long a, long b) {
  for (;;) {
    record(a);
    if (a >= b)
      break;
    record(-a);
    a++;
  }
  return a;
}

static long skipsIterations(long a, long b) {
  for (long i = 0; i < a; i++) {
    if ((i ^ b) & 2)
      continue;
    record(i);
  }
  return 0;
}

static long twoTrips(long a, long b) {
  for (int i = 0; i < 2; i++)
    record(i ? a : b);
  for (long i = a; i == b; i += 3)
    record(i);
  return 0;
}

static long trailsTheCounter(long a, long b) {
  long previous = b, older = 0;
  for (long i = 0; i < a; i++) {
    record(previous + 100 * older);
    older = previous;
    previous = i * i;
  }
  return previous - older;
}

static long mayFail(long a, long b) {
  for (long i = 0; i < a; i++) {
    if (i * i == b)
      fail(i);
    record(i);
  }
  return 1;
}

long (*const TABLE[])(long, long) = {up,
                                     upInclusive,
                                     down,
                                     downToZero,
                                     atLeastOnce,
                                     wrapsOnce,
                                     wrapsOften,
                                     nearTheLimits,
                                     spansTheRange,
                                     unsignedSteps,
                                     variableStep,
                                     pointers,
                                     severalVariables,
                                     nest,
                                     testInTheMiddle,
                                     skipsIterations,
                                     twoTrips,
                                     trailsTheCounter,
                                     mayFail,
                                     0};
