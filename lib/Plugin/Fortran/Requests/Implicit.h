// Requests through an implicit interface, or one that the user has written.
// They are requests of C already, but nothing has matched the two sides.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_IMPLICIT_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_IMPLICIT_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/Support/Error.h"

namespace enzyme_mlir::fortran {

/// Notes which operands are descriptors, in a call that no optimizer changes.
llvm::CallBase &preservePassing(llvm::CallBase &request);

/// Whether `request` is such a call.
bool isImplicitRequest(const llvm::CallBase &request);

/// Characters with shadows bring two hidden lengths each. Drops the second.
llvm::CallBase &dropShadowLengths(llvm::CallBase &request,
                                  const llvm::Function &callee);

/// Checks the operands against the dummies, now and at run time.
llvm::Error checkImplicit(llvm::CallBase &request, llvm::Function &callee);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_IMPLICIT_H
