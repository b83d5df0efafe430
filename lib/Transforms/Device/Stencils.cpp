// Finds the sums that can be gathered. See Note [Gathers].

#include "Meeting.h"
#include "Sums.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <set>

using namespace mlir;
using namespace mlir::autodiff;

/// The kernel is copied for each shift, and the farthest costs an extra round.
static constexpr size_t maxCopiedOps = 20000;
static constexpr size_t maxSums = 128;
static constexpr int64_t maxShift = 1024;

/// The ops of a kernel that one thread can run in the name of another; nothing
/// if it has any other.
static std::optional<size_t>
countRepeatableOps(const KernelAccesses &accesses) {
  DenseSet<Operation *> known;
  for (const ArrayAccess &access : accesses.all)
    known.insert(access.op);
  size_t count = 0;
  bool isRepeatable = true;
  accesses.kernel.walk([&](Operation *op) {
    ++count;
    isRepeatable &= known.contains(op) || isSameInAllThreads(op) ||
                    LaunchQuery::of(op) ||
                    isa<scf::ForOp, scf::IfOp, scf::YieldOp, func::ReturnOp,
                        gpu::ReturnOp, cf::AssertOp>(op);
  });
  return isRepeatable ? std::optional(count) : std::nullopt;
}

static bool shareLoop(const DeviceKernel &kernel, Operation *a, Operation *b) {
  for (; a; a = kernel.parentOf(a))
    if (isa<scf::ForOp>(a) && kernel.isInside(b, a))
      return true;
  return false;
}

/// Whether no thread reads what it has written, so that a copy needs no writes.
static bool readsOnlyInputs(KernelAccesses &accesses, const Owners &owners,
                            Conditions &conditions) {
  for (const ArrayAccess &read : accesses.all) {
    for (const ArrayAccess &write : accesses.all) {
      if (read.kind != ArrayAccess::Kind::Read ||
          write.kind == ArrayAccess::Kind::Read)
        continue;
      bool isOfSweeps =
          (read.isPrimal || isa<ShadowLoadOp>(read.op)) &&
          (write.isPrimal || write.isAdd() || isa<ShadowStoreOp>(write.op));
      bool inLoop = shareLoop(accesses.kernel, read.op, write.op);
      if ((isOfSweeps && read.isPrimal != write.isPrimal) ||
          (&read < &write && !inLoop) ||
          owners.areApart(read, write, &conditions))
        continue;
      unsigned ofThread = ByThreadX | ByThreadY | ByThreadZ | ByBlock;
      if (!Meeting(accesses.indices, read, write, ofThread).isImpossible() ||
          !owners.isInjective(read, &conditions))
        return false;
    }
  }
  return true;
}

/// How far the thread at `a` lies above the one at `b`.
static std::optional<Shift> distanceOf(const Meeting &meeting) {
  Shift shift;
  for (unsigned axis : llvm::seq(numAxes)) {
    std::optional<int64_t> distance =
        meeting.distance({LaunchQuery::GlobalId, axis});
    if (!distance || *distance > maxShift || *distance < -maxShift)
      return std::nullopt;
    shift[axis] = *distance;
  }
  return shift;
}

/// A shift for each of `sums`, such that any two that meet have the same owner.
static std::optional<SmallVector<Shift>>
findShifts(ArrayRef<const ArrayAccess *> sums, Indices &indices) {
  SmallVector<Shift> shifts;
  for (auto [count, sum] : llvm::enumerate(sums)) {
    if (distanceOf(Meeting(indices, *sum, *sum)) != Shift{})
      return std::nullopt;
    std::optional<Shift> found;
    for (auto [earlier, base] : llvm::zip(sums.take_front(count), shifts)) {
      Meeting meeting(indices, *earlier, *sum);
      if (meeting.isImpossible())
        continue;
      std::optional<Shift> shift = distanceOf(meeting);
      if (!shift)
        return std::nullopt;
      for (unsigned axis : llvm::seq(numAxes))
        (*shift)[axis] += base[axis];
      if (found && found != shift)
        return std::nullopt;
      found = shift;
    }
    shifts.push_back(found.value_or(Shift{}));
  }
  Shift lowest{};
  for (const Shift &shift : shifts)
    for (unsigned axis : llvm::seq(numAxes))
      lowest[axis] = std::min(lowest[axis], shift[axis]);
  for (Shift &shift : shifts)
    for (unsigned axis : llvm::seq(numAxes))
      shift[axis] -= lowest[axis];
  return shifts;
}

/// Whether the sums to the array of `sum` can come before all else.
static bool canGoFirst(const ArrayAccess &sum, const KernelAccesses &accesses,
                       const Owners &owners, Conditions &conditions) {
  return sum.scope == Scope::Grid && owners.isInjective(sum, &conditions) &&
         llvm::all_of(accesses.all, [&](const ArrayAccess &other) {
           return other.isPrimal ||
                  (other.isAdd() && other.array == sum.array) ||
                  owners.areApart(sum, other, &conditions);
         });
}

Stencil autodiff::findStencil(KernelAccesses &accesses, const Owners &owners,
                              const DenseSet<Operation *> &owned,
                              Conditions &conditions) {
  std::optional<size_t> size = countRepeatableOps(accesses);
  if (!size || !isa<gpu::GPUFuncOp>(*accesses.kernel.root))
    return {};
  llvm::MapVector<Value, SmallVector<const ArrayAccess *>> byArray;
  for (const ArrayAccess &sum : accesses.sums())
    if (!owned.contains(sum.op))
      byArray[sum.array].push_back(&sum);
  Stencil stencil;
  Conditions needed;
  std::set<Shift> copies;
  for (ArrayRef<const ArrayAccess *> sums : llvm::make_second_range(byArray)) {
    Conditions own;
    if (sums.size() > maxSums ||
        !canGoFirst(*sums.front(), accesses, owners, own))
      continue;
    std::optional<SmallVector<Shift>> shifts =
        findShifts(sums, accesses.indices);
    if (!shifts || llvm::all_equal(*shifts))
      continue;
    needed.add(own);
    copies.insert(shifts->begin(), shifts->end());
    for (auto [sum, shift] : llvm::zip(sums, *shifts))
      stencil[sum->op] = shift;
  }
  if (stencil.empty() || copies.size() * *size > maxCopiedOps ||
      !readsOnlyInputs(accesses, owners, needed))
    return {};
  conditions.add(needed);
  return stencil;
}
