// What a kernel shows about the operands of its request.

#ifndef ENZYMEMLIR_PLUGIN_OPERANDS_H
#define ENZYMEMLIR_PLUGIN_OPERANDS_H

#include "llvm/IR/Function.h"

namespace enzyme_mlir {

struct OperandFacts {
  /// It is the same in all threads of the grid.
  bool isUniform = false;
  /// No other operand leads to its memory.
  bool isDistinct = false;
};

/// One for each parameter of `stub`. Empty unless a kernel calls it once, and
/// has no other sums, since what is concluded from these holds for all sums.
llvm::SmallVector<OperandFacts> describeOperands(const llvm::Function &stub);

/// For a stub with such facts: whether every thread gets to its call.
bool isRunByAll(const llvm::Function &stub);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_OPERANDS_H
