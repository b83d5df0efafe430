// The ops that lead from memrefs to tensors and back.

#include "Structured.h"

#include "../Common.h"
#include "EnzymeMLIR/Rules/Tensors.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::bufferization;

void autodiff::addArray(Behavior &behavior, Value memref, bool isWritten) {
  Type element = cast<ShapedType>(memref.getType()).getElementType();
  if (!holdsFloat(element)) {
    if (isWritten)
      behavior.written.push_back(memref);
    return;
  }
  auto complex = dyn_cast<ComplexType>(element);
  behavior.arrays.push_back(
      {memref,
       complex ? complex.getElementType() : getElementTypeOrSelf(element),
       /*isScalar=*/false, isWritten});
}

static Behavior describeTransfer(Operation *op, Value memref, bool isWritten) {
  if (!isOnPlainTensors(op))
    return describeOpaque(op);
  Behavior behavior(Behavior::Kind::Arrays);
  addArray(behavior, memref, isWritten);
  return behavior;
}

/// The derivative in the shadow of `memref`, as the tensor `of`; taken away if
/// `clears`.
static Derivative readShadow(Sweep &sweep, Value memref, Value of,
                             bool clears) {
  if (!sweep.needsShadow(memref))
    return {};
  ShadowMemory shadow = sweep.locate(memref);
  auto read = [&] {
    Value copy = emitSnapshot(
        sweep, emitTensorView(sweep, shadow.pointer, of.getType()));
    if (clears)
      emitZeroed(sweep, shadow.pointer);
    return copy;
  };
  return {emitChoice(sweep, shadow.exists, of.getType(), read,
                     [&] { return denseValue(sweep, {}, of); }),
          {}};
}

namespace {
/// The tensor is a view, which --autodiff-prepare-tensors has copied at once.
struct ToTensor : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeTransfer(op, op->getOperand(0), /*isWritten=*/false);
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    Value result = op->getResult(0);
    if (sweep.hasTangents())
      sweep.setTangent(result, readShadow(sweep, op->getOperand(0), result,
                                          /*clears=*/false));
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Value result = op->getResult(0), memref = op->getOperand(0);
    Derivative adjoint = sweep.take(result);
    if (!adjoint || !sweep.needsShadow(memref))
      return;
    ShadowMemory shadow = sweep.locate(memref);
    emitIf(sweep, shadow.exists, [&] {
      Value old = emitTensorView(sweep, shadow.pointer, result.getType());
      emitTensorStore(sweep,
                      emitAdded(sweep, old, denseValue(sweep, adjoint, result)),
                      shadow.pointer);
    });
  }
};

struct Store : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeTransfer(op, op->getOperand(1), /*isWritten=*/true);
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      return success();
    Value source = op->getOperand(0);
    ShadowMemory shadow = sweep.locate(op->getOperand(1));
    emitIf(sweep, shadow.exists, [&] {
      emitTensorStore(sweep, denseValue(sweep, sweep.tangent(source), source),
                      shadow.pointer);
    });
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Value source = op->getOperand(0);
    sweep.accumulate(
        source, readShadow(sweep, op->getOperand(1), source, /*clears=*/true));
  }
};

/// Yields the value of its first operand, in another buffer.
struct SameValue : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeOnTensors(op);
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    sweep.setTangent(op->getResult(0), sweep.tangent(op->getOperand(0)));
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    sweep.accumulate(op->getOperand(0), sweep.take(op->getResult(0)));
  }

  /// Saving its operand would cost as much, and that may be a view.
  unsigned cost(Operation *) const override { return 1U << 20; }
};
} // namespace

static const Rule *findMaterializeRule(Operation *op, SymbolTableCollection &) {
  if (op->getNumResults() == 0)
    return ruleInstance<Store>();
  return op->getOperand(0).getType() == op->getResult(0).getType()
             ? ruleInstance<SameValue>()
             : nullptr;
}

static const Rule *findAllocRule(Operation *op, SymbolTableCollection &) {
  return cast<AllocTensorOp>(op).getCopy() ? ruleInstance<SameValue>()
                                           : ruleInstance<DiscreteRule>();
}

void autodiff::registerBufferizationRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, BufferizationDialect *) {
    attachRule<ToTensor, ToTensorOp>(context);
    attachRuleFinder<findMaterializeRule, MaterializeInDestinationOp>(context);
    attachRuleFinder<findAllocRule, AllocTensorOp>(context);
  });
}
