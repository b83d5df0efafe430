// Allocating, copying, filling and registering memory. The shadow of device
// memory is on the device, and the host never touches it.

#include "Launch.h"

#include "../../Transforms/Launch/Outline.h"
#include "../Common.h"
#include "../Structured/Structured.h"
#include "DeviceMemory.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The type of a memref does not say where it is.
static bool isSurelyOnDevice(const Sweep &sweep, Value memref) {
  const Targets &targets = sweep.pointsTo().targets(memref);
  return !targets.empty() && llvm::all_of(targets, [&](Target target) {
    return isa_and_present<gpu::AllocOp>(
        sweep.pointsTo().object(target.object).origin);
  });
}

/// Has `update` change the shadow of `memref` on the device, wherever it is.
static void updateShadow(Sweep &sweep, Value memref, bool isRead,
                         function_ref<void(Value)> update) {
  if (!sweep.needsShadow(memref))
    return;
  ShadowMemory shadow = sweep.locate(memref);
  emitIf(sweep, shadow.exists, [&] {
    if (isSurelyOnDevice(sweep, memref))
      return update(shadow.pointer);
    Value staged = isRead ? device::duplicate(sweep, shadow.pointer)
                          : device::allocateLike(sweep, shadow.pointer);
    update(staged);
    device::copy(sweep, shadow.pointer, staged);
    device::release(sweep, staged);
  });
}

static void addOnDevice(Sweep &sweep, Value to, Value from) {
  launchForEachElement(
      sweep, to, "add", sweep.derivation().symbols, [&](ValueRange at) {
        Value old = memref::LoadOp::create(sweep, to, at);
        Value sum =
            emitSum(sweep, old, memref::LoadOp::create(sweep, from, at));
        memref::StoreOp::create(sweep, sum, to, at);
      });
}

/// Bytes may be viewed as floats.
static bool hasPlainElements(Value memref) {
  Type element = getElementTypeOrSelf(memref);
  return getElementTypeOrSelf(element).isIntOrIndexOrFloat() &&
         !element.isInteger(8);
}

static LogicalResult reportElements(Operation *op, Sweep &sweep) {
  return sweep.program().error(op)
         << "cannot differentiate '" << op->getName()
         << "' on these elements; use views of the floats that they hold";
}

namespace {
struct Allocate : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Kind::Allocate;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Type element = getElementTypeOrSelf(op->getResult(0));
    if (holdsPointer(element))
      return reportElements(op, sweep);
    sweep.clonePrimal(op);
    Value shadow = sweep.repeat(op, sweep.primals(op->getOperands()));
    sweep.setShadow(op->getResult(0), shadow);
    device::zero(sweep, shadow);
    return success();
  }
};

struct Deallocate : FreeRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Free);
    behavior.address = cast<gpu::DeallocOp>(op).getMemref();
    behavior.deallocator = device::deallocator;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (!sweep.hasTangents())
      device::defineDeallocator(sweep);
    return FreeRule::forward(op, sweep);
  }
};

/// Not a Copy, which the engine may undo or note with the host's own loads.
struct Copy : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto copy = cast<gpu::MemcpyOp>(op);
    if (!hasPlainElements(copy.getDst()))
      return describeRefused(op);
    Behavior behavior(Kind::Arrays);
    addArray(behavior, copy.getSrc(), /*isWritten=*/false);
    addArray(behavior, copy.getDst(), /*isWritten=*/true);
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    auto copy = cast<gpu::MemcpyOp>(op);
    if (!hasPlainElements(copy.getDst()))
      return reportElements(op, sweep);
    sweep.clonePrimal(op);
    if (sweep.hasTangents())
      copyTangents(sweep, copy.getDst(), copy.getSrc());
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    auto copy = cast<gpu::MemcpyOp>(op);
    bool isRead = sweep.needsShadow(copy.getSrc());
    // A copy of memory to itself changes nothing.
    Value isApart;
    if (isRead)
      isApart = arith::XOrIOp::create(
          sweep,
          device::overlap(sweep, sweep.shadow(copy.getSrc()),
                          sweep.shadow(copy.getDst())),
          emitBool(sweep, true));
    emitIf(sweep, isApart, [&] {
      updateShadow(sweep, copy.getDst(), isRead, [&](Value seed) {
        updateShadow(sweep, copy.getSrc(), /*isRead=*/true,
                     [&](Value sum) { addOnDevice(sweep, sum, seed); });
        device::zero(sweep, seed);
      });
    });
  }

  static void copyTangents(Sweep &sweep, Value to, Value from) {
    auto clear = [&] {
      updateShadow(sweep, to, /*isRead=*/false,
                   [&](Value shadow) { device::zero(sweep, shadow); });
    };
    if (!sweep.needsShadow(from))
      return clear();
    ShadowMemory source = sweep.locate(from), target = sweep.locate(to);
    auto copy = [&] {
      emitIf(sweep, target.exists,
             [&] { device::copy(sweep, target.pointer, source.pointer); });
    };
    emitIf(sweep, source.exists, copy, clear);
  }
};

/// A fill with a float that is not a constant has become a launch.
struct Fill : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto fill = cast<gpu::MemsetOp>(op);
    if (!hasPlainElements(fill.getDst()))
      return describeRefused(op);
    if (holdsFloat(fill.getValue().getType()) &&
        !matchPattern(fill.getValue(), m_Constant()))
      return describeOpaque(op);
    Behavior behavior(Kind::Arrays);
    addArray(behavior, fill.getDst(), /*isWritten=*/true);
    for (FloatArray &array : behavior.arrays)
      array.isIndependent = true;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (!hasPlainElements(cast<gpu::MemsetOp>(op).getDst()))
      return reportElements(op, sweep);
    sweep.clonePrimal(op);
    if (sweep.hasTangents())
      clear(op, sweep);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    clear(op, sweep);
  }

  static void clear(Operation *op, Sweep &sweep) {
    ShadowMemory shadow = sweep.locate(cast<gpu::MemsetOp>(op).getDst());
    emitIf(sweep, shadow.exists, [&] { device::zero(sweep, shadow.pointer); });
  }
};

/// The shadow is registered whenever its primal is, in both sweeps. Kernels
/// cannot read the primal again once it has gone, so that counts as a write.
template <typename OpT, typename InverseT>
struct Registering : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    if (!op->getOperand(0).getDefiningOp<memref::CastOp>() ||
        !isa<MemRefType>(ranked(op).getType()))
      return describeOpaque(op);
    Behavior behavior(Kind::Inactive);
    behavior.treatment = Behavior::Treatment::UseRule;
    if (isa<gpu::HostUnregisterOp>(op))
      behavior.written.push_back(op->getOperand(0));
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    emitOnShadow<OpT>(op, sweep);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    emitOnShadow<InverseT>(op, sweep);
  }

  /// A tape cannot hold an unranked memref.
  static Value ranked(Operation *op) {
    return op->getOperand(0).getDefiningOp<memref::CastOp>().getSource();
  }

  template <typename EmittedT>
  static void emitOnShadow(Operation *op, Sweep &sweep) {
    ShadowMemory shadow = sweep.locate(ranked(op));
    emitIf(sweep, shadow.exists, [&] {
      EmittedT::create(
          sweep, Value(memref::CastOp::create(
                     sweep, op->getOperand(0).getType(), shadow.pointer)));
    });
  }
};
} // namespace

/// Only --autodiff-pipeline makes the op synchronous.
template <typename RuleT>
static const Rule *findSynchronous(Operation *op, SymbolTableCollection &) {
  auto async = cast<gpu::AsyncOpInterface>(op);
  return async.getAsyncToken() || !async.getAsyncDependencies().empty()
             ? nullptr
             : ruleInstance<RuleT>();
}

void autodiff::registerLaunchRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, gpu::GPUDialect *) {
    using namespace gpu;
    attachRuleFinder<findLaunchRule, LaunchFuncOp>(context);
    attachRuleFinder<findSynchronous<Allocate>, AllocOp>(context);
    attachRuleFinder<findSynchronous<Deallocate>, DeallocOp>(context);
    attachRuleFinder<findSynchronous<Copy>, MemcpyOp>(context);
    attachRuleFinder<findSynchronous<Fill>, MemsetOp>(context);
    attachRule<Registering<HostRegisterOp, HostUnregisterOp>, HostRegisterOp>(
        context);
    attachRule<Registering<HostUnregisterOp, HostRegisterOp>, HostUnregisterOp>(
        context);
  });
}
