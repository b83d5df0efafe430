// Registrations and custom rules that cannot be used.
// RUN: not clang -g -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
double __enzyme_call_inactive(void *, ...);
extern int enzyme_const;

double a(double), b(double), c(double), d(double), e(double);
double forward(double), reverse(double, double), pair(double, float);
void nothing(double, double);

// CHECK-DAG: rule-errors.c:[[@LINE+1]]:1: error: '__enzyme_register_gradient' must be initialized with {function, augmented {{.*}}, but holds {a, forward}
void *__enzyme_register_gradient_short[] = {a, forward};
// CHECK-DAG: :[[@LINE+1]]:1: error: '__enzyme_inactivefn' must be initialized with the address
void *__enzyme_inactivefn = 0;

void *__enzyme_register_derivative_b[] = {b, forward};
void *__enzyme_register_gradient_c[] = {c, forward, pair};
void *__enzyme_register_gradient_d[] = {d, forward, nothing};
void *__enzyme_register_gradient_e[] = {e, forward, reverse};

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: 'forward', a custom rule of 'b', lacks a parameter for the derivative of argument 1
static double useB(double x) { return b(x); }
// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: 'pair', a custom rule of 'c', takes 'float' for the seed, which is 'double'
static double useC(double x) { return c(x); }
// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: 'nothing', a custom rule of 'd', must return one gradient
static double useD(double x) { return d(x); }
// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate this call of 'e'
static double useE(double x) { return e(x); }

double dot(double *, double), dotForward(double *, double *, double);
double dotReverse(double *, double *, double, double);
void *__enzyme_register_gradient_dot[] = {dot, dotForward, dotReverse};

// CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: error: cannot use the custom rule of 'dot': it uses the shadow of argument 1, which points to constant memory
static double constant(double *p, double x) { return dot(p, x); }

static double gone(double x, int n) {
  for (int i = 0; i < n; ++i) {
    double values[n];
    values[0] = x;
    // CHECK-DAG: :[[@LINE+1]]:9: error: cannot use the custom rule of 'dot': its reverse rule uses argument 1, whose memory may be gone
    x = dot(values, x);
  }
  return x;
}

void requests(double *p) {
  __enzyme_fwddiff(useB, 1.0, 1.0);
  __enzyme_autodiff(useC, 1.0);
  __enzyme_autodiff(useD, 1.0);
  __enzyme_fwddiff(useE, 1.0, 1.0);
  __enzyme_autodiff(constant, enzyme_const, p, 1.0);
  __enzyme_autodiff(gone, 1.0, 3);
  // CHECK-DAG: :[[@LINE+1]]:3: error: '__enzyme_call_inactive' takes the name of a function
  __enzyme_call_inactive(a);
}

void *get(int pool, long bytes);
void put(int pool, void *block);
// CHECK-DAG: :[[@LINE+1]]:1: error: '__enzyme_allocation_like' must be initialized with {allocator,
void *__enzyme_allocation_like[] = {get, (void *)1, "-1", put};
