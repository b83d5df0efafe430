#include "Reductions.h"

#include "../Tape/Plan.h"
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

/// Has the branch or loop around `values` yield them too. Where it skips them,
/// they are `neutral`; a loop combines those of its iterations.
static Operation *yieldFromParent(Block *block, ValueRange values,
                                  ValueRange neutral) {
  Operation *parent = block->getParentOp();
  SmallVector<Value> yielded = values;
  auto b = Emitter::atBlockTerminator(parent->getLoc(), block);
  if (isa<scf::ForOp>(parent)) {
    parent->insertOperands(parent->getNumOperands(), neutral);
    for (Value &value : yielded) {
      Value sofar = block->addArgument(value.getType(), value.getLoc());
      value = holdsFloat(value.getType())
                  ? emitSum(b, sofar, value)
                  : arith::OrIOp::create(b, sofar, value).getResult();
    }
  }
  for (Region &region : parent->getRegions()) {
    if (region.empty())
      scf::IfOp::ensureTerminator(region, b, parent->getLoc());
    Operation *yield = region.front().getTerminator();
    yield->insertOperands(yield->getNumOperands(), &region.front() == block
                                                       ? ValueRange(yielded)
                                                       : neutral);
  }
  return addResults(parent, values.getTypes());
}

CarriedSum autodiff::carryOut(AccumulateOp add, Block *block) {
  Emitter b(add.getLoc(), block->findAncestorOpInBlock(*add));
  Value neutral[] = {emitZero(b, add.getValue().getType()), emitBool(b, false)};
  SmallVector<Value> sumAndRan{add.getValue(), emitBool(b, true)};
  Operation *holder = add;
  while (holder->getBlock() != block) {
    holder = yieldFromParent(holder->getBlock(), sumAndRan, neutral);
    sumAndRan = holder->getResults().take_back(2);
  }
  return {sumAndRan[0], sumAndRan[1]};
}

void autodiff::moveSum(Emitter &b, AccumulateOp add, CarriedSum sum) {
  add.getValueMutable().assign(sum.value);
  emitIf(b, sum.ran,
         [&] { add->moveBefore(b.getBlock(), b.getInsertionPoint()); });
}

void autodiff::turnIntoReduction(AccumulateOp add, Block *body) {
  CarriedSum sum = carryOut(add, body->getParentOp()->getBlock());
  Emitter b(add.getLoc(), add.getContext());
  b.setInsertionPointAfter(body->getParentOp());
  moveSum(b, add, sum);
}
