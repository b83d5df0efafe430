// The function that stands in for a request. It sets up the arena and the
// shadows of globals, and calls the sweeps.

#include "Synthesize.h"

#include "../Checkpoint/Checkpoints.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "ShadowGuards.h"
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
      Value named = emitNamedShadow(sweep, symbol);
      if (!named || named.getType() != type)
        return sweep.program().error(op)
               << "'" << shadowGlobalAttrName
               << "' must name an LLVM global in the same address space";
      sweep.globalShadows.push_back(named);
      continue;
    }
    if (auto memref = dyn_cast<MemRefType>(type)) {
      sweep.globalShadows.push_back(allocateShadowMemref(sweep, memref, {}));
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

/// Maps the entry's arguments to the request's operands; returns the seeds.
static ValueRange bindArguments(ForwardSweep &sweep, ValueRange operands) {
  DiffOp diff = sweep.program().request();
  for (BlockArgument argument : sweep.program().entry().getArguments()) {
    bool duplicated =
        isDuplicated(diff.getActivityOfArg(argument.getArgNumber()));
    sweep.setPrimal(argument, operands[0]);
    if (duplicated) {
      sweep.setShadow(argument, operands[1]);
      sweep.setTangent(argument, {operands[1], {}});
    }
    operands = operands.drop_front(duplicated ? 2 : 1);
  }
  return operands;
}

/// Merges the shadow of a result's pointers with the tangent of its floats.
static Value duplicateOf(ForwardSweep &sweep, Value result) {
  if (!sweep.types().carriesPointer(result))
    return sweep.valueOf(sweep.tangent(result), result.getType());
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

static void emitReverseCall(ForwardSweep &forward,
                            const DerivedFunction &derived, ValueRange seeds,
                            Value tape, SmallVectorImpl<Value> &outputs) {
  DiffOp diff = forward.program().request();
  SmallVector<Value> operands;
  for (auto [index, slot] : llvm::enumerate(derived.results)) {
    bool isSeeded = diff.getActivityOfResult(index) == Activity::Active;
    if (slot.isActive)
      operands.append({isSeeded ? seeds.front() : emitZero(forward, slot.type),
                       emitBool(forward, isSeeded)});
    seeds = seeds.drop_front(isSeeded ? 1 : 0);
  }
  operands.push_back(tape);
  ValueRange adjoints =
      func::CallOp::create(forward, derived.reverse, operands).getResults();
  for (auto [index, slot] : llvm::enumerate(derived.arguments)) {
    if (diff.getActivityOfArg(index) == Activity::Active)
      outputs.push_back(slot.isActive ? adjoints.front()
                                      : emitZero(forward, slot.type));
    adjoints = adjoints.drop_front(slot.isActive ? 2 : 0);
  }
}

/// The zero that an inactive argument or result gets must have a known shape.
static LogicalResult checkSignature(const Program &program) {
  DiffOp diff = program.request();
  size_t primals = diff.getWithPrimal() ? program.entry().getNumResults() : 0;
  for (Value result : diff.getResults().drop_front(primals))
    if (sizeOf(result.getType()) == 0)
      return emitError(diff.getLoc())
             << "cannot return a derivative of type " << result.getType()
             << "; use scalars, vectors of fixed size and ranked memrefs";
  return success();
}

LogicalResult autodiff::emitRequest(Derivation &derivation, Block &body) {
  DiffOp diff = derivation.program.request();
  FunctionOpInterface entry = derivation.program.entry();
  ForwardSweep sweep(derivation, body);
  sweep.arena = ArenaNewOp::create(sweep);
  if (failed(checkSignature(derivation.program)) ||
      failed(emitGlobalShadows(sweep)))
    return failure();
  if (derivation.checkpoints)
    derivation.checkpoints->emitTracker(sweep);
  ValueRange seeds = bindArguments(sweep, body.getArguments());
  guardShadows(sweep);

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
  if (diff.getWithPrimal())
    outputs = sweep.primals(returned);
  if (derivation.isReverse())
    emitReverseCall(sweep, derived, seeds, rest.front(), outputs);
  for (auto [index, result] : llvm::enumerate(returned))
    if (diff.getActivityOfResult(index) == Activity::Dup)
      outputs.push_back(duplicateOf(sweep, result));
  ArenaFreeOp::create(sweep, sweep.arena);
  func::ReturnOp::create(sweep, outputs);
  return success();
}
