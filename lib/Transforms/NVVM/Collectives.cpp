// Reductions over the threads of a warp or a block, as shuffles. Upstream's
// patterns need whole warps, or work only in the kernel's own function.

#include "NVVM.h"

#include "../../Analysis/Variance.h"
#include "../Tape/Plan.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// A thread's place in its warp, of which the last in a block may be partial.
struct Warp {
  explicit Warp(Emitter &b);
  /// The thread and their count are those of the block.
  Value thread, count, lane, width;
};
} // namespace

Warp::Warp(Emitter &b) {
  ThreadPlace place = emitPlaceInBlock(b);
  thread = castInteger(b, place.index, b.getI32Type());
  count = castInteger(b, place.count, b.getI32Type());
  Value whole = emitInteger(b, warpSize, 32);
  lane = arith::RemUIOp::create(b, thread, whole);
  Value first = arith::SubIOp::create(b, thread, lane);
  width =
      arith::MinUIOp::create(b, whole, arith::SubIOp::create(b, count, first));
}

/// Shuffles a scalar of at most 64 bits. Also returns whether that was valid.
static std::pair<Value, Value> shuffle(Emitter &b, Value value, Value offset,
                                       Value width, gpu::ShuffleMode mode) {
  Type type = value.getType();
  Type bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  Value word = castInteger(
      b, b.createOrFold<arith::BitcastOp>(bits, value),
      b.getIntegerType(bits.getIntOrFloatBitWidth() > 32 ? 64 : 32));
  auto op = gpu::ShuffleOp::create(b, word, offset, width, mode);
  return {b.createOrFold<arith::BitcastOp>(
              type, castInteger(b, op.getShuffleResult(), bits)),
          op.getValid()};
}

static Value reduceScalar(Emitter &b, gpu::SubgroupReduceOp op, Value value) {
  Warp warp(b);
  int64_t stride = op.getClusterStride();
  int64_t span = op.getClusterSize().value_or(warpSize) * stride;
  for (int64_t step = stride; step < span; step *= 2) {
    auto [other, isValid] = shuffle(b, value, emitInteger(b, step, 32),
                                    warp.width, gpu::ShuffleMode::DOWN);
    Value combined = vector::makeArithReduction(
        b, b.getLoc(), gpu::convertReductionKind(op.getOp()), value, other);
    value = arith::SelectOp::create(b, isValid, combined, value);
  }
  Value leader =
      arith::AndIOp::create(b, warp.lane, emitInteger(b, ~(span - stride), 32));
  return shuffle(b, value, leader, warp.width, gpu::ShuffleMode::IDX).first;
}

/// Whether `op` lies in a branch, or in a loop that threads leave at different
/// times.
static bool mayBeSkipped(Operation *op) {
  auto dependsOnThread = [](Value value) {
    auto nothing = [](Value &) { return std::optional<unsigned>(); };
    return (traceVariance(value, nothing) & ByThread) != 0;
  };
  while ((op = op->getParentOp())) {
    auto loop = dyn_cast<scf::WhileOp>(op);
    if (isa<scf::IfOp, scf::IndexSwitchOp>(op) ||
        (loop && dependsOnThread(loop.getConditionOp().getCondition())) ||
        (isa<scf::ForOp>(op) &&
         llvm::any_of(op->getOperands().take_front(3), dependsOnThread)))
      return true;
  }
  return false;
}

static LogicalResult expand(gpu::SubgroupReduceOp op) {
  if (!op.getUniform() && mayBeSkipped(op))
    return op.emitOpError("is lowered only where all threads of a warp reach "
                          "it; mark it 'uniform' if they do, or else move it "
                          "out of the branch or loop");
  if (op.getClusterSize().value_or(warpSize) * op.getClusterStride() >
          warpSize ||
      getElementTypeOrSelf(op.getType()).getIntOrFloatBitWidth() > 64)
    return op.emitOpError("is lowered only within 32 threads, and for "
                          "elements of at most 64 bits");
  Emitter b(op.getLoc(), op);
  Value result = op.getValue();
  if (auto vector = dyn_cast<VectorType>(op.getType()))
    for (int64_t index : llvm::seq(vector.getNumElements())) {
      Value element = vector::ExtractOp::create(b, op.getValue(), index);
      result = vector::InsertOp::create(b, reduceScalar(b, op, element), result,
                                        index);
    }
  else
    result = reduceScalar(b, op, result);
  op.replaceAllUsesWith(result);
  op.erase();
  return success();
}

/// Shared memory for one value of each warp.
static Value allocatePartials(Emitter &b, gpu::GPUModuleOp module, Type type) {
  auto array = MemRefType::get(
      {warpSize}, type, MemRefLayoutAttrInterface(),
      b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  std::string name = "__enzyme_mlir_partials_";
  llvm::raw_string_ostream(name) << type;
  if (!module.lookupSymbol(name)) {
    auto top = Emitter::atBlockBegin(b.getLoc(), module.getBody());
    memref::GlobalOp::create(top, name, b.getStringAttr("private"), array,
                             b.getUnitAttr(), /*constant=*/false,
                             IntegerAttr());
  }
  return memref::GetGlobalOp::create(b, array, name);
}

/// Each warp leaves its part in shared memory, and each thread combines those.
/// Upstream's pattern lets a second run overwrite what the first still reads.
static void reduceByWarps(gpu::AllReduceOp op, gpu::AllReduceOperation kind,
                          gpu::GPUModuleOp module) {
  Emitter b(op.getLoc(), op);
  Warp warp(b);
  Value partials = allocatePartials(b, module, op.getType());
  Value part =
      gpu::SubgroupReduceOp::create(b, op.getValue(), kind, /*uniform=*/true);
  auto warpOf = [&](Value thread) {
    return castInteger(
        b, arith::DivUIOp::create(b, thread, emitInteger(b, warpSize, 32)),
        b.getIndexType());
  };
  emitIf(
      b,
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, warp.lane,
                            emitInteger(b, 0, 32)),
      [&] { memref::StoreOp::create(b, part, partials, warpOf(warp.thread)); });
  gpu::BarrierOp::create(b);
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value warps = warpOf(
      arith::AddIOp::create(b, warp.count, emitInteger(b, warpSize - 1, 32)));
  Value first = memref::LoadOp::create(b, partials, zero);
  auto combine = [&](OpBuilder &, Location, Value index, ValueRange total) {
    Value next = memref::LoadOp::create(b, partials, index);
    scf::YieldOp::create(
        b, vector::makeArithReduction(
               b, b.getLoc(), gpu::convertReductionKind(kind), total[0], next));
  };
  op->replaceAllUsesWith(
      scf::ForOp::create(b, one, warps, one, first, combine));
  gpu::BarrierOp::create(b);
  op.erase();
}

/// Inlines the function around `op` into its callers, and erases it.
static LogicalResult inlineOwner(gpu::AllReduceOp op, gpu::GPUModuleOp module) {
  auto function = op->getParentOfType<func::FuncOp>();
  auto isForeignCall = [&](const SymbolTable::SymbolUse &use) {
    return isa<func::CallOp>(use.getUser()) &&
           !function->isAncestor(use.getUser());
  };
  std::optional<SymbolTable::UseRange> uses;
  if (function && function.getBody().hasOneBlock())
    uses = function.getSymbolUses(module);
  if (!uses || !llvm::all_of(*uses, isForeignCall))
    return op.emitOpError("is lowered only in a kernel, or in a func.func of "
                          "one block that is called directly and not "
                          "recursively; move it there");
  IRMapping copies;
  for (const SymbolTable::SymbolUse &use : *uses)
    copyInline(use.getUser(), function, copies);
  function.erase();
  return success();
}

static gpu::AllReduceOp findOutsideKernels(gpu::GPUModuleOp module) {
  gpu::AllReduceOp found;
  module.walk([&](gpu::AllReduceOp op) {
    if (!op->getParentOfType<gpu::GPUFuncOp>())
      found = op;
  });
  return found;
}

LogicalResult autodiff::expandCollectives(gpu::GPUModuleOp module) {
  module.walk([&](gpu::AllReduceOp op) {
    std::optional<gpu::AllReduceOperation> kind = op.getOp();
    if (kind && (op.getUniform() || !mayBeSkipped(op)))
      return reduceByWarps(op, *kind, module);
    Emitter b(op.getLoc(), op->getNextNode());
    gpu::BarrierOp::create(b);
  });
  while (gpu::AllReduceOp op = findOutsideKernels(module))
    if (failed(inlineOwner(op, module)))
      return failure();
  WalkResult walk = module.walk([](Operation *op) -> WalkResult {
    if (auto warp = dyn_cast<gpu::SubgroupReduceOp>(op))
      return expand(warp);
    auto block = dyn_cast<gpu::AllReduceOp>(op);
    if (!block || block.getUniform())
      return success();
    if (mayBeSkipped(op))
      return op->emitOpError("is lowered only where all threads of a block "
                             "reach it; mark it 'uniform' if they do, or else "
                             "move it out of the branch or loop");
    block.setUniform(true);
    return success();
  });
  return failure(walk.wasInterrupted());
}
