// The --autodiff-prepare-openmp pass.

#include "Dialect.h"
#include "Regions.h"

#include "../../Rules/Library.h"
#include "../../Rules/Threads/Threads.h"
#include "../Checkpoint/Steps.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_PREPAREOPENMPPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

/// The plugin can only give a region an attribute of LLVM's.
static void adoptRegion(LLVM::LLVMFuncOp function) {
  SmallVector<Attribute> others;
  if (ArrayAttr all = function.getPassthroughAttr())
    others.assign(all.begin(), all.end());
  auto *mark = llvm::find(
      others, StringAttr::get(function.getContext(), regionAttrName));
  if (mark == others.end())
    return;
  others.erase(mark);
  function.setPassthroughAttr(ArrayAttr::get(function.getContext(), others));
  function->setAttr(regionAttrName, UnitAttr::get(function.getContext()));
}

namespace {
/// What other threads do may come before what follows an op, or after what
/// precedes it.
struct Order {
  bool acquires = false, releases = false;
};
} // namespace

static Order orderOfAtomic(LLVM::AtomicOrdering ordering) {
  using LLVM::AtomicOrdering;
  bool isBoth = ordering == AtomicOrdering::acq_rel ||
                ordering == AtomicOrdering::seq_cst;
  return {isBoth || ordering == AtomicOrdering::acquire,
          isBoth || ordering == AtomicOrdering::release};
}

static Order orderOf(Operation *op) {
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return {orderOfAtomic(load.getOrdering()).acquires, false};
  if (auto store = dyn_cast<LLVM::StoreOp>(op))
    return {false, orderOfAtomic(store.getOrdering()).releases};
  if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op))
    return orderOfAtomic(update.getOrdering());
  if (auto exchange = dyn_cast<LLVM::AtomicCmpXchgOp>(op))
    return orderOfAtomic(exchange.getSuccessOrdering());
  if (auto update = dyn_cast<memref::AtomicRMWOp>(op))
    return {!update->use_empty(), !update->use_empty()};
  StringRef name = calleeNameOf(op);
  if (isa<LLVM::FenceOp>(op) ||
      isListed("__kmpc_flush pthread_barrier_wait pthread_cond_* "
               "_ZNSt18condition_variable* __cxa_guard_*",
               name))
    return {true, true};
  if (name.starts_with("pthread_") && name.ends_with("lock"))
    return {!name.ends_with("unlock"), name.ends_with("unlock")};
  return {isListed("__kmpc_critical* __kmpc_ordered __kmpc_doacross_wait "
                   "omp_set_lock omp_test_lock omp_set_nest_lock "
                   "omp_test_nest_lock",
                   name),
          isListed("__kmpc_end_critical __kmpc_end_ordered "
                   "__kmpc_doacross_post omp_unset_lock omp_unset_nest_lock",
                   name)};
}

/// See Note [Turns].
static void addTurns(Operation *op) {
  auto [acquires, releases] = orderOf(op);
  Emitter b(op->getLoc(), op);
  if (releases)
    callLibrary(b, turnName, {}, {});
  b.setInsertionPointAfter(op);
  if (acquires)
    callLibrary(b, turnName, {}, {});
}

/// Passes what `op` yields, a thread's copy of `variable`, through `ownCopy`.
static void markOwnCopy(Operation *op, Value variable, Value bytes) {
  Emitter b(op->getLoc(), op->getNextNode());
  Value copy = op->getResult(0);
  Value own =
      callLibrary(b, ownCopyName, copy.getType(), {variable, copy, bytes});
  copy.replaceAllUsesExcept(own, own.getDefiningOp());
}

static void markThreadLocal(LLVM::ThreadlocalAddressOp op,
                            SymbolTableCollection &symbols) {
  auto address = op.getGlobal().getDefiningOp<LLVM::AddressOfOp>();
  LLVM::GlobalOp global = address ? address.getGlobal(symbols) : nullptr;
  Emitter b(op.getLoc(), op);
  if (global)
    markOwnCopy(op, op, emitInteger(b, sizeOf(global.getType())));
}

/// An update of a memref that is no plain sum is ordered like a critical
/// section, and then all must be.
static void orderUpdates(ArrayRef<Operation *> updates) {
  auto isSum = [](Operation *op) {
    return op->use_empty() && findAtomicAddRule(op);
  };
  bool areSums = llvm::all_of(updates, isSum);
  for (Operation *op : updates) {
    Emitter b(op->getLoc(), op);
    if (isSum(op) && (areSums || isa<LLVM::AtomicRMWOp>(op))) {
      op->setAttr(unorderedAttrName, b.getUnitAttr());
    } else if (isa<memref::AtomicRMWOp>(op)) {
      callLibrary(b, beginAtomicName, {}, {});
      b.setInsertionPointAfter(op);
      callLibrary(b, endAtomicName, {}, {});
    }
  }
}

static void prepareRegionCode(ModuleOp module, SymbolTableCollection &symbols) {
  SmallVector<Operation *> ops, updates;
  for (Operation *function : findRegionCode(module))
    function->walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops) {
    addTurns(op);
    if (auto address = dyn_cast<LLVM::ThreadlocalAddressOp>(op))
      markThreadLocal(address, symbols);
    if (isa<LLVM::AtomicRMWOp, memref::AtomicRMWOp>(op) &&
        holdsFloat(op->getResult(0).getType()))
      updates.push_back(op);
  }
  orderUpdates(updates);
}

namespace {
struct PrepareOpenMP : autodiff::impl::PrepareOpenMPPassBase<PrepareOpenMP> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect,
                    scf::SCFDialect, ub::UBDialect>();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    llvm::for_each(module.getOps<LLVM::LLVMFuncOp>(), adoptRegion);
    SymbolTableCollection symbols;
    SmallVector<Operation *> copies;
    auto visit = [&](FunctionOpInterface function) {
      lowerDialect(function, symbols);
      // Flang's `threadprivate` goes through libomp, even outside a region.
      function->walk([&](LLVM::CallOp call) {
        if (call.getCallee() == "__kmpc_threadprivate_cached" &&
            call.getNumOperands() == 5 && call.getNumResults() == 1)
          copies.push_back(call);
      });
      return success();
    };
    (void)forEachReachedFunction(module, /*all=*/false, symbols, visit);
    for (Operation *call : copies)
      markOwnCopy(call, call->getOperand(2), call->getOperand(3));
    prepareRegionCode(module, symbols);
  }
};
} // namespace
