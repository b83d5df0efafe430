// The analyses do not follow the bits of a float through the integers that a
// launch or a copy takes.

#include "Launch.h"

#include "EnzymeMLIR/Rules/Derivation.h"
#include "Kernel.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Whether `op` hands integers to the device that may be an active float's.
static bool passesBits(Operation *op, const ActivityAnalysis &activity) {
  return isa<gpu::LaunchFuncOp, gpu::MemcpyOp, gpu::MemsetOp>(op) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           auto memref = dyn_cast<MemRefType>(operand.getType());
           return memref ? memref.getElementType().isInteger()
                         : operand.getType().isInteger() &&
                               activity.isVaried(operand);
         });
}

LogicalResult autodiff::checkLaunchedBits(const Derivation &derivation) {
  Operation *taken = nullptr, *passed = nullptr, *made = nullptr;
  for (Operation *op : llvm::make_first_range(derivation.program.ops())) {
    if (takesBitsOfFloat(op) && derivation.activity.isVaried(op->getOperand(0)))
      taken = op;
    if (passesBits(op, derivation.activity))
      passed = op;
    if (makesFloatOfBits(op))
      made = op;
    else if (!made && findLaunchRule(op, derivation.symbols))
      made =
          Kernel(cast<gpu::LaunchFuncOp>(op), derivation.symbols).floatOfBits;
  }
  if (!taken || !passed || !made)
    return success();
  InFlightDiagnostic error = derivation.program.error(taken);
  error << "cannot follow the bits of this active float through the GPU; keep "
           "it a float";
  error.attachNote(passed->getLoc()) << "they may get there here";
  error.attachNote(made->getLoc()) << "they may become a float again here";
  return error;
}
