// Finds the functions that requests reach, and the ops that may be speculated.

#include "EnzymeMLIR/Transforms/Prepare.h"

#include "../Launch/Launches.h"
#include "EnzymeMLIR/Analysis/Traps.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Bodies.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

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

/// Visits the rules of `function`, which a higher derivative differentiates.
/// The plugin raises those of imported functions itself. Also visits the bodies
/// that it has added for checkpoints.
static void forEachRule(Operation *function, SymbolTableCollection &symbols,
                        function_ref<void(FunctionOpInterface)> visit) {
  auto named = [&](Operation *holder, StringRef attribute) {
    auto name = holder->getAttrOfType<SymbolRefAttr>(attribute);
    return name ? symbols.lookupNearestSymbolFrom<FunctionOpInterface>(holder,
                                                                       name)
                : nullptr;
  };
  visit(named(function, plainBodyAttrName));
  for (StringRef name :
       {tangentRuleAttrName, forwardRuleAttrName, reverseRuleAttrName}) {
    FunctionOpInterface rule = named(function, name);
    if (rule)
      visit(isa<LLVM::LLVMFuncOp>(function) ? named(rule, plainBodyAttrName)
                                            : rule);
  }
}

LogicalResult autodiff::forEachReachedFunction(
    ModuleOp module, bool all, SymbolTableCollection &symbols,
    function_ref<LogicalResult(FunctionOpInterface)> visit) {
  SetVector<FunctionOpInterface> reached;
  auto add = [&](FunctionOpInterface function) {
    if (function && !function.isExternal())
      reached.insert(function);
  };
  auto reach = [&](FunctionOpInterface function) {
    add(function);
    if (function)
      forEachRule(function, symbols, add);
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
    function.walk([&](Operation *op) {
      reach(findCallee(op, symbols));
      reach(findKernelBody(op, symbols));
    });
  }
  return failure(anyFailed);
}

bool autodiff::isSafeToSpeculate(Operation *op) {
  if (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>() ||
      !isPure(op) || mayTrap(op))
    return false;
  // Upstream calls it pure, but it must be run by just the lanes that it names.
  if (op->getName().getStringRef() == "gpu.shuffle")
    return false;
  auto isFloatValue = [](Type type) {
    return holdsFloat(type) && !isa<BaseMemRefType>(type);
  };
  return llvm::none_of(op->getOperandTypes(), isFloatValue) ||
         llvm::none_of(op->getResultTypes(), isFloatValue) ||
         isa<SelectLikeOpInterface, LLVM::ExtractValueOp, LLVM::InsertValueOp>(
             op);
}
