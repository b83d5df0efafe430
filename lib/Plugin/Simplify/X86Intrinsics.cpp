// Most of these instructions work on each block of 128 bits by itself.

#include "X86Intrinsics.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace enzyme_mlir {

/// The operand of an AVX-512 instruction that asks for no special rounding.
static constexpr uint64_t currentRounding = 4;

namespace {
/// Expands one call that yields a vector of floats.
class Expander {
public:
  explicit Expander(IntrinsicInst &call)
      : call(call), builder(&call), type(cast<FixedVectorType>(call.getType())),
        lanes(type->getNumElements()),
        block(128 / type->getScalarSizeInBits()) {}

  /// Null if the call is to stay.
  Value *run();

private:
  Value *operand(unsigned index) { return call.getArgOperand(index); }
  Value *shuffle(Value *a, Value *b, function_ref<unsigned(unsigned)> source);
  Value *keepLanes(Value *vector, uint64_t bits);
  Value *horizontal(Instruction::BinaryOps opcode);
  Value *negateEvenLanes(Value *vector);
  Value *alternatingFma();
  Value *dotProduct();
  Value *blend();
  Value *permute(unsigned span, unsigned shift);
  Value *lowestLane(Intrinsic::ID packed);

  IntrinsicInst &call;
  IRBuilder<> builder;
  FixedVectorType *type;
  unsigned lanes, block;
};
} // namespace

Value *Expander::shuffle(Value *a, Value *b,
                         function_ref<unsigned(unsigned)> source) {
  SmallVector<int> mask;
  for (unsigned lane : seq(lanes))
    mask.push_back(static_cast<int>(source(lane)));
  return builder.CreateShuffleVector(a, b, mask);
}

/// Clears the lanes of each block whose bit is not set.
Value *Expander::keepLanes(Value *vector, uint64_t bits) {
  return shuffle(vector, Constant::getNullValue(type), [&](unsigned lane) {
    return (bits >> (lane % block)) & 1 ? lane : lanes;
  });
}

Value *Expander::horizontal(Instruction::BinaryOps opcode) {
  auto ofEachPair = [&](unsigned member) {
    return shuffle(operand(0), operand(1), [&](unsigned lane) {
      unsigned within = lane % block, pair = 2 * within;
      return lane - within + pair % block + pair / block * lanes + member;
    });
  };
  Value *first = ofEachPair(0);
  return builder.CreateBinOp(opcode, first, ofEachPair(1));
}

Value *Expander::negateEvenLanes(Value *vector) {
  return shuffle(builder.CreateFNeg(vector), vector,
                 [&](unsigned lane) { return lane + lane % 2 * lanes; });
}

Value *Expander::alternatingFma() {
  return builder.CreateFMA(operand(0), operand(1), negateEvenLanes(operand(2)));
}

Value *Expander::dotProduct() {
  uint64_t bits = cast<ConstantInt>(operand(2))->getZExtValue();
  Value *first = keepLanes(operand(0), bits >> 4);
  Value *sum = builder.CreateFMul(first, keepLanes(operand(1), bits >> 4));
  for (unsigned step = 1; step < block; step *= 2)
    sum = builder.CreateFAdd(
        sum, shuffle(sum, sum, [&](unsigned lane) { return lane ^ step; }));
  return keepLanes(sum, bits);
}

Value *Expander::blend() {
  Value *mask = builder.CreateBitCast(operand(2), VectorType::getInteger(type));
  return builder.CreateSelect(builder.CreateIsNeg(mask), operand(1),
                              operand(0));
}

/// Each lane picks one of the `span` around it, by its index from bit `shift`.
/// A span of twice the lanes runs on into the last operand.
Value *Expander::permute(unsigned span, unsigned shift) {
  Value *source = operand(0), *result = PoisonValue::get(type);
  if (span > lanes)
    source = concatenateVectors(builder, {source, operand(2)});
  for (unsigned lane : seq(lanes)) {
    Value *index = builder.CreateExtractElement(operand(1), lane);
    index = builder.CreateAnd(builder.CreateLShr(index, shift), span - 1);
    index = builder.CreateOr(index, lane - lane % span);
    result = builder.CreateInsertElement(
        result, builder.CreateExtractElement(source, index), lane);
  }
  return result;
}

/// The other lanes are those of the first operand, and must not be computed on.
Value *Expander::lowestLane(Intrinsic::ID packed) {
  SmallVector<Value *> splats;
  for (Value *vector : call.args())
    splats.push_back(shuffle(vector, vector, [](unsigned) { return 0; }));
  return shuffle(builder.CreateIntrinsic(packed, {}, splats), operand(0),
                 [&](unsigned lane) { return lane == 0 ? 0 : lanes + lane; });
}

Value *Expander::run() {
  using namespace Intrinsic;
  switch (call.getIntrinsicID()) {
  case x86_sse3_hadd_ps:
  case x86_sse3_hadd_pd:
  case x86_avx_hadd_ps_256:
  case x86_avx_hadd_pd_256:
    return horizontal(Instruction::FAdd);
  case x86_sse3_hsub_ps:
  case x86_sse3_hsub_pd:
  case x86_avx_hsub_ps_256:
  case x86_avx_hsub_pd_256:
    return horizontal(Instruction::FSub);
  case x86_sse3_addsub_ps:
  case x86_sse3_addsub_pd:
  case x86_avx_addsub_ps_256:
  case x86_avx_addsub_pd_256:
    return builder.CreateFAdd(operand(0), negateEvenLanes(operand(1)));
  case x86_fma_vfmaddsub_ps:
  case x86_fma_vfmaddsub_pd:
  case x86_fma_vfmaddsub_ps_256:
  case x86_fma_vfmaddsub_pd_256:
    return alternatingFma();
  case x86_avx512_vfmaddsub_ps_512:
  case x86_avx512_vfmaddsub_pd_512:
    return PatternMatch::match(operand(3),
                               PatternMatch::m_SpecificInt(currentRounding))
               ? alternatingFma()
               : nullptr;
  case x86_sse41_dpps:
  case x86_sse41_dppd:
  case x86_avx_dp_ps_256:
    return dotProduct();
  case x86_sse41_blendvps:
  case x86_sse41_blendvpd:
  case x86_avx_blendv_ps_256:
  case x86_avx_blendv_pd_256:
    return blend();
  case x86_avx_vpermilvar_ps:
  case x86_avx_vpermilvar_ps_256:
  case x86_avx512_vpermilvar_ps_512:
    return permute(block, 0);
  case x86_avx_vpermilvar_pd:
  case x86_avx_vpermilvar_pd_256:
  case x86_avx512_vpermilvar_pd_512:
    return permute(block, 1);
  case x86_avx2_permps:
  case x86_avx512_permvar_df_256:
  case x86_avx512_permvar_df_512:
  case x86_avx512_permvar_sf_512:
    return permute(lanes, 0);
  case x86_avx512_vpermi2var_ps_128:
  case x86_avx512_vpermi2var_ps_256:
  case x86_avx512_vpermi2var_ps_512:
  case x86_avx512_vpermi2var_pd_128:
  case x86_avx512_vpermi2var_pd_256:
  case x86_avx512_vpermi2var_pd_512:
    return permute(2 * lanes, 0);
  case x86_sse_max_ss:
    return lowestLane(x86_sse_max_ps);
  case x86_sse_min_ss:
    return lowestLane(x86_sse_min_ps);
  case x86_sse2_max_sd:
    return lowestLane(x86_sse2_max_pd);
  case x86_sse2_min_sd:
    return lowestLane(x86_sse2_min_pd);
  case x86_sse_rcp_ss:
    return lowestLane(x86_sse_rcp_ps);
  case x86_sse_rsqrt_ss:
    return lowestLane(x86_sse_rsqrt_ps);
  default:
    return nullptr;
  }
}

void expandX86Intrinsics(Function &function) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call || !isa<FixedVectorType>(call->getType()) ||
        !call->getType()->isFPOrFPVectorTy())
      continue;
    if (Value *expanded = Expander(*call).run()) {
      call->replaceAllUsesWith(expanded);
      call->eraseFromParent();
    }
  }
}

} // namespace enzyme_mlir
