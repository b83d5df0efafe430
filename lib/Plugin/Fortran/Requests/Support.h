// Calls the functions of Support.c.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_SUPPORT_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_SUPPORT_H

#include "llvm/IR/IRBuilder.h"

namespace enzyme_mlir::fortran {

constexpr llvm::StringLiteral supportPrefix = "enzyme.fortran.";

/// Emits a call of the function `name`. All its integers have 64 bits.
llvm::Value *callSupport(llvm::IRBuilder<> &builder, const llvm::Twine &name,
                         llvm::ArrayRef<llvm::Value *> arguments,
                         llvm::Type *result = nullptr);

/// Ends the names of the functions that move elements with this type code.
llvm::StringRef suffixFor(int64_t type);

/// The start of a message of the running program about `call`.
std::string placeOf(const llvm::Instruction &call);

/// Gives bodies to the functions that have been called.
void linkSupport(llvm::Module &module);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_SUPPORT_H
