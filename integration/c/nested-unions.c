// An inner derivative moves shadow pointers through unions, and the outer one
// must follow them.
// RUN: %check-c %s

#include "check.h"

struct Cell {
  char isLink;
  union {
    double value;
    const double *link;
  };
};

struct Row {
  struct Cell cells[3];
};

NOINLINE static double cubeOfLast(struct Row row) {
  struct Cell last = row.cells[2];
  double x = last.isLink ? *last.link : last.value;
  return x * x * x;
}

static double linked(double x) {
  struct Cell first = {0, {.value = x}};
  return cubeOfLast((struct Row){{first, first, {1, {.link = &x}}}});
}

static double direct(double x) {
  struct Cell first = {1, {.link = &x}};
  return cubeOfLast((struct Row){{first, first, {0, {.value = x}}}});
}

static double reverse(double x) {
  return __enzyme_autodiff(linked, x) + 10 * __enzyme_autodiff(direct, x);
}

static double forward(double x) {
  return __enzyme_fwddiff(linked, x, 1.0) + __enzyme_fwddiff(direct, x, 10.0);
}

int main(void) {
  EXPECT_SLOPE(reverse, 2, 11 * 12);
  EXPECT_SLOPE(forward, 2, 11 * 12);
}
