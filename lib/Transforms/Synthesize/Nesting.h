// Prepares an inner request's derivative for the request around it.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_NESTING_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_NESTING_H

#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::autodiff {

/// Takes the functions of a derivative, the request's first, all the way to ops
/// that have rules.
LogicalResult makeOrdinary(ArrayRef<func::FuncOp> created,
                           const PipelineOptions &options,
                           SymbolTableCollection &symbols);

/// Replaces `call` of such a request's function by its body, if that is safe.
/// The outer request can then fuse its loops, and need not link tapes.
void inlineInnerRequest(func::CallOp call, func::FuncOp function,
                        SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_NESTING_H
