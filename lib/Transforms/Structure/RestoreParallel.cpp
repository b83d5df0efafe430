// Turns a nest of scf.for back into one scf.parallel, scf.forall or
// affine.parallel.

#include "AffineForms.h"
#include "Reductions.h"
#include "Structure.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::affine;
using namespace mlir::autodiff;

using Kind = Origin::Kind;

namespace {
/// A result of the nest that combines a term from each iteration.
struct Reduction {
  Value combine(Emitter &b, Value sofar, Value next) const {
    OperationState state(b.getLoc(), name, {sofar, next}, sofar.getType());
    state.addAttributes(flags.getValue());
    return b.create(state)->getResult(0);
  }

  Value result, init, term;
  arith::AtomicRMWKind kind;
  OperationName name;
  DictionaryAttr flags;
};

class Nest {
public:
  explicit Nest(scf::ForOp outer) : b(outer.getLoc(), outer), outer(outer) {}

  /// Changes nothing if it fails.
  LogicalResult start();

  /// Takes in the next dimension, if nothing lies between the two.
  bool extend();

  Operation *build();

private:
  bool addDimension(scf::ForOp loop);
  scf::ForOp findNextDimension() const;
  bool onlyPassesOn(scf::ForOp inner) const;

  void widen(Reduction &reduction);
  void setResult(const Reduction &reduction, Value value) const;
  Operation *buildParallel();
  Operation *buildForall();
  Operation *buildAffine();
  void fill(Block *body, ValueRange variables);
  void storeTerms(Operation *parallel, const Reduction &reduction);

  Emitter b;
  scf::ForOp outer;
  Kind kind = Kind::None;
  SmallVector<scf::ForOp> loops;
  SmallVector<AffineRange, 0> ranges;
  SmallVector<Attribute> mapping;
  SmallVector<Reduction> reductions;
  /// The number of iterations in each dimension, and the one at hand.
  SmallVector<Value> counts, counters;
};
} // namespace

/// Leaves no use of what `loop` carries. Returns its reductions.
static SmallVector<Reduction> dissolveCarried(scf::ForOp loop,
                                              ArrayRef<Carried> all) {
  Emitter b(loop.getLoc(), loop);
  SmallVector<Reduction> reductions;
  for (auto [index, carried] : llvm::enumerate(all)) {
    Value argument = loop.getRegionIterArg(index);
    Value init = loop.getInitArgs()[index], result = loop.getResult(index);
    if (carried.kind == Carried::Kind::Unchanged) {
      argument.replaceAllUsesWith(init);
      result.replaceAllUsesWith(init);
    } else if (carried.kind == Carried::Kind::Replaced) {
      result.replaceAllUsesWith(b.createOrFold<arith::SelectOp>(
          emitMakesTrip(b, loop), loop.getYieldedValues()[index], init));
    }
  }
  for (auto [index, carried] : llvm::enumerate(all)) {
    Operation *op = carried.combiner;
    std::optional<arith::AtomicRMWKind> kind =
        op ? combinerKind(op) : std::nullopt;
    if (!kind)
      continue;
    bool isFirst = op->getOperand(0) == loop.getRegionIterArg(index);
    op->getResult(0).replaceAllUsesWith(op->getOperand(isFirst ? 1 : 0));
    reductions.push_back({loop.getResult(index), loop.getInitArgs()[index],
                          loop.getYieldedValues()[index], *kind, op->getName(),
                          op->getAttrDictionary()});
    op->erase();
  }
  return reductions;
}

bool Nest::addDimension(scf::ForOp loop) {
  Origin origin = Origin::of(loop);
  Type type = loop.getInductionVar().getType();
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      loop.getUnsignedCmp() || (!type.isIndex() && !type.isInteger(64)))
    return false;
  if (origin.isAffine()) {
    FailureOr<AffineRange> range = findAffineRange(loop, outer);
    if (failed(range))
      return false;
    ranges.push_back(*range);
  }
  if (origin.mapping)
    llvm::append_range(mapping, origin.mapping);
  loops.push_back(loop);
  counts.push_back(castInteger(b, loop.getUpperBound(), b.getIndexType()));
  return true;
}

LogicalResult Nest::start() {
  kind = Origin::of(outer).kind;

  FailureOr<SmallVector<Carried>> carried = classifyCarried(outer);
  if (failed(carried) || !addDimension(outer))
    return failure();
  reductions = dissolveCarried(outer, *carried);
  return success();
}

static bool onlyReads(Operation *op) {
  return op->getNumRegions() == 0 &&
         (isMemoryEffectFree(op) || hasSingleEffect<MemoryEffects::Read>(op));
}

/// The next dimension of the same op, if all else in the body can move into it.
scf::ForOp Nest::findNextDimension() const {
  scf::ForOp last = loops.back();
  Block &body = *last.getBody();
  auto inner =
      dyn_cast<scf::ForOp>(*llvm::find_if_not(body, [&](Operation &op) {
        return &op != body.getTerminator() && onlyReads(&op);
      }));
  if (!inner)
    return nullptr;
  Origin around = Origin::of(last), origin = Origin::of(inner);
  bool isNext = origin.kind == around.kind &&
                origin.dimension > around.dimension &&
                origin.attributes == around.attributes &&
                !origin.mapping == !around.mapping &&
                origin.unchecked == Origin::Sweep::None;
  return isNext ? inner : nullptr;
}

/// Whether each reduction of the nest is one of `inner` that starts from
/// nothing, and no other result of that matters.
bool Nest::onlyPassesOn(scf::ForOp inner) const {
  FailureOr<SmallVector<Carried>> carried = classifyCarried(inner);
  if (failed(carried) || inner->getNextNode() != &inner->getBlock()->back())
    return false;
  size_t found = 0;
  for (auto [result, init, how] :
       llvm::zip(inner.getResults(), inner.getInitArgs(), *carried)) {
    const auto *outside =
        llvm::find_if(reductions, [term = result](const Reduction &r) {
          return r.term == term;
        });
    if (outside == reductions.end())
      continue;
    Attribute first;
    if (!how.combiner || how.combiner->getName() != outside->name ||
        !matchPattern(init, m_Constant(&first)) ||
        first != identityOf(outside->kind, init.getType()))
      return false;
    ++found;
  }
  return found == reductions.size();
}

bool Nest::extend() {
  scf::ForOp inner = findNextDimension();
  if (!inner || !outer.isDefinedOutsideOfLoop(inner.getUpperBound()) ||
      !onlyPassesOn(inner) || !addDimension(inner))
    return false;
  for (const Reduction &own : dissolveCarried(
           inner, classifyCarried(inner).value_or(SmallVector<Carried>())))
    for (Reduction &reduction : reductions)
      if (reduction.term == own.result)
        reduction.term = own.term;
  return true;
}

/// Moves the ops of all loops into `body`, in place of its terminator.
void Nest::fill(Block *body, ValueRange variables) {
  body->clear();
  b.setInsertionPointToEnd(body);
  for (auto [index, loop, variable] : llvm::enumerate(loops, variables)) {
    Value old = loop.getInductionVar();
    Value counter = ranges.empty() ? castInteger(b, variable, old.getType())
                                   : ranges[index].emitCounter(b, variable);
    counters.push_back(castInteger(b, counter, b.getIndexType()));
    old.replaceAllUsesWith(counter);
    for (Reduction &reduction : reductions)
      if (reduction.term == old)
        reduction.term = counter;
    Operation *end = loop == loops.back() ? loop.getBody()->getTerminator()
                                          : loops[index + 1];
    body->getOperations().splice(body->end(), loop.getBody()->getOperations(),
                                 loop.getBody()->begin(), end->getIterator());
  }
}

/// For an op that cannot reduce: each iteration stores its term, and loops
/// after the op combine them.
void Nest::storeTerms(Operation *parallel, const Reduction &reduction) {
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.getBlock();
  b.setInsertionPoint(parallel);
  Value terms = allocateTerms(b, counts, reduction.term.getType());
  b.setInsertionPointToEnd(body);
  memref::StoreOp::create(b, reduction.term, terms, counters);
  b.setInsertionPoint(outer);
  SmallVector<scf::ForOp> nest = startNest(b, counts, reduction.init);
  Value term = memref::LoadOp::create(b, terms, countersOf(nest));
  Value next = reduction.combine(b, nest.back().getRegionIterArg(0), term);
  setResult(reduction, endNest(b, nest, next).front());
  memref::DeallocOp::create(b, terms);
}

Operation *Nest::buildParallel() {
  SmallVector<Value> zeros(counts.size(), arith::ConstantIndexOp::create(b, 0));
  SmallVector<Value> ones(counts.size(), arith::ConstantIndexOp::create(b, 1));
  auto parallel = scf::ParallelOp::create(
      b, zeros, counts, ones,
      llvm::map_to_vector(reductions, [](auto &each) { return each.init; }));
  if (!mapping.empty())
    parallel->setAttr(mappingAttrName, b.getArrayAttr(mapping));
  fill(parallel.getBody(), parallel.getInductionVars());
  auto exit = scf::ReduceOp::create(
      b, llvm::map_to_vector(reductions, [](auto &each) { return each.term; }));
  for (auto [reduction, region, result] :
       llvm::zip(reductions, exit.getReductions(), parallel.getResults())) {
    b.setInsertionPointToEnd(&region.front());
    scf::ReduceReturnOp::create(
        b, reduction.combine(b, region.getArgument(0), region.getArgument(1)));
    setResult(reduction, result);
  }
  return parallel;
}

Operation *Nest::buildForall() {
  std::optional<ArrayAttr> devices;
  if (!mapping.empty())
    devices = b.getArrayAttr(mapping);
  auto forall = scf::ForallOp::create(b, getAsOpFoldResult(counts),
                                      ValueRange(), devices);
  fill(forall.getBody(), forall.getInductionVars());
  for (const Reduction &reduction : reductions)
    storeTerms(forall, reduction);
  scf::InParallelOp::create(b);
  return forall;
}

/// The bounds of all dimensions, over one list of operands.
static SmallVector<AffineMap> joinBounds(ArrayRef<AffineRange> ranges,
                                         Applied<AffineMap> AffineRange::*side,
                                         SmallVectorImpl<Value> &operands) {
  SmallVector<Value> symbols;
  SmallVector<AffineMap> maps;
  for (const AffineRange &range : ranges) {
    const auto &[map, own] = range.*side;
    maps.push_back(map.shiftDims(operands.size()).shiftSymbols(symbols.size()));
    llvm::append_range(operands, ArrayRef(own).take_front(map.getNumDims()));
    llvm::append_range(symbols, ArrayRef(own).drop_front(map.getNumDims()));
  }
  for (AffineMap &map : maps)
    map = AffineMap::get(operands.size(), symbols.size(), map.getResults(),
                         map.getContext());
  operands.append(symbols);
  return maps;
}

/// Whether affine.parallel can yield it.
static bool isScalar(const Reduction &reduction) {
  return reduction.init.getType().isIntOrFloat();
}

Operation *Nest::buildAffine() {
  SmallVector<Value> lowerOperands, upperOperands, terms;
  auto lower = joinBounds(ranges, &AffineRange::lower, lowerOperands);
  auto upper = joinBounds(ranges, &AffineRange::upper, upperOperands);
  SmallVector<Type> types;
  SmallVector<arith::AtomicRMWKind> kinds;
  for (const Reduction &reduction : reductions) {
    if (!isScalar(reduction))
      continue;
    types.push_back(reduction.init.getType());
    kinds.push_back(reduction.kind);
  }
  auto parallel = AffineParallelOp::create(
      b, types, kinds, lower, lowerOperands, upper, upperOperands,
      SmallVector<int64_t>(ranges.size(), 1));
  fill(parallel.getBody(), parallel.getIVs());
  for (const Reduction &reduction : reductions) {
    if (!isScalar(reduction)) {
      storeTerms(parallel, reduction);
      continue;
    }
    Emitter after(b.getLoc(), outer);
    setResult(reduction, reduction.combine(after, reduction.init,
                                           parallel.getResult(terms.size())));
    terms.push_back(reduction.term);
  }
  AffineYieldOp::create(b, terms);
  return parallel;
}

/// Reduces a flag as an i32, since OpenMP has no atomics on single bits.
void Nest::widen(Reduction &reduction) {
  if (!reduction.init.getType().isInteger(1) ||
      reduction.kind != arith::AtomicRMWKind::ori)
    return;
  Type wide = b.getI32Type();
  reduction.init = castInteger(b, reduction.init, wide);
  auto last = Emitter::atBlockTerminator(b.getLoc(), loops.back().getBody());
  reduction.term = castInteger(last, reduction.term, wide);
}

/// `value` is known before the old nest.
void Nest::setResult(const Reduction &reduction, Value value) const {
  Emitter after(b.getLoc(), outer);
  Value result = reduction.result;
  result.replaceAllUsesWith(castInteger(after, value, result.getType()));
}

Operation *Nest::build() {
  for (Reduction &reduction : reductions)
    widen(reduction);
  Operation *parallel = kind == Kind::Parallel ? buildParallel()
                        : kind == Kind::Forall ? buildForall()
                                               : buildAffine();
  outer.erase();
  return parallel;
}

Operation *autodiff::restoreParallel(scf::ForOp loop) {
  Nest nest(loop);
  if (failed(nest.start()))
    return nullptr;
  while (nest.extend()) {
  }
  return nest.build();
}
