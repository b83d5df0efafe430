// Recognizes sums, in values and in memory.

#include "Facts.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The values that `use` hands its own to unchanged, or with a term added.
static SmallVector<Value> nextLinks(const Program &program, OpOperand &use) {
  Operation *op = use.getOwner();
  const Behavior &behavior = program.behavior(op);
  if (behavior.hasAddend(use.getOperandNumber()) ||
      isa<SelectLikeOpInterface>(op))
    return op->getResults();
  SmallVector<Value> links;
  if (behavior.kind != Kind::Control)
    return links;
  forEachRegionFlow(op->getNumRegions() == 0 ? op->getParentOp() : op,
                    [&](OpOperand &from, Value to) {
                      if (&from == &use)
                        links.push_back(to);
                    });
  return links;
}

/// Whether `link` holds the sum so far exactly once, whatever path was taken.
static bool continuesSum(const Program &program, Value link,
                         const llvm::SetVector<Value> &chain) {
  auto isLink = [&](Value value) { return chain.contains(value); };
  Operation *op = link.getDefiningOp();
  if (auto choice = dyn_cast_or_null<SelectLikeOpInterface>(op))
    return isLink(choice.getTrueValue()) && isLink(choice.getFalseValue());
  if (op && program.behavior(op).kind == Kind::Compute)
    return llvm::count_if(op->getOperands(), isLink) == 1;
  bool always = true;
  forEachRegionFlow(op ? op : link.getParentBlock()->getParentOp(),
                    [&](OpOperand &from, Value to) {
                      always &= to != link || isLink(from.get());
                    });
  return always;
}

bool autodiff::isRunningSum(const Facts &facts, Value start, OpOperand &end) {
  const Program &program = facts.program;
  Operation *exit = start.getParentBlock()->getTerminator();
  llvm::SetVector<Value> chain;
  chain.insert(start);
  // The list grows as links are found.
  for (size_t next = 0; next < chain.size(); ++next) {
    for (OpOperand &use : chain[next].getUses()) {
      Operation *user = use.getOwner();
      if (!program.ops().contains(user))
        return false;
      Kind kind = program.behavior(user).kind;
      if (&use == &end || kind == Kind::Discrete || kind == Kind::Inactive)
        continue;
      SmallVector<Value> links = nextLinks(program, use);
      if (links.empty() || user == exit)
        return false;
      chain.insert_range(links);
    }
  }
  return chain.contains(end.get()) &&
         llvm::all_of(llvm::drop_begin(chain), [&](Value link) {
           return continuesSum(program, link, chain);
         });
}

static bool addsInPlace(const Facts &facts, Operation *load, Operation *store) {
  const Behavior &read = facts.program.behavior(load);
  const Behavior &write = facts.program.behavior(store);
  if (read.kind != Kind::Load || write.kind != Kind::Store ||
      read.address != write.address || read.indices != write.indices ||
      load->getBlock() != store->getBlock() ||
      !holdsFloat(read.value.getType()))
    return false;
  OpOperand &stored =
      *llvm::find_if(store->getOpOperands(),
                     [&](OpOperand &use) { return use.get() == write.value; });
  return isRunningSum(facts, read.value, stored);
}

bool autodiff::onlyAccumulate(const Facts &facts,
                              ArrayRef<ShadowAccess> accesses) {
  for (; accesses.size() >= 2; accesses = accesses.drop_front(2)) {
    Operation *load = accesses[0].op, *store = accesses[1].op;
    if (!addsInPlace(facts, load, store))
      return false;
    // A call in between could add to the same element, and be overwritten.
    auto isCall = [&](Operation *op) {
      return WalkResult(failure(isa<CallOpInterface>(op) &&
                                facts.program.ops().contains(op) &&
                                facts.program.behavior(op).kind == Kind::Call));
    };
    for (Operation *op = load; op != store; op = op->getNextNode())
      if (op->walk(isCall).wasInterrupted())
        return false;
  }
  return accesses.empty();
}
