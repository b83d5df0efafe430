// See Note [Races].

#include "Races.h"

#include "Reductions.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The first op that passes `test`, in `loop` or in a function that it calls.
static Operation *
findOp(Operation *loop, SymbolTableCollection &symbols,
       function_ref<bool(Operation *, const Behavior &)> test) {
  llvm::SetVector<Operation *> holders;
  holders.insert(loop);
  Operation *found = nullptr;
  // The list grows as calls are found.
  for (size_t next = 0; next < holders.size() && !found; ++next) {
    Operation *holder = holders[next];
    holder->walk([&](Operation *op) {
      if (op == holder || op->hasTrait<OpTrait::IsTerminator>())
        return WalkResult::advance();
      Behavior behavior = describe(op, symbols);
      if (behavior.kind == Kind::Call)
        holders.insert(behavior.symbol);
      else if (behavior.kind != Kind::Control && test(op, behavior))
        found = op;
      return WalkResult(success(!found));
    });
  }
  return found;
}

static bool hasUnknownWrites(const Behavior &behavior) {
  return behavior.kind == Kind::Unknown &&
         (behavior.effects.writesOperands || behavior.effects.writesWorld);
}

static std::string nameOf(Operation *op) {
  auto call = dyn_cast<CallOpInterface>(op);
  auto callee =
      call ? dyn_cast_if_present<SymbolRefAttr>(call.getCallableForCallee())
           : nullptr;
  return callee ? "a call of '" + callee.getLeafReference().str() + "'"
                : "'" + op->getName().getStringRef().str() + "'";
}

StringAttr autodiff::findPrimalObstacle(Operation *loop,
                                        SymbolTableCollection &symbols) {
  // Iterations may meet through atomics and locks. Custom rules and BLAS may
  // keep scratch memory that all iterations share.
  Operation *op =
      findOp(loop, symbols, [](Operation *op, const Behavior &what) {
        return what.isVolatile || hasUnknownWrites(what) ||
               (what.kind == Kind::Unknown &&
                what.treatment == Behavior::Treatment::UseRule) ||
               (what.kind == Kind::Arrays && isa<CallOpInterface>(op));
      });
  if (!op)
    return nullptr;
  return StringAttr::get(loop->getContext(),
                         "its iterations may share memory through " +
                             nameOf(op));
}

/// Whether `op` changes state that a whole request shares.
static bool usesArena(Operation *op, const Behavior &) {
  return isa<ArenaNewOp, DeferFreeOp, PackOp, ShadowAllocOp, ShadowLookupOp,
             ShadowSpaceOp, TapeNewOp>(op);
}

static bool mayWrite(Operation *op, const Behavior &behavior) {
  if (isa<ShadowLoadOp, TapeReadOp, UnpackOp>(op) || isMemoryEffectFree(op))
    return false;
  if (behavior.kind == Kind::Inactive)
    return !behavior.written.empty();
  return !behavior.isPure() &&
         !llvm::is_contained(
             {Kind::Load, Kind::Allocate, Kind::Free, Kind::Marker},
             behavior.kind) &&
         (behavior.kind != Kind::Unknown || hasUnknownWrites(behavior));
}

/// Whether `op` writes at most the box of its value, from its indices on.
static bool writesBox(Operation *op, const Behavior &behavior) {
  if (auto transfer = dyn_cast<vector::TransferWriteOp>(op))
    return behavior.value && transfer.getPermutationMap().isMinorIdentity() &&
           !isa<VectorType>(transfer.getShapedType().getElementType());
  return behavior.value &&
         ((behavior.kind == Kind::Store && behavior.isExact) ||
          isa<vector::MaskedStoreOp, vector::StoreOp>(op));
}

/// Whether `op` clears an adjoint, as only the reverse of a store does.
static bool isClearing(Operation *op) {
  auto store = dyn_cast<ShadowStoreOp>(op);
  return store && (matchPattern(store.getValue(), m_AnyZeroFloat()) ||
                   matchPattern(store.getValue(), m_Zero()));
}

/// Whether the primal has stored to the address of `add` in the same block.
static bool followsStore(AccumulateOp add) {
  return llvm::any_of(add.getShadow().getUsers(), [&](Operation *user) {
    auto store = dyn_cast<ShadowStoreOp>(user);
    return store && isClearing(store) && store->getBlock() == add->getBlock() &&
           store.getValue().getType() == add.getValue().getType() &&
           llvm::equal(store.getIndices(), add.getIndices());
  });
}

namespace {
/// The accesses of a reverse loop that could race.
class ReverseLoop {
public:
  ReverseLoop(scf::ForOp loop, SymbolTableCollection &symbols)
      : loop(loop), symbols(symbols), ownership(loop.getInductionVar()) {}

  Verdict judge();

private:
  struct Access {
    Operation *op;
    Place place;
  };

  bool collect(Operation *op, const Behavior &behavior);
  bool isFixedSum(AccumulateOp add);
  void add(SmallVectorImpl<Access> &list, Operation *op, Value memory,
           ValueRange indices, Value value);

  scf::ForOp loop;
  SymbolTableCollection &symbols;
  Ownership ownership;
  /// The writes that may meet, the sums that leave the loop, and the accesses
  /// that no sum may be moved past.
  SmallVector<Access, 0> updates, sums, ordered;
};
} // namespace

bool ReverseLoop::isFixedSum(AccumulateOp add) {
  for (Operation *op = add->getParentOp(); op != loop; op = op->getParentOp())
    if (!isa<scf::ForOp, scf::IfOp>(op))
      return false;
  return isa<FloatType>(getElementTypeOrSelf(add.getValue())) &&
         llvm::all_of(add->getOperands().drop_front(), [&](Value operand) {
           return loop.isDefinedOutsideOfLoop(operand);
         });
}

void ReverseLoop::add(SmallVectorImpl<Access> &list, Operation *op,
                      Value memory, ValueRange indices, Value value) {
  Place place(memory, indices, value.getType(), symbols);
  Operation *source = place.array.getDefiningOp();
  bool isPrivate = source && loop->isProperAncestor(source) &&
                   describe(source, symbols).kind == Kind::Allocate;
  if (!isPrivate)
    list.push_back({op, place});
}

/// False if `op` may write, and it is not known where.
bool ReverseLoop::collect(Operation *op, const Behavior &behavior) {
  if (!loop->isAncestor(op))
    return !mayWrite(op, behavior);
  auto addTo = [&](SmallVectorImpl<Access> &list, auto access) {
    add(list, op, access.getShadow(), access.getIndices(), access.getValue());
  };
  if (auto sum = dyn_cast<AccumulateOp>(op)) {
    if (!followsStore(sum))
      addTo(isFixedSum(sum) ? sums : updates, sum);
  } else if (auto load = dyn_cast<ShadowLoadOp>(op)) {
    addTo(ordered, load);
  } else if (auto store = dyn_cast<ShadowStoreOp>(op)) {
    addTo(ordered, store);
    if (!isClearing(store))
      addTo(updates, store);
  } else if (writesBox(op, behavior)) {
    for (auto *list : {&ordered, &updates})
      add(*list, op, behavior.address, behavior.indices, behavior.value);
  } else {
    return !mayWrite(op, behavior);
  }
  return true;
}

Verdict ReverseLoop::judge() {
  if (Operation *op =
          findOp(loop, symbols, [&](Operation *op, const auto &what) {
            return !collect(op, what);
          }))
    return {loop->isAncestor(op)
                ? "it is not known which addresses " + nameOf(op) + " writes"
                : "a function that it calls writes to shadows; let that be "
                  "inlined",
            op};
  for (auto [index, a] : llvm::enumerate(updates))
    for (const Access &b : ArrayRef(updates).drop_front(index))
      if (failed(ownership.separate(a.place, b.place)))
        return {"several iterations may add to the same derivative", b.op};
  Verdict verdict;
  for (const Access &sum : sums) {
    for (const Access &other : ordered)
      if (failed(ownership.keepApart(sum.place, other.place)))
        return {"all iterations add to a derivative that one may overwrite",
                sum.op};
    verdict.sums.push_back(sum.op);
  }
  verdict.conditions = ownership.conditions;
  return verdict;
}

Verdict autodiff::findRaces(Operation *op, Operation *outermost,
                            SymbolTableCollection &symbols) {
  auto loop = cast<scf::ForOp>(op);
  Origin origin = Origin::of(loop);
  if (origin.obstacle)
    return {origin.obstacle.str()};
  if (failed(classifyCarried(loop)))
    return {"it carries a derivative that is not a plain sum"};
  if (Operation *culprit = findOp(loop, symbols, usesArena))
    return {"its iterations allocate tapes or shadows, which one thread at a "
            "time may do",
            culprit};
  if (origin.unchecked != Origin::Sweep::Reverse)
    return {};
  Verdict verdict = ReverseLoop(loop, symbols).judge();
  if (!verdict.conditions.areKnownBefore(outermost))
    return {"it is not known before the nest where its shadows lie"};
  return verdict;
}
