// Finds what the operands of a request are at compile time.

#ifndef ENZYMEMLIR_PLUGIN_RESOLVE_H
#define ENZYMEMLIR_PLUGIN_RESOLVE_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstrTypes.h"

#include <optional>

namespace enzyme_mlir {

/// The position of `f` among the operands of a request.
inline unsigned calleeIndex(const llvm::CallBase &request) {
  return request.arg_size() > 0 && request.hasStructRetAttr() ? 1 : 0;
}

/// The name of the `enzyme_*` variable or metadata string that `value` stands
/// for, or an empty string.
llvm::StringRef resolveMarker(llvm::Value *value);

/// Whether `value` stands for a marker on some paths, but not the same on all.
bool isSometimesMarker(llvm::Value *value);

std::optional<int64_t> resolveInteger(llvm::Value *value);

/// Every function that `value` can be; none if it can be something unknown.
llvm::SmallVector<llvm::Function *> resolveFunctions(llvm::Value *value);

/// Promotes local variables and inlines wrappers until the functions and
/// markers of each request can be resolved, or nothing more helps. Code around
/// a request that resolves as it stands is left alone.
void exposeRequests(llvm::Module &module);

/// Moves a copy of `request` into a branch that runs under `condition`, and
/// leaves the other cases to `request`.
llvm::CallBase &splitOffCase(llvm::CallBase &request, llvm::Value *condition);

/// Splits a call whose markers depend on the path into one for each path.
void separateMergedRequests(llvm::CallBase &merged);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_RESOLVE_H
