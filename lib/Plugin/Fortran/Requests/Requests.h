// Turns what Fortran code asks for into the requests and registrations of C.
//
// Note [Fortran requests]
// The module `enzyme` passes every argument as a descriptor, whatever the
// procedure takes. Such a request becomes one of C, on an adapter: a function
// of plain pointers that calls the procedure as Flang would. The adapter is
// differentiated with it. Checks and copies of sections stay in the requester.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_REQUESTS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_REQUESTS_H

#include "../../Reporter.h"
#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir::fortran {

/// Reads what only unoptimized code shows, and expands the module's statements.
void readRequests(llvm::Module &module, Reporter &reporter);

/// Replaces the requests of the module `enzyme`, and checks the others. With
/// `canWait`, one that needs another file stays as it is.
void lowerRequests(llvm::Module &module, bool canWait, Reporter &reporter);

/// Whether `request` is such a one.
bool isPending(const llvm::CallBase &request);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_REQUESTS_H
