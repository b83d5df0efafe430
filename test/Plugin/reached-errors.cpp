// Errors in the code that requests reach. One does not hide the others.
// RUN: not clang -g -O2 -fpass-plugin=%plugin -c %s -o %t.o 2>%t.lines
// RUN: FileCheck %s <%t.lines
// RUN: not clang -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s
// Lines are not tracked for a link.
// RUN: not clang -flto=thin -fpass-plugin=%plugin -c %s -o %t.o 2>%t.functions
// RUN: FileCheck %s --check-prefix=NO-DEBUG <%t.functions

double __enzyme_autodiff(void *, ...);
double unknown(double);
double alsoUnknown(double);
void mayThrow();

static double inner(double x) {
  // CHECK-DAG: reached-errors.cpp:[[@LINE+2]]:10: error: {{.*}}unknown(double)
  // NO-DEBUG-DAG: reached-errors.cpp:[[@LINE-2]]:15: error: in 'inner(double)': {{.*}}unknown(double)
  return unknown(x);
}

static double outer(double x) {
  // CHECK-DAG: reached-errors.cpp:[[@LINE+2]]:14: note: called from here
  // NO-DEBUG-DAG: note: in 'outer(double)': called from here
  return 2 * inner(x);
}

// CHECK-DAG: :[[@LINE+1]]:40: error: {{.*}}alsoUnknown(double)
static double other(double x) { return alsoUnknown(x); }

static double descend(double x, int depth) {
  mayThrow();
  return depth ? descend(x, depth - 1) * descend(x, depth / 2) : x;
}

static double catches(double x) {
  try {
    // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate code that catches an exception from 'descend(double, int)'
    x = descend(x, 30);
  } catch (...) {
    return 0;
  }
  return x;
}

static double jumps(double x) {
  static void *targets[] = {&&done, &&flip};
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate a computed 'goto'
  goto *targets[x > 0 ? 0 : 1];
flip:
  x = -x;
done:
  return x;
}

double integrate(double (*)(double));
static double parameter;
static double integrand(double t) { return parameter * t; }

static double callsBack(double x) {
  parameter = x;
  // CHECK-DAG: :[[@LINE+1]]:10: error: {{.*}}integrate(
  return integrate(integrand);
}

// NO-DEBUG-DAG: note: compile with -g to see the exact line
void requests() {
  __enzyme_autodiff((void *)outer, 1.0);
  __enzyme_autodiff((void *)other, 1.0);
  __enzyme_autodiff((void *)catches, 1.0);
  __enzyme_autodiff((void *)callsBack, 1.0);
  __enzyme_autodiff((void *)jumps, 1.0);
  // CHECK-DAG: :[[@LINE+1]]:3: error: too few arguments
  __enzyme_autodiff((void *)inner);
}
