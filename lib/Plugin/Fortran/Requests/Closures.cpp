#include "Closures.h"

#include "Wording.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

namespace {
struct Closure {
  /// Takes the arguments of the internal procedure without its host's tuple.
  Function *entry;
  /// Takes the tuple that later calls are to use, or null when they are over.
  Function *bind;
};
} // namespace

static Function *defineEntry(Function &inner, GlobalVariable &slot,
                             const Twine &name) {
  FunctionType *type = inner.getFunctionType();
  Function *entry = Function::Create(
      FunctionType::get(type->getReturnType(), type->params().drop_back(),
                        /*isVarArg=*/false),
      GlobalValue::InternalLinkage, name, inner.getParent());
  entry->setAttributes(inner.getAttributes().removeParamAttributes(
      inner.getContext(), entry->arg_size()));
  IRBuilder<> builder(BasicBlock::Create(inner.getContext(), "", entry));
  SmallVector<Value *> arguments(make_pointer_range(entry->args()));
  arguments.push_back(builder.CreateLoad(
      builder.getPtrTy(), builder.CreateThreadLocalAddress(&slot)));
  CallInst *call = builder.CreateCall(&inner, arguments);
  call->setAttributes(
      inner.getAttributes().removeFnAttributes(inner.getContext()));
  call->addFnAttr(Attribute::AlwaysInline);
  builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
  // Only a function whose address is taken is a candidate for indirect calls.
  new GlobalVariable(*inner.getParent(), entry->getType(), /*isConstant=*/true,
                     GlobalValue::InternalLinkage, entry, name + ".address");
  return entry;
}

static Function *defineBind(Function &inner, GlobalVariable &slot,
                            const Twine &name) {
  Module &module = *inner.getParent();
  IRBuilder<> builder(module.getContext());
  Function *bind = Function::Create(
      FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
      GlobalValue::InternalLinkage, name, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", bind));
  Value *address = builder.CreateThreadLocalAddress(&slot);
  Value *tuple = bind->getArg(0);
  Value *old = builder.CreateLoad(builder.getPtrTy(), address);
  Value *isTaken = builder.CreateAnd({builder.CreateIsNotNull(old),
                                      builder.CreateIsNotNull(tuple),
                                      builder.CreateICmpNE(old, tuple)});
  Instruction *store = builder.CreateStore(tuple, address);
  builder.CreateRetVoid();
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(isTaken, store, /*Unreachable=*/true));
  builder.CreateCall(
      module.getOrInsertFunction(
          "dprintf",
          FunctionType::get(builder.getInt32Ty(),
                            {builder.getInt32Ty(), builder.getPtrTy()}, true)),
      {builder.getInt32(2),
       builder.CreateGlobalString(
           "EnzymeMLIR: the internal procedure '" +
           sourceName(inner.getName()) +
           "' is passed as an argument while its host runs recursively; make "
           "it a module procedure, and pass what it uses\n")});
  builder.CreateCall(module.getOrInsertFunction("abort", builder.getVoidTy()));
  return bind;
}

static Closure closureOf(Function &inner) {
  Module &module = *inner.getParent();
  std::string name = (inner.getName() + ".host.closure").str();
  Closure closure{module.getFunction(name), module.getFunction(name + ".bind")};
  if (closure.entry && closure.bind)
    return closure;
  PointerType *pointer = PointerType::getUnqual(module.getContext());
  auto *slot = new GlobalVariable(
      module, pointer, /*isConstant=*/false, GlobalValue::InternalLinkage,
      Constant::getNullValue(pointer), name + ".tuple", nullptr,
      GlobalValue::GeneralDynamicTLSModel);
  return {defineEntry(inner, *slot, name),
          defineBind(inner, *slot, name + ".bind")};
}

/// The call that has written the trampoline whose address is `value`, or null.
static IntrinsicInst *initializerOf(Value *value) {
  auto *address = dyn_cast<IntrinsicInst>(value);
  if (!address || address->getIntrinsicID() != Intrinsic::adjust_trampoline)
    return nullptr;
  for (User *user : address->getArgOperand(0)->users())
    if (auto *call = dyn_cast<IntrinsicInst>(user);
        call && call->getIntrinsicID() == Intrinsic::init_trampoline)
      return call;
  return nullptr;
}

static void eraseIfUnused(Instruction &address, IntrinsicInst &initializer) {
  if (!address.use_empty())
    return;
  address.eraseFromParent();
  if (initializer.getArgOperand(0)->hasOneUse())
    initializer.eraseFromParent();
}

void replaceTrampolines(CallBase &request) {
  for (Use &operand : request.args()) {
    IntrinsicInst *initializer = initializerOf(operand);
    auto *inner = initializer
                      ? dyn_cast<Function>(initializer->getArgOperand(1))
                      : nullptr;
    if (!inner)
      continue;
    Closure closure = closureOf(*inner);
    IRBuilder<> builder(&request);
    builder.CreateCall(closure.bind, initializer->getArgOperand(2));
    builder.SetInsertPoint(request.getNextNode());
    builder.CreateCall(closure.bind,
                       Constant::getNullValue(builder.getPtrTy()));
    auto *address = cast<Instruction>(operand.get());
    operand = closure.entry;
    eraseIfUnused(*address, *initializer);
  }
}

void replaceTrampolines(Function &copy,
                        const StringMap<GlobalValue *> &hostObjects,
                        function_ref<Value *(Function &)> counterpart) {
  SmallVector<Instruction *> addresses, exits;
  for (Instruction &instruction : instructions(copy)) {
    if (initializerOf(&instruction))
      addresses.push_back(&instruction);
    else if (isa<ReturnInst>(instruction))
      exits.push_back(&instruction);
  }
  for (Instruction *address : addresses) {
    IntrinsicInst *initializer = initializerOf(address);
    auto *inner = dyn_cast_or_null<Function>(
        hostObjects.lookup(initializer->getArgOperand(1)->getName()));
    if (!inner)
      continue;
    Closure closure = closureOf(*inner);
    FunctionCallee bind(closure.bind->getFunctionType(),
                        counterpart(*closure.bind));
    IRBuilder<> builder(initializer);
    builder.CreateCall(bind, initializer->getArgOperand(2));
    for (Instruction *exit : exits)
      IRBuilder<>(exit).CreateCall(bind,
                                   Constant::getNullValue(builder.getPtrTy()));
    address->replaceAllUsesWith(counterpart(*closure.entry));
    eraseIfUnused(*address, *initializer);
  }
}

} // namespace enzyme_mlir::fortran
