// Facts about the types of bytes, and the layouts that they add up to.

#ifndef ENZYMEMLIR_ANALYSIS_LAYOUT_H
#define ENZYMEMLIR_ANALYSIS_LAYOUT_H

#include "EnzymeMLIR/Analysis/Bytes.h"

namespace mlir::autodiff {

/// A scalar of `type` may start at each of `offsets` within [begin, end).
///
/// An index into an array inside a struct seems to reach the other fields too,
/// since its bounds are not known. So facts are ranked: one about fewer offsets
/// overrules one about more.
struct Fact {
  static constexpr int64_t certain = unboundedSize;

  /// The rank of a fact about `offsets`, or that was seen through them.
  static int64_t rankOf(Offsets offsets) {
    return offsets.isExact() ? certain : 2 * offsets.stride;
  }

  Type type;
  Offsets offsets;
  int64_t rank = certain;
  int64_t begin = -unboundedSize;
  int64_t end = unboundedSize;
  /// From a declared type, which for a union names just one member. Unless an
  /// access agrees, it only fills gaps.
  bool isDeclared = false;
  /// How often long copies have moved it.
  unsigned shifts = 0;
  /// From an access that promises less than the natural alignment.
  bool isUnaligned = false;

  bool implies(const Fact &other) const;
};

/// What `fact` says about `size` bytes at `window`, counted from their start.
void viewThrough(const Fact &fact, Offsets window, int64_t size,
                 SmallVectorImpl<Fact> &seen);

/// The reverse: what a fact about some bytes says if they start at `window`.
Fact moveTo(Fact fact, Offsets window);

/// Adjacent bytes of one kind.
struct Run {
  enum class Kind : uint8_t { Unknown, Integer, Pointer, Float, Conflict };

  Kind kind;
  int64_t offset;
  int64_t size;
  /// The scalar type of a Float run, or of any run of a value.
  Type type;
  /// A float or a pointer where a higher-ranking fact has an integer.
  bool isWeak = false;
  /// A double that is a pointer at other times. See Note [Tagged unions].
  bool mayBePointer = false;

  bool isFloat() const { return kind == Kind::Float; }
  bool isUndecided() const {
    return kind == Kind::Unknown || kind == Kind::Conflict;
  }
  bool mayBeFloat() const { return isFloat() || isUndecided(); }
};

inline bool isConflict(const Run &run) {
  return run.kind == Run::Kind::Conflict;
}

/// Settles what `facts` say about the bytes [0, size), a run for each scalar.
/// Floats and pointers beat integers, since treating an integer as either loses
/// no derivative; otherwise the higher rank wins.
SmallVector<Run> settle(ArrayRef<Fact> facts, int64_t size);

/// The runs of some memory: `head`, and then `tail` over and over.
struct Layout {
  /// Describes `size` bytes, which may be `unboundedSize`.
  Layout(ArrayRef<Fact> facts, int64_t size);

  /// Memory of which any aligned word may be the float `word`.
  explicit Layout(Run word)
      : tail{word}, period(word.size), followsAddresses(true) {}

  bool has(function_ref<bool(const Run &)> test) const {
    return llvm::any_of(head, test) || llvm::any_of(tail, test);
  }

  SmallVector<Run> head;
  int64_t headSize = 0;
  /// Its offsets count from the start of each repetition.
  SmallVector<Run> tail;
  int64_t period = 0;
  /// The tail starts at the first address that is a multiple of its period.
  bool followsAddresses = false;
};

raw_ostream &operator<<(raw_ostream &os, ArrayRef<Run> runs);
raw_ostream &operator<<(raw_ostream &os, const Layout &layout);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_LAYOUT_H
