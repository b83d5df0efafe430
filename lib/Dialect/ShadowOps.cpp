// Verifies and folds the ops on shadow memory.

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

template <typename AccessOp>
static LogicalResult verifyAccess(AccessOp op) {
  Type type = op.getValue().getType();
  auto memref = dyn_cast<MemRefType>(op.getShadow().getType());
  size_t rank = memref ? memref.getRank() : 0;
  if (op.getIndices().size() != rank)
    return op.emitOpError("needs ") << rank << " indices";
  if (memref ? memref.getElementType() != type : !LLVM::isLoadableType(type))
    return op.emitOpError("cannot access ") << type << " in this memory";
  if (!llvm::isPowerOf2_64(op.getAlignment().value_or(1)))
    return op.emitOpError("needs an alignment that is a power of two");
  return success();
}

LogicalResult ShadowLoadOp::verify() { return verifyAccess(*this); }

LogicalResult ShadowStoreOp::verify() { return verifyAccess(*this); }

LogicalResult AccumulateOp::verify() {
  if (!isa<FloatType, ComplexType>(getElementTypeOrSelf(getValue())))
    return emitOpError("needs a float or a vector of floats");
  return verifyAccess(*this);
}

LogicalResult AccumulateOp::canonicalize(AccumulateOp op,
                                         PatternRewriter &rewriter) {
  if (!matchPattern(op.getValue(), m_AnyZeroFloat()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

OpFoldResult HasShadowOp::fold(FoldAdaptor) {
  if (getPrimal() == getShadow())
    return BoolAttr::get(getContext(), false);
  return {};
}
