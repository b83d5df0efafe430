#include "Runtime.h"

#include "../../Conversion/Lowering.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral source =
#include "EnzymeMLIR/CheckpointRuntime.inc"
    ;

/// What is declared weakly, and so may be null.
static bool isWeakReference(Operation *op) {
  auto linkage = op->getAttrOfType<LLVM::LinkageAttr>("linkage");
  return linkage && linkage.getLinkage() == LLVM::Linkage::ExternWeak;
}

static bool isDefinition(Operation *op) {
  if (isWeakReference(op))
    return false;
  auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
  return function ? !function.isExternal() : isa<LLVM::GlobalOp>(op);
}

/// It is compiled for its new module's target, and may be passed poison that it
/// does not use.
static void makePortable(LLVM::LLVMFuncOp function) {
  function.setLinkage(LLVM::Linkage::Internal);
  function.setPrivate();
  function.setNoInline(true);
  for (unsigned index : llvm::seq(function.getNumArguments()))
    function.removeArgAttr(index, LLVM::LLVMDialect::getNoUndefAttrName());
  function.removePassthroughAttr();
  function.removeTargetCpuAttr();
  function.removeTargetFeaturesAttr();
  function.removeTuneCpuAttr();
}

static void prefixNames(ModuleOp runtime, StringRef prefix) {
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, runtime);
  for (Operation &op : *runtime.getBody()) {
    if (!isDefinition(&op))
      continue;
    auto name = StringAttr::get(
        op.getContext(), prefix + SymbolTable::getSymbolName(&op).getValue());
    users.replaceAllUsesWith(&op, name);
    SymbolTable::setSymbolName(&op, name);
  }
}

/// Binds a call of the C library to the declarations of its new module.
static void bindLibrary(LLVM::CallOp call, StringRef prefix, Operation *table,
                        ModuleOp runtime) {
  StringRef name = call.getCallee().value_or(prefix);
  if (name.starts_with(prefix))
    return;
  Emitter b(call.getLoc(), call);
  if (name != "stop" && call.getVarCalleeType()) {
    if (!SymbolTable::lookupSymbolIn(table, name))
      OpBuilder(table->getRegion(0)).clone(*runtime.lookupSymbol(name));
    return;
  }
  if (name == "stop")
    Messages::stop(b, call.getOperand(0), call.getOperands().drop_front());
  else if (Value result = call.getResult())
    result.replaceAllUsesWith(
        callLibrary(b, name, result.getType(), call.getOperands()));
  else
    callLibrary(b, name, {}, call.getOperands());
  call.erase();
}

static void dropLocations(Operation *op) {
  op->setLoc(UnknownLoc::get(op->getContext()));
  for (Region &region : op->getRegions())
    for (Block &block : region)
      for (BlockArgument argument : block.getArguments())
        argument.setLoc(op->getLoc());
}

void autodiff::addEmbeddedRuntime(Operation *table, StringRef text,
                                  StringRef prefix) {
  if (SymbolTable::lookupSymbolIn(table, (prefix + "complete").str()))
    return;
  auto runtime = parseSourceString<ModuleOp>(text, table->getContext());
  runtime->walk(dropLocations);
  prefixNames(*runtime, prefix);
  // At the top, where a lookup finds them soon.
  Operation *first = &table->getRegion(0).front().front();
  for (Operation &op : llvm::make_early_inc_range(*runtime->getBody()))
    if (isWeakReference(&op) &&
        !SymbolTable::lookupSymbolIn(table, SymbolTable::getSymbolName(&op)))
      op.moveBefore(first);
  for (Operation &op : llvm::make_early_inc_range(*runtime->getBody())) {
    // An earlier run of the pipeline has left those that it used.
    if (!isDefinition(&op) ||
        SymbolTable::lookupSymbolIn(table, SymbolTable::getSymbolName(&op)))
      continue;
    op.moveBefore(first);
    if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op))
      makePortable(function);
    op.walk(
        [&](LLVM::CallOp call) { bindLibrary(call, prefix, table, *runtime); });
  }
}

void autodiff::addTrackerRuntime(Emitter &b) {
  addEmbeddedRuntime(
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp()), source,
      trackerPrefix);
}

Value autodiff::callTracker(Emitter &b, StringRef name, ValueRange arguments,
                            Type result) {
  return callLibrary(b, (trackerPrefix + name).str(), result, arguments);
}
