// A reverse rule sees the pointers and integers that its call saw, also in the
// shadow of a variable that is reused.
// RUN: %check-c %s

#include "check.h"

#include "../../include/enzyme/enzyme.h"

#include <math.h>

struct Row {
  int size;
  double *data;
  double weight;
};

static double norm(const struct Row *row) {
  double sum = 0;
  for (int i = 0; i < row->size; ++i)
    sum += row->data[i] * row->data[i];
  return row->weight * sum;
}
static double normForward(const struct Row *row, struct Row *shadow) {
  return norm(row);
}
static void normReverse(const struct Row *row, struct Row *shadow,
                        double seed) {
  for (int i = 0; i < shadow->size; ++i) {
    shadow->data[i] += 2 * row->weight * row->data[i] * seed;
    shadow->weight += row->data[i] * row->data[i] * seed;
  }
}
ENZYME_REGISTER_GRADIENT(norm, normForward, normReverse);

static double inLoop(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    struct Row row = {n - i, x + i, sin(x[i])};
    sum += sin(norm(&row));
  }
  return sum;
}

// The weight collects adjoints from both calls.
static double moved(double *x, int n) {
  struct Row row = {n, x, x[0]};
  double first = norm(&row);
  row.data += 1;
  row.size = 1;
  return first * norm(&row);
}

static double inArray(double *x, int n) {
  struct Row rows[2];
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    rows[i % 2] = (struct Row){1, x + i, x[0]};
    sum += norm(&rows[i % 2]);
  }
  return sum;
}

int main(void) {
  CHECK_DERIVATIVES(inLoop, 3);
  CHECK_DERIVATIVES(moved, 3);
  CHECK_DERIVATIVES(inArray, 4);
}
