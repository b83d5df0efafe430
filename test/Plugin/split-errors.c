// What split mode refuses.
// RUN: not clang -g -fpass-plugin=%plugin -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_augmentfwd_void(void *, ...);
double __enzyme_reverse(void *, ...);
double __enzyme_fwdsplit(void *, ...);
double __enzyme_autodiff(void *, ...);
void __enzyme_free_tape(void *, ...);
void __enzyme_checkpoint(unsigned long);
extern int enzyme_allocated, enzyme_tape, enzyme_nofree, enzyme_primal_return,
    enzyme_not_overwritten;

static double square(double x) { return x * x; }

void malformed(void *tape) {
  // CHECK-DAG: :[[@LINE+1]]:3: error: the tape would be lost
  __enzyme_augmentfwd_void(square, 1.0);
  // CHECK-DAG: :[[@LINE+1]]:3: error: 'enzyme_tape' gives a buffer here; give its size too
  __enzyme_augmentfwd(square, 1.0, enzyme_tape, tape);
  // CHECK-DAG: :[[@LINE+1]]:3: error: the tape needs a buffer of 8 bytes, but 'enzyme_allocated' gives 1
  __enzyme_reverse(square, 1.0, 1.0, enzyme_allocated, 1, enzyme_tape, tape);
  // CHECK-DAG: :[[@LINE+1]]:3: error: 'enzyme_allocated' must be given once, before the number
  __enzyme_reverse(square, 1.0, 1.0, enzyme_allocated, enzyme_tape, tape);
  // CHECK-DAG: :[[@LINE+1]]:3: error: the seed for the result of 'square' must be 'double', and come before the tape; after the function, expected (double, seed, tape) but got (double, pointer)
  __enzyme_reverse(square, 1.0, tape);
  // CHECK-DAG: :[[@LINE+1]]:3: error: the tape must come last
  __enzyme_reverse(square, 1.0, 1.0);
  // CHECK-DAG: :[[@LINE+1]]:3: error: 'enzyme_primal_return' has no meaning here
  __enzyme_reverse(square, enzyme_primal_return, 1.0, 1.0, tape);
  // CHECK-DAG: :[[@LINE+1]]:3: error: 'enzyme_nofree' belongs to split mode
  __enzyme_autodiff(square, enzyme_nofree, 1.0);
  // CHECK-DAG: :[[@LINE+1]]:3: error: '__enzyme_free_tape' takes a tape
  __enzyme_free_tape(tape, 1);
}

static double marked(double x, int n) {
  for (int i = 0; i < n; ++i) {
    // CHECK-DAG: :[[@LINE+1]]:5: error: a loop cannot be checkpointed in split mode
    __enzyme_checkpoint(4);
    x *= x;
  }
  return x;
}

void *saved;

static double starts(double x) {
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: split mode cannot be differentiated
  saved = __enzyme_augmentfwd(square, x);
  return x;
}

static double sweeps(double seed) {
  // CHECK-DAG: :[[@LINE+1]]:10: error: split mode cannot be differentiated
  return __enzyme_reverse(square, 1.0, seed, saved);
}

double ruled(double *x);
double forward(double *x, double *dx);
void reverse(double *x, double *dx, double seed);
void *__enzyme_register_gradient_ruled[] = {ruled, forward, reverse};

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot use the custom rule of 'ruled': its reverse rule uses argument 1, whose memory may change between the halves
static double callsRule(double *x) { return ruled(x); }

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: forward mode in split mode runs the function again, and this reads memory that may have changed
static double reads(double *x) { return *x; }

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: forward mode in split mode runs the function again, and this would have its effect twice
static void updates(double *x) { *x *= 2; }

void reached(double *x, double *dx, int n) {
  saved = __enzyme_augmentfwd(marked, 1.0, n);
  __enzyme_autodiff(starts, 1.0);
  __enzyme_autodiff(sweeps, 1.0);
  saved = __enzyme_augmentfwd(callsRule, x, dx);
  __enzyme_fwdsplit(reads, x, dx, saved);
  __enzyme_fwdsplit(updates, enzyme_not_overwritten, x, dx, saved);
}
