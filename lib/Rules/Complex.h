#ifndef ENZYMEMLIR_LIB_RULES_COMPLEX_H
#define ENZYMEMLIR_LIB_RULES_COMPLEX_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::autodiff {

void registerComplexRules(DialectRegistry &registry);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_COMPLEX_H
