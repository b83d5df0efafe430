// The derivative of a solver from the equations that it solves, for C and C++.
//
// The solver runs as inactive code, and so does the factorization of J, the
// Jacobian of the residual r at the solution. What is differentiated is a
// Newton step x -= J^-1 r(x) whose value is taken out, so that it moves only
// the derivatives of x. Each such step makes one more order of them exact.

#ifndef ENZYME_FIXED_POINT_H
#define ENZYME_FIXED_POINT_H

#include "detail/linear_solve.h"
#include "enzyme.h"

#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

#ifdef __cplusplus
extern "C"
#endif
    void __enzyme_fwddiff_residual(void *, ...);

ENZYME_INACTIVE __attribute__((noreturn)) static inline void
enzyme_refuse_solver_(const char *name, const char *problem) {
  fprintf(stderr, "EnzymeMLIR: cannot differentiate the solver '%s': %s\n",
          name, problem);
  abort();
}

/// Inlined, so that each call is an allocation of its own to the analyses.
__attribute__((always_inline)) static inline void *
enzyme_solver_memory_(const char *name, size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory)
    enzyme_refuse_solver_(name, "out of memory for its dense Jacobian");
  return memory;
}

ENZYME_INACTIVE __attribute__((const)) static inline double
enzyme_value_of_(double x) {
  return x;
}

/// Factors J, and makes sure that a Newton step from `residual`, which it
/// overwrites, is small beside `scale`, the size of the solution.
static inline void enzyme_factor_at_zero_(const char *name, double *matrix,
                                          size_t *pivots, double *residual,
                                          size_t n, double scale) {
  if (!enzyme_factor_(matrix, pivots, n))
    enzyme_refuse_solver_(name, "the Jacobian of its residual is singular, so "
                                "the equations do not determine the solution");
  enzyme_solve_(matrix, pivots, residual, n);
  for (size_t i = 0; i < n; ++i)
    if (!(__builtin_fabs(residual[i]) <= 0.01 * scale))
      enzyme_refuse_solver_(name,
                            "its result is not a zero of its residual; let "
                            "it converge, or check the residual");
}

#define ENZYME_LIST_(...) __VA_ARGS__

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations.

/// Solves in place. Puts a copy of the solution in `found`, and factors J
/// there. The first run of the residual has no direction: it measures what the
/// named shadows of globals add to each of the others.
#define ENZYME_LINEARIZE_(name, Real, solver, residual, parameters, arguments) \
  ENZYME_INACTIVE static void name##_linearize(                                \
      Real *_x, Real *_found, double *_matrix, size_t *_pivots, size_t _n,     \
      ENZYME_LIST_ parameters) {                                               \
    Real *_r = (Real *)enzyme_solver_memory_(#solver, _n, 4 * sizeof(Real));   \
    Real *_dr = _r + _n, *_dx = _dr + _n, *_offset = _dx + _n;                 \
    double *_rest =                                                            \
        (double *)enzyme_solver_memory_(#solver, _n, sizeof(double));          \
    double _scale = 1;                                                         \
    solver(_x, _n, ENZYME_LIST_ arguments);                                    \
    for (size_t _run = 0; _run <= _n; ++_run) {                                \
      for (size_t _i = 0; _i < _n; ++_i) {                                     \
        _r[_i] = _dr[_i] = 0;                                                  \
        _dx[_i] = _i + 1 == _run;                                              \
      }                                                                        \
      __enzyme_fwddiff_residual((void *)residual, enzyme_dup, _r, _x,          \
                                enzyme_const, _n, ENZYME_LIST_ arguments,      \
                                enzyme_interleave, _run ? _dr : _offset, _dx); \
      for (size_t _i = 0; _run && _i < _n; ++_i)                               \
        _matrix[_i * _n + _run - 1] = _dr[_i] - _offset[_i];                   \
    }                                                                          \
    for (size_t _i = 0; _i < _n; ++_i) {                                       \
      _found[_i] = _x[_i];                                                     \
      _rest[_i] = _r[_i];                                                      \
      _scale = __builtin_fmax(_scale, __builtin_fabs(_x[_i]));                 \
    }                                                                          \
    enzyme_factor_at_zero_(#solver, _matrix, _pivots, _rest, _n, _scale);      \
    free(_rest);                                                               \
    free(_r);                                                                  \
  }

/// At file scope: defines `void name(Real *x, size_t n, parameters...)`, which
/// calls `solver(x, n, arguments...)`. Its derivative is that of a zero of
/// `residual(r, x, n, arguments...)`. Both lists are in parentheses.
#define ENZYME_FIXED_POINT(name, Real, solver, residual, parameters,           \
                           arguments)                                          \
  ENZYME_LINEARIZE_(name, Real, solver, residual, parameters, arguments)       \
  ENZYME_INACTIVE static void name##_plain(Real *_x, size_t _n,                \
                                           ENZYME_LIST_ parameters) {          \
    solver(_x, _n, ENZYME_LIST_ arguments);                                    \
  }                                                                            \
  static void name(Real *_x, size_t _n, ENZYME_LIST_ parameters) {             \
    size_t _order = __enzyme_iter(0, 1);                                       \
    if (_order == 0 || _n == 0) {                                              \
      name##_plain(_x, _n, ENZYME_LIST_ arguments);                            \
      return;                                                                  \
    }                                                                          \
    Real *_found = (Real *)enzyme_solver_memory_(#solver, _n, sizeof(Real));   \
    double *_matrix =                                                          \
        (double *)enzyme_solver_memory_(#solver, _n, _n * sizeof(double));     \
    size_t *_pivots =                                                          \
        (size_t *)enzyme_solver_memory_(#solver, _n, sizeof(_n));              \
    Real *_r = (Real *)enzyme_solver_memory_(#solver, _n, sizeof(Real));       \
    double *_step =                                                            \
        (double *)enzyme_solver_memory_(#solver, _n, sizeof(double));          \
    name##_linearize(_x, _found, _matrix, _pivots, _n,                         \
                     ENZYME_LIST_ arguments);                                  \
    for (size_t _i = 0; _i < _n; ++_i)                                         \
      _x[_i] = _found[_i];                                                     \
    for (; _order > 0; --_order) {                                             \
      residual(_r, _x, _n, ENZYME_LIST_ arguments);                            \
      for (size_t _i = 0; _i < _n; ++_i) {                                     \
        _step[_i] = _r[_i] - enzyme_value_of_(_r[_i]);                         \
        _r[_i] = 0;                                                            \
      }                                                                        \
      enzyme_solve_(_matrix, _pivots, _step, _n);                              \
      for (size_t _i = 0; _i < _n; ++_i)                                       \
        _x[_i] -= (Real)_step[_i];                                             \
    }                                                                          \
    free(_step);                                                               \
    free(_r);                                                                  \
    free(_pivots);                                                             \
    free(_matrix);                                                             \
    free(_found);                                                              \
  }

// NOLINTEND(bugprone-macro-parentheses)

#ifdef __cplusplus
namespace enzyme {
namespace detail {

template <typename Real, typename Solver, typename Residual>
struct FixedPoint {
  static void fixed_point(Real *x, size_t, Solver *solver, Residual *) {
    (*solver)(x);
  }
  static void evaluate(Real *r, const Real *x, size_t, Solver *,
                       Residual *residual) {
    (*residual)(r, x);
  }
  ENZYME_FIXED_POINT(run, Real, fixed_point, evaluate,
                     (Solver * solver, Residual *residual), (solver, residual))
};

} // namespace detail

/// Calls `solver(x)`. The derivative of the `n` values at `x` is that of a zero
/// of `residual(r, x)`, in whatever that captures.
template <typename Real, typename Solver, typename Residual>
void fixed_point(Real *x, size_t n, Solver solver, Residual residual) {
  detail::FixedPoint<Real, Solver, Residual>::run(x, n, &solver, &residual);
}

} // namespace enzyme
#endif

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // ENZYME_FIXED_POINT_H
