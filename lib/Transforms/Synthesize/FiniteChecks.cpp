// Stops the program at the first derivative that is NaN or infinite.

#include "Synthesize.h"

#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Other values only move floats. In a union, what looks like a float may be
/// anything, and so may its shadow.
static bool isSurelyFloat(const Sweep &sweep, Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value)) &&
         isa<FloatType, VectorType, TensorType>(value.getType()) &&
         llvm::none_of(sweep.types().runsOf(value), [](const Run &run) {
           return run.isWeak || run.mayBePointer;
         });
}

static Value allLanes(Emitter &b, Value mask) {
  auto type = dyn_cast<VectorType>(mask.getType());
  if (!type)
    return mask;
  Value flat = b.createOrFold<vector::ShapeCastOp>(
      VectorType::get(type.getNumElements(), b.getI1Type()), mask);
  return vector::ReductionOp::create(b, vector::CombiningKind::AND, flat);
}

static void stopUnlessFinite(Emitter &b, Value value, StringRef what) {
  stopUnless(b,
             isa<TensorType>(value.getType())
                 ? emitAllFinite(b, value)
                 : allLanes(b, math::IsFiniteOp::create(b, value)),
             what + " is NaN or infinite", /*isDebugging=*/true);
}

void autodiff::checkTangentsAreFinite(Operation *op, ForwardSweep &sweep) {
  for (Value result : op->getResults())
    if (sweep.tangent(result) && isSurelyFloat(sweep, result))
      stopUnlessFinite(sweep,
                       sweep.valueOf(sweep.tangent(result), result.getType()),
                       "the tangent of this operation");
}

void autodiff::checkAdjointsAreFinite(Operation *op, ReverseSweep &sweep) {
  for (Value operand : op->getOperands()) {
    if (!isSurelyFloat(sweep, operand))
      continue;
    Derivative adjoint = sweep.take(operand);
    if (adjoint)
      stopUnlessFinite(sweep, sweep.valueOf(adjoint, operand.getType()),
                       "the gradient of an operand of this operation");
    sweep.accumulate(operand, adjoint);
  }
  const Behavior &load = sweep.behavior(op);
  if (load.kind != Behavior::Kind::Load || !load.isExact ||
      !sweep.isActive(load.value) || !isSurelyFloat(sweep, load.value))
    return;
  withShadow(sweep, load, [&](const ShadowAddress &address) {
    stopUnlessFinite(sweep, address.load(sweep, load.value.getType()),
                     "the gradient of the memory that is read here");
  });
}
