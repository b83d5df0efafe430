// The rarer ways to sort, search, split and move.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#define _GNU_SOURCE
#include "check.h"

#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

static int directed(const void *a, const void *b, void *direction) {
  return *(int *)direction * ascending(a, b);
}

static double searched(double *x, int n) {
  double key = x[0];
  int direction = 1;
  qsort_r(x, n, sizeof(double), directed, &direction);
  double *found = bsearch(&key, x, n, sizeof(double), ascending);
  return *found * x[0] * (found - x);
}

static double tokens(double *x, int n) {
  struct {
    double value;
    char *text, *rest;
  } s = {x[0], strndup(",a,,bcd,ef,ghi", 10), NULL};
  for (char *word = strtok_r(s.text, ",", &s.rest); word;
       word = strtok_r(NULL, ",", &s.rest))
    s.value = s.value * x[1] + strlen(word);
  free(s.text);
  return s.value * div(n, 3).rem;
}

static double moved(double *x, int n) {
  double *copy = reallocarray(NULL, n, sizeof(double));
  bcopy(x, copy, n * sizeof(double));
  explicit_bzero(x, sizeof(double));
  double product = copy[0] * copy[1];
  free(copy);
  return product;
}

int main(void) {
  CHECK_DERIVATIVES(searched, 5);
  CHECK_DERIVATIVES(tokens, 2);
  CHECK_DERIVATIVES(moved, 3);
}
