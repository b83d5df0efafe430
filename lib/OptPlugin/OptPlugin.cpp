// Puts the dialect, its rules and its passes into mlir-opt and tools like it.

#include "EnzymeMLIR/Registration.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {
      MLIR_PLUGIN_API_VERSION, "EnzymeMLIR", ENZYME_MLIR_VERSION,
      [](DialectRegistry *registry) { autodiff::registerDialects(*registry); }};
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "EnzymeMLIR", ENZYME_MLIR_VERSION,
          autodiff::registerPasses};
}
