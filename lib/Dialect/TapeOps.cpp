// Verifies and folds the ops on tapes and arenas.

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::autodiff;

LogicalResult ArenaFreeOp::canonicalize(ArenaFreeOp op,
                                        PatternRewriter &rewriter) {
  auto arena = op.getArena().getDefiningOp<ArenaNewOp>();
  if (!arena || !arena->hasOneUse())
    return failure();
  rewriter.eraseOp(op);
  rewriter.eraseOp(arena);
  return success();
}

LogicalResult UnpackOp::verify() {
  Operation *source = getTape().getDefiningOp();
  if (isa_and_nonnull<TapeNewOp, TapeSliceOp>(source))
    return emitOpError("cannot read the tape of a counted loop");
  auto pack = dyn_cast_or_null<PackOp>(source);
  if (pack && pack.getValues().getTypes() != getValues().getTypes())
    return emitOpError("must read the types that were packed");
  return success();
}

LogicalResult UnpackOp::fold(FoldAdaptor,
                             SmallVectorImpl<OpFoldResult> &results) {
  auto pack = getTape().getDefiningOp<PackOp>();
  if (!pack || getValues().empty() ||
      pack.getValues().getTypes() != getValues().getTypes())
    return failure();
  llvm::append_range(results, pack.getValues());
  return success();
}

/// Checks a use of `tape` against its definition, where that is in sight.
static LogicalResult verifyShape(Operation *user, Value tape, size_t rank,
                                 TypeRange fields) {
  auto check = [&](auto source) -> LogicalResult {
    if (source.getSizes().size() != rank)
      return user->emitOpError("needs a tape with ") << rank << " sizes";
    if (!llvm::equal(source.getFields().template getAsValueRange<TypeAttr>(),
                     fields))
      return user->emitOpError("must use the tape's fields ")
             << source.getFields();
    return success();
  };
  if (auto source = tape.getDefiningOp<TapeNewOp>())
    return check(source);
  if (auto source = tape.getDefiningOp<TapeSliceOp>())
    return check(source);
  if (tape.getDefiningOp<PackOp>())
    return user->emitOpError("cannot index a single record");
  return success();
}

LogicalResult TapeNewOp::verify() {
  if (getSizes().empty())
    return emitOpError("needs at least one size");
  return success();
}

LogicalResult TapeSliceOp::verify() {
  if (getSizes().empty())
    return emitOpError("needs at least one size");
  auto fields = llvm::to_vector(getFields().getAsValueRange<TypeAttr>());
  return verifyShape(*this, getTape(), getSizes().size() + 1, fields);
}

LogicalResult TapeWriteOp::verify() {
  return verifyShape(*this, getTape(), 1, getValues().getTypes());
}

LogicalResult TapeReadOp::verify() {
  return verifyShape(*this, getTape(), 1, getValues().getTypes());
}
