#include "Reductions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

std::optional<arith::AtomicRMWKind> autodiff::combinerKind(Operation *op) {
  using namespace arith;
  static constexpr std::pair<StringLiteral, AtomicRMWKind> kinds[] = {
      {AddFOp::getOperationName(), AtomicRMWKind::addf},
      {MulFOp::getOperationName(), AtomicRMWKind::mulf},
      {MaximumFOp::getOperationName(), AtomicRMWKind::maximumf},
      {MinimumFOp::getOperationName(), AtomicRMWKind::minimumf},
      {MaxNumFOp::getOperationName(), AtomicRMWKind::maxnumf},
      {MinNumFOp::getOperationName(), AtomicRMWKind::minnumf},
      {AddIOp::getOperationName(), AtomicRMWKind::addi},
      {MulIOp::getOperationName(), AtomicRMWKind::muli},
      {AndIOp::getOperationName(), AtomicRMWKind::andi},
      {OrIOp::getOperationName(), AtomicRMWKind::ori},
      {XOrIOp::getOperationName(), AtomicRMWKind::xori},
      {MaxSIOp::getOperationName(), AtomicRMWKind::maxs},
      {MinSIOp::getOperationName(), AtomicRMWKind::mins},
      {MaxUIOp::getOperationName(), AtomicRMWKind::maxu},
      {MinUIOp::getOperationName(), AtomicRMWKind::minu}};
  for (auto [name, kind] : kinds)
    if (op->getName().getStringRef() == name)
      return kind;
  return std::nullopt;
}

TypedAttr autodiff::identityOf(arith::AtomicRMWKind kind, Type type) {
  OpBuilder b(type.getContext());
  Type element = getElementTypeOrSelf(type);
  TypedAttr identity = arith::getIdentityValueAttr(
      kind, element.isIndex() ? b.getI64Type() : element, b, b.getUnknownLoc());
  if (element.isIndex())
    identity = b.getIndexAttr(cast<IntegerAttr>(identity).getInt());
  if (auto vector = dyn_cast<VectorType>(type))
    identity = DenseElementsAttr::get(vector, Attribute(identity));
  return identity;
}

/// The first of a chain of like combiners that leads from `argument` to
/// `yielded` and nowhere else, or null.
static Operation *findCombiner(Value argument, OpOperand &yielded) {
  if (!argument.hasOneUse() || isa<TensorType>(argument.getType()))
    return nullptr;
  Operation *first = *argument.user_begin();
  if (!combinerKind(first))
    return nullptr;
  for (Value link = argument; link.hasOneUse();) {
    if (&*link.use_begin() == &yielded)
      return first;
    Operation *user = *link.user_begin();
    if (user->getName() != first->getName() ||
        user->getBlock() != argument.getParentBlock())
      break;
    link = user->getResult(0);
  }
  return nullptr;
}

FailureOr<SmallVector<Carried>> autodiff::classifyCarried(scf::ForOp loop) {
  SmallVector<Carried> all;
  for (BlockArgument argument : loop.getRegionIterArgs()) {
    OpOperand &yielded = *loop.getTiedLoopYieldedValue(argument);
    if (yielded.get() == argument ||
        (argument.use_empty() && loop.getTiedLoopResult(argument).use_empty()))
      all.push_back({Carried::Kind::Unchanged});
    else if (argument.use_empty() && loop.isDefinedOutsideOfLoop(yielded.get()))
      all.push_back({Carried::Kind::Replaced});
    else if (Operation *combiner = findCombiner(argument, yielded))
      all.push_back({Carried::Kind::Reduced, combiner});
    else
      return failure();
  }
  return all;
}

Value autodiff::emitMakesTrip(Emitter &b, scf::ForOp loop) {
  return b.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                            : arith::CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
}

SmallVector<scf::ForOp>
autodiff::startNest(Emitter &b, ValueRange counts, ValueRange inits,
                    function_ref<SmallVector<Value>(ValueRange)> enter) {
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  SmallVector<scf::ForOp> nest;
  SmallVector<Value> carried = inits;
  for (Value count : counts) {
    if (!nest.empty() && enter)
      carried = enter(carried);
    nest.push_back(
        scf::ForOp::create(b, zero, count, one, carried,
                           [](OpBuilder &, Location, Value, ValueRange) {}));
    b.setInsertionPointToEnd(nest.back().getBody());
    carried = ValueRange(nest.back().getRegionIterArgs());
  }
  return nest;
}

ValueRange autodiff::endNest(
    Emitter &b, ArrayRef<scf::ForOp> nest, ValueRange yielded,
    function_ref<SmallVector<Value>(ValueRange, ValueRange)> leave) {
  for (scf::ForOp loop : llvm::reverse(nest)) {
    b.setInsertionPointToEnd(loop.getBody());
    if (loop != nest.back() && leave)
      scf::YieldOp::create(b, leave(loop.getRegionIterArgs(), yielded));
    else
      scf::YieldOp::create(b, yielded);
    b.setInsertionPointAfter(loop);
    yielded = loop.getResults();
  }
  return yielded;
}

SmallVector<Value> autodiff::countersOf(ArrayRef<scf::ForOp> nest) {
  return llvm::map_to_vector(
      nest, [](scf::ForOp loop) { return loop.getInductionVar(); });
}

Value autodiff::allocateTerms(Emitter &b, ValueRange counts, Type type) {
  Value zero = arith::ConstantIndexOp::create(b, 0);
  auto sizes = llvm::map_to_vector(counts, [&](Value count) {
    return b.createOrFold<arith::MaxSIOp>(count, zero);
  });
  SmallVector<int64_t> shape(sizes.size(), ShapedType::kDynamic);
  return memref::AllocOp::create(b, MemRefType::get(shape, type), sizes);
}
