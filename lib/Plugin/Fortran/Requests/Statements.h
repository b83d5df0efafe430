// The calls of the module `enzyme` that are no requests.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_STATEMENTS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_STATEMENTS_H

#include "../../Reporter.h"

namespace enzyme_mlir::fortran {

/// Turns declarations into the registrations of C, and expands the rest.
void expandStatements(llvm::Module &module, Reporter &reporter);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_STATEMENTS_H
