// Gradients, Jacobians, Hessians and their products with vectors, for functions
// of floats and containers. See docs/jacobians.md. It needs C++17.

#ifndef ENZYME_DERIVATIVES_H
#define ENZYME_DERIVATIVES_H

#include "detail/direct.h"
#include "detail/flat.h"
#include "detail/sweeps.h"
#include "matrices.h"

namespace enzyme {
namespace detail {

template <typename Flat>
using EntryOf = std::common_type_t<typename Flat::In, typename Flat::Out>;

/// The flat result and the Jacobian.
template <typename Mode, size_t width, typename Flat>
auto denseJacobian(const Flat &flat) {
  constexpr bool byColumn = std::is_same_v<Mode, Forward>;
  size_t rows = flat.outputs, cols = flat.inputs;
  DenseMatrix<EntryOf<Flat>> matrix{rows, cols, {}};
  matrix.values.resize(rows * cols);
  auto y = sweepAll<Mode, width>(
      flat, byColumn ? cols : rows, [](size_t k, auto *seed) { seed[k] = 1; },
      [&](size_t k, const auto *line) {
        for (size_t i = 0; i < (byColumn ? rows : cols); ++i)
          (byColumn ? matrix(i, k) : matrix(k, i)) = line[i];
      });
  return std::pair(std::move(y), std::move(matrix));
}

} // namespace detail

// NOLINTBEGIN(readability-identifier-naming): like the standard library's.

/// Turns `void f(x, y)` into a function of `x` that returns `y`. Each run
/// writes to a new copy of `initial`.
template <typename Function, typename Output>
detail::WithOutput<Function, Output> with_output(Function f,
                                                 const Output &initial) {
  return {std::move(f), detail::own(initial)};
}

/// The pair of `f(x)`, which is one float, and its gradient, shaped like `x`.
template <typename Function, typename Input>
auto value_and_gradient(const Function &f, const Input &x) {
  if constexpr (detail::isDirect<Function, Input>()) {
    return detail::Direct<Function, Input>::valueAndGradient(f, x);
  } else {
    const auto &point = detail::own(x);
    auto [y, slopes] = detail::sweepOnce<Reverse>(
        detail::makeScalarFlat<Input>(f, point), 1.0, point);
    return std::pair(y[0], std::move(slopes));
  }
}

template <typename Function, typename Input>
auto gradient(const Function &f, const Input &x) {
  return enzyme::value_and_gradient(f, x).second;
}

/// The pair of `f(x)` and its derivative along `direction`, shaped alike.
template <typename Function, typename Input,
          typename Direction = detail::Owned<Input>>
auto value_and_jvp(const Function &f, const Input &x,
                   const Direction &direction) {
  const auto &point = detail::own(x);
  const auto &tangent = detail::own(direction);
  detail::ShapeCheck{"the direction", "the input"}(tangent, point);
  auto value = detail::resultShape<Input>(f, point);
  auto [y, product] = detail::sweepOnce<Forward>(
      detail::makeFlat<Input>(f, point, value), tangent, value);
  detail::assignFloats(value, y.data());
  return std::pair(std::move(value), std::move(product));
}

/// The Jacobian times `direction`, shaped like `f(x)`.
template <typename Function, typename Input,
          typename Direction = detail::Owned<Input>>
auto jvp(const Function &f, const Input &x, const Direction &direction) {
  return enzyme::value_and_jvp(f, x, direction).second;
}

/// `seed`, which is shaped like `f(x)`, times the Jacobian, shaped like `x`.
template <typename Function, typename Input,
          typename Seed = detail::ResultOf<Function, Input>>
auto vjp(const Function &f, const Input &x, const Seed &seed) {
  const auto &point = detail::own(x);
  const auto &weights = detail::own(seed);
  auto flat = detail::makeFlat<Input>(f, point, weights, "the seed");
  return detail::sweepOnce<Reverse>(flat, weights, point).second;
}

/// The pair of `f(x)` and its Jacobian. One run of `f` gives `width` columns in
/// forward mode, or as many rows in reverse mode.
template <typename Mode = Forward, size_t width = automatic, typename Function,
          typename Input>
auto value_and_jacobian(const Function &f, const Input &x) {
  const auto &point = detail::own(x);
  auto value = detail::resultShape<Input>(f, point);
  auto [y, matrix] = detail::denseJacobian<Mode, width>(
      detail::makeFlat<Input>(f, point, value));
  detail::assignFloats(value, y.data());
  return std::pair(std::move(value), std::move(matrix));
}

/// A row for each float of `f(x)`, and a column for each float of `x`.
template <typename Mode = Forward, size_t width = automatic, typename Function,
          typename Input>
auto jacobian(const Function &f, const Input &x) {
  return enzyme::value_and_jacobian<Mode, width>(f, x).second;
}

/// The Hessian times `direction`, shaped like `x`. Reverse mode is outermost,
/// since an inner tape misses most optimizations.
template <typename Function, typename Input,
          typename Direction = detail::Owned<Input>>
auto hvp(const Function &f, const Input &x, const Direction &direction) {
  const auto &point = detail::own(x);
  const auto &tangent = detail::own(direction);
  detail::ShapeCheck{"the direction", "the input"}(tangent, point);
  if constexpr (detail::isDirect<Function, Input>() &&
                std::is_same_v<detail::Owned<Direction>,
                               detail::Owned<Input>>) {
    return detail::Direct<Function, Input>::hvp(f, x, tangent);
  } else {
    return detail::multiplyByHessian(detail::makeScalarFlat<Input>(f, point),
                                     tangent, point);
  }
}

/// The Jacobian, in `Mode`, of the gradient.
template <typename Mode = Forward, size_t width = automatic, typename Function,
          typename Input>
auto hessian(const Function &f, const Input &x) {
  const auto &point = detail::own(x);
  auto flat = detail::gradientOf(detail::makeScalarFlat<Input>(f, point));
  return detail::denseJacobian<Mode, width>(flat).second;
}

// NOLINTEND(readability-identifier-naming)

} // namespace enzyme

#endif // ENZYME_DERIVATIVES_H
