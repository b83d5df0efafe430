// Upstream's canonicalization patterns, without those that change results.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_RAISE_SOUNDPATTERNS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_RAISE_SOUNDPATTERNS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::autodiff {

void replaceUnsoundPatterns(RewritePatternSet &patterns);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_RAISE_SOUNDPATTERNS_H
