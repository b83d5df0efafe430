#include "Shuffles.h"

#include "../Names.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace enzyme_mlir {

namespace {
struct Shuffle {
  StringLiteral symbol, name;
  Intrinsic::ID ofInteger;
  /// The lane that bounds the sources in a whole warp.
  unsigned limit;
};
} // namespace

using mlir::autodiff::warpSize;

static constexpr Shuffle shuffles[] = {
    {"_Z11__shfl_syncjdii", "__enzyme_shfl.idx",
     Intrinsic::nvvm_shfl_sync_idx_i32, warpSize - 1},
    {"_Z14__shfl_up_syncjdji", "__enzyme_shfl.up",
     Intrinsic::nvvm_shfl_sync_up_i32, 0},
    {"_Z16__shfl_down_syncjdji", "__enzyme_shfl.down",
     Intrinsic::nvvm_shfl_sync_down_i32, warpSize - 1},
    {"_Z15__shfl_xor_syncjdii", "__enzyme_shfl.bfly",
     Intrinsic::nvvm_shfl_sync_bfly_i32, warpSize - 1},
};

static void join(Function &copy, const Shuffle &shuffle) {
  auto *whole = cast<Function>(
      copy.getParent()
          ->getOrInsertFunction(shuffle.name, copy.getFunctionType())
          .getCallee());
  whole->setConvergent();
  whole->setDoesNotThrow();
  whole->setOnlyAccessesInaccessibleMemory();
  whole->addFnAttr(Attribute::NoCallback);

  // The new body has no lines, so that it takes its caller's when inlined.
  copy.dropAllReferences();
  IRBuilder<> builder(BasicBlock::Create(copy.getContext(), "", &copy));
  SmallVector<Value *> operands(make_pointer_range(copy.args()));
  // The intrinsic takes the width as a mask of lanes, above the limit.
  Value *segments = builder.CreateSub(builder.getInt32(warpSize), operands[3]);
  operands[3] = builder.CreateOr(builder.CreateShl(segments, 8), shuffle.limit);
  builder.CreateRet(builder.CreateCall(whole, operands));
  copy.removeFnAttr(Attribute::NoInline);
  copy.addFnAttr(Attribute::AlwaysInline);
}

void joinShuffles(Module &copies) {
  for (Function &function : copies)
    for (const Shuffle &shuffle : shuffles)
      if (!function.isDeclaration() &&
          originalName(function.getName()) == shuffle.symbol)
        join(function, shuffle);
}

static void split(Function &whole, const Shuffle &shuffle) {
  IRBuilder<> builder(BasicBlock::Create(whole.getContext(), "", &whole));
  SmallVector<Value *> operands(make_pointer_range(whole.args()));
  Value *halves = builder.CreateBitCast(
      operands[1], FixedVectorType::get(builder.getInt32Ty(), 2));
  for (uint64_t half : {0, 1}) {
    operands[1] = builder.CreateExtractElement(halves, half);
    halves = builder.CreateInsertElement(
        halves, builder.CreateIntrinsic(shuffle.ofInteger, operands), half);
  }
  builder.CreateRet(builder.CreateBitCast(halves, whole.getReturnType()));
  whole.addFnAttr(Attribute::AlwaysInline);
}

void splitShuffles(Module &derivatives) {
  for (const Shuffle &shuffle : shuffles)
    if (Function *whole = derivatives.getFunction(shuffle.name))
      split(*whole, shuffle);
}

} // namespace enzyme_mlir
