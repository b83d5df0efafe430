// Links the models of Flang's runtime, and turns each step of a derived type
// that they take into a choice between functions.

#include "../Names.h"
#include "../Simplify/Models.h"
#include "Requests/Adapter.h"
#include "Specialize.h"
#include "Steps.h"
#include "TypeInfo.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

static SmallVector<CallInst *> callsOf(Module &module, StringRef name) {
  Function *marker = module.getFunction(name);
  return marker ? map_to_vector(marker->users(), CastTo<CallInst>)
                : SmallVector<CallInst *>();
}

static int64_t constantArgument(CallInst &call, unsigned index) {
  return cast<ConstantInt>(call.getArgOperand(index))->getSExtValue();
}

void RuntimeExpander::answerQuestions() {
  SetVector<Function *> changed;
  for (CallInst *call : callsOf(module, "autodiff.fortran.has_step")) {
    auto step = static_cast<Step>(constantArgument(*call, 0));
    Family family = forms.familyOf(constantArgument(*call, 1));
    // Another file may extend a type that looks polymorphic, which only the
    // step itself can notice.
    bool isNeeded = any_of(family, [&](const GlobalVariable *type) {
      DerivedType described(*type);
      return hasEffect(step, *type) || described.parent() ||
             !described.bindings().empty();
    });
    changed.insert(call->getFunction());
    call->replaceAllUsesWith(ConstantInt::getBool(call->getType(), isNeeded));
    call->eraseFromParent();
  }
  for (Function *function : changed)
    foldConstants(*function);
}

static bool hasDefinedAssignment(const GlobalVariable *type) {
  DerivedType described(*type);
  return described.special(SpecialBinding::ScalarAssignment).procedure ||
         described.special(SpecialBinding::ElementalAssignment).procedure;
}

Function *RuntimeExpander::functionFor(TypedStep step, unsigned variant) {
  static constexpr StringLiteral names[] = {
      "copy",       "assign",   "assign",   "assign",   "initialize",
      "deallocate", "allocate", "finalize", "finalize", "finalize"};
  if ((step.step == AssignComponentsStep || step.step == AssignDefinedStep) &&
      none_of(forms.withParts({step.type}), hasDefinedAssignment))
    step.step = AssignStep;
  WeakVH &known =
      steps[{step.step, step.type, step.rank.value_or(~0U), variant}];
  if (known)
    return cast<Function>(known);
  IRBuilder<> types(module.getContext());
  Function *function = Function::Create(
      FunctionType::get(types.getVoidTy(), {types.getPtrTy(), types.getPtrTy()},
                        /*isVarArg=*/false),
      GlobalValue::InternalLinkage,
      names[step.step] + "_" + DerivedType(*step.type).name() + copySuffix +
          ".model",
      module);
  function->setDoesNotThrow();
  known = function;
  variants[function] = variant;
  defineStep(*function, step, forms, declare);
  return function;
}

void RuntimeExpander::dispatch(CallInst &call) {
  auto step = static_cast<Step>(constantArgument(call, 0));
  Form form = constantArgument(call, 1);
  std::optional<unsigned> rank;
  if (step == FinalizeStep && form & FormRankMask)
    rank = (form & FormRankMask) - 1;
  Value *actual = call.getArgOperand(2);
  unsigned variant = variants.lookup(call.getFunction());
  if (step != InitializeStep &&
      call.getFunction()->getName().contains(adapterSuffix))
    variant = ++variantCount;
  IRBuilder<> builder(&call);
  auto take = [&](const GlobalVariable *type) {
    if (hasEffect(step, *type))
      builder.CreateCall(functionFor({step, type, rank}, variant),
                         {call.getArgOperand(3), call.getArgOperand(4)});
  };
  Family family = forms.familyOf(form);
  const auto *exact = find_if(family, [&](const GlobalVariable *type) {
    return declare(*type) == actual;
  });
  if (exact != family.end()) {
    take(*exact);
    call.eraseFromParent();
    return;
  }
  for (const GlobalVariable *type : family) {
    Instruction *matches = nullptr, *differs = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(actual, declare(*type)),
                                  builder.GetInsertPoint(), &matches, &differs);
    builder.SetInsertPoint(matches);
    take(type);
    builder.SetInsertPoint(differs);
  }
  builder.CreateCall(
      module.getOrInsertFunction("_FortranA.unknownType", builder.getVoidTy()));
  call.eraseFromParent();
}

/// Looks for a `transfer` out of reals, and for one back.
void RuntimeExpander::findPuns() {
  for (StringRef name : {"_FortranATransfer", "_FortranATransferSize"}) {
    for (CallInst *call : callsOf(module, name)) {
      bool isFromBits = isDiscrete(notedForm(*call, 1));
      bool isToBits = isDiscrete(notedForm(*call, 2));
      hidesReals |= isToBits && !isFromBits;
      if (isFromBits && !isToBits && !revealing)
        revealing = positionOf(*call);
    }
  }
  if (!hidesReals || !revealing || module.getNamedMetadata(punsMark))
    return;
  module.getOrInsertNamedMetadata(punsMark);
  reporter.report(
      DS_Warning, *revealing,
      "reals that 'transfer' has put in integers or characters lose "
      "their derivatives if those are a component, or are copied "
      "with a record; keep them in a real array or a 'class(*)'");
}

bool RuntimeExpander::run() {
  if (none_of(module, [](Function &f) { return isRuntime(f.getName()); }))
    return false;
  findPuns();
  for (bool hasSteps = false;; hasSteps = true) {
    linkModels(module);
    answerQuestions();
    SmallVector<CallInst *> calls = callsOf(module, "autodiff.fortran.step");
    if (calls.empty())
      return hasSteps;
    for (CallInst *call : calls)
      dispatch(*call);
  }
}

} // namespace enzyme_mlir::fortran
