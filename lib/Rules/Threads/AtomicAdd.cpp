// An atomic sum on the device. Each term has the adjoint of the whole.

#include "Threads.h"

#include "EnzymeMLIR/Rules/Registration.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
struct AtomicAddRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Behavior::Kind::Arrays);
    if (auto update = dyn_cast<memref::AtomicRMWOp>(op)) {
      behavior.address = update.getMemref();
      behavior.indices = update.getIndices();
      behavior.value = update.getValue();
    } else {
      behavior.address = cast<LLVM::AtomicRMWOp>(op).getPtr();
      behavior.value = cast<LLVM::AtomicRMWOp>(op).getVal();
    }
    behavior.arrays.push_back({behavior.address, behavior.value.getType(),
                               /*isScalar=*/isa<LLVM::AtomicRMWOp>(op),
                               /*isWritten=*/true});
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (sweep.isActive(op->getResult(0)))
      return sweep.program().error(op)
             << "cannot differentiate the result of an atomic sum, which "
                "depends on the order of the threads; read the total after a "
                "barrier, or in a later kernel";
    sweep.clonePrimal(op);
    const Behavior &add = sweep.behavior(op);
    if (!sweep.hasTangents() || !sweep.tangent(add.value))
      return success();
    Value term = sweep.valueOf(sweep.tangent(add.value), add.value.getType());
    withShadow(sweep, add, [&](const ShadowAddress &place) {
      place.accumulate(
          sweep, {Run::Kind::Float, 0, sizeOf(term.getType()), term.getType()},
          term);
    });
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    const Behavior &add = sweep.behavior(op);
    if (!sweep.isActive(add.value))
      return;
    Type type = add.value.getType();
    ShadowMemory shadow = sweep.locate(add.address);
    auto read = [&] {
      return ShadowAddress::of(sweep, add, shadow.pointer).load(sweep, type);
    };
    Value adjoint = emitChoice(sweep, shadow.exists, type, read,
                               [&] { return emitZero(sweep, type); });
    sweep.accumulate(add.value, {adjoint, shadow.exists, /*isMasked=*/true});
  }
};
} // namespace

const Rule *autodiff::findAtomicAddRule(Operation *op) {
  auto onMemRef = dyn_cast<memref::AtomicRMWOp>(op);
  auto onPointer = dyn_cast<LLVM::AtomicRMWOp>(op);
  bool isSum = (onMemRef && onMemRef.getKind() == arith::AtomicRMWKind::addf) ||
               (onPointer && onPointer.getBinOp() == LLVM::AtomicBinOp::fadd);
  return isSum && isa<FloatType>(op->getResult(0).getType())
             ? ruleInstance<AtomicAddRule>()
             : nullptr;
}
