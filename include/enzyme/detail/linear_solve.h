// Dense LU factors, by rows, for <enzyme/fixed_point.h>.

#ifndef ENZYME_DETAIL_LINEAR_SOLVE_H
#define ENZYME_DETAIL_LINEAR_SOLVE_H

#include <stddef.h>

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

static inline void enzyme_swap_(double *a, double *b, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    double first = a[i];
    a[i] = b[i];
    b[i] = first;
  }
}

/// Replaces the n x n matrix `a` by its factors. Returns 0 if it is singular.
static inline int enzyme_factor_(double *a, size_t *pivots, size_t n) {
  for (size_t k = 0; k < n; ++k) {
    pivots[k] = k;
    for (size_t i = k + 1; i < n; ++i)
      if (__builtin_fabs(a[i * n + k]) > __builtin_fabs(a[pivots[k] * n + k]))
        pivots[k] = i;
    enzyme_swap_(&a[k * n], &a[pivots[k] * n], n);
    if (a[k * n + k] == 0)
      return 0;
    for (size_t i = k + 1; i < n; ++i) {
      double factor = a[i * n + k] /= a[k * n + k];
      // Skipping zeros makes a banded matrix cost n^2.
      if (factor != 0)
        for (size_t j = k + 1; j < n; ++j)
          a[i * n + j] -= factor * a[k * n + j];
    }
  }
  return 1;
}

/// Replaces `b` by the solution.
static inline void enzyme_solve_(const double *__restrict factors,
                                 const size_t *__restrict pivots,
                                 double *__restrict b, size_t n) {
  for (size_t i = 0; i < n; ++i) {
    enzyme_swap_(&b[i], &b[pivots[i]], 1);
    double rest = b[i];
    for (size_t j = 0; j < i; ++j)
      rest -= factors[i * n + j] * b[j];
    b[i] = rest;
  }
  for (size_t i = n; i-- > 0;) {
    double rest = b[i];
    for (size_t j = i + 1; j < n; ++j)
      rest -= factors[i * n + j] * b[j];
    b[i] = rest / factors[i * n + i];
  }
}

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // ENZYME_DETAIL_LINEAR_SOLVE_H
