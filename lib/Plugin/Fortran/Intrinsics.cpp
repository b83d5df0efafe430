#include "Intrinsics.h"

#include "../../Rules/FortranRuntime.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using Role = mlir::autodiff::RuntimeRole;

namespace enzyme_mlir::fortran {

static StringRef nameOf(const Value *value) {
  const auto *call = dyn_cast<CallInst>(value);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  StringRef name = callee && callee->isDeclaration() ? callee->getName() : "";
  return name.consume_front("_FortranA") ? name : "";
}

static void redirect(CallInst &call, const Twine &symbol) {
  call.setCalledFunction(call.getModule()->getOrInsertFunction(
      symbol.str(), call.getFunctionType()));
}

void respell(CallInst &call) {
  redirect(call, "\1" + call.getCalledOperand()->getName());
}

CallInst *callStep(IRBuilder<> &builder, StringRef name, Type *result,
                   ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          ("_FortranA." + name).str(), FunctionType::get(result, types, false)),
      arguments);
}

/// One model serves all pairs of types that it can compute with.
static void unifyMatmul(CallInst &call, StringRef name) {
  Regex modelled("^Matmul(Transpose)?((Real|Complex)[48]|Integer[0-9]+){2}$");
  if (modelled.match(name))
    redirect(call, name.contains("Transpose") ? "_FortranA.matmulTranspose"
                                              : "_FortranA.matmul");
}

static void adoptResult(CallInst &call) {
  respell(call);
  call.getCalledFunction()->setMemoryEffects(
      MemoryEffects::readOnly() | MemoryEffects::inaccessibleOrArgMemOnly());
  IRBuilder<> builder(call.getNextNode());
  // The attributes hold the form.
  callStep(builder, "adopt", builder.getVoidTy(), call.getArgOperand(0))
      ->addParamAttrs(0, {call.getContext(), call.getParamAttributes(0)});
}

/// Whether `call` is part of a statement that writes to a file, and runs none
/// of the program's procedures.
static bool onlyPrints(const CallInst &call, StringRef name) {
  if (name == "ioOutputDerivedType" || name == "ioOutputNamelist")
    return false;
  if (name.starts_with("ioOutput") || name == "ioEndIoStatement")
    name = nameOf(call.getArgOperand(0));
  return is_contained({"ioBeginExternalListOutput", "ioBeginUnformattedOutput",
                       "ioBeginExternalFormattedOutput"},
                      name);
}

/// Lets the optimizers keep values in registers across a call.
static void describeEffects(CallInst &call, StringRef name, Role role) {
  if (role == Role::Steps) {
    call.setDoesNotAccessMemory();
    call.addFnAttr(Attribute::WillReturn);
  } else if (role == Role::Queries) {
    call.setOnlyReadsMemory();
  } else if (onlyPrints(call, name)) {
    call.setMemoryEffects(MemoryEffects::readOnly() |
                          MemoryEffects::inaccessibleMemOnly());
  }
  call.setDoesNotThrow();
}

static void prepare(CallInst &call) {
  StringRef name = nameOf(&call);
  std::optional<Role> role =
      mlir::autodiff::roleInRuntime(call.getCalledOperand()->getName());
  if (!role)
    return;
  describeEffects(call, name, *role);
  if (role == Role::Fills)
    adoptResult(call);
  else if (role == Role::Receives)
    stageInput(call);
  else if (name.starts_with("Matmul"))
    unifyMatmul(call, name);
}

void prepareIntrinsics(Module &module) {
  SmallVector<CallInst *> calls;
  for (Function &function : module) {
    smoothIntrinsics(function);
    for (Instruction &instruction : instructions(function))
      if (!nameOf(&instruction).empty())
        calls.push_back(cast<CallInst>(&instruction));
  }
  for (CallInst *call : calls)
    prepare(*call);
}

} // namespace enzyme_mlir::fortran
