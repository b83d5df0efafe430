// Whether a user's rule can compute its primal several times over.

#ifndef ENZYMEMLIR_LIB_RULES_REPEATABLE_H
#define ENZYMEMLIR_LIB_RULES_REPEATABLE_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::autodiff {

/// Makes sure that `rule`, the tangent or forward rule of `call`, overwrites
/// none of its own inputs. Where it does, the compiler or the program stops
/// with what `explain` makes of the problem.
LogicalResult
requireRepeatable(Operation *call, LLVM::LLVMFuncOp rule, ForwardSweep &sweep,
                  function_ref<std::string(const Twine &)> explain);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_REPEATABLE_H
