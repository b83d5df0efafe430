// How each kind of read is summed.
// RUN: clang -O1 -fopenmp -gline-tables-only -Rpass=enzyme -fpass-plugin=%plugin -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s

void __enzyme_autodiff(void *, ...);
extern int enzyme_const;

void reads(double *y, double *a, double *x, double **places, int *index,
           int n) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; ++i)
      // CHECK-DAG: sums.c:[[@LINE+1]]:{{.*}} added plainly: one thread owns the address
      y[i] *= y[i];
#pragma omp for schedule(dynamic, 4)
    for (int i = 0; i < n; ++i) {
      double total = 0;
      for (int j = 0; j < n; ++j) {
        // CHECK-DAG: sums.c:[[@LINE+1]]:{{.*}} added under one lock for a stretch of its loop
        double entry = a[i * n + j];
        // CHECK-DAG: sums.c:[[@LINE+1]]:{{.*}} added to a sum of each thread's own
        total += entry * x[j];
      }
      y[i] += total;
    }
#pragma omp for
    for (int i = 0; i < n; ++i)
      // CHECK-DAG: sums.c:[[@LINE+1]]:{{.*}} added to a sum of each thread's own
      y[i] += x[index[i]];
#pragma omp for
    for (int i = 0; i < n; ++i)
      // CHECK-DAG: sums.c:[[@LINE+1]]:{{.*}} added under a lock for each element
      y[i] += *places[i];
  }
}

void request(double *p, double *dp, double **q, double **dq, int *index,
             int n) {
  __enzyme_autodiff(reads, p, dp, p, dp, p, dp, q, dq, enzyme_const, index, n);
}
