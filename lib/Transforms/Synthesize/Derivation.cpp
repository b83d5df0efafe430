// Decides which functions and ops need derivatives, and makes the functions.

#include "Synthesize.h"

#include "../../Analysis/Barriers.h"
#include "../../Analysis/Replays.h"
#include "../../Analysis/Tiles.h"
#include "../../Rules/Custom.h"
#include "../../Rules/MPI/MPI.h"
#include "../Checkpoint/Checkpoints.h"
#include "../OpenMP/Regions.h"
#include "../Structure/Races.h"
#include "Device.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "Renewal.h"
#include "Split.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static bool hasParallelLoop(const Program &program) {
  return llvm::any_of(llvm::make_first_range(program.ops()), [](Operation *op) {
    return op->getNumRegions() != 0 && Origin::of(op).isParallel();
  });
}

/// Every iteration writes a copy that it shares with the others.
/// In a parallel region, other threads may write what is copied.
static void dropCopiesInParallelLoops(Reloads &reloads,
                                      const Program &program) {
  SetVector<Operation *> inRegions = openmp::findRegionCode(program);
  auto isParallel = [&](Operation *load) {
    return isInParallelLoop(load) ||
           inRegions.contains(load->getParentOfType<FunctionOpInterface>());
  };
  reloads.copies.remove_if(
      [&](const auto &copy) { return isParallel(copy.first); });
  for (auto &loads : llvm::make_second_range(reloads.copiesAt))
    llvm::erase_if(loads, isParallel);
}

/// The sweeps copy these marks with the loads. See Note [Tiles].
static void markTileLoads(ArrayRef<Operation *> loads,
                          const Overwrites &overwrites) {
  for (Operation *load : loads)
    if (!overwrites.isStable(load))
      for (StringRef name : {awaitsFusionAttrName, restoredLoadAttrName})
        load->setDiscardableAttr(name, UnitAttr::get(load->getContext()));
}

Derivation::Derivation(AnalysisManager analyses, SymbolTableCollection &symbols,
                       const PipelineOptions &options, bool isNested)
    : program(analyses.getAnalysis<Program>()),
      pointsTo(analyses.getAnalysis<PointsTo>()),
      types(analyses.getAnalysis<TypeTrees>()),
      activity(analyses.getAnalysis<ActivityAnalysis>()),
      overwrites(analyses.getAnalysis<Overwrites>()), symbols(symbols),
      options(options) {
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Global && activity.needsShadow(op->getResult(0)))
      globals.insert({behavior.symbol, op});
  // Fusing and undoing would change memory behind the back of checkpoints.
  bool hasSteps = !isNested && llvm::any_of(program.functions(), isStep);
  bool isSplit = program.request().isFirstHalf();
  if (isReverse() && options.planTape) {
    // Fusing would also reorder the messages of one rank but not of another.
    if (!hasSteps && !isSplit && mpi::findCalls(program).empty())
      separation = &analyses.getAnalysis<Separation>();
    // Fused iterations share their tapes, and undoing orders them.
    if (separation && llvm::any_of(separation->loops(), isInParallelLoop))
      separation = nullptr;
  }
  // Other threads would see an undone write, and a copy has no bound.
  if (isReverse() && options.planTape && !isOnDevice(program.request())) {
    chosenReloads = std::make_unique<Reloads>(
        analyses, separation ? separation->loop() : nullptr,
        /*mayUndo=*/!isNested && !hasSteps && !isSplit &&
            !hasParallelLoop(program) && !openmp::hasRegions(program));
    dropCopiesInParallelLoops(*chosenReloads, program);
    // A copy might be taken while a message is still arriving.
    if (!mpi::findCalls(program, mpi::startsReceive).empty()) {
      chosenReloads->copies.clear();
      chosenReloads->copiesAt.clear();
    }
    if (chosenReloads->forbidsFusion)
      separation = nullptr;
  }
  if (separation && isOnDevice(program.request()))
    for (Operation *loop : separation->loops())
      markTileLoads(findTileLoads(analyses, loop), overwrites);
  if (isReverse() && isOnDevice(program.request()))
    markForReplay(analyses);
  findInvolved();
  if (program.request().isFirstHalf())
    renewal = std::make_unique<Renewal>(*this);
}

Derivation::~Derivation() {
  for (FunctionOpInterface function : program.functions())
    if (isOnDevice(function))
      function->walk(dropReplayMarks);
  program.entry()->walk([](Operation *op) {
    if (op->removeDiscardableAttr(awaitsFusionAttrName))
      op->removeDiscardableAttr(restoredLoadAttrName);
  });
}

bool Derivation::renews(unsigned argument) const {
  return renewal && !renewal->pinnerOf(argument);
}

SmallVector<Operation *> Derivation::opsOf(Block &block) const {
  SmallVector<Operation *> ops;
  if (separation)
    ops = separation->orderOf(&block);
  if (ops.empty())
    llvm::append_range(ops,
                       llvm::make_pointer_range(block.without_terminator()));
  return ops;
}

void Derivation::markLoop(Operation *loop, Operation *copy) const {
  Origin origin = Origin::of(loop);
  if (origin.isParallel()) {
    origin.unchecked = Origin::Sweep::Forward;
    origin.obstacle =
        checkpoints ? StringAttr::get(loop->getContext(),
                                      "the request has a checkpointed loop")
                    : findPrimalObstacle(loop, symbols);
  }
  origin.attachTo(copy);
  if (!separation || origin.isParallel())
    return;
  Builder b(loop);
  if (loop == separation->loop()) {
    if (separation->isRepeatable())
      copy->setAttr(repeatableAttrName, b.getUnitAttr());
    return copy->setAttr(separableAttrName, b.getUnitAttr());
  }
  // Any further loop has its place in the order.
  ArrayRef<Operation *> all = separation->loops();
  if (const auto *found = llvm::find(all, loop); found != all.end())
    return copy->setAttr(separableAttrName,
                         b.getI64IntegerAttr(found - all.begin()));
  // An inner loop shares the fate of the one around it.
  // On the device, the reason may go with an error.
  if ((!options.remarks && !isOnDevice(loop)) ||
      loop->getParentOfType<LoopLikeOpInterface>())
    return;
  auto [reason, culprit] = separation->obstacleOf(loop);
  remarkOnFusion(copy, ("not fused: " + reason).str(),
                 culprit ? LocationAttr(culprit->getLoc()) : LocationAttr());
}

bool Derivation::hasPublicShadows() const {
  return activity.hasShadow(PointsTo::world) ||
         llvm::any_of(globals, [](auto global) {
           return !global.first->hasAttr(privateGlobalAttrName);
         });
}

bool Derivation::carriesDerivative(ValueRange values) const {
  return llvm::any_of(values, [&](Value value) {
    return activity.isActive(value) || activity.needsShadow(value);
  });
}

bool Derivation::isInvolvedItself(Operation *op,
                                  const Behavior &behavior) const {
  switch (behavior.kind) {
  case Kind::Unknown:
    if (behavior.treatment == Behavior::Treatment::UseRule)
      return activity.isActive(op) || carriesDerivative(op->getResults());
    return op->hasAttr(foreignCallAttrName) &&
           (hasPublicShadows() ||
            llvm::any_of(op->getOperands(), [&](Value operand) {
              return activity.isVaried(operand) ||
                     activity.needsShadow(operand);
            }));
  case Kind::Inactive:
    // A search yields a place in its `value`.
    if (behavior.value)
      return activity.needsShadow(op->getResult(0));
    if (behavior.address)
      return activity.needsShadow(behavior.address) &&
             activity.outlivesRequest(behavior.address);
    // See Note [Unwinding].
    return behavior.treatment == Behavior::Treatment::UseRule &&
           llvm::any_of(op->getOperands(), [&](Value operand) {
             return activity.needsShadow(operand);
           });
  case Kind::Discrete:
  case Kind::Marker:
    return false;
  case Kind::Store:
  case Kind::Copy:
  case Kind::Fill:
    return activity.needsShadow(behavior.address);
  case Kind::Arrays:
    return carriesDerivative(op->getResults()) ||
           llvm::any_of(behavior.arrays, [&](const FloatArray &array) {
             return array.isWritten && activity.needsShadow(array.address);
           });
  case Kind::Free:
    return activity.needsShadow(behavior.address) ||
           (isReverse() && overwrites.isDeferred(op));
  case Kind::Reallocate:
    return activity.needsShadow(behavior.source) ||
           carriesDerivative(op->getResults());
  default:
    return carriesDerivative(op->getResults());
  }
}

/// `ops`, and the regions, functions and calls that lead to them.
static llvm::SetVector<Operation *> findPaths(const Program &program,
                                              ArrayRef<Operation *> ops) {
  llvm::SetVector<Operation *> found(ops.begin(), ops.end());
  // The list grows as parents and callers are found.
  for (size_t next = 0; next < found.size(); ++next) {
    Operation *op = found[next];
    if (isa<FunctionOpInterface>(op))
      found.insert_range(program.callsOf(op));
    else
      found.insert(op->getParentOp());
  }
  return found;
}

/// An op involves the ops around it, and a function those of its calls that can
/// pass it anything.
void Derivation::findInvolved() {
  // The reverse sweep must reach these even where it has no adjoints.
  SmallVector<Operation *> places;
  if (isReverse())
    places = barriersUnder(program.entry(), program);
  if (reloads())
    for (Operation *write : llvm::make_first_range(reloads()->undone))
      places.push_back(write->getParentOp());
  // Other ranks count on this one's part in each derivative.
  llvm::append_range(places, mpi::findCalls(program));
  auto pending = llvm::to_vector(findPaths(program, places));
  for (const auto &[op, behavior] : program.ops())
    if (isInvolvedItself(op, behavior))
      pending.push_back(op);
  while (!pending.empty()) {
    while (!pending.empty()) {
      Operation *op = pending.pop_back_val();
      if (!involved.insert(op).second)
        continue;
      if (!isa<FunctionOpInterface>(op))
        pending.push_back(op->getParentOp());
      for (Operation *call : program.callsOf(op))
        if (!globals.empty() || activity.hasShadow(PointsTo::world) ||
            carriesDerivative(call->getOperands()))
          pending.push_back(call);
    }
    if (isReverse())
      llvm::append_range(pending,
                         findPaths(program, openmp::findMissedMeetings(*this)));
  }
}

LogicalResult Derivation::planCheckpoints() {
  // A tracked body comes with its plan. See Note [Tracked calls].
  FailureOr<std::shared_ptr<Checkpoints>> found =
      checkpoints ? checkpoints : Checkpoints::find(*this);
  if (failed(found) || !*found)
    return found;
  checkpoints = *found;
  for (Operation *op : checkpoints->opsToInvolve())
    while (involved.insert(op).second && !isa<FunctionOpInterface>(op))
      op = op->getParentOp();
  return success();
}

func::FuncOp Derivation::addFunction(FunctionOpInterface primal,
                                     StringRef suffix, TypeRange inputs,
                                     TypeRange results) {
  Builder b(primal.getContext());
  auto function =
      func::FuncOp::create(primal.getLoc(), (primal.getName() + suffix).str(),
                           b.getFunctionType(inputs, results));
  function.setPrivate();
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(b.getContext(), LLVM::Linkage::Internal));
  function->setAttr(derivativeOfAttrName, primal.getNameAttr());
  if (openmp::isRegion(primal))
    function->setAttr(openmp::regionAttrName, b.getUnitAttr());
  function.addEntryBlock();
  symbols.getSymbolTable(primal->getParentOp()).insert(function);
  functions.push_back(function);
  return function;
}

/// Keeps `noalias` on primal pointers whose shadow is surely other memory.
/// Shadows never get it: they are written even where their primals, which may
/// then overlap, are only read. No other attribute stays true for certain. LLVM
/// would move such accesses across barriers.
static void keepNoAlias(FunctionOpInterface primal, func::FuncOp function,
                        function_ref<unsigned(BlockArgument)> width,
                        const Derivation &derivation) {
  const ActivityAnalysis &activity = derivation.activity;
  if (!barriersUnder(primal, derivation.program).empty())
    return;
  unsigned position = 0;
  for (BlockArgument argument : primal.getArguments()) {
    Attribute noAlias =
        primal.getArgAttr(argument.getArgNumber(), "llvm.noalias");
    if (noAlias && activity.shadowing(argument) != Shadowing::Sometimes)
      function.setArgAttr(position, "llvm.noalias", noAlias);
    position += width(argument);
  }
}

/// The same holds for the kernel that a request will be inlined into.
static void dropNoAliasAround(const Program &program) {
  auto holder = program.request()->getParentOfType<FunctionOpInterface>();
  if (!holder || barriersUnder(program.entry(), program).empty())
    return;
  for (unsigned index : llvm::seq(holder.getNumArguments()))
    if (holder.getArgAttr(index, "llvm.noalias"))
      holder.removeArgAttr(index, "llvm.noalias");
}

DerivedFunction Derivation::derive(Operation *function, ForwardSweep &sweep) {
  if (auto *found = derived.find(function); found != derived.end())
    return found->second;
  auto primal = cast<FunctionOpInterface>(function);
  DerivedFunction result;
  result.arguments = sweep.slotsOf({primal.getArguments()});
  result.results = sweep.slotsOf({Program::returnedValues(primal)});
  SmallVector<Type> inputs = sweep.flatTypes(result.arguments);
  SmallVector<Type> outputs = sweep.flatTypes(result.results);
  llvm::append_range(inputs, ValueRange(sweep.globalShadows).getTypes());
  if (isReverse()) {
    inputs.push_back(sweep.getType<ArenaType>());
    outputs.push_back(sweep.getType<TapeType>());
  }
  result.forward = addFunction(primal, isReverse() ? ".forward" : ".tangent",
                               inputs, outputs);
  auto width = [&](BlockArgument argument) {
    return sweep.flatTypes({result.arguments[argument.getArgNumber()]}).size();
  };
  keepNoAlias(primal, result.forward, width, *this);
  if (isReverse()) {
    inputs = sweep.derivativeTypes(result.results);
    for (BlockArgument argument : primal.getArguments()) {
      if (!renewal || !renewal->isRenewed(argument))
        continue;
      result.renewed.push_back(argument.getArgNumber());
      sweep.forEachDirection(
          [&] { inputs.append({argument.getType(), sweep.getI1Type()}); });
    }
    inputs.push_back(outputs.back());
    result.reverse = addFunction(primal, ".reverse", inputs,
                                 sweep.derivativeTypes(result.arguments));
    result.forward->setAttr(reverseSweepAttrName,
                            FlatSymbolRefAttr::get(result.reverse));
  }
  if (program.runsOnce(function))
    result.forward->setAttr(combinedAttrName, sweep.getUnitAttr());
  return derived[function] = result;
}

/// Markers would end lifetimes that the reverse sweep relies on.
static void eraseMarkers(Operation *function, SymbolTableCollection &symbols) {
  function->walk([&](Operation *op) {
    if (op->use_empty() && op->getNumRegions() == 0 &&
        describe(op, symbols).kind == Kind::Marker)
      op->erase();
  });
}

LogicalResult Derivation::emitSweeps(FunctionOpInterface primal,
                                     const DerivedFunction &derived) {
  func::FuncOp function = derived.forward;
  ValueRange returned = Program::returnedValues(primal);
  ForwardSweep forward(*this, function.front());
  ValueRange rest = forward.bind(derived.arguments, primal.getArguments(),
                                 function.getArguments());
  forward.globalShadows = rest.drop_back(isReverse() ? 1 : 0);
  forward.arena = isReverse() ? rest.back() : Value();
  if (failed(forward.emitBlock(primal.front())))
    return failure();
  SmallVector<Value> results = forward.flatten(derived.results, returned);
  if (isReverse())
    results.push_back(forward.packRecord(primal.front()));
  for (Value block : forward.frameBlocks)
    callLibrary(forward, "free", {}, block);
  func::ReturnOp::create(forward, results);
  eraseMarkers(function, symbols);
  if (!isReverse())
    return success();
  if (renewal)
    saveShadowLoads(function);

  function = derived.reverse;
  ReverseSweep reverse(forward, function.front());
  reverse.unpackRecord(primal.front(), function.getArguments().back());
  rest = reverse.bind(derived.results, returned, function.getArguments());
  for (unsigned index : derived.renewed)
    rest = bindRenewed(primal.getArgument(index), rest, reverse);
  reverse.emitBlock(primal.front());
  func::ReturnOp::create(
      reverse, reverse.flatten(derived.arguments, primal.getArguments()));
  if (renewal)
    useFlags(function, *renewal);
  reverse.finish();
  return success();
}

LogicalResult Derivation::emitAll(func::FuncOp request) {
  if (failed(emitRequest(*this, request.front())))
    return failure();
  // The list grows as calls are emitted.
  for (size_t next = 0; next < derived.size(); ++next) {
    auto [primal, function] = derived.begin()[next];
    if (failed(emitSweeps(cast<FunctionOpInterface>(primal), function)))
      return failure();
  }
  if (checkpoints)
    checkpoints->finish();
  return success();
}

FailureOr<func::FuncOp> Derivation::run() {
  DiffOp diff = program.request();
  if (failed(checkAtomicsOnDevice(*this)) || failed(checkDerivable(*this)) ||
      failed(checkOnDevice(*this)) ||
      (diff.getSplit() && !isReverse() && failed(checkForwardHalf(*this))))
    return failure();
  warnOfSurprises(*this);
  if (isReverse())
    alignVariablesOfRules(*this);
  func::FuncOp request =
      addFunction(program.entry(), isReverse() ? ".gradient" : ".derivative",
                  diff.getOperandTypes(), diff.getResultTypes());
  auto width = [&](BlockArgument argument) {
    return isDuplicated(diff.getActivityOfArg(argument.getArgNumber()))
               ? 1 + diff.getWidth()
               : 1;
  };
  keepNoAlias(program.entry(), request, width, *this);
  dropNoAliasAround(program);
  if (succeeded(emitAll(request)))
    return request;
  for (func::FuncOp function : functions)
    symbols.getSymbolTable(function->getParentOp()).erase(function);
  functions.clear();
  return failure();
}
