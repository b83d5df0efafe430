// Counts, reads and writes the floats of a nested value, in one flat order.

#ifndef ENZYME_DETAIL_VALUES_H
#define ENZYME_DETAIL_VALUES_H

#include "fail.h"
#include "views.h"

namespace enzyme::detail {

/// What a type says about the floats in its values.
struct Contents {
  /// The size of the widest float, or 0 if there is none.
  size_t widest = 0;
  /// How many there are, if `isFixed`.
  size_t count = 0;
  bool isFixed = true;
  /// Whether the floats and the sizes are all that there is to a value.
  bool isOnlyFloats = true;

  constexpr Contents operator+(Contents other) const {
    return {std::max(widest, other.widest), count + other.count,
            isFixed && other.isFixed, isOnlyFloats && other.isOnlyFloats};
  }
  constexpr Contents times(size_t length) const {
    bool isKnown = length != anyLength;
    return {widest, isKnown ? count * length : 0, isFixed && isKnown,
            isOnlyFloats};
  }
};

template <typename T>
constexpr Contents contentsOf();

template <typename... Parts>
constexpr Contents contentsOfParts(std::tuple<Parts &...> *) {
  return (Contents{} + ... + contentsOf<std::remove_const_t<Parts>>());
}

template <typename T>
constexpr Contents contentsOf() {
  constexpr Contents constant{0, 0, true, false};
  // It claims a float, so that no second message denies that.
  constexpr Contents refused{sizeof(double), 0, true, false};
  if constexpr (!std::is_same_v<T, Owned<T>>) {
    static_assert(never<T>, "a span, a Map or a reference cannot be inside a "
                            "container or a struct; put it in a std::tuple, or "
                            "use a type that owns its floats");
    return refused;
  } else if constexpr (isReal<T>) {
    return {sizeof(T), 1};
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return constant;
  } else if constexpr (hasParts<T>) {
    return contentsOfParts(static_cast<PartsOf<T> *>(nullptr)) +
           (isTuple<T> ? Contents{} : constant);
  } else if constexpr (isDense<T>) {
    constexpr int size = T::SizeAtCompileTime;
    return contentsOf<typename T::Scalar>().times(size < 0 ? anyLength : size);
  } else if constexpr (isSequence<T>) {
    return contentsOf<ElementOf<T>>().times(lengthOf<T>);
  } else {
    static_assert(!std::is_pointer_v<T>,
                  "a pointer has no length; pass a std::span or an Eigen::Map");
    static_assert(std::is_pointer_v<T>,
                  "cannot find the floats and doubles of this type; for a "
                  "struct, list them by specializing enzyme::members");
    return refused;
  }
}

template <typename T>
constexpr bool hasFloats = contentsOf<T>().widest != 0;

/// The float type that can hold each float of a `T`.
template <typename T>
using RealOf =
    std::conditional_t<contentsOf<T>().widest == sizeof(float), float, double>;

/// The number of floats in each `T`, or 0 if it varies.
template <typename T>
constexpr size_t fixedCount =
    contentsOf<T>().isFixed ? contentsOf<T>().count : 0;

template <typename T, typename Visit>
void forEachFloat(T &value, const Visit &visit) {
  using Value = std::remove_const_t<T>;
  if constexpr (!hasFloats<Value>) {
    return;
  } else if constexpr (isReal<Value>) {
    visit(value);
  } else if constexpr (hasParts<Value>) {
    std::apply([&](auto &...parts) { (forEachFloat(parts, visit), ...); },
               partsOf(value));
  } else if constexpr (isDense<Value>) {
    for (ptrdiff_t column = 0; column < value.cols(); ++column)
      for (ptrdiff_t row = 0; row < value.rows(); ++row)
        forEachFloat(value.coeffRef(row, column), visit);
  } else if constexpr (isSequence<Value>) {
    for (auto &element : value)
      forEachFloat(element, visit);
  }
}

template <typename T>
size_t countFloats(const T &value) {
  size_t count = 0;
  forEachFloat(value, [&](const auto &) { ++count; });
  return count;
}

template <typename T, typename Real>
void flatten(const T &value, Real *floats) {
  forEachFloat(value, [&](auto each) { *floats++ = static_cast<Real>(each); });
}

template <typename T, typename Real>
void assignFloats(T &value, const Real *floats) {
  forEachFloat(value, [&](auto &each) {
    each = static_cast<Bare<decltype(each)>>(*floats++);
  });
}

template <typename T>
void setZero(T &value) {
  forEachFloat(value, [](auto &each) { each = 0; });
}

template <typename T>
Owned<T> zerosLike(const T &value) {
  Owned<T> result = detail::own(value);
  setZero(result);
  return result;
}

/// Fails unless two values have the same sizes at each level.
struct ShapeCheck {
  const char *firstName, *secondName;

  template <typename A, typename B>
  void operator()(const A &a, const B &b) const {
    if constexpr ((isReal<A> && isReal<B>) ||
                  (!hasFloats<A> && !hasFloats<B>)) {
      return;
    } else if constexpr (isDense<A> && isDense<B> && hasFloats<A> &&
                         hasFloats<B>) {
      compare("rows", a.rows(), b.rows());
      compare("columns", a.cols(), b.cols());
    } else if constexpr (isSequence<A> && isSequence<B>) {
      compare("elements", std::size(a), std::size(b));
      auto other = std::begin(b);
      for (const auto &element : a)
        (*this)(element, *other++);
    } else if constexpr (haveAsManyParts<A, B>()) {
      compareParts(partsOf(a), partsOf(b),
                   std::make_index_sequence<std::tuple_size_v<PartsOf<A>>>());
    } else {
      static_assert(never<A>, "give a direction the type of the input, and a "
                              "seed the type of the result");
    }
  }

private:
  template <typename A, typename B>
  static constexpr bool haveAsManyParts() {
    if constexpr (hasParts<A> && hasParts<B>)
      return std::tuple_size_v<PartsOf<A>> == std::tuple_size_v<PartsOf<B>>;
    else
      return false;
  }

  template <typename A, typename B, size_t... index>
  void compareParts(const A &a, const B &b,
                    std::index_sequence<index...>) const {
    ((*this)(std::get<index>(a), std::get<index>(b)), ...);
  }

  void compare(const char *unit, size_t first, size_t second) const {
    if (first != second)
      fail("%s has %zu %s where %s has %zu", firstName, first, unit, secondName,
           second);
  }
};

} // namespace enzyme::detail

#endif // ENZYME_DETAIL_VALUES_H
