// Compares the ranges of memory that the accesses of a loop cover.

#include "Facts.h"

#include "../LinearForm.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

namespace {
/// From `begin` up to `end`: bytes of address space, or indices of a memref.
struct Interval {
  LinearForm begin, end;
};

/// One interval for a pointer, or one for each dimension of `memref`.
struct Box {
  Value memref;
  SmallVector<Interval, 1> sides;
};

/// Whether values and stores are the same each time that a block runs.
class Invariance {
public:
  Invariance(const Facts &facts, LoopLikeOpInterface loop,
             const Footprint &footprint, Block *scope)
      : facts(facts), loop(loop), footprint(footprint), scope(scope) {}

  bool holdsFor(Value value, unsigned depth = 0);
  /// The condition of the branch `ignored` does not count.
  bool holdsFor(const ShadowAccess &write, Operation *ignored = nullptr);

private:
  bool holdsForAll(ValueRange values, unsigned depth);
  bool isRepeatable(Operation *op) const;

  const Facts &facts;
  LoopLikeOpInterface loop;
  const Footprint &footprint;
  Block *scope;
  DenseMap<Value, bool> known;
};
} // namespace

/// The ops around `op` that lie in `scope`, from the inside out.
static SmallVector<Operation *> nestOf(Operation *op, Block *scope) {
  SmallVector<Operation *> nest;
  for (; op->getBlock() != scope; op = op->getParentOp())
    nest.push_back(op->getParentOp());
  return nest;
}

/// The conditions that hold wherever `op` runs. A loop that may be skipped has
/// a bound like `n > 0 ? n : 0`.
static Truths truthsAt(Operation *op) {
  Truths truths;
  for (; op->getParentOp(); op = op->getParentOp()) {
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp()))
      truths[branch.getCondition()] = op->getBlock() == branch.thenBlock();
    auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
    if (!loop || !isZeroInteger(loop.getLowerBound()))
      continue;
    auto bound = loop.getUpperBound().getDefiningOp<SelectLikeOpInterface>();
    if (bound && (isZeroInteger(bound.getFalseValue()) ||
                  isZeroInteger(bound.getTrueValue())))
      truths[bound.getCondition()] = isZeroInteger(bound.getFalseValue());
  }
  return truths;
}

/// What one execution of `access` covers.
static std::optional<Box> boxOf(const Program &program,
                                const ShadowAccess &access,
                                const Truths &truths) {
  const Behavior &behavior = program.behavior(access.op);
  bool isScalar = behavior.kind == Kind::Load || behavior.kind == Kind::Store;
  auto intervalOf = [&](Value start, int64_t size) {
    Interval interval{{program, start, truths}, {program, start, truths}};
    interval.end.constant += size;
    return interval;
  };
  if (auto type = dyn_cast<MemRefType>(access.address.getType())) {
    if (!isScalar || !type.getLayout().isIdentity() ||
        behavior.value.getType() != type.getElementType())
      return std::nullopt;
    Box box{access.address, {}};
    for (Value index : behavior.indices)
      box.sides.push_back(intervalOf(index, 1));
    return box;
  }
  if (isScalar)
    return Box{{},
               {intervalOf(access.address, sizeOf(behavior.value.getType()))}};
  if (behavior.kind != Kind::Copy && behavior.kind != Kind::Fill)
    return std::nullopt;
  Interval interval = intervalOf(access.address, 0);
  interval.end.add(LinearForm(program, behavior.size, truths));
  return Box{{}, {interval}};
}

/// Replaces the counter of `loop` by what makes `form` greatest, or least.
static void takeExtreme(const Program &program, LinearForm &form,
                        scf::ForOp loop, bool greatest, const Truths &truths) {
  int64_t factor = form.factors.lookup(loop.getInductionVar());
  form.factors.erase(loop.getInductionVar());
  bool isLast = (factor > 0) == greatest;
  LinearForm bound(
      program, isLast ? loop.getUpperBound() : loop.getLowerBound(), truths);
  bound.constant -= isLast;
  form.add(bound, factor);
}

static void widen(const Program &program, Box &box, scf::ForOp loop,
                  const Truths &truths) {
  for (Interval &side : box.sides) {
    takeExtreme(program, side.begin, loop, /*greatest=*/false, truths);
    takeExtreme(program, side.end, loop, /*greatest=*/true, truths);
  }
}

/// All that `access` may cover while `scope` runs once.
static std::optional<Box> outerBox(const Program &program,
                                   const ShadowAccess &access, Block *scope,
                                   const Truths &truths) {
  std::optional<Box> box = boxOf(program, access, truths);
  for (Operation *around : nestOf(access.op, scope))
    if (auto loop = dyn_cast<scf::ForOp>(around); loop && box)
      widen(program, *box, loop, truths);
  return box;
}

/// Whether nothing in `form` but the counter changes as `loop` runs.
static bool followsCounter(const LinearForm &form, scf::ForOp loop) {
  return llvm::all_of(llvm::make_first_range(form.factors), [&](Value value) {
    return value == loop.getInductionVar() ||
           loop.isDefinedOutsideOfLoop(value);
  });
}

/// Whether the iterations of `loop` put copies of `box` side by side.
static bool tiles(const Box &box, scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  auto moving = llvm::filter_to_vector(box.sides, [&](const Interval &side) {
    return side.begin.factors.contains(counter) ||
           side.end.factors.contains(counter);
  });
  auto isSteady = [&](const Interval &side) {
    return followsCounter(side.begin, loop) && followsCounter(side.end, loop);
  };
  return (!box.memref || loop.isDefinedOutsideOfLoop(box.memref)) &&
         isOneInteger(loop.getStep()) && llvm::all_of(box.sides, isSteady) &&
         moving.size() == 1 &&
         moving[0].end.distanceFrom(moving[0].begin) ==
             std::abs(moving[0].begin.factors.lookup(counter));
}

/// Those of `truths` that hold each time `op` runs in `scope`. A condition that
/// a loop computes is known for one iteration only.
static Truths steadyTruths(Truths truths, Operation *op, Block *scope) {
  for (Operation *around : nestOf(op, scope))
    if (auto loop = dyn_cast<scf::ForOp>(around))
      for (Value condition : llvm::to_vector(llvm::make_first_range(truths)))
        if (!loop.isDefinedOutsideOfLoop(condition))
          truths.erase(condition);
  return truths;
}

/// All that `write` surely covers while `scope` runs once.
static std::optional<Box> innerBox(const Program &program,
                                   const ShadowAccess &write, Block *scope,
                                   const Truths &truths) {
  std::optional<Box> box = boxOf(program, write, truths);
  for (Operation *around : nestOf(write.op, scope)) {
    auto loop = dyn_cast<scf::ForOp>(around);
    auto branch = dyn_cast<scf::IfOp>(around);
    if (box && loop && tiles(*box, loop))
      widen(program, *box, loop, truths);
    else if (!branch || !truths.contains(branch.getCondition()) ||
             truths.lookup(branch.getCondition()) !=
                 branch.getThenRegion().isAncestor(write.op->getParentRegion()))
      return std::nullopt;
  }
  return box;
}

static bool contains(const Box &outer, const Box &inner) {
  return outer.memref == inner.memref &&
         llvm::all_of(llvm::zip(outer.sides, inner.sides), [](auto sides) {
           auto [big, small] = sides;
           return small.begin.distanceFrom(big.begin).value_or(-1) >= 0 &&
                  big.end.distanceFrom(small.end).value_or(-1) >= 0;
         });
}

/// Whether `loop` moves the union of `sides` past itself in each iteration.
static bool movesOn(scf::ForOp loop, ArrayRef<Interval> sides) {
  const LinearForm &origin = sides.front().begin;
  int64_t least = 0, most = 0;
  for (const Interval &side : sides) {
    std::optional<int64_t> begin = side.begin.distanceFrom(origin),
                           end = side.end.distanceFrom(origin);
    if (!begin || !end || !isSmall(*begin) || !isSmall(*end))
      return false;
    least = std::min(least, *begin);
    most = std::max(most, *end);
  }
  int64_t step = getConstantIntValue(loop.getStep()).value_or(0);
  int64_t factor = origin.factors.lookup(loop.getInductionVar());
  return isSmall(step) && isSmall(factor) &&
         most - least <= std::abs(step * factor) &&
         followsCounter(origin, loop);
}

static bool areInside(Operation *loop, ArrayRef<ShadowAccess> accesses) {
  return llvm::all_of(accesses, [&](const ShadowAccess &each) {
    return loop->isAncestor(each.op);
  });
}

bool autodiff::areSplit(const Facts &facts, scf::ForOp loop,
                        ArrayRef<ShadowAccess> accesses) {
  if (!areInside(loop, accesses))
    return false;
  SmallVector<Box> boxes;
  for (const ShadowAccess &access : accesses) {
    std::optional<Box> box =
        outerBox(facts.program, access, loop.getBody(), Truths());
    if (!box || (box->memref && !loop.isDefinedOutsideOfLoop(box->memref)) ||
        (!boxes.empty() && box->memref != boxes.front().memref))
      return false;
    boxes.push_back(*box);
  }
  return llvm::any_of(llvm::seq(boxes.front().sides.size()), [&](size_t side) {
    return movesOn(loop, llvm::map_to_vector(boxes, [&](const Box &box) {
                     return box.sides[side];
                   }));
  });
}

bool Invariance::isRepeatable(Operation *op) const {
  const Behavior &behavior = facts.program.behavior(op);
  if (behavior.kind != Kind::Load)
    return behavior.isPure();
  return !behavior.isVolatile && !footprint.mayLeave &&
         llvm::none_of(facts.areasOf(behavior.address), [&](ObjectId area) {
           return footprint.writes.contains(area);
         });
}

bool Invariance::holdsForAll(ValueRange values, unsigned depth) {
  return llvm::all_of(values,
                      [&](Value value) { return holdsFor(value, depth + 1); });
}

bool Invariance::holdsFor(Value value, unsigned depth) {
  constexpr unsigned maxDepth = 32;
  if (loop.isDefinedOutsideOfLoop(value))
    return true;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  bool holds = false;
  if (Operation *op = value.getDefiningOp())
    holds = depth < maxDepth && isRepeatable(op) &&
            holdsForAll(op->getOperands(), depth);
  else if (scf::ForOp inner = scf::getForInductionVarOwner(value))
    // Its bounds are checked with the store that is in it.
    holds = scope->findAncestorOpInBlock(*inner) != nullptr;
  return known[value] = holds;
}

bool Invariance::holdsFor(const ShadowAccess &write, Operation *ignored) {
  const Behavior &behavior = facts.program.behavior(write.op);
  auto runsAlike = [&](Operation *around) {
    if (auto inner = dyn_cast<scf::ForOp>(around))
      return holdsForAll(
          {inner.getLowerBound(), inner.getUpperBound(), inner.getStep()}, 0);
    return around == ignored ||
           (isa<scf::IfOp>(around) && holdsFor(around->getOperand(0)));
  };
  return behavior.kind != Kind::Arrays && holdsFor(write.address) &&
         holdsForAll(behavior.indices, 0) &&
         (!behavior.size || holdsFor(behavior.size)) &&
         llvm::all_of(nestOf(write.op, scope), runsAlike);
}

/// The innermost block that holds all of `accesses`.
static Block *commonBlock(ArrayRef<ShadowAccess> accesses) {
  Block *block = accesses.front().op->getBlock();
  for (const ShadowAccess &access : accesses)
    while (!block->findAncestorOpInBlock(*access.op))
      block = block->getParentOp()->getBlock();
  return block;
}

/// Whether a loop in `scope` holds both.
static bool shareLoop(const ShadowAccess &a, const ShadowAccess &b,
                      Block *scope) {
  return llvm::any_of(nestOf(a.op, scope), [&](Operation *around) {
    return !isa<scf::IfOp>(around) && around->isAncestor(b.op);
  });
}

bool autodiff::isCovered(const Program &program, const ShadowAccess &write,
                         ArrayRef<ShadowAccess> first, Block *scope) {
  Truths truths = truthsAt(write.op);
  std::optional<Box> written = outerBox(program, write, scope, truths);
  return written && llvm::any_of(first, [&](const ShadowAccess &other) {
           std::optional<Box> defined = innerBox(
               program, other, scope, steadyTruths(truths, other.op, scope));
           return defined && contains(*defined, *written);
         });
}

/// The branch around `store` if its other side stores to the same place, as
/// where a tile is padded with zeros. Or else null.
static Operation *findTwinBranch(const Program &program, Operation *store) {
  const Behavior &own = program.behavior(store);
  auto branch = dyn_cast<scf::IfOp>(store->getParentOp());
  if (!branch || own.kind != Kind::Store)
    return nullptr;
  auto isTwin = [&](Operation &op) {
    const Behavior &other = program.behavior(&op);
    return other.kind == Kind::Store && other.address == own.address &&
           other.indices == own.indices && other.isExact && own.isExact &&
           other.value.getType() == own.value.getType();
  };
  bool hasTwin = llvm::all_of(branch->getRegions(), [&](Region &side) {
    return llvm::any_of(side.getOps(), isTwin);
  });
  return hasTwin ? branch : nullptr;
}

bool autodiff::isRewritten(const Facts &facts, LoopLikeOpInterface loop,
                           const Footprint &footprint,
                           const ShadowAccess &write) {
  return facts.program.behavior(write.op).isExact &&
         Invariance(facts, loop, footprint, bodyOf(loop))
             .holdsFor(write, findTwinBranch(facts.program, write.op));
}

// Some block must start by writing the same places each time, and then write
// no others. Whatever else it reads, the loop never changes.
bool autodiff::useScratch(const Facts &facts, LoopLikeOpInterface loop,
                          const Footprint &footprint,
                          ArrayRef<ShadowAccess> accesses) {
  constexpr size_t maxAccesses = 256;
  if (accesses.size() > maxAccesses || !areInside(loop, accesses))
    return false;
  Block *scope = commonBlock(accesses);
  const ShadowAccess *read = llvm::find_if(
      accesses, [](const ShadowAccess &each) { return !each.isWrite; });
  Invariance invariance(facts, loop, footprint, scope);
  ArrayRef<ShadowAccess> first =
      accesses.take_while([&](const ShadowAccess &access) {
        return access.isWrite && invariance.holdsFor(access) &&
               (read == accesses.end() || !shareLoop(access, *read, scope));
      });
  return llvm::all_of(llvm::enumerate(accesses), [&](auto entry) {
    const ShadowAccess &access = entry.value();
    return !access.isWrite ||
           (!facts.activity.outlivesRequest(access.address) &&
            (entry.index() < first.size() ||
             isCovered(facts.program, access, first, scope)));
  });
}
