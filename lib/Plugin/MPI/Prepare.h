// Brings the uses of MPI into the form that its rules expect.

#ifndef ENZYMEMLIR_PLUGIN_MPI_PREPARE_H
#define ENZYMEMLIR_PLUGIN_MPI_PREPARE_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir {

void prepareMPI(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_MPI_PREPARE_H
