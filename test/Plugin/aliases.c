// A derivative that is lost between two names of one object gets a warning, if
// the requester shows that they are one.
// DEFINE: %{check} = -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: clang -O0 -g %{check}
// RUN: clang -O2 %{check}
// RUN: clang -O2 -g -flto %{check}

void __enzyme_autodiff(void *, ...);
extern int enzyme_const;

struct Views {
  double *out, *in;
  int n;
};

static double *current, *other;
void repoint(double **pointer);

static double twice(double x, double *out, const double *in) {
  // CHECK-DAG: :[[@LINE+1]]:8: warning: this is written through the constant argument 2 and may be read back without its derivative through the constant argument 3, which is the same memory
  *out = x * x;
  return *in;
}

static double views(double x, const struct Views *v) {
  double sum = 0;
  for (int i = 0; i < v->n; ++i)
    // CHECK-DAG: :[[@LINE+1]]:15: warning: {{.*}} through a pointer in the constant argument 2 and {{.*}} through a pointer in the constant argument 2,
    v->out[i] = x * x;
  for (int i = 0; i < v->n; ++i)
    sum += v->in[i];
  return sum;
}

static double global(double *x) {
  // CHECK-DAG: :[[@LINE+1]]:8: warning: {{.*}} through argument 1 and {{.*}} through a pointer in the global 'current',
  x[0] *= x[0];
  return current[0];
}

static double context(double *x, const struct Views *v) {
  // CHECK-DAG: :[[@LINE+1]]:8: warning: {{.*}} through argument 1 and {{.*}} through a pointer in the constant argument 2,
  x[1] *= x[0];
  return v->in[0];
}

static double stale(double *x, double *same) {
  // CHECK-DAG: :[[@LINE+1]]:9: warning: {{.*}} through the constant argument 2 and {{.*}} through argument 1,
  *same = 1;
  return *x;
}

void lost(double *x, double *dx) {
  double buffer[4], *copy = buffer;
  __enzyme_autodiff(twice, 2.0, enzyme_const, buffer, enzyme_const, copy);
  struct Views v = {buffer, buffer, 3};
  __enzyme_autodiff(views, 2.0, enzyme_const, &v);
  current = x;
  __enzyme_autodiff(global, x, dx);
  v.in = x + 1;
  __enzyme_autodiff(context, x, dx, enzyme_const, &v);
  __enzyme_autodiff(stale, x, dx, enzyme_const, x);
}

static double harmless(double x, double *out, const double *in, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    out[i] = x * x;
  for (int i = 0; i < n; ++i)
    sum += in[i];
  return sum * x;
}

static void inPlace(double x, double *out, const double *in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = x * in[i];
}

static double elsewhere(double *x) {
  double before = current[0];
  x[0] *= before;
  return x[0] + current[1] + other[0];
}

void kept(double *x, double *dx, double *y, int n) {
  double *z = x;
  __enzyme_autodiff(harmless, 2.0, x, dx, x, dx, n);
  __enzyme_autodiff(harmless, 2.0, x, dx, enzyme_const, y, n);
  __enzyme_autodiff(harmless, 2.0, x, dx, enzyme_const, x + 8, n);
  repoint(&z);
  __enzyme_autodiff(harmless, 2.0, x, dx, enzyme_const, z, n);
  __enzyme_autodiff(inPlace, 2.0, x, dx, enzyme_const, x, n);
  current = x;
  other = y;
  __enzyme_autodiff(elsewhere, x, dx);
}
