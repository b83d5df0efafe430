// The errors that only the running program can find.

#ifndef ENZYMEMLIR_LIB_RULES_STOP_H
#define ENZYMEMLIR_LIB_RULES_STOP_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

/// How the program's message starts if it stops at `loc`: with the source line
/// if that is known, and otherwise with the function. Only code that
/// `isDebugging` gets the lines of a file without debug information.
std::string startOfStop(Location loc, bool isDebugging = false);

/// Unless `condition` holds, the program prints `message` with the insertion
/// point's place in the source, and aborts.
void stopUnless(Emitter &b, Value condition, const Twine &message,
                bool isDebugging = false);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_STOP_H
