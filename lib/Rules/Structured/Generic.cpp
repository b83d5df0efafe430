#include "Generic.h"

#include "EnzymeMLIR/Rules/Tensors.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::structured;

Generic::Generic(Sweep &sweep, int64_t rank)
    : sweep(sweep), loopCount(rank), body(sweep.getLoc(), sweep.getContext()) {
  body.setInsertionPointToEnd(block.get());
}

Generic::Generic(Sweep &sweep, const Form &form)
    : Generic(sweep, form.loopCount) {
  this->form = &form;
}

Value Generic::read(Value value, AffineMap map) {
  if (!map)
    return value;
  for (auto [index, input] : llvm::enumerate(inputs))
    if (input == value && maps[index] == map)
      return block->getArgument(index);
  inputs.push_back(value);
  maps.push_back(map);
  return block->insertArgument(inputs.size() - 1, getElementTypeOrSelf(value),
                               body.getLoc());
}

Value Generic::replace(Value term, Value destination, AffineMap map) {
  block->addArgument(term.getType(), body.getLoc());
  return finish(term, destination, map);
}

Value Generic::add(Value term, Value destination, AffineMap map) {
  Value total = block->addArgument(term.getType(), body.getLoc());
  if (term.getType().isInteger())
    return finish(arith::AddIOp::create(body, total, term), destination, map);
  return finish(emitSum(body, total, term), destination, map);
}

static bool indexesBy(AffineMap map, unsigned loop) {
  return map.getResultPosition(getAffineDimExpr(loop, map.getContext()))
      .has_value();
}

/// A loop's bound is the size of an operand, so one that no operand is left for
/// gets a blank one. Returns those.
SmallVector<Value> Generic::addLoopBounds(Value destination, AffineMap map) {
  SmallVector<Value> blanks;
  for (unsigned loop : llvm::seq(loopCount)) {
    auto hasLoop = [&](AffineMap each) {
      return each && indexesBy(each, loop);
    };
    if (hasLoop(map) || llvm::any_of(maps, hasLoop))
      continue;
    const Source *source = llvm::find_if(
        form->sources, [&](const Source &each) { return hasLoop(each.map); });
    AffineExpr index = body.getAffineDimExpr(loop);
    unsigned dimension = source->map.getResultPosition(index).value_or(0);
    int64_t size =
        cast<ShapedType>(source->value.getType()).getDimSize(dimension);
    SmallVector<Value> sizes;
    if (ShapedType::isDynamic(size))
      sizes.push_back(primalSize(sweep, source->value, dimension));
    ShapedType type = RankedTensorType::get(size, body.getI8Type());
    if (isa<MemRefType>(destination.getType()))
      type = MemRefType::get(size, body.getI8Type());
    blanks.push_back(emitBlank(sweep, type, sizes));
    read(blanks.back(), AffineMap::get(loopCount, 0, index));
  }
  return blanks;
}

/// Whether `op` sums products of its two inputs, as linalg.contract would.
static bool isContraction(linalg::GenericOp op) {
  Block &body = *op.getBody();
  if (op.getNumDpsInputs() != 2 || op.getNumReductionLoops() == 0 ||
      !llvm::hasNItems(body, 3) || !isa<arith::MulFOp>(body.front()) ||
      !isa<arith::AddFOp>(body.front().getNextNode()) ||
      !llvm::all_of(body.getArguments().take_front(2), [&](Value factor) {
        return llvm::is_contained(body.front().getOperands(), factor);
      }))
    return false;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto isShared = [&](unsigned loop) {
    return indexesBy(maps[2], loop)
               ? indexesBy(maps[0], loop) || indexesBy(maps[1], loop)
               : indexesBy(maps[0], loop) && indexesBy(maps[1], loop);
  };
  return llvm::all_of(
             maps,
             [](AffineMap map) { return map.isProjectedPermutation(); }) &&
         isa<FloatType>(body.getArgument(2).getType()) &&
         llvm::all_of(llvm::seq(op.getNumLoops()), isShared);
}

/// Replaces a contraction by a named op, with the output's loops first.
static Operation *nameContraction(Emitter &b, linalg::GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> order(maps[2].getResults());
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (!indexesBy(maps[2], loop))
      order.push_back(b.getAffineDimExpr(loop));
  AffineMap renumbering = inversePermutation(
      AffineMap::get(op.getNumLoops(), 0, order, b.getContext()));
  for (AffineMap &map : maps)
    map = map.compose(renumbering);
  SmallVector<Value> inputs = op.getInputs();
  if (!indexesBy(maps[0], 0)) {
    std::swap(inputs[0], inputs[1]);
    std::swap(maps[0], maps[1]);
  }
  auto isMatrix = [](AffineMap map) { return map.getNumResults() == 2; };
  ArrayAttr attribute = b.getAffineMapArrayAttr(maps);
  Operation *named = nullptr;
  if (op.getNumLoops() == 3 && llvm::all_of(maps, isMatrix) &&
      indexesBy(maps[1], 1))
    named = linalg::MatmulOp::create(
        b, op.getResultTypes(), inputs, op.getOutputs(),
        b.getNamedAttr("indexing_maps", attribute));
  else
    named = linalg::ContractOp::create(b, op.getResultTypes(), inputs,
                                       op.getOutputs(), attribute);
  op.erase();
  return named;
}

Value Generic::finish(Value yielded, Value destination, AffineMap map) {
  linalg::YieldOp::create(body, yielded);
  SmallVector<Value> blanks = addLoopBounds(destination, map);
  maps.push_back(map);
  SmallVector<utils::IteratorType> loops;
  for (unsigned loop : llvm::seq(loopCount))
    loops.push_back(indexesBy(map, loop) ? utils::IteratorType::parallel
                                         : utils::IteratorType::reduction);
  bool isTensor = isa<TensorType>(destination.getType());
  SmallVector<Type> results(isTensor ? 1 : 0, destination.getType());
  auto generic = linalg::GenericOp::create(sweep, results, inputs, destination,
                                           maps, loops);
  generic.getRegion().push_back(block.release());
  Operation *op =
      isContraction(generic) ? nameContraction(sweep, generic) : generic;
  for (Value blank : blanks)
    emitRelease(sweep, blank);
  return isTensor ? op->getResult(0) : destination;
}
