// Brings the `omp` dialect into the form of Note [Parallel regions].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_DIALECT_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_DIALECT_H

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff::openmp {

/// Leaves the ops that have no derivative, or a clause that has none. The
/// regions that it adds are not lowered yet.
void lowerDialect(FunctionOpInterface function, SymbolTableCollection &symbols);

/// Copies `region` to the insertion point, and returns what it yields. Its
/// first arguments are replaced by those given.
SmallVector<Value> emitRegion(Emitter &b, Region &region,
                              ValueRange arguments = {});

/// Calls "__kmpc_" `name` with the place and the thread, and then `rest`.
Value callLibomp(Emitter &b, StringRef name, ValueRange rest = {},
                 Type result = {});

/// A variable of the function at the insertion point.
Value emitVariable(Emitter &b, Type type);

/// Whether `withClauses` can handle all that `op` has.
bool hasPlainClauses(Operation *op);

/// Gives the thread its private variables and its parts of the reductions of
/// `op`, has `emit` use them as the arguments of the region, and combines.
void withClauses(Emitter &b, Operation *op,
                 function_ref<void(ValueRange)> emit);

/// Whether `op` is a loop or `sections` that `emitWorksharing` can handle.
bool isPlainWorksharing(Operation *op);

/// Unless `isExact`, only the outermost loop of a nest is shared out.
void emitWorksharing(Emitter &b, Operation *op, bool isExact);

} // namespace mlir::autodiff::openmp

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_DIALECT_H
