// What the derivative of a BLAS call contains, and the calls that are refused.
// RUN: clang -fpass-plugin=%plugin -S -emit-llvm %s -o - | FileCheck %s
// RUN: not clang -g -DERRORS -fno-caret-diagnostics -fpass-plugin=%plugin -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR --implicit-check-not=error:

void __enzyme_autodiff(void *, ...);
extern int enzyme_const;

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int,
                 const double *, int, double, double *, int);
void cblas_drot(int, double *, int, double *, int, double, double);
void dgetri_(int *, double *, int *, int *, double *, int *, int *);
double cblas_dnrm2(const double *);
double cblas_ddot(int, const double *, int, const double *, int);
void cblas_dcopy(int, const double *, int, double *, int);

static void product(const double *a, const double *b, double *c, int n) {
  cblas_dgemm(101, 111, 111, n, n, n, 1, a, n, b, n, 1, c, n);
}

// One product for the one active factor, and no copy or loop.
// CHECK-LABEL: define {{.*}} @product{{.*}}.gradient(
// CHECK-COUNT-2: call void @abort
// CHECK-NOT:   call
// CHECK:       call void @cblas_dgemm(i32 {{.*}}101,
// CHECK-NOT:   {{call|br}}
// CHECK:       call void @cblas_dgemm(i32 102,
// CHECK-NOT:   {{call|br}}
// CHECK:       ret void
void constantFactor(double *x, double *dx, int n) {
  __enzyme_autodiff(product, enzyme_const, x, x + 1, dx + 1, x + 2, dx + 2, n);
}

#ifdef ERRORS
static void withoutRule(double *x, int n) {
  int pivots[4], info;
  double work[4];
  // ERROR-DAG: blas.c:[[@LINE+1]]:3: error: cannot differentiate this call of 'cblas_drot'{{.*}}; give it a custom rule, or use a routine
  cblas_drot(n, x, 1, x + n, 1, 0.6, 0.8);
  // ERROR-DAG: blas.c:[[@LINE+1]]:3: error: cannot differentiate this call of 'dgetri_'
  dgetri_(&n, x, &n, pivots, work, &n, &info);
}

static double namesake(double *x) {
  // ERROR-DAG: blas.c:[[@LINE+1]]:10: error: cannot differentiate this call of 'cblas_dnrm2'
  return cblas_dnrm2(x);
}

static double throughConstant(double *x, double *scratch) {
  // ERROR-DAG: blas.c:[[@LINE+1]]:3: warning: active data is stored in the constant argument 2
  cblas_dcopy(2, x, 1, scratch, 1);
  return cblas_ddot(2, scratch, 1, scratch, 1);
}

void refused(double *x, double *dx) {
  __enzyme_autodiff(withoutRule, x, dx, 2);
  __enzyme_autodiff(namesake, x, dx);
  __enzyme_autodiff(throughConstant, x, dx, enzyme_const, dx + 2);
}
#endif
