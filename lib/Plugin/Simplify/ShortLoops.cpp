#include "ShortLoops.h"

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace enzyme_mlir {

namespace {
struct Budget {
  unsigned trips;
  size_t unrolledSize;
};
} // namespace

/// On a GPU, `#pragma unroll` is how arrays are kept in registers.
static Budget budgetOf(const Loop &loop) {
  if (loop.getHeader()->getModule()->getTargetTriple().isNVPTX() &&
      (getBooleanLoopAttribute(&loop, "llvm.loop.unroll.enable") ||
       getBooleanLoopAttribute(&loop, "llvm.loop.unroll.full")))
    return {32, 4000};
  return {4, 200};
}

/// Other calls may be marks on the loop, or be inlined yet. Bytes may be pieces
/// of floats, whose loop is needed to see that.
static bool isPlain(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return isa<IntrinsicInst>(call) ||
           (call->doesNotAccessMemory() && call->getCalledFunction() &&
            call->getCalledFunction()->isDeclaration());
  return !isa<LoadInst, StoreInst>(instruction) ||
         !getLoadStoreType(&instruction)->isIntegerTy(8);
}

static bool isShort(const Loop &loop, ScalarEvolution &evolution) {
  unsigned trips = evolution.getSmallConstantTripCount(&loop);
  Budget budget = budgetOf(loop);
  if (!loop.isInnermost() || trips == 0 || trips > budget.trips)
    return false;
  size_t size = 0;
  for (const BasicBlock *block : loop.blocks()) {
    if (!all_of(*block, isPlain))
      return false;
    size += block->sizeWithoutDebug();
  }
  return size * trips <= budget.unrolledSize;
}

namespace {
struct MarkShortLoops : PassInfoMixin<MarkShortLoops> {
  static PreservedAnalyses run(Loop &loop, LoopAnalysisManager &,
                               LoopStandardAnalysisResults &results,
                               LPMUpdater &) {
    bool isUnrolled = isShort(loop, results.SE);
    // A user's pragma speaks of the final code, and may ask for any size.
    loop.setLoopID(makePostTransformationMetadata(
        loop.getHeader()->getContext(), loop.getLoopID(), {"llvm.loop.unroll."},
        {}));
    if (isUnrolled)
      addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
    return PreservedAnalyses::all();
  }
};
} // namespace

void addShortLoopUnrolling(FunctionPassManager &passes) {
  LoopPassManager loops;
  loops.addPass(MarkShortLoops());
  loops.addPass(LoopFullUnrollPass(/*OptLevel=*/2, /*OnlyWhenForced=*/true));
  passes.addPass(createFunctionToLoopPassAdaptor(std::move(loops)));
}

} // namespace enzyme_mlir
