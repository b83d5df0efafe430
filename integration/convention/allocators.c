// Registered allocators: without a body, a small pool, and one that is reset.
// RUN: clang -c %S/../Inputs/elsewhere.c -o %t.o
// RUN: %check-c --skip O1 --skip fast-math %s -- %t.o

#include "check.h"

#include <math.h>
#include <stddef.h>

extern int remoteBlocks;
void *remoteGet(int margin, unsigned bytes);
void remotePut(int margin, void *block);
void *__enzyme_allocation_like[] = {remoteGet, (void *)1, "0,-1", remotePut};

static double remote(double *x, int n) {
  double sum = 0;
  for (int i = 1; i <= n; ++i) {
    double *block = remoteGet(8 * i, i * sizeof(double));
    for (int j = 0; j < i; ++j)
      block[j] = sin(x[j] + sum);
    for (int j = 0; j < i; ++j)
      sum += block[j] * block[i - 1 - j];
    remotePut(8 * i, block);
  }
  return sum;
}

// The caller makes the first block and its shadow, and frees the last.
static double replace(double **slot) {
  for (int i = 0; i < 3; ++i) {
    double *next = remoteGet(16, sizeof(double));
    *next = **slot * **slot;
    remotePut(16, *slot);
    *slot = next;
  }
  return **slot;
}

static void checkBlocksOfCaller(void) {
  double *value = remoteGet(16, 8), *shadow = remoteGet(16, 8);
  *value = 2, *shadow = 1;
  EXPECT(__enzyme_fwddiff(replace, &value, &shadow), 8 * 128);
  EXPECT(*shadow, 8 * 128);
  remotePut(16, value), remotePut(16, shadow);
}

static double scaledReplace(double **slot, double x) {
  **slot = x;
  return replace(slot);
}

static void checkBlocksOfCallerInReverse(void) {
  double *value = remoteGet(16, 8), *shadow = remoteGet(16, 8);
  *shadow = 0;
  EXPECT(__enzyme_autodiff(scaledReplace, &value, &shadow, 2.0), 8 * 128);
  EXPECT(*value, 256);
  remotePut(16, value), remotePut(16, shadow);
}

struct Stack {
  size_t top;
  _Alignas(8) char bytes[256];
};

static void *push(struct Stack *stack, size_t bytes) {
  if (stack->top + bytes > sizeof stack->bytes)
    return NULL;
  stack->top += bytes;
  return stack->bytes + stack->top - bytes;
}

static void pop(struct Stack *stack, void *block) {
  stack->top = (char *)block - stack->bytes;
}

static void *__enzyme_allocation_like_stack[] = {push, (void *)1, "0,-1", pop};

NOINLINE static double onLocalStack(const double *x, int n, double start) {
  struct Stack stack = {0};
  for (int round = 0; round < 50; ++round) {
    double *weights = push(&stack, n * sizeof(double));
    double *terms = push(&stack, n * sizeof(double));
    for (int i = 0; i < n; ++i)
      weights[i] = 0.1 / (i + round + 1), terms[i] = cos(start * x[i]);
    for (int i = 0; i < n; ++i)
      start += weights[n - 1 - i] * terms[i] * terms[0];
    pop(&stack, terms);
    pop(&stack, weights);
  }
  return start;
}

static double stacked(double *x, int n) {
  return onLocalStack(x, n, onLocalStack(x, n, 0.5));
}

static _Alignas(8) char buffer[128];
static size_t used;

static void *bump(size_t bytes) { return buffer + (used += bytes) - bytes; }
void *__enzyme_allocation_like_bump[] = {bump, 0, "", 0};

static double bumped(double *x, int n) {
  double sum = 0;
  for (int round = 0; round < 20; ++round) {
    used = 0;
    double *terms = bump(n * sizeof(double));
    for (int i = 0; i < n; ++i)
      terms[i] = sin(x[i] + sum);
    for (int i = 0; i < n; ++i)
      sum += 0.1 * terms[i] * terms[n - 1 - i];
  }
  return sum;
}

static double cube(double x) {
  double *block = remoteGet(8, sizeof(double));
  *block = x * x;
  x *= *block;
  remotePut(8, block);
  return x;
}
static double slope(double x) { return __enzyme_autodiff(cube, x); }

int main(void) {
  CHECK_DERIVATIVES(remote, 4);
  CHECK_DERIVATIVES(stacked, 4);
  CHECK_DERIVATIVES(bumped, 4);
  checkBlocksOfCaller();
  checkBlocksOfCallerInReverse();
  EXPECT_SLOPE(slope, 2, 12);
  EXPECT(remoteBlocks, 0);
}
