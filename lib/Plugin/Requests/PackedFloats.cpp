// Finds the struct behind a register from the variable that Clang moves it
// through.

#include "PackedFloats.h"

#include "../Names.h"
#include "../Types/Layout.h"
#include "Signature.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace enzyme_mlir {

/// The struct of the source program that `variable` is. One whose size differs
/// from that of its registers is copied to or from a second variable.
static StructType *sourceStruct(AllocaInst &variable) {
  SmallVector<Value *> candidates{&variable};
  for (User *user : variable.users())
    if (auto *copy = dyn_cast<MemCpyInst>(user))
      candidates.append({copy->getRawDest(), copy->getRawSource()});
  for (Value *candidate : candidates)
    if (auto *type = dyn_cast_or_null<StructType>(typeOfVariable(candidate));
        type && !type->isLiteral())
      return type;
  return nullptr;
}

/// A struct with `members` at their offsets.
static StructType *structOf(ArrayRef<Scalar> members,
                            const DataLayout &layout) {
  LLVMContext &context = members.front().type->getContext();
  SmallVector<Type *> plain, padded;
  uint64_t end = 0;
  for (const Scalar &member : members) {
    plain.push_back(member.type);
    padded.append(member.offset - end, Type::getInt8Ty(context));
    padded.push_back(member.type);
    end = member.offset + layout.getTypeAllocSize(member.type);
  }
  StructType *natural = StructType::get(context, plain);
  return equal(scalarsOf(natural, layout), members)
             ? natural
             : StructType::get(context, padded, /*isPacked=*/true);
}

/// The unpacked type of the registers that `access` loads or stores, or null.
static Type *unpack(Instruction &access) {
  const DataLayout &layout = access.getDataLayout();
  int64_t start = 0;
  auto *variable = dyn_cast<AllocaInst>(GetPointerBaseWithConstantOffset(
      getLoadStorePointerOperand(&access), start, layout));
  StructType *source = variable ? sourceStruct(*variable) : nullptr;
  if (!source)
    return nullptr;
  SmallVector<Scalar> members;
  bool hidesFloat = false;
  for (Scalar part : scalarsOf(getLoadStoreType(&access), layout)) {
    for (Scalar member : scalarsOf(source, layout)) {
      member.offset -= start;
      if (member.offset - part.offset >= layout.getTypeStoreSize(part.type))
        continue;
      members.push_back(member);
      hidesFloat |= part.type->isIntegerTy() && holdsFloat(member.type);
    }
  }
  return hidesFloat ? structOf(members, layout) : nullptr;
}

Type *unpackedType(Argument &parameter) {
  auto *store = parameter.hasOneUser() && !parameter.getType()->isPointerTy()
                    ? dyn_cast<StoreInst>(parameter.user_back())
                    : nullptr;
  Type *unpacked = store ? unpack(*store) : nullptr;
  return unpacked ? unpacked : parameter.getType();
}

Type *unpackedResultType(Function &function) {
  for (BasicBlock &block : function)
    if (auto *exit = dyn_cast<ReturnInst>(block.getTerminator()))
      if (auto *load = dyn_cast_or_null<LoadInst>(exit->getReturnValue()))
        if (Type *unpacked = unpack(*load))
          return unpacked;
  return resultType(function);
}

/// The bytes of `value` as a `type`.
static Value *reinterpret(IRBuilder<> &builder, Value *value, Type *type) {
  if (value->getType() == type)
    return value;
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  uint64_t size =
      std::max(layout.getTypeAllocSize(type).getFixedValue(),
               layout.getTypeAllocSize(value->getType()).getFixedValue());
  Value *bytes =
      builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), size));
  builder.CreateAlignedStore(value, bytes, Align(1));
  return builder.CreateAlignedLoad(type, bytes, Align(1));
}

static FunctionType *unpackedSignature(const Request &request) {
  Function &callee = *request.callee;
  SmallVector<Type *> parameters;
  const RequestArgument *argument = request.arguments.begin();
  for (Argument &parameter : callee.args()) {
    bool isConst = parameter.hasStructRetAttr() ||
                   (argument++)->activity == Activity::Const;
    parameters.push_back(isConst ? parameter.getType()
                                 : unpackedType(parameter));
  }
  bool isConst = request.result == Activity::Const || hiddenResult(callee);
  return FunctionType::get(isConst ? callee.getReturnType()
                                   : unpackedResultType(callee),
                           parameters, /*isVarArg=*/false);
}

Function *withUnpackedFloats(const Request &request) {
  Function &callee = *request.callee;
  FunctionType *type = unpackedSignature(request);
  if (type == callee.getFunctionType())
    return &callee;
  LLVMContext &context = callee.getContext();
  Function *wrapper = Function::Create(
      type, GlobalValue::InternalLinkage,
      callee.getName() + copySuffix + ".unpacked", callee.getParent());
  AttributeList attributes = callee.getAttributes().removeFnAttributes(context);
  wrapper->setAttributes(
      attributes.removeAttributesAtIndex(context, AttributeList::ReturnIndex));
  for (StringRef name : {"target-cpu", "target-features", "tune-cpu"})
    if (callee.hasFnAttribute(name))
      wrapper->addFnAttr(callee.getFnAttribute(name));

  IRBuilder<> builder(BasicBlock::Create(context, "", wrapper));
  SmallVector<Value *> arguments;
  for (auto [outer, inner] : zip(wrapper->args(), callee.args()))
    arguments.push_back(reinterpret(builder, &outer, inner.getType()));
  CallInst *call = builder.CreateCall(&callee, arguments);
  call->setCallingConv(callee.getCallingConv());
  call->setAttributes(attributes);
  builder.CreateRet(call->getType()->isVoidTy()
                        ? nullptr
                        : reinterpret(builder, call, type->getReturnType()));
  return wrapper;
}

} // namespace enzyme_mlir
