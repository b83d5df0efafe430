// Makes code that cleans up after an exception clean up the shadows too.

#ifndef ENZYMEMLIR_PLUGIN_MIRROR_H
#define ENZYMEMLIR_PLUGIN_MIRROR_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Function.h"

namespace enzyme_mlir {

class Mirrors {
public:
  /// A function that takes the arguments of `function` and then their shadows.
  /// It does what `function` does, once. It also frees the shadow of each block
  /// that is freed, and repeats stores of pointers and integers in shadows. It
  /// computes no derivative, so unlike the engine it refuses nothing.
  /// With a `width` above 1, a tag and that many sets of shadows follow.
  llvm::Function *get(llvm::Function &function, unsigned width);

private:
  llvm::DenseMap<std::pair<llvm::Function *, unsigned>, llvm::Function *> known;
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_MIRROR_H
