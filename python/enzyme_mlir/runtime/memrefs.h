// What the adapter of an MLIR function does with the memrefs that it returns.

#ifndef ENZYME_MLIR_RUNTIME_MEMREFS_H
#define ENZYME_MLIR_RUNTIME_MEMREFS_H

#include "refuse.h"

namespace enzyme_mlir {

/// `blocks` has what each result was allocated as. A view of an argument has
/// null there, and two results may be views of one block.
template <int Index>
void freeResult(void *const *blocks) {
  // MLIR's lowering gives this block to each global.
  constexpr __UINTPTR_TYPE__ ofGlobal = 0xdeadbeef;
  bool isOwned = reinterpret_cast<__UINTPTR_TYPE__>(blocks[Index]) != ofGlobal;
  for (int i = 0; i < Index; ++i)
    isOwned &= blocks[i] != blocks[Index];
  if (isOwned)
    __builtin_free(blocks[Index]);
}

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_MEMREFS_H
