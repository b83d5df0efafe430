// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s

double __enzyme_autodiff(void *, ...);
void __enzyme_checkpoint(int);

// CHECK: remark: taped {{[0-9]+}} bytes per call: a value that a step of a checkpointed loop starts from
static double twoLoops(double y, int n) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: loop checkpointed with a binomial schedule
  for (int t = 0; t < n; ++t) {
    __enzyme_checkpoint(8);
    y *= y;
  }
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: loop checkpointed with an online schedule
  while (y > 1e-9) {
    __enzyme_checkpoint(8);
    y *= y;
  }
  return y;
}

double slope(double y, int n) { return __enzyme_autodiff(twoLoops, y, n); }
