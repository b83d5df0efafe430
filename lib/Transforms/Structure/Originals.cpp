// Keeps the user's functions as they were written. The body that is prepared
// and differentiated stays under the function's own name, which diagnostics,
// rules and the names of derivatives all go by; the original waits beside it.

#include "../Raise/Raise.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_KEEPORIGINALSPASS
#define GEN_PASS_DEF_RESTOREORIGINALSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// On a copy: the function whose body it holds.
static constexpr StringLiteral originalOfAttrName = "autodiff.original_of";

/// Imported LLVM IR has no structure to lose, whether it is raised or not.
static bool isWorthKeeping(FunctionOpInterface function) {
  static constexpr StringLiteral plain[] = {"arith", "autodiff", "cf", "func",
                                            "llvm",  "scf",      "ub"};
  auto isPlain = [](Operation *op) {
    return WalkResult(success(
        llvm::is_contained(plain, op->getName().getDialectNamespace()) &&
        !isa<scf::ParallelOp, scf::ForallOp>(op)));
  };
  return !function->hasAttr(partAttrName) &&
         (!isa<LLVM::LLVMFuncOp>(function) ||
          function->walk(isPlain).wasInterrupted());
}

static void setAside(FunctionOpInterface function, SymbolTable &table) {
  auto copy = cast<FunctionOpInterface>(function->clone());
  copy.setName((function.getName() + ".original").str());
  copy.setPrivate();
  copy->setAttr(originalOfAttrName,
                FlatSymbolRefAttr::get(function.getNameAttr()));
  table.insert(copy, std::next(function->getIterator()));
}

static bool isGenerated(Operation *op) {
  return isa<FunctionOpInterface>(op) &&
         (op->hasAttr(partAttrName) || op->hasAttr(derivativeOfAttrName)) &&
         cast<FunctionOpInterface>(op).isPrivate();
}

/// Erases the generated functions that none of the user's symbols leads to.
static void eraseUnused(Operation *module) {
  SymbolTable table(module);
  Block &body = module->getRegion(0).front();
  SetVector<Operation *> used;
  for (Operation &op : body)
    if (!isGenerated(&op))
      used.insert(&op);
  auto addUses = [&](Operation *op) {
    op->getAttrDictionary().walk([&](SymbolRefAttr name) {
      if (Operation *symbol = table.lookup(name.getRootReference()))
        used.insert(symbol);
    });
  };
  // The list grows as uses are found.
  for (size_t next = 0; next < used.size();)
    used[next++]->walk(addUses);
  for (Operation &op : llvm::make_early_inc_range(body))
    if (!used.contains(&op))
      op.erase();
}

namespace {
struct KeepOriginals : autodiff::impl::KeepOriginalsPassBase<KeepOriginals> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    SmallVector<FunctionOpInterface> functions;
    auto visit = [&](FunctionOpInterface function) {
      if (!isWorthKeeping(function))
        return success();
      functions.push_back(function);
      return checkLimits(function);
    };
    if (failed(forEachReachedFunction(getOperation(), /*all=*/false, symbols,
                                      visit)))
      return signalPassFailure();
    for (FunctionOpInterface function : functions)
      setAside(function, symbols.getSymbolTable(function->getParentOp()));
  }
};

struct RestoreOriginals
    : autodiff::impl::RestoreOriginalsPassBase<RestoreOriginals> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    SetVector<Operation *> modules;
    getOperation().walk([&](FunctionOpInterface copy) {
      auto name = copy->getAttrOfType<FlatSymbolRefAttr>(originalOfAttrName);
      if (!name)
        return;
      auto function =
          symbols.lookupNearestSymbolFrom<FunctionOpInterface>(copy, name);
      if (!function || function == copy)
        return;
      function.getFunctionBody().takeBody(copy.getFunctionBody());
      eraseTypeHintCalls(function);
      modules.insert(copy->getParentOp());
      symbols.getSymbolTable(copy->getParentOp()).erase(copy);
    });
    llvm::for_each(modules, eraseUnused);
  }
};
} // namespace
