#include "Regions.h"

#include "../../Rules/Stop.h"
#include "../Checkpoint/Steps.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

using Kind = Behavior::Kind;
using Functions = SetVector<Operation *>;

/// Adds all that `functions` call, and that passes `follows`.
static Functions withCallees(
    Functions functions, function_ref<bool(Operation *)> follows =
                             [](Operation *) { return true; }) {
  SymbolTableCollection symbols;
  // The list grows as calls are found.
  for (size_t next = 0; next < functions.size(); ++next)
    functions[next]->walk([&](CallOpInterface call) {
      FunctionOpInterface callee = findCallee(call, symbols);
      if (callee && !callee.isExternal() && follows(callee))
        functions.insert(callee);
    });
  return functions;
}

Functions openmp::findRegionCode(ModuleOp module) {
  Functions regions;
  module.walk<WalkOrder::PreOrder>([&](FunctionOpInterface function) {
    if (isRegion(function) && !function.isExternal())
      regions.insert(function);
    return WalkResult::skip();
  });
  return withCallees(std::move(regions));
}

Functions openmp::findRegionCode(const Program &program) {
  Functions regions;
  regions.insert_range(llvm::make_filter_range(program.functions(), isRegion));
  return withCallees(std::move(regions));
}

/// The ops of `program` that lie in `functions`.
static SmallVector<Operation *> opsIn(const Functions &functions,
                                      const Program &program) {
  SmallVector<Operation *> ops;
  for (Operation *function : functions)
    function->walk([&](Operation *op) {
      if (program.ops().contains(op))
        ops.push_back(op);
    });
  return ops;
}

SmallVector<Operation *>
openmp::findMissedMeetings(const Derivation &derivation) {
  Functions regions;
  for (Operation *function : derivation.program.functions())
    if (isRegion(function) && derivation.involves(function))
      regions.insert(function);
  return llvm::filter_to_vector(
      opsIn(withCallees(std::move(regions)), derivation.program),
      [&](Operation *op) {
        return synchronizes(calleeNameOf(op)) && !derivation.involves(op);
      });
}

/// All that the request has not allocated itself, what a region is given, and
/// what these lead to. Any other object stays with the thread that has made it.
static DenseSet<ObjectId> findSharedObjects(const Derivation &derivation) {
  const PointsTo &pointsTo = derivation.pointsTo;
  Targets roots;
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (!pointsTo.object(id).isLocal())
      roots.add(Target{id, Offsets::any()});
  for (const auto &[op, behavior] : derivation.program.ops())
    if (behavior.kind == Kind::Call ? isRegion(behavior.symbol)
                                    : calleeNameOf(op) == broadcastName)
      for (Value operand : op->getOperands())
        roots.add(pointsTo.targets(operand));
  return {llvm::from_range, pointsTo.reachableFrom(roots)};
}

static void markSharing(const Derivation &derivation, const Functions &code) {
  const PointsTo &pointsTo = derivation.pointsTo;
  DenseSet<ObjectId> shared = findSharedObjects(derivation);
  auto isShared = [&](Value pointer) {
    return pointer && llvm::any_of(pointsTo.targets(pointer), [&](Target to) {
             return shared.contains(to.object);
           });
  };
  auto isOnlyShared = [&](Value pointer) {
    return llvm::all_of(pointsTo.targets(pointer),
                        [&](Target to) { return shared.contains(to.object); });
  };
  auto leadsToShadow = [&](Value pointer) {
    return llvm::any_of(
        pointsTo.reachableFrom(pointsTo.targets(pointer)), [&](ObjectId id) {
          return shared.contains(id) && derivation.activity.hasShadow(id);
        });
  };
  auto unit = UnitAttr::get(derivation.program.request().getContext());
  for (Operation *op : opsIn(code, derivation.program)) {
    op->removeDiscardableAttr(unsharedAttrName);
    op->removeDiscardableAttr(onlySharedAttrName);
    op->removeDiscardableAttr(exclusiveAttrName);
    const Behavior &behavior = derivation.program.behavior(op);
    if (!derivation.involves(op) || op->hasAttr(unorderedAttrName))
      continue;
    if (behavior.kind == Kind::Arrays || behavior.kind == Kind::Unknown) {
      if (llvm::any_of(op->getOperands(), leadsToShadow))
        op->setDiscardableAttr(exclusiveAttrName, unit);
    } else if (llvm::is_contained(
                   {Kind::Load, Kind::Store, Kind::Copy, Kind::Fill},
                   behavior.kind)) {
      if (!isShared(behavior.address) && !isShared(behavior.source))
        op->setDiscardableAttr(unsharedAttrName, unit);
      else if (isOnlyShared(behavior.source ? behavior.source
                                            : behavior.address))
        op->setDiscardableAttr(onlySharedAttrName, unit);
    }
  }
}

/// Whether `makeOrdinary` has had a part in `region`.
static bool isInnerSweep(Operation *region) {
  auto check = [](Operation *op) {
    return WalkResult(
        failure(calleeNameOf(op) == (prefix + "countTurnsIn").str()));
  };
  return region->walk(check).wasInterrupted();
}

LogicalResult openmp::surveyRegions(const Derivation &derivation) {
  const Program &program = derivation.program;
  if (!derivation.isReverse() || !hasRegions(program))
    return success();
  Functions code = findRegionCode(program);
  for (Operation *function : program.functions()) {
    if (!code.contains(function) || !derivation.involves(function))
      continue;
    Operation *call = program.callsOf(function).front();
    if (isRegion(function) && isInnerSweep(function))
      return program.error(call)
             << "the reverse of a parallel region cannot be reversed again; "
                "make one of the two requests in forward mode";
    if (isStep(function))
      return program.error(call)
             << "a loop inside a parallel region cannot be checkpointed; put "
                "the region inside the loop";
  }
  markSharing(derivation, code);
  return success();
}

/// A construct outside any region of the request would bind to the caller's
/// team, whose threads each have shadows and a tape that the others lack.
static void checkTeamOfCaller(ForwardSweep &sweep) {
  const Program &program = sweep.program();
  auto isCollectiveCall = [](Operation *op) {
    return isCollective(calleeNameOf(op));
  };
  if (llvm::none_of(llvm::make_first_range(program.ops()), isCollectiveCall))
    return;
  Functions outside;
  outside.insert(program.entry());
  SmallVector<Operation *> ops =
      opsIn(withCallees(std::move(outside),
                        [](Operation *callee) { return !isRegion(callee); }),
            program);
  Operation **orphan = llvm::find_if(ops, isCollectiveCall);
  if (orphan == ops.end())
    return;
  Emitter b((*orphan)->getLoc(), sweep);
  Value size = callLibrary(b, "omp_get_num_threads", b.getI32Type(), {});
  stopUnless(b,
             arith::CmpIOp::create(b, arith::CmpIPredicate::eq, size,
                                   emitInteger(b, 1, 32)),
             "this OpenMP construct binds to a parallel region outside the "
             "differentiated function; move the request out of the region, or "
             "the region into the function");
}

/// Starts the lists of the shadows of other threads' copies of globals.
static void beginCopies(ForwardSweep &sweep) {
  const auto &globals = sweep.derivation().shadowedGlobals();
  DenseSet<Operation *> copied;
  for (Operation *op : llvm::make_first_range(sweep.program().ops()))
    if (calleeNameOf(op) == ownCopyName)
      for (Target target : sweep.pointsTo().targets(op->getOperand(0)))
        copied.insert(sweep.pointsTo().object(target.object).origin);
  for (auto [index, global] : llvm::enumerate(globals)) {
    auto variable = dyn_cast<LLVM::GlobalOp>(global.first);
    if (!variable || !copied.contains(variable))
      continue;
    Value address = LLVM::AddressOfOp::create(sweep, variable);
    if (variable.getThreadLocal_())
      address =
          LLVM::ThreadlocalAddressOp::create(sweep, address.getType(), address);
    sweep.forEachDirection([&, position = index] {
      Value shadow = sweep.globalShadow(position);
      openmp::callRuntime(sweep, "beginCopies", {shadow, address});
      DeferFreeOp::create(sweep, sweep.arena, shadow,
                          (prefix + "endCopies").str());
    });
  }
}

void openmp::emitPrologue(ForwardSweep &sweep) {
  checkTeamOfCaller(sweep);
  if (!sweep.derivation().shadowedGlobals().empty())
    beginCopies(sweep);
}

void openmp::emitAmongThreads(Operation *op, Emitter &b,
                              function_ref<void()> emit) {
  if (op->hasAttr(exclusiveAttrName)) {
    openmp::callRuntime(b, "excludeOthers");
    emit();
    openmp::callRuntime(b, "admitOthers");
    return;
  }
  StringRef mark =
      op->hasAttr(unsharedAttrName) ? unsharedAttrName : onlySharedAttrName;
  if (!op->hasAttr(mark))
    return emit();
  Operation *start = emitBool(b, true).getDefiningOp();
  emit();
  for (Operation &emitted :
       llvm::make_range(start->getIterator(), b.getInsertionPoint()))
    emitted.walk([&](Operation *each) {
      if (each->getNumRegions() == 0 && !isMemoryEffectFree(each))
        each->setDiscardableAttr(mark, b.getUnitAttr());
    });
  start->erase();
}
