// Chooses the loop, and orders the code that follows it.

#include "Facts.h"

#include "EnzymeMLIR/Analysis/Traps.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <map>

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The search visits at most this many ops for each one of the request, which
/// keeps it linear.
static constexpr size_t visitsPerOp = 8;

static constexpr Obstacle tooLarge{"the function is too large to search"};

namespace {
/// Splits the ops that follow a loop, or a branch around it, into those that
/// can go before it, and the rest.
class Tail {
public:
  Tail(const Facts &facts, Operation *loop, Footprint footprint)
      : facts(facts), delayed(std::move(footprint)) {
    late.insert(loop);
  }

  /// Takes the next op, which does `ops`.
  std::optional<Obstacle> add(Operation *root, ArrayRef<Operation *> ops);

  SmallVector<Operation *> early;
  /// Starts with the loop.
  llvm::SetVector<Operation *> late;

private:
  bool usesLateValue(Operation *root) const;
  bool mustWait(Operation *root, const Footprint &footprint) const;
  bool needsItsCheck(Operation *op) const;
  bool needsItsRounding(Operation *op) const;
  bool reversesEarly(Operation *op) const;
  bool reversesEarlyOnDevice(Operation *op) const;

  const Facts &facts;
  Footprint delayed;
};

struct Search {
  Search(const Facts &facts, size_t budget) : facts(facts), budget(budget) {}

  /// Fills `orders` if `loop` is separable.
  std::optional<Obstacle> separate(scf::ForOp loop);

  /// `root` is the loop, or a branch around it.
  std::optional<Obstacle> orderAround(Operation *root);

  bool afford(size_t visits);

  const Facts &facts;
  size_t budget;
  DenseMap<Block *, SmallVector<Operation *>> orders;
};
} // namespace

bool Tail::usesLateValue(Operation *root) const {
  return llvm::any_of(Program::inputsOf(root), [&](Value input) {
    return late.contains(input.getDefiningOp());
  });
}

bool Tail::mustWait(Operation *root, const Footprint &footprint) const {
  Kind kind = facts.program.behavior(root).kind;
  bool isHarmless = kind == Kind::Compute || isPure(root);
  return footprint.mayLeave || kind == Kind::Inactive ||
         (delayed.mayLeave && !isHarmless) ||
         footprint.conflictsWith(delayed) || usesLateValue(root);
}

/// Whether `op` may trap or never end, if it runs although the function is left
/// before it.
bool Tail::needsItsCheck(Operation *op) const {
  return delayed.mayLeave && (mayTrap(op) || isa<LoopLikeOpInterface>(op));
}

/// Whether `op` may see another rounding mode before the loop.
bool Tail::needsItsRounding(Operation *op) const {
  return delayed.isOpaque && facts.program.behavior(op).isPure() &&
         llvm::any_of(op->getOperandTypes(), holdsFloat);
}

/// Whether `use` enters its op as a term, or as a factor of a constant.
static bool isLinearIn(const Facts &facts, OpOperand &use) {
  Operation *op = use.getOwner();
  const Behavior &behavior = facts.program.behavior(op);
  unsigned position = use.getOperandNumber();
  bool isProduct = isa<arith::MulFOp, LLVM::FMulOp>(op) ||
                   (op->getNumOperands() == 3 && behavior.hasAddend(2));
  return behavior.hasAddend(position) ||
         (isProduct && !facts.activity.isActive(op->getOperand(1 - position)));
}

/// Whether no adjoint needs the float `loaded`, as in `y = a + 2 * y`.
static bool isOnlyAddedTo(const Facts &facts, Value loaded) {
  llvm::SetVector<Value> values;
  values.insert(loaded);
  // The list grows as results are found.
  for (size_t next = 0; next < values.size(); ++next) {
    for (OpOperand &use : values[next].getUses()) {
      Operation *user = use.getOwner();
      if (!facts.program.ops().contains(user) ||
          (facts.program.behavior(user).kind != Kind::Store &&
           !isLinearIn(facts, use)))
        return false;
      values.insert_range(user->getResults());
    }
  }
  return isa<FloatType>(loaded.getType());
}

/// A kernel has no other way to be rid of a long tape, so there its last loads
/// and atomic sums are looked at more closely.
bool Tail::reversesEarlyOnDevice(Operation *op) const {
  const Behavior &behavior = facts.program.behavior(op);
  if (delayed.mayLeave || !behavior.address)
    return false;
  auto isWritten = [&](ObjectId area) { return delayed.writes.contains(area); };
  return behavior.kind == Kind::Arrays ||
         llvm::none_of(facts.areasOf(behavior.address), isWritten) ||
         isOnlyAddedTo(facts, behavior.value);
}

/// Whether the adjoint of a late op may run before the op itself. After a way
/// out of the function, a shadow may not even exist.
bool Tail::reversesEarly(Operation *op) const {
  const Behavior &behavior = facts.program.behavior(op);
  if (behavior.kind == Kind::Store)
    return !facts.activity.needsShadow(behavior.address) ||
           (!delayed.mayLeave && isa<FloatType>(behavior.value.getType()) &&
            !facts.types.mayHold(behavior, holdsPointer));
  if (llvm::is_contained({Kind::Load, Kind::Arrays}, behavior.kind))
    return isOnDevice(op) && reversesEarlyOnDevice(op);
  return behavior.isPure() || llvm::is_contained({Kind::Control, Kind::Free,
                                                  Kind::Inactive, Kind::Marker},
                                                 behavior.kind);
}

std::optional<Obstacle> Tail::add(Operation *root, ArrayRef<Operation *> ops) {
  Footprint footprint = facts.footprintOf(ops);
  bool waits = mustWait(root, footprint);
  if (waits)
    delayed.add(footprint);
  // Making these late is not enough: fusion moves up, or repeats, any pure op
  // that the adjoints need and that does not use the loop's results.
  bool isMovable = !usesLateValue(root);
  for (Operation *op : ops)
    if (needsItsCheck(op) || (isMovable && needsItsRounding(op)) ||
        (waits && !reversesEarly(op)))
      return Obstacle{"its adjoints must wait for the code", op};
  if (waits)
    late.insert(root);
  else
    early.push_back(root);
  return std::nullopt;
}

/// Roughly the derivative work under `loop`.
static uint64_t weightOf(const Facts &facts, Operation *loop) {
  uint64_t weight = 0;
  loop->walk([&](Operation *op) {
    if (!facts.program.ops().contains(op))
      return;
    unsigned depth = facts.program.behavior(op).kind == Kind::Call;
    if (depth == 0 && llvm::none_of(op->getResults(), [&](Value result) {
          return facts.activity.isActive(result);
        }))
      return;
    for (; op != loop && depth < 6; op = op->getParentOp())
      depth += isa<LoopLikeOpInterface>(op->getParentOp());
    weight += uint64_t(1) << (4 * depth);
  });
  return weight;
}

/// The counted loops of the entry that do any such work, and have at most
/// `scf.if` around them. The heaviest comes first.
static SmallVector<scf::ForOp> findCandidates(const Facts &facts) {
  if (!facts.program.runsOnce(facts.program.entry()))
    return {};
  std::multimap<uint64_t, scf::ForOp, std::greater<>> byWeight;
  facts.program.entry()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (uint64_t weight = loop ? weightOf(facts, loop) : 0)
      byWeight.emplace(weight, loop);
    return isa<FunctionOpInterface, scf::IfOp>(op) ? WalkResult::advance()
                                                   : WalkResult::skip();
  });
  return llvm::to_vector(llvm::make_second_range(byWeight));
}

bool Search::afford(size_t visits) {
  budget -= std::min(budget, visits);
  return budget > 0;
}

std::optional<Obstacle> Search::orderAround(Operation *root) {
  Block *block = root->getBlock();
  SmallVector<Operation *> ops = facts.opsUnder(root);
  Tail tail(facts, root, footprintOfLoop(facts, root));
  for (Operation *op = root->getNextNode(); op != &block->back();
       op = op->getNextNode()) {
    if (!afford(ops.size()))
      return tooLarge;
    ops = facts.opsUnder(op);
    if (std::optional<Obstacle> obstacle = tail.add(op, ops))
      return obstacle;
  }
  SmallVector<Operation *> &order = orders[block];
  for (Operation &op : llvm::make_range(block->begin(), root->getIterator()))
    order.push_back(&op);
  llvm::append_range(order, tail.early);
  llvm::append_range(order, tail.late);
  return std::nullopt;
}

std::optional<Obstacle> Search::separate(scf::ForOp loop) {
  orders.clear();
  if (!afford(facts.program.ops().size()))
    return tooLarge;
  std::optional<Obstacle> obstacle = findTie(facts, loop);
  for (Operation *op = loop; !obstacle && !isa<FunctionOpInterface>(op);
       op = op->getParentOp())
    obstacle = orderAround(op);
  return obstacle;
}

Separation::Separation(Operation *, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()) {
  Facts facts{program, analyses.getAnalysis<PointsTo>(),
              analyses.getAnalysis<TypeTrees>(),
              analyses.getAnalysis<ActivityAnalysis>()};
  Search search(facts,
                visitsPerOp * std::max<size_t>(program.ops().size(), 10000));
  // Adjoints would raise flags that the program tests, and ops would change
  // their rounding as they move.
  Operation *environment = facts.findFloatEnvironmentCall();
  for (scf::ForOp loop : findCandidates(facts)) {
    if (environment) {
      obstacles[loop] = {"the floating-point environment is used", environment};
      continue;
    }
    if (std::optional<Obstacle> obstacle = search.separate(loop)) {
      obstacles[loop] = *obstacle;
      continue;
    }
    chosen = loop;
    repeatable = canRunTwice(facts, loop);
    orders = std::move(search.orders);
    return;
  }
}

/// The call that stands for `op` in the function that it was cut out of, or
/// null if it is in no part. See Note [Parts].
static Operation *callOfPart(const Program &program, Operation *op) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  ArrayRef<Operation *> calls = program.callsOf(function);
  return function->hasAttr(partAttrName) && function != program.entry() &&
                 calls.size() == 1
             ? calls.front()
             : nullptr;
}

Obstacle Separation::obstacleOf(Operation *other) const {
  if (auto found = obstacles.find(other); found != obstacles.end())
    return found->second;
  Operation *place = other;
  while (Operation *call = callOfPart(program, place)) {
    if (auto outer = call->getParentOfType<LoopLikeOpInterface>())
      return {"it is inside the loop", outer};
    place = call;
  }
  if (!isa<scf::ForOp>(other))
    return {"its number of iterations is not known when it starts"};
  if (!program.runsOnce(place->getParentOfType<FunctionOpInterface>()))
    return {"its function is recursive, or was not inlined"};
  if (place != other)
    return {"its function is so large that it was cut into parts"};
  if (auto choice = other->getParentOfType<scf::IndexSwitchOp>())
    return {"it is in the switch", choice};
  if (chosen)
    return {"a request fuses only one loop, the one", chosen};
  return {"it computes no derivative"};
}
