// Adds up what all the threads of a block add to one address.
//
// That takes a barrier. So the sum is carried to the top of its function, which
// every thread of the block must run exactly once.

#include "Sums.h"

#include "../Structure/Reductions.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

/// With fewer threads, the barrier costs more than the atomics that it saves.
static constexpr int64_t minThreads = 4 * warpSize;

static bool mayHaveManyWarps(const Geometry &geometry) {
  int64_t threads = 1;
  for (std::optional<int64_t> size : geometry.block)
    threads *= std::clamp<int64_t>(size.value_or(minThreads), 0, minThreads);
  return threads >= minThreads;
}

/// The op at the top of its function that holds `op`.
static Operation *outermostOf(Operation *op) {
  while (!isa<FunctionOpInterface>(op->getParentOp()))
    op = op->getParentOp();
  return op;
}

static bool isRunByAll(const DeviceKernel &kernel, Operation *top) {
  while (Operation *parent = kernel.parentOf(top)) {
    if (!isa<CallOpInterface>(parent))
      return false;
    top = parent;
  }
  return kernel.root->getRegion(0).hasOneBlock() &&
         (kernel.isEntry || kernel.root->hasAttr(runByAllAttrName));
}

static bool shareLoop(const DeviceKernel &kernel, Operation *a, Operation *b) {
  for (; a; a = kernel.parentOf(a))
    if (isa<LoopLikeOpInterface>(a) && kernel.isInside(b, a))
      return true;
  return false;
}

bool autodiff::paysToSumOverBlock(const ArrayAccess &sum,
                                  KernelAccesses &accesses,
                                  const Owners &owners,
                                  const DenseSet<Operation *> &owned) {
  auto isCommon = [&](Value operand) {
    return (accesses.indices.varianceOf(operand) & ~ByBlock) == 0;
  };
  // The sum now happens later, and in another thread. Accesses are listed in
  // the order of the program.
  auto commutes = [&](const ArrayAccess &other) {
    return other.isPrimal || owners.areApart(sum, other) ||
           (&other < &sum && !shareLoop(accesses.kernel, sum.op, other.op)) ||
           (other.isAdd() && !owned.contains(other.op));
  };
  auto isHarmless = [](Operation *op) {
    return op->getName().getDialectNamespace() == "gpu" ||
           !nvvmName(op).empty() || isa<LLVM::CallOp>(op);
  };
  Operation *top = outermostOf(sum.op);
  return sum.scope == Scope::Grid &&
         mayHaveManyWarps(accesses.kernel.geometry) &&
         isRunByAll(accesses.kernel, top) && !accesses.hiddenSum &&
         llvm::all_of(sum.op->getOperands().drop_front(), isCommon) &&
         hasAddressBefore(cast<AccumulateOp>(sum.op), top) &&
         llvm::all_of(accesses.all, commutes) &&
         llvm::all_of(accesses.others, isHarmless);
}

/// Shared memory for one value of each warp.
static Value allocatePartials(Emitter &b, Type type,
                              SymbolTableCollection &symbols) {
  OpBuilder detached(b.getContext());
  auto array = LLVM::LLVMArrayType::get(type, maxBlockThreads / warpSize);
  auto global = LLVM::GlobalOp::create(
      detached, b.getLoc(), array, /*isConstant=*/false,
      LLVM::Linkage::Internal, "__enzyme_mlir_block_sum", Attribute(),
      /*alignment=*/8, static_cast<unsigned>(Space::Shared));
  Operation *module =
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp());
  symbols.getSymbolTable(module).insert(global,
                                        module->getRegion(0).front().begin());
  return LLVM::AddressOfOp::create(b, global);
}

static Value isZero(Emitter &b, Value integer) {
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, integer,
                               emitInteger(b, 0));
}

void autodiff::sumOverBlock(AccumulateOp add, SymbolTableCollection &symbols) {
  Operation *top = outermostOf(add);
  Block *block = top->getBlock();
  moveAddressBefore(add, top);
  Emitter b(add.getLoc(), top->getNextNode());
  Value term = top == add ? add.getValue() : carryOut(add, block).value;
  Type type = term.getType();
  ThreadPlace place = emitPlaceInBlock(b);
  Value size = emitInteger(b, warpSize), one = emitInteger(b, 1);
  Value lane = arith::RemUIOp::create(b, place.index, size);
  Value rest = arith::SubIOp::create(
      b, place.count, arith::SubIOp::create(b, place.index, lane));
  term = sumIntoFirstLane(b, term, lane, arith::MinUIOp::create(b, rest, size));

  Value partials = allocatePartials(b, type, symbols);
  auto partial = [&](Value warp) -> Value {
    return LLVM::GEPOp::create(b, partials.getType(), type, partials,
                               ValueRange(warp));
  };
  emitIf(b, isZero(b, lane), [&] {
    LLVM::StoreOp::create(
        b, term, partial(arith::DivUIOp::create(b, place.index, size)));
  });
  emitBarrier(b);
  emitIf(b, isZero(b, place.index), [&] {
    Value warps = arith::DivUIOp::create(
        b, arith::AddIOp::create(b, place.count, emitInteger(b, warpSize - 1)),
        size);
    auto addNext = [&](OpBuilder &, Location, Value warp, ValueRange sofar) {
      Value next = LLVM::LoadOp::create(b, type, partial(warp));
      scf::YieldOp::create(b, emitSum(b, sofar.front(), next));
    };
    Value total =
        scf::ForOp::create(b, one, warps, one, term, addNext).getResult(0);
    // If no thread has had a term, the address may be invalid.
    moveSum(b, add,
            {total, arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, total,
                                          emitZero(b, type))});
  });
}
