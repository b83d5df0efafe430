// Looks through the ABI at what a function takes and returns.

#include "Signature.h"

#include "../Types/Layout.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir {

Argument *hiddenResult(Function &function) {
  for (Argument &parameter : function.args())
    if (parameter.hasStructRetAttr())
      return &parameter;
  return nullptr;
}

Type *resultType(Function &function) {
  Argument *hidden = hiddenResult(function);
  return hidden ? hidden->getParamStructRetType() : function.getReturnType();
}

bool hasScalable(FunctionType *type) {
  return any_of(type->subtypes(),
                [](Type *each) { return each->isScalableTy(); });
}

std::string describe(Type *type) {
  if (type->isPointerTy())
    return "a pointer";
  if (type->isIntegerTy())
    return "an integer of " + std::to_string(type->getIntegerBitWidth()) +
           " bits";
  std::string text;
  raw_string_ostream stream(text);
  type->print(stream, /*IsForDebug=*/false, /*NoDetails=*/true);
  return "'" + text + "'";
}

bool isConvertible(Value *value, Type *to, const DataLayout &layout) {
  Type *from = value->getType();
  auto *literal = dyn_cast<ConstantInt>(value);
  if (to->isPointerTy())
    return from->isPointerTy() || (literal && literal->isZero());
  if (from->isIntegerTy() && to->isIntegerTy()) {
    unsigned bits = to->getIntegerBitWidth();
    // Narrowing undoes C's promotion to int.
    return from->getIntegerBitWidth() <= std::max(bits, 32U) || bits == 1 ||
           (literal && literal->getValue().isSignedIntN(bits));
  }
  if (from->isFloatingPointTy() && to->isFloatingPointTy())
    return from->isDoubleTy() ||
           CastInst::getCastOpcode(value, true, to, true) ==
               Instruction::FPExt ||
           from == to;
  if (from->isVectorTy() && to->isVectorTy())
    return from->canLosslesslyBitCastTo(to);
  return from->isAggregateType() && to->isAggregateType() &&
         scalarsOf(from, layout) == scalarsOf(to, layout);
}

/// Rebuilds the aggregate `type` from what `map` makes of its members.
static Type *mapMembers(Type *type, function_ref<Type *(Type *)> map) {
  if (auto *array = dyn_cast<ArrayType>(type))
    return ArrayType::get(map(array->getElementType()),
                          array->getNumElements());
  if (auto *record = dyn_cast<StructType>(type))
    return StructType::get(type->getContext(),
                           map_to_vector(record->elements(), map),
                           record->isPacked());
  return type;
}

Type *withoutNames(Type *type) { return mapMembers(type, withoutNames); }

Type *withoutFloatPairs(Type *type) {
  auto *vector = dyn_cast<FixedVectorType>(type);
  if (vector && vector->getNumElements() == 2 &&
      vector->getElementType()->isFloatTy())
    return ArrayType::get(vector->getElementType(), 2);
  return mapMembers(type, withoutFloatPairs);
}

/// The struct of which Clang moves one half through `address`, or null.
static const Value *splitStructAt(const Value *address) {
  const auto *half = dyn_cast_or_null<GEPOperator>(address);
  const auto *pair =
      half ? dyn_cast<StructType>(half->getSourceElementType()) : nullptr;
  return pair && pair->isLiteral() ? half->getPointerOperand() : nullptr;
}

bool isHalfOfStruct(const Argument &parameter) {
  return parameter.hasOneUser() && isa<StoreInst>(parameter.user_back()) &&
         splitStructAt(getLoadStorePointerOperand(parameter.user_back()));
}

bool areHalvesOfStruct(const Value *first, const Value *second) {
  const Value *whole = splitStructAt(getLoadStorePointerOperand(first));
  return whole && whole == splitStructAt(getLoadStorePointerOperand(second));
}

} // namespace enzyme_mlir
