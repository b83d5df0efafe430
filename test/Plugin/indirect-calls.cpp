// Which functions a call through a pointer is taken to reach.
// RUN: clang -O2 -fpass-plugin=%plugin -mllvm -enzyme-print-mlir -c %s -o %t.o 2>%t.mlir
// RUN: FileCheck %s --implicit-check-not=otherSlot --implicit-check-not=notPassed <%t.mlir
// RUN: not clang -g -O2 -DNO_TARGET -fpass-plugin=%plugin -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR

double __enzyme_autodiff(void *, ...);
extern int enzyme_const;

struct Shape {
  virtual double otherSlot(double x) { return x + 1; }
  virtual double area(double x) { return x * x; }
} shape;

static double passed(double x) { return x * x * x; }
static double notPassed(double x) { return x + 2; }
double (*global)(double) = notPassed;

// Another file may define a class with its own `area`.
// CHECK-LABEL: llvm.func internal @viaVtable.primal
// CHECK: llvm.call %{{.*}}autodiff.foreign
extern "C" double viaVtable(Shape *shape, double x) { return shape->area(x); }

// CHECK-LABEL: llvm.func internal @viaArgument.primal
// CHECK-NOT: llvm.call %
// CHECK: llvm.return
extern "C" double viaArgument(double (*f)(double), double x) { return f(x); }

void requests(Shape *shape) {
  __enzyme_autodiff((void *)viaVtable, enzyme_const, shape, 1.0);
  __enzyme_autodiff((void *)viaArgument, enzyme_const, passed, 1.0);
}

#ifdef NO_TARGET
// ERROR: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate this call
static double unknown(double (*f)(double, int), double x) { return f(x, 1); }

void requestUnknown(double (*f)(double, int)) {
  __enzyme_autodiff((void *)unknown, enzyme_const, f, 1.0);
}
#endif
