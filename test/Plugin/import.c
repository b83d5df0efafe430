// The MLIR module that the plugin hands to the pipeline.
// RUN: clang -O0 -g -fpass-plugin=%plugin -mllvm -enzyme-print-mlir -c %s -o %t.o 2>%t.O0
// RUN: clang -O2 -ffast-math -fpass-plugin=%plugin -mllvm -enzyme-print-mlir -c %s -o %t.o 2>%t.O2
// RUN: FileCheck %s --implicit-check-not=nnan --implicit-check-not=unreached <%t.O0
// RUN: FileCheck %s --implicit-check-not=nnan --implicit-check-not=unreached <%t.O2
// RUN: clang -O2 -fpass-plugin=%plugin -mllvm -enzyme-print-mlir -mllvm -enzyme-optimize=false -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN

#include <math.h>
#include <string.h>

void __enzyme_autodiff(void *, ...);
extern int enzyme_const, enzyme_strong_zero;

// CHECK-DAG: llvm.mlir.global external @hidden.host() {{.*}}autodiff.private
// CHECK-DAG: llvm.mlir.global external @shown.host() {addr_space = 0 : i32, alignment = 8 : i64} : f64
static double hidden, shown;
double *unreached(void) {
  hidden = 1;
  return &shown;
}

struct Particle {
  double mass;
  int id;
};

// A small struct is copied by fields; a long array gets a hint.
// CHECK-LABEL: llvm.func internal @copies.primal(
// CHECK: llvm.load {{.*}} -> f64
// CHECK: llvm.load {{.*}}autodiff.integer{{.*}} -> i32
// CHECK: autodiff.type_hint %arg2 holds f64 {bytes = 800
// CHECK: llvm.intr.memcpy
// CHECK: llvm.load {{.*}}autodiff.integer{{.*}} -> i64
static void copies(struct Particle *to, struct Particle *from, double *y,
                   double *x, long *n) {
  to[0] = from[0];
  memcpy(y, x, 800);
  y[*n] = hidden * shown;
}

// Neither the equality nor the guard of the square root is optimized away.
// CHECK-LABEL: llvm.func internal @guarded.primal(
// CHECK: llvm.fcmp "oeq"
// CHECK: llvm.cond_br
// CHECK: llvm.fmul %arg0, %arg1
// CHECK: llvm.cond_br
// CHECK: sqrt
static double guarded(double x, double y) {
  if (x == 1)
    return x * y;
  return y > 0 ? sqrt(y) : 0;
}

static double magnitude(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += x[i] * x[i];
  return sqrt(sum);
}

// The call is hoisted and then inlined, so the last loop is one short block.
// CHECK-LABEL: llvm.func internal @normalize.primal(
// CHECK-NOT: llvm.call @magnitude
// CHECK: sqrt
// CHECK: ^[[LOOP:bb[0-9]+]](%{{[0-9]+}}: i64):
// CHECK-NOT: llvm.{{(cond_)?}}br
// CHECK: llvm.store
// CHECK-NOT: llvm.br
// CHECK: llvm.cond_br {{.*}}^[[LOOP]](
// PLAIN: llvm.call @magnitude.primal
static void normalize(double *restrict out, const double *restrict in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = in[i] / magnitude(in, n);
}

// CHECK-LABEL: llvm.func @enzyme.gradient.guarded(
// CHECK: %[[ONE:.*]] = llvm.mlir.constant(1.000000e+00 : f64)
// CHECK: autodiff.diff reverse @guarded.primal(%arg0, %arg1, %[[ONE]]) [active, const] -> [active] {strong_zero}
void requests(void *a, void *b, int n) {
  __enzyme_autodiff(copies, a, b, a, b, a, b, a, b, enzyme_const, a);
  __enzyme_autodiff(guarded, enzyme_strong_zero, 1.0, enzyme_const, 2.0);
  __enzyme_autodiff(normalize, a, b, a, b, n);
}
