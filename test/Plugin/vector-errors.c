// RUN: not clang -g -O1 -c -fpass-plugin=%plugin %s -o %t.o 2>&1 | FileCheck %s
// RUN: not clang -g -O1 -c -fpass-plugin=%plugin %s -o %t.o -DRULES 2>&1 \
// RUN:   | FileCheck %s --check-prefix=RULES

void __enzyme_fwddiff(void *, ...);
extern int enzyme_width, enzyme_dupv;

#ifndef RULES
static double square(double x) { return x * x; }

void requests(void) {
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_width' must be from 1 to 256, but is 0
  __enzyme_fwddiff(square, enzyme_width, 0, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_width' must be from 1 to 256, but is 257
  __enzyme_fwddiff(square, enzyme_width, 257, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: 'enzyme_width' is given twice
  __enzyme_fwddiff(square, enzyme_width, 1, 1.0, 1.0, enzyme_width, 1);
  // CHECK: :[[@LINE+1]]:3: error: too few arguments: {{.*}} expected (double, its 2 tangents)
  __enzyme_fwddiff(square, enzyme_width, 2, 1.0, 1.0);
  // CHECK: :[[@LINE+1]]:3: error: after 'enzyme_dupv', the shadows for parameter 1 of 'square' are in memory
  __enzyme_fwddiff(square, enzyme_width, 2, enzyme_dupv, 8, 1.0, 1.0);
}
#else
void twice(double *x);
static void twiceTangent(double *x, double *dx) { *x *= 2, *dx *= 2; }
void *__enzyme_register_derivative_twice[] = {twice, twiceTangent};

void copy(double *to, const double *from);
static void copyTangent(double *to, double *dto, const double *from,
                        const double *dfrom) {
  *to = *from, *dto = *dfrom;
}
void *__enzyme_register_derivative_copy[] = {copy, copyTangent};

struct View {
  double *data;
  long size;
};

void first(const struct View *view, double *y);
static void firstTangent(const struct View *view, const struct View *dview,
                         double *y, double *dy) {
  *y = *view->data, *dy = *dview->data;
}
void *__enzyme_register_derivative_first[] = {first, firstTangent};

void negate(const struct View *view);
static void negateTangent(const struct View *view, const struct View *dview) {
  struct View copy = *view;
  *copy.data *= -1, *dview->data *= -1;
}
void *__enzyme_register_derivative_negate[] = {negate, negateTangent};

// RULES-DAG: :[[@LINE+1]]:{{.*}} rule of 'first' in vector mode
static void viewed(double *x) { first(&(struct View){x, 1}, x); }
// RULES-DAG: :[[@LINE+1]]:{{.*}} rule of 'negate' in vector mode
static void copied(double *x) { negate(&(struct View){x, 1}); }

double dweight;
__attribute__((annotate("enzyme_shadow", &dweight))) double weight;

// RULES-DAG: :[[@LINE+1]]:{{.*}} rule of 'twice' in vector mode{{.*}} both read and write argument 1
static void inPlace(double *x) { twice(x); }
// RULES-DAG: :[[@LINE+1]]:{{.*}} rule of 'copy' in vector mode{{.*}} its output may be its input
static void shifted(double *x) { copy(x, x + 1); }
// RULES-DAG: error: the global "weight" has one named shadow
static void weighted(double *x) { *x *= weight; }

void requests(double *x, double *a, double *b) {
  __enzyme_fwddiff(inPlace, enzyme_width, 2, x, a, b);
  __enzyme_fwddiff(shifted, enzyme_width, 2, x, a, b);
  __enzyme_fwddiff(viewed, enzyme_width, 2, x, a, b);
  __enzyme_fwddiff(copied, enzyme_width, 2, x, a, b);
  __enzyme_fwddiff(weighted, enzyme_width, 2, x, a, b);
}
#endif
