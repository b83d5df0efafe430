// Wraps rules that are written in Fortran in functions with C's signatures.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_RULES_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_RULES_H

#include "llvm/IR/Function.h"
#include "llvm/Support/Error.h"

namespace enzyme_mlir::fortran {

llvm::Expected<llvm::Function *> wrapTangentRule(llvm::Function &primal,
                                                 llvm::Function &rule);

/// Returns the augmented forward rule and the reverse rule. Without `forward`,
/// the procedure itself runs.
llvm::Expected<std::pair<llvm::Function *, llvm::Function *>>
wrapGradientRules(llvm::Function &primal, llvm::Function *forward,
                  llvm::Function &reverse);

/// Makes `function`, whose dummies are scalars of its result's type, pass their
/// values to a new function that does its work. Returns that.
llvm::Function &withValueArguments(llvm::Function &function);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_RULES_H
