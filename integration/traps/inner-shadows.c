// A pointer in a shadow that is null, or its value's, stops the program if
// floats pass through it.
// DEFINE: %{run} = %t && not --crash %t own 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t null 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t read 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t tangent 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t matrix 2>&1 | FileCheck %s
// RUN: clang -O2 -fpass-plugin=%plugin %s -o %t && %{run}
// RUN: clang -O0 -mllvm -enzyme-optimize=false -fpass-plugin=%plugin %s -o %t && %{run}
// CHECK: a pointer in the shadow of argument 1 is null, or the same pointer as its value

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
extern int enzyme_runtime_activity;

struct Model {
  int n, extras;
  double *x, *work;
  const double *limit, *extra;
  const int *index;
};

static double energy(struct Model *m) {
  double total = 0;
  for (int i = 0; i < m->n; ++i)
    m->work[i] = m->x[m->index[i]] * m->x[i];
  for (int i = 0; i < m->n; ++i)
    if (m->work[i] < *m->limit)
      total += m->work[i] * m->work[i];
  for (int i = 0; i < m->extras; ++i)
    total *= m->extra[i];
  return total;
}

static double square(double **rows, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += rows[i][0] * rows[i][0];
  return total;
}

static double replaced(struct Model *m, double k) {
  m->work = malloc(sizeof(double));
  m->work[0] = k * k;
  return m->work[0];
}

int main(int argc, char **argv) {
  const char *fault = argc > 1 ? argv[1] : "";
  static const double limit = 100, extra = 3;
  static const int index[] = {0, 1};
  double x[] = {1, 2}, dx[] = {0, 0}, work[2], dwork[] = {0, 0};
  struct Model m = {2, 0, x, work, &limit, &extra, index}, dm = m;
  dm.x = strcmp(fault, "read") ? dx : x;
  if (!strcmp(fault, "tangent"))
    __enzyme_fwddiff(energy, &m, &dm);
  dm.work = !strcmp(fault, "own") ? work : strcmp(fault, "null") ? dwork : NULL;
  __enzyme_autodiff(energy, &m, &dm);
  int wrong = dx[0] != 4 || dx[1] != 32;

  m.extras = 1;
  __enzyme_autodiff(energy, enzyme_runtime_activity, &m, &dm);
  wrong += dx[0] != 4 + 12 || dx[1] != 32 + 96;

  double *rows[] = {x};
  __enzyme_autodiff(square, rows, rows, !strcmp(fault, "matrix"));
  __enzyme_autodiff(square, NULL, NULL, 0);
  dm.work = m.work;
  return wrong + (__enzyme_autodiff(replaced, &m, &dm, 3.0) != 6);
}
