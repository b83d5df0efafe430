// The --autodiff-prepare-tensors pass.

#include "Tensors.h"

#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_PREPARETENSORSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

bool autodiff::usesTensors(FunctionOpInterface function) {
  auto hasTensor = [](TypeRange types) {
    return llvm::any_of(types, llvm::IsaPred<TensorType>);
  };
  return hasTensor(function.getArgumentTypes()) ||
         hasTensor(function.getResultTypes()) ||
         function
             ->walk([&](Operation *op) {
               return WalkResult(failure(hasTensor(op->getResultTypes())));
             })
             .wasInterrupted();
}

/// The derivative of a branch can make zeros of either arm's size.
static void branchInstead(arith::SelectOp select) {
  Emitter b(select.getLoc(), select);
  select.replaceAllUsesWith(emitChoice(
      b, select.getCondition(), select.getType(),
      [&] { return select.getTrueValue(); },
      [&] { return select.getFalseValue(); }));
  select.erase();
}

/// Runs a vector op on a copy of its tensor in memory, where it has a rule.
static void accessThroughMemory(Operation *op) {
  OpOperand &base = *llvm::find_if(op->getOpOperands(), [](OpOperand &operand) {
    return isa<TensorType>(operand.get().getType());
  });
  Emitter b(op->getLoc(), op);
  auto type = cast<ShapedType>(base.get().getType());
  Value memory =
      emitBlank(b, MemRefType::get(type.getShape(), type.getElementType()),
                emitDynamicSizes(b, base.get()));
  emitTensorStore(b, base.get(), memory);
  base.set(memory);
  bool writes = op->getResult(0).getType() == type;
  Operation *copy = cloneWithoutRegions(
      b, op, writes ? TypeRange() : TypeRange(op->getResults()),
      op->getOperands());
  op->getResult(0).replaceAllUsesWith(
      writes ? emitSnapshot(b, emitTensorView(b, memory)) : copy->getResult(0));
  emitRelease(b, memory);
  op->erase();
}

static void prepare(Operation *op, SymbolTableCollection &symbols) {
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return branchInstead(select);
  // The reverse sweep may use the tensor after its memref has changed.
  if (isa<bufferization::ToTensorOp>(op))
    return copyAtOnce(op);
  if (findRule(op, symbols))
    return;
  if (isa<vector::GatherOp, vector::ScatterOp, VectorTransferOpInterface>(op) &&
      !isa<vector::MaskOp>(op->getParentOp()))
    return accessThroughMemory(op);
  IRRewriter rewriter(op);
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    (void)linalg::rewriteInDestinationPassingStyle(rewriter, pad);
}

void autodiff::prepareTensors(FunctionOpInterface function,
                              SymbolTableCollection &symbols) {
  decomposeTensorOps(function);
  SmallVector<Operation *> ops;
  function->walk([&](Operation *op) {
    if (isOnPlainTensors(op))
      ops.push_back(op);
  });
  for (Operation *op : ops)
    prepare(op, symbols);
  expandClones(function);
  function->walk([&](linalg::LinalgOp op) {
    bool isPlain = op.hasPureBufferSemantics() || isOnPlainTensors(op);
    if (isPlain && !findRule(op, symbols))
      lowerToLoops(op, llvm::to_vector(llvm::seq(op.getNumLoops())));
  });
}

namespace {
struct PrepareTensors : autodiff::impl::PrepareTensorsPassBase<PrepareTensors> {
  void getDependentDialects(DialectRegistry &registry) const override {
    addTensorDialects(registry);
  }

  void runOnOperation() override {
    SymbolTableCollection symbols;
    (void)forEachReachedFunction(getOperation(), /*all=*/false, symbols,
                                 [&](FunctionOpInterface function) {
                                   prepareTensors(function, symbols);
                                   return success();
                                 });
  }
};
} // namespace
