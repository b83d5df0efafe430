// Pointers that a reverse rule follows, and that cannot be put back for it.
// RUN: clang -g -fno-caret-diagnostics -fpass-plugin=%plugin -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:

void __enzyme_autodiff(void *, ...);
void *malloc(unsigned long);

struct Row {
  double *data;
};

double first(struct Row *), firstForward(struct Row *, struct Row *);
void firstReverse(struct Row *, struct Row *, double);
void *__enzyme_register_gradient_first[] = {first, firstForward, firstReverse};

static double reused(double *x, int n) {
  struct Row *row = malloc(sizeof *row);
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    row->data = x + i;
    // CHECK: :[[@LINE+2]]:12: warning: the reverse rule of 'first' uses argument 1, which leads to pointers or integers that may change
    // CHECK: :[[@LINE-2]]:15: note: they may change here
    sum += first(row);
  }
  return sum;
}

static double fresh(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    struct Row *row = malloc(sizeof *row);
    row->data = x + i;
    sum += first(row);
  }
  return sum;
}

double square(double *), squareForward(double *, double *);
void squareReverse(double *, double *, double);
void *__enzyme_register_gradient_square[] = {square, squareForward,
                                             squareReverse};

static double either(double *x, int n) {
  double a = x[0], b = x[1], sum = 0;
  for (int i = 0; i < n; ++i) {
    // CHECK: :[[@LINE+2]]:12: warning: the reverse rule of 'square' uses argument 1, which does not always point into the same variable
    // CHECK: :[[@LINE+2]]:7: note: it may be overwritten here
    sum += square(i % 2 ? &a : &b);
    a = sum;
  }
  return sum;
}

void requests(double *x, double *dx, int n) {
  __enzyme_autodiff(reused, x, dx, n);
  __enzyme_autodiff(fresh, x, dx, n);
  __enzyme_autodiff(either, x, dx, n);
}
