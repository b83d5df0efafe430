// Expands the entry points that ask for no derivative.

#include "Builtins.h"

#include "../Exceptions/Unwind.h"
#include "../Names.h"
#include "../Registrations/Registrations.h"
#include "Resolve.h"
#include "Signature.h"
#include "Tapes.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

static CallBase *withoutUnwinding(CallBase *call) {
  auto *invoke = dyn_cast<InvokeInst>(call);
  return invoke ? changeToCall(invoke) : call;
}

static SmallVector<CallBase *> findSites(Module &module, EntryPoint kind) {
  SmallVector<CallBase *> calls;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call && entryPointOf(*call) == kind)
        calls.push_back(call);
  return calls;
}

static SmallVector<CallBase *> findCalls(Module &module, EntryPoint kind) {
  return map_to_vector(findSites(module, kind), withoutUnwinding);
}

static void replace(CallBase &call, Value *result) {
  if (!call.getType()->isVoidTy())
    call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

/// Undoes the promotions of a variadic call. Null if the types do not fit.
static Value *convert(IRBuilder<> &builder, Value *value, Type *type) {
  if (value->getType() == type)
    return value;
  if (value->getType()->isVoidTy() || type->isAggregateType() ||
      !isConvertible(value, type, builder.GetInsertBlock()->getDataLayout()))
    return nullptr;
  if (type->isIntegerTy(1))
    return builder.CreateIsNotNull(value);
  return builder.CreateCast(CastInst::getCastOpcode(value, true, type, true),
                            value, type);
}

static bool expandInactiveCall(CallBase &call) {
  unsigned index = calleeIndex(call);
  if (index >= call.arg_size())
    return false;
  SmallVector<Function *> callees = resolveFunctions(call.getArgOperand(index));
  if (callees.size() != 1)
    return false;
  Function &callee = *callees.front();
  SmallVector<Value *> arguments(call.args());
  arguments.erase(arguments.begin() + index);
  if (arguments.size() < callee.arg_size() ||
      (arguments.size() > callee.arg_size() && !callee.isVarArg()) ||
      call.hasStructRetAttr() != callee.hasStructRetAttr())
    return false;
  IRBuilder<> builder(&call);
  for (auto [parameter, argument] : zip(callee.args(), arguments))
    argument = convert(builder, argument, parameter.getType());
  if (is_contained(arguments, nullptr))
    return false;
  CallInst *direct = builder.CreateCall(&callee, arguments);
  direct->setCallingConv(callee.getCallingConv());
  direct->setAttributes(
      callee.getAttributes().removeFnAttributes(call.getContext()));
  direct->addFnAttr(Attribute::get(call.getContext(), inactiveKey));
  Value *result =
      call.use_empty() ? nullptr : convert(builder, direct, call.getType());
  if (result)
    call.replaceAllUsesWith(result);
  if (!call.use_empty())
    return false;
  call.eraseFromParent();
  return true;
}

/// Places that are reached only right after `call`, however it ends.
static SmallVector<Instruction *, 2> findContinuations(CallBase &call) {
  if (!isa<InvokeInst>(call))
    return {call.getNextNode()};
  BasicBlock *block = call.getParent();
  return map_to_vector<2>(to_vector(successors(block)), [&](BasicBlock *next) {
    return SplitBlockPredecessors(next, block, "")->getTerminator();
  });
}

/// Adds a variable that counts the requests that this thread is inside. One
/// derivative can run at several depths, so no constant would do.
static GlobalVariable *countDepth(Module &module) {
  Type *type = Type::getInt32Ty(module.getContext());
  auto *depth = new GlobalVariable(
      module, type, /*isConstant=*/false, GlobalValue::InternalLinkage,
      Constant::getNullValue(type), "enzyme.depth", nullptr,
      GlobalValue::GeneralDynamicTLSModel);
  for (CallBase *request : findRequests(module)) {
    IRBuilder<> builder(request);
    Value *address = builder.CreateThreadLocalAddress(depth);
    Value *outer = builder.CreateLoad(type, address);
    builder.CreateStore(builder.CreateAdd(outer, builder.getInt32(1)), address);
    for (Instruction *next : findContinuations(*request))
      IRBuilder<>(next).CreateStore(outer, address);
  }
  return depth;
}

static bool expandIter(CallBase &call, GlobalVariable &depth) {
  Type *type = call.getType();
  if (call.arg_size() != 2 || !type->isIntegerTy())
    return false;
  IRBuilder<> builder(&call);
  Value *count = convert(builder, call.getArgOperand(0), type);
  Value *step = convert(builder, call.getArgOperand(1), type);
  if (!count || !step)
    return false;
  Value *times = builder.CreateZExtOrTrunc(
      builder.CreateLoad(depth.getValueType(),
                         builder.CreateThreadLocalAddress(&depth)),
      type);
  replace(call, builder.CreateAdd(count, builder.CreateMul(step, times)));
  return true;
}

static bool expandFreeTape(CallBase &call) {
  bool isBuffer =
      call.arg_size() == 2 &&
      markerNamed(resolveMarker(call.getArgOperand(1))) == Marker::Allocated;
  if ((call.arg_size() != 1 && !isBuffer) || !call.use_empty() ||
      !call.getArgOperand(0)->getType()->isPointerTy())
    return false;
  TapeOperand tape{call.getArgOperand(0)};
  if (isBuffer)
    tape.bufferSize = IRBuilder<>(&call).getInt64(tapeBufferBytes);
  TapeEmitter(call, tape).release();
  call.eraseFromParent();
  return true;
}

static void expandTapeCalls(Module &module, Reporter &reporter) {
  for (CallBase *call : findCalls(module, EntryPoint::TapeSize)) {
    if (call->getType()->isIntegerTy())
      replace(*call,
              ConstantInt::get(call->getType(), tapeBufferBytes,
                               /*IsSigned=*/false, /*ImplicitTrunc=*/true));
    else
      reporter.error(*call, "'__enzyme_augmentsize' returns an integer; "
                            "declare it so");
  }
  for (CallBase *call : findCalls(module, EntryPoint::FreeTape))
    if (!expandFreeTape(*call))
      reporter.error(*call, "'__enzyme_free_tape' takes a tape, or a buffer "
                            "and 'enzyme_allocated', and returns nothing");
}

void expandBuiltins(Module &module, Reporter &reporter) {
  RequestHandlers handlers(findSites(module, EntryPoint::CallInactive));
  for (CallBase *call : findCalls(module, EntryPoint::CallInactive))
    if (!expandInactiveCall(*call))
      reporter.error(*call, "'__enzyme_call_inactive' takes the name of a "
                            "function and then its arguments, and must be "
                            "declared with that function's result");
  handlers.reconnect();
  expandTapeCalls(module, reporter);

  // Calls dispatch on the primal object, so its shadow may hold anything.
  for (CallBase *call : findCalls(module, EntryPoint::VirtualReverse)) {
    if (call->arg_size() == 1 &&
        call->getArgOperand(0)->getType() == call->getType())
      replace(*call, call->getArgOperand(0));
    else
      reporter.error(*call, "'__enzyme_virtualreverse' takes and returns one "
                            "pointer");
  }

  SmallVector<CallBase *> counts = findCalls(module, EntryPoint::Iter);
  GlobalVariable *depth = counts.empty() ? nullptr : countDepth(module);
  for (CallBase *call : counts)
    if (!expandIter(*call, *depth))
      reporter.error(*call,
                     "'__enzyme_iter' takes two integers and returns one");
}

} // namespace enzyme_mlir
