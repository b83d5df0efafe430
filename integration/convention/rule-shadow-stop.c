// A rule is stopped before it takes constant memory for a shadow.
// RUN: clang -O2 -fpass-plugin=%plugin %s -o %t
// RUN: %t
// RUN: not --crash %t constant

double __enzyme_autodiff(void *, ...);
extern int enzyme_const;

static double get(const double *x) { return *x; }
static double forward(const double *x, double *dx) { return *x; }
static void reverse(const double *x, double *dx, double seed) {
  *dx += 5 * seed;
}
void *__enzyme_register_gradient_get[] = {get, forward, reverse};

static double f(double *x, double *c, int flag) { return get(flag ? c : x); }

int main(int argc, char **argv) {
  double x = 1, dx = 0, c = 2;
  __enzyme_autodiff(f, &x, &dx, enzyme_const, &c, argc > 1);
  return dx != 5;
}
