// The errors that only the running program can find.

#ifndef ENZYMEMLIR_LIB_RULES_STOP_H
#define ENZYMEMLIR_LIB_RULES_STOP_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

/// Unless `condition` holds, the program prints `message` after the source
/// line, if that is known, and aborts.
void stopUnless(Emitter &b, Value condition, const Twine &message);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_STOP_H
