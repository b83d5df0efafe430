// The loop stays for ranges that overlap in a way that only bytes can express.

#include "ByteLoops.h"

#include "../Types/SourceTypes.h"
#include "../Types/TypeFacts.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace enzyme_mlir {

/// A swap of more bytes than this goes through the heap.
static constexpr uint64_t maxStackBytes = 1024;

namespace {
/// A loop of one block that copies `from` to `to`, or swaps them.
struct ByteLoop {
  BasicBlock *preheader = nullptr, *body = nullptr, *exit = nullptr;
  SmallVector<LoadInst *, 2> loads;
  SmallVector<StoreInst *, 2> stores;
  /// The lowest addresses.
  Value *to = nullptr, *from = nullptr;
  Value *size = nullptr;
  bool descends = false;

  bool swaps() const { return stores.size() == 2; }
};
} // namespace

/// Collects the accesses, unless the loop does anything but move bytes.
static bool findAccesses(ByteLoop &loop) {
  for (Instruction &instruction : *loop.body) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    auto *store = dyn_cast<StoreInst>(&instruction);
    if (instruction.isUsedOutsideOfBlock(loop.body))
      return false;
    if (load && load->isSimple() && load->getType()->isIntegerTy(8) &&
        load->hasOneUse() && loop.stores.empty() &&
        !namesInteger(accessedTypeName(load->getAAMetadata().TBAA)))
      loop.loads.push_back(load);
    else if (store && store->isSimple() &&
             is_contained(loop.loads, store->getValueOperand()))
      loop.stores.push_back(store);
    else if (instruction.mayReadOrWriteMemory() ||
             instruction.mayHaveSideEffects())
      return false;
  }
  auto source = [&](unsigned i) {
    return cast<LoadInst>(loop.stores[i]->getValueOperand())
        ->getPointerOperand();
  };
  return loop.loads.size() == loop.stores.size() &&
         (loop.stores.size() == 1 ||
          (loop.swaps() && source(0) == loop.stores[1]->getPointerOperand() &&
           source(1) == loop.stores[0]->getPointerOperand()));
}

/// Computes the ranges in the preheader, if both addresses move in step.
static bool expandRanges(ByteLoop &found, Loop &loop, ScalarEvolution &scev) {
  StoreInst *store = found.stores.front();
  auto *to = dyn_cast<SCEVAddRecExpr>(scev.getSCEV(store->getPointerOperand()));
  auto *from = dyn_cast<SCEVAddRecExpr>(
      scev.getSCEV(getLoadStorePointerOperand(store->getValueOperand())));
  const SCEV *last = scev.getBackedgeTakenCount(&loop);
  if (!to || !from || to->getLoop() != &loop || from->getLoop() != &loop ||
      isa<SCEVCouldNotCompute>(last))
    return false;
  const SCEV *step = to->getStepRecurrence(scev);
  found.descends = step->isAllOnesValue();
  if (step != from->getStepRecurrence(scev) ||
      !(step->isOne() || found.descends))
    return false;

  const SCEV *lead = found.descends ? scev.getMinusSCEV(from, to)
                                    : scev.getMinusSCEV(to, from);
  // Such a loop is meant to feed itself, or else it would run the other way.
  if (!found.swaps() && !isa<SCEVCouldNotCompute>(lead) &&
      scev.isKnownPositive(lead))
    return false;
  last = scev.getTruncateOrZeroExtend(last, step->getType());
  auto lowest = [&](const SCEVAddRecExpr *address) {
    return found.descends ? address->evaluateAtIteration(last, scev)
                          : address->getStart();
  };
  const SCEV *parts[] = {lowest(to), lowest(from),
                         scev.getAddExpr(last, scev.getOne(last->getType()))};
  SCEVExpander expander(scev, "bytes");
  Instruction *before = found.preheader->getTerminator();
  if (!all_of(parts, [&](const SCEV *part) {
        return expander.isSafeToExpandAt(part, before);
      }))
    return false;
  found.to = expander.expandCodeFor(parts[0], nullptr, before);
  found.from = expander.expandCodeFor(parts[1], nullptr, before);
  found.size = expander.expandCodeFor(parts[2], nullptr, before);
  return true;
}

static std::optional<ByteLoop> match(Loop &loop, ScalarEvolution &scev) {
  ByteLoop found;
  found.preheader = loop.getLoopPreheader();
  found.body = loop.getHeader();
  found.exit = loop.getUniqueExitBlock();
  if (loop.getNumBlocks() != 1 || !found.preheader || !found.exit ||
      !findAccesses(found) || !expandRanges(found, loop, scev))
    return std::nullopt;
  return found;
}

/// Whether the loop reads a byte that it has written.
static Value *feedsItself(IRBuilder<> &builder, const ByteLoop &loop) {
  auto isAhead = [&](Value *a, Value *b) {
    Type *type = loop.size->getType();
    Value *distance = builder.CreateSub(builder.CreatePtrToInt(a, type),
                                        builder.CreatePtrToInt(b, type));
    return builder.CreateAnd(builder.CreateIsNotNull(distance),
                             builder.CreateICmpULT(distance, loop.size));
  };
  if (loop.swaps())
    return builder.CreateOr(isAhead(loop.to, loop.from),
                            isAhead(loop.from, loop.to));
  return loop.descends ? isAhead(loop.from, loop.to)
                       : isAhead(loop.to, loop.from);
}

static void emitMoves(IRBuilder<> &builder, const ByteLoop &loop) {
  auto move = [&](Value *to, Value *from) {
    builder.CreateMemMove(to, Align(1), from, Align(1), loop.size);
  };
  if (!loop.swaps())
    return move(loop.to, loop.from);
  auto *known = dyn_cast<ConstantInt>(loop.size);
  bool isSmall = known && known->getLimitedValue() <= maxStackBytes;
  Value *saved =
      isSmall ? static_cast<Value *>(
                    IRBuilder<>(&loop.body->getParent()->front().front())
                        .CreateAlloca(ArrayType::get(builder.getInt8Ty(),
                                                     known->getLimitedValue())))
              : builder.CreateMalloc(loop.size->getType(), builder.getInt8Ty(),
                                     loop.size, nullptr);
  if (isSmall)
    cast<AllocaInst>(saved)->setAlignment(Align(16));
  move(saved, loop.to);
  move(loop.to, loop.from);
  move(loop.from, saved);
  if (!isSmall)
    builder.CreateFree(saved);
}

static void rewrite(const ByteLoop &loop) {
  BasicBlock *test = SplitEdge(loop.preheader, loop.body);
  BasicBlock *whole =
      BasicBlock::Create(test->getContext(), "", test->getParent(), loop.exit);
  test->getTerminator()->eraseFromParent();
  IRBuilder<> builder(test);
  builder.SetCurrentDebugLocation(loop.stores.front()->getDebugLoc());
  builder.CreateCondBr(feedsItself(builder, loop), loop.body, whole);
  builder.SetInsertPoint(whole);
  emitMoves(builder, loop);
  builder.CreateBr(loop.exit);
  for (PHINode &phi : loop.exit->phis())
    phi.addIncoming(phi.getIncomingValueForBlock(loop.body), whole);
  for (Instruction *access : concat<Instruction *>(loop.loads, loop.stores))
    tagAsInteger(*access);
}

PreservedAnalyses ByteLoopsPass::run(Function &function,
                                     FunctionAnalysisManager &analyses) {
  SmallVector<ByteLoop> found;
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
    if (auto matched =
            match(*loop, analyses.getResult<ScalarEvolutionAnalysis>(function)))
      found.push_back(*matched);
  for_each(found, rewrite);
  return found.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}

} // namespace enzyme_mlir
