// The calls by which a program asks for a loop to be checkpointed.

#ifndef ENZYMEMLIR_SUPPORT_MARKS_H
#define ENZYMEMLIR_SUPPORT_MARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::autodiff {

/// The name of a mark's function contains one of these. It takes the limit.
/// The plugin adds the number of the iteration, which becomes a constant where
/// an optimizer takes the mark out of its loop.
constexpr llvm::StringLiteral checkpointMark = "__enzyme_checkpoint";
constexpr llvm::StringLiteral checkpointBytesMark = "__enzyme_checkpoint_bytes";

bool isCheckpointMark(Operation *op);

void eraseCheckpointMarks(Operation *root);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_MARKS_H
