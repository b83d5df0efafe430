// Recognizes the types that can be differentiated by. Eigen's and `std::span`
// are known by their members, so that neither has to be included.

#ifndef ENZYME_DETAIL_KINDS_H
#define ENZYME_DETAIL_KINDS_H

#include <array>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

namespace enzyme {

/// Specialize this to name the members of a struct that have derivatives:
///
///   template <>
///   inline constexpr auto enzyme::members<Line> =
///       std::tuple{&Line::slope, &Line::offset};
template <typename T>
inline constexpr auto members = nullptr;

namespace detail {

template <typename T>
using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

template <typename>
constexpr bool never = false;

template <typename T>
constexpr bool isReal = std::is_same_v<T, double> || std::is_same_v<T, float>;

template <typename T>
constexpr bool hasMembers = !std::is_null_pointer_v<decltype(members<T>)>;

template <typename T>
constexpr bool isTuple = false;
template <typename... Parts>
inline constexpr bool isTuple<std::tuple<Parts...>> = true;
template <typename First, typename Second>
inline constexpr bool isTuple<std::pair<First, Second>> = true;

/// A dense matrix, array or expression of Eigen.
template <typename T, typename = void>
constexpr bool isDense = false;
template <typename T>
inline constexpr bool
    isDense<T, std::enable_if_t<std::is_pointer_v<
                   decltype(std::declval<typename T::PlainObject>().data())>>> =
        true;

/// An `Eigen::Map` without strides or a promise of alignment.
template <typename T, typename = void>
constexpr bool isMap = false;
template <template <typename, int, typename> class Map, typename Plain,
          template <int, int> class Stride>
inline constexpr bool
    isMap<Map<Plain, 0, Stride<0, 0>>,
          std::void_t<typename Map<Plain, 0, Stride<0, 0>>::PointerArgType>> =
        true;

template <typename T, typename = void>
constexpr bool isSpan = false;
template <typename T>
inline constexpr bool isSpan<
    T,
    std::void_t<typename T::element_type, decltype(std::declval<T>().data() +
                                                   std::declval<T>().size())>> =
    std::is_trivially_copyable_v<T>;

constexpr size_t anyLength = static_cast<size_t>(-1);

/// The length that the type of an array or a span fixes.
template <typename T, typename = void>
constexpr size_t lengthOf = anyLength;
template <typename T>
inline constexpr size_t
    lengthOf<T, std::enable_if_t<isSpan<T> && T::extent >= 0>> = T::extent;
template <typename Element, size_t length>
inline constexpr size_t lengthOf<std::array<Element, length>> = length;
template <typename Element, size_t length>
inline constexpr size_t lengthOf<Element[length]> = length;

/// A container that owns a row of elements.
template <typename T, typename = void>
constexpr bool isSequence = !isSpan<T> && lengthOf<T> != anyLength;
template <typename T>
inline constexpr bool
    isSequence<T, std::void_t<decltype(std::declval<T &>().resize(0),
                                       std::declval<T &>().begin())>> =
        !isDense<T>;

template <typename Sequence>
using ElementOf = Bare<decltype(*std::begin(std::declval<const Sequence &>()))>;

/// References to the elements of a tuple, or to the listed members of a struct.
template <typename T>
auto partsOf(T &value) {
  if constexpr (isTuple<Bare<T>>)
    return std::apply([](auto &...parts) { return std::tie(parts...); }, value);
  else
    return std::apply([&](auto... each) { return std::tie(value.*each...); },
                      members<Bare<T>>);
}

template <typename T>
constexpr bool hasParts = isTuple<T> || hasMembers<T>;

template <typename T>
using PartsOf = decltype(partsOf(std::declval<T &>()));

} // namespace detail
} // namespace enzyme

#endif // ENZYME_DETAIL_KINDS_H
