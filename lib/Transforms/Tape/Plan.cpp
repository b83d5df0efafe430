// Runs the steps of tape planning on each pair of sweeps.

#include "Plan.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_PLANTAPEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static bool isWriter(Operation *op) { return isa<PackOp, TapeWriteOp>(op); }
static bool isReader(Operation *op) { return isa<UnpackOp, TapeReadOp>(op); }

Attribute autodiff::siteOf(Operation *op) {
  return isWriter(op) || isReader(op) ? op->getAttr("site") : Attribute();
}

static DenseMap<Attribute, Operation *> readersBySite(Operation *function) {
  DenseMap<Attribute, Operation *> readers;
  function->walk([&](Operation *op) {
    if (isReader(op) && siteOf(op))
      readers[siteOf(op)] = op;
  });
  return readers;
}

Records SweepPair::records() const {
  DenseMap<Attribute, Operation *> readers = readersBySite(reverse);
  Records found;
  forward->walk([&](Operation *op) {
    if (isWriter(op) && siteOf(op))
      found.insert({op->getBlock(), Record(op, readers.at(siteOf(op)))});
  });
  return found;
}

/// Whether `reader` reads what `writer` saves.
static bool isPair(Operation *writer, Operation *reader) {
  auto pack = dyn_cast<PackOp>(writer);
  ValueRange saved =
      pack ? pack.getValues() : cast<TapeWriteOp>(writer).getValues();
  return reader && isa<PackOp>(writer) == isa<UnpackOp>(reader) &&
         llvm::equal(saved.getTypes(), reader->getResultTypes()) &&
         writer->getParentRegion()->hasOneBlock() &&
         reader->getParentRegion()->hasOneBlock();
}

/// Whether the two sweeps still mirror each other, as synthesis left them.
static bool isIntact(const SweepPair &sweeps) {
  DenseMap<Attribute, Operation *> readers = readersBySite(sweeps.reverse);
  DenseMap<Block *, Block *> mirror;
  bool intact = true;
  sweeps.forward->walk([&](Operation *op) {
    if (!isWriter(op) || !siteOf(op))
      return;
    Operation *reader = readers.lookup(siteOf(op));
    intact &= isPair(op, reader) &&
              mirror.insert({op->getBlock(), reader->getBlock()}).second;
  });
  for (auto [block, reversed] : mirror)
    intact &= block->getParentOp() == sweeps.forward
                  ? reversed->getParentOp() == sweeps.reverse
                  : mirror.lookup(block->getParentOp()->getBlock()) ==
                        reversed->getParentOp()->getBlock();
  return intact && !mirror.empty() && mirror.size() == readers.size();
}

unsigned autodiff::loopDepth(Block *block) {
  unsigned depth = 0;
  for (Operation *op = block->getParentOp(); op; op = op->getParentOp())
    depth += isa<LoopLikeOpInterface>(op);
  return depth;
}

bool SweepPair::isFree(Block *block) const {
  return forward->hasAttr(combinedAttrName) && loopDepth(block) == 0;
}

int64_t autodiff::tapeBytes(Type type) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return 24 + 16 * memref.getRank();
  return isa<TapeType, ArenaType>(type) ? 8 : sizeOf(type);
}

void autodiff::planTape(FunctionOpInterface forward,
                        SymbolTableCollection &symbols) {
  auto name = forward->getAttrOfType<FlatSymbolRefAttr>(reverseSweepAttrName);
  if (!name)
    return;
  SweepPair sweeps{
      forward,
      symbols.lookupNearestSymbolFrom<FunctionOpInterface>(forward, name),
      symbols};
  if (!sweeps.reverse || sweeps.reverse == forward || !isIntact(sweeps))
    return;
  forward->walk([](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
  removeDeadCode(sweeps.reverse, symbols);
  recomputeCheapValues(sweeps);
  shrinkRecords(sweeps);
  for (FunctionOpInterface function : {forward, sweeps.reverse}) {
    forgetSites(function);
    removeDeadCode(function, symbols);
  }
}

void autodiff::forgetSites(FunctionOpInterface function) {
  function->walk([](Operation *op) {
    if (siteOf(op))
      op->removeAttr("site");
  });
}

namespace {
struct PlanTape : autodiff::impl::PlanTapePassBase<PlanTape> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    getOperation().walk(
        [&](FunctionOpInterface function) { planTape(function, symbols); });
  }
};
} // namespace
