// Each pattern here is one that Flang emits for an intrinsic, and each rewrite
// keeps the value.

#include "Intrinsics.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace enzyme_mlir::fortran {

/// The branch right before `block`, if that asks whether a float is zero.
static BranchInst *testForZeroBefore(BasicBlock &block) {
  BasicBlock *before = block.getSinglePredecessor();
  auto *branch =
      before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  CmpPredicate predicate;
  if (branch && branch->isConditional() &&
      match(branch->getCondition(),
            m_FCmp(predicate, m_Value(), m_AnyZeroFP())) &&
      is_contained({FCmpInst::FCMP_OEQ, FCmpInst::FCMP_UEQ}, predicate))
    return branch;
  return nullptr;
}

static void ignoreTestForZero(BasicBlock &block) {
  if (BranchInst *branch = testForZeroBefore(block))
    branch->setCondition(ConstantInt::getFalse(block.getContext()));
}

/// Whether `block` is for an `x` other than zero, and the other side reports
/// an underflow to Flang's runtime.
static bool followsTestOf(Value *x, BasicBlock &block) {
  BranchInst *branch = testForZeroBefore(block);
  return branch && branch->getSuccessor(1) == &block &&
         cast<User>(branch->getCondition())->getOperand(0) == x &&
         block.getModule()->getFunction("_FortranAMapException");
}

/// `nearest` and `ieee_next_after` step through the bits of their argument, and
/// give a constant for zero.
static void smoothNeighbour(Instruction &instruction) {
  Value *grows = nullptr, *bits = nullptr, *x = nullptr;
  Type *type = instruction.getType();
  if (!(type->isFloatTy() || type->isDoubleTy()) ||
      !match(&instruction,
             m_BitCast(m_Select(m_Value(grows), m_Add(m_Value(bits), m_One()),
                                m_Sub(m_Deferred(bits), m_One())))) ||
      !match(bits, m_BitCast(m_Value(x))) || x->getType() != type ||
      !followsTestOf(x, *instruction.getParent()))
    return;
  IRBuilder<> builder(&instruction);
  Value *outwards = builder.CreateCopySign(ConstantFP::getInfinity(type), x);
  FunctionCallee next = instruction.getModule()->getOrInsertFunction(
      type->isFloatTy() ? "nextafterf" : "nextafter", type, type, type);
  instruction.replaceAllUsesWith(builder.CreateCall(
      next, {x, builder.CreateSelect(grows, outwards,
                                     builder.CreateFNeg(outwards))}));
  ignoreTestForZero(*instruction.getParent());
}

/// Whether `value` is an approximate product with the sine that `tested` is, or
/// is the angle of.
static bool hasSineFactor(Value *value, Value *tested, unsigned depth = 4) {
  Value *a = nullptr, *b = nullptr;
  if (depth == 0)
    return false;
  if (match(value, m_Select(m_Value(), m_Value(a), m_Value(b))))
    return hasSineFactor(a, tested, depth - 1) &&
           hasSineFactor(b, tested, depth - 1);
  if (match(value, m_FMul(m_Value(a), m_Value(b))))
    return hasSineFactor(a, tested, depth - 1) ||
           hasSineFactor(b, tested, depth - 1);
  return match(value, m_Intrinsic<Intrinsic::sin>(m_Value(a))) &&
         cast<Instruction>(value)->hasApproxFunc() &&
         (tested == value || tested == a);
}

/// With `-ffast-math`, a complex `exp` or `sqrt` has the imaginary part
/// `length * sin(angle)`, but a constant 0 on the real axis.
static void smoothImaginaryPart(Instruction &instruction) {
  Value *tested = nullptr, *product = nullptr;
  if (match(&instruction,
            m_Select(m_SpecificFCmp(FCmpInst::FCMP_OEQ, m_Value(tested),
                                    m_AnyZeroFP()),
                     m_AnyZeroFP(), m_Value(product))) &&
      hasSineFactor(product, tested)) {
    // The program's own `merge` may look the same, and guard against a NaN.
    IRBuilder<> builder(&instruction);
    instruction.setOperand(
        0, builder.CreateAnd(instruction.getOperand(0),
                             builder.CreateFCmpUNO(product, product)));
  }
}

void smoothIntrinsics(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    smoothNeighbour(instruction);
    smoothImaginaryPart(instruction);
    // `bessel_jn` of several orders gives constants for zero.
    if (auto *call = dyn_cast<CallInst>(&instruction);
        call &&
        call->getCalledOperand()->getName().starts_with("_FortranABesselJnX0"))
      ignoreTestForZero(*call->getParent());
  }
}

} // namespace enzyme_mlir::fortran
