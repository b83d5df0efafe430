// An array that is empty, or not used in this run, needs no shadow.
// DEFINE: %{run} = %t && not --crash %t loop 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t branch 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t member 2>&1 | FileCheck %s \
// DEFINE:   && not --crash %t copy 2>&1 | FileCheck %s
// RUN: clang -O2 -fpass-plugin=%plugin %s -o %t && %{run}
// RUN: clang -O0 -mllvm -enzyme-optimize=false -fpass-plugin=%plugin %s -o %t && %{run}
// CHECK: the shadow of argument 2 is null, or the same pointer as its value

#include <stddef.h>
#include <string.h>

double __enzyme_autodiff(void *, ...);
extern int enzyme_const;

__attribute__((noinline)) static double sum(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i];
  return total;
}

static double loop(double k, const double *x, int n) {
  return k * (k + sum(x, n));
}

static double branch(double k, const double *x, int n) {
  return n > 0 ? k * x[n] : k * k;
}

static double member(double k, const double *x, const int *n) {
  int count = *n;
  return k * (k + sum(x, count));
}

static double copy(double k, const double *x, int n) {
  double own[2] = {0, 0};
  memcpy(own, x, n * sizeof(double));
  return k * (k + own[0]);
}

static int failures(const char *used, double *x, double *dx) {
  int n = !strcmp(used, "member");
  return (__enzyme_autodiff(loop, 3.0, x, dx, !strcmp(used, "loop")) != 6) +
         (__enzyme_autodiff(branch, 3.0, x, dx, !strcmp(used, "branch")) != 6) +
         (__enzyme_autodiff(member, 3.0, x, dx, enzyme_const, &n) != 6) +
         (__enzyme_autodiff(copy, 3.0, x, dx, !strcmp(used, "copy")) != 6);
}

int main(int argc, char **argv) {
  double x[] = {1, 2};
  const char *used = argc > 1 ? argv[1] : "";
  return failures(used, x, NULL) + failures(used, x, x) +
         (__enzyme_autodiff(loop, 3.0, x, NULL, 0) != 6);
}
