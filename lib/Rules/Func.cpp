// Calls, in any dialect.

#include "Blas/Blas.h"
#include "Common.h"
#include "Custom.h"
#include "MPI/MPI.h"
#include "OpenMP/OpenMP.h"

#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "Stop.h"
#include "Threads/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

static FunctionOpInterface calleeOf(Operation *call,
                                    SymbolTableCollection &symbols) {
  auto name = dyn_cast_if_present<SymbolRefAttr>(
      cast<CallOpInterface>(call).getCallableForCallee());
  return name ? symbols.lookupNearestSymbolFrom<FunctionOpInterface>(call, name)
              : nullptr;
}

static bool isInactive(Operation *call, Operation *callee) {
  return call->hasAttr(inactiveAttrName) ||
         (callee && callee->hasAttr(inactiveAttrName));
}

namespace {
/// A call of a function with a body calls that function's derivative.
struct CallRule : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior(Behavior::Kind::Call);
    behavior.symbol = calleeOf(op, symbols);
    return behavior;
  }

  Directions directions() const override { return Directions::All; }

  static ValueRange argumentsOf(Operation *op) {
    return cast<CallOpInterface>(op).getArgOperands();
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    DerivedFunction callee =
        sweep.derivation().derive(sweep.behavior(op).symbol, sweep);
    SmallVector<Value> operands =
        sweep.flatten(callee.arguments, argumentsOf(op));
    llvm::append_range(operands, sweep.globalShadows);
    if (!sweep.hasTangents())
      operands.push_back(sweep.arena);
    auto call = func::CallOp::create(sweep, callee.forward, operands);
    sweep.remember(
        op, sweep.bind(callee.results, op->getResults(), call.getResults()));
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    DerivedFunction callee =
        sweep.derivation().derivativeOf(sweep.behavior(op).symbol);
    SmallVector<Value> operands =
        sweep.flatten(callee.results, op->getResults());
    for (unsigned index : callee.renewed)
      sweep.forEachDirection([&] {
        auto [shadow, exists] = sweep.locate(argumentsOf(op)[index]);
        operands.append({shadow, exists ? exists : emitBool(sweep, true)});
      });
    operands.push_back(sweep.recall(op, 0));
    auto call = func::CallOp::create(sweep, callee.reverse, operands);
    sweep.bind(callee.arguments, argumentsOf(op), call.getResults());
  }
};

/// A call that is not looked into: nothing is known of its callee, or the user
/// says that it is inactive.
struct ExternalCallRule : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior;
    behavior.symbol = calleeOf(op, symbols);
    if (auto call = dyn_cast<LLVM::CallOp>(op))
      narrow(behavior.effects, call.getMemoryEffectsAttr());
    if (auto callee = dyn_cast_or_null<LLVM::LLVMFuncOp>(behavior.symbol))
      narrow(behavior.effects, callee.getMemoryEffectsAttr());
    if (isInactive(op, behavior.symbol) || op->hasAttr(foreignCallAttrName))
      behavior.treatment = Behavior::Treatment::Ignore;
    return behavior;
  }

  /// Only a foreign call is ever involved.
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Value isHarmless = emitBool(sweep, !sweep.derivation().hasPublicShadows());
    for (Value operand : op->getOperands()) {
      Value isActive = emitBool(sweep, sweep.activity().isVaried(operand));
      if (sweep.needsShadow(operand) &&
          isa<LLVM::LLVMPointerType>(operand.getType()))
        isActive = HasShadowOp::create(sweep, sweep.primal(operand),
                                       sweep.shadow(operand));
      isHarmless = sweep.createOrFold<arith::SelectOp>(
          isActive, emitBool(sweep, false), isHarmless);
    }
    stopUnless(
        sweep, isHarmless,
        "this call passes active data to a function pointer whose target was "
        "not differentiated; define that function in the same translation "
        "unit, or use full LTO with the plugin loaded in the linker");
    sweep.clonePrimalLast(op);
    return success();
  }

  static void narrow(Behavior::Effects &effects,
                     LLVM::MemoryEffectsAttr known) {
    if (!known)
      return;
    auto may = [](LLVM::ModRefInfo info, LLVM::ModRefInfo access) {
      return info == access || info == LLVM::ModRefInfo::ModRef;
    };
    auto allow = [&](bool &operands, bool &world, LLVM::ModRefInfo access) {
      // Other memory includes what the arguments lead to through pointers.
      operands &=
          may(known.getArgMem(), access) || may(known.getOther(), access);
      world &= may(known.getOther(), access) ||
               may(known.getInaccessibleMem(), access);
    };
    allow(effects.readsOperands, effects.readsWorld, LLVM::ModRefInfo::Ref);
    allow(effects.writesOperands, effects.writesWorld, LLVM::ModRefInfo::Mod);
  }
};
} // namespace

const Rule *autodiff::findCallRule(Operation *op,
                                   SymbolTableCollection &symbols) {
  FunctionOpInterface callee = calleeOf(op, symbols);
  if (isCheckpointMark(op))
    return ruleInstance<MarkerRule>();
  if (isInactive(op, callee) || (!callee && op->hasAttr(foreignCallAttrName)))
    return ruleInstance<ExternalCallRule>();
  if (!callee)
    return nullptr;
  if (const Rule *custom = findCustomRule(callee))
    return custom;
  if (const Rule *allocator = findAllocatorRule(op, callee))
    return allocator;
  if (callee.isExternal()) {
    if (const Rule *marker = findUnwindRule(callee.getName()))
      return marker;
    if (const Rule *shuffle = findShuffleRule(op, symbols))
      return shuffle;
    if (const Rule *parallel = openmp::findRule(callee.getName(), op))
      return parallel;
    auto like = callee->getAttrOfType<StringAttr>(functionLikeAttrName);
    const Rule *known =
        findLibraryRule(like ? like.getValue() : callee.getName(), op);
    if (!known)
      known = findBlasRule(callee, op);
    if (!known)
      known = mpi::findRule(op);
    return known ? known : ruleInstance<ExternalCallRule>();
  }
  auto function = dyn_cast<LLVM::LLVMFuncOp>(*callee);
  return function && function.isVarArg() ? nullptr : ruleInstance<CallRule>();
}

void autodiff::registerFuncRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, func::FuncDialect *) {
    attachRuleFinder<findCallRule, func::CallOp>(context);
    attachRule<DiscreteRule, func::ConstantOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, cf::ControlFlowDialect *) {
    attachRule<InactiveRule, cf::AssertOp>(context);
  });
}
