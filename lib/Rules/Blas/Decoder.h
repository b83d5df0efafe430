// Turns the operands of a call into a Problem.

#ifndef ENZYMEMLIR_RULES_BLAS_DECODER_H
#define ENZYMEMLIR_RULES_BLAS_DECODER_H

#include "Signature.h"

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff::blas {

/// The signature of a call that is known to have one.
Signature signatureOf(Operation *op, SymbolTableCollection &symbols);

bool isAddress(Value value);

/// One call, as one sweep sees it.
class Decoder {
protected:
  Decoder(Operation *op, Sweep &sweep);

  /// The value of an operand for `arguments`, before the call.
  Value readArgument(const Parameter &parameter, Value operand) const;

  /// Fills in `problem` from `arguments`, apart from its scalars.
  void decode();
  /// `derivativeOf` gives the derivative of an active scalar that is passed by
  /// value.
  void decodeScalars(function_ref<Derivative(Value)> derivativeOf);
  /// Takes the result and the status from the copy of the call.
  void readOutcome(Operation *call);
  void dropIfRejected();

  std::optional<unsigned> indexOf(StringRef name) const;
  /// Null if there is no such parameter.
  Value argument(StringRef name) const;
  Operand &operandOf(unsigned index, Problem &of) const;
  void forEachArray(function_ref<void(unsigned)> visit) const;
  Matrix slotFor(Derivative derivative) const;

  Operation *op;
  Sweep &sweep;
  Signature signature;
  Kernels k;
  /// The operands, with all integers as i64 and all scalars by value.
  SmallVector<Value> arguments;
  Problem problem;

private:
  Value isOption(StringRef name, ArrayRef<int> spellings) const;
  Matrix viewOf(unsigned index) const;
  Matrix shadowOf(Value address, Matrix view) const;
};

} // namespace mlir::autodiff::blas

#endif // ENZYMEMLIR_RULES_BLAS_DECODER_H
