// A sum whose old value nobody looks at stays atomic. Any other update of a
// float depends on the order of the threads, and becomes a load and a store
// under a lock that records it.

#include "OpenMP.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace enzyme_mlir::openmp {

static SmallVector<Instruction *> findAtomicsOfRegions(Module &module) {
  SmallVector<Instruction *> atomics;
  for (Function *function : findRegionCode(module))
    for (Instruction &instruction : instructions(*function))
      if (instruction.isAtomic() && !isa<FenceInst>(instruction))
        atomics.push_back(&instruction);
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

/// Whether `instruction` could wait for the lock of atomics, or for its holder.
static bool mayWait(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return instruction.isAtomic();
  const Function *callee = call->getCalledFunction();
  return !callee || callee->getName().contains("mp_") ||
         !(callee->isDeclaration() || call->onlyReadsMemory());
}

/// Whether the block of `exchange` repeats just if that fails.
static bool retries(AtomicCmpXchgInst &exchange) {
  using namespace PatternMatch;
  BasicBlock *loop = exchange.getParent(), *exit = nullptr;
  return match(loop->getTerminator(),
               m_Br(m_ExtractValue<1>(m_Specific(&exchange)),
                    m_BasicBlock(exit), m_SpecificBB(loop)));
}

/// The load that starts the loop of `exchange`, if that is all that an `atomic`
/// construct has become.
static LoadInst *findStartOfLoop(AtomicCmpXchgInst &exchange) {
  auto *expected = dyn_cast<PHINode>(exchange.getCompareOperand());
  BasicBlock *loop = exchange.getParent();
  if (!expected || expected->getParent() != loop ||
      expected->getNumIncomingValues() != 2 || !retries(exchange))
    return nullptr;
  unsigned entry = expected->getIncomingBlock(0) == loop ? 1 : 0;
  auto *load = dyn_cast<LoadInst>(expected->getIncomingValue(entry));
  return load && load->isAtomic() &&
                 load->getParent() == expected->getIncomingBlock(entry) &&
                 load->getParent()->getSingleSuccessor() == loop &&
                 load->getPointerOperand() == exchange.getPointerOperand() &&
                 std::none_of(std::next(load->getIterator()),
                              load->getParent()->end(), mayWait) &&
                 std::none_of(loop->begin(), exchange.getIterator(), mayWait)
             ? load
             : nullptr;
}

static bool startsLoop(Instruction &load) {
  return any_of(load.users(), [&](User *phi) {
    return any_of(phi->users(), [&](User *user) {
      auto *exchange = dyn_cast<AtomicCmpXchgInst>(user);
      return exchange && findStartOfLoop(*exchange) == &load;
    });
  });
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
  return isFloatBits(&atomic) && !startsLoop(atomic);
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
