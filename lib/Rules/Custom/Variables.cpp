#include "Variables.h"

#include "../Custom.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "Signature.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

using Kind = Behavior::Kind;

int64_t custom::variableSize(ObjectId id, const Derivation &derivation) {
  const MemoryObject &object = derivation.pointsTo.object(id);
  if (object.kind != MemoryObject::Kind::Stack)
    return unboundedSize;
  const Behavior &allocation = derivation.program.behavior(object.origin);
  int64_t count = allocation.size ? constantSize(allocation.size) : 1;
  return count == unboundedSize ? count : count * allocation.unit;
}

bool custom::isShortLived(ObjectId id, const Sweep &sweep) {
  const MemoryObject &object = sweep.pointsTo().object(id);
  if (object.kind == MemoryObject::Kind::Stack) {
    Operation *parent = object.origin->getParentOp();
    return !isa<FunctionOpInterface>(parent) ||
           !sweep.program().runsOnce(parent) ||
           variableSize(id, sweep.derivation()) == unboundedSize;
  }
  // See Note [Pools].
  if (object.isLocal() && sweep.behavior(object.origin).isVolatile)
    return true;
  auto addresses = [&](Value pointer) {
    return llvm::any_of(sweep.pointsTo().targets(pointer),
                        [&](Target target) { return target.object == id; });
  };
  return llvm::any_of(sweep.program().ops(), [&](const auto &entry) {
    const auto &[op, behavior] = entry;
    if (behavior.kind == Kind::Reallocate)
      return addresses(behavior.source);
    return behavior.kind == Kind::Free && addresses(behavior.address) &&
           !sweep.overwrites().isDeferred(op);
  });
}

/// The variable `id`, if `pointer` is computed from it in plain sight; or null.
static Value visibleStart(Value pointer, ObjectId id,
                          const Derivation &derivation) {
  while (Operation *op = pointer.getDefiningOp()) {
    if (op == derivation.pointsTo.object(id).origin)
      return pointer;
    if (derivation.program.behavior(op).kind != Kind::Offset)
      break;
    pointer = derivation.program.behavior(op).address;
  }
  return {};
}

/// An alignment that makes the low bits of any pointer into the variable `id`,
/// or to its end, tell the offset. Zero if the variable is too large for that.
static uint64_t tellingAlignment(ObjectId id, const Derivation &derivation) {
  int64_t size = variableSize(id, derivation);
  return size <= maxCopiedBytes &&
                 isa<LLVM::AllocaOp>(derivation.pointsTo.object(id).origin)
             ? llvm::NextPowerOf2(size)
             : 0;
}

static bool isPlaceVisible(Value pointer, Target target,
                           const Derivation &derivation) {
  return target.offsets.isExact() ||
         visibleStart(pointer, target.object, derivation);
}

bool custom::isPlaceKnown(Value pointer, Target target, const Sweep &sweep) {
  return isPlaceVisible(pointer, target, sweep.derivation()) ||
         tellingAlignment(target.object, sweep.derivation()) != 0;
}

/// A pointer that has come through a call, a loop or memory does not show where
/// its variable starts. So that variable gets its telling alignment.
static void alignVariable(Value pointer, const Derivation &derivation) {
  const Targets &targets = derivation.pointsTo.targets(pointer);
  if (!llvm::hasSingleElement(targets) ||
      isPlaceVisible(pointer, *targets.begin(), derivation))
    return;
  ObjectId id = targets.begin()->object;
  if (uint64_t alignment = tellingAlignment(id, derivation)) {
    auto variable = cast<LLVM::AllocaOp>(derivation.pointsTo.object(id).origin);
    variable.setAlignment(
        std::max(alignment, variable.getAlignment().value_or(1)));
  }
}

void autodiff::alignVariablesOfRules(const Derivation &derivation) {
  for (const auto &[op, behavior] : derivation.program.ops())
    if (behavior.kind == Kind::Unknown &&
        behavior.treatment == Behavior::Treatment::UseRule &&
        derivation.involves(op))
      for (auto [operand, index] : pointerParameters(op))
        alignVariable(operand->get(), derivation);
}

Value custom::emitOffset(Value pointer, Target target, ForwardSweep &sweep) {
  if (!isPlaceKnown(pointer, target, sweep))
    return {};
  if (target.offsets.isExact())
    return emitInteger(sweep, target.offsets.base);
  auto toInteger = [&](Value value) -> Value {
    return LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(),
                                    sweep.primal(value));
  };
  Value address = toInteger(pointer);
  if (Value start = visibleStart(pointer, target.object, sweep.derivation()))
    return arith::SubIOp::create(sweep, address, toInteger(start));
  auto alignment =
      static_cast<int64_t>(tellingAlignment(target.object, sweep.derivation()));
  return arith::AndIOp::create(sweep, address,
                               emitInteger(sweep, alignment - 1));
}

Value custom::copyVariable(Value pointer, ForwardSweep &sweep) {
  const Targets &targets = sweep.pointsTo().targets(pointer);
  if (!llvm::hasSingleElement(targets))
    return {};
  ObjectId id = targets.begin()->object;
  int64_t size = variableSize(id, sweep.derivation());
  if (size == unboundedSize ||
      (size > maxCopiedBytes && !isShortLived(id, sweep)))
    return {};
  Value offset = emitOffset(pointer, *targets.begin(), sweep);
  if (!offset)
    return {};
  Value original = sweep.primal(pointer), bytes = emitInteger(sweep, size);
  const Behavior &allocation =
      sweep.behavior(sweep.pointsTo().object(id).origin);
  Value copy = ShadowAllocOp::create(sweep, pointer.getType(), sweep.arena,
                                     bytes, allocation.alignment.value_or(16));
  copy.getDefiningOp()->setAttr(overwrittenAttrName, sweep.getUnitAttr());
  return emitChoice(
      sweep, isNonNull(sweep, original), pointer.getType(),
      [&] {
        Value back =
            sweep.createOrFold<arith::SubIOp>(emitInteger(sweep, 0), offset);
        LLVM::MemcpyOp::create(sweep, copy,
                               offsetPointer(sweep, original, back), bytes,
                               /*isVolatile=*/false);
        return offsetPointer(sweep, copy, offset);
      },
      [&] { return original; });
}

/// The offset of `pointer` in whichever block of `malloc` it addresses.
static std::optional<int64_t> placeInBlock(Value pointer, const Sweep &sweep) {
  const Targets &targets = sweep.pointsTo().targets(pointer);
  auto fits = [&](Target target) {
    const MemoryObject &object = sweep.pointsTo().object(target.object);
    auto call = dyn_cast_or_null<LLVM::CallOp>(object.origin);
    return call && call.getCallee() == "malloc" && target.offsets.isExact() &&
           target.offsets.base == targets.begin()->offsets.base;
  };
  if (targets.empty() || !llvm::all_of(targets, fits))
    return std::nullopt;
  return targets.begin()->offsets.base;
}

static Value copyBlock(Value start, Value bytes, ForwardSweep &sweep) {
  Value copy = callLibrary(sweep, "malloc", start.getType(), bytes);
  LLVM::MemcpyOp::create(sweep, copy, start, bytes, /*isVolatile=*/false);
  DeferFreeOp::create(sweep, sweep.arena, copy, "free");
  return copy;
}

Value custom::copyAllocation(Value pointer, ForwardSweep &sweep) {
  const Targets &targets = sweep.pointsTo().targets(pointer);
  Value start =
      llvm::hasSingleElement(targets)
          ? visibleStart(pointer, targets.begin()->object, sweep.derivation())
          : Value();
  if (start && sweep.behavior(start.getDefiningOp()).kind == Kind::Allocate)
    return offsetPointer(
        sweep,
        copyBlock(sweep.primal(start),
                  allocatedBytes(sweep, sweep.behavior(start.getDefiningOp())),
                  sweep),
        emitOffset(pointer, *targets.begin(), sweep));
  std::optional<int64_t> offset = placeInBlock(pointer, sweep);
  if (!offset)
    return {};
  Value original = sweep.primal(pointer), exists = isNonNull(sweep, original);
  start = arith::SelectOp::create(
      sweep, exists, offsetPointer(sweep, original, -*offset), original);
  Value bytes =
      callLibrary(sweep, "malloc_usable_size", sweep.getI64Type(), start);
  return arith::SelectOp::create(
      sweep, exists,
      offsetPointer(sweep, copyBlock(start, bytes, sweep), *offset), original);
}
