// Finds the functions that requests reach, and the ops that may be speculated.

#include "EnzymeMLIR/Transforms/Prepare.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

FunctionOpInterface autodiff::findCallee(Operation *op,
                                         SymbolTableCollection &symbols) {
  auto call = dyn_cast<CallOpInterface>(op);
  if (!call)
    return nullptr;
  auto name = dyn_cast_if_present<SymbolRefAttr>(call.getCallableForCallee());
  return name ? symbols.lookupNearestSymbolFrom<FunctionOpInterface>(op, name)
              : nullptr;
}

LogicalResult autodiff::forEachReachedFunction(
    ModuleOp module, bool all, SymbolTableCollection &symbols,
    function_ref<LogicalResult(FunctionOpInterface)> visit) {
  SetVector<FunctionOpInterface> reached;
  auto reach = [&](FunctionOpInterface function) {
    if (function && !function.isExternal())
      reached.insert(function);
  };
  module.walk([&](Operation *op) {
    if (auto request = dyn_cast<DiffOp>(op))
      reach(symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
          op, request.getCalleeAttr()));
    else if (all)
      reach(dyn_cast<FunctionOpInterface>(op));
  });

  bool anyFailed = false;
  for (size_t next = 0; next < reached.size(); ++next) {
    FunctionOpInterface function = reached[next];
    anyFailed |= failed(visit(function));
    function.walk([&](Operation *op) { reach(findCallee(op, symbols)); });
  }
  return failure(anyFailed);
}

/// Whether `op` is an integer division whose divisor may be 0 or -1. Upstream
/// declares some of these pure.
static bool mayTrap(Operation *op) {
  if (!isa<LLVM::SDivOp, LLVM::UDivOp, LLVM::SRemOp, LLVM::URemOp,
           arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp>(op))
    return false;
  APInt divisor;
  return !matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) ||
         divisor.isZero() || divisor.isAllOnes();
}

bool autodiff::isSafeToSpeculate(Operation *op) {
  if (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>() ||
      !isPure(op) || mayTrap(op))
    return false;
  auto isFloatValue = [](Type type) {
    return holdsFloat(type) && !isa<BaseMemRefType>(type);
  };
  return llvm::none_of(op->getOperandTypes(), isFloatValue) ||
         llvm::none_of(op->getResultTypes(), isFloatValue) ||
         isa<SelectLikeOpInterface, LLVM::ExtractValueOp, LLVM::InsertValueOp>(
             op);
}
