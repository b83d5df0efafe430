// The routines of MPI, and what a call's constants say about its data.

#ifndef ENZYMEMLIR_RULES_MPI_ROUTINES_H
#define ENZYMEMLIR_RULES_MPI_ROUTINES_H

#include "Runtime/Codes.h"
#include "mlir/IR/Operation.h"

namespace mlir::autodiff::mpi {

/// A symbol of MPI, taken apart.
struct Name {
  /// In lower case, without `MPI_` or Fortran's underscore.
  std::string routine;
  bool isFortran;

  /// As the standard spells it.
  std::string str() const;
};

/// Nothing unless `op` calls a symbol of MPI by name.
std::optional<Name> nameOf(Operation *op);

/// The positions of the datatypes of what the routine `symbol` moves.
SmallVector<unsigned, 2> datatypeParameters(StringRef symbol);

/// Marks the residual of `<enzyme/fixed_point.h>`, as an attribute of LLVM.
constexpr StringLiteral residualAttribute = "autodiff.residual";

/// What a datatype is known to hold.
enum class Content : uint8_t { Unknown, Integers, Bytes, Floats, Doubles };

struct Buffer {
  Value address;
  bool isReceived;
  Content content;
  /// It holds just one float.
  bool isScalar;

  bool mayHoldFloats() const {
    return content != Content::Integers && content != Content::Bytes;
  }
};

/// A call of a routine that is known, with the right number of arguments.
struct Call {
  static std::optional<Call> match(Operation *op);

  /// What it sends and receives, but for MPI_IN_PLACE and null.
  SmallVector<Buffer, 2> buffers() const;

  /// The other memory that it writes.
  SmallVector<Value> outputs() const;

  Operation *op;
  Name name;
  RoutineCode code;
  /// See Note [Signatures].
  StringRef signature;
};

/// What to do in place of a routine that can move data which its arguments do
/// not show. Empty for others.
StringRef remedyForHiddenData(const Name &name);

} // namespace mlir::autodiff::mpi

#endif // ENZYMEMLIR_RULES_MPI_ROUTINES_H
