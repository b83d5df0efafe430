// A sum whose old value nobody looks at stays atomic. Any other update of a
// float depends on the order of the threads, and becomes a load and a store
// under a lock that records it.

#include "OpenMP.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace enzyme_mlir::openmp {

static SmallVector<Instruction *> findAtomicsOfRegions(Module &module) {
  SetVector<Function *> reached;
  reached.insert_range(make_pointer_range(make_filter_range(module, isRegion)));
  SmallVector<Instruction *> atomics;
  // The list grows as calls are found.
  for (size_t next = 0; next < reached.size(); ++next) {
    for (Instruction &instruction : instructions(*reached[next])) {
      auto *call = dyn_cast<CallBase>(&instruction);
      if (call && call->getCalledFunction())
        reached.insert(call->getCalledFunction());
      else if (instruction.isAtomic() && !isa<FenceInst>(instruction))
        atomics.push_back(&instruction);
    }
  }
  return atomics;
}

/// Front ends move floats atomically as integers.
static bool isFloatBits(Value *value) {
  auto isCastFromOrToFloat = [](Value *each) {
    auto *cast = dyn_cast<BitCastInst>(each);
    return cast && (cast->getSrcTy()->isFPOrFPVectorTy() ||
                    cast->getDestTy()->isFPOrFPVectorTy());
  };
  return value->getType()->isFloatingPointTy() || isCastFromOrToFloat(value) ||
         (!isa<Constant>(value) && any_of(value->users(), isCastFromOrToFloat));
}

/// The load that starts the loop of `exchange`, if that is all that an `atomic`
/// construct has become.
static LoadInst *findStartOfLoop(AtomicCmpXchgInst &exchange) {
  auto *expected = dyn_cast<PHINode>(exchange.getCompareOperand());
  BasicBlock *loop = exchange.getParent();
  if (!expected || expected->getParent() != loop ||
      expected->getNumIncomingValues() != 2 ||
      !is_contained(expected->blocks(), loop))
    return nullptr;
  unsigned entry = expected->getIncomingBlock(0) == loop ? 1 : 0;
  auto *load = dyn_cast<LoadInst>(expected->getIncomingValue(entry));
  return load && load->isAtomic() &&
                 load->getParent() == expected->getIncomingBlock(entry) &&
                 load->getParent()->getSingleSuccessor() == loop &&
                 load->getPointerOperand() == exchange.getPointerOperand()
             ? load
             : nullptr;
}

static bool isPlainSum(const Instruction &atomic) {
  const auto *update = dyn_cast<AtomicRMWInst>(&atomic);
  return update && update->use_empty() &&
         is_contained({AtomicRMWInst::FAdd, AtomicRMWInst::FSub},
                      update->getOperation());
}

static bool isOnFloats(Instruction &atomic) {
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&atomic))
    return findStartOfLoop(*exchange) &&
           isFloatBits(exchange->getCompareOperand());
  if (auto *update = dyn_cast<AtomicRMWInst>(&atomic))
    return isFloatBits(update->getValOperand()) || isFloatBits(update);
  if (auto *store = dyn_cast<StoreInst>(&atomic))
    return isFloatBits(store->getValueOperand());
  // A load that starts a loop goes with that.
  return isFloatBits(&atomic) && none_of(atomic.users(), IsaPred<PHINode>);
}

static void lockAround(Instruction &first, Instruction &last) {
  IRBuilder<> builder(&first);
  callMarker(builder, beginAtomicName);
  builder.SetInsertPoint(last.getParent(), std::next(last.getIterator()));
  callMarker(builder, endAtomicName);
}

/// Under the lock, the first attempt succeeds.
static void lowerLoop(AtomicCmpXchgInst &exchange) {
  LoadInst *load = findStartOfLoop(exchange);
  load->setAtomic(AtomicOrdering::NotAtomic);
  lockAround(*load, exchange);
  IRBuilder<> builder(&exchange);
  builder.CreateAlignedStore(exchange.getNewValOperand(),
                             exchange.getPointerOperand(), exchange.getAlign());
  Value *result = builder.CreateInsertValue(
      PoisonValue::get(exchange.getType()), exchange.getCompareOperand(), 0);
  exchange.replaceAllUsesWith(
      builder.CreateInsertValue(result, builder.getTrue(), 1));
  exchange.eraseFromParent();
}

static void order(Instruction &atomic) {
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&atomic))
    return lowerLoop(*exchange);
  lockAround(atomic, atomic);
  if (auto *update = dyn_cast<AtomicRMWInst>(&atomic))
    lowerAtomicRMWInst(update);
}

static void makeAddition(AtomicRMWInst &sum) {
  if (sum.getOperation() != AtomicRMWInst::FSub)
    return;
  sum.setOperation(AtomicRMWInst::FAdd);
  sum.setOperand(1, IRBuilder<>(&sum).CreateFNeg(sum.getValOperand()));
}

static bool isLocked(const Instruction &atomic) {
  for (const Instruction *each = &atomic; each; each = each->getPrevNode()) {
    const auto *call = dyn_cast<CallInst>(each);
    StringRef name = call ? call->getCalledOperand()->getName() : "";
    if (name == beginAtomicName || name == endAtomicName)
      return name == beginAtomicName;
  }
  return false;
}

void lowerAtomics(Module &module) {
  SmallVector<Instruction *> all = findAtomicsOfRegions(module);
  auto onFloats = filter_to_vector(
      all, [](Instruction *atomic) { return isOnFloats(*atomic); });
  // Any of them may have the address of any other.
  if (!module.getFunction(beginAtomicName) &&
      all_of(onFloats, [](Instruction *each) { return isPlainSum(*each); })) {
    for (Instruction *sum : onFloats)
      makeAddition(*cast<AtomicRMWInst>(sum));
    return;
  }
  // Nothing tells a constant float from an integer.
  for (Instruction *atomic : all)
    if (auto *store = dyn_cast<StoreInst>(atomic);
        store && isa<ConstantInt>(store->getValueOperand()))
      onFloats.push_back(store);
  for (Instruction *atomic : onFloats)
    if (!isLocked(*atomic))
      order(*atomic);
}

} // namespace enzyme_mlir::openmp
