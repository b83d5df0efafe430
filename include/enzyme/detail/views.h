// Converts between views of floats and the values that own them.

#ifndef ENZYME_DETAIL_VIEWS_H
#define ENZYME_DETAIL_VIEWS_H

#include "kinds.h"

#include <algorithm>
#include <vector>

namespace enzyme::detail {

/// By default a value owns its floats, and the function gets a reference.
template <typename T, typename = void>
struct Ownership {
  using Owner = T;
  static constexpr bool isView = false;
};

/// The type that holds a copy of the floats of a `T`.
template <typename T>
using Owned = typename Ownership<Bare<T>>::Owner;

/// `value` itself if it owns its floats, or else a copy that does.
template <typename T>
decltype(auto) own(const T &value) {
  if constexpr (std::is_same_v<T, Owned<T>>)
    return value;
  else
    return Ownership<T>::copy(value);
}

/// What the function is given in place of the caller's `T`.
template <typename T>
decltype(auto) lend(Owned<T> &owner) {
  if constexpr (Ownership<T>::isView)
    return Ownership<T>::view(owner);
  else
    return owner;
}

template <typename T>
struct Ownership<T, std::enable_if_t<isSpan<T>>> {
  using Element = std::remove_const_t<typename T::element_type>;
  static constexpr bool isView = true, isFixed = lengthOf<T> != anyLength;
  using Owner = std::conditional_t<isFixed, std::array<Element, lengthOf<T>>,
                                   std::vector<Element>>;

  static Owner copy(const T &span) {
    if constexpr (isFixed) {
      Owner owner;
      std::copy_n(span.data(), owner.size(), owner.data());
      return owner;
    } else {
      return Owner(span.data(), span.data() + span.size());
    }
  }

  template <typename Pointer>
  static T viewAt(Pointer data, const Owner &shape) {
    return T(data, shape.size());
  }
  static T view(Owner &owner) { return viewAt(owner.data(), owner); }
};

template <typename T>
struct Ownership<T, std::enable_if_t<isDense<T>>> {
  using Owner = std::remove_const_t<typename T::PlainObject>;
  static constexpr bool isView = isMap<T>;

  static Owner copy(const T &expression) { return expression; }

  template <typename Pointer>
  static T viewAt(Pointer data, const Owner &shape) {
    return T(data, shape.rows(), shape.cols());
  }
  static T view(Owner &owner) { return viewAt(owner.data(), owner); }
};

template <template <typename...> class Tuple, typename... Parts>
struct Ownership<Tuple<Parts...>, std::enable_if_t<isTuple<Tuple<Parts...>>>> {
  using Owner = Tuple<Owned<Parts>...>;
  static constexpr bool isView = (Ownership<Bare<Parts>>::isView || ...);

  static Owner copy(const Tuple<Parts...> &tuple) {
    return std::apply(
        [](const auto &...parts) { return Owner(detail::own(parts)...); },
        tuple);
  }

  static auto view(Owner &owner) {
    return std::apply(
        [](Owned<Parts> &...parts) {
          return Tuple<decltype(lend<Bare<Parts>>(parts))...>(
              lend<Bare<Parts>>(parts)...);
        },
        owner);
  }
};

/// Whether a `T` is a read-only view of floats that lie in their flat order.
template <typename T>
constexpr bool isFlatView() {
  if constexpr (isSpan<T>)
    return std::is_const_v<typename T::element_type> &&
           isReal<Bare<typename T::element_type>>;
  else if constexpr (isMap<T>)
    return std::is_const_v<std::remove_pointer_t<typename T::PointerArgType>> &&
           (T::IsVectorAtCompileTime || !T::IsRowMajor);
  else
    return false;
}

} // namespace enzyme::detail

#endif // ENZYME_DETAIL_VIEWS_H
