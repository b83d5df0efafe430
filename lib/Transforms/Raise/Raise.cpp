// The --autodiff-raise pass.

#include "Raise.h"

#include "../../Rules/Custom/Requests.h"
#include "../Tensors/Tensors.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "EnzymeMLIR/Transforms/RareOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_RAISEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// Erases the ops that only describe variables to a debugger, so that `-g`
/// changes nothing about how a function is raised.
static void eraseDebugValues(FunctionOpInterface function) {
  function.walk([](Operation *op) {
    if (isa<LLVM::DbgValueOp, LLVM::DbgDeclareOp, LLVM::DbgLabelOp>(op))
      op->erase();
  });
}

static LogicalResult raiseFunction(FunctionOpInterface function,
                                   const Simplifier &simplifier,
                                   SymbolTableCollection &symbols) {
  if (failed(checkLimits(function)) || failed(exposeWritesOfTensors(function)))
    return failure();
  eraseDebugValues(function);
  exposeAssemblyEffects(function);
  moveScopedVariablesToHeap(function);
  expandRareOps(function);
  copyByValueParameters(function);
  promoteStackSlots(function);
  if (failed(structureControlFlow(function)))
    return failure();
  halveSwitches(function);
  if (failed(cutIntoParts(function, symbols)))
    return failure();
  simplifier.run(function);
  // An outer loop may show its count only once the inner ones are simplified.
  while (raiseCountedLoops(function))
    simplifier.run(function);
  return raiseTypeHints(function);
}

namespace {
struct RaisePass : autodiff::impl::RaisePassBase<RaisePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<func::FuncDialect, LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    Simplifier simplifier(&getContext());
    SymbolTableCollection symbols;
    custom::wrapRequestedFunctions(getOperation(), symbols);
    auto visit = [&](FunctionOpInterface function) {
      return raiseFunction(function, simplifier, symbols);
    };
    if (failed(forEachReachedFunction(getOperation(), all, symbols, visit)) ||
        failed(checkRequestNesting(getOperation(), symbols)))
      signalPassFailure();
  }
};
} // namespace
