#include "Marks.h"

#include "EnzymeMLIR/Support/Marks.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
namespace autodiff = mlir::autodiff;

namespace enzyme_mlir {

void undefineMarks(Module &host) {
  for (Function &function : host) {
    if (!function.isDeclaration() &&
        is_contained({autodiff::checkpointMark, autodiff::checkpointBytesMark},
                     function.getName())) {
      function.deleteBody();
      function.setComdat(nullptr);
    }
  }
}

static bool isUntiedMark(const CallBase &call) {
  return call.getCalledOperand()->getName().contains(
             autodiff::checkpointMark) &&
         call.arg_size() == 1 && call.use_empty() &&
         call.getArgOperand(0)->getType()->isIntegerTy();
}

static Value *countIterations(const Loop &loop) {
  BasicBlock *header = loop.getHeader();
  IRBuilder<> builder(header, header->begin());
  PHINode *count = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.SetInsertPoint(header, header->getFirstInsertionPt());
  Value *next = builder.CreateAdd(count, builder.getInt64(1));
  for (BasicBlock *from : predecessors(header))
    count->addIncoming(loop.contains(from) ? next : builder.getInt64(0), from);
  return count;
}

static void tie(CallBase &mark, Value *iteration) {
  IRBuilder<> builder(&mark);
  Type *word = builder.getInt64Ty();
  bool isBytes = mark.getCalledOperand()->getName().contains(
      autodiff::checkpointBytesMark);
  StringRef name =
      isBytes ? autodiff::checkpointBytesMark : autodiff::checkpointMark;
  builder.CreateCall(
      mark.getModule()->getOrInsertFunction((name + ".tied").str(),
                                            builder.getVoidTy(), word, word),
      {builder.CreateZExtOrTrunc(mark.getArgOperand(0), word), iteration});
}

void tieMarksToLoops(Function &function) {
  SmallVector<CallBase *> marks;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && isUntiedMark(*call))
      marks.push_back(call);
  if (marks.empty())
    return;
  for (CallBase *&mark : marks)
    if (auto *invoke = dyn_cast<InvokeInst>(mark))
      mark = changeToCall(invoke);
  LoopInfo loops{DominatorTree(function)};
  for (CallBase *mark : marks) {
    if (const Loop *loop = loops.getLoopFor(mark->getParent())) {
      tie(*mark, countIterations(*loop));
      mark->eraseFromParent();
    }
  }
}

} // namespace enzyme_mlir
