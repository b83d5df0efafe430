// The passes of Passes.td.

#ifndef ENZYMEMLIR_TRANSFORMS_PASSES_H
#define ENZYMEMLIR_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::autodiff {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "EnzymeMLIR/Transforms/Passes.h.inc"

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TRANSFORMS_PASSES_H
