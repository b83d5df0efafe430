// Note [Receipts]
// What a program gets from outside, as by Fortran's `read`, cannot be fetched
// again when a checkpointed step is replayed. So the plugin lets such a call
// write to memory of its own, and follows it with a receipt: a call of the
// function below, with the address and size of that memory. A step's first run
// logs those bytes and the call's result. A replay leaves the call out, and
// takes both from the log. Elsewhere a receipt only says what has been written.

#ifndef ENZYMEMLIR_SUPPORT_RECEIPTS_H
#define ENZYMEMLIR_SUPPORT_RECEIPTS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

constexpr llvm::StringLiteral receiptMark = "autodiff.receipt";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_RECEIPTS_H
