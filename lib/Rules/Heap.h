// Heap memory that a rule needs for itself.

#ifndef ENZYMEMLIR_LIB_RULES_HEAP_H
#define ENZYMEMLIR_LIB_RULES_HEAP_H

#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

namespace mlir::autodiff {

/// Calls `malloc` or `calloc` on `sizes`, of which only the first may be zero.
/// If that fails, the program stops and names the `purpose`.
inline Value allocateOrStop(Emitter &b, StringRef allocator, ValueRange sizes,
                            const Twine &purpose) {
  Value memory =
      callLibrary(b, allocator, b.getType<LLVM::LLVMPointerType>(), sizes);
  Value isEmpty = b.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq, sizes.front(), emitInteger(b, 0));
  stopUnless(b, b.createOrFold<arith::OrIOp>(isNonNull(b, memory), isEmpty),
             "out of memory for " + purpose);
  return memory;
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_HEAP_H
