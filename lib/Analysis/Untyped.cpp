#include "Untyped.h"

using namespace mlir;
using namespace mlir::autodiff;

bool autodiff::isUntyped(Type type) {
  return type.isIndex() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() % 8 == 0);
}

bool autodiff::hasUntypedPart(Type type) {
  bool found = false;
  forEachScalar(type, [&](Member scalar) { found |= isUntyped(scalar.type); });
  return found;
}

bool autodiff::isConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->getNumOperands() == 0 && op->getNumRegions() == 0 &&
         isPure(op);
}

Value autodiff::destinationOf(Operation *op, const Behavior &behavior) {
  return behavior.address ? behavior.address : op->getResult(0);
}

SmallVector<Fact> autodiff::factsOf(TypeHintOp hint) {
  Type type = hint.getElement();
  auto stride = static_cast<int64_t>(hint.getStride().value_or(strideOf(type)));
  auto bytes = static_cast<int64_t>(std::min<uint64_t>(
      hint.getBytes().value_or(unboundedSize), unboundedSize));
  // Without an end, it may run on over the fields that follow an array.
  Fact fact{type, Offsets{} + Offsets{0, stride}};
  fact.rank = hint.getBytes() ? Fact::certain : Fact::rankOf(fact.offsets);
  SmallVector<Fact> seen;
  viewThrough(fact, {}, bytes, seen);
  Offsets offset =
      Offsets{} + Offsets{static_cast<int64_t>(hint.getOffset()), 0};
  for (Fact &stated : seen)
    stated = moveTo(stated, offset);
  return seen;
}
