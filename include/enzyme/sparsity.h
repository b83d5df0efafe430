// A sparsity pattern, with its columns in groups that share no row.

#ifndef ENZYME_SPARSITY_H
#define ENZYME_SPARSITY_H

#include "detail/fail.h"

#include <algorithm>
#include <climits>
#include <numeric>
#include <utility>
#include <vector>

namespace enzyme {

/// Where a matrix may be other than zero. The columns of one colour share no
/// row, so one direction finds them all.
class Sparsity {
public:
  /// A row and a column.
  using Entry = std::pair<size_t, size_t>;

  /// The entries may come in any order, and more than once.
  Sparsity(size_t rows, size_t cols, std::vector<Entry> entries)
      : rowCount(rows) {
    validate(rows, cols, entries);
    std::sort(entries.begin(), entries.end());
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    Lists byRow = compress(rows, entries);
    for (Entry &entry : entries)
      std::swap(entry.first, entry.second);
    byColumn = compress(cols, entries);
    colourColumns(byRow);
  }

  /// The stored entries of a sparse matrix of Eigen.
  template <typename Matrix, typename = typename Matrix::InnerIterator>
  explicit Sparsity(const Matrix &matrix)
      : Sparsity(matrix.rows(), matrix.cols(), entriesOf(matrix)) {}

  size_t rows() const { return rowCount; }
  size_t cols() const { return byColumn.starts.size() - 1; }
  size_t colours() const { return groups.size(); }
  const std::vector<int> &columnsOf(size_t colour) const {
    return groups[colour];
  }

  /// The pattern, as in a `CompressedMatrix`.
  const std::vector<int> &starts() const { return byColumn.starts; }
  const std::vector<int> &indices() const { return byColumn.items; }

private:
  /// List `i` has the items from `starts[i]` up to `starts[i + 1]`.
  struct Lists {
    std::vector<int> starts, items;
    int length(int list) const { return starts[list + 1] - starts[list]; }
  };
  using Groups = std::vector<std::vector<int>>;

  template <typename Matrix>
  static std::vector<Entry> entriesOf(const Matrix &matrix) {
    std::vector<Entry> entries;
    for (ptrdiff_t outer = 0; outer < matrix.outerSize(); ++outer)
      for (typename Matrix::InnerIterator it(matrix, outer); it; ++it)
        entries.emplace_back(it.row(), it.col());
    return entries;
  }

  static void validate(size_t rows, size_t cols,
                       const std::vector<Entry> &entries) {
    if (std::max({rows, cols, entries.size()}) >= INT_MAX)
      detail::fail("a pattern's rows, columns and entries must fit an int");
    for (auto [row, col] : entries)
      if (row >= rows || col >= cols)
        detail::fail("the entry (%zu, %zu) is outside the %zu by %zu pattern",
                     row, col, rows, cols);
  }

  /// Lists the second of each pair under its first, and keeps their order.
  static Lists compress(size_t count, const std::vector<Entry> &pairs) {
    Lists lists{std::vector<int>(count + 1), std::vector<int>(pairs.size())};
    for (const Entry &pair : pairs)
      ++lists.starts[pair.first + 1];
    std::partial_sum(lists.starts.begin(), lists.starts.end(),
                     lists.starts.begin());
    std::vector<int> next = lists.starts;
    for (auto [list, item] : pairs)
      lists.items[next[list]++] = static_cast<int>(item);
    return lists;
  }

  /// The natural order is best for bands, and fullest first for much else.
  void colourColumns(const Lists &byRow) {
    std::vector<int> order;
    for (int col = 0; col < static_cast<int>(cols()); ++col)
      if (byColumn.length(col) > 0)
        order.push_back(col);
    groups = colourInOrder(order, byRow);
    std::sort(order.begin(), order.end(), [&](int a, int b) {
      return std::pair(byColumn.length(b), a) <
             std::pair(byColumn.length(a), b);
    });
    Groups other = colourInOrder(order, byRow);
    if (other.size() < groups.size())
      groups = std::move(other);
  }

  /// Gives each column the first colour that none of its rows has yet.
  Groups colourInOrder(const std::vector<int> &order,
                       const Lists &byRow) const {
    Groups result;
    std::vector<int> colourOf(cols(), -1), barredFor(cols(), -1);
    for (int col : order) {
      for (int k = starts()[col]; k < starts()[col + 1]; ++k) {
        int row = indices()[k];
        for (int l = byRow.starts[row]; l < byRow.starts[row + 1]; ++l)
          if (int taken = colourOf[byRow.items[l]]; taken >= 0)
            barredFor[taken] = col;
      }
      size_t colour = 0;
      while (barredFor[colour] == col)
        ++colour;
      if (colour == result.size())
        result.emplace_back();
      result[colour].push_back(col);
      colourOf[col] = static_cast<int>(colour);
    }
    return result;
  }

  size_t rowCount;
  Lists byColumn;
  Groups groups;
};

} // namespace enzyme

#endif // ENZYME_SPARSITY_H
