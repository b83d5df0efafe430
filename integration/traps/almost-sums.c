// Loops that look as if each iteration could be reversed by itself.
// RUN: %check-c %s
#include "check.h"

#include <math.h>
#include <stdlib.h>

static double decays(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum = 0.5 * sum + exp(x[i]);
  return sum;
}

static double alternates(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum = exp(x[i]) - sum;
  return sum;
}

static double restarts(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum = (i == 2 ? 0 : sum) + exp(x[i]);
  return sum;
}

static double feedsAnotherSum(double *x, int n) {
  double sum = 0, total = 0;
  for (int i = 0; i < n; ++i) {
    sum += exp(x[i]);
    total += sum;
  }
  return total;
}

static double usesItsStartOnce(double *x, int n) {
  double start = x[0] * x[1], sum = 0;
  for (int i = 0; i < n; ++i) {
    sum += exp(start + x[i]);
    start = i;
  }
  return sum;
}

/// A second run would count on from where the first has ended.
static double countsAndRoot(double *x, int n) {
  double *visits = calloc(n, sizeof *visits), sum = 1;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      sum += exp(x[i] * x[j]) * ++visits[j];
  free(visits);
  return sqrt(sum);
}

static double logarithm(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += exp(x[i]);
  return log(sum);
}

static double keepsOneElement(double *x, int n) {
  double *t = calloc(n + 1, sizeof *t), sum = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      t[j] = x[j] * x[i];
    for (int j = 0; j < n; ++j)
      t[j + 1] += sin(t[j]);
    sum += t[n] * t[i];
  }
  free(t);
  return sum;
}

static double shrinks(double *x, int n) {
  double *t = calloc(n, sizeof *t), sum = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n - i; ++j)
      t[j] = exp(x[j] * x[i]);
    for (int j = 0; j < n; ++j)
      sum += t[j] * t[j];
  }
  free(t);
  return sum;
}

static double refillsSometimes(double *x, int n) {
  double *t = calloc(n, sizeof *t), sum = 0;
  for (int i = 0; i < n; ++i) {
    if (i % 2 == 0)
      for (int j = 0; j < n; ++j)
        t[j] = exp(x[j] * x[i]);
    sum += t[i] * t[n - 1 - i];
  }
  free(t);
  return sum;
}

static double readsAhead(double *x, int n) {
  double *t = calloc(n + 1, sizeof *t), sum = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) {
      t[j] = exp(x[j] * x[i]);
      sum += t[j] * t[(j + 1) % n];
    }
  free(t);
  return sum;
}

static double readsScratchAfterwards(double *x, int n) {
  double *t = calloc(n, sizeof *t), sum = 0;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      t[j] = exp(x[j] * x[i]);
    sum += t[i] * t[n - 1 - i];
  }
  sum += t[1];
  free(t);
  return sum;
}

static double overwritesOneOutput(double *x, int n) {
  double first = x[0];
  for (int i = 0; i < n; ++i)
    x[i / 2] = exp(first * i);
  return first;
}

static double overlapsTheNextSlice(double *x, int n) {
  for (long i = 0; i + 1 < n; ++i) {
    double y = sin(x[i]);
    x[i + 1] *= y;
    x[i] = y;
  }
  return 0;
}

static double handsOnABlock(double *x, int n) {
  double *last = calloc(n, sizeof *last), sum = 0;
  for (int i = 0; i < n; ++i) {
    double *next = malloc(n * sizeof *next);
    for (int j = 0; j < n; ++j)
      next[j] = sin(last[j] + x[i] * x[j]);
    sum += next[i];
    free(last);
    last = next;
  }
  free(last);
  return sum;
}

static void addTo(double *out, const double *x, int n) {
  for (int i = 0; i < n; ++i)
    *out += exp(0.1 * x[i]);
}

int main(void) {
  CHECK_DERIVATIVES(decays, 4);
  CHECK_DERIVATIVES(alternates, 4);
  CHECK_DERIVATIVES(restarts, 4);
  CHECK_DERIVATIVES(feedsAnotherSum, 4);
  CHECK_DERIVATIVES(usesItsStartOnce, 4);
  CHECK_DERIVATIVES(logarithm, 4);
  CHECK_DERIVATIVES(countsAndRoot, 3);
  CHECK_DERIVATIVES(keepsOneElement, 4);
  CHECK_DERIVATIVES(shrinks, 4);
  CHECK_DERIVATIVES(refillsSometimes, 4);
  CHECK_DERIVATIVES(readsAhead, 4);
  CHECK_DERIVATIVES(readsScratchAfterwards, 4);
  CHECK_DERIVATIVES(overwritesOneOutput, 4);
  CHECK_DERIVATIVES(overlapsTheNextSlice, 4);
  CHECK_DERIVATIVES(handsOnABlock, 4);

  // The sum is also the last term.
  double x[] = {1, 2}, dx[] = {0, 1};
  __enzyme_autodiff(addTo, x + opaqueInt(1), dx + opaqueInt(1), x, dx,
                    opaqueInt(2));
  double slope = 1 + 0.1 * exp(0.1 * (2 + exp(0.1)));
  EXPECT(dx[0], slope * 0.1 * exp(0.1));
  EXPECT(dx[1], slope);
}
