// The --autodiff-lower-loops pass. See Note [Origins].

#include "Reductions.h"
#include "Structure.h"

#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_LOWERLOOPSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::affine;
using namespace mlir::autodiff;

using Kind = Origin::Kind;

namespace {
/// How a loop combines the terms of its iterations into one result.
struct Reduction {
  Value combine(Emitter &b, Value sofar, Value term) const;

  /// The derivative of any other reduction of floats is a recurrence.
  bool staysReduction(Type type) const {
    return kind && (kind == arith::AtomicRMWKind::addf ||
                    getElementTypeOrSelf(type).isIntOrIndex());
  }

  std::optional<arith::AtomicRMWKind> kind;
  /// The region of an scf.reduce, or null.
  Block *body = nullptr;
};

/// Replaces one loop op by a nest of scf.for.
class NestBuilder {
public:
  NestBuilder(Operation *op, Kind kind)
      : b(op->getLoc(), op), op(op), body(op->getRegion(0).front()),
        origin{kind, 0, op->getDiscardableAttrDictionary()} {}

  void addDimension(Value lower, Value upper, Value step);

  /// For an op whose body takes `inits` after its induction variables. `next`
  /// gives the values for the following iteration.
  void carry(ValueRange inits, function_ref<SmallVector<Value>()> next);

  /// For an op whose terminator takes the terms of `reductions`.
  void reduce(ValueRange inits, ArrayRef<Reduction> reductions);

  Emitter b;
  ArrayAttr mapping;

private:
  SmallVector<scf::ForOp>
  start(ValueRange inits,
        function_ref<SmallVector<Value>(ValueRange)> enter = nullptr);
  void moveBodyInto(ArrayRef<scf::ForOp> nest);
  ValueRange emitReduction(
      ValueRange inits, ArrayRef<Reduction> reductions,
      function_ref<SmallVector<Value>(ArrayRef<scf::ForOp>)> emitTerms);
  void replace(ValueRange results);

  Operation *op;
  Block &body;
  Origin origin;
  SmallVector<Value> lowers, counts, steps;
};
} // namespace

Value Reduction::combine(Emitter &b, Value sofar, Value term) const {
  if (kind && !body)
    return arith::getReductionOp(*kind, b, b.getLoc(), sofar, term);
  IRMapping mapping;
  mapping.map(body->getArguments(), ArrayRef{sofar, term});
  for (Operation &op : body->without_terminator())
    b.clone(op, mapping);
  return mapping.lookupOrDefault(body->getTerminator()->getOperand(0));
}

void NestBuilder::addDimension(Value lower, Value upper, Value step) {
  lowers.push_back(lower);
  steps.push_back(step);
  counts.push_back(b.createOrFold<arith::CeilDivSIOp>(
      b.createOrFold<arith::SubIOp>(upper, lower), step));
}

SmallVector<scf::ForOp>
NestBuilder::start(ValueRange inits,
                   function_ref<SmallVector<Value>(ValueRange)> enter) {
  // An op without dimensions runs its body once.
  if (counts.empty())
    counts.push_back(arith::ConstantIndexOp::create(b, 1));
  SmallVector<scf::ForOp> nest = startNest(b, counts, inits, enter);
  Origin each = origin;
  for (scf::ForOp loop : nest) {
    if (mapping) {
      // A mask may follow the entries of the dimensions.
      ArrayRef<Attribute> rest = mapping.getValue().drop_front(each.dimension);
      each.mapping =
          b.getArrayAttr(loop == nest.back() ? rest : rest.take_front());
    }
    each.attachTo(loop);
    ++each.dimension;
  }
  return nest;
}

void NestBuilder::moveBodyInto(ArrayRef<scf::ForOp> nest) {
  for (auto [variable, counter, lower, step] :
       llvm::zip(body.getArguments(), countersOf(nest), lowers, steps))
    variable.replaceAllUsesWith(b.createOrFold<arith::AddIOp>(
        b.createOrFold<arith::MulIOp>(counter, step), lower));
  b.getBlock()->getOperations().splice(b.getBlock()->end(),
                                       body.getOperations(), body.begin(),
                                       std::prev(body.end()));
}

void NestBuilder::replace(ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

void NestBuilder::carry(ValueRange inits,
                        function_ref<SmallVector<Value>()> next) {
  SmallVector<scf::ForOp> nest = start(inits);
  moveBodyInto(nest);
  for (auto [from, to] : llvm::zip(body.getArguments().take_back(inits.size()),
                                   nest.back().getRegionIterArgs()))
    from.replaceAllUsesWith(to);
  replace(endNest(b, nest, next()));
}

/// Where it can, each loop of the nest is a reduction by itself.
ValueRange NestBuilder::emitReduction(
    ValueRange inits, ArrayRef<Reduction> reductions,
    function_ref<SmallVector<Value>(ArrayRef<scf::ForOp>)> emitTerms) {
  SmallVector<scf::ForOp> nest = start(inits, [&](ValueRange outer) {
    SmallVector<Value> inner = outer;
    for (auto [value, reduction] : llvm::zip(inner, reductions))
      if (reduction.kind)
        value = arith::ConstantOp::create(
            b, identityOf(*reduction.kind, value.getType()));
    return inner;
  });
  SmallVector<Value> next = emitTerms(nest);
  for (auto [value, sofar, reduction] :
       llvm::zip(next, nest.back().getRegionIterArgs(), reductions))
    value = reduction.combine(b, sofar, value);
  return endNest(b, nest, next, [&](ValueRange outer, ValueRange inner) {
    SmallVector<Value> yielded = inner;
    for (auto [value, sofar, reduction] : llvm::zip(yielded, outer, reductions))
      if (reduction.kind)
        value = reduction.combine(b, sofar, value);
    return yielded;
  });
}

static bool isInsideParallelOp(Operation *op) {
  return isInParallelLoop(op) || op->getParentOfType<scf::ParallelOp>() ||
         op->getParentOfType<scf::ForallOp>() ||
         op->getParentOfType<AffineParallelOp>();
}

/// A recurrence would order the whole body. So the body stores the terms, and a
/// second loop combines them. Not inside another parallel loop, which the
/// allocation would order instead.
void NestBuilder::reduce(ValueRange inits, ArrayRef<Reduction> reductions) {
  Operation *exit = body.getTerminator();
  bool isRecurrence = false, canStore = !isInsideParallelOp(op);
  for (auto [init, reduction] : llvm::zip(inits, reductions)) {
    isRecurrence |= !reduction.staysReduction(init.getType());
    canStore &=
        isa<FloatType, IntegerType, IndexType, VectorType>(init.getType());
  }
  // The region of a reduction may use the values of an iteration.
  exit->walk([&](Operation *user) {
    canStore &=
        user == exit || llvm::none_of(user->getOperands(), [&](Value v) {
          return v.getParentBlock() == &body;
        });
  });
  if (!isRecurrence || !canStore || counts.empty())
    return replace(
        emitReduction(inits, reductions, [&](ArrayRef<scf::ForOp> nest) {
          moveBodyInto(nest);
          return SmallVector<Value>(exit->getOperands());
        }));

  auto buffers = llvm::map_to_vector(inits.getTypes(), [&](Type type) {
    return allocateTerms(b, counts, type);
  });
  SmallVector<scf::ForOp> filling = start({});
  moveBodyInto(filling);
  for (auto [term, buffer] : llvm::zip(exit->getOperands(), buffers))
    memref::StoreOp::create(b, term, buffer, countersOf(filling));
  endNest(b, filling, {});
  b.setLoc(exit->getLoc());
  ValueRange results =
      emitReduction(inits, reductions, [&](ArrayRef<scf::ForOp> nest) {
        return llvm::map_to_vector(buffers, [&](Value buffer) -> Value {
          return memref::LoadOp::create(b, buffer, countersOf(nest));
        });
      });
  for (Value buffer : buffers)
    memref::DeallocOp::create(b, buffer);
  replace(results);
}

static void addAffineDimension(NestBuilder &nest, AffineMap lower,
                               ValueRange lowerOperands, AffineMap upper,
                               ValueRange upperOperands, int64_t step) {
  Value first = emitExtreme(nest.b, lower, lowerOperands, /*isMin=*/false);
  Value end = emitExtreme(nest.b, upper, upperOperands, /*isMin=*/true);
  nest.addDimension(first, end, arith::ConstantIndexOp::create(nest.b, step));
}

static void lower(AffineForOp op) {
  NestBuilder nest(op, Kind::AffineFor);
  addAffineDimension(nest, op.getLowerBoundMap(), op.getLowerBoundOperands(),
                     op.getUpperBoundMap(), op.getUpperBoundOperands(),
                     op.getStepAsInt());
  nest.carry(op.getInits(),
             [&] { return SmallVector<Value>(op.getYieldedValues()); });
}

static LogicalResult lower(AffineParallelOp op) {
  NestBuilder nest(op, Kind::AffineParallel);
  SmallVector<Reduction> reductions;
  SmallVector<Value> inits;
  for (auto [name, type] : llvm::zip(op.getReductions(), op.getResultTypes())) {
    auto kind =
        static_cast<arith::AtomicRMWKind>(cast<IntegerAttr>(name).getInt());
    if (kind == arith::AtomicRMWKind::assign)
      return op.emitError("cannot differentiate a reduction by 'assign', whose "
                          "result depends on the order of the iterations; use "
                          "affine.for");
    reductions.push_back({kind});
    inits.push_back(arith::ConstantOp::create(nest.b, identityOf(kind, type)));
  }
  for (auto [index, step] : llvm::enumerate(op.getSteps()))
    addAffineDimension(nest, op.getLowerBoundMap(index),
                       op.getLowerBoundsOperands(), op.getUpperBoundMap(index),
                       op.getUpperBoundsOperands(), step);
  nest.reduce(inits, reductions);
  return success();
}

static Reduction describeReduction(Block &body) {
  Operation *only = &body.front();
  bool isPlain =
      only->getNextNode() == body.getTerminator() &&
      llvm::equal(only->getResults(), body.back().getOperands()) &&
      only->getNumOperands() == 2 &&
      llvm::all_of(body.getArguments(),
                   [&](Value argument) {
                     return llvm::is_contained(only->getOperands(), argument);
                   }) &&
      !isa<TensorType>(body.getArgument(0).getType());
  return {isPlain ? combinerKind(only) : std::nullopt, &body};
}

static void lower(scf::ParallelOp op) {
  auto mapping = op->getAttrOfType<ArrayAttr>(mappingAttrName);
  bool isMapped = mapping && mapping.size() == op.getNumLoops();
  if (isMapped)
    op->removeAttr(mappingAttrName);
  NestBuilder nest(op, Kind::Parallel);
  nest.mapping = isMapped ? mapping : nullptr;
  for (auto [first, end, step] :
       llvm::zip(op.getLowerBound(), op.getUpperBound(), op.getStep()))
    nest.addDimension(first, end, step);
  SmallVector<Reduction> reductions;
  for (Region &region : op.getBody()->getTerminator()->getRegions())
    reductions.push_back(describeReduction(region.front()));
  nest.reduce(op.getInitVals(), reductions);
}

static LogicalResult lower(scf::ForallOp op) {
  Block &updates = op.getTerminator().getRegion().front();
  for (Operation &update : updates)
    if (!isa<tensor::ParallelInsertSliceOp>(update))
      return update.emitError("cannot differentiate this update of a shared "
                              "output; use tensor.parallel_insert_slice");
  NestBuilder nest(op, Kind::Forall);
  if (op.getMapping() && !op.getMappingAttr().empty())
    nest.mapping = op.getMappingAttr();
  SmallVector<Value> lowers = op.getLowerBound(nest.b);
  SmallVector<Value> uppers = op.getUpperBound(nest.b);
  for (auto [first, end, step] : llvm::zip(lowers, uppers, op.getStep(nest.b)))
    nest.addDimension(first, end, step);
  nest.carry(op.getOutputs(), [&] {
    auto loop = cast<scf::ForOp>(nest.b.getBlock()->getParentOp());
    SmallVector<Value> next(loop.getRegionIterArgs());
    for (auto update : updates.getOps<tensor::ParallelInsertSliceOp>()) {
      Value &whole =
          next[cast<BlockArgument>(update.getDest()).getArgNumber() - 1];
      whole = tensor::InsertSliceOp::create(
          nest.b, update.getLoc(), update.getSource(), whole,
          update.getMixedOffsets(), update.getMixedSizes(),
          update.getMixedStrides());
    }
    return next;
  });
  return success();
}

/// Upstream's patterns take the rest, such as transfers by DMA.
static void lowerRemainingOps(FunctionOpInterface function) {
  RewritePatternSet patterns(function.getContext());
  populateAffineToStdConversionPatterns(patterns);
  walkAndApplyPatterns(function, std::move(patterns));
}

static LogicalResult lowerLoops(FunctionOpInterface function) {
  bool hasOthers = false;
  WalkResult walk = function->walk([&](Operation *op) -> WalkResult {
    if (auto forall = dyn_cast<scf::ForallOp>(op))
      return lower(forall);
    if (auto parallel = dyn_cast<AffineParallelOp>(op))
      return lower(parallel);
    if (auto parallel = dyn_cast<scf::ParallelOp>(op))
      lower(parallel);
    else if (auto loop = dyn_cast<AffineForOp>(op))
      lower(loop);
    else if (isa<AffineDmaStartOp, AffineDmaWaitOp>(op))
      hasOthers = true;
    else if (isa_and_nonnull<AffineDialect>(op->getDialect()))
      lowerAffineOp(op);
    return WalkResult::advance();
  });
  if (hasOthers && !walk.wasInterrupted())
    lowerRemainingOps(function);
  return failure(walk.wasInterrupted());
}

namespace {
struct LowerLoops : autodiff::impl::LowerLoopsPassBase<LowerLoops> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, memref::MemRefDialect, scf::SCFDialect,
                    vector::VectorDialect>();
  }

  void runOnOperation() override {
    SymbolTableCollection symbols;
    if (failed(forEachReachedFunction(getOperation(), /*all=*/false, symbols,
                                      lowerLoops)))
      signalPassFailure();
  }
};
} // namespace
