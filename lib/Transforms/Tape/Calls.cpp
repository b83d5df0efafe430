// Plans the records of calls. A caller passes integers and pointers again to
// the reverse sweep, since it can mostly compute them; a function that then
// saves nothing needs no link either, even if it is recursive.

#include "Plan.h"

#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Support/OpenMP.h"
#include "SymbolUsers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

/// More would only travel through the stack.
static constexpr unsigned maxArguments = 16;

/// What a recursive function with a loop may compute again, in each call, to do
/// without records.
static constexpr int64_t maxRecursionCost = 512;

namespace {
struct Function;

struct Call {
  Function *caller;
  func::CallOp forward, reverse;
};

struct Function {
  SweepPair *sweeps = nullptr;
  /// Complete only if `sweeps->getsArguments`.
  SmallVector<Call> calls;
  /// The reverse sweep's copy of an argument of the forward sweep.
  DenseMap<Value, Value> passed;
  bool isPlanned = false, wasRerun = false, needsTape = false;
};

class CallPlanner {
public:
  CallPlanner(MutableArrayRef<SweepPair> pairs, Operation *root);
  void plan();
  void dropEmptyLinks();

private:
  Function *calleeOf(Value link) const;
  void findCalls(Function &caller);
  bool canDoWithoutRecords(Function &function) const;
  bool savesAnything(Function &function) const;
  void planOne(Function &function);

  std::vector<Function> functions;
  DenseMap<StringAttr, Function *> byName;
};
} // namespace

/// The function whose tape `link` is, if a call returned it.
Function *CallPlanner::calleeOf(Value link) const {
  auto call = link.getDefiningOp<func::CallOp>();
  return call && isa<TapeType>(link.getType())
             ? byName.lookup(call.getCalleeAttr().getAttr())
             : nullptr;
}

static bool callsReverse(Operation *op, const Function &callee) {
  auto call = dyn_cast<func::CallOp>(op);
  return call && call.getCallee() == callee.sweeps->reverse.getName();
}

void CallPlanner::findCalls(Function &caller) {
  for (auto &[block, record] : caller.sweeps->records())
    for (auto [link, restored] : record.fields())
      if (Function *callee = calleeOf(link))
        for (Operation *user : restored.getUsers())
          if (callsReverse(user, *callee) &&
              user->getOperands().back() == restored)
            callee->calls.push_back({&caller,
                                     link.getDefiningOp<func::CallOp>(),
                                     cast<func::CallOp>(user)});
}

CallPlanner::CallPlanner(MutableArrayRef<SweepPair> pairs, Operation *root) {
  for (SweepPair &sweeps : pairs)
    functions.emplace_back().sweeps = &sweeps;
  for (Function &function : functions)
    byName[function.sweeps->forward.getNameAttr()] = &function;
  for (Function &function : functions)
    findCalls(function);
  // Finding the users takes a walk over the whole module.
  if (llvm::all_of(functions,
                   [](Function &each) { return each.calls.empty(); }))
    return;
  SymbolUsers users(pairs.front().symbols, root);
  for (Function &function : functions) {
    SweepPair &sweeps = *function.sweeps;
    size_t calls =
        llvm::count_if(users.getUsers(sweeps.reverse),
                       [&](Operation *user) { return user != sweeps.forward; });
    sweeps.getsArguments = calls != 0 && calls == function.calls.size() &&
                           sweeps.reverse.isPrivate() &&
                           !sweeps.forward->hasAttr(combinedAttrName) &&
                           sweeps.forward.getNumArguments() <= maxArguments;
  }
}

/// Whether all that a recursive function saves follows from its arguments, at a
/// cost that its loop makes small.
bool CallPlanner::canDoWithoutRecords(Function &function) const {
  const SweepPair &sweeps = *function.sweeps;
  bool recurs = false, loops = false;
  llvm::SetVector<Value> needed;
  for (auto &[block, record] : sweeps.records()) {
    loops |= loopDepth(block) != 0;
    for (auto [value, restored] : record.fields()) {
      if (!isa<TapeType>(value.getType()))
        needed.insert(value);
      else if (calleeOf(value) == &function)
        recurs = true;
      else if (value.getDefiningOp<func::CallOp>())
        return false;
    }
  }
  int64_t total = 0;
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (sweeps.isPassedAgain(value) || isFreeToRemake(value))
      continue;
    std::optional<int64_t> cost = repeatCost(value, sweeps.symbols);
    if (!cost || loopDepth(value.getParentBlock()) != 0)
      return false;
    total += *cost;
    needed.insert_range(value.getDefiningOp()->getOperands());
  }
  return recurs && loops && total <= maxRecursionCost;
}

/// Has `call` pass the given arguments of its forward sweep before the tape.
static void passAgain(Call call, ArrayRef<BlockArgument> arguments,
                      Records &records) {
  OpBuilder b(call.reverse);
  for (BlockArgument argument : arguments)
    call.reverse->insertOperands(
        call.reverse->getNumOperands() - 1,
        restoreValue(records, call.forward.getOperand(argument.getArgNumber()),
                     b));
}

/// Replaces the saved arguments of `function` by parameters, and returns those
/// that are new.
static SmallVector<BlockArgument> takeArguments(Function &function) {
  FunctionOpInterface reverse = function.sweeps->reverse;
  SmallVector<BlockArgument> added;
  Records records = function.sweeps->records();
  Record &record = records.find(&function.sweeps->forward.front())->second;
  for (auto [value, restored] : record.fields()) {
    if (!function.sweeps->isPassedAgain(value))
      continue;
    Value &parameter = function.passed[value];
    if (!parameter) {
      unsigned position = reverse.getNumArguments() - 1;
      (void)reverse.insertArgument(position, value.getType(), {},
                                   value.getLoc());
      parameter = reverse.getArgument(position);
      added.push_back(cast<BlockArgument>(value));
    }
    Value(restored).replaceAllUsesWith(parameter);
  }
  record.dropUnused();
  record.commit();
  return added;
}

void CallPlanner::planOne(Function &function) {
  SweepPair &sweeps = *function.sweeps;
  function.isPlanned = true;
  recomputeCheapValues(sweeps);
  if (!std::exchange(function.wasRerun, true)) {
    if (rerunRecurrences(sweeps))
      recomputeCheapValues(sweeps);
    if (sweeps.getsArguments && canDoWithoutRecords(function)) {
      sweeps.savingMarkup = maxRecursionCost;
      recomputeCheapValues(sweeps);
    }
  }
  SmallVector<BlockArgument> added = takeArguments(function);
  if (added.empty())
    return;
  llvm::MapVector<Function *, Records> callers;
  for (Call call : function.calls) {
    if (!callers.contains(call.caller))
      callers[call.caller] = call.caller->sweeps->records();
    passAgain(call, added, callers[call.caller]);
  }
  for (auto &[caller, records] : callers) {
    caller->isPlanned = false;
    for (auto &[block, record] : records)
      record.commit();
  }
}

/// Callees mostly come after their callers, so few are planned twice.
void CallPlanner::plan() {
  auto isPending = [](Function &function) { return !function.isPlanned; };
  while (llvm::any_of(functions, isPending))
    for (Function &function : llvm::reverse(functions))
      if (isPending(function))
        planOne(function);
}

/// Whether it saves more than the links between its records and to its callees.
bool CallPlanner::savesAnything(Function &function) const {
  for (auto &[block, record] : function.sweeps->records()) {
    for (auto [value, restored] : record.fields()) {
      Function *callee = calleeOf(value);
      auto onlyFollows = [&](Operation *user) {
        return siteOf(user) || (callee && callsReverse(user, *callee)) ||
               isa<scf::WhileOp, scf::ConditionOp, scf::YieldOp>(user);
      };
      if (!isa<TapeType>(value.getType()) ||
          !llvm::all_of(restored.getUsers(), onlyFollows))
        return true;
    }
  }
  return false;
}

void CallPlanner::dropEmptyLinks() {
  SmallVector<Function *> pending;
  // The tape of a parallel region also tells the number of its threads.
  for (Function &function : functions)
    if (!function.sweeps->getsArguments || savesAnything(function) ||
        function.sweeps->forward->hasAttr(openmp::regionAttrName))
      pending.push_back(&function);
  while (!pending.empty()) {
    Function *function = pending.pop_back_val();
    if (!std::exchange(function->needsTape, true))
      for (Call call : function->calls)
        pending.push_back(call.caller);
  }
  for (Function &function : functions) {
    if (function.needsTape)
      continue;
    for (Call call : function.calls) {
      Emitter b(call.reverse.getLoc(), call.reverse);
      call.reverse->getOpOperands().back().set(
          emitPoison(b, b.getType<TapeType>()));
    }
  }
}

void autodiff::chooseSavedValues(MutableArrayRef<SweepPair> pairs) {
  if (pairs.empty())
    return;
  CallPlanner planner(pairs, pairs.front().forward->getParentOp());
  planner.plan();
  planner.dropEmptyLinks();
}
