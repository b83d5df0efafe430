// See Note [Owners].

#include "Owners.h"

#include "Meeting.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Each sum is compared with each other one.
static constexpr ptrdiff_t maxSums = 256;

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

static Value sourceOf(Value memory) {
  while (auto view = memory.getDefiningOp<ViewLikeOpInterface>())
    memory = view.getViewSource();
  return memory;
}

/// Whether the host has allocated `a`, and `b` cannot have come from it.
static bool isNewTo(Value a, Value b) {
  auto isNew = [](Value value) {
    Operation *op = value.getDefiningOp();
    return op && hasEffect<MemoryEffects::Allocate>(op, value);
  };
  Block *block = b.getParentBlock();
  return a != b && isNew(a) &&
         (isNew(b) || (isa<BlockArgument>(b) && block->isEntryBlock() &&
                       isa<FunctionOpInterface>(block->getParentOp())));
}

static bool areGivenApart(const DeviceKernel &kernel, unsigned a, unsigned b) {
  FunctionOpInterface root = kernel.root;
  for (unsigned position : {a, b})
    if (root.getArgAttr(position, distinctAttrName) ||
        root.getArgAttr(position, LLVM::LLVMDialect::getNoAliasAttrName()))
      return true;
  return !kernel.launches.empty() &&
         llvm::all_of(kernel.launches, [&](Operation *op) {
           auto launch = cast<gpu::LaunchFuncOp>(op);
           Value x = sourceOf(launch.getKernelOperand(a));
           Value y = sourceOf(launch.getKernelOperand(b));
           return isNewTo(x, y) || isNewTo(y, x);
         });
}

static bool canBeTested(const DeviceKernel &kernel, Value array) {
  auto type = dyn_cast<MemRefType>(array.getType());
  return kernel.positionOf(array) && type && type.isStrided() &&
         sizeOf(type.getElementType()) != 0;
}

bool Owners::areApart(const ArrayAccess &a, const ArrayAccess &b,
                      Conditions *conditions) const {
  if (a.array == b.array)
    return false;
  if (a.isVariable && b.isVariable)
    return true;
  if (a.scope == Scope::Unknown || b.scope == Scope::Unknown)
    return false;
  if (a.scope != b.scope)
    return true;
  std::optional<unsigned> first = kernel.positionOf(a.array);
  std::optional<unsigned> second = kernel.positionOf(b.array);
  if (first && second && areGivenApart(kernel, *first, *second))
    return true;
  if (!conditions || !canBeTested(kernel, a.array) ||
      !canBeTested(kernel, b.array))
    return false;
  if (!conditions->apart.contains({b.array, a.array}))
    conditions->apart.insert({a.array, b.array});
  return true;
}

bool Owners::isInjective(const ArrayAccess &access,
                         Conditions *conditions) const {
  auto type = dyn_cast<BaseMemRefType>(access.array.getType());
  if (!type ||
      (type.hasRank() && cast<MemRefType>(type).getLayout().isIdentity()))
    return true;
  if (!conditions || !canBeTested(kernel, access.array))
    return false;
  conditions->injective.insert(access.array);
  return true;
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

Operation *Owners::findBarrier(Operation *op, bool isAfter) const {
  while (true) {
    if (Operation *next = isAfter ? op->getNextNode() : op->getPrevNode()) {
      if (maySync(next))
        return syncOf(next) == Sync::Block ? next : nullptr;
      op = next;
      continue;
    }
    op = op->getParentOp();
    if (op == kernel.root && op->getRegion(0).hasOneBlock())
      return op;
    if (!isa<scf::IfOp>(op) && (!isa<scf::ForOp>(op) || maySync(op)))
      return nullptr;
  }
}

Owners::Phase Owners::phaseOf(Operation *op) const {
  return {findBarrier(op, /*isAfter=*/false),
          findBarrier(op, /*isAfter=*/true)};
}

/// Whether no thread gets to `first` after it has been at `second`.
bool Owners::alwaysPrecedes(Operation *first, Operation *second) const {
  if (!first || !second || first == kernel.root || second == kernel.root ||
      !kernel.root->getRegion(0).hasOneBlock())
    return false;
  while (first && !first->getBlock()->findAncestorOpInBlock(*second))
    first = kernel.parentOf(first);
  if (!first || !first->isBeforeInBlock(
                    first->getBlock()->findAncestorOpInBlock(*second)))
    return false;
  while ((first = kernel.parentOf(first)))
    if (!isa<scf::IfOp, CallOpInterface>(first))
      return false;
  return true;
}

bool Owners::haveBarrierBetween(Operation *a, Operation *b) const {
  Phase first = phaseOf(a), second = phaseOf(b);
  return (first.start && second.start && first.start != second.start) ||
         (first.end && second.end && first.end != second.end) ||
         alwaysPrecedes(a, second.start) || alwaysPrecedes(first.end, b) ||
         alwaysPrecedes(b, first.start) || alwaysPrecedes(second.end, a);
}

/// Whether a barrier keeps all threads at `a` or `b` in the same iteration of
/// each loop around those.
bool Owners::areInStep(Operation *a, Operation *b) const {
  Phase first = phaseOf(a), second = phaseOf(b);
  Operation *barrier = first.start && first.start == second.start ? first.start
                       : first.end == second.end                  ? first.end
                                                                  : nullptr;
  auto loopOf = [](Operation *op) {
    return op->getParentOfType<LoopLikeOpInterface>();
  };
  return barrier && loopOf(a) == loopOf(barrier) &&
         loopOf(b) == loopOf(barrier);
}

//===----------------------------------------------------------------------===//
// Stores
//===----------------------------------------------------------------------===//

template <typename X, typename Y>
static bool isSamePlace(X x, Y y) {
  return x.getShadow() == y.getShadow() && x.getIndices() == y.getIndices() &&
         x.getValue().getType() == y.getValue().getType();
}

/// Whether `op` reverses the store of an active value. Other stores prove
/// nothing, since kernels do let many threads store the same constant.
static bool takesAdjoint(Operation *op) {
  auto store = dyn_cast<ShadowStoreOp>(op);
  auto load = dyn_cast_if_present<ShadowLoadOp>(op->getPrevNode());
  return store && load && isSamePlace(store, load) && !load->use_empty();
}

SmallVector<const ArrayAccess *>
Owners::findStores(const ArrayAccess &sum) const {
  SmallVector<const ArrayAccess *> found;
  for (const ArrayAccess &store : accesses.all) {
    Operation *from = store.op;
    Operation *to = takesAdjoint(from)
                        ? from->getBlock()->findAncestorOpInBlock(*sum.op)
                        : nullptr;
    if (!to)
      continue;
    if (to->isBeforeInBlock(from))
      std::swap(from, to);
    if (std::none_of(from->getIterator(), std::next(to->getIterator()),
                     [&](Operation &op) { return maySync(&op); }))
      found.push_back(&store);
  }
  return found;
}

Owners::Owners(KernelAccesses &accesses)
    : accesses(accesses), kernel(accesses.kernel) {
  for (Operation *op : accesses.syncs)
    while (op && syncing.insert(op).second)
      op = kernel.parentOf(op);
  for (const ArrayAccess &sum : accesses.sums())
    for (const ArrayAccess *store : stores[sum.op] = findStores(sum))
      if (isSamePlace(cast<AccumulateOp>(sum.op),
                      cast<ShadowStoreOp>(store->op)))
        overwritten.insert(sum.op);
}

//===----------------------------------------------------------------------===//
// Races
//===----------------------------------------------------------------------===//

static bool isOneThread(const Meeting &meeting, Scope scope) {
  return llvm::all_of(llvm::seq(numAxes), [&](unsigned axis) {
    return meeting.distance({scope == Scope::Block ? LaunchQuery::ThreadId
                                                   : LaunchQuery::GlobalId,
                             axis}) == 0;
  });
}

/// Whether `a` and `b` have one address too, for all the threads of `scope`.
static bool isOneStore(const Meeting &meeting, Scope scope,
                       const ArrayAccess &a, const ArrayAccess &b) {
  if (a.array != b.array || !a.index || !b.index ||
      (a.scope != scope && a.scope != Scope::Grid))
    return false;
  return llvm::all_of(llvm::zip(*a.index, *b.index), [&](auto pair) {
    return meeting.distance(std::get<0>(pair), std::get<1>(pair)) == 0;
  });
}

/// For two sums to one array.
bool Owners::mayRace(const ArrayAccess &a, const ArrayAccess &b) {
  unsigned common = 0;
  if (a.scope == Scope::Block) {
    if (haveBarrierBetween(a.op, b.op))
      return false;
    common = ByBlock | (areInStep(a.op, b.op) ? ByIteration : 0);
  }
  Meeting meeting(accesses.indices, a, b, common);
  if (meeting.isImpossible() || isOneThread(meeting, a.scope))
    return false;
  for (const ArrayAccess *first : stores.at(a.op))
    for (const ArrayAccess *second : stores.at(b.op))
      if (isOneStore(meeting, a.scope, *first, *second))
        return false;
  return true;
}

OwnerVerdict Owners::judge(const ArrayAccess &sum, Conditions *conditions) {
  if (sum.scope == Scope::Thread)
    return {true, "its memory is private to the thread"};
  if (overwritten.contains(sum.op))
    return {true, "the thread overwrites what it reads"};
  if (sum.scope == Scope::Unknown)
    return {false, "it is not known which threads have the same array"};
  if (!kernel.isWhole || accesses.hiddenSum)
    return {false, "other code in the kernel may add to the same shadow",
            accesses.hiddenSum};
  if (llvm::range_size(accesses.sums()) > maxSums)
    return {false, "the kernel has too many sums to compare"};
  if (mayRace(sum, sum))
    return {false, "several threads may have the same address"};
  Conditions needed;
  if (!isInjective(sum, conditions ? &needed : nullptr))
    return {false, "its layout may give several elements one address"};
  for (const ArrayAccess &other : accesses.sums()) {
    if (&other == &sum || overwritten.contains(other.op))
      continue;
    if (other.array == sum.array && mayRace(sum, other))
      return {false, "another thread may have the same address", other.op};
    if (other.array != sum.array &&
        !areApart(sum, other, conditions ? &needed : nullptr))
      return {false,
              "its shadow may overlap another; if it never does, mark the "
              "kernel's parameter as restrict",
              other.op};
  }
  if (needed.empty())
    return {true, "one thread owns the address"};
  conditions->add(needed);
  return {true, "one thread owns the address, if a test before the launch "
                "finds that no shadows overlap"};
}
