// Allocates the tapes in a parallel loop before it. The planner does that for a
// rectangular nest. Here an inner loop may be a tile, a band or a triangle, and
// each of its runs gets the room of the longest.

#include "Ownership.h"
#include "Structure.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Whether `size` follows from the counters of `nest` alone. The limit of a
/// size that depends on data may be far above its usual value.
static bool followsCounters(Value size, scf::ForOp nest) {
  llvm::SetVector<Value> atoms(llvm::from_range, Polynomial::of(size).atoms());
  // The list grows as extremes are taken apart.
  for (size_t next = 0; next < atoms.size(); ++next) {
    Value atom = atoms[next];
    if (nest.isDefinedOutsideOfLoop(atom) || isa<BlockArgument>(atom))
      continue;
    if (!isa<arith::MinSIOp, arith::MaxSIOp>(atom.getDefiningOp()))
      return false;
    for (Value operand : atom.getDefiningOp()->getOperands())
      atoms.insert_range(Polynomial::of(operand).atoms());
  }
  return true;
}

/// A value that `size` exceeds in no iteration of `nest`, or null.
static Value emitLimit(Emitter &b, Value size, scf::ForOp nest) {
  if (!followsCounters(size, nest))
    return {};
  Polynomial last = Polynomial::of(nest.getUpperBound()) - 1;
  Value least;
  for (const Ownership::Bound &bound :
       Ownership(nest.getInductionVar())
           .boundsOf(Polynomial::of(size), /*isUpper=*/true)) {
    Value atStart = bound.rest.emit(b);
    Value limit = b.createOrFold<arith::MaxSIOp>(
        atStart, (bound.stride * last + bound.rest).emit(b));
    least = least ? b.createOrFold<arith::MinSIOp>(least, limit) : limit;
  }
  return least ? castInteger(b, least, b.getI64Type()) : least;
}

static void hoist(TapeNewOp tape, scf::ForOp nest) {
  SmallVector<Value> counters, sizes = tape.getSizes();
  for (Operation *op = tape; op != nest; op = op->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
    if (!loop || !isZeroInteger(loop.getLowerBound()) ||
        !isOneInteger(loop.getStep()) ||
        !loop.getStep().getType().isInteger(64))
      return;
    counters.insert(counters.begin(), loop.getInductionVar());
    sizes.insert(sizes.begin(), loop.getUpperBound());
  }
  Emitter b(tape.getLoc(), nest);
  for (Value &size : sizes)
    size = emitLimit(b, size, nest);
  if (llvm::is_contained(sizes, Value()))
    return;
  Value part = TapeNewOp::create(b, tape.getArena(), sizes, tape.getFields());
  b.setInsertionPoint(tape);
  for (auto [level, counter] : llvm::enumerate(counters))
    part = TapeSliceOp::create(b, part, counter,
                               ArrayRef(sizes).drop_front(level + 1),
                               tape.getFields());
  tape.replaceAllUsesWith(part);
  tape.erase();
}

void autodiff::hoistTapes(scf::ForOp nest) {
  nest.walk([&](TapeNewOp tape) {
    if (nest.isDefinedOutsideOfLoop(tape.getArena()))
      hoist(tape, nest);
  });
}
