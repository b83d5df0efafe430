// Knows upstream's unsound patterns by name.

#include "SoundPatterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

static constexpr StringLiteral unsoundPatterns[] = {
    // Branches on `outer & inner`, though `inner` may be poison where `outer`
    // is false.
    "CombineNestedIfs",
    // Takes for granted that a loop never changes the size of a tensor.
    "ForOpTensorCastFolder",
    // These drop a round trip even through a narrower type.
    "IndexCastOfIndexCast", "IndexCastUIOfIndexCastUI"};

static unsigned widthOf(Value integer) {
  Type type = getElementTypeOrSelf(integer);
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

template <typename CastOp>
static LogicalResult dropRoundTrip(CastOp back, PatternRewriter &rewriter) {
  auto there = back.getIn().template getDefiningOp<CastOp>();
  if (!there || there.getIn().getType() != back.getType() ||
      widthOf(there) < widthOf(back))
    return failure();
  rewriter.replaceOp(back, there.getIn());
  return success();
}

void autodiff::replaceUnsoundPatterns(RewritePatternSet &patterns) {
  llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
    return llvm::any_of(unsoundPatterns, [&](StringRef name) {
      return pattern->getDebugName().ends_with(name);
    });
  });
  patterns.add(dropRoundTrip<arith::IndexCastOp>);
  patterns.add(dropRoundTrip<arith::IndexCastUIOp>);
}
