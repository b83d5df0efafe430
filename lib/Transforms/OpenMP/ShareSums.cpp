// The --autodiff-share-sums pass. See Note [Shared sums].

#include "Sums.h"

#include "../../Conversion/Lowering.h"
#include "../Gather/Gather.h"
#include "../Structure/Origin.h"
#include "Dialect.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "Regions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_SHARESUMSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

/// A thread holds the pages of at most this many iterations at a time.
static constexpr int64_t stretch = 4096;

LogicalResult openmp::checkTotals(Location loc, TypeRange adjoints) {
  for (Type type : adjoints)
    if (!LLVM::isCompatibleType(type) ||
        !(type.isInteger(1) || isa<FloatType>(getElementTypeOrSelf(type))))
      return refuseCapture(loc, type);
  return success();
}

LogicalResult openmp::refuseCapture(Location loc, Type type) {
  return emitError(loc)
         << "a parallel region cannot share a value of type " << type
         << " among its threads; keep it in an array that they all read";
}

Value openmp::emitTotal(Emitter &b, Value total, Value adjoint) {
  if (total.getType().isInteger(1))
    return arith::OrIOp::create(b, total, adjoint);
  return emitSum(b, total, adjoint);
}

Bytes openmp::bytesOf(Operation *access) {
  gather::Access parts{access};
  return {parts.address().get(), sizeOf(parts.value().getType())};
}

Hull openmp::emitRange(Emitter &b, scf::ForOp loop,
                       ArrayRef<Operation *> accesses) {
  if (!loop) {
    auto [address, size] = bytesOf(accesses.front());
    Value first = LLVM::PtrToIntOp::create(b, b.getI64Type(), address);
    return {first, arith::AddIOp::create(b, first, emitInteger(b, size - 1))};
  }
  return emitHull(b, loop, llvm::map_to_vector(accesses, bytesOf));
}

/// Has the shadow access `op` go through a pointer. The layout is read where
/// the memref is made, which is mostly outside the loops.
static void replaceMemRef(Operation *op,
                          DenseMap<Value, SmallVector<Value>> &layouts) {
  gather::Access access{op};
  Value memory = access.address().get();
  auto type = dyn_cast<MemRefType>(memory.getType());
  if (!type || !type.isStrided())
    return;
  Emitter b(op->getLoc(), op->getContext());
  Type word = b.getI64Type(), pointer = b.getType<LLVM::LLVMPointerType>();
  auto element = LLVM::LLVMArrayType::get(
      b.getI8Type(), strideOf(storageType(type.getElementType())));
  auto advance = [&](Value start, Value count) -> Value {
    return LLVM::GEPOp::create(b, pointer, element, start, ValueRange(count));
  };
  SmallVector<Value> &layout = layouts[memory];
  if (layout.empty()) {
    b.setInsertionPointAfterValue(memory);
    auto parts = memref::ExtractStridedMetadataOp::create(b, memory);
    auto widen = [&](OpFoldResult number) {
      std::optional<int64_t> known = getConstantIntValue(number);
      return known ? emitInteger(b, *known)
                   : castInteger(b, cast<Value>(number), word, true);
    };
    Value base = memref::ExtractAlignedPointerAsIndexOp::create(b, memory);
    base = LLVM::IntToPtrOp::create(b, pointer, castInteger(b, base, word));
    layout = llvm::map_to_vector(parts.getConstifiedMixedStrides(), widen);
    layout.push_back(advance(base, widen(parts.getConstifiedMixedOffset())));
  }
  b.setInsertionPoint(op);
  unsigned first = access.address().getOperandNumber() + 1;
  Value address = layout.back();
  for (auto [index, stride] :
       llvm::zip(op->getOperands().drop_front(first), layout))
    address = advance(address, b.createOrFold<arith::MulIOp>(
                                   castInteger(b, index, word, true), stride));
  op->eraseOperands(first, op->getNumOperands() - first);
  access.address().set(address);
}

/// The accumulations that may meet those of another thread. One to an address
/// that the thread has just overwritten does not, or the program would race.
static SetVector<Operation *> findShared(Operation *function) {
  SetVector<Operation *> shared;
  function->walk([&](Block *block) {
    DenseMap<Value, Type> cleared;
    for (Operation &op : *block) {
      auto add = dyn_cast<AccumulateOp>(op);
      if (auto clear = dyn_cast<ShadowStoreOp>(op)) {
        if (clear.getIndices().empty())
          cleared[clear.getShadow()] = clear.getValue().getType();
      } else if (isa<CallOpInterface>(op) || op.getNumRegions() != 0) {
        cleared.clear();
      } else if (add && !add->hasAttr(unsharedAttrName) &&
                 cleared.lookup(add.getShadow()) != add.getValue().getType()) {
        shared.insert(add);
      }
    }
  });
  return shared;
}

/// LLVM may make a load at a fixed place where the source does not, even while
/// another thread writes there. That thread takes no lock for the shadow, so
/// adding the zero that comes of such a load could undo its work.
static void skipZeroAtFixedPlace(AccumulateOp add) {
  Value root = add.getShadow(), term = add.getValue();
  while (auto step = root.getDefiningOp<LLVM::GEPOp>()) {
    if (!llvm::all_of(step.getDynamicIndices(), [](Value index) {
          return getConstantIntValue(index).has_value();
        }))
      return;
    root = step.getBase();
  }
  auto loop = add->getParentOfType<LoopLikeOpInterface>();
  if (!isa<FloatType>(term.getType()) || !add.getIndices().empty() ||
      (loop && !loop.isDefinedOutsideOfLoop(root)))
    return;
  Emitter b(add.getLoc(), add);
  auto test = scf::IfOp::create(
      b, arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, term,
                               emitZero(b, term.getType())));
  add->moveBefore(test.thenYield());
}

static void holdElement(Operation *add) {
  Emitter b(add->getLoc(), add);
  if (isa<MemRefType>(cast<AccumulateOp>(add).getShadow().getType())) {
    openmp::callRuntime(b, "excludeOthers");
    b.setInsertionPointAfter(add);
    openmp::callRuntime(b, "admitOthers");
    return;
  }
  Hull range = emitRange(b, nullptr, add);
  openmp::callRuntime(b, "hold", {range.low, range.high});
  b.setInsertionPointAfter(add);
  openmp::callRuntime(b, "letGo");
}

/// The loop around `add`, if nothing in it can wait for another thread.
static scf::ForOp innermostLoopOf(Operation *add) {
  auto loop = dyn_cast_or_null<scf::ForOp>(
      add->getParentOfType<LoopLikeOpInterface>().getOperation());
  SymbolTableCollection symbols;
  auto check = [&](Operation *op) {
    return WalkResult(
        failure(isa<LoopLikeOpInterface>(op) ||
                (isa<CallOpInterface>(op) && !describe(op, symbols).isPure())));
  };
  return loop && isNormalized(loop) &&
                 !loop.getBody()->walk(check).wasInterrupted()
             ? loop
             : nullptr;
}

/// Puts a loop over stretches of its iterations around `loop`.
static void cutIntoStretches(scf::ForOp loop) {
  Value count = loop.getUpperBound();
  if (!count.getType().isInteger(64) ||
      getConstantIntValue(count).value_or(stretch + 1) <= stretch)
    return;
  Emitter b(loop.getLoc(), loop);
  Value length = emitInteger(b, stretch);
  auto outer = scf::ForOp::create(
      b, loop.getLowerBound(), count, length, loop.getInitArgs(),
      [](OpBuilder &, Location, Value, ValueRange) {});
  loop->replaceAllUsesWith(outer);
  Value start = outer.getInductionVar();
  b.setInsertionPointToEnd(outer.getBody());
  loop.setUpperBound(arith::MinSIOp::create(
      b, arith::SubIOp::create(b, count, start), length));
  loop.getInitArgsMutable().assign(outer.getRegionIterArgs());
  loop->moveBefore(scf::YieldOp::create(b, loop.getResults()));
  b.setInsertionPointToStart(loop.getBody());
  auto index = arith::AddIOp::create(b, loop.getInductionVar(), start,
                                     arith::IntegerOverflowFlags::nsw);
  loop.getInductionVar().replaceAllUsesExcept(index, index);
}

/// Takes the pages that `adds` reach in `loop`, and tells whether it could.
static Value emitHoldRanges(Emitter &b, scf::ForOp loop,
                            ArrayRef<Operation *> adds) {
  Type word = b.getI64Type();
  Value ranges =
      emitVariable(b, LLVM::LLVMArrayType::get(word, 2 * adds.size()));
  int64_t count = 0;
  for (Operation *add : adds) {
    Hull range = emitRange(b, loop, add);
    LLVM::StoreOp::create(b, range.low, offsetPointer(b, ranges, 16 * count));
    LLVM::StoreOp::create(b, range.high,
                          offsetPointer(b, ranges, 16 * count++ + 8));
  }
  return openmp::callRuntime(b, "holdRanges", {ranges, emitInteger(b, count)},
                             word);
}

/// Runs `loop` as it is if `adds` are safe in all of it, or else a copy that
/// holds one element at a time. Returns whether their addresses have bounds.
static bool holdInLoop(scf::ForOp loop, ArrayRef<Operation *> adds) {
  bool isBounded = llvm::all_of(adds, [&](Operation *add) {
    return hasHull(bytesOf(add).address, loop);
  });
  if (isBounded)
    cutIntoStretches(loop);
  Emitter b(loop.getLoc(), loop);
  Value isSafe = isBounded
                     ? emitHoldRanges(b, loop, adds)
                     : openmp::callRuntime(b, "isAlone", {}, b.getI64Type());
  isSafe = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, isSafe,
                                 emitInteger(b, 0));
  auto choice = scf::IfOp::create(b, loop.getResultTypes(), isSafe,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop->replaceAllUsesWith(choice);
  b.setInsertionPointToEnd(choice.elseBlock());
  IRMapping copies;
  auto slow = cast<scf::ForOp>(b.clone(*loop, copies));
  gather::markSlow(slow);
  scf::YieldOp::create(b, slow.getResults());
  for (Operation *add : adds)
    holdElement(copies.lookup(add));
  loop->moveBefore(choice.thenBlock(), choice.thenBlock()->end());
  b.setInsertionPointAfter(loop);
  if (isBounded)
    openmp::callRuntime(b, "letGo");
  scf::YieldOp::create(b, loop.getResults());
  return isBounded;
}

/// Simplifies the sums of `function`, and their addresses.
static void prepareSums(Operation *function) {
  function->walk([](Block *block) { gather::mergeSameAddresses(*block); });
  DenseMap<Value, SmallVector<Value>> layouts;
  function->walk([&](Operation *op) {
    if (isa<ShadowLoadOp, ShadowStoreOp, AccumulateOp>(op) &&
        !op->hasAttr(unsharedAttrName))
      replaceMemRef(op, layouts);
  });
  // A region's threads could not tell a further team from a lone thread.
  function->walk([](Operation *op) {
    if (op->getNumRegions() != 0)
      Origin().attachTo(op);
  });
  SmallVector<scf::ForOp> loops;
  function->walk([&](scf::ForOp loop) {
    if (gather::isLongCountedLoop(loop) &&
        loop.getBody()->getOps<LoopLikeOpInterface>().empty())
      loops.push_back(loop);
  });
  llvm::for_each(loops, gather::recomputeRemainders);
}

static bool hasSums(Operation *function) {
  return function->walk([](AccumulateOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

void openmp::shareSums(Operation *function, bool isFinal, bool remarks) {
  if (!hasSums(function))
    return;
  auto report = [&](ArrayRef<Operation *> adds, StringRef how) {
    for (Operation *add : remarks ? adds : ArrayRef<Operation *>())
      emitRemark(add->getLoc()) << "this derivative is added " << how;
  };
  prepareSums(function);
  SetVector<Operation *> shared = findShared(function);
  function->walk([&](AccumulateOp add) {
    if (!shared.contains(add))
      report(add.getOperation(), "plainly: one thread owns the address");
  });
  SmallVector<Operation *> own;
  if (isFinal)
    own = addOwnSums(function, shared);
  report(own, "to a sum of each thread's own");
  shared.set_subtract(own);
  llvm::MapVector<Operation *, SmallVector<Operation *>> byLoop;
  for (Operation *add : shared) {
    if (isFinal)
      skipZeroAtFixedPlace(cast<AccumulateOp>(add));
    byLoop[innermostLoopOf(add)].push_back(add);
  }
  for (auto &[loop, adds] : byLoop) {
    bool isBounded = loop && holdInLoop(cast<scf::ForOp>(loop), adds);
    report(adds, isBounded ? "under one lock for a stretch of its loop"
                           : "under a lock for each element");
    if (!loop)
      llvm::for_each(adds, holdElement);
  }
}

namespace {
struct ShareSums : autodiff::impl::ShareSumsPassBase<ShareSums> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, LLVM::LLVMDialect, scf::SCFDialect>();
  }

  void runOnOperation() override {
    for (Operation *function : findRegionCode(getOperation()))
      shareSums(function, /*isFinal=*/true, remarks);
  }
};
} // namespace
