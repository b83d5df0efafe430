// Checks for executed tests. A failed check prints its line and goes on; the
// program then exits with status 1, as it does if it checked nothing.

#ifndef ENZYMEMLIR_INTEGRATION_CHECK_H
#define ENZYMEMLIR_INTEGRATION_CHECK_H

#ifdef __cplusplus
extern "C" {
#endif

struct Dual {
  double value, tangent;
};

enum { VectorWidth = 3 };

struct Duals {
  double value, tangents[VectorWidth];
};

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
struct Dual __enzyme_fwddiff_dual(void *, ...);
struct Duals __enzyme_fwddiff_duals(void *, ...);
extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return,
    enzyme_width;

#define NOINLINE __attribute__((noinline))

/// Returns its argument, which the optimizer cannot know.
double opaque(double value);
int opaqueInt(int value);

/// Compares with a closed form. The tolerance is relative to the expected
/// value, or absolute below 1. NaN never passes.
#define EXPECT_NEAR(actual, expected, tolerance)                               \
  expectNear(__LINE__, #actual, actual, expected, tolerance)
#define EXPECT(actual, expected) EXPECT_NEAR(actual, expected, 1e-12)

/// Checks the derivative of `double f(double)` at `x` in both modes.
#define EXPECT_SLOPE(f, x, expected)                                           \
  do {                                                                         \
    EXPECT(__enzyme_autodiff(f, opaque(x)), expected);                         \
    EXPECT(__enzyme_fwddiff(f, opaque(x), 1.0), expected);                     \
  } while (0)

/// Checks `double f(double *x, int n)`, which may overwrite `x`, at a fixed
/// point of `n` distinct values between 0.25 and 1.5 in magnitude. Both modes
/// must agree with finite differences on the result and the final `x`, and
/// must leave the same result and `x` as a plain call. If CHECK_VECTOR is
/// defined, the requests are in vector mode.
#define CHECK_DERIVATIVES(f, n) CHECK_DERIVATIVES_FROM(f, 0, n)

/// The same, at the given point.
#define CHECK_DERIVATIVES_AT(f, ...)                                           \
  do {                                                                         \
    const double point[] = {__VA_ARGS__};                                      \
    CHECK_DERIVATIVES_FROM(f, point, sizeof(point) / sizeof(double));          \
  } while (0)

// The rest implements the macros.

#ifdef CHECK_VECTOR
#define PROBE_WIDTH VectorWidth
#define PROBE_ARGUMENTS(p)                                                     \
  enzyme_width, PROBE_WIDTH, (p)->x, (p)->dx[0], (p)->dx[1], (p)->dx[2], (p)->n
#else
#define PROBE_WIDTH 1
#define PROBE_ARGUMENTS(p) (p)->x, (p)->dx[0], (p)->n
#endif

#define CHECK_DERIVATIVES_FROM(f, point, size)                                 \
  do {                                                                         \
    struct Probe *p = beginProbe(__LINE__, #f, f, point, size, PROBE_WIDTH);   \
    checkReverse(p, __enzyme_autodiff((void *)(f), enzyme_primal_return,       \
                                      PROBE_ARGUMENTS(p)));                    \
    while (nextDirection(p))                                                   \
      checkForward(p,                                                          \
                   __enzyme_fwddiff_duals((void *)(f), enzyme_primal_return,   \
                                          PROBE_ARGUMENTS(p)));                \
    endProbe(p);                                                               \
  } while (0)

/// The arguments of the next request.
struct Probe {
  double *x, *dx[VectorWidth];
  int n;
};

void expectNear(int line, const char *what, double actual, double expected,
                double tolerance);
struct Probe *beginProbe(int line, const char *name, double (*f)(double *, int),
                         const double *point, int n, int width);
void checkReverse(struct Probe *probe, double result);
int nextDirection(struct Probe *probe);
void checkForward(struct Probe *probe, struct Duals result);
void endProbe(struct Probe *probe);

#ifdef __cplusplus
}
#endif

#endif // ENZYMEMLIR_INTEGRATION_CHECK_H
