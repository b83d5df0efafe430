// Changes what the host launches.

#include "Sums.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;

void autodiff::insertCopy(Operation *original, Operation *copy,
                          StringRef suffix, SymbolTableCollection &symbols) {
  SymbolTable::setSymbolName(
      copy, (SymbolTable::getSymbolName(original).getValue() + suffix).str());
  symbols.getSymbolTable(original->getParentOp())
      .insert(copy, std::next(original->getIterator()));
}

static void emitLaunch(Emitter &b, Operation *like, Operation *kernel) {
  auto launch = cast<gpu::LaunchFuncOp>(b.clone(*like));
  launch.setKernelAttr(SymbolRefAttr::get(launch.getKernelModuleName(),
                                          {SymbolRefAttr::get(kernel)}));
}

void autodiff::launchBefore(const DeviceKernel &kernel, Operation *first) {
  for (Operation *launch : kernel.launches) {
    Emitter b(launch->getLoc(), launch);
    emitLaunch(b, launch, first);
  }
}

static Operation *copyKernel(const DeviceKernel &kernel,
                             SymbolTableCollection &symbols) {
  IRMapping copies;
  auto copy = [&](Operation *function) {
    Operation *twin = function->clone(copies);
    insertCopy(function, twin, "_atomic", symbols);
    return twin;
  };
  Operation *root = copy(kernel.root);
  for (auto [callee, call] : kernel.calls) {
    FlatSymbolRefAttr name = SymbolRefAttr::get(copy(callee));
    cast<func::CallOp>(copies.lookup(call)).setCalleeAttr(name);
  }
  return root;
}

/// `conditions`, for what `launch` passes.
static Conditions atLaunch(const Conditions &conditions,
                           gpu::LaunchFuncOp launch) {
  auto operandOf = [&](Value parameter) {
    return launch.getKernelOperand(
        cast<BlockArgument>(parameter).getArgNumber());
  };
  Conditions bound;
  for (auto [a, b] : conditions.apart)
    bound.apart.insert({operandOf(a), operandOf(b)});
  for (Value array : conditions.injective)
    bound.injective.insert(operandOf(array));
  return bound;
}

FunctionOpInterface autodiff::addFallback(const DeviceKernel &kernel,
                                          const Conditions &conditions,
                                          SymbolTableCollection &symbols) {
  Operation *fallback = copyKernel(kernel, symbols);
  for (Operation *launch : kernel.launches) {
    Emitter b(launch->getLoc(), launch);
    emitIf(
        b, atLaunch(conditions, cast<gpu::LaunchFuncOp>(launch)).emitTest(b),
        [&] { launch->moveBefore(b.getBlock(), b.getInsertionPoint()); },
        [&] { emitLaunch(b, launch, fallback); });
  }
  return cast<FunctionOpInterface>(fallback);
}
