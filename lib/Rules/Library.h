// What the tables of library functions share.

#ifndef ENZYMEMLIR_LIB_RULES_LIBRARY_H
#define ENZYMEMLIR_LIB_RULES_LIBRARY_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

/// Whether `name` is among `names`, which are separated by spaces. A `*` at the
/// end of one stands for any ending.
bool isListed(StringRef names, StringRef name);

/// The rule of a call of a real function of libm, or null.
const Rule *findMathRule(StringRef name, Operation *call);

/// The rule of a call of Flang's runtime, or null.
const Rule *findFortranRule(StringRef symbol);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LIBRARY_H
