// Makes any function one from an array of floats to another.
//
// Its argument and result are built inside the differentiated code, where the
// plugin gives them zeroed shadows. So the function may grow, swap or overwrite
// containers, and no stale capacity or shared pointer can reach a shadow.

#ifndef ENZYME_DETAIL_FLAT_H
#define ENZYME_DETAIL_FLAT_H

#include "call.h"
#include "values.h"

namespace enzyme::detail {

template <typename Function, typename Input>
struct Signature {
  static_assert(!std::is_array_v<Input>,
                "pass a C array as a std::span or an Eigen::Map");
  static_assert(hasFloats<Owned<Input>>,
                "the input holds no float or double; write 3.0, not 3");
  using Result = ResultOf<Function, Input>;
  static_assert(!std::is_void_v<Result>,
                "the function returns nothing; return its result, or declare "
                "an output parameter with enzyme::with_output");
  static_assert(hasFloats<Result>, "the result holds no float or double");
};

template <typename Function, typename Input>
struct ScalarSignature {
  using Result = typename Signature<Function, Input>::Result;
  static_assert(isReal<Result>,
                "the function must return one float or double; for other "
                "results, use enzyme::jacobian or enzyme::vjp");
};

/// `function` on inputs with the sizes of `point`. Its results must have those
/// of `shape`.
template <typename Function, typename Input, typename Shape>
struct Flat {
  using Result = typename Signature<Function, Input>::Result;
  using In = RealOf<Owned<Input>>;
  using Out = RealOf<Result>;
  static constexpr size_t fixedInputs = fixedCount<Owned<Input>>,
                          fixedOutputs = fixedCount<Result>;

  static void run(const void *self, const In *__restrict x, Out *__restrict y) {
    const auto *flat = static_cast<const Flat *>(self);
    Result result = flat->resultAt(x);
    ShapeCheck{flat->shapeName, "the result"}(flat->shape, result);
    flatten(result, y);
  }

  Result resultAt(const In *x) const {
    if constexpr (isFlatView<Input>()) {
      return detail::evaluate(function, Ownership<Input>::viewAt(x, point));
    } else {
      Owned<Input> input = point;
      assignFloats(input, x);
      return detail::evaluate(function, lend<Input>(input));
    }
  }

  const Function &function;
  const Owned<Input> &point;
  const Shape &shape;
  const char *shapeName;
  size_t inputs = countFloats(point), outputs = countFloats(shape);
};

/// The result refers to all three arguments.
template <typename Input, typename Function, typename Shape>
Flat<Function, Input, Shape>
makeFlat(const Function &function, const Owned<Input> &point,
         const Shape &shape, const char *shapeName = "the expected output") {
  return {function, point, shape, shapeName};
}

template <typename Input, typename Function>
auto makeScalarFlat(const Function &function, const Owned<Input> &point) {
  static constexpr
      typename ScalarSignature<Function, Input>::Result anyScalar{};
  return makeFlat<Input>(function, point, anyScalar);
}

/// A result but for its floats. That takes a plain call, unless the type or a
/// given output tells all.
template <typename Input, typename Function>
auto resultShape(const Function &function, const Owned<Input> &point) {
  using Result = typename Signature<Function, Input>::Result;
  constexpr Contents contents = contentsOf<Result>();
  if constexpr (contents.isOnlyFloats && contents.isFixed) {
    Result zero;
    setZero(zero);
    return zero;
  } else {
    if constexpr (contents.isOnlyFloats && isWithOutput<Function>)
      if (countFloats(function.initial) != 0)
        return function.initial;
    Owned<Input> input = point;
    return detail::evaluate(function, lend<Input>(input));
  }
}

} // namespace enzyme::detail

#endif // ENZYME_DETAIL_FLAT_H
