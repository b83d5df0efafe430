// Memory without derivatives is its own shadow, so comparing two pointers tells
// whether there is a shadow. Every decision is taken on the primal values.

#include "Mirror.h"

#include "../Types/Layout.h"
#include "HostCopies.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir {

/// A pointer may travel as an integer.
static bool canHaveShadow(Type *type) {
  return holdsPointer(type) || type->getScalarType()->isIntegerTy(64);
}

/// A mirror returns such a result together with its shadow.
static bool returnsPair(const Function &function) {
  return holdsPointer(function.getReturnType());
}

static bool frees(const CallBase &call) {
  StringRef name = call.getCalledOperand()->getName();
  return name == "free" || name.starts_with("_ZdlPv") ||
         name.starts_with("_ZdaPv");
}

namespace {
/// Rewrites the body of one mirror.
class Rewriter {
public:
  Rewriter(Function &mirror, Mirrors &mirrors)
      : mirror(mirror), mirrors(mirrors) {}

  void run();

private:
  Value *shadowOf(Value *value);
  Value *createShadow(Instruction &instruction);
  Value *loadShadow(LoadInst &load);
  CallBase *callMirror(CallBase &call);
  Value *storedShadow(Value *value, IRBuilder<> &builder);
  void repeat(Instruction &instruction);
  void repeatBulk(MemIntrinsic &write);

  Function &mirror;
  Mirrors &mirrors;
  DenseMap<Value *, Value *> shadows;
};
} // namespace

/// Shadows are made on demand, so that nothing is read through one that the
/// caller need not have filled in, such as that of a vtable pointer.
Value *Rewriter::shadowOf(Value *value) {
  if (Value *known = shadows.lookup(value))
    return known;
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !canHaveShadow(value->getType()))
    return value;
  Value *shadow = createShadow(*instruction);
  return shadows[value] = shadow;
}

Value *Rewriter::loadShadow(LoadInst &load) {
  Value *address = shadowOf(load.getPointerOperand());
  if (address == load.getPointerOperand() || !load.isSimple())
    return &load;
  IRBuilder<> builder(load.getNextNode());
  Value *shadow =
      builder.CreateAlignedLoad(load.getType(), address, load.getAlign());
  if (load.getType()->isAggregateType())
    return shadow;
  // Inactive code stores its pointers in the primal alone.
  return builder.CreateSelect(builder.CreateIsNull(shadow), &load, shadow);
}

Value *Rewriter::createShadow(Instruction &instruction) {
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return loadShadow(*load);
  if (!isa<GetElementPtrInst, PHINode, SelectInst, CastInst, FreezeInst,
           ExtractValueInst, InsertValueInst, ExtractElementInst,
           InsertElementInst, ShuffleVectorInst>(instruction))
    return &instruction;
  Instruction *shadow = instruction.clone();
  shadow->insertAfter(&instruction);
  shadow->dropPoisonGeneratingAnnotations();
  // A phi may depend on itself.
  shadows[&instruction] = shadow;
  for (Use &use : shadow->operands())
    if (!isa<GetElementPtrInst>(shadow) || use.getOperandNo() == 0)
      use.set(shadowOf(use.get()));
  return shadow;
}

/// Replaces `call` by one of its callee's mirror, whose shadow arguments are
/// still the primal ones.
CallBase *Rewriter::callMirror(CallBase &call) {
  Function &callee = *call.getCalledFunction();
  SmallVector<Value *> arguments(call.args());
  append_range(arguments, call.args());
  IRBuilder<> builder(&call);
  CallBase *replacement = nullptr;
  if (auto *invoke = dyn_cast<InvokeInst>(&call)) {
    auto *next = BasicBlock::Create(call.getContext(), "", &mirror);
    invoke->getNormalDest()->replacePhiUsesWith(call.getParent(), next);
    replacement = builder.CreateInvoke(mirrors.get(callee), next,
                                       invoke->getUnwindDest(), arguments);
    builder.SetInsertPoint(BranchInst::Create(invoke->getNormalDest(), next));
  } else {
    replacement = builder.CreateCall(mirrors.get(callee), arguments);
  }
  replacement->setCallingConv(call.getCallingConv());
  Value *result = replacement;
  if (returnsPair(callee)) {
    result = builder.CreateExtractValue(replacement, 0);
    shadows[result] = builder.CreateExtractValue(replacement, 1);
  }
  call.replaceAllUsesWith(result);
  call.eraseFromParent();
  return replacement;
}

/// What a shadow gets when `value` is stored. A pointer without a shadow may
/// own a block that was allocated on the way out, which two owners would free
/// twice. So the shadow gets null.
Value *Rewriter::storedShadow(Value *value, IRBuilder<> &builder) {
  Value *shadow = shadowOf(value);
  if (isa<Constant>(value) || !value->getType()->isPtrOrPtrVectorTy())
    return shadow;
  return builder.CreateSelect(builder.CreateICmpNE(shadow, value), shadow,
                              Constant::getNullValue(value->getType()));
}

/// For the same reason, bytes without a shadow arrive in a shadow as zeros.
void Rewriter::repeatBulk(MemIntrinsic &write) {
  Value *to = shadowOf(write.getRawDest());
  if (to == write.getRawDest() || write.isVolatile())
    return;
  IRBuilder<> builder(&write);
  Value *none = Constant::getNullValue(write.getLength()->getType());
  Value *bytes = builder.CreateSelect(
      builder.CreateICmpNE(to, write.getRawDest()), write.getLength(), none);
  if (auto *copy = dyn_cast<MemTransferInst>(&write)) {
    Value *from = shadowOf(copy->getRawSource());
    Value *exists = builder.CreateICmpNE(from, copy->getRawSource());
    builder.CreateMemMove(to, {}, from, {},
                          builder.CreateSelect(exists, bytes, none));
    bytes = builder.CreateSelect(exists, none, bytes);
  }
  builder.CreateMemSet(to, builder.getInt8(0), bytes, {});
}

/// A shadow is written first, so that the primal wins where the two are one.
void Rewriter::repeat(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  auto *call = dyn_cast<CallBase>(&instruction);
  if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    Value *value = store->getValueOperand();
    if (!store->isSimple() || value->getType()->isFPOrFPVectorTy())
      return;
    if (Value *address = shadowOf(store->getPointerOperand());
        address != store->getPointerOperand())
      builder.CreateAlignedStore(storedShadow(value, builder), address,
                                 store->getAlign());
  } else if (auto *write = dyn_cast<MemIntrinsic>(&instruction)) {
    repeatBulk(*write);
  } else if (call && frees(*call) && call->arg_size() > 0) {
    SmallVector<Value *> arguments(call->args());
    Value *block = arguments[0], *shadow = shadowOf(block);
    arguments[0] =
        builder.CreateSelect(builder.CreateICmpNE(shadow, block), shadow,
                             Constant::getNullValue(block->getType()));
    builder.CreateCall(call->getFunctionType(), call->getCalledOperand(),
                       arguments);
  } else if (auto *exit = dyn_cast<ReturnInst>(&instruction);
             exit && returnsPair(mirror)) {
    Value *pair[] = {exit->getReturnValue(), shadowOf(exit->getReturnValue())};
    builder.CreateAggregateRet(pair, 2);
    exit->eraseFromParent();
  }
}

static bool needsMirror(Instruction &instruction) {
  auto *call = dyn_cast<CallBase>(&instruction);
  Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->hasFnAttribute(hostCopyAttribute) &&
         !callee->isVarArg() && holdsPointer(callee->getFunctionType());
}

void Rewriter::run() {
  unsigned count = mirror.arg_size() / 2;
  for (unsigned i : seq(count))
    if (canHaveShadow(mirror.getArg(i)->getType()))
      shadows[mirror.getArg(i)] = mirror.getArg(count + i);
  SmallVector<CallBase *> calls;
  SmallVector<Instruction *> others;
  for (Instruction *instruction :
       to_vector(make_pointer_range(instructions(mirror)))) {
    if (needsMirror(*instruction))
      calls.push_back(callMirror(cast<CallBase>(*instruction)));
    else
      others.push_back(instruction);
  }
  for (CallBase *call : calls)
    for (Use &argument : drop_begin(call->args(), call->arg_size() / 2))
      argument.set(shadowOf(argument.get()));
  for (Instruction *instruction : others)
    repeat(*instruction);
}

Function *Mirrors::get(Function &function) {
  if (Function *mirror = known.lookup(&function))
    return mirror;
  SmallVector<Type *> parameters(function.getFunctionType()->params());
  append_range(parameters, function.getFunctionType()->params());
  Type *result = function.getReturnType();
  Function *mirror = Function::Create(
      FunctionType::get(returnsPair(function) ? StructType::get(result, result)
                                              : result,
                        parameters, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, function.getName() + ".mirror",
      function.getParent());
  known[&function] = mirror;

  ValueToValueMapTy map;
  for (auto [from, to] : zip(function.args(), mirror->args()))
    map[&from] = &to;
  SmallVector<ReturnInst *> returns;
  CloneFunctionInto(mirror, &function, map,
                    CloneFunctionChangeType::LocalChangesOnly, returns);
  // What was inferred about its arguments and memory no longer holds.
  mirror->setAttributes(AttributeList::get(
      function.getContext(), function.getAttributes().getFnAttrs(), {}, {}));
  mirror->removeFnAttr(Attribute::Memory);
  Rewriter(*mirror, *this).run();
  return mirror;
}

} // namespace enzyme_mlir
