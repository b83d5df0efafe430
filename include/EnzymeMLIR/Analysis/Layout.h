// Facts about the types of bytes, and the layouts that they add up to.

#ifndef ENZYMEMLIR_ANALYSIS_LAYOUT_H
#define ENZYMEMLIR_ANALYSIS_LAYOUT_H

#include "EnzymeMLIR/Analysis/Bytes.h"

namespace mlir::autodiff {

/// A scalar of `type` may start at each of `offsets` within [begin, end).
struct Fact {
  Type type;
  Offsets offsets;
  int64_t begin = -unboundedSize;
  int64_t end = unboundedSize;
  /// It may come from an index that strays over neighbouring fields.
  bool isWeak = false;
  /// How often copies of unknown length have moved it.
  unsigned shifts = 0;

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
  bool isWeak = false;

  bool isFloat() const { return kind == Kind::Float; }
  bool isUndecided() const {
    return kind == Kind::Unknown || kind == Kind::Conflict;
  }
  bool mayBeFloat() const { return isFloat() || isUndecided(); }
};

/// Settles what `facts` say about the bytes [0, size), a run for each scalar.
/// A float beats an integer, since treating an integer as a float loses no
/// derivative; otherwise a weak fact gives way.
SmallVector<Run> settle(ArrayRef<Fact> facts, int64_t size);

/// The runs of some memory: `head`, and then `tail` over and over.
struct Layout {
  /// Describes `size` bytes, which may be `unboundedSize`.
  Layout(ArrayRef<Fact> facts, int64_t size);

  bool has(function_ref<bool(const Run &)> test) const {
    return llvm::any_of(head, test) || llvm::any_of(tail, test);
  }

  SmallVector<Run> head;
  int64_t headSize = 0;
  /// Its offsets count from the start of each repetition.
  SmallVector<Run> tail;
  int64_t period = 0;
};

raw_ostream &operator<<(raw_ostream &os, ArrayRef<Run> runs);
raw_ostream &operator<<(raw_ostream &os, const Layout &layout);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_LAYOUT_H
