#include "Adapter.h"

#include "../../../Rules/FortranMarks.h"
#include "../../Names.h"
#include "llvm/IR/ConstantRange.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

Adapter::Adapter(Function &callee)
    : callee(callee),
      draft(Function::Create(
          FunctionType::get(Type::getVoidTy(callee.getContext()), false),
          GlobalValue::InternalLinkage, "", callee.getParent())),
      builder(BasicBlock::Create(callee.getContext(), "", draft)) {}

Value *Adapter::add(Import import, std::vector<Parameter> &list) {
  auto *standIn = new FreezeInst(PoisonValue::get(import.primal->getType()));
  list.emplace_back(std::move(import), builder.Insert(standIn));
  return standIn;
}

Value *Adapter::importArgument(Import import) {
  return add(std::move(import), arguments);
}

Value *Adapter::importExtra(Import import) {
  return add(std::move(import), extras);
}

Value *Adapter::importConstant(Value *value) {
  Import import{value};
  import.isNumber = value->getType()->isIntegerTy(64);
  return isa<Constant>(value) ? value : importExtra(import);
}

Value *Adapter::marker(StringRef name) {
  LLVMContext &context = callee.getContext();
  return MetadataAsValue::get(context, MDString::get(context, name));
}

Function *Adapter::finish(StringRef suffix) {
  builder.CreateRetVoid();
  SmallVector<Type *> types;
  for (const Parameter &parameter : arguments)
    types.push_back(parameter.second->getType());
  Function *adapter = Function::Create(
      FunctionType::get(builder.getVoidTy(), types, /*isVarArg=*/false),
      GlobalValue::InternalLinkage,
      originalName(callee.getName()) + adapterSuffix + suffix,
      callee.getParent());
  for (StringRef key : {"target-cpu", "target-features", "tune-cpu"})
    if (callee.hasFnAttribute(key))
      adapter->addFnAttr(callee.getFnAttribute(key));
  adapter->splice(adapter->end(), draft);
  draft->eraseFromParent();
  for (auto [argument, parameter] : zip(adapter->args(), arguments)) {
    if (parameter.first.isUnaliased)
      argument.addAttr(Attribute::NoAlias);
    // Any range tells the engine that this is no address.
    if (parameter.first.isNumber)
      argument.addAttr(Attribute::get(
          callee.getContext(), Attribute::Range,
          ConstantRange(APInt::getSignedMinValue(64)).inverse()));
    parameter.second->replaceAllUsesWith(&argument);
    parameter.second->eraseFromParent();
  }
  return adapter;
}

void Adapter::request(CallBase &call, ArrayRef<Value *> flags, bool isLending) {
  append_range(arguments, extras);
  SmallVector<Value *> operands{
      finish(isLending ? mlir::autodiff::lendingSuffix : "")};
  append_range(operands, flags);
  for (const Import &import : make_first_range(arguments)) {
    if (import.isNotOverwritten)
      operands.push_back(marker("enzyme_not_overwritten"));
    operands.push_back(marker(import.shadows.empty() ? "enzyme_const"
                              : import.isNeeded      ? "enzyme_dup"
                                                     : "enzyme_dupnoneed"));
    operands.push_back(import.primal);
    append_range(operands, import.shadows);
  }
  IRBuilder<> host(&call);
  CallInst *request = host.CreateCall(call.getFunctionType(),
                                      call.getCalledOperand(), operands);
  // The options of its file, if it has waited for the link.
  for (Attribute option : call.getAttributes().getFnAttrs())
    if (option.isStringAttribute() && option.getValueAsString().empty())
      request->addFnAttr(option);
}

} // namespace enzyme_mlir::fortran
