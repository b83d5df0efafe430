// A guard's function is inlined where the guard starts. LLVM's inliner then
// joins its landing pad to that of the guard around it.

#include "LandingPads.h"

#include "EnzymeMLIR/Rules/Unwinding.h"
#include "ErrorPaths.h"
#include "Exceptions.h"
#include "HostCopies.h"
#include "Mirror.h"
#include "Unwind.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
namespace autodiff = mlir::autodiff;

namespace enzyme_mlir {

/// The name of the marker that `value` calls, or an empty string.
static StringRef markerOf(const Value &value) {
  const auto *call = dyn_cast<CallInst>(&value);
  StringRef name = call ? call->getCalledOperand()->getName() : "";
  return name.starts_with(autodiff::unwindMarkerPrefix) ? name : "";
}

static Function &functionOf(CallInst &marker) {
  return *cast<Function>(marker.getArgOperand(0));
}

/// The calls and markers between `start` and the marker that takes its token.
static SmallVector<CallInst *> findEnclosed(CallInst &start) {
  SmallVector<CallInst *> calls;
  SetVector<Instruction *> entries;
  entries.insert(start.getNextNode());
  for (unsigned i = 0; i < entries.size(); ++i) {
    Instruction *next = entries[i];
    for (; next && !is_contained(start.users(), next);
         next = next->getNextNode())
      if (mayThrow(*next))
        calls.push_back(cast<CallInst>(next));
    if (!next)
      for (BasicBlock *block : successors(entries[i]->getParent()))
        entries.insert(&block->front());
  }
  return calls;
}

/// Functions with different personalities are not inlined into each other.
static Constant *personalityFor(Module &host) {
  for (Function &function : host)
    if (function.hasPersonalityFn() &&
        function.getPersonalityFn()->getName() != "__gcc_personality_v0")
      return function.getPersonalityFn();
  auto *type =
      FunctionType::get(Type::getInt32Ty(host.getContext()), /*isVarArg=*/true);
  return cast<Constant>(
      host.getOrInsertFunction("__gcc_personality_v0", type).getCallee());
}

/// Makes the body of a cleanup that came from MLIR a landing pad.
static void turnIntoPad(Function &cleanup) {
  LLVMContext &context = cleanup.getContext();
  BasicBlock &pad = cleanup.front();
  IRBuilder<> builder(&pad.front());
  LandingPadInst *exception = builder.CreateLandingPad(
      StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
  exception->setCleanup(true);
  for (BasicBlock &block : cleanup) {
    if (!isa<ReturnInst>(block.getTerminator()))
      continue;
    block.getTerminator()->eraseFromParent();
    ResumeInst::Create(exception, &block);
  }
  invokePlaceholder(*BasicBlock::Create(context, "", &cleanup, &pad), pad);
  cleanup.setPersonalityFn(personalityFor(*cleanup.getParent()));
  cleanup.addFnAttr(hostCopyAttribute);
}

namespace {
/// Replaces the markers of one function.
class Restorer {
public:
  Restorer(Function &function, Mirrors &mirrors)
      : function(function), mirrors(mirrors) {}

  void run();

private:
  CallBase &attach(CallInst &call, BasicBlock *pad);
  CallBase &callOutlined(CallInst &marker);
  void expandGuard(CallInst &guard);
  void expandTry(CallInst &start);
  void catchInto(Value *slot, CallInst &call, LandingPadInst &clauses);
  void expand(CallInst &marker);

  Function &function;
  Mirrors &mirrors;
  /// The innermost guard or try around each call.
  MapVector<CallInst *, CallInst *> scopeOf;
  DenseMap<CallInst *, BasicBlock *> padOf;
};
} // namespace

CallBase &Restorer::attach(CallInst &call, BasicBlock *pad) {
  if (!pad)
    return call;
  BasicBlock *block = call.getParent();
  changeToInvokeAndSplitBasicBlock(&call, pad);
  return cast<CallBase>(*block->getTerminator());
}

/// Calls the function of `marker`, mirrored once for each set of shadows.
CallBase &Restorer::callOutlined(CallInst &marker) {
  SmallVector<Value *> arguments(drop_begin(marker.args()));
  Function *callee = &functionOf(marker);
  while (callee->arg_size() < arguments.size()) {
    auto *tag = dyn_cast<ConstantInt>(arguments[callee->arg_size()]);
    bool isTag = tag && tag->getBitWidth() == mlir::autodiff::widthTagBits;
    callee = mirrors.get(*callee, isTag ? tag->getZExtValue() : 1);
  }
  CallInst *call = IRBuilder<>(&marker).CreateCall(callee, arguments);
  if (DISubprogram *scope = function.getSubprogram();
      scope && !call->getDebugLoc())
    call->setDebugLoc(DILocation::get(function.getContext(), 0, 0, scope));
  return attach(*call, padOf.lookup(scopeOf.lookup(&marker)));
}

static void inlineCall(CallBase &call) {
  Function &callee = *call.getCalledFunction();
  if (callee.hasPersonalityFn())
    call.getCaller()->setPersonalityFn(callee.getPersonalityFn());
  InlineFunctionInfo info;
  InlineFunction(call, info, /*MergeAttributes=*/false,
                 /*CalleeAAR=*/nullptr, /*InsertLifetime=*/false);
}

void Restorer::expandGuard(CallInst &guard) {
  if (!functionOf(guard).hasPersonalityFn())
    turnIntoPad(functionOf(guard));
  inlineCall(callOutlined(guard));
  Function *placeholder = function.getParent()->getFunction(placeholderName);
  auto *invoke =
      cast<InvokeInst>(*find_if(placeholder->users(), [&](User *user) {
        return cast<Instruction>(user)->getFunction() == &function;
      }));
  padOf[&guard] = invoke->getUnwindDest();
  changeToCall(invoke)->eraseFromParent();
}

/// Makes `call` store its exception in `slot` and yield zero. It is skipped if
/// there is one already, as when the shadow of a failed allocation is next.
void Restorer::catchInto(Value *slot, CallInst &call, LandingPadInst &clauses) {
  BasicBlock *test = call.getParent();
  BasicBlock *attempt = test->splitBasicBlock(&call);
  BasicBlock *after = attempt->splitBasicBlock(call.getNextNode());
  test->getTerminator()->eraseFromParent();
  IRBuilder<> builder(test);
  builder.CreateCondBr(
      builder.CreateIsNull(builder.CreateLoad(builder.getPtrTy(), slot)),
      attempt, after);

  auto *pad = BasicBlock::Create(call.getContext(), "", &function);
  builder.SetInsertPoint(pad);
  builder.CreateStore(builder.Insert(clauses.clone()), slot);
  builder.CreateBr(after);
  if (!call.getType()->isVoidTy()) {
    PHINode *result = PHINode::Create(call.getType(), 3, "", after->begin());
    call.replaceAllUsesWith(result);
    result->addIncoming(&call, attempt);
    for (BasicBlock *failed : {test, pad})
      result->addIncoming(Constant::getNullValue(call.getType()), failed);
  }
  attach(call, pad);
}

void Restorer::expandTry(CallInst &start) {
  Function &holder = functionOf(start);
  function.setPersonalityFn(holder.getPersonalityFn());
  auto *clauses =
      cast<LandingPadInst>(cast<InvokeInst>(holder.front().getTerminator())
                               ->getLandingPadInst()
                               ->clone());
  if (BasicBlock *pad = padOf.lookup(scopeOf.lookup(&start))) {
    LandingPadInst *outer = pad->getLandingPadInst();
    for (unsigned i : seq(outer->getNumClauses()))
      clauses->addClause(outer->getClause(i));
    clauses->setCleanup(clauses->isCleanup() || outer->isCleanup());
  }
  Type *type = clauses->getType();
  Value *slot = IRBuilder<>(&function.front().front()).CreateAlloca(type);
  IRBuilder<>(&start).CreateStore(Constant::getNullValue(type), slot);
  for (User *caught : start.users())
    caught->replaceAllUsesWith(
        IRBuilder<>(cast<Instruction>(caught)).CreateLoad(type, slot));
  for (auto [call, scope] : scopeOf)
    if (scope == &start && markerOf(*call).empty())
      catchInto(slot, *call, *clauses);
  clauses->deleteValue();
}

void Restorer::expand(CallInst &marker) {
  StringRef name = markerOf(marker);
  if (name == autodiff::guardMarker) {
    expandGuard(marker);
  } else if (name == autodiff::tryMarker) {
    expandTry(marker);
  } else if (name == autodiff::exitMarker || name == autodiff::stopMarker) {
    CallBase &call = callOutlined(marker);
    if (call.hasFnAttr(sharesFrameAttribute))
      inlineCall(call);
  } else if (name == autodiff::typeIdMarker) {
    Value *type = marker.getArgOperand(0);
    marker.replaceAllUsesWith(IRBuilder<>(&marker).CreateIntrinsic(
        Intrinsic::eh_typeid_for, type->getType(), type));
  }
}

void Restorer::run() {
  // In this order a scope comes before those inside it.
  SmallVector<CallInst *> markers;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
    for (Instruction &instruction : *block)
      if (!markerOf(instruction).empty())
        markers.push_back(cast<CallInst>(&instruction));
  for (CallInst *marker : markers)
    if (is_contained({autodiff::guardMarker, autodiff::tryMarker},
                     markerOf(*marker)))
      for (CallInst *call : findEnclosed(*marker))
        scopeOf[call] = marker;

  for (CallInst *marker : markers)
    expand(*marker);
  for (auto [call, scope] : scopeOf)
    if (BasicBlock *pad = padOf.lookup(scope); pad && markerOf(*call).empty())
      attach(*call, pad);
  for (CallInst *marker : reverse(markers))
    marker->eraseFromParent();
  removeUnreachableBlocks(function);
}

static void eraseLeftovers(Module &host) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Function &function : make_early_inc_range(host)) {
      if (function.use_empty() &&
          (function.hasFnAttribute(hostCopyAttribute) ||
           function.getName() == placeholderName ||
           function.getName().starts_with(autodiff::unwindMarkerPrefix))) {
        function.eraseFromParent();
        changed = true;
      }
    }
  }
}

void restoreLandingPads(Module &host) {
  SmallPtrSet<Function *, 16> marked;
  for (Function &marker : host)
    if (marker.getName().starts_with(autodiff::unwindMarkerPrefix))
      for (User *user : marker.users())
        marked.insert(cast<Instruction>(user)->getFunction());
  // What error paths call must be complete before it is mirrored.
  Mirrors mirrors;
  for (bool isHostCopy : {true, false})
    for (Function &function : host)
      if (function.hasFnAttribute(hostCopyAttribute) == isHostCopy &&
          marked.erase(&function))
        Restorer(function, mirrors).run();
  eraseLeftovers(host);
}

} // namespace enzyme_mlir
