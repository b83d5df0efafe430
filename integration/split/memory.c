// A tape depends on no memory that outlives the first half, and can be swept
// again, into other shadows.
// RUN: %check-c --skip O1 --skip fast-math %s

#include "Inputs/split.h"

static double inPlace(double *x, int n) {
  for (int i = 1; i < n; ++i)
    x[i] = x[i - 1] * sin(x[i]);
  return x[0] * x[n - 1];
}

static double onStack(double *x, int n) {
  double squares[SplitSize], total = 0;
  for (int i = 0; i < n; ++i)
    squares[i] = x[i] * x[i];
  for (int i = 0; i < n; ++i)
    total += squares[i] * squares[n - 1 - i];
  return total;
}

// The zeros are read, so their shadows are not zero after a sweep.
static double binned(double *x, int n) {
  double *bins = calloc(n, sizeof(double)), total = 0;
  for (int i = 0; i < 2 * n; ++i)
    bins[i * i % n] += x[i % n] * x[0];
  for (int i = 0; i < n; ++i)
    total += bins[i] * bins[i];
  free(bins);
  return total;
}

static double state[SplitSize], *behindGlobal;

static double throughGlobals(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    state[i] += x[i];
    behindGlobal[i] += x[i] * state[i];
  }
  for (int i = 0; i < n; ++i)
    total += state[i] * behindGlobal[n - 1 - i];
  for (int i = 0; i < n; ++i)
    state[i] = behindGlobal[i] = 1;
  return total;
}

NOINLINE static double dot(const double *a, const double *b, int n) {
  return n == 0 ? 0 : *a * *b + dot(a + 1, b + 1, n - 1);
}

static double acrossCalls(double *x, int n) {
  static const double weights[] = {1, 2, 3, 4, 5, 6};
  double copy[SplitSize];
  memcpy(copy, x, n * sizeof(double));
  return dot(x, copy, n) * dot(weights, x + 1, n - 1) +
         dot(copy, *x < 1 ? x : weights, 2) +
         dot(copy, *x > 1 ? x : weights, 3);
}

static double walking(double *x, int n) {
  double total = 0;
  for (double *p = x; p < x + n; p += *p < 0.7 ? 1 : 2)
    total += *p * *(total < 1 ? x : x + 2);
  return total;
}

struct Node {
  double value;
  struct Node *next;
};

static double listed(double *x, int n) {
  struct Node *head = NULL;
  for (int i = 0; i < n; ++i) {
    struct Node *node = malloc(sizeof *node);
    *node = (struct Node){x[i] * (head ? head->value : 1), head};
    head = node;
  }
  double total = 0;
  for (struct Node *next; head; head = next) {
    total += cos(head->value);
    next = head->next;
    free(head);
  }
  return total;
}

static double swapping(double *x, int n) {
  double scratch[SplitSize], *from = x, *to = scratch;
  for (int step = 0; step < n; ++step) {
    for (int i = 0; i < n; ++i)
      to[i] = from[i] * cos(from[(i + 1) % n]);
    double *old = from;
    from = to;
    to = old;
  }
  return from[0];
}

// Each direction derives its own shadows, in the callee too.
static void inTwoDirections(void) {
  double x[SplitSize], dx[2][SplitSize] = {{0}};
  fillPoint(x);
  void *tape = __enzyme_augmentfwd(acrossCalls, enzyme_width, 2, x, NULL, NULL,
                                   SplitSize);
  __enzyme_reverse(acrossCalls, enzyme_width, 2, x, dx[0], dx[1], SplitSize,
                   1.0, -3.0, tape);
  for (int i = 0; i < SplitSize; ++i) {
    double slope = slopeAlong(acrossCalls, i) - 1;
    EXPECT_NEAR(dx[0][i], slope, 1e-6);
    EXPECT_NEAR(dx[1][i], -3 * slope, 1e-6);
  }
}

// The memory of the value is reused for its shadow.
static void inPlaceOfValue(void) {
  double x[SplitSize];
  fillPoint(x);
  void *tape = __enzyme_augmentfwd(acrossCalls, x, NULL, SplitSize);
  memset(x, 0, sizeof x);
  __enzyme_reverse(acrossCalls, NULL, x, SplitSize, 1.0, tape);
  for (int i = 0; i < SplitSize; ++i)
    EXPECT_NEAR(x[i], slopeAlong(acrossCalls, i) - 1, 1e-6);
}

int main(void) {
  behindGlobal = malloc(sizeof state);
  for (int i = 0; i < SplitSize; ++i)
    state[i] = behindGlobal[i] = 1;
  CHECK_SPLIT(inPlace);
  CHECK_SPLIT(onStack);
  CHECK_SPLIT(binned);
  CHECK_SPLIT(throughGlobals);
  CHECK_SPLIT(acrossCalls);
  CHECK_SPLIT(walking);
  CHECK_SPLIT(listed);
  CHECK_SPLIT_PINNED(swapping);
  inTwoDirections();
  inPlaceOfValue();
}
