// Adds the unwind edges around a derivative, which MLIR never sees.

#include "Unwind.h"

#include "../Names.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

RequestHandlers::RequestHandlers(Module &host)
    : RequestHandlers(findRequests(host)) {}

RequestHandlers::RequestHandlers(ArrayRef<CallBase *> requests) {
  for (CallBase *request : requests) {
    auto *invoke = dyn_cast<InvokeInst>(request);
    if (!invoke)
      continue;
    BasicBlock *start = invoke->getParent()->splitBasicBlock(invoke);
    CallInst *call = createCallMatchingInvoke(invoke);
    call->insertBefore(invoke->getIterator());
    invoke->replaceAllUsesWith(call);
    InvokeInst *holder = IRBuilder<>(invoke).CreateInvoke(
        Intrinsic::getOrInsertDeclaration(call->getModule(),
                                          Intrinsic::donothing),
        invoke->getNormalDest(), invoke->getUnwindDest());
    invoke->eraseFromParent();
    sites.push_back({start, holder});
  }
}

/// The blocks that `start` reaches without entering one of `ends`.
static SetVector<BasicBlock *> blocksUpTo(BasicBlock *start,
                                          ArrayRef<BasicBlock *> ends) {
  SetVector<BasicBlock *> blocks;
  blocks.insert(start);
  for (unsigned i = 0; i < blocks.size(); ++i)
    for (BasicBlock *next : successors(blocks[i]))
      if (!is_contained(ends, next))
        blocks.insert(next);
  return blocks;
}

bool mayThrow(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && !call->doesNotThrow() && !call->isInlineAsm() &&
         !isa<IntrinsicInst>(call) &&
         !call->getCalledOperand()->getName().starts_with(runtimePrefix);
}

void RequestHandlers::reconnect() {
  for (auto [start, holder] : std::exchange(sites, {})) {
    SmallVector<CallInst *> calls;
    for (BasicBlock *block : blocksUpTo(start, to_vector(successors(holder))))
      for (Instruction &instruction : *block)
        if (mayThrow(instruction))
          calls.push_back(cast<CallInst>(&instruction));
    BasicBlock *pad = holder->getUnwindDest();
    for (CallInst *call : calls) {
      BasicBlock *block = call->getParent();
      changeToInvokeAndSplitBasicBlock(call, pad);
      for (PHINode &phi : pad->phis())
        phi.addIncoming(phi.getIncomingValueForBlock(holder->getParent()),
                        block);
    }
    changeToCall(holder)->eraseFromParent();
  }
}

} // namespace enzyme_mlir
