// Finds the loads of overwritten memory that can be repeated all the same.
//
// Note [Reloads]
// Saving each value that is read can cost far more than what is written. For
// each load, this chooses the cheapest of three:
//
// - Copy once. A loop reads the same floats in each of its iterations, as a
//   product of a matrix reads its vector. One copy serves them all.
// - Undo. Each later write saves what it replaces, and the reverse sweep puts
//   that back. The load then finds its value again, though only in the reverse
//   of its own block. What the caller can see is redone when the request ends.
// - Neither. The planner saves the value, or something computed from it.

#ifndef ENZYMEMLIR_ANALYSIS_RELOADS_H
#define ENZYMEMLIR_ANALYSIS_RELOADS_H

#include "EnzymeMLIR/Analysis/Overwrites.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {

/// On a load: the reverse of its block finds its memory restored. It must be
/// repeated after the undoing that starts that block, and before any other.
constexpr StringLiteral restoredLoadAttrName = "autodiff.restored";

/// On the ops that save what a write replaces, or that keep it for redoing.
constexpr StringLiteral undoAttrName = "autodiff.undo";

/// On a loop: it is the slow version of another, and hardly ever runs.
constexpr StringLiteral rareAttrName = "autodiff.rare";

/// The deallocator that redoes a write. It takes a record of the address, the
/// size and the bytes.
constexpr StringLiteral redoFunctionName = "__enzyme_mlir_redo";

/// A load that is copied once for all iterations of `outer`.
struct CopiedLoad {
  Operation *load;
  scf::ForOp outer;
  /// The loops and branches from `outer` to the load, each as the block that
  /// leads on. Their bounds and conditions are known before `outer`.
  SmallVector<Block *> nest;
  /// Those of the loops that move the address, outermost first.
  SmallVector<scf::ForOp> moving;
  /// The stores in `outer` that may hit the load. If a test at run time cannot
  /// rule that out, each iteration gets a copy of its own.
  SmallVector<Operation *> rivals;
};

struct UndoneWrite {
  /// Code outside the request may read the memory.
  bool isRedone = false;
  /// It is undone at the start of the reverse of its block.
  bool comesFirst = false;
};

/// What becomes of the loads of a request in reverse mode. See Note [Reloads].
class Reloads {
public:
  /// `fused` is the loop that is to be fused, or null.
  Reloads(AnalysisManager &analyses, Operation *fused, bool mayUndo);

  /// By load.
  llvm::MapVector<Operation *, CopiedLoad> copies;
  /// The loads that are copied for a loop.
  DenseMap<Operation *, SmallVector<Operation *>> copiesAt;
  DenseSet<Operation *> restored;
  llvm::MapVector<Operation *, UndoneWrite> undone;
  /// The loop must not be fused after all, since undoing saves more.
  bool forbidsFusion = false;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_RELOADS_H
