// Replacing the exponent scales a float by a power of two, as `frexp` does.

#include "Mantissas.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace enzyme_mlir {

static APInt mantissaMask(Type *type) {
  return APInt::getLowBitsSet(type->getScalarSizeInBits(),
                              type->getFPMantissaWidth() - 1);
}

/// `frexp`, lane by lane, since MLIR has no `ldexp` of vectors for its slope.
static Value *fractionOf(IRBuilder<> &builder, Value *x) {
  auto *vector = dyn_cast<FixedVectorType>(x->getType());
  if (!vector)
    return builder.CreateExtractValue(
        builder.CreateIntrinsic(Intrinsic::frexp,
                                {x->getType(), builder.getInt32Ty()}, x),
        0);
  Value *result = PoisonValue::get(vector);
  for (unsigned lane : seq(vector->getNumElements()))
    result = builder.CreateInsertElement(
        result, fractionOf(builder, builder.CreateExtractElement(x, lane)),
        lane);
  return result;
}

/// What `x` would be with the sign and exponent of 1.
static Value *mantissaOf(IRBuilder<> &builder, Value *x) {
  Type *type = x->getType();
  const fltSemantics &semantics = type->getScalarType()->getFltSemantics();
  auto power = [&](int exponent) {
    return ConstantFP::get(type, scalbn(APFloat::getOne(semantics), exponent,
                                        APFloat::rmNearestTiesToEven));
  };
  Value *size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, x);
  Value *normal = builder.CreateFMul(fractionOf(builder, size), power(1));
  Value *subnormal = builder.CreateFMul(
      size, power(-APFloat::semanticsMinExponent(semantics)));
  Value *bits = builder.CreateBitCast(
      x, type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits())));
  Value *payload = builder.CreateFMul(
      builder.CreateUIToFP(builder.CreateAnd(bits, mantissaMask(type)), type),
      power(1 - type->getFPMantissaWidth()));
  Value *fraction = builder.CreateSelect(
      builder.createIsFPClass(x, fcSubnormal), subnormal, payload);
  return builder.CreateSelect(builder.createIsFPClass(x, fcNormal), normal,
                              builder.CreateFAdd(fraction, power(0)));
}

/// Null unless `instruction` replaces the exponent of a float.
static Value *rewrite(Instruction &instruction) {
  Value *x = nullptr;
  const APInt *mask = nullptr, *set = nullptr;
  if (!match(&instruction,
             m_Or(m_And(m_BitCast(m_Value(x)), m_APIntAllowPoison(mask)),
                  m_APIntAllowPoison(set))))
    return nullptr;
  Type *type = x->getType(), *scalar = type->getScalarType();
  unsigned width = type->getScalarSizeInBits();
  if (!(scalar->isFloatTy() || scalar->isDoubleTy()) ||
      mask->getBitWidth() % width != 0 || !mask->isSplat(width) ||
      !set->isSplat(width))
    return nullptr;
  // The optimizer is free to keep or clear the bits that are set afterwards.
  APInt kept = (*mask & ~*set).trunc(width);
  APFloat scale(scalar->getFltSemantics(), set->trunc(width));
  if ((kept & ~APInt::getSignMask(width)) != mantissaMask(type) ||
      !scale.isNormal())
    return nullptr;
  IRBuilder<> builder(&instruction);
  Value *result =
      builder.CreateFMul(mantissaOf(builder, x), ConstantFP::get(type, scale));
  if (kept.isNegative())
    result = builder.CreateCopySign(result, x);
  return builder.CreateBitCast(result, instruction.getType());
}

void exposeMantissas(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (Value *arithmetic = rewrite(instruction))
      instruction.replaceAllUsesWith(arithmetic);
}

} // namespace enzyme_mlir
