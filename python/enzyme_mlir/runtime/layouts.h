// Copies between row-major arrays and the types of C++. A layout says how a
// type holds its numbers; _languages/layouts.py chooses it.
//
// This comes before the user's source, in any standard from C++11 on. So it
// includes no library, and knows containers by their members alone.

#ifndef ENZYME_MLIR_RUNTIME_LAYOUTS_H
#define ENZYME_MLIR_RUNTIME_LAYOUTS_H

#pragma clang system_header

#include "refuse.h"

namespace enzyme_mlir {

using Size = __INT64_TYPE__;

template <int Rank>
struct Shape {
  Size count() const { return first * rest.count(); }

  Size first;
  Shape<Rank - 1> rest;
};

template <>
struct Shape<0> {
  Size count() const { return 1; }
};

/// An argument of the adapter, or a part of one.
template <typename Scalar, int Rank>
struct Slice {
  Slice<Scalar, Rank - 1> operator[](Size index) const {
    return {data + index * shape.rest.count(), name, shape.rest};
  }

  void expect(Size actual, Size declared, const char *unit) const {
    if (actual != declared)
      enzyme_mlir_refuse_extent(name, unit, actual, declared);
  }

  Scalar *data;
  const char *name;
  Shape<Rank> shape;
};

template <typename Scalar>
void copyNumbers(Scalar *to, const Scalar *from, Size count) {
  // To alias analysis, an enum or a `long long` is no `long`.
  if constexpr (__is_floating_point(Scalar)) {
    for (Size i = 0; i < count; ++i)
      to[i] = from[i];
  } else {
    __builtin_memcpy(to, from, count * sizeof(Scalar));
  }
}

/// A type whose memory is nothing but numbers of one kind.
struct Numbers {
  /// How many objects an array of them has.
  template <typename T, typename Scalar, int Rank>
  static Size length(Slice<Scalar, Rank> slice) {
    return slice.shape.count() / Size(sizeof(T) / sizeof(Scalar));
  }

  /// `to` is the first of as many objects as `from` fills.
  template <typename T, typename Scalar, int Rank>
  static void load(T &to, Slice<Scalar, Rank> from) {
    copyNumbers((Scalar *)__builtin_addressof(to), from.data,
                from.shape.count());
  }

  template <typename T, typename Scalar, int Rank>
  static void store(const T &from, Slice<Scalar, Rank> to) {
    copyNumbers(to.data, (const Scalar *)__builtin_addressof(from),
                to.shape.count());
  }
};

/// Adjacent objects of a layout, in anything that has `[]`.
template <typename Element>
struct Items {
  template <typename T, typename Scalar, int Rank>
  static Size length(Slice<Scalar, Rank> slice) {
    return slice.shape.first;
  }

  template <typename T, typename Scalar, int Rank>
  static void load(T &to, Slice<Scalar, Rank> from) {
    for (Size i = 0; i < from.shape.first; ++i)
      Element::load(to[i], from[i]);
  }

  template <typename T, typename Scalar, int Rank>
  static void store(const T &from, Slice<Scalar, Rank> to) {
    for (Size i = 0; i < to.shape.first; ++i)
      Element::store(from[i], to[i]);
  }
};

/// These take all the axes that are left. `std::vector<bool>` has no address
/// for an element.
template <>
struct Items<Numbers> : Numbers {
  template <typename T, typename Scalar, int Rank>
  static void load(T &to, Slice<Scalar, Rank> from) {
    if constexpr (!__is_reference(decltype(to[0]))) {
      for (Size i = 0; i < from.shape.count(); ++i)
        to[i] = from.data[i];
    } else if (from.shape.count()) {
      Numbers::load(to[0], from);
    }
  }

  template <typename T, typename Scalar, int Rank>
  static void store(const T &from, Slice<Scalar, Rank> to) {
    if constexpr (!__is_reference(decltype(from[0]))) {
      for (Size i = 0; i < to.shape.count(); ++i)
        to.data[i] = from[i];
    } else if (to.shape.count()) {
      Numbers::store(from[0], to);
    }
  }
};

/// `std::vector` and `std::valarray`, and as a result `std::span`.
template <typename Element>
struct Sequence {
  template <typename T, typename Scalar, int Rank>
  static void load(T &to, Slice<Scalar, Rank> from) {
    using Item = typename T::value_type;
    Size length = Items<Element>::template length<Item>(from);
    if constexpr (__is_constructible(Item)) {
      to.resize(length);
      Items<Element>::load(to, from);
    } else {
      to.assign((const Item *)from.data, (const Item *)from.data + length);
    }
  }

  template <typename T, typename Scalar, int Rank>
  static void store(const T &from, Slice<Scalar, Rank> to) {
    using Item = typename T::value_type;
    to.expect(from.size(), Items<Element>::template length<Item>(to),
              "elements");
    Items<Element>::store(from, to);
  }
};

/// Eigen's matrices and arrays. A vector takes all the axes that are left.
struct Dense {
  template <typename T, typename Scalar, int Rank>
  static Size rows(Slice<Scalar, Rank> slice) {
    if constexpr (!T::IsVectorAtCompileTime)
      return slice.shape.first;
    else
      return T::ColsAtCompileTime == 1
                 ? Numbers::length<typename T::Scalar>(slice)
                 : 1;
  }

  template <typename T, typename Scalar, int Rank>
  static Size columns(Slice<Scalar, Rank> slice) {
    if constexpr (!T::IsVectorAtCompileTime)
      return slice.shape.rest.first;
    else
      return T::ColsAtCompileTime == 1
                 ? 1
                 : Numbers::length<typename T::Scalar>(slice);
  }

  template <typename T, typename Scalar, int Rank>
  static void load(T &to, Slice<Scalar, Rank> from) {
    Size height = rows<T>(from), width = columns<T>(from);
    expectRoom(from.name, "rows", height, T::MaxRowsAtCompileTime);
    expectRoom(from.name, "columns", width, T::MaxColsAtCompileTime);
    to.resize(height, width);
    if constexpr (T::IsVectorAtCompileTime || T::IsRowMajor) {
      copyNumbers((Scalar *)to.data(), from.data, from.shape.count());
    } else {
      for (Size j = 0; j < width; ++j)
        for (Size i = 0; i < height; ++i)
          Numbers::load(to.data()[j * height + i], from[i][j]);
    }
  }

  template <typename T, typename Scalar, int Rank>
  static void store(const T &from, Slice<Scalar, Rank> to) {
    Size height = rows<T>(to), width = columns<T>(to);
    if constexpr (T::IsVectorAtCompileTime) {
      to.expect(from.size(), height * width, "elements");
    } else {
      to.expect(from.rows(), height, "rows");
      to.expect(from.cols(), width, "columns");
    }
    if constexpr (T::IsVectorAtCompileTime || T::IsRowMajor) {
      copyNumbers(to.data, (const Scalar *)from.data(), to.shape.count());
    } else {
      for (Size i = 0; i < height; ++i)
        for (Size j = 0; j < width; ++j)
          Numbers::store(from.data()[j * height + i], to[i][j]);
    }
  }

  /// A negative `most` is no limit.
  static void expectRoom(const char *name, const char *unit, Size extent,
                         Size most) {
    if (most >= 0 && extent > most)
      enzyme_mlir_refuse("'%s' has %ld %s, but its type holds at most %ld",
                         name, extent, unit, most);
  }
};

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_LAYOUTS_H
