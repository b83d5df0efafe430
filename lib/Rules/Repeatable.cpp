// Judges a rule by the attributes that LLVM has inferred from its body.

#include "Repeatable.h"

#include "EnzymeMLIR/Rules/Derivation.h"
#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool isPointer(Value value) {
  return isa<LLVM::LLVMPointerType>(value.getType());
}

/// Whether `function` may write what its arguments lead to through other
/// pointers. To LLVM, filling a new tape looks the same, so this looks for a
/// way to get at such a pointer too.
static bool writesIndirectly(LLVM::LLVMFuncOp function,
                             SymbolTableCollection &symbols,
                             DenseSet<Operation *> &seen) {
  LLVM::MemoryEffectsAttr known = function.getMemoryEffectsAttr();
  if (!seen.insert(function).second ||
      (known && (known.getOther() == LLVM::ModRefInfo::NoModRef ||
                 known.getOther() == LLVM::ModRefInfo::Ref)))
    return false;
  auto findsPointer = [&](Operation *op) {
    if (isa<LLVM::LoadOp, LLVM::IntToPtrOp>(op))
      return holdsPointer(op->getResult(0).getType());
    auto call = dyn_cast<CallOpInterface>(op);
    if (!call || llvm::none_of(op->getOperandTypes(), holdsPointer))
      return false;
    auto callee = dyn_cast_or_null<LLVM::LLVMFuncOp>(
        call.resolveCallableInTable(&symbols));
    return !callee || writesIndirectly(callee, symbols, seen);
  };
  return function.isExternal() ||
         function
             .walk([&](Operation *op) {
               return WalkResult(failure(findsPointer(op)));
             })
             .wasInterrupted();
}

static bool mayShareObject(Value a, Value b, const PointsTo &pointsTo) {
  return llvm::any_of(pointsTo.targets(a), [&](Target first) {
    return llvm::any_of(pointsTo.targets(b), [&](Target second) {
      return first.object == second.object;
    });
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
  DenseSet<Operation *> seen;
  if (llvm::any_of(call->getOperands(), isPointer) &&
      writesIndirectly(rule, sweep.derivation().symbols, seen))
    return refuse("it may write memory that is not one of its arguments");
  SmallVector<Value> inputs, outputs;
  unsigned index = 0;
  for (OpOperand &operand : call->getOpOperands()) {
    Value value = operand.get();
    if (rule.getArgAttr(index, "llvm.readonly"))
      inputs.push_back(value);
    else if (rule.getArgAttr(index, "llvm.writeonly"))
      outputs.push_back(value);
    else if (isPointer(value) && !rule.getArgAttr(index, "llvm.readnone"))
      return refuse("it may both read and write argument " +
                    Twine(operand.getOperandNumber() + 1));
    bool hasTangent = sweep.hasTangents() && holdsFloat(value.getType());
    index += isPointer(value) || hasTangent ? 2 : 1;
  }
  constexpr StringLiteral overlap = "its output may be its input";
  for (Value output : outputs) {
    for (Value input : inputs) {
      if (mayShareObject(output, input, sweep.pointsTo()))
        return refuse(overlap);
      stopUnless(sweep, areDistinct(output, input, sweep), explain(overlap));
    }
  }
  return success();
}
