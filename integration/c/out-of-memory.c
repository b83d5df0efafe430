// A tape that cannot be allocated is named, with its size.
// RUN: clang -O2 -g -fpass-plugin=%plugin %s -lm -o %t
// RUN: not --crash %t counted 2>&1 | FileCheck %s --check-prefix=COUNTED
// RUN: not --crash %t wraps 2>&1 | FileCheck %s --check-prefix=WRAPS
// RUN: not --crash %t grows 2>&1 | FileCheck %s --check-prefix=GROWS
// RUN: not --crash %t nested 2>&1 | FileCheck %s --check-prefix=NESTED
// RUN: not --crash %t shadow 2>&1 | FileCheck %s --check-prefix=SHADOW
// RUN: clang -O2 -fpass-plugin=%plugin %s -lm -o %t
// RUN: not --crash %t counted 2>&1 | FileCheck %s --check-prefix=NO-LINES
// NO-LINES: EnzymeMLIR: in 'iterate': out of memory for the tape of 'iterate'
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

/// A recurrence through memory needs a tape.
static double stored(double x) {
  static volatile double held;
  held = x;
  return held;
}

static double iterate(double x, long n) {
  // COUNTED: out-of-memory.c:[[@LINE+2]]: out of memory for the tape of 'iterate': it holds 0 bytes and needs 8000000000 more
  // NESTED: out-of-memory.c:[[@LINE+1]]: out of memory for the tape of 'iterate': it needs 8000000000 more bytes
  for (long i = 0; i < n; ++i)
    x = sin(stored(x));
  return x;
}

static double slope(double x, long n) {
  return __enzyme_autodiff(iterate, x, n);
}

/// With 2^32 iterations of each loop, the size is 0 in 64 bits.
static double nest(double x, long n) {
  // WRAPS: out of memory for the tape of 'nest': it holds 0 bytes and needs {{[0-9]{19} }}more
  for (long i = 0; i < n; ++i)
    for (long j = 0; j < n; ++j)
      x = sin(stored(x));
  return x;
}

static double search(double x) {
  // GROWS: out of memory for the tape of 'search': it holds {{[0-9]{8,9} }}bytes and needs {{[0-9]+}} more
  while (x != 0)
    x = 1 / stored(x);
  return x;
}

static double spread(double x, long n) {
  // SHADOW: out-of-memory.c:[[@LINE+1]]: out of memory for the shadow of this allocation
  double *copies = malloc(n * sizeof *copies);
  if (!copies)
    exit(0);
  for (long i = 0; i < n; i += n / 4)
    copies[i] = x;
  x = copies[n / 2];
  free(copies);
  return x;
}

int main(int argc, char **argv) {
  setrlimit(RLIMIT_AS, &(struct rlimit){1 << 27, 1 << 27});
  volatile long billion = 1000000000;
  switch (argv[argc - 1][0]) {
  case 'c':
    return __enzyme_autodiff(iterate, 1.0, billion);
  case 'w':
    return __enzyme_autodiff(nest, 1.0, billion / billion << 32);
  case 'g':
    return __enzyme_autodiff(search, 2.0);
  case 'n':
    return __enzyme_fwddiff(slope, 1.0, 1.0, billion);
  default:
    return __enzyme_autodiff(spread, 1.0, billion / 100);
  }
}
