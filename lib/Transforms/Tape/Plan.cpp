// Runs the steps of tape planning on each pair of sweeps.

#include "Plan.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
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
  // One of unknown size is taken to be large.
  if (auto tensor = dyn_cast<TensorType>(type))
    return tensor.hasStaticShape()
               ? 256 + tensor.getNumElements() * sizeOf(tensor.getElementType())
               : 1 << 20;
  return isa<TapeType, ArenaType>(type) ? 8 : sizeOf(type);
}

bool SweepPair::isPassedAgain(Value value) const {
  return getsArguments && isa<BlockArgument>(value) &&
         value.getParentBlock()->getParentOp() == forward &&
         (isa<MemRefType>(value.getType()) || !holdsFloat(value.getType()));
}

int64_t autodiff::savingCost(Type type) {
  return 8 + 2 * std::min<int64_t>(tapeBytes(type), 4096);
}

std::optional<int64_t> autodiff::repeatCost(Value value,
                                            SymbolTableCollection &symbols) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1 || op->getNumRegions() != 0)
    return std::nullopt;
  const Rule *rule = findRule(op, symbols);
  if (!rule)
    return std::nullopt;
  Behavior behavior = rule->describe(op, symbols);
  if (!op->hasAttr(stableLoadAttrName) &&
      (!behavior.isPure() || mayDecide(op, behavior)))
    return std::nullopt;
  return rule->cost(op);
}

Value autodiff::restoreValue(Records &records, Value value, OpBuilder &b) {
  if (isFreeToRemake(value))
    return b.clone(*value.getDefiningOp())->getResult(0);
  return records.find(value.getParentBlock())->second.restore(value);
}

Operation *autodiff::addResults(Operation *op, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  state.addTypes(types);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *wider = OpBuilder(op).create(state);
  op->replaceAllUsesWith(wider->getResults().take_front(op->getNumResults()));
  op->erase();
  return wider;
}

/// The sweeps of which `forward` is the first, if they can be planned.
static std::optional<SweepPair> findPair(FunctionOpInterface forward,
                                         SymbolTableCollection &symbols) {
  auto name = forward->getAttrOfType<FlatSymbolRefAttr>(reverseSweepAttrName);
  if (!name)
    return std::nullopt;
  SweepPair sweeps{
      forward,
      symbols.lookupNearestSymbolFrom<FunctionOpInterface>(forward, name),
      symbols};
  if (!sweeps.reverse || sweeps.reverse == forward || !isIntact(sweeps))
    return std::nullopt;
  return sweeps;
}

static void planPairs(MutableArrayRef<SweepPair> pairs) {
  for (const SweepPair &sweeps : pairs) {
    removeDeadCode(sweeps.reverse, sweeps.symbols);
    shareSines(sweeps);
    saveSizesOfTensors(sweeps);
    sweeps.forward->walk(
        [](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
    preaccumulateLoops(sweeps);
  }
  chooseSavedValues(pairs);
  for (const SweepPair &sweeps : pairs) {
    shrinkRecords(sweeps);
    for (FunctionOpInterface function : {sweeps.forward, sweeps.reverse}) {
      forgetSites(function);
      removeDeadCode(function, sweeps.symbols);
    }
  }
}

void autodiff::planTape(FunctionOpInterface forward,
                        SymbolTableCollection &symbols) {
  if (std::optional<SweepPair> sweeps = findPair(forward, symbols))
    planPairs(*sweeps);
}

void autodiff::forgetSites(FunctionOpInterface function) {
  function->walk([](Operation *op) {
    if (siteOf(op))
      op->removeAttr("site");
  });
}

namespace {
struct PlanTape : autodiff::impl::PlanTapePassBase<PlanTape> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<arith::ArithDialect>();
  }

  void runOnOperation() override {
    SymbolTableCollection symbols;
    llvm::MapVector<Operation *, std::vector<SweepPair>> modules;
    DenseSet<Operation *> taken;
    getOperation().walk([&](FunctionOpInterface function) {
      std::optional<SweepPair> sweeps = findPair(function, symbols);
      if (sweeps && taken.insert(sweeps->reverse).second)
        modules[function->getParentOp()].push_back(*sweeps);
    });
    for (auto &[module, pairs] : modules)
      planPairs(pairs);
  }
};
} // namespace
