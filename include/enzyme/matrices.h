// The matrices in which Jacobians and Hessians are returned.

#ifndef ENZYME_MATRICES_H
#define ENZYME_MATRICES_H

#include "detail/fail.h"

#include <algorithm>
#include <cstddef>
#include <vector>

namespace enzyme {

template <typename Real>
struct DenseMatrix {
  size_t rows = 0, cols = 0;
  /// Row by row.
  std::vector<Real> values;

  Real &operator()(size_t row, size_t col) { return values[row * cols + col]; }
  Real operator()(size_t row, size_t col) const {
    return values[row * cols + col];
  }

  /// A copy as a dense matrix of Eigen.
  template <typename Matrix>
  Matrix to() const {
    auto fits = [](int fixed, size_t size) {
      return fixed < 0 || static_cast<size_t>(fixed) == size;
    };
    if (!fits(Matrix::RowsAtCompileTime, rows) ||
        !fits(Matrix::ColsAtCompileTime, cols))
      detail::fail("a %zu by %zu matrix does not fit the type given to 'to'",
                   rows, cols);
    Matrix matrix;
    matrix.resize(rows, cols);
    for (size_t row = 0; row < rows; ++row)
      for (size_t col = 0; col < cols; ++col)
        matrix(row, col) = (*this)(row, col);
    return matrix;
  }
};

/// Compressed sparse columns, laid out like Eigen's `SparseMatrix<Real>`.
template <typename Real>
struct CompressedMatrix {
  size_t rows = 0, cols = 0;
  /// Column `j` has the entries from `starts[j]` up to `starts[j + 1]`.
  std::vector<int> starts;
  /// The row of each entry. They ascend within a column.
  std::vector<int> indices;
  std::vector<Real> values;

  /// Zero where there is no entry.
  Real operator()(size_t row, size_t col) const {
    auto end = indices.begin() + starts[col + 1];
    auto found = std::lower_bound(indices.begin() + starts[col], end,
                                  static_cast<int>(row));
    bool exists = found != end && *found == static_cast<int>(row);
    return exists ? values[found - indices.begin()] : 0;
  }

  /// A copy as a sparse matrix of Eigen.
  template <typename Matrix>
  Matrix to() const {
    struct Triplet {
      int i, j;
      Real entry;
      int row() const { return i; }
      int col() const { return j; }
      Real value() const { return entry; }
    };
    std::vector<Triplet> triplets;
    triplets.reserve(values.size());
    for (size_t col = 0; col < cols; ++col)
      for (int k = starts[col]; k < starts[col + 1]; ++k)
        triplets.push_back({indices[k], static_cast<int>(col), values[k]});
    Matrix matrix(rows, cols);
    matrix.setFromTriplets(triplets.begin(), triplets.end());
    return matrix;
  }
};

} // namespace enzyme

#endif // ENZYME_MATRICES_H
