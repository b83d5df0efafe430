// Frees the buffers of tensors.
//
// Note [Ownership of buffers]
// The block that makes a buffer owns it, and frees it after its last use. A
// block that yields one hands it on, with a flag beside the memref that says
// whether the receiver now owns it. A function owns all that it returns, and
// copies what it does not. Upstream's pass would also free the input's own
// memrefs, and refuses many ops of the LLVM dialect.

#include "Tensors.h"

#include "../Tape/Plan.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
struct Owner {
  Value memref;
  /// Null stands for true.
  Value flag;
  /// The terminator may take it.
  bool mayLeave = false;
};

class Deallocation {
public:
  Deallocation(FunctionOpInterface function, ArrayRef<Value> buffers);
  void run(const llvm::BitVector &ownedResults);

private:
  void follow(unsigned buffer, Value memref);
  bool mayShare(Value a, Value b) const;
  bool isMadeIn(Value memref, Operation *op) const;
  void addFlags(Operation *op);
  void addResultFlags(Operation *op);
  Value handOver(Emitter &b, Value memref);
  Operation *findLastUse(const Owner &owner, Block *block) const;
  void free(const Owner &owner, Block *block) const;

  FunctionOpInterface function;
  SmallVector<Value> buffers;
  DenseMap<OpOperand *, SmallVector<Value, 2>> flows;
  /// The buffers that each memref may be a view of.
  DenseMap<Value, llvm::SmallSetVector<unsigned, 2>> sources;
  /// By buffer: the ops that use such a memref.
  SmallVector<llvm::SetVector<Operation *>> users;
  llvm::MapVector<Block *, SmallVector<Owner>> owners;
};
} // namespace

Deallocation::Deallocation(FunctionOpInterface function,
                           ArrayRef<Value> buffers)
    : function(function), buffers(buffers), users(buffers.size()) {
  function->walk([&](Operation *op) {
    forEachRegionFlow(
        op, [&](OpOperand &from, Value to) { flows[&from].push_back(to); });
  });
  for (auto [index, buffer] : llvm::enumerate(buffers)) {
    follow(index, buffer);
    owners[buffer.getDefiningOp()->getBlock()].push_back({buffer, {}});
  }
}

void Deallocation::follow(unsigned buffer, Value memref) {
  SmallVector<Value> pending{memref};
  while (!pending.empty()) {
    Value view = pending.pop_back_val();
    if (!isa<BaseMemRefType>(view.getType()) || !sources[view].insert(buffer))
      continue;
    for (OpOperand &use : view.getUses()) {
      Operation *user = use.getOwner();
      users[buffer].insert(user);
      // A pointer may be used for as long as its block lasts.
      if (isa<memref::ExtractAlignedPointerAsIndexOp>(user))
        users[buffer].insert(user->getBlock()->getTerminator());
      llvm::append_range(pending, flows.lookup(&use));
      if (user->getNumRegions() == 0 && !isa<CallOpInterface>(user))
        llvm::append_range(pending, user->getResults());
    }
  }
}

bool Deallocation::mayShare(Value a, Value b) const {
  auto others = sources.lookup(b);
  return llvm::any_of(sources.lookup(a),
                      [&](unsigned buffer) { return others.contains(buffer); });
}

bool Deallocation::isMadeIn(Value memref, Operation *op) const {
  return llvm::any_of(sources.lookup(memref), [&](unsigned buffer) {
    return op->isProperAncestor(buffers[buffer].getDefiningOp());
  });
}

static Value emitAddress(Emitter &b, Value memref) {
  return memref::ExtractAlignedPointerAsIndexOp::create(b, memref);
}

/// Whether the block at hand owns `memref`. If so, it no longer does.
Value Deallocation::handOver(Emitter &b, Value memref) {
  Value root = memref;
  while (auto view = root.getDefiningOp<ViewLikeOpInterface>())
    root = view.getViewSource();
  bool isKnown = llvm::is_contained(buffers, root);
  Value yes = emitBool(b, true), owned = emitBool(b, false);
  for (Owner &owner : owners[b.getBlock()]) {
    if (isKnown ? root != owner.memref : !mayShare(memref, owner.memref))
      continue;
    Value taken = owner.flag ? owner.flag : yes, before = taken;
    if (root != owner.memref)
      taken = b.createOrFold<arith::AndIOp>(
          taken, arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                       emitAddress(b, memref),
                                       emitAddress(b, owner.memref)));
    owned = b.createOrFold<arith::OrIOp>(owned, taken);
    owner.flag = b.createOrFold<arith::XOrIOp>(before, taken);
    owner.mayLeave = true;
  }
  return owned;
}

void Deallocation::addResultFlags(Operation *op) {
  auto flagged = llvm::filter_to_vector(
      llvm::seq(op->getNumResults()),
      [&](unsigned index) { return isMadeIn(op->getResult(index), op); });
  auto known = llvm::map_to_vector(
      op->getResults(), [&](Value result) { return sources.lookup(result); });
  for (Value result : op->getResults())
    sources.erase(result);
  SmallVector<Type> flags(flagged.size(), Builder(op).getI1Type());
  Operation *wider = addResults(op, flags);
  for (auto [result, own] : llvm::zip(wider->getResults(), known))
    sources[result] = own;
  for (auto &ops : users)
    if (ops.remove(op))
      ops.insert(wider);
  for (auto [index, flag] :
       llvm::zip(flagged, wider->getResults().drop_front(known.size())))
    owners[wider->getBlock()].push_back({wider->getResult(index), flag});
}

/// Gives a flag to each value of the region op `op` that may be a buffer from
/// inside it. What enters the op stays with the block around it.
void Deallocation::addFlags(Operation *op) {
  llvm::SetVector<OpOperand *> flagged;
  forEachRegionFlow(op, [&](OpOperand &from, Value to) {
    if (isMadeIn(to, op))
      flagged.insert(&from);
  });
  if (flagged.empty())
    return;
  Emitter b(op->getLoc(), op);
  for (Region &region : op->getRegions())
    for (BlockArgument argument : llvm::to_vector(region.getArguments()))
      if (isMadeIn(argument, op))
        owners[&region.front()].push_back(
            {argument, region.addArgument(b.getI1Type(), op->getLoc())});
  // Adding an operand moves the others.
  auto sent = llvm::map_to_vector(flagged, [](OpOperand *operand) {
    return std::pair(operand->getOwner(), operand->get());
  });
  for (auto [sender, memref] : sent) {
    b.setInsertionPoint(sender);
    sender->insertOperands(sender->getNumOperands(), sender == op
                                                         ? emitBool(b, false)
                                                         : handOver(b, memref));
  }
  addResultFlags(op);
}

/// Null if nothing in `block` makes or uses it.
Operation *Deallocation::findLastUse(const Owner &owner, Block *block) const {
  Operation *last = owner.memref.getDefiningOp();
  for (unsigned buffer : sources.lookup(owner.memref))
    for (Operation *user : users[buffer])
      if (Operation *op = block->findAncestorOpInBlock(*user))
        last = last && op->isBeforeInBlock(last) ? last : op;
  return last;
}

void Deallocation::free(const Owner &owner, Block *block) const {
  if (owner.flag && matchPattern(owner.flag, m_Zero()))
    return;
  Operation *last = findLastUse(owner, block), *end = block->getTerminator();
  Emitter b(owner.memref.getLoc(),
            owner.mayLeave || !last || last == end ? end : last->getNextNode());
  emitIf(b, owner.flag, [&] { memref::DeallocOp::create(b, owner.memref); });
}

void Deallocation::run(const llvm::BitVector &ownedResults) {
  function->walk([&](RegionBranchOpInterface op) { addFlags(op); });
  Operation *exit = function.front().getTerminator();
  Emitter b(exit->getLoc(), exit);
  for (unsigned index : ownedResults.set_bits()) {
    Value memref = exit->getOperand(index), owned = handOver(b, memref);
    if (!matchPattern(owned, m_One()))
      exit->setOperand(index,
                       emitChoice(
                           b, owned, memref.getType(), [&] { return memref; },
                           [&] { return emitSnapshot(b, memref); }));
  }
  for (auto &[block, list] : owners)
    for (const Owner &owner : list)
      free(owner, block);
}

void autodiff::freeBuffers(FunctionOpInterface function,
                           ArrayRef<Value> buffers,
                           const llvm::BitVector &ownedResults) {
  Deallocation(function, buffers).run(ownedResults);
}
