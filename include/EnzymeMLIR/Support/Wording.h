// A message names things, and spells its remedies, as its reader writes them:
// in C and C++ under the plugin, and otherwise in MLIR.

#ifndef ENZYMEMLIR_SUPPORT_WORDING_H
#define ENZYMEMLIR_SUPPORT_WORDING_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <string>

namespace mlir::autodiff {

/// On a module: it was compiled from source, and its author has never seen it.
constexpr StringLiteral fromSourceAttrName = "autodiff.from_source";

/// On a function: it returns its argument, and each store to an inactive global
/// goes through it.
constexpr StringLiteral freezeAttrName = "autodiff.freeze";

inline bool isFromSource(Operation *op) {
  auto module = op->getParentOfType<ModuleOp>();
  return module && module->hasAttr(fromSourceAttrName);
}

/// Whether `function` is what `enzyme::autodiff` wraps the user's function in.
inline bool isHeaderThunk(StringRef function) {
  return function.starts_with("_ZN6enzyme6detail");
}

/// "argument 2". MLIR counts from 0; source counts from 1, and does not see a
/// result in memory.
inline std::string nameArgument(FunctionOpInterface function, unsigned index) {
  if (!isFromSource(function))
    return "argument " + std::to_string(index);
  if (isHeaderThunk(function.getName()))
    return "argument of enzyme::autodiff";
  bool isShifted = index > 0 && function.getArgAttr(0, "llvm.sret");
  return "argument " + std::to_string(index + !isShifted);
}

/// Adds a note that belongs to no place.
inline Diagnostic &advise(InFlightDiagnostic &diagnostic, Operation *op) {
  return diagnostic.attachNote(UnknownLoc::get(op->getContext()));
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_WORDING_H
