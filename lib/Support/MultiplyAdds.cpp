#include "EnzymeMLIR/Support/MultiplyAdds.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

/// A derivative is compiled for the processor of its primal.
static bool hasFusedInstruction(Operation *function,
                                SymbolTableCollection &symbols) {
  if (auto primal = function->getAttrOfType<StringAttr>(derivativeOfAttrName))
    function = symbols.lookupNearestSymbolFrom(function, primal);
  auto typed = dyn_cast_or_null<LLVM::LLVMFuncOp>(function);
  LLVM::TargetFeaturesAttr features =
      typed ? typed.getTargetFeaturesAttr() : nullptr;
  return features && (features.contains("+fma") || features.contains("+neon"));
}

void autodiff::pinMultiplyAdds(Operation *function,
                               SymbolTableCollection &symbols) {
  bool canFuse = hasFusedInstruction(function, symbols);
  function->walk([&](LLVM::FMulAddOp op) {
    Emitter b(op.getLoc(), op);
    Type element = getElementTypeOrSelf(op.getType());
    Value pinned;
    if (canFuse && (element.isF32() || element.isF64()))
      pinned =
          LLVM::FMAOp::create(b, op.getType(), op.getA(), op.getB(), op.getC());
    else
      pinned = LLVM::FAddOp::create(
          b, LLVM::FMulOp::create(b, op.getA(), op.getB()), op.getC());
    op.replaceAllUsesWith(pinned);
    op.erase();
  });
}
