// Turns launches with a region into launches of a kernel.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_LAUNCH_OUTLINE_H
#define ENZYMEMLIR_LIB_TRANSFORMS_LAUNCH_OUTLINE_H

#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::autodiff {

/// Replaces `launch`. Its kernel gets a gpu.module of its own, with copies of
/// the symbols that it uses, and is named `name` or else after its function.
/// Private symbols that the host then has no use for go, unless `keepsSymbols`.
gpu::LaunchFuncOp outlineLaunch(gpu::LaunchOp launch,
                                SymbolTableCollection &symbols,
                                StringRef name = {}, bool keepsSymbols = false);

/// The indices of the element at `position`, in row-major order.
SmallVector<Value> delinearizeIndex(Emitter &b, Value position,
                                    ArrayRef<Value> sizes);

/// Launches a new kernel that does `visit` for each element of `memref`.
void launchForEachElement(Emitter &b, Value memref, StringRef name,
                          SymbolTableCollection &symbols,
                          function_ref<void(ValueRange)> visit);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_LAUNCH_OUTLINE_H
