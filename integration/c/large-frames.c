// Large arrays of several derivatives, and their shadows, do not add up on the
// stack.
// RUN: clang -O2 -fpass-plugin=%plugin %s -o %t && %t
// RUN: clang -O0 -fpass-plugin=%plugin %s -o %t && %t

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

enum { Size = 700000 };

static double fold(double *values, double x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    values[i] = x * (i % 2);
  for (int i = 0; i < n; ++i)
    total += values[i] * values[(i + 2) % n];
  return total;
}

static double fixed(double x, int n) {
  _Alignas(64) double values[Size];
  return fold(values, x, n);
}

static double variable(double x, int n) {
  double values[n];
  return fold(values, x, n);
}

static double second(double x, int n) {
  double values[Size];
  return fold(values, x, n);
}

static double inTurn(double x, int n) { return fixed(x, n) + second(x, n); }

static double inactive(double x, int n) {
  double table[Size];
  for (int i = 0; i < n; ++i)
    table[i] = i;
  return x * table[(int)x];
}

static double (*volatile plain)(double, int) = fixed;
static volatile int size = Size;

int main(void) {
  int n = size;
  return plain(2, n) != 2.0 * n ||
         __enzyme_autodiff(fixed, 2.0, n) != 2.0 * n ||
         __enzyme_fwddiff(fixed, 2.0, 1.0, n) != 2.0 * n ||
         __enzyme_autodiff(inTurn, 2.0, n) != 4.0 * n ||
         __enzyme_fwddiff(inTurn, 2.0, 1.0, n) != 4.0 * n ||
         __enzyme_autodiff(inactive, 2.0, n) != 2 ||
         __enzyme_autodiff(variable, 2.0, n) != 2.0 * n ||
         __enzyme_fwddiff(variable, 2.0, 1.0, n) != 2.0 * n ||
         __enzyme_fwddiff(variable, 2.0, 1.0, 4) != 8;
}
