#include "AfterMarks.h"

#include "../Registrations/Registrations.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace enzyme_mlir {

static bool isMark(const Function &function) {
  return function.getName().contains(mlir::autodiff::checkpointMark) &&
         !function.use_empty();
}

static bool hasOpaqueCalls(const Function &function) {
  return isInactive(function) || ruleOf(function, gradientKey) ||
         any_of(function.users(), [](const User *user) {
           const auto *call = dyn_cast<CallBase>(user);
           return call && isInactive(*call);
         });
}

bool mayNeedBodies(const Module &host) {
  return any_of(host, isMark) && any_of(host, hasOpaqueCalls);
}

/// A region of OpenMP is an argument of the call that runs it.
static void addCallees(Instruction &instruction, SetVector<Function *> &found) {
  if (isa<CallBase>(instruction))
    for (Value *operand : instruction.operand_values())
      if (auto *function = dyn_cast<Function>(operand))
        found.insert(function);
}

/// Adds what the function of `call` may call once that has begun.
static void addCalleesAfter(CallBase &call, SetVector<Function *> &found) {
  BasicBlock *own = call.getParent();
  for (Instruction &next : make_range(call.getIterator(), own->end()))
    if (&next != &call)
      addCallees(next, found);
  SetVector<BasicBlock *> blocks(succ_begin(own), succ_end(own));
  // The list grows as successors are found.
  for (size_t next = 0; next < blocks.size(); ++next) {
    for (Instruction &instruction : *blocks[next])
      addCallees(instruction, found);
    blocks.insert_range(successors(blocks[next]));
  }
}

static void addCalleesInLoop(CallBase &mark, SetVector<Function *> &found) {
  LoopInfo loops{DominatorTree(*mark.getFunction())};
  if (const Loop *loop = loops.getLoopFor(mark.getParent()))
    for (BasicBlock *block : loop->blocks())
      for (Instruction &instruction : *block)
        addCallees(instruction, found);
}

void forEachCalleeAfterMarks(
    Module &module, Reach reach,
    function_ref<SmallVector<Function *>(Function &)> visit) {
  SetVector<Function *> marked, found;
  for (Function &function : make_filter_range(module, isMark))
    marked.insert(&function);
  // Both lists grow as calls are found.
  for (size_t next = 0; next < marked.size(); ++next) {
    for (User *user : marked[next]->users()) {
      auto *call = dyn_cast<CallBase>(user);
      if (call && reach == Reach::InLoops) {
        addCalleesInLoop(*call, found);
      } else if (call && reach == Reach::AfterLoops) {
        addCalleesAfter(*call, found);
        marked.insert(call->getFunction());
      }
    }
  }
  for (size_t next = 0; next < found.size(); ++next) {
    found.insert_range(visit(*found[next]));
    for (Instruction &instruction : instructions(*found[next]))
      addCallees(instruction, found);
  }
}

} // namespace enzyme_mlir
