// Recognizes the calls of BLAS and LAPACK, and says which operand is which.

#ifndef ENZYMEMLIR_RULES_BLAS_SIGNATURE_H
#define ENZYMEMLIR_RULES_BLAS_SIGNATURE_H

#include "Routines.h"

namespace mlir::autodiff::blas {

struct Parameter {
  enum class Kind : uint8_t { Option, Size, Scalar, Array, Step, Integers };

  Kind kind;
  /// As in `Routine::parameters`, or "layout".
  StringRef name;
  /// What follows the colon of an array.
  StringRef sizes;
  bool isWritten = false;
};

struct Signature {
  const Routine *routine;
  Interface interface;
  /// One for each operand, other than the lengths of strings.
  SmallVector<Parameter, 16> parameters;
  bool returnsFloat = false;
  bool returnsInfo = false;
};

/// Nothing unless both the name and the types are those of a routine.
std::optional<Signature> matchSignature(FunctionOpInterface callee,
                                        Operation *call);

/// Whether `symbol` names any routine of these libraries that takes no
/// callback.
bool isLibraryRoutine(StringRef symbol);

/// Whether it names one that writes nothing and has no derivative.
bool isQuery(StringRef symbol);

} // namespace mlir::autodiff::blas

#endif // ENZYMEMLIR_RULES_BLAS_SIGNATURE_H
