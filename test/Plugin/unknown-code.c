// What a C programmer is told about code that cannot be differentiated: where,
// how active data gets there, and what to write. All come in one compile.
// DEFINE: %{check} = -fpass-plugin=%plugin -fno-caret-diagnostics -ferror-limit=0 -c %s -o %t.o 2>&1 \
// DEFINE:   | FileCheck %s --implicit-check-not=error: --implicit-check-not="'llvm."
// RUN: not clang -O0 %{check}
// RUN: not clang -O2 -g %{check}
// REQUIRES: x86

#include <stdint.h>
#include <string.h>

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
extern int enzyme_const;

struct Context {
  int n;
  double *values;
};
double byValue(int, double), inStruct(struct Context *), inGlobal(void),
    asInteger(uintptr_t);
double *shared;

static double jumps(double x) {
  // CHECK: :[[@LINE+1]]:3: error: cannot differentiate 'asm goto'; move it into a function
  __asm__ goto("jmp %l0" : : : : out);
  x *= 2;
out:
  return x;
}

// CHECK-NEXT: :[[@LINE+1]]:45: note: called from here
static double callsJumps(double x) { return jumps(x); }
// CHECK-NEXT: note: the derivative of 'callsJumps' is requested here

// CHECK: :[[@LINE+1]]:39: error: cannot differentiate this call of 'byValue': it has no body
static double leaf(double x) { return byValue(1, x); }
// CHECK-NEXT: :[[@LINE+1]]:67: note: called from here
__attribute__((noinline)) static double middle(double x) { return leaf(x); }
// CHECK-NEXT: :[[@LINE+1]]:42: note: called from here
static double top(double x) { return 2 * middle(x); }
// CHECK-NEXT: note: the derivative of 'top' is requested here
// CHECK-NEXT: note: its argument 2 is active
// CHECK-NEXT: note: to give it a custom rule, write: void *__enzyme_register_gradient_byValue[] = {(void *)byValue, (void *)forward, (void *)reverse};
// CHECK-NEXT: note: if no derivative should pass through it, declare it with __attribute__((enzyme_inactive))

static double throughStruct(double *x) {
  struct Context context = {1, x};
  // CHECK: :[[@LINE+3]]:10: error: {{.*}}call of 'inStruct'
  // CHECK: note: its argument 1 points to memory that holds a pointer to active memory
  // CHECK-NEXT: void *__enzyme_register_derivative_inStruct[] = {(void *)inStruct, (void *)tangent};
  return inStruct(&context);
}

static double throughGlobal(double *x) {
  shared = x;
  // CHECK: :[[@LINE+2]]:10: error: {{.*}}call of 'inGlobal'
  // CHECK: note: it can see the global 'shared', which points to active memory
  return inGlobal();
}

// CHECK: :[[@LINE+2]]:50: error: {{.*}}call of 'asInteger'
// CHECK: note: its argument 1 is an integer that may hold the address of active memory
static double throughInteger(double *x) { return asInteger((uintptr_t)x); }

static double severalFaults(double x) {
  double root;
  // CHECK: :[[@LINE+2]]:3: error: cannot differentiate inline assembly that may use or change active data
  // CHECK: note: its input 1 is active
  __asm__("sqrtsd %1, %0" : "=x"(root) : "x"(x));
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  // CHECK: :[[@LINE+2]]:37: error: cannot differentiate integer operations on the bits of an active float
  // CHECK: note: {{.*}}__attribute__((enzyme_function_like("name")))
  bits = 0x5fe6eb50c7b537a9 - (bits >> 1);
  memcpy(&x, &bits, sizeof bits);
  return x + root;
}

// CHECK: :[[@LINE+1]]:42: error: cannot differentiate an atomic update
static double atomic(double *x) { return __atomic_fetch_add(x, x[1], 0); }

// These look like a lock or a counter, but read or clear a float.
static double fromBits(uint64_t bits) {
  return ((union {
           uint64_t bits;
           double x;
         }){bits})
      .x;
}
static double readsByExchange(double *x) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate an atomic update
  return fromBits(__sync_val_compare_and_swap((uint64_t *)x, 0, 0));
}
static double readsByUpdate(double *x) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate an atomic update
  return fromBits(__sync_fetch_and_or((uint64_t *)x, 0));
}
static double clears(double *x) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate an atomic update
  return __atomic_exchange_n((uint64_t *)x, 0, 5) != 0 ? x[0] + x[1] : 0;
}

// CHECK: :[[@LINE+1]]:69: error: {{.*}}it goes through a pointer, and no function that is defined here can be its target
static double indirect(double (*f)(double, int), double x) { return f(x, 1); }

void requests(double *x, double *dx, double (*f)(double, int)) {
  __enzyme_autodiff(callsJumps, 1.0);
  __enzyme_autodiff(top, 1.0);
  __enzyme_fwddiff(throughStruct, x, dx);
  __enzyme_autodiff(throughGlobal, x, dx);
  __enzyme_autodiff(throughInteger, x, dx);
  __enzyme_autodiff(severalFaults, 1.0);
  __enzyme_autodiff(atomic, x, dx);
  __enzyme_autodiff(readsByExchange, x, dx);
  __enzyme_autodiff(readsByUpdate, x, dx);
  __enzyme_autodiff(clears, x, dx);
  __enzyme_autodiff(indirect, enzyme_const, f, 1.0);
}
