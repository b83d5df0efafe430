// The part of a loop's body that a replay runs. See Note [Replays].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TAPE_REPLAY_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TAPE_REPLAY_H

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::autodiff {

/// On the tapes that hold the snapshots of a replay.
constexpr StringLiteral snapshotsAttrName = "autodiff.snapshots";

/// On a loop that keeps its tape: the location of an op that cannot run again.
constexpr StringLiteral unreplayedAttrName = "autodiff.unreplayed";

/// The ops of one iteration of a forward loop that some values depend on.
class ReplaySlice {
public:
  ReplaySlice(Operation *loop, SymbolTableCollection &symbols)
      : loop(loop), symbols(symbols) {}

  void add(Value value);

  /// Clones the ops. `copies` has the counterparts of `inputs` and `carried`,
  /// of the loop's counter, and of the arena.
  void emit(Emitter &b, IRMapping &copies) const;

  /// One whose threads may differ in their trip counts, or null. They would
  /// take their snapshots at different iterations, and miss each other.
  Operation *findUnevenCollective() const;

  llvm::SetVector<Operation *> ops;
  /// The values from before the loop, and the arguments of its first block.
  llvm::SetVector<Value> inputs, carried;
  /// The arena of the inner tapes, or null.
  Value arena;
  /// An op that cannot run again, or null.
  Operation *obstacle = nullptr;
  /// The barriers, shuffles and votes.
  SmallVector<Operation *> collectives;
  bool hasScratch = false;

private:
  void visitPending();
  void visit(Value value);
  void include(Operation *op);
  bool includeScratch(Operation *load);
  bool canRepeat(Operation *op);
  bool isAlikeInAllIterations(Operation *collective) const;
  void emitOp(Emitter &b, Operation *op, IRMapping &copies) const;

  Operation *loop;
  SymbolTableCollection &symbols;
  llvm::SetVector<Value> values;
  size_t visited = 0;
};

/// Whether each iteration passes a barrier for the whole block.
bool alwaysWaits(Operation *loop);

/// Makes `ops` round alike in every copy, or a replay could drift away from the
/// first run. It replaces some of them.
void pinRounding(ArrayRef<Operation *> ops);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_REPLAY_H
