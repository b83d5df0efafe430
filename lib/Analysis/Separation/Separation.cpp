// Chooses the loops.

#include "Tail.h"

#include "../Barriers.h"
#include "EnzymeMLIR/Analysis/Overwrites.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

#include <map>

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The search visits at most this many ops for each one of the request, which
/// keeps it linear.
static constexpr size_t visitsPerOp = 8;

static constexpr Obstacle tooLarge{"the function is too large to search"};

namespace {
using Orders = DenseMap<Block *, SmallVector<Operation *>>;

struct Search {
  Search(const Facts &facts, size_t budget) : facts(facts), budget(budget) {}

  /// Chooses `loop` too, if it is separable.
  bool separate(scf::ForOp loop);
  std::optional<Obstacle> findObstacle(scf::ForOp loop, Orders &changed);

  /// `root` is the loop, or a branch around it.
  std::optional<Obstacle> orderAround(Operation *root, Orders &changed);

  /// Tries the loops of `scope` that need fusion, from the last to the first.
  void separateAll(Operation *scope, const Overwrites &overwrites);

  bool afford(size_t visits);

  const Facts &facts;
  size_t budget;
  SmallVector<Operation *> chosen;
  Orders orders;
  DenseMap<Operation *, Obstacle> obstacles;
};
} // namespace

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

/// The counted loops in `scope` that have at most `scf.if` around them there.
static SmallVector<scf::ForOp> findOutermost(Operation *scope) {
  SmallVector<scf::ForOp> loops;
  scope->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      loops.push_back(loop);
    return isa<scf::IfOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return loops;
}

/// Those of the entry that do any such work. The heaviest comes first.
static SmallVector<scf::ForOp> findCandidates(const Facts &facts) {
  if (!facts.program.runsOnce(facts.program.entry()))
    return {};
  std::multimap<uint64_t, scf::ForOp, std::greater<>> byWeight;
  for (scf::ForOp loop : findOutermost(facts.program.entry()))
    if (uint64_t weight = weightOf(facts, loop))
      byWeight.emplace(weight, loop);
  return llvm::to_vector(llvm::make_second_range(byWeight));
}

bool Search::afford(size_t visits) {
  budget -= std::min(budget, visits);
  return budget > 0;
}

std::optional<Obstacle> Search::orderAround(Operation *root, Orders &changed) {
  Block *block = root->getBlock();
  SmallVector<Operation *> before = orders.lookup(block);
  if (before.empty())
    llvm::append_range(before,
                       llvm::make_pointer_range(block->without_terminator()));
  Operation **place = llvm::find(before, root);
  SmallVector<Operation *> ops = facts.opsUnder(root);
  Tail tail(facts, root, footprintOfLoop(facts, root));
  for (Operation *op : llvm::make_range(place + 1, before.end())) {
    if (!afford(ops.size()))
      return tooLarge;
    ops = facts.opsUnder(op);
    bool isFused = llvm::any_of(
        chosen, [&](Operation *loop) { return op->isAncestor(loop); });
    if (std::optional<Obstacle> obstacle =
            isFused ? tail.addFused(op, ops) : tail.add(op, ops))
      return obstacle;
  }
  SmallVector<Operation *> &order = changed[block];
  order.assign(before.begin(), place);
  llvm::append_range(order, tail.early);
  llvm::append_range(order, tail.late);
  return std::nullopt;
}

std::optional<Obstacle> Search::findObstacle(scf::ForOp loop, Orders &changed) {
  if (!afford(facts.program.ops().size()))
    return tooLarge;
  std::optional<Obstacle> obstacle = findTie(facts, loop);
  for (Operation *op = loop; !obstacle && (op == loop || isa<scf::IfOp>(op));
       op = op->getParentOp())
    obstacle = orderAround(op, changed);
  return obstacle;
}

bool Search::separate(scf::ForOp loop) {
  Orders changed;
  if (std::optional<Obstacle> obstacle = findObstacle(loop, changed)) {
    obstacles[loop] = *obstacle;
    return false;
  }
  for (auto &[block, order] : changed)
    orders[block] = std::move(order);
  chosen.push_back(loop);
  return true;
}

/// Whether `loop` may be long, and read what the reverse sweep finds no more.
static bool needsFusion(const Facts &facts, scf::ForOp loop,
                        const Overwrites &overwrites) {
  constexpr int64_t shortCount = 64;
  auto isLost = [&](Operation *op) {
    const Behavior &behavior = facts.program.behavior(op);
    return behavior.kind == Kind::Load && !overwrites.isStable(op) &&
           !isOnlyAddedTo(facts, behavior.value);
  };
  auto isLong = [](Operation *op) {
    auto counted = dyn_cast<scf::ForOp>(op);
    return counted && constantSize(counted.getUpperBound()) > shortCount;
  };
  SmallVector<Operation *> ops = facts.opsUnder(loop);
  return llvm::any_of(ops, isLong) && llvm::any_of(ops, isLost);
}

void Search::separateAll(Operation *scope, const Overwrites &overwrites) {
  SmallVector<scf::ForOp> loops = findOutermost(scope);
  for (scf::ForOp loop : llvm::reverse(loops))
    if (weightOf(facts, loop) != 0 && needsFusion(facts, loop, overwrites) &&
        separate(loop) && barriersUnder(loop, facts.program).empty())
      separateAll(loop, overwrites);
}

Separation::Separation(Operation *request, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()) {
  Facts facts{program, analyses.getAnalysis<PointsTo>(),
              analyses.getAnalysis<TypeTrees>(),
              analyses.getAnalysis<ActivityAnalysis>()};
  SmallVector<scf::ForOp> candidates = findCandidates(facts);
  // Adjoints would raise flags that the program tests, and ops would change
  // their rounding as they move.
  if (Operation *environment = facts.findFloatEnvironmentCall()) {
    for (scf::ForOp each : candidates)
      obstacles[each] = {"the floating-point environment is used", environment};
    return;
  }
  Search search(facts,
                visitsPerOp * std::max<size_t>(program.ops().size(), 10000));
  if (!candidates.empty() && isOnDevice(request))
    search.separateAll(program.entry(), analyses.getAnalysis<Overwrites>());
  for (scf::ForOp each : candidates)
    if (search.chosen.empty())
      search.separate(each);
  chosen = std::move(search.chosen);
  orders = std::move(search.orders);
  obstacles = std::move(search.obstacles);
  repeatable = loop() && canRunTwice(facts, cast<scf::ForOp>(loop()));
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
  if (loop())
    return {"a request fuses only one loop, the one", loop()};
  return {"it computes no derivative"};
}
