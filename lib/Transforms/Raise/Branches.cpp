// Puts a control-flow graph into the form that structures well: `cf` branches,
// no switch where a test will do, and no path that ends without returning.

#include "Raise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/DepthFirstIterator.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
struct Edge {
  Block *target;
  SmallVector<Value, 2> operands;

  bool operator==(const Edge &other) const {
    return target == other.target && operands == other.operands;
  }
};

struct Case {
  APInt value;
  Edge edge;
};

/// Any branch, seen as a switch.
struct Branch {
  Value flag;
  SmallVector<Case, 1> cases;
  Edge fallback;
};
} // namespace

static bool isBranch(Operation *op) {
  return isa<cf::BranchOp, cf::CondBranchOp, cf::SwitchOp, LLVM::BrOp,
             LLVM::CondBrOp, LLVM::SwitchOp>(op);
}

static bool isUnreachable(Operation *op) {
  return isa<LLVM::UnreachableOp, ub::UnreachableOp>(op);
}

static Branch readBranch(Operation *op) {
  auto edge = [&](unsigned index) {
    auto operands = cast<BranchOpInterface>(op).getSuccessorOperands(index);
    return Edge{op->getSuccessor(index),
                llvm::to_vector_of<Value>(operands.getForwardedOperands())};
  };
  if (op->getNumSuccessors() == 1)
    return {nullptr, {}, edge(0)};
  if (isa<cf::CondBranchOp, LLVM::CondBrOp>(op))
    return {op->getOperand(0), {Case{APInt(1, 1), edge(0)}}, edge(1)};
  Branch branch{op->getOperand(0), {}, edge(0)};
  DenseIntElementsAttr values =
      isa<cf::SwitchOp>(op) ? cast<cf::SwitchOp>(op).getCaseValuesAttr()
                            : cast<LLVM::SwitchOp>(op).getCaseValuesAttr();
  for (auto [index, value] : llvm::enumerate(values))
    branch.cases.push_back({value, edge(index + 1)});
  return branch;
}

static Value equals(OpBuilder &builder, Location loc, Value flag,
                    const APInt &value) {
  if (value.getBitWidth() == 1 && value.isOne())
    return flag;
  Value constant = arith::ConstantOp::create(
      builder, loc, builder.getIntegerAttr(flag.getType(), value));
  return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, flag,
                               constant);
}

/// Numbers the cases from 1, since `scf.index_switch` is lowered to a switch on
/// the low 32 bits of its flag.
static void narrowFlag(OpBuilder &builder, Location loc, Branch &branch) {
  Value number = arith::ConstantIntOp::create(builder, loc, 0, 32);
  int64_t next = 1;
  for (Case &item : branch.cases) {
    Value taken = equals(builder, loc, branch.flag, item.value);
    Value constant = arith::ConstantIntOp::create(builder, loc, next, 32);
    number = arith::SelectOp::create(builder, loc, taken, constant, number);
    item.value = APInt(32, next++);
  }
  branch.flag = number;
}

static void writeSwitch(OpBuilder &builder, Location loc, Branch &branch) {
  if (branch.flag.getType().getIntOrFloatBitWidth() > 32)
    narrowFlag(builder, loc, branch);
  SmallVector<APInt> values;
  SmallVector<Block *> targets;
  SmallVector<ValueRange> operands;
  for (const Case &item : branch.cases) {
    values.push_back(item.value);
    targets.push_back(item.edge.target);
    operands.push_back(item.edge.operands);
  }
  cf::SwitchOp::create(builder, loc, branch.flag, branch.fallback.target,
                       branch.fallback.operands, values, targets, operands);
}

/// Ends `block` with the simplest `cf` op that does what `branch` says.
static void writeBranch(Block *block, Location loc, Branch branch) {
  auto builder = OpBuilder::atBlockEnd(block);
  const Edge &fallback = branch.fallback;
  llvm::erase_if(branch.cases,
                 [&](const Case &item) { return item.edge == fallback; });
  if (branch.cases.empty()) {
    cf::BranchOp::create(builder, loc, fallback.target, fallback.operands);
    return;
  }
  const Edge &first = branch.cases.front().edge;
  if (!llvm::all_of(branch.cases,
                    [&](const Case &item) { return item.edge == first; })) {
    writeSwitch(builder, loc, branch);
    return;
  }
  Value taken;
  for (const Case &item : branch.cases) {
    Value match = equals(builder, loc, branch.flag, item.value);
    taken = taken ? arith::OrIOp::create(builder, loc, taken, match) : match;
  }
  cf::CondBranchOp::create(builder, loc, taken, first.target, first.operands,
                           fallback.target, fallback.operands);
}

/// Rewrites the terminator of `block`, without the edges that are never taken.
static void normalizeBranch(Block *block) {
  Operation *terminator = block->getTerminator();
  Location loc = terminator->getLoc();
  Branch branch = readBranch(terminator);
  auto isNeverTaken = [](const Edge &edge) {
    return isUnreachable(&edge.target->front());
  };
  llvm::erase_if(branch.cases,
                 [&](const Case &item) { return isNeverTaken(item.edge); });
  if (isNeverTaken(branch.fallback) && !branch.cases.empty())
    branch.fallback = branch.cases.pop_back_val().edge;
  terminator->erase();
  writeBranch(block, loc, std::move(branch));
}

/// The blocks from which the region can be left normally.
static SetVector<Block *> findReturningBlocks(Region &region) {
  SetVector<Block *> returning;
  for (Block &block : region)
    if (block.hasNoSuccessors() && !isUnreachable(block.getTerminator()))
      returning.insert(&block);
  for (size_t next = 0; next < returning.size(); ++next)
    returning.insert_range(returning[next]->getPredecessors());
  return returning;
}

/// Copies the blocks from `start` on, none of which returns, and makes the copy
/// end in `join`. Other branches may share the originals.
static Block *copyDeadEnd(Block *start, Block *join) {
  IRMapping mapping;
  // In this order a definition is copied before its uses.
  SmallVector<Block *> blocks = llvm::to_vector(llvm::depth_first(start));
  OpBuilder builder(start->getParent()->getContext());
  for (Block *block : blocks) {
    Block *copy = builder.createBlock(join);
    mapping.map(block, copy);
    for (BlockArgument argument : block->getArguments())
      mapping.map(argument,
                  copy->addArgument(argument.getType(), argument.getLoc()));
  }
  for (Block *block : blocks) {
    builder.setInsertionPointToEnd(mapping.lookup(block));
    for (Operation &op : *block) {
      if (isUnreachable(&op))
        cf::BranchOp::create(builder, op.getLoc(), join);
      else
        builder.clone(op, mapping);
    }
  }
  return mapping.lookup(start);
}

/// Splits the branch that ends `block` into one that visits the dead ends and
/// one that picks among the other successors. A loop then keeps its one exit.
static void rejoinDeadEnds(Block *block,
                           function_ref<bool(Block *)> isDeadEnd) {
  Operation *terminator = block->getTerminator();
  Location loc = terminator->getLoc();
  Branch detour = readBranch(terminator);
  terminator->erase();

  Branch onward = detour;
  llvm::erase_if(onward.cases,
                 [&](const Case &item) { return isDeadEnd(item.edge.target); });
  if (isDeadEnd(onward.fallback.target))
    onward.fallback = onward.cases.pop_back_val().edge;
  Block *join = block->splitBlock(block->end());
  writeBranch(join, loc, std::move(onward));

  DenseMap<Block *, Block *> copies;
  auto redirect = [&](Edge &edge) {
    if (!isDeadEnd(edge.target)) {
      edge = {join, {}};
      return;
    }
    Block *&copy = copies[edge.target];
    if (!copy)
      copy = copyDeadEnd(edge.target, join);
    edge.target = copy;
  };
  redirect(detour.fallback);
  for (Case &item : detour.cases)
    redirect(item.edge);
  writeBranch(block, loc, std::move(detour));
}

FailureOr<Operation *>
autodiff::createPoisonExit(OpBuilder &builder, Location loc, Region &region) {
  Operation *parent = region.getParentOp();
  auto function = dyn_cast<FunctionOpInterface>(parent);
  TypeRange types = function ? TypeRange(function.getResultTypes())
                             : TypeRange(parent->getResults());
  SmallVector<Value> values;
  for (Type type : types)
    values.push_back(ub::PoisonOp::create(builder, loc, type));
  if (isa<LLVM::LLVMFuncOp>(parent))
    return LLVM::ReturnOp::create(builder, loc, values).getOperation();
  if (isa<func::FuncOp>(parent))
    return func::ReturnOp::create(builder, loc, values).getOperation();
  if (isa<scf::ExecuteRegionOp>(parent))
    return scf::YieldOp::create(builder, loc, values).getOperation();
  return emitError(loc) << "cannot differentiate a path that never leaves '"
                        << parent->getName() << "'";
}

/// Lets a region in which no path returns end as if all of them did.
static LogicalResult exitFromDeadEnds(Region &region) {
  for (Block &block : region) {
    Operation *terminator = block.getTerminator();
    if (!isUnreachable(terminator))
      continue;
    OpBuilder builder(terminator);
    if (failed(createPoisonExit(builder, terminator->getLoc(), region)))
      return failure();
    terminator->erase();
  }
  return success();
}

static LogicalResult checkTerminator(Operation *op) {
  if (isa<LLVM::InvokeOp, LLVM::ResumeOp>(op))
    return op->emitError("cannot differentiate code that handles exceptions; "
                         "mark the callee noexcept or use -fno-exceptions");
  if (op->getNumSuccessors() != 0 && !isBranch(op))
    return op->emitOpError("cannot be differentiated; use plain branches or a "
                           "switch instead");
  return success();
}

LogicalResult autodiff::normalizeBranches(Region &region) {
  for (Block &block : region)
    if (failed(checkTerminator(block.getTerminator())))
      return failure();
  for (Block &block : region)
    if (!block.hasNoSuccessors())
      normalizeBranch(&block);
  IRRewriter rewriter(region.getContext());
  (void)eraseUnreachableBlocks(rewriter, region);

  SetVector<Block *> returning = findReturningBlocks(region);
  if (returning.empty())
    return exitFromDeadEnds(region);
  DenseSet<Block *> deadEnds;
  for (Block &block : region)
    if (!returning.contains(&block))
      deadEnds.insert(&block);
  auto isDeadEnd = [&](Block *block) { return deadEnds.contains(block); };
  for (Block *block : returning)
    if (llvm::any_of(block->getSuccessors(), isDeadEnd))
      rejoinDeadEnds(block, isDeadEnd);
  (void)eraseUnreachableBlocks(rewriter, region);
  return success();
}
