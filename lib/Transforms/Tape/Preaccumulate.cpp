// Replaces the tape of a small recurrence by its Jacobian.
//
// The reverse of a loop applies one matrix for each block that has run, the
// last one first. The forward loop can just as well keep their product, which
// the reverse sweep then applies once.

#include "Jacobian.h"
#include "Plan.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Support/FloatEnvironment.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"

#include <set>

using namespace mlir;
using namespace mlir::autodiff;

/// More than these would not stay in registers.
static constexpr size_t maxCarried = 4, maxEntries = 32;

/// What saving one float takes, in float operations.
static constexpr size_t savingOps = 8;

namespace {
/// A block of the loop.
struct Stage {
  Block *forward, *reverse;
  /// The ops that compute `matrix`, until they move into `forward`.
  std::unique_ptr<Block> code;
  Matrix matrix;
  /// Where the product so far has entries, when the block starts.
  std::set<Position> pattern;
};

/// One term of the adjoint of a result of a reverse loop.
struct Application {
  Value term, seed;
};

class Preaccumulation {
public:
  Preaccumulation(const SweepPair &sweeps,
                  const DenseMap<Attribute, Operation *> &writers,
                  Operation *reverse)
      : sweeps(sweeps), writers(writers), reverse(reverse) {}

  /// Whether the loop can be replaced, and that pays. Changes nothing.
  bool analyze();
  void rewrite(SmallVectorImpl<Application> &applications);

private:
  Operation *writerOf(Block *block) const;
  Value savedValue(Value restored) const;
  bool findStages();
  bool hasScalarAdjoints();
  bool onlyComputes() const;
  bool needsTape() const;
  bool findMatrices();
  bool canMoveForward() const;
  void findPatterns();
  bool pays() const;

  Matrix identity() const;
  Matrix bind(const std::set<Position> &pattern, ValueRange flat) const;
  SmallVector<Value> flatten(Emitter &b, const std::set<Position> &pattern,
                             const Matrix &matrix) const;
  const std::set<Position> &patternAfter(size_t stage) const {
    return stages[(stage + 1) % stages.size()].pattern;
  }
  Value moveForward(Value value, Block *block);
  void emitStage(size_t index);
  void apply(ValueRange product, SmallVectorImpl<Application> &applications);

  const SweepPair &sweeps;
  const DenseMap<Attribute, Operation *> &writers;
  Operation *reverse, *forward = nullptr;
  Type type;
  SmallVector<Stage, 2> stages;
  SmallVector<Adjoint> seeds, results;
  /// The adjoints that the loop only adds to. Their columns never change.
  std::set<unsigned> sums;
  DenseMap<std::pair<Value, Block *>, Value> moved;
};
} // namespace

static Operation *findSiteOp(Block *block) {
  auto found = llvm::find_if(*block, [](Operation &op) { return siteOf(&op); });
  return found == block->end() ? nullptr : &*found;
}

static ValueRange carriedInto(Block *block) {
  return block->getArguments().drop_front(
      isa<scf::ForOp>(block->getParentOp()) ? 1 : 0);
}

static ValueRange carriedOutOf(Block *block) {
  Operation *exit = block->getTerminator();
  return exit->getOperands().drop_front(isa<scf::ConditionOp>(exit) ? 1 : 0);
}

/// The writer in the forward block that `block` reverses, or null.
Operation *Preaccumulation::writerOf(Block *block) const {
  Operation *reader = findSiteOp(block);
  return reader ? writers.lookup(siteOf(reader)) : nullptr;
}

Value Preaccumulation::savedValue(Value restored) const {
  Operation *reader = restored.getDefiningOp();
  if (!reader || !siteOf(reader))
    return {};
  return writers.lookup(siteOf(reader))
      ->getOperands()
      .take_back(
          reader->getNumResults())[cast<OpResult>(restored).getResultNumber()];
}

bool Preaccumulation::findStages() {
  for (Region &region : reverse->getRegions()) {
    Operation *writer = writerOf(&region.front());
    if (!writer)
      return false;
    forward = writer->getParentOp();
    stages.push_back({writer->getBlock(), &region.front(), nullptr, {}, {}});
  }
  auto counted = dyn_cast<scf::ForOp>(forward);
  return forward->getName() == reverse->getName() &&
         !forward->hasAttr(separableAttrName) &&
         !(counted && constantSize(counted.getUpperBound()) < shortLoop);
}

bool Preaccumulation::hasScalarAdjoints() {
  seeds = adjointsOf(cast<LoopLikeOpInterface>(reverse).getInits());
  results = adjointsOf(reverse->getResults());
  if (seeds.empty() || std::max(seeds.size(), results.size()) > maxEntries)
    return false;
  type = seeds.front().value.getType();
  auto fits = [&](Adjoint adjoint) { return adjoint.value.getType() == type; };
  auto isOnlyGuard = [](Adjoint result) {
    return result.value.use_empty() && !result.guard.use_empty();
  };
  return isa<FloatType>(type) && llvm::all_of(seeds, fits) &&
         llvm::all_of(results, fits) && llvm::none_of(results, isOnlyGuard) &&
         reverse->getResults().drop_front(2 * results.size()).use_empty();
}

bool Preaccumulation::onlyComputes() const {
  auto check = [&](Operation *op) {
    if (op == reverse || siteOf(op) || op->hasTrait<OpTrait::IsTerminator>())
      return WalkResult::advance();
    if (op->getNumRegions() != 0)
      return WalkResult(success(isa<scf::IfOp>(op)));
    if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      return WalkResult::interrupt();
    return WalkResult(
        success(isPure(op) || describe(op, sweeps.symbols).isPure()));
  };
  return !reverse->walk<WalkOrder::PreOrder>(check).wasInterrupted();
}

/// Whether the reverse loop uses anything that it cannot cheaply compute.
bool Preaccumulation::needsTape() const {
  llvm::SetVector<Value> needed;
  reverse->walk([&](Operation *op) {
    if (!siteOf(op))
      return;
    for (Value restored : op->getResults())
      if (!restored.use_empty() && !isa<TapeType>(restored.getType()))
        needed.insert(savedValue(restored));
  });
  auto counted = dyn_cast<scf::ForOp>(forward);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (!forward->isAncestor(value.getParentBlock()->getParentOp()) ||
        (counted && value == counted.getInductionVar()))
      continue;
    std::optional<int64_t> cost = repeatCost(value, sweeps.symbols);
    if (!cost || *cost > savingCost(value.getType()))
      return true;
    needed.insert_range(value.getDefiningOp()->getOperands());
  }
  return false;
}

bool Preaccumulation::findMatrices() {
  for (unsigned index : llvm::seq<unsigned>(seeds.size()))
    sums.insert(index);
  for (Stage &stage : stages) {
    stage.code = std::make_unique<Block>();
    Emitter b(forward->getLoc(), forward->getContext());
    b.setInsertionPointToEnd(stage.code.get());
    FailureOr<Matrix> matrix =
        emitJacobian(b, *stage.reverse, adjointsOf(carriedInto(stage.reverse)),
                     adjointsOf(carriedOutOf(stage.reverse)));
    if (failed(matrix))
      return false;
    stage.matrix = std::move(*matrix);
    for (auto [at, entry] : stage.matrix)
      if (at.first != at.second || !entry.isOne())
        sums.erase(at.second);
    for (unsigned index : llvm::seq<unsigned>(seeds.size()))
      if (!stage.matrix.count({index, index}))
        sums.erase(index);
  }
  return true;
}

/// Whether the matrices need only what the forward loop has, as they do unless
/// the sweeps were edited.
bool Preaccumulation::canMoveForward() const {
  llvm::SetVector<Value> needed;
  for (const Stage &stage : stages) {
    for (Operation &op : *stage.code)
      needed.insert_range(op.getOperands());
    for (auto [at, entry] : stage.matrix)
      for (Value value : {entry.rest, entry.guard})
        if (value)
          needed.insert(value);
  }
  DominanceInfo dominance;
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (Value saved = savedValue(needed[next])) {
      if (!forward->isAncestor(saved.getParentBlock()->getParentOp()) &&
          !dominance.properlyDominates(saved, forward))
        return false;
    } else if (op && op->getNumRegions() == 0) {
      needed.insert_range(op->getOperands());
    } else {
      return false;
    }
  }
  return true;
}

/// Only the rows of the results that are used.
Matrix Preaccumulation::identity() const {
  Matrix matrix;
  for (auto [row, result] : llvm::enumerate(results))
    if (!result.value.use_empty())
      matrix[Position(row, row)] = Entry::one();
  return matrix;
}

void Preaccumulation::findPatterns() {
  SmallVector<std::pair<size_t, Position>> pending;
  for (auto [at, one] : identity())
    for (size_t stage : llvm::seq(sums.count(at.first) ? stages.size() : 1))
      pending.push_back({stage, at});
  while (!pending.empty()) {
    auto [index, at] = pending.pop_back_val();
    Stage &stage = stages[index];
    if (!sums.count(at.second) && !stage.pattern.insert(at).second)
      continue;
    for (auto [factor, entry] : stage.matrix)
      if (factor.first == at.second && !sums.count(factor.second))
        pending.push_back(
            {(index + 1) % stages.size(), {at.first, factor.second}});
  }
}

static size_t countFloatOps(Block &block) {
  size_t count = 0;
  block.walk([&](Operation *op) {
    count +=
        isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(op);
  });
  return count;
}

/// Twice the arithmetic of the reverse loop is allowed: it no longer waits for
/// the primal recurrence to end, but runs beside it.
bool Preaccumulation::pays() const {
  std::set<unsigned> carried;
  size_t cost = 0, saved = 0;
  for (const Stage &stage : stages) {
    if (stage.pattern.size() > maxEntries)
      return false;
    cost += countFloatOps(*stage.code);
    saved += 2 * countFloatOps(*stage.reverse);
    for (Position at : stage.pattern) {
      carried.insert(at.second);
      cost += llvm::count_if(stage.matrix, [&](const auto &factor) {
        return factor.first.first == at.second && !factor.second.isOne();
      });
    }
  }
  size_t width = std::min(carried.size(), seeds.size() - sums.size());
  return width <= maxCarried && cost <= saved + savingOps * width;
}

bool Preaccumulation::analyze() {
  if (!hasScalarAdjoints() || !onlyComputes() || !findStages() ||
      !needsTape() || !findMatrices() || !canMoveForward())
    return false;
  findPatterns();
  return pays();
}

Matrix Preaccumulation::bind(const std::set<Position> &pattern,
                             ValueRange flat) const {
  Matrix matrix;
  for (auto [at, one] : identity())
    if (sums.count(at.first))
      matrix[at] = one;
  for (auto [index, at] : llvm::enumerate(pattern))
    matrix[at] = {false, flat[2 * index], flat[2 * index + 1]};
  return matrix;
}

SmallVector<Value> Preaccumulation::flatten(Emitter &b,
                                            const std::set<Position> &pattern,
                                            const Matrix &matrix) const {
  EntryMath math{b, type};
  SmallVector<Value> flat;
  for (Position at : pattern) {
    auto found = matrix.find(at);
    Entry entry = found == matrix.end() ? Entry() : found->second;
    flat.append({math.valueOf(entry), math.guardOf(entry)});
  }
  return flat;
}

/// Computes `value`, which depends on no adjoint, at the end of the forward
/// `block`.
Value Preaccumulation::moveForward(Value value, Block *block) {
  if (Value saved = savedValue(value))
    return saved;
  if (Value known = moved.lookup({value, block}))
    return known;
  Operation *op = value.getDefiningOp();
  IRMapping mapping;
  for (Value operand : op->getOperands())
    mapping.map(operand, moveForward(operand, block));
  OpBuilder(block->getTerminator()).clone(*op, mapping);
  return moved[{value, block}] = mapping.lookup(value);
}

/// Has `branch` yield its values that are used after it, or else zero.
static void yieldEscapingValues(scf::IfOp branch) {
  auto escapes = [&](OpOperand &use) {
    return !branch->isAncestor(use.getOwner());
  };
  SmallVector<Value> values;
  for (Region &region : branch->getRegions())
    for (Operation &op : region.getOps())
      for (Value value : op.getResults())
        if (llvm::any_of(value.getUses(), escapes))
          values.push_back(value);
  if (values.empty())
    return;
  for (Region &region : branch->getRegions()) {
    Operation *yield = region.front().getTerminator();
    Emitter b(yield->getLoc(), yield);
    for (Value value : values)
      yield->insertOperands(yield->getNumOperands(),
                            value.getParentRegion() == &region
                                ? value
                                : emitZero(b, value.getType()));
  }
  Operation *wider = addResults(branch, ValueRange(values).getTypes());
  for (auto [value, result] :
       llvm::zip(values, wider->getResults().take_back(values.size())))
    value.replaceUsesWithIf(result, [&](OpOperand &use) {
      return !wider->isAncestor(use.getOwner());
    });
}

void Preaccumulation::emitStage(size_t index) {
  Stage &stage = stages[index];
  SmallVector<Value> flat;
  for (size_t count = stage.pattern.size(); count > 0; --count)
    for (Type part : {type, Type(IntegerType::get(type.getContext(), 1))})
      flat.push_back(stage.forward->addArgument(part, forward->getLoc()));
  Operation *exit = stage.forward->getTerminator();
  Emitter b(forward->getLoc(), forward->getContext());
  b.setInsertionPointToEnd(stage.code.get());
  EntryMath math{b, type};
  Matrix product;
  for (auto [at, earlier] : bind(stage.pattern, flat))
    for (auto [factor, later] : stage.matrix)
      if (factor.first == at.second) {
        Entry &total = product[{at.first, factor.second}];
        total = math.add(total, math.chain(earlier, later));
      }
  exit->insertOperands(exit->getNumOperands(),
                       flatten(b, patternAfter(index), product));

  auto useForward = [&](Operation &op) {
    for (OpOperand &use : op.getOpOperands()) {
      Block *home = use.get().getParentBlock();
      if (!home->getParent() ||
          !sweeps.reverse->isAncestor(home->getParentOp()))
        continue;
      bool isInside = reverse->isAncestor(home->getParentOp());
      Operation *writer = isInside ? writerOf(home) : nullptr;
      use.set(
          moveForward(use.get(), writer ? writer->getBlock() : stage.forward));
    }
  };
  llvm::for_each(*stage.code, useForward);
  useForward(*exit);
  stage.forward->getOperations().splice(exit->getIterator(),
                                        stage.code->getOperations());
  stage.forward->walk(yieldEscapingValues);
}

/// Replaces the results of the reverse loop by `product` times its seeds.
void Preaccumulation::apply(ValueRange product,
                            SmallVectorImpl<Application> &applications) {
  Record record(writerOf(reverse->getBlock()), findSiteOp(reverse->getBlock()));
  auto restored = llvm::map_to_vector(
      product, [&](Value value) { return record.restore(value); });
  Emitter b(reverse->getLoc(), reverse);
  EntryMath math{b, type};
  SmallVector<Entry> totals(results.size());
  for (auto [at, entry] : bind(patternAfter(0), restored)) {
    auto [seed, guard] = seeds[at.second];
    if (seed.getDefiningOp<ub::PoisonOp>())
      continue;
    Entry term = math.chain(
        entry,
        {false, seed, guard.getDefiningOp<ub::PoisonOp>() ? Value() : guard});
    if (term && !entry.isOne())
      applications.push_back({term.rest, seed});
    totals[at.first] = math.add(totals[at.first], term);
  }
  for (auto [result, total] : llvm::zip(results, totals)) {
    result.value.replaceAllUsesWith(math.valueOf(total));
    result.guard.replaceAllUsesWith(math.guardOf(total));
  }
  record.commit();
}

void Preaccumulation::rewrite(SmallVectorImpl<Application> &applications) {
  Emitter b(forward->getLoc(), forward);
  forward->insertOperands(forward->getNumOperands(),
                          flatten(b, stages.front().pattern, identity()));
  for (size_t index : llvm::seq(stages.size()))
    emitStage(index);
  size_t count = forward->getNumResults();
  forward = addResults(forward,
                       carriedOutOf(stages.front().forward).drop_front(count));
  remarkOnFusion(forward, "preaccumulated: it carries its own derivatives, "
                          "and needs no tape");

  llvm::erase_if(applications, [&](const Application &application) {
    return reverse->isAncestor(application.term.getDefiningOp());
  });
  apply(forward->getResults().drop_front(count), applications);
  reverse->erase();
  forward->walk([](Operation *op) {
    if (siteOf(op))
      eraseWriter(op);
  });
}

/// The product may have overflowed where a reverse loop would have passed a
/// zero along. This comes last, as it is not linear for a loop around it.
static void keepZero(Application application) {
  auto [term, seed] = application;
  auto uses = llvm::to_vector(llvm::make_pointer_range(term.getUses()));
  Emitter b(term.getLoc(), term.getContext());
  b.setInsertionPointAfterValue(term);
  Value zero = emitZero(b, term.getType());
  Value isSeeded =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, seed, zero);
  Value isNumber =
      arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, term, term);
  Value kept = arith::SelectOp::create(
      b, arith::OrIOp::create(b, isSeeded, isNumber), term, zero);
  for (OpOperand *use : uses)
    use->set(kept);
}

/// Adjoints would then raise flags, or round, where the program can tell.
static bool usesFloatEnvironment(const SweepPair &sweeps) {
  Builder b(sweeps.forward->getContext());
  return llvm::any_of(floatEnvironmentFunctions, [&](StringRef name) {
    return sweeps.symbols.lookupNearestSymbolFrom(sweeps.forward,
                                                  b.getStringAttr(name));
  });
}

void autodiff::preaccumulateLoops(const SweepPair &sweeps) {
  if (usesFloatEnvironment(sweeps))
    return;
  DenseMap<Attribute, Operation *> writers;
  sweeps.forward->walk([&](Operation *op) {
    if (siteOf(op))
      writers[siteOf(op)] = op;
  });
  SmallVector<Application> applications;
  sweeps.reverse->walk([&](Operation *op) {
    if (!isa<scf::ForOp, scf::WhileOp>(op))
      return;
    Preaccumulation loop(sweeps, writers, op);
    if (loop.analyze())
      loop.rewrite(applications);
  });
  llvm::for_each(applications, keepZero);
  if (!applications.empty())
    removeDeadCode(sweeps.reverse, sweeps.symbols);
}
