// What a benchmark program defines, and what the harness offers it.
//
// Objectives are written over `real`, which is `double`. The files in
// ../baselines include a program with NO_REQUEST defined to supply the gradient
// themselves, and with REAL defined to run it on a class with overloaded
// operators. So the C programs are also valid C++.

#ifndef ENZYMEMLIR_BENCHMARKS_HARNESS_H
#define ENZYMEMLIR_BENCHMARKS_HARNESS_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef REAL
#define real REAL
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NEW_ARRAY(Type, count) new Type[count]
#define DELETE_ARRAY(array) delete[] (array)
#else
#define real double
#define NEW_ARRAY(Type, count) (Type *)malloc(sizeof(Type) * (count))
#define DELETE_ARRAY(array) free(array)
#endif

#ifdef __cplusplus
#define restrict __restrict
extern "C" {
#endif

void __enzyme_autodiff(void *, ...);
extern int enzyme_const, enzyme_dup;

enum { MostSizes = 4, Directions = 3 };

/// A function from inputs `x` to outputs `y`, and the product `dx` of `seed`
/// with its Jacobian.
struct Problem {
  int sizeCount, sizes[MostSizes];
  size_t inputs, outputs, derivatives;
  double *x, *y, *seed, *dx;
  /// A copy of `seed` for the gradient to consume.
  double *dy;
  /// What else the objective reads. It is not differentiated.
  double *constants;
  int *indices;
  void *object;
  /// Memory that a hand-written gradient keeps between calls.
  double *workspace;
  void (*printResults)(const struct Problem *);
};

//===----------------------------------------------------------------------===//
// Defined by each program. The harness calls them from another file, so no call
// can be hoisted or dropped.
//===----------------------------------------------------------------------===//

void setUp(struct Problem *p);
void objective(const struct Problem *p, const double *x, double *y);
void gradient(struct Problem *p);

//===----------------------------------------------------------------------===//
// Defined by the harness. Its arrays last until the program ends.
//===----------------------------------------------------------------------===//

/// Ends the program unless the command line gave `count` sizes.
void expectSizes(const struct Problem *p, int count, const char *names);
void *allocate(size_t count, size_t size);
/// Makes zeros for `x`, `y` and `dx`, and ones for `seed`. `dx` is as long as
/// `x`, unless `derivatives` is already set.
void allocateProblem(struct Problem *p, size_t inputs, size_t outputs);
/// Zeroes `dx` and copies `seed` to `dy`.
void resetShadows(const struct Problem *p);

int readInteger(void);
void readInto(double *values, size_t count);
double *readReals(size_t count);

/// `state` starts as any seed.
double uniform(uint64_t *state, double low, double high);
void fillUniform(uint64_t *state, double *values, size_t count, double low,
                 double high);
double *uniformReals(uint64_t *state, size_t count, double low, double high);
/// The seed of a direction along which the gradient is checked.
uint64_t directionSeed(int direction);

void printReals(const double *values, size_t count);
/// Prints `y` and `dx`.
void printEverything(const struct Problem *p);
/// Prints `seed` times `y`, and `dx` times each direction. It is the default.
void printProjections(const struct Problem *p);

#ifdef __cplusplus
}
#endif

/// For an objective that overwrites its inputs.
static inline real *copyOf(const real *values, size_t count) {
  real *copy = NEW_ARRAY(real, count);
  for (size_t i = 0; i < count; ++i)
    copy[i] = values[i];
  return copy;
}

#endif // ENZYMEMLIR_BENCHMARKS_HARNESS_H
