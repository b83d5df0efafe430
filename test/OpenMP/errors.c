// RUN: not clang -fopenmp -g -fpass-plugin=%plugin -DCONSTRUCTS -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CONSTRUCT
// RUN: not clang -fopenmp -g -fpass-plugin=%plugin -c %s -o %t 2>&1 | FileCheck %s

double __enzyme_autodiff(void *, ...);
void __enzyme_checkpoint(long);

#ifdef CONSTRUCTS

void constructs(double *x, int n) {
#pragma omp parallel
  {
    // CONSTRUCT-DAG: errors.c:[[@LINE+1]]:{{.*}} cannot differentiate an OpenMP task; use
#pragma omp task
    x[0] *= x[0];
    // CONSTRUCT-DAG: errors.c:[[@LINE+1]]:{{.*}} cannot differentiate an OpenMP task; use
#pragma omp taskloop
    for (int i = 0; i < n; ++i)
      x[i] *= x[i];
    // CONSTRUCT-DAG: errors.c:[[@LINE+1]]:{{.*}} cannot differentiate OpenMP cancellation
#pragma omp cancel parallel
  }
  // CONSTRUCT-DAG: errors.c:[[@LINE+1]]:{{.*}} an OpenMP 'teams' or 'target' construct
#pragma omp teams
  x[1] *= x[1];
}

void request(double *x, double *dx) { __enzyme_autodiff(constructs, x, dx, 4); }

#else

void loopInRegion(double *x, int n) {
#pragma omp parallel
  // CHECK-DAG: errors.c:{{.*}} a loop inside a parallel region cannot be checkpointed
  for (int step = 0; step < n; ++step) {
    __enzyme_checkpoint(2);
#pragma omp single
    x[0] *= x[0];
  }
}

void lockInLoop(double *x, int n) {
  for (int step = 0; step < n; ++step) {
    __enzyme_checkpoint(2);
#pragma omp parallel
    // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} a checkpointed loop cannot repeat a critical section
#pragma omp critical
    x[0] *= x[0];
  }
}

double squares(double x, int n) {
  double total = 0;
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} the reverse of a parallel region cannot be reversed again
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; ++i)
    total += x * x;
  return total;
}

double slope(double x, int n) { return __enzyme_autodiff(squares, x, n); }

double requests(double *x, double *dx, int n) {
  __enzyme_autodiff(loopInRegion, x, dx, n);
  __enzyme_autodiff(lockInLoop, x, dx, n);
  return __enzyme_autodiff(slope, 2.0, n);
}

#endif
