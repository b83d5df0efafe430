#include "Plan.h"
#include "Replay.h"

#include "../../Analysis/Replays.h"
#include "../../Rules/Threads/Threads.h"
#include "EnzymeMLIR/Analysis/Separation.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

void ReplaySlice::add(Value value) {
  values.insert(value);
  visitPending();
}

void ReplaySlice::visitPending() {
  // The list grows as operands are found.
  while (visited < values.size() && !obstacle)
    visit(values[visited++]);
}

void ReplaySlice::visit(Value value) {
  Operation *op = value.getDefiningOp();
  Operation *owner = op ? op : value.getParentBlock()->getParentOp();
  if (!loop->isAncestor(value.getParentBlock()->getParentOp())) {
    if (isa<ArenaType>(value.getType()))
      arena = value;
    else
      inputs.insert(value);
    return;
  }
  if (!op && value.getParentBlock() == &loop->getRegion(0).front()) {
    if (!isa<scf::ForOp>(loop) ||
        cast<BlockArgument>(value).getArgNumber() != 0)
      carried.insert(value);
    return;
  }
  include(owner);
  if (owner->getNumRegions() != 0 && !obstacle)
    forEachRegionFlow(owner, [&](OpOperand &from, Value to) {
      if (to == value)
        values.insert(from.get());
    });
}

/// The variable of `op`, if it is scratch for the loop with the block `body`.
static std::optional<int32_t> scratchOf(Operation *op, Block *body) {
  auto mark = op->getAttrOfType<DenseI32ArrayAttr>(scratchAttrName);
  if (!mark || mark.empty() ||
      !llvm::is_contained(mark.asArrayRef().drop_front(),
                          static_cast<int32_t>(loopDepth(body))))
    return std::nullopt;
  return mark[0];
}

/// Includes the stores that `load` may see, and the barriers between them.
bool ReplaySlice::includeScratch(Operation *load) {
  Block *body = &loop->getRegion(0).front();
  std::optional<int32_t> variable = scratchOf(load, body);
  if (!variable)
    return false;
  hasScratch = true;
  if (load->getNumResults() != 0)
    loop->walk([&](Operation *op) {
      if (syncOf(op) != Sync::None ||
          (op->getNumResults() == 0 && scratchOf(op, body) == variable))
        include(op);
    });
  return true;
}

static bool isCollective(Operation *op, SymbolTableCollection &symbols) {
  StringRef name = nvvmName(op);
  return syncOf(op) != Sync::None || findShuffleRule(op, symbols) ||
         (isa<gpu::AllReduceOp, gpu::SubgroupReduceOp>(op) &&
          llvm::all_of(op->getRegions(), std::mem_fn(&Region::empty))) ||
         name.starts_with("vote.") || name.starts_with("match.") ||
         name.starts_with("redux.");
}

/// Also includes what `op` needs beside its operands.
bool ReplaySlice::canRepeat(Operation *op) {
  if (isCollective(op, symbols)) {
    collectives.push_back(op);
    return true;
  }
  if (isa<TapeNewOp, TapeSliceOp>(op))
    for (Operation *user : op->getUsers())
      if (isa<TapeWriteOp, TapeSliceOp>(user) &&
          user->getOperand(0) == op->getResult(0))
        include(user);
  return isa<TapeNewOp, TapeSliceOp, TapeWriteOp, PackOp>(op) ||
         op->hasAttr(stableLoadAttrName) || op->hasAttr(unchangedAttrName) ||
         describe(op, symbols).isPure() ||
         (isPure(op) && op->getNumRegions() == 0) || includeScratch(op);
}

void ReplaySlice::include(Operation *op) {
  if (op == loop || !ops.insert(op))
    return;
  include(op->getParentOp());
  if (auto inner = dyn_cast<scf::WhileOp>(op))
    values.insert(inner.getConditionOp().getCondition());
  else if (isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp>(op))
    values.insert_range(op->getOperands().take_front(3));
  else if (canRepeat(op))
    values.insert_range(op->getOperands());
  else
    obstacle = op;
}

bool autodiff::alwaysWaits(Operation *loop) {
  return llvm::any_of(loop->getRegion(0).front(),
                      [](Operation &op) { return syncOf(&op) == Sync::Block; });
}

static bool isForBlock(Operation *collective) {
  return syncOf(collective) == Sync::Block ||
         isa<gpu::AllReduceOp>(collective) ||
         nvvmName(collective).starts_with("barrier");
}

/// The mask of `collective`, or the width of a `gpu.shuffle`; null if it has
/// neither.
static Value lanesOf(Operation *collective) {
  if (auto shuffle = dyn_cast<gpu::ShuffleOp>(collective))
    return shuffle.getWidth();
  if (isForBlock(collective) || isa<gpu::SubgroupReduceOp>(collective) ||
      collective->getNumOperands() == 0)
    return {};
  return collective->getOperand(nvvmName(collective).starts_with("redux."));
}

static bool takesWholeWarp(Operation *collective) {
  Value lanes = lanesOf(collective);
  return !lanes || isConstantIntValue(
                       lanes, isa<gpu::ShuffleOp>(collective) ? warpSize : -1);
}

/// Whether the same threads meet there equally often in each iteration.
bool ReplaySlice::isAlikeInAllIterations(Operation *collective) const {
  ReplaySlice control(loop, symbols);
  control.include(collective->getParentOp());
  if (Value lanes = lanesOf(collective))
    control.values.insert(lanes);
  control.visitPending();
  auto counted = dyn_cast<scf::ForOp>(loop);
  return control.carried.empty() &&
         !(counted && control.values.contains(counted.getInductionVar()));
}

Operation *ReplaySlice::findUnevenCollective() const {
  if (alwaysWaits(loop))
    return nullptr;
  bool warpsAgree =
      llvm::any_of(loop->getRegion(0).front(), [&](Operation &op) {
        return isCollective(&op, symbols) && takesWholeWarp(&op);
      });
  for (Operation *op : collectives)
    if ((!warpsAgree || isForBlock(op)) && !isAlikeInAllIterations(op))
      return op;
  return nullptr;
}

static void dropMarks(Operation *op) {
  for (StringRef name : {stableLoadAttrName, separableAttrName,
                         repeatableAttrName, fusionRemarkAttrName})
    op->removeDiscardableAttr(name);
  if (siteOf(op))
    op->removeAttr("site");
  dropReplayMarks(op);
  dropPromises(op);
}

/// An op with regions still passes on what the slice lacks, as poison.
void ReplaySlice::emitOp(Emitter &b, Operation *op, IRMapping &copies) const {
  for (Value operand : op->getOperands())
    if (!values.contains(operand))
      copies.map(operand, emitPoison(b, operand.getType()));
  dropMarks(b.insert(op->cloneWithoutRegions(copies)));
  Operation *copy = copies.lookup(op);
  OpBuilder::InsertionGuard guard(b);
  for (auto [from, to] : llvm::zip(op->getRegions(), copy->getRegions())) {
    for (Block &block : from) {
      b.createBlock(&to);
      for (BlockArgument argument : block.getArguments())
        copies.map(argument,
                   to.addArgument(argument.getType(), argument.getLoc()));
      for (Operation &inner : block)
        if (ops.contains(&inner) || &inner == &block.back())
          emitOp(b, &inner, copies);
    }
  }
}

void ReplaySlice::emit(Emitter &b, IRMapping &copies) const {
  for (Region &region : loop->getRegions()) {
    for (Operation &op : region.front())
      if (ops.contains(&op))
        emitOp(b, &op, copies);
    auto exit = dyn_cast<scf::ConditionOp>(region.front().back());
    if (!exit)
      continue;
    for (auto [argument, passed] :
         llvm::zip(loop->getRegion(1).getArguments(), exit.getArgs()))
      if (values.contains(argument))
        copies.map(argument, copies.lookup(passed));
  }
}

static bool mayContract(Operation *op) {
  auto fast = dyn_cast_if_present<LLVM::FastmathFlagsInterface>(op);
  return fast && bitEnumContainsAll(fast.getFastmathAttr().getValue(),
                                    LLVM::FastmathFlags::contract);
}

/// The `fma` that the code generator may make of `op`, or null.
static Value contract(Emitter &b, Operation *op) {
  if (isa<LLVM::FMulAddOp>(op))
    return LLVM::FMAOp::create(b, op->getResult(0).getType(), op->getOperand(0),
                               op->getOperand(1), op->getOperand(2));
  if (!isa<LLVM::FAddOp, LLVM::FSubOp>(op) || !mayContract(op))
    return {};
  for (unsigned side : {0, 1}) {
    auto product = op->getOperand(side).getDefiningOp<LLVM::FMulOp>();
    if (!mayContract(product))
      continue;
    Value factor = product.getLhs(), term = op->getOperand(1 - side);
    if (Value &negated = side == 0 ? term : factor; isa<LLVM::FSubOp>(op))
      negated = LLVM::FNegOp::create(b, negated);
    return LLVM::FMAOp::create(b, term.getType(), factor, product.getRhs(),
                               term);
  }
  return {};
}

static void dropFastMath(Operation *op) {
  if (auto fast = dyn_cast<LLVM::FastmathFlagsInterface>(op))
    op->setAttr(fast.getFastmathAttrName(),
                LLVM::FastmathFlagsAttr::get(op->getContext(), {}));
  else if (auto fast = dyn_cast<arith::ArithFastMathInterface>(op))
    op->setAttr(fast.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op->getContext(), {}));
}

void autodiff::pinRounding(ArrayRef<Operation *> ops) {
  SmallVector<Operation *> others;
  for (Operation *op : ops) {
    Emitter b(op->getLoc(), op);
    if (Value fused = contract(b, op)) {
      op->getResult(0).replaceAllUsesWith(fused);
      op->erase();
    } else {
      others.push_back(op);
    }
  }
  llvm::for_each(others, dropFastMath);
}
