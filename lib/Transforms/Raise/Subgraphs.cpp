// Lifting takes time quadratic in the blocks of a region, so a large region is
// lifted a subtree of its dominator tree at a time. No value leaves such a
// subtree except as an operand of a branch.

#include "Raise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/PostOrderIterator.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Sizes in blocks.
constexpr size_t subgraphSize = 64;
/// A subtree that continues a loop takes what follows the loop into it, and
/// hides its count. That is only done to a very long loop.
constexpr size_t loopSubgraphSize = 512;
constexpr size_t maxExits = 16;

/// Makes all returns branch to one new block, unless they differ in kind.
static LogicalResult mergeReturns(Region &region) {
  SmallVector<Operation *> returns;
  for (Block &block : region)
    if (block.hasNoSuccessors())
      returns.push_back(block.getTerminator());
  if (returns.empty() ||
      !llvm::all_equal(llvm::map_range(returns, [](Operation *op) {
        return std::pair(op->getName(), op->getAttrDictionary());
      })))
    return failure();
  Operation *first = returns.front();
  OpBuilder b(region.getContext());
  Block *exit = b.createBlock(
      &region, region.end(), first->getOperandTypes(),
      SmallVector<Location>(first->getNumOperands(), first->getLoc()));
  b.clone(*first)->setOperands(exit->getArguments());
  for (Operation *op : returns) {
    b.setInsertionPoint(op);
    cf::BranchOp::create(b, op->getLoc(), exit, op->getOperands());
    op->erase();
  }
  return success();
}

/// The blocks that `root` and `below` branch to, other than those of `below`.
static SetVector<Block *> exitsOf(Block *root, ArrayRef<Block *> below) {
  DenseSet<Block *> inside(below.begin(), below.end());
  SetVector<Block *> exits;
  for (Block *block : llvm::concat<Block *const>(ArrayRef(root), below))
    for (Block *next : block->getSuccessors())
      if (!inside.contains(next))
        exits.insert(next);
  return exits;
}

/// Adds a block that yields the number of `exit`, and the arguments of `exits`.
static Block *addYield(Region &region, Block *exit, ArrayRef<Block *> exits) {
  OpBuilder b(region.getContext());
  Location loc = region.getLoc();
  Block *block =
      b.createBlock(&region, region.end(), exit->getArgumentTypes(),
                    SmallVector<Location>(exit->getNumArguments(), loc));
  SmallVector<Value> values{arith::ConstantIntOp::create(
      b, loc, llvm::find(exits, exit) - exits.begin(), 32)};
  for (Block *other : exits)
    for (auto [index, type] : llvm::enumerate(other->getArgumentTypes()))
      values.push_back(other == exit ? Value(block->getArgument(index))
                                     : ub::PoisonOp::create(b, loc, type));
  scf::YieldOp::create(b, loc, values);
  return block;
}

/// Leaves in `root` an op that holds it and `below`, and a branch to `exits`.
static scf::ExecuteRegionOp wrap(Block *root, ArrayRef<Block *> below,
                                 ArrayRef<Block *> exits) {
  Location loc = root->getTerminator()->getLoc();
  Block *entry = root->splitBlock(root->begin());
  auto b = OpBuilder::atBlockEnd(root);
  SmallVector<Type> types{b.getI32Type()};
  for (Block *exit : exits)
    llvm::append_range(types, exit->getArgumentTypes());
  auto op = scf::ExecuteRegionOp::create(b, loc, types);
  Region &region = op.getRegion();
  for (Block *block : llvm::concat<Block *const>(ArrayRef(entry), below))
    block->moveBefore(&region, region.end());

  DenseMap<Block *, Block *> yields;
  SmallVector<ValueRange> operands;
  ValueRange rest = op.getResults().drop_front();
  for (Block *exit : exits) {
    yields[exit] = addYield(region, exit, exits);
    operands.push_back(rest.take_front(exit->getNumArguments()));
    rest = rest.drop_front(exit->getNumArguments());
  }
  for (Block &block : region)
    for (BlockOperand &next : block.getTerminator()->getBlockOperands())
      next.set(yields.lookup_or(next.get(), next.get()));

  auto numbers = llvm::to_vector(llvm::seq<int32_t>(1, exits.size()));
  if (numbers.empty())
    cf::BranchOp::create(b, loc, exits.front(), operands.front());
  else
    cf::SwitchOp::create(b, loc, op.getResult(0), exits.front(),
                         operands.front(), numbers, exits.drop_front(),
                         ArrayRef(operands).drop_front());
  return op;
}

LogicalResult
autodiff::liftSubgraphs(Region &region,
                        function_ref<LogicalResult(Operation *)> lift) {
  if (llvm::hasNItemsOrLess(region, loopSubgraphSize) ||
      failed(mergeReturns(region)))
    return success();
  Block *exit = &region.back();
  DominanceInfo dominance;
  auto &tree = dominance.getDomTree(&region);
  // The blocks that each block dominates, and that are still in the region.
  DenseMap<Block *, SmallVector<Block *>> dominated;
  for (DominanceInfoNode *node : llvm::post_order(tree.getRootNode())) {
    Block *root = node->getBlock();
    if (root == exit || !node->getIDom())
      continue;
    SmallVector<Block *> below = std::move(dominated[root]);
    if (below.size() >= subgraphSize) {
      SetVector<Block *> exits = exitsOf(root, below);
      bool continuesLoop = llvm::any_of(
          exits, [&](Block *next) { return tree.dominates(next, root); });
      if (!exits.empty() && exits.size() <= maxExits &&
          (!continuesLoop || below.size() >= loopSubgraphSize)) {
        if (failed(lift(wrap(root, below, exits.getArrayRef()))))
          return failure();
        below.clear();
      }
    }
    SmallVector<Block *> &siblings = dominated[node->getIDom()->getBlock()];
    siblings.push_back(root);
    siblings.append(below);
  }
  return success();
}
