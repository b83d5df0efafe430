// Hands the engine's remarks to the host, as those of the pass `enzyme`.

#ifndef ENZYMEMLIR_PLUGIN_REMARKS_H
#define ENZYMEMLIR_PLUGIN_REMARKS_H

namespace llvm {
class Function;
class LLVMContext;
} // namespace llvm

namespace mlir {
class Diagnostic;
} // namespace mlir

namespace enzyme_mlir {

/// Whether the host prints or records them.
bool wantsRemarks(llvm::LLVMContext &context);

/// `stub` is any request's function in the host.
void forwardRemark(mlir::Diagnostic &remark, const llvm::Function &stub);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_REMARKS_H
