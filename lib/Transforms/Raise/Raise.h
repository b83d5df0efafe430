// The steps of --autodiff-raise.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_RAISE_RAISE_H
#define ENZYMEMLIR_LIB_TRANSFORMS_RAISE_RAISE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::autodiff {

/// Replaces the calls that declare what memory holds by `autodiff.type_hint`.
LogicalResult raiseTypeHints(FunctionOpInterface function);

/// Erases those calls, from a function that is not differentiated.
void eraseTypeHintCalls(FunctionOpInterface function);

/// Makes the copy that each `byval` parameter stands for explicit.
void copyByValueParameters(FunctionOpInterface function);

/// Splits stack slots and turns them into SSA values where it can.
void promoteStackSlots(FunctionOpInterface function);

/// Leaves only `cf` branches in `region`, and leads every path that cannot
/// return back into one that can. Reports terminators that cannot be raised.
LogicalResult normalizeBranches(Region &region);

/// Ends the builder's block with an exit from `region` that yields poison.
FailureOr<Operation *> createPoisonExit(OpBuilder &builder, Location loc,
                                        Region &region);

/// Replaces all branches and `scf.execute_region` ops by structured ops.
LogicalResult structureControlFlow(FunctionOpInterface function);

/// Shrinks a large graph of `cf` branches. `lift` is given each subgraph as an
/// `scf.execute_region`, and has to replace that by structured ops.
LogicalResult liftSubgraphs(Region &region,
                            function_ref<LogicalResult(Operation *)> lift);

/// Reports types and regions that are past the limits.
LogicalResult checkLimits(FunctionOpInterface function);

/// Reports branches that would become such regions.
LogicalResult checkBranchNesting(Region &region);

/// Reports a derivative of too high an order.
LogicalResult checkRequestNesting(ModuleOp module,
                                  SymbolTableCollection &symbols);

/// Replaces each switch of many cases by a binary search over smaller ones.
void halveSwitches(FunctionOpInterface function);

/// Bounds the length and depth of a structured function. See Note [Parts].
LogicalResult cutIntoParts(FunctionOpInterface function,
                           SymbolTableCollection &symbols);

/// Canonicalizes, merges common subexpressions, and removes what structuring
/// leaves behind.
class Simplifier {
public:
  explicit Simplifier(MLIRContext *context);
  void run(FunctionOpInterface function) const;

private:
  FrozenRewritePatternSet patterns;
};

/// Replaces each `scf.while` that has a trip count by an `scf.for`. Returns
/// whether there was one.
bool raiseCountedLoops(FunctionOpInterface function);

/// Makes the accesses of inline assembly to memory visible.
void exposeAssemblyEffects(FunctionOpInterface function);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_RAISE_RAISE_H
