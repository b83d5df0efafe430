// Sizes, offsets and sets of offsets, in bytes. Types have the natural
// alignment of the 64-bit targets.

#ifndef ENZYMEMLIR_ANALYSIS_BYTES_H
#define ENZYMEMLIR_ANALYSIS_BYTES_H

#include "mlir/IR/Types.h"
#include "mlir/IR/Value.h"

#include <limits>

namespace mlir::autodiff {

/// Stands for a size that is only known at run time.
constexpr int64_t unboundedSize = std::numeric_limits<int64_t>::max() / 4;

/// The bytes that a value occupies; 0 if it has no fixed form in memory.
int64_t sizeOf(Type type);

int64_t alignOf(Type type);

/// The distance between neighbours in an array.
int64_t strideOf(Type type);

/// The value of a constant size, or `unboundedSize`.
int64_t constantSize(Value size);

/// A part of a value, and where it starts.
struct Member {
  Type type;
  int64_t offset;
};

/// The number of direct members of a struct, an array or a vector.
int64_t memberCount(Type type);

/// A direct member of a struct, an array or a (flattened) vector.
Member memberAt(Type type, int64_t index);

/// Visits the scalars of a value in order.
void forEachScalar(Type type, function_ref<void(Member)> visit,
                   int64_t offset = 0);

/// The offsets `base + k * stride`, for every integer k. `base` is the one that
/// the program spelled out.
struct Offsets {
  int64_t base = 0;
  int64_t stride = 0;

  static Offsets any() { return {0, 1}; }

  bool isExact() const { return stride == 0; }
  bool contains(Offsets other) const;
  Offsets operator+(Offsets other) const;
  Offsets operator-(Offsets other) const;

  /// Grows to contain `other`, and says whether that was a change.
  bool join(Offsets other);

  /// The least member that is not below `from`, or `unboundedSize`.
  int64_t firstFrom(int64_t from) const;

  /// Whether `size` bytes here may share one with `otherSize` bytes there.
  bool overlaps(int64_t size, Offsets other, int64_t otherSize) const;
};

raw_ostream &operator<<(raw_ostream &os, Offsets offsets);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_BYTES_H
