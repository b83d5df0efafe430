// Differentiates a flat function along many directions, a chunk at a time.

#ifndef ENZYME_DETAIL_SWEEPS_H
#define ENZYME_DETAIL_SWEEPS_H

#include "../enzyme.h"
#include "values.h"

namespace enzyme {

struct Forward {};
struct Reverse {};

/// As a width: choose one that suits the type of the input or the result.
constexpr size_t automatic = 0;

namespace detail {

/// A known number of directions is spread evenly over the fewest chunks.
constexpr size_t chooseWidth(size_t requested, size_t fixedDirections) {
  constexpr size_t usual = 8;
  if (requested != automatic)
    return requested;
  if (fixedDirections == 0)
    return usual;
  size_t chunks = (fixedDirections + usual - 1) / usual;
  return (fixedDirections + chunks - 1) / chunks;
}

/// `count` zeros, on the stack if `fixed` says that they are few.
template <typename Real, size_t fixed>
auto zeros(size_t count) {
  if constexpr (fixed > 0 && fixed <= 512)
    return std::array<Real, fixed>{};
  else
    return std::vector<Real>(count);
}

/// One request. The `width` shadows of `x` lie in a row, as do those of `y`.
template <typename Mode, size_t width, typename Flat, typename In, typename Out>
void sweep(const Flat &flat, const In *x, In *dx, Out *y, Out *dy) {
  // An entry point has no definition, so it cannot take a lambda's type.
  const void *self = &flat;
  size_t xStride = flat.inputs * sizeof(In);
  size_t yStride = flat.outputs * sizeof(Out);
  if constexpr (std::is_same_v<Mode, Forward>)
    __enzyme_fwddiff<void>(&Flat::run, &enzyme_width, width, &enzyme_const,
                           self, &enzyme_dupv, xStride, x, dx, &enzyme_dupv,
                           yStride, y, dy);
  else
    __enzyme_autodiff<void>(&Flat::run, &enzyme_width, width, &enzyme_const,
                            self, &enzyme_dupv, xStride, x, dx, &enzyme_dupv,
                            yStride, y, dy);
}

/// For each `k` below `count`, `seed(k, zeros)` writes a direction and
/// `collect(k, floats)` gets the derivative along it. Returns the flat result.
template <typename Mode, size_t requestedWidth, typename Flat, typename Seed,
          typename Collect>
auto sweepAll(const Flat &flat, size_t count, Seed seed, Collect collect) {
  constexpr bool isForward = std::is_same_v<Mode, Forward>;
  static_assert(isForward || std::is_same_v<Mode, Reverse>,
                "the mode is enzyme::Forward or enzyme::Reverse");
  constexpr size_t width = chooseWidth(
      requestedWidth, isForward ? Flat::fixedInputs : Flat::fixedOutputs);
  size_t n = flat.inputs, m = flat.outputs;
  auto x = zeros<typename Flat::In, Flat::fixedInputs>(n);
  auto y = zeros<typename Flat::Out, Flat::fixedOutputs>(m);
  auto dx = zeros<typename Flat::In, width * Flat::fixedInputs>(width * n);
  auto dy = zeros<typename Flat::Out, width * Flat::fixedOutputs>(width * m);
  flatten(flat.point, x.data());
  auto lane = [&](auto ofInput, size_t index) {
    if constexpr (decltype(ofInput)::value)
      return dx.data() + index * n;
    else
      return dy.data() + index * m;
  };
  for (size_t first = 0;; first += width) {
    size_t used = std::min(width, count - first);
    for (size_t k = 0; k < used; ++k)
      seed(first + k, lane(std::bool_constant<isForward>(), k));
    sweep<Mode, width>(flat, x.data(), dx.data(), y.data(), dy.data());
    for (size_t k = 0; k < used; ++k)
      collect(first + k, lane(std::bool_constant<!isForward>(), k));
    if (first + used == count)
      return y;
    std::fill(dx.begin(), dx.end(), 0);
    std::fill(dy.begin(), dy.end(), 0);
  }
}

/// The flat result, and in a copy of `shape` the derivative along `direction`.
template <typename Mode, typename Flat, typename Direction, typename Shape>
auto sweepOnce(const Flat &flat, const Direction &direction, Shape shape) {
  auto y = sweepAll<Mode, 1>(
      flat, 1, [&](size_t, auto *seed) { flatten(direction, seed); },
      [&](size_t, const auto *floats) { assignFloats(shape, floats); });
  return std::pair(std::move(y), std::move(shape));
}

/// The gradient of a flat function with one output, as another flat function.
template <typename Flat>
struct FlatGradient {
  using In = typename Flat::In;
  using Out = In;
  static constexpr size_t fixedInputs = Flat::fixedInputs,
                          fixedOutputs = fixedInputs;

  static void run(const void *self, const In *__restrict x,
                  Out *__restrict gradient) {
    const Flat &flat = static_cast<const FlatGradient *>(self)->inner;
    for (size_t i = 0; i < flat.inputs; ++i)
      gradient[i] = 0;
    typename Flat::Out value, seed = 1;
    sweep<Reverse, 1>(flat, x, gradient, &value, &seed);
  }

  Flat inner;
  decltype(Flat::point) point = inner.point;
  size_t inputs = inner.inputs, outputs = inputs;
};

/// The slope of a flat function with one output along a fixed direction.
template <typename Flat>
struct FlatSlope {
  using In = typename Flat::In;
  using Out = typename Flat::Out;
  static constexpr size_t fixedInputs = Flat::fixedInputs, fixedOutputs = 1;

  static void run(const void *self, const In *__restrict x,
                  Out *__restrict slope) {
    const FlatSlope &along = *static_cast<const FlatSlope *>(self);
    Out value;
    sweep<Forward, 1>(along.inner, x, along.direction, &value, slope);
  }

  Flat inner;
  In *direction;
  decltype(Flat::point) point = inner.point;
  size_t inputs = inner.inputs, outputs = 1;
};

/// The Hessian of a flat function with one output times `direction`, in a copy
/// of `shape`.
template <typename Flat, typename Direction, typename Shape>
Shape multiplyByHessian(const Flat &flat, const Direction &direction,
                        const Shape &shape) {
  auto floats = zeros<typename Flat::In, Flat::fixedInputs>(flat.inputs);
  flatten(direction, floats.data());
  return sweepOnce<Reverse>(FlatSlope<Flat>{flat, floats.data()},
                            typename Flat::Out(1), shape)
      .second;
}

template <typename Flat>
FlatGradient<Flat> gradientOf(const Flat &flat) {
  return {flat};
}

} // namespace detail
} // namespace enzyme

#endif // ENZYME_DETAIL_SWEEPS_H
