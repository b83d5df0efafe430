// Scalarizes with LLVM's own passes, for a target that has no vectors.

#include "Lanes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/VFABIDemangler.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"

#include <array>

using namespace llvm;

namespace enzyme_mlir {

/// The scalar function that `call` applies to each lane, if its callee is named
/// as the vector function ABI has it.
static FunctionCallee scalarCallee(CallInst &call) {
  Function *callee = call.getCalledFunction();
  auto *type = dyn_cast<FixedVectorType>(call.getType());
  if (!callee || !callee->isDeclaration() || !type ||
      !callee->getName().starts_with("_ZGV") ||
      any_of(call.args(), [&](Use &use) { return use->getType() != type; }))
    return {};
  Type *lane = type->getElementType();
  auto *signature = FunctionType::get(
      lane, SmallVector<Type *>(call.arg_size(), lane), /*isVarArg=*/false);
  std::optional<VFInfo> info =
      VFABI::tryDemangleForVFABI(callee->getName(), signature);
  if (!info || info->isMasked())
    return {};
  return call.getModule()->getOrInsertFunction(info->ScalarName, signature);
}

static User::op_range inputsOf(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call ? call->args() : instruction.operands();
}

/// Replaces `whole` by what `compute` makes of the inputs of each of `lanes`.
static void
split(Instruction &whole, const APInt &lanes,
      function_ref<Value *(IRBuilder<> &, ArrayRef<Value *>)> compute) {
  IRBuilder<> builder(&whole);
  builder.setFastMathFlags(whole.getFastMathFlags());
  Value *result = PoisonValue::get(whole.getType());
  for (unsigned lane : seq(lanes.getBitWidth())) {
    if (!lanes[lane])
      continue;
    SmallVector<Value *> inputs;
    for (Value *input : inputsOf(whole))
      inputs.push_back(input->getType()->isVectorTy()
                           ? builder.CreateExtractElement(input, lane)
                           : input);
    result =
        builder.CreateInsertElement(result, compute(builder, inputs), lane);
  }
  whole.replaceAllUsesWith(result);
  whole.eraseFromParent();
}

static bool isLanewise(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return isTriviallyVectorizable(call->getIntrinsicID());
  return isa<BinaryOperator, UnaryOperator, SelectInst, FPExtInst, FPTruncInst>(
      instruction);
}

/// The lanes of `vector` that something may use.
static APInt usedLanes(const Instruction &vector, unsigned depth = 0) {
  constexpr unsigned maxDepth = 6;
  unsigned count = cast<FixedVectorType>(vector.getType())->getNumElements();
  APInt used = APInt::getZero(count);
  for (const Use &use : vector.uses()) {
    const auto &user = cast<Instruction>(*use.getUser());
    const auto *shuffle = dyn_cast<ShuffleVectorInst>(&user);
    const auto *lane = isa<ExtractElementInst>(user)
                           ? dyn_cast<ConstantInt>(user.getOperand(1))
                           : nullptr;
    bool canFollow = depth < maxDepth && isa<FixedVectorType>(user.getType());
    std::array<APInt, 2> sides;
    if (lane && lane->getValue().ult(count))
      used.setBit(lane->getLimitedValue());
    else if (canFollow && isLanewise(user))
      used |= usedLanes(user, depth + 1);
    else if (canFollow && shuffle &&
             getShuffleDemandedElts(static_cast<int>(count),
                                    shuffle->getShuffleMask(),
                                    usedLanes(user, depth + 1), sides[0],
                                    sides[1], /*AllowUndefElts=*/true))
      used |= sides[use.getOperandNo()];
    else
      used.setAllBits();
    if (used.isAllOnes())
      break;
  }
  return used;
}

/// The vectorizer computes lanes that nothing uses. Their derivative may be
/// infinite, and that times their zero adjoint would be NaN.
static void dropUnusedLanes(Instruction &whole) {
  auto *call = dyn_cast<IntrinsicInst>(&whole);
  if (call ? !isLanewise(whole)
           : !is_contained({Instruction::FMul, Instruction::FDiv},
                           whole.getOpcode()))
    return;
  APInt used = usedLanes(whole);
  if (used.isAllOnes())
    return;
  split(whole, used, [&](IRBuilder<> &builder, ArrayRef<Value *> inputs) {
    return call ? builder.CreateIntrinsic(whole.getType()->getScalarType(),
                                          call->getIntrinsicID(), inputs)
                : builder.CreateNAryOp(whole.getOpcode(), inputs);
  });
}

static void splitIfNeeded(Instruction &whole) {
  auto *type = dyn_cast<FixedVectorType>(whole.getType());
  if (!type || !type->isFPOrFPVectorTy())
    return;
  auto *call = dyn_cast<CallInst>(&whole);
  FunctionCallee scalar = call ? scalarCallee(*call) : FunctionCallee();
  if (!scalar)
    return dropUnusedLanes(whole);
  split(whole, usedLanes(whole),
        [&](IRBuilder<> &builder, ArrayRef<Value *> inputs) {
          return builder.CreateCall(scalar, inputs);
        });
}

static bool addressesByLane(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return is_contained({Intrinsic::masked_load, Intrinsic::masked_store,
                         Intrinsic::masked_gather, Intrinsic::masked_scatter,
                         Intrinsic::masked_expandload,
                         Intrinsic::masked_compressstore},
                        call->getIntrinsicID());
  return isa<GetElementPtrInst>(instruction) &&
         instruction.getType()->isVectorTy();
}

/// Whether `instruction` can have an infinite derivative at finite operands,
/// and its lanes go separate ways. One of them may then be unused in a run.
static bool hasSpeculatedLanes(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  bool isSingular = call
                        ? isLanewise(*call) && isa<FPMathOperator>(call) &&
                              !is_contained({Intrinsic::fmuladd, Intrinsic::fma,
                                             Intrinsic::fabs, Intrinsic::maxnum,
                                             Intrinsic::minnum},
                                            call->getIntrinsicID())
                        : instruction.getOpcode() == Instruction::FDiv;
  if (!isSingular || !instruction.getType()->isVectorTy())
    return false;
  SetVector<const Instruction *> reached;
  reached.insert(&instruction);
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (const User *user : reached[i]->users()) {
      const auto *next = cast<Instruction>(user);
      if (isa<ExtractElementInst>(next))
        return true;
      if (isLanewise(*next) || isa<ShuffleVectorInst, InsertElementInst>(next))
        reached.insert(next);
    }
  }
  return false;
}

void splitLanes(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function)))
    splitIfNeeded(instruction);
  if (none_of(instructions(function), addressesByLane) &&
      none_of(instructions(function), hasSpeculatedLanes))
    return;

  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  ScalarizerPassOptions options;
  options.ScalarizeLoadStore = true;
  FunctionPassManager passes;
  passes.addPass(ScalarizeMaskedMemIntrinPass());
  // The scalarizer would put its code after such a terminator.
  if (none_of(function, [](BasicBlock &block) {
        return block.getTerminator()->getType()->isVectorTy();
      }))
    passes.addPass(ScalarizerPass(options));
  passes.run(function, analyses);
}

} // namespace enzyme_mlir
