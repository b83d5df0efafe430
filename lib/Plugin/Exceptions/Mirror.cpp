// Memory without derivatives is its own shadow, so comparing two pointers tells
// whether there is a shadow. Every decision is taken on the primal values.

#include "Mirror.h"

#include "../Types/Layout.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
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

/// A mirror returns such a result together with its shadows.
static bool returnsPair(const Function &function) {
  return holdsPointer(function.getReturnType());
}

/// Appends what a mirror takes after the `primals` that its list starts with.
template <typename T>
static void appendShadows(SmallVectorImpl<T> &list, unsigned width, T tag) {
  SmallVector<T> primals(list.begin(), list.end());
  if (width > 1)
    list.push_back(tag);
  while (width-- > 0)
    append_range(list, primals);
}

static Constant *tagOf(unsigned width, LLVMContext &context) {
  return ConstantInt::get(context, APInt(mlir::autodiff::widthTagBits, width));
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
  Rewriter(Function &mirror, Mirrors &mirrors, unsigned width)
      : mirror(mirror), mirrors(mirrors), width(width) {}

  void run();

private:
  Value *shadowOf(Value *value);
  Value *createShadow(Instruction &instruction);
  Value *loadShadow(LoadInst &load);
  CallBase *callMirror(CallBase &call);
  Value *storedShadow(Value *value, IRBuilder<> &builder);
  void repeat(Instruction &instruction);
  void returnShadows(ReturnInst &exit);
  /// Where this direction's shadows start in a mirror's `size` arguments.
  unsigned firstShadow(unsigned size) const {
    return size - (width - direction) * primalCount(size);
  }
  unsigned primalCount(unsigned size) const {
    return (width > 1 ? size - 1 : size) / (1 + width);
  }
  void repeatBulk(MemIntrinsic &write);

  Function &mirror;
  Mirrors &mirrors;
  unsigned width, direction = 0;
  DenseMap<std::pair<Value *, unsigned>, Value *> shadows;
};
} // namespace

/// Shadows are made on demand, so that nothing is read through one that the
/// caller need not have filled in, such as that of a vtable pointer.
Value *Rewriter::shadowOf(Value *value) {
  if (Value *known = shadows.lookup({value, direction}))
    return known;
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !canHaveShadow(value->getType()))
    return value;
  Value *shadow = createShadow(*instruction);
  return shadows[{value, direction}] = shadow;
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
  shadows[{&instruction, direction}] = shadow;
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
  appendShadows<Value *>(arguments, width, tagOf(width, call.getContext()));
  IRBuilder<> builder(&call);
  CallBase *replacement = nullptr;
  if (auto *invoke = dyn_cast<InvokeInst>(&call)) {
    auto *next = BasicBlock::Create(call.getContext(), "", &mirror);
    invoke->getNormalDest()->replacePhiUsesWith(call.getParent(), next);
    replacement = builder.CreateInvoke(mirrors.get(callee, width), next,
                                       invoke->getUnwindDest(), arguments);
    builder.SetInsertPoint(BranchInst::Create(invoke->getNormalDest(), next));
  } else {
    replacement = builder.CreateCall(mirrors.get(callee, width), arguments);
  }
  replacement->setCallingConv(call.getCallingConv());
  Value *result = replacement;
  if (returnsPair(callee)) {
    result = builder.CreateExtractValue(replacement, 0);
    for (unsigned each : seq(width))
      shadows[{result, each}] =
          builder.CreateExtractValue(replacement, 1 + each);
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
  }
}

void Rewriter::returnShadows(ReturnInst &exit) {
  SmallVector<Value *> results{exit.getReturnValue()};
  for (direction = 0; direction < width; ++direction)
    results.push_back(shadowOf(exit.getReturnValue()));
  IRBuilder<>(&exit).CreateAggregateRet(results.data(), results.size());
  exit.eraseFromParent();
}

static bool needsMirror(Instruction &instruction) {
  auto *call = dyn_cast<CallBase>(&instruction);
  Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->hasFnAttribute(hostCopyAttribute) &&
         !callee->isVarArg() && holdsPointer(callee->getFunctionType());
}

void Rewriter::run() {
  for (direction = 0; direction < width; ++direction)
    for (unsigned i : seq(primalCount(mirror.arg_size())))
      if (canHaveShadow(mirror.getArg(i)->getType()))
        shadows[{mirror.getArg(i), direction}] =
            mirror.getArg(firstShadow(mirror.arg_size()) + i);
  SmallVector<CallBase *> calls;
  SmallVector<Instruction *> others;
  for (Instruction *instruction :
       to_vector(make_pointer_range(instructions(mirror)))) {
    if (needsMirror(*instruction))
      calls.push_back(callMirror(cast<CallBase>(*instruction)));
    else
      others.push_back(instruction);
  }
  for (direction = 0; direction < width; ++direction) {
    for (CallBase *call : calls)
      for (unsigned i : seq(primalCount(call->arg_size())))
        call->setArgOperand(firstShadow(call->arg_size()) + i,
                            shadowOf(call->getArgOperand(i)));
    for (Instruction *instruction : others)
      repeat(*instruction);
  }
  for (Instruction *instruction : others)
    if (isa<ReturnInst>(instruction) && returnsPair(mirror))
      returnShadows(cast<ReturnInst>(*instruction));
}

Function *Mirrors::get(Function &function, unsigned width) {
  if (Function *mirror = known.lookup({&function, width}))
    return mirror;
  LLVMContext &context = function.getContext();
  SmallVector<Type *> parameters(function.getFunctionType()->params());
  appendShadows<Type *>(parameters, width, tagOf(width, context)->getType());
  Type *result = function.getReturnType();
  if (returnsPair(function))
    result = StructType::get(context, SmallVector<Type *>(1 + width, result));
  Function *mirror = Function::Create(
      FunctionType::get(result, parameters, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, function.getName() + ".mirror",
      function.getParent());
  known[{&function, width}] = mirror;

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
  Rewriter(*mirror, *this, width).run();
  return mirror;
}

} // namespace enzyme_mlir
