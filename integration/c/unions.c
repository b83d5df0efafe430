// Memory whose type only the running program knows.
// RUN: %check-c %s

#include "check.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// LLVM types a union by its first member, and moves the other as that.
#define UNION_TESTS(Name, MEMBERS)                                             \
  typedef union {                                                              \
    MEMBERS                                                                    \
  } Name##Bits;                                                                \
  typedef struct {                                                             \
    long isNumber;                                                             \
    Name##Bits as;                                                             \
    long spare;                                                                \
  } Name;                                                                      \
  NOINLINE static double copyAndPeek##Name(Name *to, const Name *from) {       \
    Name held = *from;                                                         \
    *to = held;                                                                \
    return held.isNumber ? held.as.number : 1;                                 \
  }                                                                            \
  NOINLINE static Name##Bits pick##Name(int first, Name##Bits a,               \
                                        Name##Bits b) {                        \
    return first ? a : b;                                                      \
  }                                                                            \
  static double copied##Name(double *x, int n) {                               \
    Name from[] = {{1, {.number = x[0] * x[1]}}, {0, {.pointer = x + 2}}};     \
    Name to[2];                                                                \
    double peeked = copyAndPeek##Name(to, from);                               \
    peeked *= copyAndPeek##Name(to + 1, from + 1);                             \
    return peeked * to[0].as.number * *to[1].as.pointer;                       \
  }                                                                            \
  static double inRegisters##Name(double *x, int n) {                          \
    Name##Bits number = {.number = x[0] * x[0]}, pointer = {.pointer = x + 1}; \
    return pick##Name(n > 0, number, pointer).number *                         \
           *pick##Name(n < 0, number, pointer).pointer;                        \
  }

UNION_TESTS(DoubleFirst, double number; double *pointer;)
UNION_TESTS(PointerFirst, double *pointer; double number;)

NOINLINE static void setSlot(void **slot, void *value) { *slot = value; }

static double boxedInPointer(double *x, int n) {
  double product = x[0] * x[1];
  void *boxed, *slot;
  memcpy(&boxed, &product, sizeof boxed);
  setSlot(&slot, boxed);
  memcpy(&product, &slot, sizeof product);
  return product * product;
}

typedef struct {
  int isReal;
  union {
    long whole;
    double real;
  };
} Number;

static double realOf(Number a) { return a.isReal ? a.real : a.whole; }

static Number times(Number a, Number b) {
  if (a.isReal || b.isReal)
    return (Number){1, {.real = realOf(a) * realOf(b)}};
  return (Number){0, {.whole = (a.whole * b.whole) ^ 1}};
}

static double stackMachine(double *x, int n) {
  Number stack[16];
  int top = 0;
  for (int i = 0; i < n; ++i) {
    stack[top++] = (Number){1, {.real = x[i]}};
    stack[top++] = (Number){0, {.whole = -i - 1}};
  }
  stack[top++] = (Number){0, {.whole = 2}};
  for (; top > 1; --top)
    stack[top - 2] = times(stack[top - 2], stack[top - 1]);
  return stack[0].real;
}

typedef struct {
  int kind;
  union {
    int whole, pair[2];
    float narrow;
    double wide, *pointer;
  };
} Any;

NOINLINE static double valueOf(Any a) {
  return a.kind == 0   ? a.whole
         : a.kind == 1 ? a.narrow
         : a.kind == 2 ? a.wide
                       : *a.pointer;
}

static double constantFloatBesideDouble(double *x, int n) {
  Any from[] = {{0, {.whole = -3}},
                {1, {.narrow = 1.5f}},
                {2, {.wide = x[0] * x[1]}},
                {3, {.pointer = x + 2}}};
  Any to[4];
  memcpy(to, from, n * sizeof *from);
  double product = 1;
  for (int i = 0; i < n; ++i)
    product *= valueOf(to[i]) + valueOf(from[i]);
  return product;
}

NOINLINE static void release(Any *all, int n) {
  for (int i = 0; i < n; ++i)
    if (all[i].kind != 2)
      free(all[i].pointer);
  memset(all, 0, n * sizeof *all);
}

/// A pointer that is wiped must not be freed again through its shadow.
static double wiped(double *x, int n) {
  Any all[] = {{2, {.wide = x[0]}}, {3, {.pointer = malloc(sizeof *x)}}};
  *all[1].pointer = x[1];
  double product = valueOf(all[0]) * valueOf(all[1]);
  release(all, n);
  release(all, n);
  return product;
}

static double oneWorkArray(double *x, int n) {
  double *work = malloc(2 * n * sizeof *work);
  int *order = (int *)(work + n);
  for (int i = 0; i < n; ++i)
    work[i] = x[i] * x[i], order[i] = i * 3;
  for (int i = 0; i < n; ++i)
    order[i] = (order[i] + 1) % n;
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += work[order[i]] * work[i];
  free(work);
  return total;
}

static double generatorBesideState(double *x, int n) {
  struct {
    uint64_t words[8];
    double state;
  } all = {{7}, x[0]};
  for (int i = 1; i < 2 * n; ++i) {
    all.words[i] = (all.words[i - 1] ^ all.words[i - 1] >> 30) * 1812433253;
    all.state *= 1 + x[1] * (all.words[i] % 7) / 8;
  }
  return all.state;
}

static double chosenMember(double *x, int n) {
  DoubleFirst held = n < 0 ? (DoubleFirst){1, {.number = 1}}
                           : (DoubleFirst){0, {.pointer = x}};
  return held.isNumber ? held.as.number : held.as.pointer[1] * x[0];
}

static double overwrittenByInteger(double *x, int n) {
  Number *all = malloc(n * sizeof *all);
  for (int i = 0; i < n; ++i)
    all[i].isReal = 1, all[i].real = x[i] * x[i];
  all[2].isReal = 0, all[2].whole = -5;
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += realOf(all[i]);
  free(all);
  return total;
}

NOINLINE static double readBothWays(const PointerFirst *held, int n) {
  double product = held->isNumber ? held->as.number : held->as.pointer[1];
  for (int i = 0; i < n; ++i)
    product *= held->isNumber ? held->as.number : held->as.pointer[i];
  return product;
}

static double target[2];
PointerFirst pointsAtTarget = {0, {.pointer = target}};

static double readOnce(double *x, int n) {
  PointerFirst local = {0, {.pointer = x}};
  target[0] = x[1], target[1] = x[0] * x[0];
  return readBothWays(&local, n) + readBothWays(&pointsAtTarget, n);
}

static double retagged(double *x, int n) {
  Any held = {2, {.wide = x[0] * x[1]}};
  if (x[n - 1] > 0)
    held.kind = 0, held.whole = n;
  if (n > 3)
    held.kind = 4, held.pair[1] = n;
  return x[0] * (held.kind == 0   ? held.whole
                 : held.kind == 4 ? held.pair[1]
                                  : held.wide);
}

typedef struct {
  double *unused[2];
  union {
    long wide;
    double real;
    int whole;
  };
  int isReal;
} Large;

/// Its union is split into two halves, and joined again.
NOINLINE static double fromMemory(Large large) {
  return large.isReal > 0   ? large.real
         : large.isReal < 0 ? (double)large.wide
                            : (double)large.whole;
}

static double passedInMemory(double *x, int n) {
  return fromMemory((Large){{x, x}, {.real = x[0] * x[1]}, n}) *
         fromMemory((Large){{x, x}, {.whole = n}, 0});
}

int main(void) {
  CHECK_DERIVATIVES(passedInMemory, 2);
  CHECK_DERIVATIVES(copiedDoubleFirst, 3);
  CHECK_DERIVATIVES(copiedPointerFirst, 3);
  CHECK_DERIVATIVES(inRegistersDoubleFirst, 2);
  CHECK_DERIVATIVES(inRegistersPointerFirst, 2);
  CHECK_DERIVATIVES(boxedInPointer, 2);
  CHECK_DERIVATIVES(stackMachine, 3);
  CHECK_DERIVATIVES(constantFloatBesideDouble, 4);
  CHECK_DERIVATIVES(wiped, 2);
  CHECK_DERIVATIVES(oneWorkArray, 5);
  CHECK_DERIVATIVES(generatorBesideState, 4);
  CHECK_DERIVATIVES(chosenMember, 2);
  CHECK_DERIVATIVES(overwrittenByInteger, 4);
  CHECK_DERIVATIVES(readOnce, 2);
  CHECK_DERIVATIVES(retagged, 2);
  CHECK_DERIVATIVES(retagged, 3);
  CHECK_DERIVATIVES(retagged, 5);
}
