// Finds the guards that are true in every call. See Note [Guards].
//
// Sweeps pass a guard beside each adjoint, and each costs a select wherever
// adjoints are added. Most are always true. All booleans are taken for true
// until one is reached by something that may be false, which also sees through
// loops and recursion.

#include "Guards.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "SymbolUsers.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
class Booleans {
public:
  explicit Booleans(ModuleOp module);
  void replaceTrueOnes();

private:
  void addFlow(Value from, Value to);
  void addCalls(func::FuncOp function, ArrayRef<Operation *> users);
  void addOp(Operation *op);
  bool isComputed(Value value) const;
  void spreadDoubt();

  /// The values that are true if all that flows into them is.
  llvm::SetVector<Value> joins;
  DenseMap<Value, SmallVector<Value, 2>> flows;
  SmallVector<Value> inputs;
  DenseSet<Value> mayBeFalse;
};
} // namespace

void Booleans::addFlow(Value from, Value to) {
  if (!to.getType().isInteger(1))
    return;
  joins.insert(to);
  flows[from].push_back(to);
  inputs.push_back(from);
}

void Booleans::addCalls(func::FuncOp function, ArrayRef<Operation *> users) {
  // A forward sweep names its reverse, but does not call it.
  if (!function.isPrivate() || !Program::isStructured(function) ||
      !llvm::all_of(users, llvm::IsaPred<func::CallOp, func::FuncOp>))
    return;
  for (Operation *user : users) {
    if (!isa<func::CallOp>(user))
      continue;
    for (auto [from, to] :
         llvm::zip(user->getOperands(), function.getArguments()))
      addFlow(from, to);
    for (auto [from, to] :
         llvm::zip(Program::returnedValues(function), user->getResults()))
      addFlow(from, to);
  }
}

void Booleans::addOp(Operation *op) {
  if (isa<scf::IfOp, scf::IndexSwitchOp, scf::ForOp, scf::WhileOp>(op)) {
    forEachRegionFlow(
        op, [&](OpOperand &from, Value to) { addFlow(from.get(), to); });
  } else if (auto either = dyn_cast<arith::OrIOp>(op)) {
    for (Value operand : either->getOperands())
      addFlow(operand, either);
  }
}

bool Booleans::isComputed(Value value) const {
  return !joins.contains(value) && !matchPattern(value, m_One());
}

void Booleans::spreadDoubt() {
  SmallVector<Value> pending;
  for (Value input : inputs)
    if (isComputed(input) && mayBeFalse.insert(input).second)
      pending.push_back(input);
  auto isInDoubt = [&](Value value) { return mayBeFalse.contains(value); };
  while (!pending.empty()) {
    for (Value to : flows.lookup(pending.pop_back_val())) {
      auto either = to.getDefiningOp<arith::OrIOp>();
      if ((!either || llvm::all_of(either->getOperands(), isInDoubt)) &&
          mayBeFalse.insert(to).second)
        pending.push_back(to);
    }
  }
}

Booleans::Booleans(ModuleOp module) {
  SymbolTableCollection symbols;
  SymbolUsers users(symbols, module);
  module.walk([&](func::FuncOp function) {
    if (!function->hasAttr(derivativeOfAttrName))
      return;
    addCalls(function, users.getUsers(function));
    function.walk([&](Operation *op) { addOp(op); });
  });
  spreadDoubt();
}

void Booleans::replaceTrueOnes() {
  for (Value value : joins) {
    if (mayBeFalse.contains(value) || value.use_empty())
      continue;
    auto b = Emitter::atBlockBegin(value.getLoc(), value.getParentBlock());
    value.replaceAllUsesWith(emitBool(b, true));
  }
}

void autodiff::foldTrueGuards(ModuleOp module) {
  Booleans(module).replaceTrueOnes();
}
