// The function that a request of the module differentiates. See Note [Fortran
// requests].

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_ADAPTER_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_ADAPTER_H

#include "llvm/IR/IRBuilder.h"

namespace enzyme_mlir::fortran {

/// Ends the name of an adapter, after that of its procedure.
constexpr llvm::StringLiteral adapterSuffix = ".host.adapter";

/// Builds an adapter, together with the request of C that names it. The body is
/// written first, and gets a parameter for each value that it imports.
class Adapter {
public:
  explicit Adapter(llvm::Function &callee);

  /// How the request passes one parameter.
  struct Import {
    llvm::Value *primal;
    llvm::SmallVector<llvm::Value *, 1> shadows = {};
    bool isUnaliased = false, isNeeded = true, isNotOverwritten = false,
         isNumber = false;
  };

  /// The memory of the next dummy argument, as the body sees it. These come
  /// first, so that messages count them as the source does.
  llvm::Value *importArgument(Import import);
  llvm::Value *importExtra(Import import);
  /// A value of the requester that has no derivative.
  llvm::Value *importConstant(llvm::Value *value);

  /// Ends the body, and emits the request in front of `call`.
  void request(llvm::CallBase &call, llvm::ArrayRef<llvm::Value *> flags,
               bool isLending);

  llvm::Value *marker(llvm::StringRef name);
  llvm::IRBuilder<> &body() { return builder; }

private:
  using Parameter = std::pair<Import, llvm::Instruction *>;

  llvm::Value *add(Import import, std::vector<Parameter> &list);
  llvm::Function *finish(llvm::StringRef suffix);

  llvm::Function &callee;
  llvm::Function *draft;
  llvm::IRBuilder<> builder;
  std::vector<Parameter> arguments, extras;
};

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_ADAPTER_H
