// Replaces a request of the module by one of C.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_LOWER_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_LOWER_H

#include "Match.h"

namespace enzyme_mlir::fortran {

void lower(llvm::CallBase &request, const Plan &plan);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_LOWER_H
