// Finds the memory that a request is visibly given under more than one name.

#ifndef ENZYMEMLIR_PLUGIN_ALIASES_H
#define ENZYMEMLIR_PLUGIN_ALIASES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/InstrTypes.h"

#include <cstdint>
#include <string>
#include <vector>

namespace enzyme_mlir {

/// A pointer that the differentiated function can get, and where it points.
struct Alias {
  /// It starts from this global's address or, without one, from this argument.
  std::string global;
  unsigned argument = 0;
  /// The offsets of the loads that lead on from there.
  llvm::SmallVector<int64_t, 2> path;
  /// Aliases with the same `block` point into the same object.
  unsigned block = 0;
  int64_t offset = 0;
};

/// The pointers that share an object with another when `call` runs `callee` on
/// `arguments`, as far as the function around `call` shows.
std::vector<Alias> findAliases(llvm::CallBase &call,
                               const llvm::Function &callee,
                               llvm::ArrayRef<llvm::Value *> arguments);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_ALIASES_H
