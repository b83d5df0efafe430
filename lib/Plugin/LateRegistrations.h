// A registration is at risk in a file that is compiled without the plugin.

#ifndef ENZYMEMLIR_PLUGIN_LATEREGISTRATIONS_H
#define ENZYMEMLIR_PLUGIN_LATEREGISTRATIONS_H

#include "Reporter.h"

namespace enzyme_mlir {

/// Reports the registrations of a linked module that the linker has dropped, or
/// that inlining may have got around.
void checkLateRegistrations(llvm::Module &module, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LATEREGISTRATIONS_H
