// Active data that goes through constant memory gets a warning, if and only if
// a derivative is cut by that.
// DEFINE: %{check} = -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: clang -O0 -g %{check}
// RUN: clang -O2 %{check}

#include <string.h>

#define NOINLINE __attribute__((noinline))
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
extern int enzyme_const;

struct Model {
  double gain, last;
  double *buffer;
  double log[8];
};

NOINLINE static double total(const double *values, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += values[i];
  return sum;
}

NOINLINE static void fill(double *to, const double *x, int n) {
  for (int i = 0; i < n; ++i)
    // CHECK-DAG: :[[@LINE+1]]:11: warning: active data is stored in the constant argument 2 and may be read back without its derivative; if it is scratch space, pass it as 'enzyme_dup, pointer, shadow'
    to[i] = x[i] * x[i];
}

// CHECK-DAG: :[[@LINE-10]]:12: note: it is read back here
static double inCallees(const double *x, double *scratch, int n) {
  fill(scratch, x, n);
  return total(scratch, n);
}

static double copied(const double *x, double *scratch, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: warning: active data is stored in the constant argument 2
  memcpy(scratch, x, n * sizeof *x);
  return total(scratch, n) * x[0];
}

static double copiedBack(double *x, double *scratch, int n) {
  for (int i = 0; i < n; ++i)
    // CHECK-DAG: :[[@LINE+1]]:16: warning: active data is stored in the constant argument 2
    scratch[i] = 2 * x[i];
  memcpy(x, scratch, n * sizeof *x);
  return 0;
}

static double twice(const double *x, struct Model *m, int n) {
  for (int i = 0; i < n; ++i)
    // CHECK-DAG: :[[@LINE+1]]:18: warning: active data is stored in the constant argument 2
    m->buffer[i] = x[i];
  for (int i = 0; i < n; ++i)
    m->log[i] = m->buffer[n - 1 - i];
  return total(m->log, n);
}

NOINLINE static double lastOf(const struct Model *m) { return m->last; }

static double member(const double *x, struct Model *m, int n) {
  // CHECK-DAG: :[[@LINE+1]]:11: warning: active data is stored in the constant argument 2
  m->last = x[0];
  m->buffer[n] = 0;
  return lastOf(m);
}

static double nextRound(const double *x, double *scratch, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    sum += scratch[i / 2];
    // CHECK-DAG: :[[@LINE+1]]:16: warning: active data is stored in the constant argument 2
    scratch[i] = x[i];
  }
  return sum;
}

__attribute__((enzyme_inactive)) double level, levels[8], residual;

static double global(const double *x, double *unused, int n) {
  // CHECK-DAG: :[[@LINE+1]]:9: warning: active data is stored in the inactive global 'level' {{.*}} remove its mark
  level = x[0];
  return level * level;
}

static double globalArray(const double *x, double *unused, int n) {
  for (int i = 0; i < n; ++i)
    // CHECK-DAG: :[[@LINE+1]]:15: warning: active data is stored in the inactive global 'levels'
    levels[i] = x[i] * x[i];
  return total(levels, n);
}

static double onlyLogged(const double *x, struct Model *m, int n) {
  for (int i = 0; i < n; ++i)
    m->log[i] = x[i];
  residual = m->last = total(x, n);
  return m->gain * total(x, n);
}

static double readFirst(const double *x, double *previous, int n) {
  double before = total(previous, n);
  memcpy(previous, x, n * sizeof *x);
  return before * x[0];
}

static double readThenReplaced(const double *x, double *previous, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    sum += previous[i] * x[i];
    previous[i] = x[i];
  }
  return sum;
}

NOINLINE static int isLarge(const double *value) { return *value > 1; }

static double onlyCompared(const double *x, double *scratch, int n) {
  *scratch = x[0];
  return isLarge(scratch) ? x[1] : x[2];
}

struct Handle {
  long size, address;
};

NOINLINE static void getAddress(long *to, const struct Handle *handle) {
  *to = handle->address;
}

static double throughInteger(const double *x, struct Handle *handle, int n) {
  union {
    long address;
    double *values;
  } cast;
  getAddress(&cast.address, handle);
  // CHECK-DAG: :[[@LINE+1]]:16: warning: active data is stored in the constant argument 2
  *cast.values = x[0];
  return *(double *)handle->address;
}

#define REQUEST(f, constant)                                                   \
  __enzyme_autodiff(f, x, dx, enzyme_const, constant, n)

void requests(double *x, double *dx, double *c, struct Model *m, int n) {
  REQUEST(inCallees, c);
  REQUEST(copied, c);
  REQUEST(copiedBack, c);
  REQUEST(twice, m);
  __enzyme_fwddiff(member, x, dx, enzyme_const, m, n);
  REQUEST(nextRound, c);
  REQUEST(global, c);
  REQUEST(globalArray, c);
  REQUEST(onlyLogged, m);
  REQUEST(readFirst, c);
  REQUEST(readThenReplaced, c);
  REQUEST(onlyCompared, c);
  REQUEST(throughInteger, c);
}
