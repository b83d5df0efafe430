// Which shadows the second half of a split request can take from its own call.
//
// Note [Renewed shadows]
// Both halves are given shadows, and those may differ. The first half ignores
// the shadow of a *renewed* argument: the forward sweep gets the primal in its
// place, and never writes through that. The reverse sweep derives each such
// shadow again from those of the second half, which it passes down its calls.
//
// The primal may be gone by then, and a new shadow may have its address. So it
// cannot be compared with that; a flag says whether the shadow exists.
//
// Renewal fails where the forward sweep writes to the shadow, or where a
// pointer takes a way that cannot be retraced, as through a variable in memory.
// Such an argument is *pinned*: its shadows come from the tape, and the second
// half stops the program unless it is given the same ones. For the pointers in
// them, see Note [The ledger].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_RENEWAL_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_RENEWAL_H

#include "EnzymeMLIR/Rules/Derivation.h"

namespace mlir::autodiff {

inline bool mayBePointer(const Run &run) {
  return run.kind == Run::Kind::Pointer || run.mayBePointer;
}

class Renewal {
public:
  explicit Renewal(const Derivation &derivation);

  /// How the reverse sweep gets a shadow.
  enum class Way : uint8_t {
    /// It cannot derive it.
    None,
    /// As a parameter.
    Passed,
    /// By the op of the value, on shadows.
    Repeated,
    /// From the shadow of an argument's memory.
    Loaded,
    /// As far from the shadow of `base` as the value is from `base`.
    Displaced,
  };
  struct Source {
    Way way = Way::None;
    Value base = {};
  };

  Source sourceOf(Value value) const { return sources.lookup(value); }

  /// Whether the reverse sweep is to derive the shadow of `value`.
  bool isRenewed(Value value) const;

  /// An op that pins a duplicated argument, or null.
  Operation *pinnerOf(unsigned argument) const { return pins.lookup(argument); }

  /// The pinned argument that `value` may point into, if there is one.
  std::optional<unsigned> pinnedArgumentOf(Value value) const;

  /// The flag of each shadow that a reverse sweep has derived.
  DenseMap<Value, Value> flags;

private:
  SmallVector<unsigned, 2> argumentsOf(Value value) const;
  void pin(ObjectId id, Operation *op);
  void pin(Value pointer, Operation *op);
  void pinWritten(Value address, bool isPointer, Operation *op);
  void pinWrites(Operation *op, const Behavior &behavior);
  void pinOpaque(Operation *op);
  void pinHandedOver();
  void pinUnderivable(Operation *op, const Behavior &behavior);
  bool isDerivable(Value value) const;
  bool isLoadable(const Behavior &load) const;
  bool repeatsLoad(Value other, Value base) const;
  SmallVector<Value> findOrigins(Value value,
                                 SmallVectorImpl<Operation *> &passed) const;
  Value findBase(Value value) const;
  Value findArgument(Value value) const;
  Source findSource(Value value) const;
  void findSources(Block &block);

  const Derivation &derivation;
  const Program &program;
  const PointsTo &pointsTo;
  const ActivityAnalysis &activity;
  /// What flows into the arguments and results of regions.
  DenseMap<Value, SmallVector<Value, 2>> inflows;
  DenseMap<Value, Source> sources;
  DenseMap<unsigned, Operation *> pins;
  /// The program may replace a pointer in the memory that it is given.
  bool changesLinks = false;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_RENEWAL_H
