// The function that stands in for a request. It sets up the arena and the
// shadows of globals, and calls the sweeps.

#include "Request.h"
#include "../../Rules/MPI/MPI.h"
#include "../OpenMP/Regions.h"
#include "Synthesize.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "../Checkpoint/Checkpoints.h"
#include "Device.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Rules/Tensors.h"
#include "EnzymeMLIR/Support/Device.h"
#include "ShadowGuards.h"
#include "Split.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The address of the shadow that the user has named for `global`; null if
/// that is no LLVM global.
static Value emitNamedShadow(ForwardSweep &sweep, Operation *global) {
  auto name = global->getAttrOfType<SymbolRefAttr>(shadowGlobalAttrName);
  auto shadow =
      name ? SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(global, name)
           : nullptr;
  if (!shadow)
    return {};
  Value address = LLVM::AddressOfOp::create(sweep, shadow);
  if (shadow.getThreadLocal_())
    return LLVM::ThreadlocalAddressOp::create(sweep, address.getType(),
                                              address);
  return address;
}

/// Other shadows of globals belong to the request: that makes them start at
/// zero, and keeps threads and nested requests apart.
static LogicalResult emitGlobalShadows(ForwardSweep &sweep) {
  for (auto [symbol, op] : sweep.derivation().shadowedGlobals()) {
    const Behavior &behavior = sweep.behavior(op);
    Type type = op->getResult(0).getType();
    if (symbol->hasAttr(shadowGlobalAttrName)) {
      if (sweep.width() > 1)
        return sweep.program().error(op)
               << "the global " << SymbolTable::getSymbolName(symbol)
               << " has one named shadow, but each direction needs its own; "
                  "pass the global as an argument, with its shadows";
      Value named = emitNamedShadow(sweep, symbol);
      if (!named || named.getType() != type)
        return sweep.program().error(op)
               << "'" << shadowGlobalAttrName
               << "' must name an LLVM global in the same address space";
      sweep.globalShadows.push_back(named);
      continue;
    }
    if (isOnDevice(symbol)) {
      sweep.globalShadows.push_back(emitSharedShadow(sweep, op));
      if (sweep.globalShadows.back())
        continue;
      return sweep.program().error(op)
             << "dynamic shared memory has no shadow; give the array a "
                "constant size, or pass two parts of it as an argument and its "
                "shadow";
    }
    if (auto memref = dyn_cast<MemRefType>(type)) {
      sweep.globalShadows.push_back(
          allocateShadowMemref(sweep, memref, {}, behavior.alignment));
      continue;
    }
    int64_t size = sizeOf(behavior.declaredType);
    if (size == 0)
      return sweep.program().error(op)
             << "the active global " << SymbolTable::getSymbolName(symbol)
             << " needs a shadow, but its size is unknown; declare it with its "
                "size";
    sweep.globalShadows.push_back(ShadowAllocOp::create(
        sweep, type, sweep.arena, emitInteger(sweep, size),
        std::max<int64_t>(behavior.alignment.value_or(1), 64)));
  }
  if (sweep.activity().hasShadow(PointsTo::world))
    sweep.globalShadows.push_back(ShadowSpaceOp::create(
        sweep, sweep.getType<LLVM::LLVMPointerType>(), sweep.arena));
  return success();
}

static Value takeFront(ValueRange &values) {
  Value first = values.front();
  values = values.drop_front();
  return first;
}

/// Stops the program unless a tensor that the request gives has the sizes of
/// the primal value `of`.
static void checkSizes(Sweep &sweep, Value given, Value of, const Twine &what) {
  auto type = dyn_cast<RankedTensorType>(of.getType());
  if (!type || type.hasStaticShape())
    return;
  Location outer = sweep.getLoc();
  sweep.setLoc(sweep.program().request().getLoc());
  stopUnless(sweep, emitSameShape(sweep, given, sweep.primal(of)),
             what + " has other sizes than its primal");
  sweep.setLoc(outer);
}

/// Maps the entry's arguments to the request's operands; returns the seeds.
static ValueRange bindArguments(ForwardSweep &sweep, ValueRange operands) {
  DiffOp diff = sweep.program().request();
  for (BlockArgument argument : sweep.program().entry().getArguments()) {
    sweep.setPrimal(argument, takeFront(operands));
    if (isDuplicated(diff.getActivityOfArg(argument.getArgNumber())))
      sweep.forEachDirection([&] {
        checkSizes(sweep, operands.front(), argument,
                   "the tangent of argument " + Twine(argument.getArgNumber()));
        sweep.setShadow(argument, operands.front());
        sweep.setTangent(argument, {takeFront(operands), {}});
      });
  }
  return operands;
}

/// Merges the shadow of a result's pointers with the tangent of its floats.
static Value duplicateOf(ForwardSweep &sweep, Value result) {
  if (!sweep.types().carriesPointer(result))
    return denseValue(sweep, sweep.tangent(result), result);
  Value merged = sweep.shadow(result);
  for (const Run &run : sweep.types().runsOf(result)) {
    if (!run.isFloat())
      continue;
    Value tangent = sweep.valueOf(sweep.tangent(result), result.getType());
    tangent = extractBytes(sweep, tangent, run.offset, run.type);
    if (run.mayBePointer)
      tangent = pointerOr(
          sweep, extractBytes(sweep, merged, run.offset, run.type), tangent);
    merged = insertBytes(sweep, merged, run.offset, tangent);
  }
  return merged;
}

/// The operands of a reverse sweep for the results `slots`, but for its tape.
static SmallVector<Value> flattenSeeds(Sweep &sweep, const Slots &slots,
                                       ValueRange seeds) {
  DiffOp diff = sweep.program().request();
  SmallVector<Value> flat;
  for (auto [index, slot] : llvm::enumerate(slots)) {
    bool isSeeded = diff.getActivityOfResult(index) == Activity::Active;
    ValueRange own = seeds;
    seeds = seeds.drop_front(isSeeded ? sweep.width() : 0);
    Value result = Program::returnedValues(sweep.program().entry())[index];
    for (Value seed : own.take_front(isSeeded ? sweep.width() : 0))
      checkSizes(sweep, seed, result, "the seed of result " + Twine(index));
    auto next = [&] {
      return withShape(sweep, {isSeeded ? takeFront(own) : Value(), {}},
                       result);
    };
    if (Type type = slot.type; slot.isActive)
      sweep.forEachPart(type, [&] {
        sweep.flattenDerivative(
            sweep.isPacked() ? sweep.pack(type, next) : next(), type, flat);
      });
  }
  return flat;
}

/// Appends the gradients among the results `flat` of a reverse sweep.
static void appendGradients(Sweep &sweep, const Slots &slots, ValueRange flat,
                            SmallVectorImpl<Value> &outputs) {
  DiffOp diff = sweep.program().request();
  for (auto [index, slot] : llvm::enumerate(slots)) {
    SmallVector<Value> gradients;
    if (slot.isActive)
      sweep.forEachPart(slot.type, [&] {
        Derivative adjoint = Sweep::takeDerivative(flat);
        if (!sweep.isPacked())
          return gradients.push_back(adjoint.value);
        sweep.forEachDirection(
            [&] { gradients.push_back(sweep.unpack(adjoint).value); });
      });
    if (diff.getActivityOfArg(index) != Activity::Active)
      continue;
    if (!slot.isActive)
      gradients.assign(
          sweep.width(),
          denseValue(sweep, {}, sweep.program().entry().getArgument(index)));
    llvm::append_range(outputs, gradients);
  }
}

SmallVector<Value> autodiff::emitReverseCall(Sweep &sweep,
                                             const DerivedFunction &derived,
                                             ValueRange seeds,
                                             ValueRange last) {
  SmallVector<Value> operands = flattenSeeds(sweep, derived.results, seeds);
  llvm::append_range(operands, last);
  auto call = func::CallOp::create(sweep, derived.reverse, operands);
  SmallVector<Value> gradients;
  appendGradients(sweep, derived.arguments, call.getResults(), gradients);
  return gradients;
}

/// The zero that an inactive argument or result gets must have a known shape.
static LogicalResult checkSignature(const Program &program) {
  DiffOp diff = program.request();
  size_t primals = diff.getWithPrimal() ? program.entry().getNumResults() : 0;
  SmallVector<Type> types(diff.getResults().drop_front(primals).getTypes());
  if (diff.isFirstHalf()) {
    FunctionType sweep = sweepType(program);
    types = llvm::to_vector(
        llvm::concat<const Type>(sweep.getInputs(), sweep.getResults()));
  }
  for (Type type : types)
    if (!isPlainTensor(type) &&
        (diff.isFirstHalf() ? !storageType(type) : sizeOf(type) == 0))
      return emitError(diff.getLoc())
             << "cannot return a derivative of type " << type
             << "; use scalars, vectors of fixed size, ranked memrefs and "
                "dense ranked tensors";
  return success();
}

LogicalResult autodiff::emitRequest(Derivation &derivation, Block &body) {
  DiffOp diff = derivation.program.request();
  FunctionOpInterface entry = derivation.program.entry();
  ForwardSweep sweep(derivation, body);
  sweep.arena = ArenaNewOp::create(sweep);
  if (diff.isFirstHalf())
    sweep.arena.getDefiningOp()->setAttr(lastingAttrName, sweep.getUnitAttr());
  LogicalResult isFine = checkSignature(derivation.program);
  sweep.forEachDirection([&] {
    if (succeeded(isFine))
      isFine = emitGlobalShadows(sweep);
  });
  if (failed(isFine))
    return failure();
  openmp::emitPrologue(sweep);
  mpi::emitSession(sweep);
  if (derivation.checkpoints)
    derivation.checkpoints->emitTracker(sweep);
  ValueRange seeds = bindArguments(sweep, body.getArguments());
  std::optional<FirstHalf> half;
  if (diff.isFirstHalf())
    half.emplace(sweep);
  // A guard looks ahead, at memory that other threads may have yet to write.
  else if (!isOnDevice(diff))
    sweep.forEachDirection([&] { guardShadows(sweep); });
  emitBoundary(sweep);

  DerivedFunction derived = derivation.derive(entry, sweep);
  SmallVector<Value> operands =
      sweep.flatten(derived.arguments, entry.getArguments());
  llvm::append_range(operands, sweep.globalShadows);
  if (derivation.isReverse())
    operands.push_back(sweep.arena);
  ValueRange returned = Program::returnedValues(entry);
  ValueRange rest = sweep.bind(
      derived.results, returned,
      func::CallOp::create(sweep, derived.forward, operands).getResults());

  SmallVector<Value> outputs;
  if (half)
    outputs.push_back(half->finish(derived, rest.front()));
  if (diff.getWithPrimal())
    outputs.append(sweep.primals(returned));
  if (derivation.isReverse() && !half)
    outputs.append(emitReverseCall(sweep, derived, seeds, rest.front()));
  for (size_t index : llvm::seq(returned.size()))
    if (diff.getActivityOfResult(index) == Activity::Dup)
      sweep.forEachDirection(
          [&] { outputs.push_back(duplicateOf(sweep, returned[index])); });
  emitBoundary(sweep);
  if (!half)
    ArenaFreeOp::create(sweep, sweep.arena);
  func::ReturnOp::create(sweep, outputs);
  return success();
}
