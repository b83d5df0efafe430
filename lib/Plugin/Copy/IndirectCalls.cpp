// Promotes an indirect call to `if (p == a) a(...); else if (p == b) ...`.
// Only the primal pointer is compared, so no shadow needs a function or vtable.

#include "IndirectCalls.h"

#include "CallTargets.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

/// On an indirect call all of whose targets are known.
static constexpr StringLiteral completeMark = "autodiff.complete";

/// On a copy that a chain calls. It is kept even if inlined everywhere, or a
/// recursion through pointers would copy it again in each round.
static constexpr StringLiteral keptMark = "autodiff.kept";

static SmallVector<CallBase *> indirectCallsOf(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && call->isIndirectCall())
      calls.push_back(call);
  return calls;
}

/// Adds a case for each of `targets` that has none yet, and lists the new
/// calls in `direct`. New callers of a function can bring new targets.
static void extendChain(CallBase &call, ArrayRef<Function *> targets,
                        HostAccess host, SmallVectorImpl<CallBase *> &direct) {
  std::string chain = call.getFnAttr(foreignMark).getValueAsString().str();
  for (Function *target : targets) {
    auto *declaration = cast<Function>(host.declare(*target));
    std::string entry = ("<" + declaration->getName() + ">").str();
    if (StringRef(chain).contains(entry))
      continue;
    chain += entry;
    direct.push_back(&promoteCallWithIfThenElse(call, declaration));
    direct.back()->removeFnAttr(foreignMark);
    call.addFnAttr(Attribute::get(call.getContext(), foreignMark, chain));
  }
}

static void keep(Function *copy) {
  if (!copy || !copy->hasLocalLinkage())
    return;
  copy->setLinkage(GlobalValue::ExternalLinkage);
  copy->addFnAttr(keptMark);
}

bool promoteIndirectCalls(Scratch &scratch, HostAccess host) {
  bool changed = false;
  for (Function &function : *scratch.module) {
    SmallVector<CallBase *> direct;
    for (CallBase *call : indirectCallsOf(function)) {
      CallTargets targets = findCallTargets(*call, scratch);
      extendChain(*call, targets.functions.getArrayRef(), host, direct);
      call->removeFnAttr(completeMark);
      if (targets.isComplete)
        call->addFnAttr(Attribute::get(call->getContext(), completeMark));
    }
    if (direct.empty())
      continue;
    host.redirectCalls(function);
    for (CallBase *call : direct)
      keep(call->getCalledFunction());
    changed = true;
  }
  return changed;
}

/// Makes the last case of a chain unconditional. To the engine, `call` would
/// write all that it can reach.
static void dropChainEnd(CallBase &call) {
  BasicBlock *block = call.getParent();
  BasicBlock *test = block->getSinglePredecessor();
  auto *branch = test ? dyn_cast<BranchInst>(test->getTerminator()) : nullptr;
  bool isFirst = &*block->getFirstNonPHIIt() == &call;
  changeToUnreachable(&call);
  if (!isFirst || !branch || !branch->isConditional())
    return;
  branch->setCondition(ConstantInt::getBool(block->getContext(),
                                            branch->getSuccessor(0) != block));
  ConstantFoldTerminator(test);
}

static void markChainEnd(CallBase &call) {
  Value *pointer = call.getCalledOperand();
  FunctionCallee mark = call.getModule()->getOrInsertFunction(
      foreignMark, pointer->getType(), pointer->getType());
  call.setCalledOperand(IRBuilder<>(&call).CreateCall(mark, pointer));
}

/// A hook that is tested before it is called, such as an error handler, may
/// well be null in every run.
static bool isOptional(CallBase &call) {
  return any_of(call.getCalledOperand()->users(), [](User *user) {
    return isa<ICmpInst>(user) && isa<ConstantPointerNull>(user->getOperand(1));
  });
}

void finishIndirectCalls(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    if (function.hasFnAttribute(keptMark) && function.use_empty()) {
      function.eraseFromParent();
      continue;
    }
    function.removeFnAttr(keptMark);
    SmallVector<CallBase *> calls = indirectCallsOf(function);
    // Dropping a call erases the rest of its block.
    for (CallBase *call : reverse(calls)) {
      bool endsChain = call->hasFnAttr(foreignMark);
      if (endsChain && call->hasFnAttr(completeMark))
        dropChainEnd(*call);
      else if (endsChain || isOptional(*call))
        markChainEnd(*call);
    }
    if (!calls.empty())
      removeUnreachableBlocks(function);
  }
}

void markForeignCalls(mlir::ModuleOp module) {
  mlir::Operation *declaration = module.lookupSymbol(foreignMark);
  if (!declaration)
    return;
  module.walk([](mlir::LLVM::CallOp mark) {
    if (mark.getCallee() != foreignMark)
      return;
    for (mlir::Operation *call : mark->getUsers())
      call->setAttr(mlir::autodiff::foreignCallAttrName,
                    mlir::UnitAttr::get(call->getContext()));
    mark->replaceAllUsesWith(mark.getOperands());
    mark.erase();
  });
  declaration->erase();
}

} // namespace enzyme_mlir
