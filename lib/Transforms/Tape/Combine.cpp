// Turns the split form of a request into the combined form.

#include "../Raise/Raise.h"
#include "Guards.h"
#include "Plan.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "SymbolUsers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_COMBINEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

void autodiff::moveInline(Operation *call, FunctionOpInterface callee,
                          SymbolTableCollection &symbols) {
  IRRewriter rewriter(call->getContext());
  Operation *exit = callee.front().getTerminator();
  rewriter.inlineBlockBefore(&callee.front(), call, call->getOperands());
  rewriter.replaceOp(call, exit->getOperands());
  exit->erase();
  symbols.getSymbolTable(callee->getParentOp()).erase(callee);
}

void autodiff::copyInline(Operation *call, FunctionOpInterface callee,
                          IRMapping &copies) {
  IRRewriter rewriter(call);
  copies.map(callee.getArguments(), call->getOperands());
  for (Operation &op : callee.front().without_terminator())
    rewriter.clone(op, copies);
  rewriter.replaceOp(
      call, llvm::map_to_vector(Program::returnedValues(callee),
                                [&](Value own) { return copies.lookup(own); }));
}

void autodiff::foldUnpacks(Block &block) {
  for (auto unpack : llvm::to_vector(block.getOps<UnpackOp>())) {
    SmallVector<Value> values;
    if (succeeded(OpBuilder(unpack).tryFold(unpack, values)) && !values.empty())
      unpack.replaceAllUsesWith(values);
  }
}

void autodiff::combineSweeps(FunctionOpInterface request,
                             SymbolTableCollection &symbols) {
  Attribute reverse;
  for (auto call : llvm::to_vector(request.front().getOps<func::CallOp>())) {
    auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr());
    if (!callee || !Program::isStructured(callee))
      continue;
    if (callee->hasAttr(combinedAttrName))
      reverse = callee->getAttr(reverseSweepAttrName);
    else if (call.getCalleeAttr() != reverse)
      continue;
    moveInline(call, callee, symbols);
  }
  foldUnpacks(request.front());
  forgetSites(request);
  removeDeadCode(request, symbols);
}

/// Whether `function` is one of the two sweeps that a request inlines.
static bool isCombined(Operation *function, const SymbolUsers &users) {
  auto isMarked = [](Operation *op) { return op->hasAttr(combinedAttrName); };
  return isMarked(function) || llvm::any_of(users.getUsers(function), isMarked);
}

/// Whether `request` is all that uses the sweeps that it calls, as synthesis
/// left it. Inlining erases them.
static bool ownsSweeps(FunctionOpInterface request, const SymbolUsers &users,
                       SymbolTableCollection &symbols) {
  return !isCombined(request, users) &&
         llvm::all_of(request.front().getOps<func::CallOp>(), [&](auto call) {
           Operation *callee =
               symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr());
           auto isOtherUse = [&](Operation *user) {
             return user != call && !isa<FunctionOpInterface>(user);
           };
           return !isCombined(callee, users) ||
                  llvm::none_of(users.getUsers(callee), isOtherUse);
         });
}

namespace {
struct Combine : autodiff::impl::CombinePassBase<Combine> {
  void runOnOperation() override {
    SmallVector<FunctionOpInterface> requests;
    getOperation().walk([&](FunctionOpInterface function) {
      if (function->hasAttr(derivativeOfAttrName) &&
          Program::isStructured(function) &&
          !function.front().getOps<ArenaNewOp>().empty())
        requests.push_back(function);
    });
    SymbolTableCollection symbols;
    SymbolUsers users(symbols, getOperation());
    llvm::erase_if(requests, [&](FunctionOpInterface request) {
      return !ownsSweeps(request, users, symbols);
    });
    for (FunctionOpInterface request : requests)
      combineSweeps(request, symbols);
    foldTrueGuards(getOperation());
    // A kernel ends with `if (i < n) y[i] = sum`. Simplifying merges that with
    // its reverse, which could then no longer go before the loop.
    for (FunctionOpInterface request : requests)
      if (isOnDevice(request))
        fuseLoops(request, symbols);
    Simplifier simplifier(&getContext());
    getOperation().walk([&](FunctionOpInterface function) {
      if (function->hasAttr(derivativeOfAttrName))
        simplifier.run(function);
    });
  }
};
} // namespace
