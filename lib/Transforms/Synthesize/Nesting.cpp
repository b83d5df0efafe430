#include "Nesting.h"

#include "../OpenMP/Regions.h"
#include "../Structure/Structure.h"
#include "../Tape/Plan.h"
#include "../Tensors/Tensors.h"
#include "EnzymeMLIR/Conversion/Lower.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Moves the shadow loads before the primal `store`, and what is computed from
/// them, behind it. `y += x` and its tangent then do not interleave, so the
/// reverse of each only reads the shadow of `y`.
static void sinkShadowLoads(LLVM::StoreOp store) {
  Operation *first = store;
  auto isPassable = [](Operation *op) {
    auto load = dyn_cast<LLVM::LoadOp>(op);
    return isa<ShadowLoadOp>(op) || (load && !load.getVolatile_()) ||
           (op->getNumRegions() == 0 && isMemoryEffectFree(op));
  };
  while (first->getPrevNode() && isPassable(first->getPrevNode()))
    first = first->getPrevNode();
  llvm::SetVector<Operation *> sunk;
  auto usesSunk = [&](Operation *op) {
    return llvm::any_of(op->getOperands(), [&](Value operand) {
      return sunk.contains(operand.getDefiningOp());
    });
  };
  for (Operation *op = first; op != store; op = op->getNextNode())
    if (isa<ShadowLoadOp>(op) || usesSunk(op))
      sunk.insert(op);
  if (usesSunk(store) || llvm::any_of(sunk, llvm::IsaPred<LLVM::LoadOp>))
    return;
  for (Operation *op : llvm::reverse(sunk))
    op->moveAfter(store);
}

LogicalResult autodiff::makeOrdinary(ArrayRef<func::FuncOp> created,
                                     const PipelineOptions &options,
                                     SymbolTableCollection &symbols) {
  for (func::FuncOp function : created)
    if (options.planTape)
      planTape(function, symbols);
  // Combining erases the sweeps that it inlines.
  Operation *table = created.front()->getParentOp();
  auto names = llvm::map_to_vector(
      created, [](func::FuncOp function) { return function.getSymNameAttr(); });
  combineSweeps(func::FuncOp(created.front()), symbols);
  fuseLoops(func::FuncOp(created.front()), symbols);
  SmallVector<FunctionOpInterface> remaining;
  for (StringAttr name : names)
    if (auto function =
            symbols.lookupSymbolIn<FunctionOpInterface>(table, name))
      remaining.push_back(function);
  if (options.remarks)
    reportTapes(remaining, options.planTape, symbols);
  for (FunctionOpInterface function : remaining)
    checkParallelLoops(function, options.remarks);
  if (failed(openmp::makeOrdinary(remaining)))
    return failure();
  SmallVector<LLVM::StoreOp> stores;
  for (FunctionOpInterface function : remaining)
    if (options.planTape)
      function.walk([&](LLVM::StoreOp store) { stores.push_back(store); });
  llvm::for_each(stores, sinkShadowLoads);
  // The outer request must find the functions that the inner one has declared.
  symbols.invalidateSymbolTable(table);
  if (failed(lowerAutodiffOps(remaining, TapeStorage::Plain)))
    return failure();
  for (FunctionOpInterface function : remaining)
    prepareTensors(function, symbols);
  return success();
}

void autodiff::inlineInnerRequest(func::CallOp call, func::FuncOp function,
                                  SymbolTableCollection &symbols) {
  // In a loop, the function's variables would pile up on the caller's stack.
  WalkResult usesStack = function.walk([&](Operation *op) {
    return describe(op, symbols).isStack ? WalkResult::interrupt()
                                         : WalkResult::advance();
  });
  if (usesStack.wasInterrupted() &&
      !isa<FunctionOpInterface>(call->getParentOp()))
    return;
  moveInline(call, function, symbols);
}
