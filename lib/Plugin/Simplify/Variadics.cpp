// A `va_list` that has used up its registers reads on through plain memory. So
// one that starts in that state serves `va_arg` and `vprintf` alike.

#include "Variadics.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace enzyme_mlir {

/// Where the saved integer and vector registers end.
static constexpr unsigned integersEnd = 48, vectorsEnd = 176;

static StructType *listType(IRBuilder<> &builder) {
  return StructType::get(builder.getInt32Ty(), builder.getInt32Ty(),
                         builder.getPtrTy(), builder.getPtrTy());
}

static void startList(IRBuilder<> &builder, Value *list, Value *frame) {
  Value *fields[] = {builder.getInt32(integersEnd),
                     builder.getInt32(vectorsEnd), frame,
                     ConstantPointerNull::get(builder.getPtrTy())};
  for (auto [index, field] : enumerate(fields))
    builder.CreateStore(
        field, builder.CreateStructGEP(listType(builder), list, index));
}

static void expandIntrinsics(Function &function, Value *frame) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    IRBuilder<> builder(&instruction);
    if (auto *start = dyn_cast<VAStartInst>(&instruction))
      startList(builder, start->getArgList(), frame);
    else if (auto *copy = dyn_cast<VACopyInst>(&instruction))
      builder.CreateMemCpy(
          copy->getDest(), Align(8), copy->getSrc(), Align(8),
          function.getDataLayout().getTypeAllocSize(listType(builder)));
    else if (!isa<VAEndInst>(instruction))
      continue;
    instruction.eraseFromParent();
  }
}

/// Lays out the arguments of `call` from `first` on, as they lie on the stack.
static Value *storeArguments(CallBase &call, unsigned first) {
  const DataLayout &layout = call.getDataLayout();
  BasicBlock &entry = call.getFunction()->front();
  IRBuilder<> builder(&call);
  AllocaInst *frame =
      IRBuilder<>(&entry, entry.begin()).CreateAlloca(builder.getInt8Ty());
  frame->setAlignment(Align(64));
  uint64_t offset = 0;
  for (unsigned i : seq(first, call.arg_size())) {
    Value *argument = call.getArgOperand(i);
    Type *copied = call.getParamByValType(i);
    Type *type = copied ? copied : argument->getType();
    offset = alignTo(offset, std::max(Align(8), layout.getABITypeAlign(type)));
    Value *slot = builder.CreateInBoundsPtrAdd(frame, builder.getInt64(offset));
    uint64_t size = layout.getTypeAllocSize(type);
    if (copied)
      builder.CreateMemCpy(slot, Align(8), argument, Align(1), size);
    else
      builder.CreateStore(argument, slot);
    offset += size;
  }
  frame->setAllocatedType(
      ArrayType::get(builder.getInt8Ty(), alignTo(offset, 8)));
  return frame;
}

static void redirect(CallBase &call, Function &fixed) {
  unsigned count = fixed.arg_size() - 1;
  SmallVector<Value *> arguments(call.arg_begin(), call.arg_begin() + count);
  arguments.push_back(storeArguments(call, count));
  IRBuilder<> builder(&call);
  if (auto *invoke = dyn_cast<InvokeInst>(&call))
    call.replaceAllUsesWith(builder.CreateInvoke(
        &fixed, invoke->getNormalDest(), invoke->getUnwindDest(), arguments));
  else
    call.replaceAllUsesWith(builder.CreateCall(&fixed, arguments));
  call.eraseFromParent();
}

static void expand(Function &function) {
  SmallVector<Type *> parameters(function.getFunctionType()->params());
  parameters.push_back(PointerType::getUnqual(function.getContext()));
  Function *fixed = Function::Create(
      FunctionType::get(function.getReturnType(), parameters, false),
      function.getLinkage(), "", function.getParent());
  fixed->copyAttributesFrom(&function);
  fixed->copyMetadata(&function, 0);
  fixed->takeName(&function);
  fixed->splice(fixed->end(), &function);
  for (auto [from, to] : zip(function.args(), fixed->args()))
    from.replaceAllUsesWith(&to);
  expandIntrinsics(*fixed, fixed->getArg(function.arg_size()));
  for (User *user : to_vector(function.users()))
    redirect(*cast<CallBase>(user), *fixed);
  function.eraseFromParent();
}

/// Whether `instruction` may be how `va_arg` finds a value aligned to 16 bytes.
/// If a caller passes that in two registers, its alignment is not to be seen.
static bool alignsList(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && call->getIntrinsicID() == Intrinsic::ptrmask;
}

static bool isExpandable(const Function &function) {
  auto forwardsAll = [](const BasicBlock &block) {
    return block.getTerminatingMustTailCall() != nullptr;
  };
  return function.isVarArg() && !function.isDeclaration() &&
         function.getCallingConv() == CallingConv::C &&
         !function.hasAddressTaken() && none_of(function, forwardsAll);
}

void expandVariadics(Module &module) {
  const Triple &target = module.getTargetTriple();
  if (target.getArch() != Triple::x86_64 || target.isOSWindows() ||
      none_of(module, isExpandable) || any_of(module, [](Function &function) {
        return any_of(instructions(function), alignsList);
      }))
    return;
  for (Function &function : make_early_inc_range(module)) {
    if (isExpandable(function))
      expand(function);
    else if (!function.isVarArg())
      expandIntrinsics(function, /*frame=*/nullptr);
  }
}

} // namespace enzyme_mlir
