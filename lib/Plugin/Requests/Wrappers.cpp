// Brings functions and markers to the requests they are meant for, out of local
// variables and through wrapper functions.

#include "../Names.h"
#include "Resolve.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir {

/// Each layer of wrappers takes two rounds.
static constexpr unsigned maxRounds = 64;

namespace {
/// What stands between the requests of a module and their constant operands.
class Obstacles {
public:
  explicit Obstacles(Module &module);

  /// Functions whose local variables are in the way.
  SetVector<Function *> functions;
  /// Calls that are in the way.
  SetVector<CallBase *> calls;

private:
  void traceBack(Value *operand);
  void traceForward(GlobalValue &symbol);
  void addCall(CallBase &call);
  void addCallers(Function &function);
  void addVariable(AllocaInst &variable);
};
} // namespace

static bool isRecursive(Function &function) {
  SetVector<Function *> reached;
  reached.insert(&function);
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (Instruction &instruction : instructions(*reached[i])) {
      auto *call = dyn_cast<CallBase>(&instruction);
      Function *callee = call ? call->getCalledFunction() : nullptr;
      if (callee == &function)
        return true;
      if (callee)
        reached.insert(callee);
    }
  }
  return false;
}

void Obstacles::addCall(CallBase &call) {
  Function *callee = call.getCalledFunction();
  if (callee && !callee->isDeclaration() && !callee->isInterposable())
    calls.insert(&call);
}

void Obstacles::addCallers(Function &function) {
  for (Use &use : function.uses())
    if (auto *call = dyn_cast<CallBase>(use.getUser());
        call && call->isCallee(&use))
      addCall(*call);
}

/// A variable can be promoted once no call takes its address.
void Obstacles::addVariable(AllocaInst &variable) {
  functions.insert(variable.getFunction());
  SmallVector<Value *> addresses{&variable};
  while (!addresses.empty()) {
    for (User *user : addresses.pop_back_val()->users()) {
      if (isa<GetElementPtrInst>(user))
        addresses.push_back(user);
      else if (auto *call = dyn_cast<CallBase>(user))
        addCall(*call);
    }
  }
}

/// Finds what `operand`, which must be a constant, is computed from.
void Obstacles::traceBack(Value *operand) {
  SetVector<Value *> reached;
  reached.insert(operand);
  for (unsigned i = 0; i < reached.size(); ++i) {
    Value *value = reached[i];
    if (auto *parameter = dyn_cast<Argument>(value))
      addCallers(*parameter->getParent());
    else if (auto *variable = dyn_cast<AllocaInst>(value))
      addVariable(*variable);
    else if (auto *call = dyn_cast<CallBase>(value))
      addCall(*call);
    else if (auto *select = dyn_cast<SelectInst>(value))
      reached.insert_range(drop_begin(select->operand_values()));
    else if (auto *instruction = dyn_cast<Instruction>(value))
      reached.insert_range(instruction->operand_values());
  }
}

/// Finds where a marker or an entry point goes other than into a request. Seen
/// from the request, a marker in a variable is just another integer.
void Obstacles::traceForward(GlobalValue &symbol) {
  SetVector<Value *> reached;
  reached.insert(&symbol);
  auto addDestination = [&](Value *address) {
    if (auto *variable = dyn_cast<AllocaInst>(getUnderlyingObject(address)))
      addVariable(*variable);
  };
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (User *user : reached[i]->users()) {
      if (auto *store = dyn_cast<StoreInst>(user))
        addDestination(store->getPointerOperand());
      else if (auto *copy = dyn_cast<MemTransferInst>(user))
        addDestination(copy->getRawDest());
      else if (auto *call = dyn_cast<CallBase>(user))
        addCall(*call);
      else if (auto *exit = dyn_cast<ReturnInst>(user))
        addCallers(*exit->getFunction());
      else if (isa<Constant, LoadInst, CastInst, GetElementPtrInst, PHINode,
                   SelectInst>(user))
        reached.insert(user);
    }
  }
}

Obstacles::Obstacles(Module &module) {
  for (GlobalVariable &global : module.globals())
    if (markerNamed(global.getName()))
      traceForward(global);
  for (Function &function : module)
    if (entryPointOf(function))
      traceForward(function);

  for (CallBase *request : findRequests(module)) {
    for (unsigned i = calleeIndex(*request); i < request->arg_size(); ++i) {
      Value *operand = request->getArgOperand(i);
      if (i == calleeIndex(*request)) {
        if (resolveFunctions(operand).empty())
          traceBack(operand);
        continue;
      }
      std::optional<Marker> previous =
          markerNamed(resolveMarker(request->getArgOperand(i - 1)));
      if ((previous == Marker::Width || previous == Marker::ByRef) &&
          !resolveInteger(operand))
        traceBack(operand);
    }
  }
}

static bool promoteVariables(Function &function) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return AssumptionAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  return !SROAPass(SROAOptions::PreserveCFG)
              .run(function, analyses)
              .areAllPreserved();
}

/// Inlines `calls`, and erases the wrappers that nothing else can call.
static bool inlineCalls(ArrayRef<CallBase *> calls) {
  SetVector<Function *> inlined;
  for (WeakVH handle : SmallVector<WeakVH>(calls)) {
    auto *call = cast_or_null<CallBase>(handle);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || isRecursive(*callee))
      continue;
    InlineFunctionInfo info;
    if (InlineFunction(*call, info).isSuccess())
      inlined.insert(callee);
  }
  for (Function *wrapper : inlined) {
    wrapper->removeDeadConstantUsers();
    if (wrapper->use_empty() && wrapper->isDiscardableIfUnused())
      wrapper->eraseFromParent();
  }
  return !inlined.empty();
}

void exposeRequests(Module &module) {
  for (unsigned round = 0; round < maxRounds; ++round) {
    Obstacles obstacles(module);
    bool promoted = false;
    for (Function *function : obstacles.functions)
      promoted |= promoteVariables(*function);
    // Inlining is the last resort.
    if (!promoted && !inlineCalls(obstacles.calls.getArrayRef()))
      return;
  }
}

} // namespace enzyme_mlir
