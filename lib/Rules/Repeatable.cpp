// Judges a rule by the attributes of its parameters.

#include "Repeatable.h"

#include "Custom/Signature.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

/// Whether the rule may reach through `input` what it writes at `output`.
static bool mayFeedBack(Value output, Value input, const PointsTo &pointsTo) {
  SmallVector<ObjectId> read = pointsTo.reachableFrom(pointsTo.targets(input));
  return llvm::any_of(pointsTo.targets(output), [&](Target target) {
    return llvm::is_contained(read, target.object);
  });
}

static Value areDistinct(Value a, Value b, ForwardSweep &sweep) {
  Value differ = LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::ne,
                                      sweep.primal(a), sweep.primal(b));
  return arith::SelectOp::create(sweep, isNonNull(sweep, sweep.primal(a)),
                                 differ, emitBool(sweep, true));
}

LogicalResult
autodiff::requireRepeatable(Operation *call, LLVM::LLVMFuncOp rule,
                            ForwardSweep &sweep,
                            function_ref<std::string(const Twine &)> explain) {
  auto refuse = [&](const Twine &problem) -> LogicalResult {
    return sweep.program().error(call) << explain(problem);
  };
  if (llvm::any_of(call->getResults(), isPointer))
    return refuse("it returns a pointer");
  SmallVector<Value> inputs, outputs;
  for (OpOperand &operand : call->getOpOperands()) {
    Value value = operand.get();
    unsigned index = parameterOf(operand, sweep.hasTangents());
    if (rule.getArgAttr(index, "llvm.readonly"))
      inputs.push_back(value);
    else if (rule.getArgAttr(index, "llvm.writeonly"))
      outputs.push_back(value);
    else if (isPointer(value) && !rule.getArgAttr(index, "llvm.readnone"))
      return refuse("it may both read and write " + nameOperand(operand));
  }
  constexpr StringLiteral overlap = "its output may be its input";
  for (Value output : outputs) {
    for (Value input : inputs) {
      if (mayFeedBack(output, input, sweep.pointsTo()))
        return refuse(overlap);
      stopUnless(sweep, areDistinct(output, input, sweep), explain(overlap));
    }
  }
  return success();
}
