// See Note [Unwinding].

#include "EnzymeMLIR/Rules/Unwinding.h"

#include "Common.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
struct ShadowCarrier : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior(Behavior::Kind::Inactive);
    behavior.treatment = Behavior::Treatment::UseRule;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    auto call = dyn_cast<LLVM::CallOp>(op);
    if (!call || !call.getVarCalleeType() || op->getNumOperands() == 0)
      return sweep.program().error(op)
             << "names that start with '" << unwindMarkerPrefix
             << "' are reserved; give this function another";
    auto marker = cast<LLVM::CallOp>(sweep.clonePrimal(op));
    if (sweep.width() > 1 && sweep.isFirstDirection()) {
      OpBuilder::InsertionGuard guard(sweep);
      sweep.setInsertionPoint(marker);
      marker.getCalleeOperandsMutable().append(
          emitInteger(sweep, sweep.width(), widthTagBits));
    }
    for (Value value : op->getOperands().drop_front())
      marker.getCalleeOperandsMutable().append(sweep.shadow(value));
    return success();
  }
};
} // namespace

const Rule *autodiff::findUnwindRule(StringRef name) {
  if (name == exitMarker || name == guardMarker)
    return ruleInstance<ShadowCarrier>();
  bool isMarker = llvm::is_contained(
      {stopMarker, endMarker, tryMarker, caughtMarker, typeIdMarker}, name);
  return isMarker ? ruleInstance<InactiveRule>() : nullptr;
}

static LLVM::LLVMFuncOp findMarker(Emitter &b, StringRef name) {
  auto marker = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      b.getBlock()->getParentOp(), b.getStringAttr(name));
  bool fits = marker && marker.isVarArg() && marker.getNumArguments() == 0;
  return fits ? marker : nullptr;
}

Value autodiff::emitGuard(Emitter &b, Value pointer,
                          function_ref<void(Emitter &, Value)> cleanup) {
  LLVM::LLVMFuncOp marker = findMarker(b, guardMarker);
  if (!marker || !findMarker(b, endMarker))
    return {};
  Emitter inside(b.getUnknownLoc(), b.getContext());
  auto function = LLVM::LLVMFuncOp::create(
      inside, "autodiff.cleanup",
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                  pointer.getType()),
      LLVM::Linkage::Internal);
  SymbolTable(marker->getParentOp()).insert(function);
  inside.setInsertionPointToEnd(function.addEntryBlock(inside));
  cleanup(inside, function.getArgument(0));
  LLVM::ReturnOp::create(inside, ValueRange());
  Value address = LLVM::AddressOfOp::create(b, function);
  return LLVM::CallOp::create(b, marker, ValueRange{address, pointer})
      .getResult();
}

void autodiff::endGuard(Emitter &b, Value token) {
  LLVM::CallOp::create(b, findMarker(b, endMarker), token);
}
