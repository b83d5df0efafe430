// Colourings, and the sparse Jacobians and Hessians that they give.
// RUN: %check-c --skip O0 --skip O1 --skip O2 --skip O3 --skip unplanned \
// RUN:   --skip unoptimized %s -- -Werror -lstdc++

#include "Inputs/expect.h"

#include "../../include/enzyme/enzyme"

#include <cmath>
#include <set>

using enzyme::Sparsity;
using Vector = std::vector<double>;
using Entries = std::vector<Sparsity::Entry>;

static Sparsity band(size_t n, size_t reach) {
  Entries entries;
  for (size_t i = 0; i < n; ++i)
    for (size_t j = i - std::min(i, reach); j <= i + reach && j < n; ++j)
      entries.emplace_back(i, j);
  return {n, n, entries};
}

static Vector ramp(size_t n, double step) {
  Vector x(n);
  for (size_t i = 0; i < n; ++i)
    x[i] = 1 + step * i;
  return x;
}

static void stencil(const Vector &x, Vector &y) {
  for (size_t i = 0; i < x.size(); ++i)
    y[i] = std::sin(x[i]) + (i > 0 ? x[i - 1] * x[i - 1] : 0) +
           (i + 1 < x.size() ? 3 * x[i + 1] : 0);
}

static void tridiagonal() {
  constexpr size_t n = 20;
  Sparsity pattern = band(n, 1);
  EXPECT(pattern.colours(), 3);
  auto f = enzyme::with_output(stencil, Vector(n));
  for (double step : {0.1, -0.3}) {
    Vector x = ramp(n, step);
    auto matrix = enzyme::sparse_jacobian<2>(f, x, pattern);
    EXPECT(matrix.values.size(), 3 * n - 2);
    for (size_t i = 0; i < n; ++i)
      for (size_t j = 0; j < n; ++j)
        EXPECT(matrix(i, j), (j == i) * std::cos(x[j]) +
                                 (j + 1 == i) * 2 * x[j] + (j == i + 1) * 3);
  }
  expectFailure("the pattern is 4 by 4, but the matrix is 20 by 20",
                [&] { enzyme::sparse_jacobian<2>(f, ramp(n, 1), band(4, 1)); });
}

static void givenEntries() {
  auto f = [](const std::array<double, 4> &x) {
    return std::array{x[0] * x[1], 5 * x[2] + x[3], x[1] * x[1]};
  };
  std::array x{2.0, 3.0, 4.0, 5.0};
  // Out of order, with a repeat, and with no entry in the last column.
  Sparsity pattern(3, 4, {{2, 1}, {0, 1}, {1, 2}, {0, 0}, {2, 1}});
  auto matrix = enzyme::sparse_jacobian(f, x, pattern);
  expectRow(matrix.starts, {0, 1, 3, 4, 4});
  expectRow(matrix.indices, {0, 0, 2, 1});
  expectRow(matrix.values, {3, 2, 6, 5});
  expectRow(enzyme::sparse_jacobian(f, x, {3, 4, {}}).starts, {0, 0, 0, 0, 0});
  expectFailure("the pattern lacks an entry in row 2", [&] {
    enzyme::sparse_jacobian(f, x, {3, 4, {{0, 0}, {0, 1}, {1, 2}}});
  });
  expectFailure("the entry (3, 0) is outside the 3 by 4 pattern",
                [] { return Sparsity(3, 4, {{3, 0}}); });
}

static void hessian() {
  auto f = [](const Vector &x) {
    double sum = 0;
    for (size_t i = 1; i < x.size(); ++i)
      sum += x[i - 1] * x[i] * x[i];
    return sum;
  };
  expectMatrix(enzyme::sparse_hessian<3>(f, ramp(4, 1), band(4, 1)),
               {{0, 4, 0, 0}, {4, 2, 6, 0}, {0, 6, 4, 8}, {0, 0, 8, 6}});
}

/// No row has two columns of one colour, and each entry has a colour.
static void scatteredPattern() {
  Entries entries;
  for (size_t k = 0; k < 300; ++k)
    entries.emplace_back(k * k * 7 % 61, k * 13 % 97);
  Sparsity pattern(61, 97, entries);
  size_t coloured = 0;
  for (size_t colour = 0; colour < pattern.colours(); ++colour) {
    std::vector<int> uses(pattern.rows());
    for (int col : pattern.columnsOf(colour))
      for (int k = pattern.starts()[col]; k < pattern.starts()[col + 1]; ++k) {
        EXPECT(++uses[pattern.indices()[k]], 1);
        ++coloured;
      }
  }
  EXPECT(coloured, std::set(entries.begin(), entries.end()).size());
}

/// The columns form the path 0, 2, 3, 1, which needs 3 colours in their order.
static void betterOrder() {
  Sparsity path(3, 4, {{0, 0}, {0, 2}, {1, 2}, {1, 3}, {2, 3}, {2, 1}});
  EXPECT(path.colours(), 2);
}

int main() {
  tridiagonal();
  givenEntries();
  hessian();
  scatteredPattern();
  betterOrder();
}
