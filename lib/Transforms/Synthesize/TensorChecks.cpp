// Finds the places where the derivative of a tensor would be lost.

#include "Synthesize.h"

#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool isIntegerArray(Type type) {
  return isa<TensorType, MemRefType>(type) &&
         isa<IntegerType>(getElementTypeOrSelf(type)) &&
         !getElementTypeOrSelf(type).isInteger(1);
}

/// The first bitcast in `op` that yields floats, or else that takes them.
static Operation *findBitcast(Operation *op, bool toFloats) {
  Operation *found = nullptr;
  op->walk([&](arith::BitcastOp cast) {
    if (!found && holdsFloat(cast.getType()) == toFloats &&
        holdsFloat(cast.getIn().getType()) != toFloats)
      found = cast;
  });
  return found;
}

/// Whether `op` may put the bits of an active float into an array of integers,
/// where the analyses do not follow them.
static bool hidesBits(Operation *op, const Behavior &behavior,
                      const ActivityAnalysis &activity) {
  bool isStructured = behavior.kind == Behavior::Kind::Arrays;
  if (llvm::none_of(op->getResultTypes(), isIntegerArray) &&
      !(isStructured &&
        llvm::any_of(ValueRange(behavior.written).getTypes(), isIntegerArray)))
    return false;
  if (!isStructured && !behavior.isPure())
    return false;
  bool takesBits = findBitcast(op, /*toFloats=*/false);
  return (takesBits && activity.isVaried(op)) ||
         llvm::any_of(Program::inputsOf(op), [&](Value input) {
           return activity.isVaried(input) &&
                  (takesBits || isa<IntegerType>(input.getType()));
         });
}

LogicalResult autodiff::checkTensorBits(const Derivation &derivation) {
  const Program &program = derivation.program;
  const auto *hider = llvm::find_if(program.ops(), [&](const auto &entry) {
    return hidesBits(entry.first, entry.second, derivation.activity);
  });
  if (hider == program.ops().end())
    return success();
  for (FunctionOpInterface function : program.functions()) {
    Operation *cast = findBitcast(function, /*toFloats=*/true);
    if (!cast)
      continue;
    InFlightDiagnostic error = program.error(hider->first);
    error << "cannot follow the bits of active floats through an array of "
             "integers; keep them as floats, or move this into a function that "
             "has a custom rule or is inactive";
    error.attachNote(cast->getLoc()) << "they may become floats again here";
    return error;
  }
  return success();
}
