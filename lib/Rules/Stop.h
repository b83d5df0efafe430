// The errors that only the running program can find.

#ifndef ENZYMEMLIR_LIB_RULES_STOP_H
#define ENZYMEMLIR_LIB_RULES_STOP_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

/// How the program's message starts if it stops at `loc`: with the source line
/// if that is known, and otherwise with the function.
std::string startOfStop(Location loc);

/// Unless `condition` holds, the program prints `message` with the insertion
/// point's place in the source, and aborts.
void stopUnless(Emitter &b, Value condition, const Twine &message);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_STOP_H
