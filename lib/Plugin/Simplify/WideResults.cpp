#include "WideResults.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

static constexpr unsigned maxResultsByValue = 16;

/// Whether `use` is a plain call whose results are taken one by one.
static bool isUnpackedCall(const Use &use) {
  const auto *call = dyn_cast<CallInst>(use.getUser());
  return call && call->isCallee(&use) &&
         all_of(call->users(), [](const User *user) {
           const auto *field = dyn_cast<ExtractValueInst>(user);
           return field && field->getNumIndices() == 1;
         });
}

static bool hasWideResults(const Function &function) {
  auto *results = dyn_cast<StructType>(function.getReturnType());
  return results && results->getNumElements() > maxResultsByValue &&
         function.hasLocalLinkage() && !function.isVarArg() &&
         !function.use_empty() && all_of(function.uses(), isUnpackedCall);
}

/// Which results any call of `function` uses.
static BitVector usedResults(const Function &function) {
  BitVector used(function.getReturnType()->getStructNumElements());
  for (const User *call : function.users())
    for (const User *field : call->users())
      if (!field->use_empty())
        used.set(*cast<ExtractValueInst>(field)->idx_begin());
  return used;
}

static void storeResults(ReturnInst &exit, const BitVector &used,
                         Value *memory) {
  Value *results = exit.getReturnValue();
  auto *type = cast<StructType>(results->getType());
  SmallVector<Value *> fields(type->getNumElements());
  Value *rest = results;
  for (InsertValueInst *last = nullptr;
       (last = dyn_cast<InsertValueInst>(rest)) && last->getNumIndices() == 1;
       rest = last->getAggregateOperand())
    if (Value *&field = fields[*last->idx_begin()]; !field)
      field = last->getInsertedValueOperand();
  IRBuilder<> builder(&exit);
  for (unsigned index : used.set_bits())
    builder.CreateStore(fields[index] ? fields[index]
                                      : builder.CreateExtractValue(rest, index),
                        builder.CreateStructGEP(type, memory, index));
  builder.CreateRetVoid();
  exit.eraseFromParent();
  RecursivelyDeleteTriviallyDeadInstructions(results);
}

/// Moves the body of `old` to a function with one more parameter.
static Function *addResultParameter(Function &old) {
  LLVMContext &context = old.getContext();
  SmallVector<Type *> parameters(old.getFunctionType()->params());
  parameters.push_back(PointerType::getUnqual(context));
  Function *function = Function::Create(
      FunctionType::get(Type::getVoidTy(context), parameters, false),
      old.getLinkage(), "", old.getParent());
  function->copyAttributesFrom(&old);
  function->removeRetAttrs(AttributeMask(old.getAttributes().getRetAttrs()));
  function->addParamAttr(old.arg_size(), Attribute::NoAlias);
  function->setSubprogram(old.getSubprogram());
  function->takeName(&old);
  function->splice(function->begin(), &old);
  for (auto [from, to] : zip_first(old.args(), function->args()))
    from.replaceAllUsesWith(&to);
  BitVector used = usedResults(old);
  for (BasicBlock &block : *function)
    if (auto *exit = dyn_cast<ReturnInst>(block.getTerminator()))
      storeResults(*exit, used, function->getArg(old.arg_size()));
  return function;
}

/// Grows the one variable that all the calls of a function share.
static void makeRoom(AllocaInst *&memory, CallInst &call) {
  const DataLayout &layout = call.getDataLayout();
  Type *type = call.getType();
  if (!memory)
    memory = new AllocaInst(type, layout.getAllocaAddrSpace(), "",
                            call.getFunction()->front().begin());
  if (layout.getTypeAllocSize(type) >
      layout.getTypeAllocSize(memory->getAllocatedType()))
    memory->setAllocatedType(type);
  memory->setAlignment(
      std::max(memory->getAlign(), layout.getABITypeAlign(type)));
}

static void loadResults(CallInst &call, Function &callee, Value *memory) {
  IRBuilder<> builder(&call);
  SmallVector<Value *> arguments(call.args());
  arguments.push_back(memory);
  builder.CreateCall(&callee, arguments)
      ->setCallingConv(callee.getCallingConv());
  for (User *user : make_early_inc_range(call.users())) {
    auto *field = cast<ExtractValueInst>(user);
    if (!field->use_empty())
      field->replaceAllUsesWith(builder.CreateLoad(
          field->getType(), builder.CreateStructGEP(call.getType(), memory,
                                                    *field->idx_begin())));
    field->eraseFromParent();
  }
  call.eraseFromParent();
}

void returnWideResultsInMemory(Module &derivatives) {
  // By entry block, which outlasts the change of its function.
  DenseMap<BasicBlock *, AllocaInst *> memories;
  for (Function &old : make_early_inc_range(derivatives)) {
    if (!hasWideResults(old))
      continue;
    Function *function = addResultParameter(old);
    for (User *user : make_early_inc_range(old.users())) {
      auto &call = cast<CallInst>(*user);
      AllocaInst *&memory = memories[&call.getFunction()->front()];
      makeRoom(memory, call);
      loadResults(call, *function, memory);
    }
    old.eraseFromParent();
  }
}

} // namespace enzyme_mlir
