// The steps of the passes on tensors and linalg.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TENSORS_TENSORS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TENSORS_TENSORS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// The dialects of the ops that these steps and the rules of tensors emit.
void addTensorDialects(DialectRegistry &registry);

/// The upstream interfaces that folding and bufferizing those ops take.
void registerTensorInterfaces(DialectRegistry &registry);

/// Whether a value in `function`, or its signature, has a tensor type.
bool usesTensors(FunctionOpInterface function);

/// Rewrites the ops that have neither a rule nor a bufferization.
void decomposeTensorOps(FunctionOpInterface function);

/// Replaces each `scf.index_switch` that yields tensors by `scf.if`. Upstream
/// does not see that its results may share a buffer with other tensors.
void replaceSwitchesOnTensors(FunctionOpInterface function);

/// Copies what loops yield, where an iteration would not have it to itself.
void separateCarriedTensors(FunctionOpInterface function);

/// Has what is materialized in a writable `to_tensor` stored to its memref,
/// which no canonicalization drops. Reports a destination that is less direct.
LogicalResult exposeWritesOfTensors(FunctionOpInterface function);

/// Replaces a `to_buffer` by a copy, which is freed unless it leaves its block.
void copyToBuffer(Operation *op);

/// Rewrites each `bufferization.clone` as an allocation and a copy.
void expandClones(Operation *root);

/// Makes the result of a `to_tensor` independent of its memref.
void copyAtOnce(Operation *op);

/// What --autodiff-prepare-tensors does to one function.
void prepareTensors(FunctionOpInterface function,
                    SymbolTableCollection &symbols);

/// Replaces a linalg op on tensors or memrefs by loops in this order.
void lowerToLoops(Operation *op, ArrayRef<unsigned> order);

/// The same for an op on memrefs, in the order that suits LLVM's vectorizer.
void lowerToFastLoops(Operation *op);

/// Frees `buffers`, which ops of the structured `function` have made for
/// tensors. Its caller is to own the results at `ownedResults`.
void freeBuffers(FunctionOpInterface function, ArrayRef<Value> buffers,
                 const llvm::BitVector &ownedResults);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TENSORS_TENSORS_H
