// Rewrites the control flow on tensors that One-Shot Bufferize gets wrong.

#include "Tensors.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

using namespace mlir;
using namespace mlir::autodiff;

static void branchInTurn(scf::IndexSwitchOp op) {
  Emitter b(op.getLoc(), op);
  Operation *first = nullptr;
  Block *rest = nullptr;
  for (auto [value, region] : llvm::zip(op.getCases(), op.getCaseRegions())) {
    Value isTaken =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, op.getArg(),
                              arith::ConstantIndexOp::create(b, value));
    auto branch = scf::IfOp::create(b, op.getResultTypes(), isTaken);
    branch.getThenRegion().takeBody(region);
    if (first)
      scf::YieldOp::create(b, branch.getResults());
    first = first ? first : branch;
    rest = b.createBlock(&branch.getElseRegion());
  }
  if (!first)
    return;
  rest->getOperations().splice(rest->end(),
                               op.getDefaultBlock().getOperations());
  op.replaceAllUsesWith(first);
  op.erase();
}

void autodiff::replaceSwitchesOnTensors(FunctionOpInterface function) {
  function->walk([](scf::IndexSwitchOp op) {
    if (isOnPlainTensors(op))
      branchInTurn(op);
  });
}

/// The tensors that reach `value` unchanged, within `block` and its regions.
static llvm::SetVector<Value> findAliases(Value value, Block *block) {
  llvm::SetVector<Value> found;
  found.insert(value);
  // The list grows as sources are found.
  for (size_t next = 0; next < found.size(); ++next) {
    Value alias = found[next];
    Operation *op = isa<OpResult>(alias)
                        ? alias.getDefiningOp()
                        : alias.getParentBlock()->getParentOp();
    if (!block->findAncestorOpInBlock(*op) ||
        isa<DestinationStyleOpInterface, bufferization::AllocTensorOp,
            CallOpInterface>(op))
      continue;
    forEachRegionFlow(op, [&](OpOperand &from, Value to) {
      if (to == alias)
        found.insert(from.get());
    });
    for (Value operand : op->getOperands())
      if (op->getNumRegions() == 0 && isa<TensorType>(operand.getType()))
        found.insert(operand);
  }
  return found;
}

/// Whether `value` is an argument of `block`, or is made by writing to one.
static bool updatesArgument(Value value, Block *block) {
  while (auto update = value.getDefiningOp<DestinationStyleOpInterface>())
    value = update.getTiedOpOperand(cast<OpResult>(value))->get();
  return isa<BlockArgument>(value) && value.getParentBlock() == block;
}

/// The next iteration takes each tensor for its own, to be written in place.
/// Upstream lets two share a buffer, and lets a while loop take one from
/// outside.
static void separateYields(Operation *exit) {
  Block *block = exit->getBlock();
  bool isUnchecked =
      isa<scf::YieldOp>(exit) && isa<scf::WhileOp>(exit->getParentOp());
  DenseSet<Value> taken;
  Emitter b(exit->getLoc(), exit);
  for (OpOperand &operand : exit->getOpOperands()) {
    Value tensor = operand.get();
    if (!isPlainTensor(tensor.getType()))
      continue;
    llvm::SetVector<Value> aliases = findAliases(tensor, block);
    if (llvm::any_of(aliases,
                     [&](Value each) { return taken.contains(each); }) ||
        (isUnchecked && !updatesArgument(tensor, block)))
      operand.set(emitSnapshot(b, tensor));
    else
      taken.insert_range(aliases);
  }
}

void autodiff::separateCarriedTensors(FunctionOpInterface function) {
  function->walk([](Operation *op) {
    if (isa<scf::ForOp, scf::WhileOp>(op))
      for (Region &region : op->getRegions())
        separateYields(region.front().getTerminator());
  });
}
