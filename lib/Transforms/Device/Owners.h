// Which sums of a kernel go to addresses that one thread owns.
//
// Note [Owners]
// A shadow access mirrors a primal one, and the primal has no races. So sums,
// which mirror reads or atomic adds, can race only with other sums. Two sums do
// not race if
// - their arrays lie apart;
// - a barrier lies between them, and they go to the memory of one block;
// - equal addresses imply equal thread ids; or
// - equal addresses imply that both threads have stored to one address, which
//   only one thread can have done. This needs no knowledge of the launch.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_OWNERS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_OWNERS_H

#include "../Structure/Ownership.h"
#include "Accesses.h"

namespace mlir::autodiff {

struct OwnerVerdict {
  bool isOwned;
  /// Why, or why not.
  StringRef reason;
  /// The op that is to blame, if it is another.
  Operation *culprit = nullptr;
};

/// See Note [Owners]. Where a method takes `conditions` and they are not null,
/// it may rely on tests of the kernel's parameters, and adds them if it does.
class Owners {
public:
  explicit Owners(KernelAccesses &accesses);

  OwnerVerdict judge(const ArrayAccess &sum, Conditions *conditions);

  /// Whether the two arrays share no byte.
  bool areApart(const ArrayAccess &a, const ArrayAccess &b,
                Conditions *conditions = nullptr) const;

  /// Whether different indices give different addresses.
  bool isInjective(const ArrayAccess &access, Conditions *conditions) const;

private:
  /// The barriers that start and end the stretch of code around an op, or the
  /// root if that does; null where it may be more than one.
  struct Phase {
    Operation *start, *end;
  };

  bool maySync(Operation *op) const { return syncing.contains(op); }
  Operation *findBarrier(Operation *op, bool isAfter) const;
  Phase phaseOf(Operation *op) const;
  bool alwaysPrecedes(Operation *first, Operation *second) const;
  bool haveBarrierBetween(Operation *a, Operation *b) const;
  bool areInStep(Operation *a, Operation *b) const;

  /// The stores that the thread makes whenever it gets to `sum`, with no
  /// barrier in between.
  SmallVector<const ArrayAccess *> findStores(const ArrayAccess &sum) const;
  bool mayRace(const ArrayAccess &a, const ArrayAccess &b);

  KernelAccesses &accesses;
  const DeviceKernel &kernel;
  /// The ops that may wait for other threads, and those around them.
  DenseSet<Operation *> syncing;
  DenseMap<Operation *, SmallVector<const ArrayAccess *>> stores;
  /// The sums to an address that the thread has stored to itself.
  DenseSet<Operation *> overwritten;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_OWNERS_H
