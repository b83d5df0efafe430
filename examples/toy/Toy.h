#ifndef TOY_H
#define TOY_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect-decls.inc"
#define GET_OP_CLASSES
#include "op-decls.inc"

namespace toy {

/// Attaches the derivative rules to the toy ops.
void registerRules(mlir::DialectRegistry &registry);

} // namespace toy

#endif // TOY_H
