// Turns a linalg op into loops, and the --autodiff-linalg-to-loops pass.

#include "Tensors.h"

#include "../Structure/Reductions.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_LINALGTOLOOPSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

using Values = SmallVector<Value>;

namespace {
/// The outer loops carry the outputs that are tensors. The inner ones, which
/// stay at one element of each output, carry those elements.
class LoopBuilder {
public:
  LoopBuilder(linalg::LinalgOp op, ArrayRef<unsigned> order);
  void replaceOp();

private:
  size_t countInnerLoops();
  Values emitLoops(ArrayRef<unsigned> loops, ValueRange inits,
                   function_ref<Values(ValueRange)> body);
  Values placeOf(OpOperand &operand);
  Value read(OpOperand &operand, Value shaped);
  Values emitUpdate(ValueRange tensors);
  Values emitBody(ValueRange outputs);

  linalg::LinalgOp op;
  ArrayRef<unsigned> order;
  Emitter b;
  Values counts, indices;
  size_t innerLoops;
};
} // namespace

LoopBuilder::LoopBuilder(linalg::LinalgOp op, ArrayRef<unsigned> order)
    : op(op), order(order), b(op.getLoc(), op), innerLoops(countInnerLoops()) {
  for (const Range &range : op.createLoopRanges(b, b.getLoc()))
    counts.push_back(
        getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
  indices.assign(counts.size(), arith::ConstantIndexOp::create(b, 0));
}

size_t LoopBuilder::countInnerLoops() {
  if (!hasIndependentIterations(op))
    return 0;
  auto movesOutput = [&](unsigned loop) {
    return llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
      return op.getMatchingIndexingMap(&init).isFunctionOfDim(loop);
    });
  };
  return llvm::find_if(llvm::reverse(order), movesOutput) - order.rbegin();
}

Values LoopBuilder::emitLoops(ArrayRef<unsigned> loops, ValueRange inits,
                              function_ref<Values(ValueRange)> body) {
  if (loops.empty())
    return body(inits);
  SmallVector<scf::ForOp> nest = startNest(
      b,
      llvm::map_to_vector(loops, [&](unsigned loop) { return counts[loop]; }),
      inits);
  for (auto [loop, counter] : llvm::zip_equal(loops, countersOf(nest)))
    indices[loop] = counter;
  Values yielded = body(nest.back().getRegionIterArgs());
  return endNest(b, nest, yielded);
}

Values LoopBuilder::placeOf(OpOperand &operand) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
    return affine::expandAffineExpr(b, b.getLoc(), index, indices, {});
  });
}

Value LoopBuilder::read(OpOperand &operand, Value shaped) {
  if (isa<TensorType>(shaped.getType()))
    return tensor::ExtractOp::create(b, shaped, placeOf(operand));
  if (isa<MemRefType>(shaped.getType()))
    return memref::LoadOp::create(b, shaped, placeOf(operand));
  return shaped;
}

Values LoopBuilder::emitBody(ValueRange outputs) {
  Block &body = *op.getBlock();
  IRMapping copies;
  // The body of a linalg.map has no argument for its output.
  for (auto [operand, element] :
       llvm::zip(op->getOpOperands(), body.getArguments()))
    if (op.isDpsInit(&operand))
      copies.map(element,
                 outputs[operand.getOperandNumber() - op.getNumDpsInputs()]);
    else if (!element.use_empty())
      copies.map(element, read(operand, operand.get()));
  op->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>() != op)
      return;
    index.replaceAllUsesWith(indices[index.getDim()]);
    index.erase();
  });
  for (Operation &inner : body.without_terminator())
    b.clone(inner, copies);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return copies.lookupOrDefault(value); });
}

/// Updates one element of each output. Returns the new `tensors`.
Values LoopBuilder::emitUpdate(ValueRange tensors) {
  Values outputs = tensors.empty() ? Values(op.getDpsInits()) : Values(tensors);
  Values elements;
  for (auto [init, output] : llvm::zip(op.getDpsInitsMutable(), outputs))
    elements.push_back(read(init, output));
  elements = emitLoops(order.take_back(innerLoops), elements,
                       [&](ValueRange sofar) { return emitBody(sofar); });
  Values updated;
  for (auto [init, output, element] :
       llvm::zip(op.getDpsInitsMutable(), outputs, elements))
    if (tensors.empty())
      memref::StoreOp::create(b, element, output, placeOf(init));
    else
      updated.push_back(
          tensor::InsertOp::create(b, element, output, placeOf(init)));
  return updated;
}

void LoopBuilder::replaceOp() {
  Values tensors = op.getDpsInits().take_front(op->getNumResults());
  op->replaceAllUsesWith(
      emitLoops(order.drop_back(innerLoops), tensors,
                [&](ValueRange sofar) { return emitUpdate(sofar); }));
  op.erase();
}

void autodiff::lowerToLoops(Operation *op, ArrayRef<unsigned> order) {
  LoopBuilder(cast<linalg::LinalgOp>(op), order).replaceOp();
}

namespace {
struct LinalgToLoops : autodiff::impl::LinalgToLoopsPassBase<LinalgToLoops> {
  void getDependentDialects(DialectRegistry &registry) const override {
    addTensorDialects(registry);
  }

  void runOnOperation() override {
    getOperation().walk([](linalg::LinalgOp op) {
      if (op.hasPureBufferSemantics())
        lowerToFastLoops(op);
    });
  }
};
} // namespace
