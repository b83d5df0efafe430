// What an adapter passes to a C++ function. A holder is made of a `Slice`, and
// gives an argument of the type `P`. Its `finish` brings back an output that it
// had to copy.

#ifndef ENZYME_MLIR_RUNTIME_ARGUMENTS_H
#define ENZYME_MLIR_RUNTIME_ARGUMENTS_H

#pragma clang system_header

#include "filling.h"
#include "layouts.h"
#include "signature.h"

namespace enzyme_mlir {

/// Whether a `T` may lie in the caller's memory, which is aligned for its
/// scalars only.
template <typename T, typename Layout, typename Scalar>
constexpr bool isInPlace() {
  return __is_same(Layout, Numbers) && alignof(T) <= alignof(Scalar);
}

/// A value, a reference, or a pointer to one object.
template <typename P, typename Layout, typename Scalar, int Rank,
          typename T = Settled<Target<P>>,
          bool = isInPlace<T, Layout, Scalar>()>
struct One {
  explicit One(Slice<Scalar, Rank> slice) : slice(slice) {
    Layout::load(object, slice);
  }

  Forwarded<P> get() { return pass<P>(object); }
  void finish() { Layout::store(object, slice); }

  Slice<Scalar, Rank> slice;
  T object;
};

template <typename P, typename Layout, typename Scalar, int Rank, typename T>
struct One<P, Layout, Scalar, Rank, T, true> {
  explicit One(Slice<Scalar, Rank> slice) : object((T *)slice.data) {}

  Forwarded<P> get() { return pass<P>(*object); }
  void finish() {}

  T *object;
};

/// A struct whose fields the adapter then sets.
template <typename T>
T byDefault() {
  static_assert(__is_constructible(T),
                "a struct that is given by its fields needs a default "
                "constructor; load a small function that builds it");
  return T();
}

/// A size. Its range was checked.
template <typename P, typename Scalar, typename T = Target<P>>
struct Integer {
  explicit Integer(Size size) : value(static_cast<T>(size)) {}

  Forwarded<P> get() { return pass<P>(value); }

  T value;
};

template <typename P, typename Scalar>
struct Integer<P, Scalar, void> : Integer<Scalar *, Scalar> {
  using Integer<Scalar *, Scalar>::Integer;
};

template <typename T>
struct Buffer {
  explicit Buffer(Size length) : data(new T[length]) {}
  Buffer(const Buffer &) = delete;
  ~Buffer() { delete[] data; }

  T *data;
};

/// Adjacent objects of the type `T`.
template <typename T, typename Layout, typename Scalar, int Rank,
          bool = isInPlace<T, Layout, Scalar>()>
struct Many {
  explicit Many(Slice<Scalar, Rank> slice)
      : slice(slice), objects(Items<Layout>::template length<T>(slice)) {
    Items<Layout>::load(objects.data, slice);
  }

  T *get() { return objects.data; }
  void finish() { Items<Layout>::store(objects.data, slice); }

  Slice<Scalar, Rank> slice;
  Buffer<T> objects;
};

template <typename T, typename Layout, typename Scalar, int Rank>
struct Many<T, Layout, Scalar, Rank, true> {
  explicit Many(Slice<Scalar, Rank> slice) : objects((T *)slice.data) {}

  T *get() { return objects; }
  void finish() {}

  T *objects;
};

/// What a pointer leads to. For `void` that is the declared scalar.
template <typename P, typename Scalar>
using Pointee = Choice<__is_void(Target<P>), Scalar, Target<P>>;

template <typename P, typename Layout, typename Scalar, int Rank>
struct Pointer {
  explicit Pointer(Slice<Scalar, Rank> slice)
      : name(slice.name), objects(slice), pointer(objects.get()) {}

  P get() { return static_cast<P>(pointer); }
  void finish() {
    enzyme_mlir_expect(pointer == objects.get(), name);
    objects.finish();
  }

  const char *name;
  Many<Pointee<P, Scalar>, Layout, Scalar, Rank> objects;
  __remove_cvref(P) pointer;
};

/// A pointer to the addresses of rows.
template <typename P, typename Layout, typename Scalar, int Rank>
struct Rows {
  using T = Pointee<Target<P>, Scalar>;

  explicit Rows(Slice<Scalar, Rank> slice)
      : slice(slice), length(Numbers::length<T>(slice[0])), objects(slice),
        rows(slice.shape.first), pointer(rows.data) {
    for (Size i = 0; i < slice.shape.first; ++i)
      rows.data[i] = objects.get() + i * length;
  }

  P get() { return static_cast<P>(pointer); }
  void finish() {
    enzyme_mlir_expect(pointer == rows.data, slice.name);
    enzyme_mlir_order((void *const *)rows.data, objects.get(),
                      slice.shape.first, length * sizeof(T), slice.name);
    objects.finish();
  }

  Slice<Scalar, Rank> slice;
  Size length;
  Many<T, Layout, Scalar, Rank> objects;
  Buffer<Target<P>> rows;
  __remove_cvref(P) pointer;
};

template <typename P, typename Layout, typename Scalar, int Rank>
struct Span {
  using View = Target<P>;
  using T = typename View::value_type;

  explicit Span(Slice<Scalar, Rank> slice)
      : objects(slice),
        view(objects.get(), Items<Layout>::template length<T>(slice)) {}

  Forwarded<P> get() { return pass<P>(view); }
  void finish() { objects.finish(); }

  Many<T, Layout, Scalar, Rank> objects;
  View view;
};

/// Whether `View` is an `Eigen::Map`. An `Eigen::Ref` is made of one.
template <typename View, typename Plain>
constexpr bool isMap() {
  return __is_constructible(View, typename Plain::Scalar *, Size, Size);
}

/// An `Eigen::Map` or `Eigen::Ref` of the caller's memory, which has its order.
template <typename P, typename Layout, typename Scalar, int Rank>
struct Mapped {
  using View = Target<P>;
  using Plain = Settled<View>;
  using Map = Choice<isMap<View, Plain>(), View, typename Plain::MapType>;

  explicit Mapped(Slice<Scalar, Rank> slice)
      : map((typename Plain::Scalar *)slice.data, Dense::rows<Plain>(slice),
            Dense::columns<Plain>(slice)),
        view(map) {}

  Forwarded<P> get() { return pass<P>(view); }
  void finish() {}

  Map map;
  View view;
};

/// The same of a copy, where the caller's memory lacks the order or alignment.
template <typename P, typename Layout, typename Scalar, int Rank>
struct MappedCopy {
  using View = Target<P>;
  using Plain = Settled<View>;
  using Map =
      Choice<isMap<View, Plain>(), View, typename Plain::AlignedMapType>;

  explicit MappedCopy(Slice<Scalar, Rank> slice)
      : copy(slice),
        map(copy.object.data(), copy.object.rows(), copy.object.cols()),
        view(map) {}

  Forwarded<P> get() { return pass<P>(view); }
  void finish() { copy.finish(); }

  One<Plain &, Dense, Scalar, Rank> copy;
  Map map;
  View view;
};

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_ARGUMENTS_H
