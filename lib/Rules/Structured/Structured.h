// The rules of the dialects that work on whole tensors and memrefs.

#ifndef ENZYMEMLIR_LIB_RULES_STRUCTURED_STRUCTURED_H
#define ENZYMEMLIR_LIB_RULES_STRUCTURED_STRUCTURED_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

/// Compute for an op on plain tensors, or Discrete if it yields no floats.
Behavior describeOnTensors(Operation *op);

/// Adds `memref`, which an Arrays op reads and may write, to `behavior`.
void addArray(Behavior &behavior, Value memref, bool isWritten);

/// The rule of a linalg op on memrefs that has a Form.
const Rule *linalgOnMemRefsRule();

/// The rule of a vector op that accesses a tensor, or null.
const Rule *findTensorTransferRule(Operation *op);

void registerBufferizationRules(DialectRegistry &registry);
void registerLinalgRules(DialectRegistry &registry);
void registerTensorRules(DialectRegistry &registry);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_STRUCTURED_STRUCTURED_H
