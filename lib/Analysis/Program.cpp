#include "EnzymeMLIR/Analysis/Program.h"

#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

void autodiff::forEachRegionFlow(Operation *op,
                                 function_ref<void(OpOperand &, Value)> visit) {
  auto branch = dyn_cast<RegionBranchOpInterface>(op);
  if (!branch)
    return;
  RegionBranchSuccessorMapping mapping;
  branch.getSuccessorOperandInputMapping(mapping);
  // In the order of the IR rather than of the map, to stay deterministic.
  auto visitOperands = [&](Operation *source) {
    for (OpOperand &operand : source->getOpOperands())
      for (Value input : mapping.lookup(&operand))
        visit(operand, input);
  };
  visitOperands(op);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (!block.empty())
        visitOperands(&block.back());
}

LogicalResult Program::checkEntry(DiffOp request) {
  auto entry = SymbolTable::lookupNearestSymbolFrom<FunctionOpInterface>(
      request, request.getCalleeAttr());
  if (isStructured(entry))
    return success();
  InFlightDiagnostic error = emitError(request.getLoc());
  error << "cannot differentiate '" << entry.getName() << "': ";
  if (entry.isExternal())
    return error << "it has no body; define it in this module";
  return error
         << "it has unstructured control flow; run --autodiff-raise first";
}

Program::Program(Operation *op) : diff(cast<DiffOp>(op)) {
  SymbolTableCollection symbols;
  reached.push_back(symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      op, diff.getCalleeAttr()));
  // The list grows as calls are found.
  for (size_t next = 0; next < reached.size();)
    addBlock(reached[next++].front(), symbols);
}

void Program::addBlock(Block &block, SymbolTableCollection &symbols) {
  for (Operation &op : block) {
    Behavior behavior = op.hasTrait<OpTrait::IsTerminator>()
                            ? Behavior::Kind::Control
                            : describe(&op, symbols);
    if (behavior.kind == Behavior::Kind::Call &&
        !isStructured(cast<FunctionOpInterface>(behavior.symbol)))
      behavior = Behavior();
    all.insert({&op, behavior});
    if (behavior.kind == Behavior::Kind::Call)
      addCall(&op, cast<FunctionOpInterface>(behavior.symbol));
    if (behavior.kind != Behavior::Kind::Control)
      continue;
    forEachRegionFlow(&op, [&](OpOperand &from, Value to) {
      edges.push_back({from.get(), to});
    });
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        addBlock(inner, symbols);
  }
}

void Program::addCall(Operation *call, FunctionOpInterface callee) {
  SmallVector<Operation *> &sites = calls[callee];
  if (sites.empty() && callee != entry())
    reached.push_back(callee);
  sites.push_back(call);
  for (auto [from, to] : llvm::zip(cast<CallOpInterface>(call).getArgOperands(),
                                   callee.getArguments()))
    edges.push_back({from, to});
  for (auto [from, to] : llvm::zip(returnedValues(callee), call->getResults()))
    edges.push_back({from, to});
}

ArrayRef<Operation *> Program::callsOf(Operation *function) const {
  auto found = calls.find(function);
  return found == calls.end() ? ArrayRef<Operation *>() : found->second;
}

bool Program::isStructured(FunctionOpInterface function) {
  return function.getFunctionBody().hasOneBlock() &&
         function.front().back().hasTrait<OpTrait::ReturnLike>();
}

ValueRange Program::returnedValues(FunctionOpInterface function) {
  return function.front().getTerminator()->getOperands();
}

SmallVector<Value> Program::inputsOf(Operation *op) {
  llvm::SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs.takeVector();
}

InFlightDiagnostic Program::withCallNotes(InFlightDiagnostic diagnostic,
                                          Operation *op) const {
  // A function's first call is the one that found it, so this cannot cycle.
  auto function = op->getParentOfType<FunctionOpInterface>();
  while (function != entry()) {
    Operation *call = callsOf(function).front();
    if (!function->hasAttr(partAttrName))
      diagnostic.attachNote(call->getLoc())
          << "reached through this call of '" << function.getName() << "'";
    function = call->getParentOfType<FunctionOpInterface>();
  }
  diagnostic.attachNote(diff->getLoc())
      << "the derivative of '" << function.getName() << "' is requested here";
  return diagnostic;
}

InFlightDiagnostic Program::error(Operation *op) const {
  return withCallNotes(emitError(op->getLoc()), op);
}

InFlightDiagnostic Program::warning(Operation *op) const {
  return withCallNotes(emitWarning(op->getLoc()), op);
}

using Values = llvm::SmallSetVector<Value, 4>;

/// The function whose body `op` runs, or null.
static FunctionOpInterface calleeOf(Operation *op, const Program &program) {
  const auto *found = program.ops().find(op);
  if (found == program.ops().end() ||
      found->second.kind != Behavior::Kind::Call)
    return nullptr;
  return cast<FunctionOpInterface>(found->second.symbol);
}

/// Adds what calls hand on to become `value`. Returns whether that is all that
/// it can be.
static bool addSources(Value value, const Program &program, Values &found) {
  if (auto result = dyn_cast<OpResult>(value)) {
    FunctionOpInterface callee = calleeOf(result.getOwner(), program);
    if (callee)
      found.insert(Program::returnedValues(callee)[result.getResultNumber()]);
    return static_cast<bool>(callee);
  }
  Operation *owner = value.getParentBlock()->getParentOp();
  unsigned index = cast<BlockArgument>(value).getArgNumber();
  for (Operation *call : program.callsOf(owner))
    found.insert(cast<CallOpInterface>(call).getArgOperands()[index]);
  return isa<FunctionOpInterface>(owner) && owner != program.entry();
}

bool autodiff::anyOrigin(Value value, const Program &program,
                         function_ref<bool(Value)> test) {
  Values found;
  found.insert(value);
  for (size_t next = 0; next < found.size(); ++next)
    if (!addSources(found[next], program, found) && test(found[next]))
      return true;
  return false;
}

/// Adds what `use` becomes, if it is passed to a function or returned from one.
static void addTargets(OpOperand &use, const Program &program, Values &found) {
  Operation *user = use.getOwner();
  if (FunctionOpInterface callee = calleeOf(user, program))
    found.insert(callee.getArgument(use.getOperandNumber()));
  else if (user->hasTrait<OpTrait::ReturnLike>())
    for (Operation *call : program.callsOf(user->getParentOp()))
      found.insert(call->getResult(use.getOperandNumber()));
}

bool autodiff::anyUser(Value value, const Program &program,
                       function_ref<bool(Operation *)> test) {
  Values found;
  found.insert(value);
  for (size_t next = 0; next < found.size(); ++next) {
    for (OpOperand &use : found[next].getUses()) {
      if (program.ops().contains(use.getOwner()) && test(use.getOwner()))
        return true;
      addTargets(use, program, found);
    }
  }
  return false;
}
