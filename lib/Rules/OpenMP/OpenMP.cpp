// See Note [Parallel regions] and Note [Turns].

#include "OpenMP.h"

#include "../Common.h"
#include "../Library.h"
#include "../OpaqueCall.h"
#include "../Threads/Threads.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

using Kind = Behavior::Kind;

Value openmp::callRuntime(Emitter &b, StringRef name, ValueRange arguments,
                          Type result) {
  return callLibrary(b, (prefix + name).str(), result, arguments);
}

namespace {
/// Writes integers through its pointers from the operand `First` on. After a
/// lock, threads that the request has not started may have changed memory.
template <unsigned First, bool IsLock = false>
struct IntegerWriter : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Inactive);
    for (Value operand : llvm::drop_begin(op->getOperands(), First))
      if (holdsPointer(operand.getType()))
        behavior.written.push_back(operand);
    behavior.isVolatile = IsLock;
    return behavior;
  }
};

struct Barrier : InactiveRule {
  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    return success();
  }

  void reverse(Operation *, ReverseSweep &sweep) const override {
    openmp::callRuntime(sweep, "barrier");
  }
};

/// A turn, which is taken while the lock that the call may stand for is held.
template <bool Releases>
struct Turn : InactiveRule {
  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (!Releases)
      sweep.clonePrimal(op);
    if (!sweep.hasTangents())
      sweep.remember(
          op, openmp::callRuntime(sweep, "takeTurn", {}, sweep.getI64Type()));
    if (Releases)
      sweep.clonePrimal(op);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    openmp::callRuntime(sweep, "reverseTurn", sweep.recall(op, 0));
  }
};

/// Yields another thread's instance of its first operand, which the analyses
/// take for the same object.
struct OtherInstance : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Inactive);
    behavior.value = op->getOperand(0);
    return behavior;
  }
};

struct Broadcast : OtherInstance {
  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    Value result = op->getResult(0);
    if (!sweep.needsShadow(result))
      return success();
    sweep.forEachDirection([&] {
      openmp::callRuntime(sweep, "barrier");
      sweep.setShadow(result,
                      sweep.repeat(op, {sweep.shadow(op->getOperand(0)),
                                        sweep.primal(op->getOperand(1))}));
    });
    return success();
  }

  void reverse(Operation *, ReverseSweep &sweep) const override {
    openmp::callRuntime(sweep, "barrier");
  }
};

struct OwnCopy : OtherInstance {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Value copy = sweep.clonePrimal(op)->getResult(0);
    sweep.setShadow(op->getResult(0),
                    openmp::callRuntime(sweep, "shadowOfCopy",
                                        {sweep.shadow(op->getOperand(0)), copy,
                                         sweep.primal(op->getOperand(2))},
                                        copy.getType()));
    return success();
  }
};

/// As on a GPU, but a tangent is added by an atomic of its own. An outer
/// request can then differentiate that.
struct UnorderedSum : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    return findAtomicAddRule(op)->describe(op, symbols);
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (!sweep.hasTangents())
      return findAtomicAddRule(op)->forward(op, sweep);
    sweep.clonePrimal(op);
    const Behavior &add = sweep.behavior(op);
    if (!sweep.tangent(add.value))
      return success();
    IRMapping operands;
    operands.map(op->getOperands(), sweep.primals(op->getOperands()));
    operands.map(add.value,
                 sweep.valueOf(sweep.tangent(add.value), add.value.getType()));
    ShadowMemory shadow = sweep.locate(add.address);
    operands.map(add.address, shadow.pointer);
    emitIf(sweep, shadow.exists, [&] { sweep.clone(*op, operands); });
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    findAtomicAddRule(op)->reverse(op, sweep);
  }
};
} // namespace

static constexpr StringLiteral worksharing =
    "__kmpc_for_static_init_* __kmpc_dispatch_next_*";

static constexpr StringLiteral queries =
    "__kmpc_global_thread_num __kmpc_for_static_fini __kmpc_dispatch_init_* "
    "__kmpc_dispatch_fini_* __kmpc_dispatch_deinit __kmpc_single "
    "__kmpc_end_single __kmpc_master __kmpc_end_master __kmpc_masked "
    "__kmpc_end_masked __kmpc_ordered __kmpc_end_ordered __kmpc_doacross_* "
    "__kmpc_push_proc_bind __kmpc_threadprivate_cached omp_get_thread_num "
    "omp_get_num_* omp_get_max_* omp_in_parallel omp_get_level "
    "omp_get_active_level omp_get_team_size omp_get_ancestor_thread_num "
    "omp_get_dynamic omp_get_nested omp_get_thread_limit omp_get_proc_bind "
    "omp_get_place_num omp_get_wtick";

/// They have nothing to wait for, since tasks are refused.
static constexpr StringLiteral taskWaits =
    "__kmpc_omp_taskwait __kmpc_omp_taskyield __kmpc_taskgroup "
    "__kmpc_end_taskgroup";

static constexpr StringLiteral settings =
    "omp_set_num_threads omp_set_dynamic omp_set_nested omp_set_schedule "
    "omp_set_max_active_levels";

/// What the sweeps of an inner request call of our own runtime.
static constexpr StringLiteral innerSweeps =
    "barrier countTurnsIn takeTurn reverseTurn beginBookkeeping endBookkeeping "
    "isAlone hold holdRanges letGo excludeOthers admitOthers";

const Rule *openmp::findRule(StringRef name, Operation *call) {
  if (!name.contains("mp"))
    return nullptr;
  if (name == "__kmpc_barrier")
    return ruleInstance<Barrier>();
  if (llvm::is_contained({turnName, beginCombiningName, beginAtomicName}, name))
    return ruleInstance<Turn<false>>();
  if (name == endCombiningName || name == endAtomicName)
    return ruleInstance<Turn<true>>();
  if (name == broadcastName && call->getNumOperands() == 2 &&
      call->getNumResults() == 1)
    return ruleInstance<Broadcast>();
  if (name == ownCopyName && call->getNumOperands() == 3 &&
      call->getNumResults() == 1)
    return ruleInstance<OwnCopy>();
  if (StringRef own = name;
      own.consume_front(prefix) && isListed(innerSweeps, own))
    return ruleInstance<InactiveRule>();
  if (isListed(worksharing, name) && call->getNumOperands() > 1)
    return ruleInstance<IntegerWriter<1>>();
  if (isListed(queries, name) || isListed(taskWaits, name) ||
      isListed(settings, name))
    return ruleInstance<InactiveRule>();
  if (isListed("omp_get_schedule omp_init_lock* omp_init_nest_lock* "
               "omp_destroy_lock omp_destroy_nest_lock",
               name))
    return ruleInstance<IntegerWriter<0>>();
  if (isListed("__kmpc_critical* __kmpc_end_critical __kmpc_flush "
               "omp_test_lock omp_set_nest_lock omp_unset_nest_lock "
               "omp_test_nest_lock",
               name))
    return ruleInstance<IntegerWriter<0, /*IsLock=*/true>>();
  return nullptr;
}

const Rule *openmp::unorderedSumRule() { return ruleInstance<UnorderedSum>(); }

static bool isBarrier(StringRef callee) {
  return callee == "__kmpc_barrier" || callee == broadcastName;
}

bool openmp::letsEarlierCodeRun(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  StringRef name = call ? call.getCallee().value_or("") : "";
  return name == turnName ||
         (isBarrier(name) &&
          (op->getParentOfType<LoopLikeOpInterface>() ||
           !isRegion(op->getParentOfType<FunctionOpInterface>())));
}

bool openmp::synchronizes(StringRef callee) {
  return isBarrier(callee) ||
         llvm::is_contained({turnName, beginCombiningName, endCombiningName,
                             beginAtomicName, endAtomicName},
                            callee);
}

bool openmp::isCollective(StringRef callee) {
  return isBarrier(callee) || isListed(worksharing, callee) ||
         callee == "__kmpc_single";
}

bool openmp::takesLock(StringRef callee) {
  return callee == beginAtomicName ||
         isListed("__kmpc_critical* omp_set_lock omp_set_nest_lock omp_test_*",
                  callee);
}

bool openmp::isRepeatable(StringRef callee) {
  // One error is enough for both ends of a lock.
  if (callee == endAtomicName ||
      isListed("__kmpc_end_critical omp_unset_*", callee))
    return true;
  return isCollective(callee) || isListed(queries, callee) ||
         isListed(taskWaits, callee) ||
         llvm::is_contained(
             {turnName, beginCombiningName, endCombiningName, ownCopyName},
             callee);
}
