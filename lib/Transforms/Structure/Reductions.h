// The values that a loop can carry without ordering its iterations.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_REDUCTIONS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_REDUCTIONS_H

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// The kind of `op`, if it is associative and commutative.
std::optional<arith::AtomicRMWKind> combinerKind(Operation *op);

/// The neutral element of `kind`, in a scalar or a vector.
TypedAttr identityOf(arith::AtomicRMWKind kind, Type type);

/// What a loop does with one of its iteration arguments.
struct Carried {
  enum class Kind : uint8_t {
    /// Yields it as it is, or has no use for it.
    Unchanged,
    /// Ignores it, and yields a value from outside.
    Replaced,
    /// Combines it with terms of the iteration, through ops like `combiner`.
    Reduced,
  };

  Kind kind;
  /// The op that uses the argument of a reduction.
  Operation *combiner = nullptr;
};

/// One entry for each iteration argument. Fails if an iteration needs what an
/// earlier one has yielded.
FailureOr<SmallVector<Carried>> classifyCarried(scf::ForOp loop);

/// Whether `loop` runs at all.
Value emitMakesTrip(Emitter &b, scf::ForOp loop);

/// Loops from zero to each of `counts`, the outermost first, which carry
/// `inits` and have no terminators yet. Moves into the innermost. `enter` gives
/// the initial values of an inner loop, from the arguments of the one around
/// it.
SmallVector<scf::ForOp>
startNest(Emitter &b, ValueRange counts, ValueRange inits,
          function_ref<SmallVector<Value>(ValueRange)> enter = nullptr);

/// Ends the loops of `nest`, and moves behind them. `leave` gives what an outer
/// loop yields, from its arguments and the results of the loop inside it.
ValueRange endNest(
    Emitter &b, ArrayRef<scf::ForOp> nest, ValueRange yielded,
    function_ref<SmallVector<Value>(ValueRange, ValueRange)> leave = nullptr);

SmallVector<Value> countersOf(ArrayRef<scf::ForOp> nest);

/// A memref with an element of `type` for each iteration of such a nest.
Value allocateTerms(Emitter &b, ValueRange counts, Type type);

/// What an accumulation has added, and whether it has run at all. If not, its
/// address may be invalid.
struct CarriedSum {
  Value value, ran;
};

/// Has the loops and branches around `add` yield that into `block`. They are
/// replaced, but their blocks stay.
CarriedSum carryOut(AccumulateOp add, Block *block);

/// Moves `add` to the builder's position, to add `sum` there.
void moveSum(Emitter &b, AccumulateOp add, CarriedSum sum);

/// Has the loop of `body` add up what `add` accumulates, which then runs once
/// after it.
void turnIntoReduction(AccumulateOp add, Block *body);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_REDUCTIONS_H
