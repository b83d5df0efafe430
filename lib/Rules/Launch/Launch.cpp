// The rule of gpu.launch_func. See Note [Launches].

#include "Launch.h"

#include "../../Transforms/Launch/Launches.h"
#include "../Stop.h"
#include "../Structured/Structured.h"
#include "DerivedKernel.h"
#include "DeviceMemory.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/Registration.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// The op, as either sweep sees it.
class Launch {
public:
  Launch(Operation *op, Sweep &sweep)
      : op(cast<gpu::LaunchFuncOp>(op)), sweep(sweep),
        kernel(this->op, sweep.derivation().symbols) {}

  void emitTangent(ForwardSweep &forward);
  LogicalResult emitAndSave(ForwardSweep &forward);
  void emitGradient(ReverseSweep &reverse);

private:
  bool mayAlias(Value first, Value second) const;
  bool isLeftAlone(Value memref) const;
  Value findOverlaps(unsigned index);
  bool mayShareShadow(unsigned index);
  Attribute copyKey(unsigned index) const;
  Value save(ForwardSweep &forward, unsigned index);
  Value findShadow(Value memref);
  void finish(ArrayRef<KernelOperand> operands);

  gpu::LaunchFuncOp op;
  Sweep &sweep;
  Kernel kernel;
  /// Shadows, of which zeros stand in for those that do not exist.
  SmallVector<ShadowMemory> doubtful;
};

struct LaunchRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Launch(op, sweep).emitGradient(sweep);
  }
};
} // namespace

static bool isMemory(Value value) { return isa<MemRefType>(value.getType()); }

Value Launch::findShadow(Value memref) {
  if (!holdsFloat(getElementTypeOrSelf(memref)) || !sweep.needsShadow(memref))
    return {};
  ShadowMemory shadow = sweep.locate(memref);
  if (!shadow.exists)
    return shadow.pointer;
  auto zeros = [&] {
    Value blank = device::allocateLike(sweep, shadow.pointer);
    device::zero(sweep, blank);
    return blank;
  };
  Value chosen = emitChoice(
      sweep, shadow.exists, memref.getType(), [&] { return shadow.pointer; },
      zeros);
  doubtful.push_back({chosen, shadow.exists});
  return chosen;
}

void Launch::finish(ArrayRef<KernelOperand> operands) {
  launchDerivative(sweep, op, kernel, operands);
  for (ShadowMemory shadow : doubtful)
    emitIf(
        sweep, shadow.exists, [] {},
        [&] { device::release(sweep, shadow.pointer); });
}

void Launch::emitTangent(ForwardSweep &forward) {
  SmallVector<KernelOperand> operands;
  for (Value operand : op.getKernelOperands()) {
    Value derivative;
    if (isMemory(operand))
      derivative = findShadow(operand);
    else if (holdsFloat(operand.getType()) && forward.tangent(operand))
      derivative = sweep.valueOf(forward.tangent(operand), operand.getType());
    operands.push_back({sweep.primal(operand), derivative, {}});
  }
  finish(operands);
}

bool Launch::mayAlias(Value first, Value second) const {
  const PointsTo &pointsTo = sweep.pointsTo();
  for (Target one : pointsTo.targets(first))
    for (Target other : pointsTo.targets(second))
      if (one.object == other.object ||
          (!pointsTo.object(one.object).isDistinct &&
           !pointsTo.object(other.object).isDistinct))
        return true;
  return false;
}

/// Whether the reverse sweep finds `memref` as the launch has left it.
bool Launch::isLeftAlone(Value memref) const {
  const Overwrites &overwrites = sweep.overwrites();
  if (holdsFloat(getElementTypeOrSelf(memref)))
    return overwrites.isStable(op, memref);
  Overwrites::Objects written = overwrites.shortLived();
  overwrites.addNestedWrites(written, sweep.program().entry());
  return !overwrites.mayAddress(memref, written);
}

/// Whether the launch writes to the operand at `index` through another; null if
/// it cannot. A copy serves only if no thread reads what was written that way.
Value Launch::findOverlaps(unsigned index) {
  Value memref = op.getKernelOperand(index), any;
  for (auto [position, other] : llvm::enumerate(op.getKernelOperands())) {
    const Accesses &theirs = kernel.accesses[position];
    if (position == index || !theirs.isWritten() || !mayAlias(memref, other))
      continue;
    Value overlaps =
        device::overlap(sweep, sweep.primal(memref), sweep.primal(other));
    using Hazard = Accesses::Hazard;
    Hazard hazard =
        kernel.accesses[index].findHazard(theirs, sweep.derivation().symbols);
    if (hazard != Hazard::Never) {
      Value isFine =
          arith::XOrIOp::create(sweep, overlaps, emitBool(sweep, true));
      if (hazard == Hazard::UnlessSameElements)
        isFine = arith::OrIOp::create(
            sweep, isFine,
            device::coincide(sweep, sweep.primal(memref), sweep.primal(other)));
      stopUnless(sweep, isFine,
                 "two operands of this launch overlap, and its kernel may read "
                 "one after writing the other; pass that memory only once");
    }
    if (hazard != Hazard::IfOverlapping)
      any = any ? arith::OrIOp::create(sweep, any, overlaps) : overlaps;
  }
  return any;
}

bool Launch::mayShareShadow(unsigned index) {
  Value memref = op.getKernelOperand(index);
  return isMemory(memref) && sweep.needsShadow(memref) &&
         llvm::any_of(
             llvm::seq(op.getNumKernelOperands()), [&](unsigned position) {
               Value other = op.getKernelOperand(position);
               return position != index && isMemory(other) &&
                      sweep.needsShadow(other) && mayAlias(memref, other) &&
                      (kernel.accesses[index].isWritten() ||
                       kernel.accesses[position].isWritten());
             });
}

/// Names one operand of one launch in one request; null unless it is only read.
Attribute Launch::copyKey(unsigned index) const {
  const Accesses &accesses = kernel.accesses[index];
  if (!accesses.isRead() || accesses.isWritten())
    return {};
  const auto &ops = sweep.program().ops();
  func::FuncOp request = sweep.derivation().created().front();
  return sweep.getArrayAttr({request.getSymNameAttr(),
                             sweep.getIndexAttr(ops.find(op) - ops.begin()),
                             sweep.getIndexAttr(index)});
}

/// What the gradient kernel gets for the memref at `index`.
Value Launch::save(ForwardSweep &forward, unsigned index) {
  Value operand = op.getKernelOperand(index), memref = sweep.primal(operand);
  const Accesses &accesses = kernel.accesses[index];
  if (!accesses.isRead() && (!accesses.isWritten() || accesses.isDiscarded()))
    return memref;
  auto replace = [&] {
    Value own = accesses.isRead() ? device::duplicate(sweep, memref)
                                  : device::allocateLike(sweep, memref);
    device::defineDeallocator(sweep);
    auto free =
        DeferFreeOp::create(sweep, forward.arena, own, device::deallocator);
    if (Attribute key = copyKey(index))
      free->setDiscardableAttr(copyAttrName, key);
    return own;
  };
  Value overlaps = accesses.isRead() ? findOverlaps(index) : Value();
  if (accesses.isWritten() || !isLeftAlone(operand))
    return replace();
  if (!overlaps)
    return memref;
  return emitChoice(sweep, overlaps, memref.getType(), replace,
                    [&] { return memref; });
}

LogicalResult Launch::emitAndSave(ForwardSweep &forward) {
  if (kernel.unrepeatable) {
    InFlightDiagnostic error = sweep.program().error(op);
    error << "cannot differentiate this launch in reverse mode, which runs its "
             "kernel again; compute this result in a kernel that has no active "
             "operands, and pass it in a memref";
    error.attachNote(kernel.unrepeatable->getLoc())
        << "this result may differ the second time";
    return error;
  }
  SmallVector<Value> saved;
  for (auto [index, operand] : llvm::enumerate(op.getKernelOperands()))
    saved.push_back(isMemory(operand) ? save(forward, index)
                                      : sweep.primal(operand));
  forward.remember(op, saved);
  forward.clonePrimal(op);
  return success();
}

/// Reads the sum in `cell`, and frees that.
static Value fetch(Emitter &b, Value cell) {
  Value local = memref::AllocOp::create(b, cast<MemRefType>(cell.getType()));
  device::copy(b, local, cell);
  device::release(b, cell);
  Value sum = memref::LoadOp::create(b, local);
  memref::DeallocOp::create(b, local);
  return sum;
}

void Launch::emitGradient(ReverseSweep &reverse) {
  SmallVector<KernelOperand> operands;
  SmallVector<std::pair<Value, Value>> cells;
  for (auto [index, operand] : llvm::enumerate(op.getKernelOperands())) {
    Value derivative;
    if (isMemory(operand)) {
      derivative = findShadow(operand);
    } else if (holdsFloat(operand.getType()) && sweep.isActive(operand)) {
      derivative =
          device::allocate(sweep, MemRefType::get({}, operand.getType()));
      device::zero(sweep, derivative);
      cells.emplace_back(operand, derivative);
    }
    // Memory that is never read may be gone, and only its sizes matter.
    bool isGone = derivative && kernel.accesses[index].isDiscarded() &&
                  !isLeftAlone(operand);
    operands.push_back({isGone ? derivative : reverse.recall(op, index),
                        derivative, copyKey(index), mayShareShadow(index)});
  }
  finish(operands);
  for (auto [operand, cell] : cells)
    reverse.accumulate(operand, {fetch(sweep, cell), {}});
}

Behavior LaunchRule::describe(Operation *op,
                              SymbolTableCollection &symbols) const {
  auto launch = cast<gpu::LaunchFuncOp>(op);
  Kernel kernel(launch, symbols);
  if (kernel.obstacle)
    return describeRefused(op);
  Behavior behavior(Behavior::Kind::Arrays);
  for (auto [operand, accesses] :
       llvm::zip(launch.getKernelOperands(), kernel.accesses))
    if (isMemory(operand))
      addArray(behavior, operand, accesses.isWritten());
  return behavior;
}

LogicalResult LaunchRule::forward(Operation *op, ForwardSweep &sweep) const {
  if (std::optional<KernelObstacle> obstacle =
          Kernel(cast<gpu::LaunchFuncOp>(op), sweep.derivation().symbols)
              .obstacle) {
    InFlightDiagnostic error = sweep.program().error(op);
    error << "cannot differentiate the kernel of this launch";
    error.attachNote(obstacle->loc) << obstacle->reason;
    return error;
  }
  if (!sweep.hasTangents())
    return Launch(op, sweep).emitAndSave(sweep);
  Launch(op, sweep).emitTangent(sweep);
  return success();
}

const Rule *autodiff::findLaunchRule(Operation *op,
                                     SymbolTableCollection &symbols) {
  return findKernelBody(op, symbols) && op->getNumResults() == 0
             ? ruleInstance<LaunchRule>()
             : nullptr;
}
