// What a rule sees while it emits a derivative. A sweep is a builder that also
// maps each value of the primal function to its counterparts.
//
// Note [Shadows and derivatives]
// The pointers in a value have a *shadow*: pointers to the memory that holds
// the derivatives of their memory. Shadows are computed in the forward sweep,
// alike in both modes; memory without derivatives is its own shadow. The floats
// in a value have a *derivative* of the same type: a tangent or an adjoint.
//
// Note [Guards]
// A value may be computed and then not used, because a branch or a select went
// the other way. Its adjoint is then zero, but its partial derivatives may be
// infinite, and the product would be NaN. So a derivative carries a guard: a
// condition under which anything has contributed to it at all.
//
// Note [Directions]
// A request of width N has N shadows and derivatives of each value, and one
// primal. A sweep is in one *direction* at a time, and shows a rule only that:
// it applies the rule N times, and `clonePrimal` emits the op once. The
// derivatives of a scalar float can also be *packed* into one vector. They take
// that form in arithmetic, through regions and into calls, and are parted again
// for a rule that takes one direction, such as that of a store.

#ifndef ENZYMEMLIR_RULES_SWEEPS_H
#define ENZYMEMLIR_RULES_SWEEPS_H

#include "EnzymeMLIR/Analysis/Overwrites.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::autodiff {

class Derivation;

/// A tangent or an adjoint. See Note [Guards].
struct Derivative {
  /// Null stands for zero.
  Value value;
  /// An i1, or a vector of them; null stands for true. Where it is false, the
  /// derivative is zero whatever `value` is.
  Value guard;
  /// `value` is known to be zero where `guard` is false.
  bool isMasked = false;

  explicit operator bool() const { return static_cast<bool>(value); }
};

/// What accompanies one value into or out of a region or a call.
struct Slot {
  Type type;
  bool hasShadow = false;
  bool isActive = false;
};
using Slots = SmallVector<Slot>;

/// The derivatives of one value: one for each direction, or one that is packed.
using Derivatives = SmallVector<Derivative, 1>;

struct ShadowMemory {
  Value pointer;
  /// The run-time test of whether there is any; null if there must be.
  Value exists;
};
class Sweep : public Emitter {
public:
  Sweep(Derivation &derivation, Block &block);
  virtual ~Sweep() = default;

  /// The primal value, as this sweep can use it.
  virtual Value primal(Value value) = 0;
  virtual Value shadow(Value value) = 0;

  /// An entry of this direction's `ForwardSweep::globalShadows`.
  virtual Value globalShadow(size_t index) = 0;
  SmallVector<Value> primals(ValueRange values);

  Derivation &derivation() const { return owner; }
  const Program &program() const;
  const PointsTo &pointsTo() const;
  const TypeTrees &types() const;
  const ActivityAnalysis &activity() const;
  const Overwrites &overwrites() const;
  const Behavior &behavior(Operation *op) const {
    return program().behavior(op);
  }
  bool isActive(Value value) const { return activity().isActive(value); }
  bool needsShadow(Value value) const { return activity().needsShadow(value); }

  /// The number of directions. See Note [Directions].
  unsigned width() const;
  bool isFirstDirection() const { return direction == 0; }
  bool isLastDirection() const { return direction == width() - 1; }
  bool isPacked() const { return direction == packed; }
  void forEachDirection(function_ref<void()> emit);

  /// Runs `emit` once on packed derivatives if `type` has them, and otherwise
  /// in each direction.
  void forEachPart(Type type, function_ref<void()> emit);

  /// The types of the derivatives of the active `slots`, with their guards.
  SmallVector<Type> derivativeTypes(const Slots &slots);

  /// Emits `op` on other operands, and returns its first result.
  Value repeat(Operation *op, ValueRange operands);

  /// One slot for each position of `groups`, which serves all of them.
  Slots slotsOf(ArrayRef<ValueRange> groups) const;

  /// Where the derivatives of the memory at `address` are. Unlike `shadow`, it
  /// also serves a pointer that came from a global.
  ShadowMemory locate(Value address);

  /// The plain value of `derivative`, which has the given type.
  Value valueOf(Derivative derivative, Type type);

  /// Makes `derivative` zero unless `condition` holds.
  Derivative restrict(Derivative derivative, Value condition);

  /// Adds two derivatives of the primal value `of`.
  Derivative sum(Derivative a, Derivative b, Value of);

  /// Gives a scalar guard the shape of a vector one, if the other is.
  void matchShapes(Value &a, Value &b);

  /// Appends the value and the scalar guard that stand for `derivative`.
  void flattenDerivative(Derivative derivative, Type type,
                         SmallVectorImpl<Value> &flat);

  /// Takes what `flattenDerivative` appended off the front of `flat`.
  static Derivative takeDerivative(ValueRange &flat);

  /// Joins the derivatives of a `type` that `get` gives in each direction.
  Derivative pack(Type type, function_ref<Derivative()> get);

  /// This direction's part of a packed derivative.
  Derivative unpack(Derivative all);

protected:
  /// The direction that stands for all of them.
  static constexpr unsigned packed = 1U << 30;
  template <typename T>
  using Directed = std::pair<T, unsigned>;

  /// Runs `emit` as often as `rule` asks for `op`.
  void applyRule(const Rule &rule, Operation *op, function_ref<void()> emit);

  bool isPackable(Type type) const;
  /// The type of a derivative in the current direction.
  Type derivativeType(Type type) const;

  /// The shadow of a pointer that has come without one.
  Value findByAddress(Value address, Value pointer);

  unsigned direction = 0;

private:
  Derivation &owner;
};

/// Runs the primal function, with its shadows. It also computes tangents in
/// forward mode, and writes the tape in reverse mode.
class ForwardSweep : public Sweep {
public:
  using Sweep::Sweep;

  /// True in forward mode, false in reverse mode.
  bool hasTangents() const;

  Value primal(Value value) override { return primalMap.lookup(value); }
  Value shadow(Value value) override;
  Value globalShadow(size_t index) override;
  Derivative tangent(Value value);

  void setPrimal(Value value, Value copy) { primalMap.map(value, copy); }
  void setShadow(Value value, Value shadow) {
    shadows[{value, direction}] = shadow;
  }
  void setTangent(Value value, Derivative tangent);

  /// Emits `op` as it is, in the first direction that asks.
  Operation *clonePrimal(Operation *op);

  /// The same for an op that destroys what the rule reads in each direction.
  void clonePrimalLast(Operation *op) {
    if (isLastDirection())
      clonePrimal(op);
  }

  /// Emits `op` by its rule, in all directions.
  LogicalResult emitRule(Operation *op);

  /// Emits `op` again on the shadows of its operands, for its result's shadow.
  Operation *cloneShadow(Operation *op);

  /// Emits the ops of `block` other than its terminator.
  LogicalResult emitBlock(Block &block);

  /// The primals of `values`, each followed by what its slot asks for.
  SmallVector<Value> flatten(const Slots &slots, ValueRange values);
  SmallVector<Type> flatTypes(const Slots &slots);

  /// The inverse of `flatten`. Returns the rest of `flat`.
  ValueRange bind(const Slots &slots, ValueRange values, ValueRange flat);

  /// Ends the copy of `block` with a new record, and returns its tape.
  Value packRecord(Block &block);

  /// The same for an iteration of a counted loop.
  void writeRecord(Block &block, Value tape, Value index, Value size);

  /// Keeps values of this sweep for the adjoint of `op`.
  void remember(Operation *op, ValueRange values) {
    remembered[{op, direction}].assign(values.begin(), values.end());
  }

  /// What this direction has kept for `op`, or else the first.
  ArrayRef<Value> rememberedFor(Operation *op) const;

  /// In reverse mode, the arena of the request.
  Value arena;

  /// The shadows of the globals that have one, in the derivation's order; then
  /// the shadow space, if the world has one. All that for each direction.
  SmallVector<Value> globalShadows;

  /// By op: what a write has replaced, or the copy of what a load reads. See
  /// Note [Reloads].
  DenseMap<Operation *, Value> replaced;
  /// By load: whether all iterations can share its copy, if that is in doubt.
  DenseMap<Operation *, Value> sharingTests;

  /// Blocks from malloc that are freed when the function returns.
  SmallVector<Value> frameBlocks;

private:
  friend class ReverseSweep;

  IRMapping primalMap;
  /// The copy that the rule at hand has made of its op.
  Operation *primalCopy = nullptr;
  DenseMap<Directed<Value>, Value> shadows;
  DenseMap<Directed<Value>, Derivative> tangents;
  DenseMap<Block *, Operation *> writers;
  DenseMap<Directed<Operation *>, SmallVector<Value>> remembered;
};

/// Propagates adjoints backwards. Whatever it asks of the forward sweep is
/// saved on the tape.
class ReverseSweep : public Sweep {
public:
  ReverseSweep(ForwardSweep &forward, Block &block)
      : Sweep(forward.derivation(), block), forward(forward) {}

  Value primal(Value value) override { return restore(forward.primal(value)); }
  Value shadow(Value value) override;
  Value globalShadow(size_t index) override;

  /// Replaces the forward sweep's shadow. See Note [Renewed shadows].
  void renew(Value value, Value shadow) {
    renewed[{value, direction}] = shadow;
  }

  /// A value of the forward sweep.
  Value restore(Value value);

  /// What the forward sweep remembered for `op`, at `index`.
  Value recall(Operation *op, unsigned index);

  Value replaced(Operation *op) { return restore(forward.replaced.lookup(op)); }
  Value arena() { return restore(forward.arena); }

  /// The adjoint of `value`, which is zero afterwards.
  Derivative take(Value value);

  /// Adds to the adjoint of `value`, if that is active.
  void accumulate(Value value, Derivative adjoint);

  /// The same two in all directions.
  Derivatives takeAll(Value value);
  void accumulateAll(Value value, ArrayRef<Derivative> adjoints);

  /// Takes the adjoints of the active slots, as a list of values.
  SmallVector<Value> flatten(const Slots &slots, ValueRange values);
  SmallVector<Type> flatTypes(const Slots &slots) {
    return derivativeTypes(slots);
  }

  /// Accumulates what `flatten` gave. Returns the rest of `flat`.
  ValueRange bind(const Slots &slots, ValueRange values, ValueRange flat);

  /// The active values from outside that the regions of `op` use.
  SmallVector<Value> activeCaptures(Operation *op) const;

  /// Starts the reverse of `block` by reading its record from `tape`. Returns
  /// the writer of that record.
  Operation *unpackRecord(Block &block, Value tape);

  /// The same for the iteration `index` of a counted loop.
  void readRecord(Block &block, Value index);

  /// Emits the adjoints of the ops of `block`, other than its terminator.
  void emitBlock(Block &block);

  /// Completes the records, once nothing more will be restored.
  void finish();

private:
  /// Takes what has been accumulated in the current form alone.
  Derivative takeOwn(Value value, unsigned form);
  void emitRule(Operation *op);

  ForwardSweep &forward;
  /// An adjoint is the sum of a packed one and that of its direction.
  DenseMap<Directed<Value>, Derivative> adjoints;
  DenseMap<Directed<Value>, Value> renewed;
  Records records;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_SWEEPS_H
