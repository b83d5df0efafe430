// Code that sets the rounding mode or looks at the flags forbids moving floats
// past it, and would see the flags that adjoints raise.

#ifndef ENZYMEMLIR_SUPPORT_FLOATENVIRONMENT_H
#define ENZYMEMLIR_SUPPORT_FLOATENVIRONMENT_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff {

constexpr llvm::StringRef floatEnvironmentFunctions[] = {
    "feclearexcept",
    "fedisableexcept",
    "feenableexcept",
    "fegetenv",
    "fegetexceptflag",
    "feholdexcept",
    "fesetenv",
    "fesetexceptflag",
    "fesetmode",
    "fesetround",
    "fetestexcept",
    "feupdateenv",
    "llvm.set.rounding",
    "llvm.x86.sse.ldmxcsr",
    "_FortranAfeclearexcept",
    "_FortranAfedisableexcept",
    "_FortranAfeenableexcept",
    "_FortranAfetestexcept",
    "_FortranASetUnderflowMode"};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_FLOATENVIRONMENT_H
