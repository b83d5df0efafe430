// Blocks that outlive the step which allocates them.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math %s

#include "check.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>

void __enzyme_checkpoint(size_t);

static int steps, snapshots;

// It relies on zeros, and leaves adjoints for them.
NOINLINE static double *advanced(const double *u, int n) {
  double *next = calloc(n, sizeof(double));
  for (int i = 0; i < n; ++i)
    next[i] += 0.8 * u[i] + 0.2 * sin(u[(i + 1) % n] + next[(i + 1) % n]);
  return next;
}

static double replaced(double *x, int n) {
  double *u = advanced(x, n), sum = 0;
  for (int round = 0; round < 2 + n % 2; ++round) {
    for (int t = 0; t < steps; ++t) {
      __enzyme_checkpoint(snapshots);
      double *half = advanced(u, n), *next = advanced(half, n);
      free(half);
      free(u);
      u = next;
    }
    sum += u[0] * u[1];
  }
  free(u);
  return sum;
}

struct Node {
  double value;
  struct Node *next;
};

// A list that grows and shrinks, and is freed after the loop.
static double stacked(double *x, int n) {
  struct Node *top = NULL;
  double y = x[0];
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    if (t % 5 < 3) {
      struct Node *node = malloc(sizeof *node);
      *node = (struct Node){sin(y * x[t % n]), top};
      top = node;
    } else {
      struct Node *node = top;
      y += node->value;
      top = node->next;
      free(node);
    }
  }
  while (top) {
    struct Node *node = top;
    y = 0.5 * y + node->value;
    top = node->next;
    free(node);
  }
  return y;
}

struct Box {
  double *value;
  int age;
};

// The caller gets the last box, whose shadow must lead to the last value's.
static void reboxed(struct Box **box, double x, int count) {
  for (int t = 0; t < count; ++t) {
    __enzyme_checkpoint(2);
    struct Box *next = malloc(sizeof *next);
    *next = (struct Box){malloc(sizeof(double)), t};
    *next->value = *(*box)->value * x;
    free((*box)->value);
    free(*box);
    *box = next;
  }
}

static struct Box *newBox(double value) {
  struct Box *box = malloc(sizeof *box);
  *box = (struct Box){malloc(sizeof(double)), 0};
  *box->value = value;
  return box;
}

static double unboxed(struct Box **box, double x, int count) {
  reboxed(box, x, count);
  return *(*box)->value;
}

static void checkHandedOver(void) {
  struct Box *box = newBox(3), *shadow = newBox(0);
  EXPECT(__enzyme_autodiff(unboxed, &box, &shadow, 2.0, opaqueInt(9)),
         3 * 9 * 256);
  EXPECT(*box->value, 3 * 512);
  EXPECT(box->age, 8);
  EXPECT(shadow->age, 8);
  EXPECT(*shadow->value, 0);
  free(box->value);
  free(box);
  free(shadow->value);
  free(shadow);
}

static double longRun(double x, int n, int count) {
  double *u = calloc(n, sizeof(double));
  u[0] = x;
  for (int t = 0; t < count; ++t) {
    __enzyme_checkpoint(20);
    double *next = advanced(u, n);
    free(u);
    u = next;
  }
  x = u[0];
  free(u);
  return x;
}

// Keeping each step's block and its shadow would take 8 MB.
static void checkReused(void) {
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  size_t before = mallinfo2().arena;
  opaque(__enzyme_autodiff(longRun, 0.5, opaqueInt(500), opaqueInt(1000)));
  EXPECT(mallinfo2().arena - before < 2000000, 1);
}

int main(void) {
  const int settings[][2] = {{0, 3}, {1, 1}, {4, 50}, {7, 1}, {18, 3}};
  for (int i = 0; i < 5; ++i) {
    steps = settings[i][0];
    snapshots = settings[i][1];
    CHECK_DERIVATIVES(replaced, 4);
    CHECK_DERIVATIVES(stacked, 3);
  }
  checkHandedOver();
  checkReused();
}
