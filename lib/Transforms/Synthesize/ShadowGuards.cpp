// Memory without derivatives may have any shadow, so only an argument through
// which the program moves an active float is checked.

#include "ShadowGuards.h"

#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The arguments at which the program surely reads, or writes, active floats.
/// Maps each to whether it is written.
static DenseMap<unsigned, bool> findFloatArguments(const Sweep &sweep) {
  DenseMap<unsigned, bool> found;
  auto add = [&](Value address, bool isWritten) {
    const Targets &targets = sweep.pointsTo().targets(address);
    if (!llvm::hasSingleElement(targets))
      return;
    const MemoryObject &object =
        sweep.pointsTo().object(targets.begin()->object);
    if (object.kind == MemoryObject::Kind::Argument && object.depth == 0)
      found[object.argument] |= isWritten;
  };
  for (const auto &[op, behavior] : sweep.program().ops()) {
    if ((behavior.kind == Kind::Load || behavior.kind == Kind::Store) &&
        isa<FloatType>(getElementTypeOrSelf(behavior.value.getType())) &&
        sweep.activity().isActive(behavior.value))
      add(behavior.address, behavior.kind == Kind::Store);
    if (sweep.activity().isActive(op))
      for (const FloatArray &array : behavior.arrays)
        add(array.address, array.isWritten);
  }
  return found;
}

void autodiff::guardShadows(ForwardSweep &sweep) {
  DiffOp request = sweep.program().request();
  FunctionOpInterface entry = sweep.program().entry();
  DenseMap<unsigned, bool> floats = findFloatArguments(sweep);
  for (BlockArgument argument : entry.getArguments()) {
    unsigned index = argument.getArgNumber();
    if (!floats.contains(index) ||
        !isDuplicated(request.getActivityOfArg(index)) ||
        !isa<LLVM::LLVMPointerType>(argument.getType()))
      continue;
    Value primal = sweep.primal(argument), shadow = sweep.shadow(argument);
    Value null = LLVM::ZeroOp::create(sweep, argument.getType());
    auto differ = [&](Value a, Value b) -> Value {
      return LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::ne, a, b);
    };
    // A tangent that is only read may equal its value.
    bool mayBeOwn = request.getRuntimeActivity() ||
                    (sweep.hasTangents() && !floats.lookup(index));
    Value isFine = differ(shadow, null);
    if (!mayBeOwn)
      isFine = arith::AndIOp::create(sweep, isFine, differ(shadow, primal));
    Value isAbsent =
        LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::eq, primal, null);
    stopUnless(sweep, arith::OrIOp::create(sweep, isFine, isAbsent),
               "the shadow of " + nameArgument(entry, index) + " is null" +
                   (mayBeOwn ? "" : ", or the same pointer as its value") +
                   "; pass separate memory, or make the argument constant");
  }
}
