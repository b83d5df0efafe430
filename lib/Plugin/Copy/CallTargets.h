// Finds the host's functions that an indirect call may reach.

#ifndef ENZYMEMLIR_PLUGIN_CALLTARGETS_H
#define ENZYMEMLIR_PLUGIN_CALLTARGETS_H

#include "Copy.h"
#include "llvm/ADT/SetVector.h"

namespace enzyme_mlir {

struct CallTargets {
  /// Each has the call's type, and a body or a known derivative.
  llvm::SmallSetVector<llvm::Function *, 4> functions;
  /// Whether the call can reach nothing else.
  bool isComplete = true;
};

/// Follows the pointer that `call`, in the scratch module, goes through. Where
/// that ends at unknown memory, it guesses from the type and the vtable slot.
CallTargets findCallTargets(llvm::CallBase &call, const Scratch &scratch);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_CALLTARGETS_H
