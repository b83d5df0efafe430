// What single patterns of Flang's unoptimized code say about a variable.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_EVIDENCE_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_EVIDENCE_H

#include "llvm/IR/Argument.h"
#include "llvm/IR/Operator.h"

namespace enzyme_mlir::fortran {

/// The code of a scalar type or of its real part, with logicals and
/// characters taken for integers of their size. 0 if it is unknown,
/// and for the code of a derived type.
int scalarCodeOf(llvm::Type *type);
int scalarCodeOf(int code);

bool isIntegerCode(int code);

/// What the uses of `address` say about the elements there, or 0.
int codeBehind(const llvm::Value *address);

/// The member of a descriptor that `step` leads to, or -1.
int64_t fieldOf(const llvm::GEPOperator &step);

bool isUsedStride(const llvm::GEPOperator &step);

/// The type of the variable or member at `pointer`, if that shows.
llvm::Type *typeAt(const llvm::Value *pointer);

/// Flang pairs the address of characters with their length.
int lengthOf(const llvm::Argument &parameter);

/// The constant size of an explicit shape in the debug information, or 0.
int declaredCountOf(const llvm::Argument &parameter);

/// Whether a function of C reads `parameter` as a `CFI_cdesc_t`.
bool isCDescriptor(const llvm::Argument &parameter);

/// The name of the type tag with which its procedure accesses the elements of
/// `descriptor`, or an empty string.
llvm::StringRef tagOfElements(const llvm::Argument &descriptor);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_EVIDENCE_H
