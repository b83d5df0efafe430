// A step may initialize a static only if that changes nothing else.
// RUN: not clang -O2 -g -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

double __enzyme_autodiff(void *, ...);
extern "C" void __enzyme_checkpoint(unsigned long);

int counter;

static double simulate(double y, int n) {
  for (int t = 0; t < n; ++t) {
    __enzyme_checkpoint(4);
    static int harmless = counter + 1;
    // CHECK: statics.cpp:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat the initialization of this static
    static int counting = ++counter;
    // CHECK: statics.cpp:[[@LINE+1]]:{{.*}} error: a checkpointed loop cannot repeat the initialization of this static
    static double active = y;
    y *= y + harmless + counting + active;
  }
  return y;
}

double slope(double y, int n) {
  return __enzyme_autodiff((void *)simulate, y, n);
}
