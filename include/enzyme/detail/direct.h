// Gradients of functions that only read an input of only floats. A zeroed copy
// of that input is then a safe shadow, which saves the copies of a `Flat`.

#ifndef ENZYME_DETAIL_DIRECT_H
#define ENZYME_DETAIL_DIRECT_H

#include "../enzyme.h"
#include "flat.h"

#include <memory>

namespace enzyme::detail {

template <typename Function, typename Input>
constexpr bool isDirect() {
  if constexpr (isFlatView<Input>() ||
                (std::is_same_v<Input, Owned<Input>> &&
                 contentsOf<Owned<Input>>().isOnlyFloats))
    return std::is_invocable_v<const Function &, const Input &>;
  else
    return false;
}

template <typename Function, typename Input>
struct Direct {
  using Real = typename ScalarSignature<Function, Input>::Result;

  static auto valueAndGradient(const Function &f, const Input &x) {
    Owned<Input> slopes = zerosLike(x);
    auto &&shadow = lend<Input>(slopes);
    Real value;
    differentiate(erase(Direct{f}), erase(x), erase(shadow), &value);
    return std::pair(value, std::move(slopes));
  }

  static Owned<Input> hvp(const Function &f, const Input &x,
                          const Owned<Input> &direction) {
    // A tangent that is the input itself would mark it as constant.
    Owned<Input> copy = direction;
    auto &&dx = lend<Input>(copy);
    Owned<Input> product = zerosLike(x);
    Real slope, seed = 1;
    __enzyme_autodiff<void>(&slopeAlong, &enzyme_const, erase(Direct{f}),
                            erase(x), erase(lend<Input>(product)),
                            &enzyme_const, erase(dx), &slope, &seed);
    return product;
  }

  const Function &function;

private:
  /// An entry point has no definition, so it cannot take a lambda's type.
  template <typename T>
  static void *erase(const T &object) {
    return const_cast<T *>(std::addressof(object));
  }

  static void run(const void *self, const void *x, Real *value) {
    *value = std::invoke(static_cast<const Direct *>(self)->function,
                         *static_cast<const Input *>(x));
  }

  static void slopeAlong(const void *self, const void *x, const void *direction,
                         Real *slope) {
    Real value;
    __enzyme_fwddiff<void>(&run, &enzyme_const, self, x, direction, &value,
                           slope);
  }

  static void differentiate(const void *self, const void *x, void *shadow,
                            Real *value) {
    Real seed = 1;
    __enzyme_autodiff<void>(&run, &enzyme_const, self, x, shadow, value, &seed);
  }
};

} // namespace enzyme::detail

#endif // ENZYME_DETAIL_DIRECT_H
