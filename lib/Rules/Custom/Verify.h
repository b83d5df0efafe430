// Checks the attributes by which functions in IR name their rules.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_VERIFY_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_VERIFY_H

#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff::custom {

/// Reports each function beside the request's own whose attributes or rules are
/// malformed, whether or not the request reaches it: a function whose attribute
/// is misspelled may have been inlined by now.
LogicalResult verifyRules(const Program &program,
                          SymbolTableCollection &symbols);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_VERIFY_H
