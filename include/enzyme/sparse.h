// Sparse Jacobians and Hessians from a given pattern, with one forward
// direction for each colour. See docs/jacobians.md. It needs C++17.

#ifndef ENZYME_SPARSE_H
#define ENZYME_SPARSE_H

#include "derivatives.h"
#include "sparsity.h"

#include <limits>

namespace enzyme {
namespace detail {

/// The float of the largest magnitude that it has been shown, NaN apart.
struct Largest {
  template <typename Real>
  void among(const Real *floats, size_t count) {
    for (size_t i = 0; i < count; ++i)
      if (double each = floats[i] < 0 ? -floats[i] : floats[i]; each > size)
        *this = {each, i};
  }
  double size = 0;
  size_t index = 0;
};

/// Moves one colour's entries from the sum of its columns to `matrix`.
template <typename Real, typename Entry>
void takeColumns(const std::vector<int> &columns, Real *sum,
                 CompressedMatrix<Entry> &matrix) {
  for (int col : columns)
    for (int k = matrix.starts[col]; k < matrix.starts[col + 1]; ++k)
      matrix.values[k] = std::exchange(sum[matrix.indices[k]], 0);
}

/// What no entry has taken shows that one is missing, unless it is as small as
/// the rounding error of terms that cancel.
template <typename Real>
void checkLeftover(Largest leftover, const std::vector<Real> &values) {
  Largest entry;
  entry.among(values.data(), values.size());
  if (leftover.size > 1024 * std::numeric_limits<Real>::epsilon() * entry.size)
    fail("the pattern lacks an entry in row %zu", leftover.index);
}

template <size_t width, typename Flat>
auto sparseJacobian(const Flat &flat, const Sparsity &pattern) {
  if (pattern.rows() != flat.outputs || pattern.cols() != flat.inputs)
    fail("the pattern is %zu by %zu, but the matrix is %zu by %zu",
         pattern.rows(), pattern.cols(), flat.outputs, flat.inputs);
  CompressedMatrix<EntryOf<Flat>> matrix{
      pattern.rows(), pattern.cols(), pattern.starts(), pattern.indices(), {}};
  matrix.values.resize(matrix.indices.size());
  Largest leftover;
  sweepAll<Forward, width>(
      flat, pattern.colours(),
      [&](size_t colour, auto *seed) {
        for (int col : pattern.columnsOf(colour))
          seed[col] = 1;
      },
      [&](size_t colour, auto *sum) {
        takeColumns(pattern.columnsOf(colour), sum, matrix);
        leftover.among(sum, flat.outputs);
      });
  checkLeftover(leftover, matrix.values);
  return matrix;
}

} // namespace detail

// NOLINTBEGIN(readability-identifier-naming): like the standard library's.

/// The entries of the Jacobian in `pattern`. One run of `f` gives `width`
/// colours.
template <size_t width = automatic, typename Function, typename Input>
auto sparse_jacobian(const Function &f, const Input &x,
                     const Sparsity &pattern) {
  const auto &point = detail::own(x);
  auto shape = detail::resultShape<Input>(f, point);
  return detail::sparseJacobian<width>(detail::makeFlat<Input>(f, point, shape),
                                       pattern);
}

/// The entries of the Hessian in `pattern`, which has both triangles.
template <size_t width = automatic, typename Function, typename Input>
auto sparse_hessian(const Function &f, const Input &x,
                    const Sparsity &pattern) {
  const auto &point = detail::own(x);
  return detail::sparseJacobian<width>(
      detail::gradientOf(detail::makeScalarFlat<Input>(f, point)), pattern);
}

// NOLINTEND(readability-identifier-naming)

} // namespace enzyme

#endif // ENZYME_SPARSE_H
