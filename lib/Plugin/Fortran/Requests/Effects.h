// What the unoptimized body of a procedure does to the data of a dummy. LLVM IR
// has no `intent`.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_EFFECTS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_EFFECTS_H

#include "../../../Rules/FortranMarks.h"
#include "llvm/IR/Argument.h"

#include <string>

namespace enzyme_mlir::fortran {

/// The characters of `dummiesAttrName` for `parameter`, which a rule declares
/// as `twin`. Either body may be missing.
std::string marksOf(const llvm::Argument &parameter,
                    const llvm::Argument &twin);

/// Adds the shapes that show only at the link, if `procedure` is in another
/// file than its registration.
std::string completeMarks(llvm::StringRef marks,
                          const llvm::Function &procedure);

/// Whether the scalar `parameter` is assigned, and never read before that.
bool isOutput(const llvm::Argument &parameter);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_EFFECTS_H
