// Arithmetic on what may be the bits of a float is checked as it runs.
// RUN: clang -O2 -g -fpass-plugin=%plugin %s -o %t
// RUN: %t reverse
// RUN: %t forward
// RUN: not --crash %t reverse pun 2>&1 | FileCheck %s
// RUN: not --crash %t forward pun 2>&1 | FileCheck %s

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

union Cell {
  long whole;
  double real;
};

__attribute__((noinline)) static void grow(union Cell *cell) {
  // CHECK: doubtful-bits.c:[[@LINE+1]]: cannot differentiate integer operations
  cell->whole += 1L << 52;
}

static double f(double x, int index) {
  union Cell cells[] = {{.whole = 3}, {.real = x}};
  grow(&cells[index]);
  return cells[1].real * (cells[0].whole & 7);
}

int main(int argc, char **argv) {
  int index = argc - 2;
  double slope = argv[1][0] == 'r' ? __enzyme_autodiff(f, 2.0, index)
                                   : __enzyme_fwddiff(f, 2.0, 1.0, index);
  return slope != 3;
}
