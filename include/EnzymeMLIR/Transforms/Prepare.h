// What the passes that run before differentiation share.

#ifndef ENZYMEMLIR_TRANSFORMS_PREPARE_H
#define ENZYMEMLIR_TRANSFORMS_PREPARE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// The function that a direct call names, or null for any other op.
FunctionOpInterface findCallee(Operation *op, SymbolTableCollection &symbols);

/// Visits once each function with a body that a request reaches through calls,
/// rules and nested requests, or every function if `all`. A function's calls
/// are read after its visit. Fails, after all visits, if any of them failed.
LogicalResult
forEachReachedFunction(ModuleOp module, bool all,
                       SymbolTableCollection &symbols,
                       function_ref<LogicalResult(FunctionOpInterface)> visit);

/// Whether `op` may run where the program would have skipped it. Arithmetic on
/// floats may not: its partial derivative can be infinite there, and would turn
/// a zero adjoint into NaN.
bool isSafeToSpeculate(Operation *op);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TRANSFORMS_PREPARE_H
