// What a custom rule finds in its memrefs. Unlike a pointer, a memref tells its
// size, so it can be copied, and a constant one can be lent a shadow.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_MEMREFS_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_MEMREFS_H

#include "Signature.h"

namespace mlir::autodiff::custom {

/// Whether `call` may write or release what `operand` leads to.
bool mayWrite(OpOperand &operand, SymbolTableCollection &symbols);

/// Reports a memref that a rule cannot take or return.
LogicalResult checkMemRefs(Operation *call, const Sweep &sweep);

/// Reports a memref whose shadow a rule uses, if it can be given none.
LogicalResult requireMemRefShadow(OpOperand &operand, ForwardSweep &sweep);

/// The memrefs that one call of a rule borrows.
class Scratch {
public:
  explicit Scratch(Sweep &sweep) : sweep(sweep) {}

  /// The shadow of `operand`, or zeros if that is constant and only read.
  Value shadowOf(OpOperand &operand);

  /// Has `release` put back what `call` is about to write.
  void preserveOperands(Operation *call);

  void release();

private:
  Sweep &sweep;
  SmallVector<Value> buffers;
  /// Each copy, with its original.
  SmallVector<std::pair<Value, Value>> preserved;
};

/// A memref in which the reverse rule will find what `operand` holds now.
FailureOr<Value> keepMemRef(OpOperand &operand, ForwardSweep &sweep);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_MEMREFS_H
