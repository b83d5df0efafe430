// Each malformed request is reported at its call, and Clang exits with 1.
// RUN: sh -c 'clang -g -fpass-plugin=%plugin -fno-caret-diagnostics -ferror-limit=0 -c %s -o %t.o; echo "status $?"' 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

struct Big {
  double a, b, c;
};

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
double __enzyme_autodiff_empty(void);
float __enzyme_autodiff_float(void *, ...);
struct Big __enzyme_autodiff_big(void *, ...);
void *__enzyme_truncate(void *, ...);
void __enzyme_batch_v1(void *, ...);
extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_width, enzyme_byref,
    enzyme_primal_return, enzyme_active_return, enzyme_dup_return, enzyme_tape,
    enzyme_dupe;

double elsewhere(double);
void keep(void *);
static double square(double x) { return x * x; }
static void clear(double *x) { *x = 0; }
static int count(double x, int n) { return n; }
static double sum(struct Big s) { return s.a + s.b; }
static struct Big spread(double x) { return (struct Big){x, x, x}; }
static double many(double x, double y, double z, double w) { return x; }
static double variadic(double x, ...) { return x; }

void otherEntryPoints(void) {
  // CHECK: request-errors.c:[[@LINE+1]]:3: error: '__enzyme_truncate' is not supported; remove the call
  __enzyme_truncate(square, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: '__enzyme_batch' is not supported; call the function once for each input
  __enzyme_batch_v1(square, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: '__enzyme_fwddiff' has no address; call it directly
  keep(__enzyme_fwddiff);
}

void functions(double (*given)(double), double (**stored)(double)) {
  // CHECK: :[[@LINE+1]]:3: error: the function to differentiate is missing
  __enzyme_autodiff_empty();
  // CHECK: :[[@LINE+1]]:3: error: {{.*}} not known at compile time; make this wrapper 'static' or 'inline'
  __enzyme_autodiff(given, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: {{.*}} not known at compile time; name it in the first argument
  __enzyme_autodiff(*stored, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: cannot differentiate 'elsewhere', which has no body here
  __enzyme_autodiff(elsewhere, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: cannot differentiate 'variadic', which is variadic
  __enzyme_autodiff(variadic, 1.0);
}

void arguments(double *p, long n, struct Big s) {
  // CHECK: :[[@LINE+1]]:3: error: too few arguments: the value for parameter 1 of 'square' is missing
  __enzyme_autodiff(square);
  // CHECK: :[[@LINE+1]]:3: error: too few arguments: the shadow for parameter 1 of 'clear' is missing
  __enzyme_autodiff(clear, p);
  // CHECK: :[[@LINE+1]]:3: error: too many arguments for 'square': 1 left over
  __enzyme_autodiff(square, 1.0, 2.0);
  // CHECK: :[[@LINE+1]]:3: error: the value for parameter 1 of 'square' must be 'double', but is an integer of 32 bits
  __enzyme_autodiff(square, 1);
  // CHECK: :[[@LINE+1]]:3: error: the value for parameter 2 of 'count' must be an integer of 32 bits, but is an integer of 64 bits
  __enzyme_autodiff(count, 1.0, n);
  // CHECK: :[[@LINE+1]]:3: error: expected the tangent for parameter 1 of 'count', but found 'enzyme_const'
  __enzyme_fwddiff(count, 1.0, enzyme_const, 2);
  // CHECK: :[[@LINE+1]]:3: error: the shadow for parameter 1 of 'sum' is passed by value, so its gradient would be lost
  __enzyme_autodiff(sum, s, s);
  // CHECK: :[[@LINE+1]]:3: error: 'spread' returns its result in memory, so a pointer to the result's seed must follow it
  __enzyme_autodiff(spread, 1.0);
}

void markers(double *p, int n) {
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_dupe' is not a known marker
  __enzyme_autodiff(clear, enzyme_dupe, p, p);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_out' follows another activity marker
  __enzyme_autodiff(square, enzyme_const, enzyme_out, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: parameter 1 of 'square' is passed by value, {{.*}} use 'enzyme_out'
  __enzyme_autodiff(square, enzyme_dup, 1.0, 0.0);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_out' cannot return the gradient of parameter 1 of 'clear', which holds a pointer
  __enzyme_autodiff(clear, enzyme_out, p);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_out' is for reverse mode
  __enzyme_fwddiff(square, enzyme_out, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_width' must be followed by a constant
  __enzyme_fwddiff(square, enzyme_width, n, 1.0, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_tape' belongs to split mode
  __enzyme_autodiff(square, enzyme_tape, p, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_byref' gives 4 bytes, but parameter 1 of 'square' takes 8
  __enzyme_autodiff(square, enzyme_byref, 4, p);
  // CHECK: :[[@LINE+1]]:3: error: the size after 'enzyme_byref' must be a constant
  __enzyme_autodiff(square, enzyme_byref, n, p);
}

void results(double *p) {
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_primal_return' needs a result, but 'clear' returns nothing
  __enzyme_fwddiff(clear, enzyme_primal_return, p, p);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_active_return' needs a floating result
  __enzyme_autodiff(count, enzyme_active_return, 1.0, 2);
  // CHECK: :[[@LINE+1]]:3: error: in reverse mode a floating result has no shadow
  __enzyme_autodiff(square, enzyme_dup_return, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: the request returns 'double', but is declared to return 'float'
  __enzyme_autodiff_float(square, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: the request returns '{ double, double, double, double }', but is declared to return '%struct.Big'
  __enzyme_autodiff_big(many, 1.0, 2.0, 3.0, 4.0);
}

// CHECK: status 1
