// The reverse of Copy.cpp: each declaration means the host's object again.

#include "HostCopies.h"

#include "../Copy/IndirectCalls.h"
#include "EnzymeMLIR/Support/Receipts.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir {

namespace {
class HostCopier final : public ValueMaterializer {
public:
  HostCopier(const Scratch &scratch, Module &host)
      : scratch(scratch), host(host),
        mapper(map, RF_NoModuleLevelChanges, nullptr, this) {}

  /// The host's version of `function`, with all that it needs.
  Function *copy(Function &function);

private:
  Value *materialize(Value *value) override;
  void copyBody(Function &original, Function &copy);

  const Scratch &scratch;
  Module &host;
  ValueToValueMapTy map;
  ValueMapper mapper;
  SmallVector<std::pair<GlobalObject *, GlobalObject *>> pending;
};
} // namespace

Value *HostCopier::materialize(Value *value) {
  auto *object = dyn_cast<GlobalObject>(value);
  if (!object)
    return nullptr;
  if (GlobalValue *original = scratch.hostObjects.lookup(object->getName()))
    return original;
  auto *function = dyn_cast<Function>(object);
  if (object->isDeclaration())
    return function ? host.getOrInsertFunction(function->getName(),
                                               function->getFunctionType(),
                                               function->getAttributes())
                          .getCallee()
                    : host.getOrInsertGlobal(object->getName(),
                                             object->getValueType());
  GlobalObject *copy = nullptr;
  if (function)
    copy = Function::Create(function->getFunctionType(),
                            GlobalValue::InternalLinkage,
                            object->getName() + ".unwinding", host);
  else
    copy = new GlobalVariable(host, object->getValueType(),
                              cast<GlobalVariable>(object)->isConstant(),
                              GlobalValue::InternalLinkage, nullptr,
                              object->getName());
  pending.emplace_back(object, copy);
  return copy;
}

void HostCopier::copyBody(Function &original, Function &copy) {
  copy.setCallingConv(original.getCallingConv());
  copy.setAttributes(original.getAttributes());
  copy.addFnAttr(hostCopyAttribute);
  if (original.hasPersonalityFn())
    copy.setPersonalityFn(mapper.mapConstant(*original.getPersonalityFn()));
  for (auto [from, to] : zip(original.args(), copy.args()))
    map[&from] = &to;
  for (BasicBlock &block : original)
    map[&block] = CloneBasicBlock(&block, map, "", &copy);
  stripDebugInfo(copy);
  for (Instruction &instruction : instructions(copy)) {
    // Only the engine needs to know that a target is foreign.
    if (auto *call = dyn_cast<CallBase>(&instruction))
      if (auto *mark = dyn_cast<CallInst>(call->getCalledOperand());
          mark && mark->getCalledOperand()->getName() == foreignMark)
        call->setCalledOperand(mark->getArgOperand(0));
  }
  for (Instruction &instruction : make_early_inc_range(instructions(copy))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (call && is_contained({foreignMark, mlir::autodiff::receiptMark},
                             call->getCalledOperand()->getName()))
      call->eraseFromParent();
    else
      mapper.remapInstruction(instruction);
  }
}

Function *HostCopier::copy(Function &function) {
  auto *result = cast<Function>(mapper.mapValue(function));
  while (!pending.empty()) {
    auto [original, copy] = pending.pop_back_val();
    if (auto *variable = dyn_cast<GlobalVariable>(original)) {
      cast<GlobalVariable>(copy)->setAlignment(variable->getAlign());
      cast<GlobalVariable>(copy)->setInitializer(
          mapper.mapConstant(*variable->getInitializer()));
    } else {
      copyBody(cast<Function>(*original), cast<Function>(*copy));
    }
  }
  return result;
}

void moveToHost(ArrayRef<Function *> functions, Scratch &scratch,
                Module &host) {
  HostCopier copier(scratch, host);
  for (Function *function : functions) {
    Function *copy = copier.copy(*function);
    scratch.hostObjects[function->getName()] = copy;
  }
  for (Function *function : functions) {
    function->deleteBody();
    function->setAttributes({});
    function->addFnAttr(Attribute::NoCallback);
  }
}

} // namespace enzyme_mlir
