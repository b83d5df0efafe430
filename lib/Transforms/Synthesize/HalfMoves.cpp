#include "HalfMoves.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static constexpr int64_t singleSize = 4, doubleSize = 8;

/// Whether `access` walks over singles, from where one of `doubles` starts.
/// The base of a loop's offsets may be off by one element.
static bool walksOver(const Behavior &access, ArrayRef<Target> doubles,
                      const PointsTo &pointsTo) {
  return llvm::any_of(pointsTo.targets(access.address), [&](Target single) {
    return single.offsets.stride == singleSize &&
           llvm::any_of(doubles, [&](Target whole) {
             return whole.object == single.object &&
                    std::abs(whole.offsets.base - single.offsets.base) <=
                        whole.offsets.stride;
           });
  });
}

void autodiff::warnOfHalfMoves(const Derivation &derivation) {
  const Program &program = derivation.program;
  SmallVector<Operation *> loads;
  SmallVector<Target> stored, loaded;
  // The model of an assignment to a `class(*)` has a loop for each kind.
  DenseSet<Location> copiesOfDoubles;
  for (const auto &[op, access] : program.ops()) {
    if (access.kind != Kind::Load && access.kind != Kind::Store)
      continue;
    if (access.kind == Kind::Load && access.value.getType().isF32())
      loads.push_back(op);
    if (!access.value.getType().isF64())
      continue;
    if (access.kind == Kind::Store && access.value.getDefiningOp() &&
        program.behavior(access.value.getDefiningOp()).kind == Kind::Load)
      copiesOfDoubles.insert(op->getLoc());
    for (Target target : derivation.pointsTo.targets(access.address))
      if (target.object != PointsTo::world && !target.needsAlias &&
          target.offsets.stride <= doubleSize &&
          (access.kind == Kind::Load ||
           derivation.activity.isVaried(access.value)))
        (access.kind == Kind::Load ? loaded : stored).push_back(target);
  }
  for (Operation *load : loads) {
    for (Operation *user : load->getUsers()) {
      const Behavior &store = program.behavior(user);
      if (store.kind != Kind::Store ||
          copiesOfDoubles.contains(user->getLoc()) ||
          !walksOver(program.behavior(load), stored, derivation.pointsTo) ||
          !walksOver(store, loaded, derivation.pointsTo))
        continue;
      program.warning(user)
          << "if this copies active doubles as pairs of singles, their "
             "derivatives are lost; copy them with their own type";
      return;
    }
  }
}
