// Structured control flow cannot express `invoke`, so none may reach MLIR.

#include "Exceptions.h"

#include "../Names.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "ErrorPaths.h"
#include "HostCopies.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
namespace autodiff = mlir::autodiff;

namespace enzyme_mlir {

/// Inlining into `try` blocks stops at a function of this many instructions.
static constexpr unsigned maxInlinedSize = 50000;

void favorCleanups(Function &function) {
  if (!function.hasPersonalityFn())
    return;
  SetVector<BasicBlock *> usual;
  usual.insert(&function.front());
  for (unsigned i = 0; i < usual.size(); ++i)
    for (BasicBlock *next : successors(usual[i]))
      if (!next->isLandingPad())
        usual.insert(next);
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (callee && !usual.contains(call->getParent()) && call->doesNotThrow() &&
        !call->doesNotReturn() &&
        (!call->isNoInline() || callee->hasOptNone()) &&
        !call->getAttributes().hasFnAttr(Attribute::NoInline))
      call->addFnAttr(Attribute::AlwaysInline);
  }
}

/// The invokes after whose exception `function` can still return.
static SmallVector<InvokeInst *> findHandledCalls(Function &function) {
  SmallVector<InvokeInst *> calls;
  if (!function.hasPersonalityFn())
    return calls;
  SetVector<BasicBlock *> returning = findReturningBlocks(function);
  for (BasicBlock &block : function)
    if (auto *invoke = dyn_cast<InvokeInst>(block.getTerminator());
        invoke && returning.contains(invoke->getUnwindDest()))
      calls.push_back(invoke);
  return calls;
}

static void addCallees(Function &function, SetVector<Function *> &callees) {
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      if (Function *callee = call->getCalledFunction();
          callee && !callee->isDeclaration())
        callees.insert(callee);
}

static bool isRecursive(Function &function) {
  SetVector<Function *> reached;
  addCallees(function, reached);
  for (unsigned i = 0; i < reached.size(); ++i)
    addCallees(*reached[i], reached);
  return reached.contains(&function);
}

static bool tryToInline(InvokeInst &call) {
  Function *callee = call.getCalledFunction();
  InlineFunctionInfo info;
  return callee && !callee->isDeclaration() &&
         call.getCaller()->getInstructionCount() < maxInlinedSize &&
         !isRecursive(*callee) && isInlineViable(*callee).isSuccess() &&
         InlineFunction(call, info).isSuccess();
}

bool inlineIntoTryBlocks(Module &module) {
  bool changed = false;
  for (Function &function : module) {
    for (bool again = true; std::exchange(again, false);)
      for (InvokeInst *call : findHandledCalls(function))
        if (tryToInline(*call))
          changed = again = true;
  }
  return changed;
}

static Function *declareMarker(Module &module, StringRef name, Type *result) {
  if (Function *known = module.getFunction(name))
    return known;
  Function *marker =
      Function::Create(FunctionType::get(result, /*isVarArg=*/true),
                       GlobalValue::ExternalLinkage, name, module);
  marker->addFnAttr(Attribute::NoCallback);
  return marker;
}

static CallInst *callMarker(IRBuilder<> &builder, StringRef name, Type *result,
                            ArrayRef<Value *> operands) {
  return builder.CreateCall(
      declareMarker(*builder.GetInsertBlock()->getModule(), name, result),
      operands);
}

namespace {
/// Puts markers in one function at a time.
class Separator {
public:
  explicit Separator(Reporter &reporter) : reporter(reporter) {}

  void run(Function &function);

  SmallVector<Function *> outlined;

private:
  Value *mark(IRBuilder<> &builder, StringRef name, Type *result,
              OutlinedPath path);
  void separateHandler(BasicBlock &pad);
  void separateCleanup(InvokeInst &invoke);
  Function &separateExit(BasicBlock &from, BasicBlock &start);

  Reporter &reporter;
};
} // namespace

Value *Separator::mark(IRBuilder<> &builder, StringRef name, Type *result,
                       OutlinedPath path) {
  outlined.push_back(path.function);
  path.inputs.insert(path.inputs.begin(), path.function);
  return callMarker(builder, name, result, path.inputs);
}

/// Makes `pad` an ordinary block, to which each of its calls branches if it has
/// thrown.
void Separator::separateHandler(BasicBlock &pad) {
  LandingPadInst *landing = pad.getLandingPadInst();
  IRBuilder<> builder(
      BasicBlock::Create(pad.getContext(), "", pad.getParent()));
  BasicBlock *clauses = builder.GetInsertBlock();
  builder.Insert(landing->clone());
  builder.CreateUnreachable();
  Function *holder = outlinePath(pad, *clauses).function;
  outlined.push_back(holder);
  clauses->eraseFromParent();

  PHINode *exception = PHINode::Create(landing->getType(), 0, "", pad.begin());
  for (BasicBlock *block : to_vector(predecessors(&pad))) {
    auto *invoke = cast<InvokeInst>(block->getTerminator());
    builder.SetInsertPoint(invoke);
    Value *token =
        callMarker(builder, autodiff::tryMarker, builder.getInt32Ty(), holder);
    invoke->replaceAllUsesWith(
        builder.Insert(createCallMatchingInvoke(invoke)));
    Value *caught =
        callMarker(builder, autodiff::caughtMarker, landing->getType(), token);
    builder.CreateCondBr(
        builder.CreateIsNotNull(builder.CreateExtractValue(caught, 0)), &pad,
        invoke->getNormalDest());
    exception->addIncoming(caught, block);
    invoke->eraseFromParent();
  }
  landing->replaceAllUsesWith(exception);
  landing->eraseFromParent();
}

void Separator::separateCleanup(InvokeInst &invoke) {
  IRBuilder<> builder(&invoke);
  Value *token =
      mark(builder, autodiff::guardMarker, builder.getInt32Ty(),
           outlinePath(*invoke.getParent(), *invoke.getUnwindDest()));
  builder.SetInsertPoint(&invoke);
  BasicBlock *block = invoke.getParent();
  for (PHINode &phi : invoke.getUnwindDest()->phis())
    phi.removeIncomingValue(block, /*DeletePHIIfEmpty=*/false);
  invoke.replaceAllUsesWith(builder.Insert(createCallMatchingInvoke(&invoke)));
  callMarker(builder, autodiff::endMarker, builder.getVoidTy(), token);
  builder.CreateBr(invoke.getNormalDest());
  invoke.eraseFromParent();
}

/// Gives `from` a successor that stands for the path from `start`.
Function &Separator::separateExit(BasicBlock &from, BasicBlock &start) {
  Function &function = *from.getParent();
  OutlinedPath path = outlinePath(from, start);
  path.function->addFnAttr(Attribute::NoReturn);
  IRBuilder<> builder(BasicBlock::Create(from.getContext(), "", &function));
  builder.SetCurrentDebugLocation(from.getTerminator()->getDebugLoc());
  mark(builder,
       function.doesNotThrow() ? autodiff::stopMarker : autodiff::exitMarker,
       builder.getVoidTy(), path);
  builder.CreateUnreachable();
  for (PHINode &phi : start.phis())
    phi.removeIncomingValueIf(
        [&](unsigned i) { return phi.getIncomingBlock(i) == &from; },
        /*DeletePHIIfEmpty=*/false);
  from.getTerminator()->replaceSuccessorWith(&start, builder.GetInsertBlock());
  return *path.function;
}

/// Whether the derivative of `call` would need the tape of one that has failed.
static bool mayHaveTape(InvokeInst &call) {
  Function *callee = call.getCalledFunction();
  return callee && (!callee->isDeclaration() ||
                    callee->getName().starts_with(stubPrefix) ||
                    callee->getName().contains((standInSuffix + "rule").str()));
}

static void markTypeIds(Function &function) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call || call->getIntrinsicID() != Intrinsic::eh_typeid_for)
      continue;
    IRBuilder<> builder(call);
    call->replaceAllUsesWith(callMarker(builder, autodiff::typeIdMarker,
                                        call->getType(), call->getOperand(0)));
    call->eraseFromParent();
  }
}

/// The edges on which `function` can no longer return.
static SetVector<std::pair<BasicBlock *, BasicBlock *>>
findErrorEdges(Function &function) {
  SetVector<BasicBlock *> returning = findReturningBlocks(function);
  // All of a function that never returns is one path.
  if (BasicBlock &entry = function.front(); returning.empty()) {
    returning.insert(
        BasicBlock::Create(function.getContext(), "", &function, &entry));
    BranchInst::Create(&entry, returning.front());
  }
  SetVector<std::pair<BasicBlock *, BasicBlock *>> edges;
  for (BasicBlock &block : function)
    for (BasicBlock *next : successors(&block))
      if (returning.contains(&block) && !returning.contains(next) &&
          !isa<UnreachableInst>(next->front()))
        edges.insert({&block, next});
  return edges;
}

void Separator::run(Function &function) {
  SetVector<BasicBlock *> handlers;
  for (InvokeInst *call : findHandledCalls(function)) {
    if (mayHaveTape(*call))
      return reporter.error(
          *call,
          "cannot differentiate code that catches an exception from '" +
              readableName(call->getCalledOperand()->getName()) +
              "', which is recursive, has a custom rule or is a request; "
              "move the 'try' inside it or out of the differentiated "
              "code, or make it 'noexcept' or inactive");
    handlers.insert(call->getUnwindDest());
  }
  for (BasicBlock *pad : handlers)
    separateHandler(*pad);

  for (auto [from, start] : findErrorEdges(function)) {
    if (start->isLandingPad()) {
      separateCleanup(cast<InvokeInst>(*from->getTerminator()));
      continue;
    }
    Function &exit = separateExit(*from, *start);
    if (!handlers.empty() || function.isVarArg())
      exit.addFnAttr(sharesFrameAttribute);
  }
  // Unlike other cleanups, this keeps the marker after a `throw` in a `try`.
  EliminateUnreachableBlocks(function);
  markTypeIds(function);
  function.setPersonalityFn(nullptr);
}

/// In C, and with -fno-exceptions, no function unwinds.
static bool expectsExceptions(const ScratchStub &stub) {
  return any_of(stub.stub->declaration->users(), [](const User *user) {
    const auto *call = dyn_cast<CallBase>(user);
    return call &&
           (isa<InvokeInst>(call) || !call->getCaller()->doesNotThrow());
  });
}

/// Erases the functions that only error paths call.
static void eraseAllBut(const SetVector<Function *> &used, Module &module) {
  SmallVector<Function *> unused;
  for (Function &function : module)
    if (!function.isDeclaration() && !used.contains(&function))
      unused.push_back(&function);
  for (Function *function : unused)
    function->deleteBody();
  for (Function &function : make_early_inc_range(module))
    if (function.use_empty() && (is_contained(unused, &function) ||
                                 function.getName() == placeholderName))
      function.eraseFromParent();
}

void setExceptionsAside(Scratch &scratch, Reporter &reporter) {
  Module &module = *scratch.module;
  SetVector<Function *> used;
  for (Function &function : module)
    if (!function.isDeclaration() &&
        (!function.hasLocalLinkage() || function.hasAddressTaken()))
      used.insert(&function);
  Separator separator(reporter);
  for (unsigned i = 0; i < used.size(); ++i) {
    separator.run(*used[i]);
    addCallees(*used[i], used);
  }
  moveToHost(separator.outlined, scratch,
             *scratch.stubs.front().stub->declaration->getParent());
  eraseAllBut(used, module);

  if (any_of(scratch.stubs, expectsExceptions))
    declareMarker(module, autodiff::guardMarker,
                  Type::getInt32Ty(module.getContext()));
  declareMarker(module, autodiff::endMarker,
                Type::getVoidTy(module.getContext()));
  for (StringRef name : {"__cxa_begin_catch", "__cxa_end_catch",
                         "__cxa_get_exception_ptr", "__cxa_rethrow"})
    if (module.getFunction(name))
      scratch.marks.push_back({name.str(), autodiff::inactiveAttrName, ""});
}

} // namespace enzyme_mlir
