#include "Descriptors.h"

#include "../Lookup.h"
#include "../Stop.h"
#include "Dummies.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

namespace {
/// Offsets in a descriptor, and in each of its dimensions.
enum : uint8_t { ElementSize = 8, Dimensions = 24 };
enum : uint8_t { Extent = 8, Stride = 16, DimensionSize = 24 };

/// A descriptor that exists.
class Described {
public:
  Described(Emitter &b, Value descriptor, unsigned rank)
      : b(b), descriptor(descriptor), rank(rank) {}

  /// Gives it new memory for its elements, side by side, and returns that.
  Value renew(bool copiesElements) const;

private:
  Value place(unsigned j, int64_t member) const {
    return offsetPointer(b, descriptor,
                         Dimensions + int64_t{j} * DimensionSize + member);
  }
  Value load(Value address) const {
    return LLVM::LoadOp::create(b, b.getI64Type(), address);
  }
  /// Copies the first `j` dimensions, which take `sizes[j]` bytes in `to`.
  void copy(Value to, Value from, unsigned j, ArrayRef<Value> sizes) const;

  Emitter &b;
  Value descriptor;
  unsigned rank;
};
} // namespace

static Value baseOf(Emitter &b, Value descriptor) {
  return LLVM::LoadOp::create(b, descriptor.getType(), descriptor);
}

static Value isSame(Emitter &b, Value x, Value y) {
  return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, x, y);
}

/// The pointer that `then` yields, or null unless `condition` holds.
static Value orNull(Emitter &b, Value condition, function_ref<Value()> then) {
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  return emitChoice(b, condition, pointer, then,
                    [&] { return emitZero(b, pointer); });
}

void Described::copy(Value to, Value from, unsigned j,
                     ArrayRef<Value> sizes) const {
  auto copyWhole = [&] {
    LLVM::MemcpyOp::create(b, to, from, sizes[j], /*isVolatile=*/false);
  };
  if (j == 0)
    return copyWhole();
  Value stride = load(place(j - 1, Stride));
  auto copyEach = [&] {
    emitLoop(b, load(place(j - 1, Extent)), [&](Value i) {
      copy(offsetPointer(b, to, arith::MulIOp::create(b, i, sizes[j - 1])),
           offsetPointer(b, from, arith::MulIOp::create(b, i, stride)), j - 1,
           sizes);
    });
  };
  if (j > 1)
    return copyEach();
  emitIf(b, isSame(b, stride, sizes[0]), copyWhole, copyEach);
}

Value Described::renew(bool copiesElements) const {
  SmallVector<Value> sizes{load(offsetPointer(b, descriptor, ElementSize))};
  for (unsigned j : llvm::seq(rank))
    sizes.push_back(
        arith::MulIOp::create(b, sizes.back(), load(place(j, Extent))));
  Value one = emitInteger(b, 1);
  Value bytes = arith::MaxSIOp::create(b, sizes.back(), one);
  Type pointer = descriptor.getType();
  Value memory = copiesElements
                     ? callLibrary(b, "malloc", pointer, bytes)
                     : callLibrary(b, "calloc", pointer, {bytes, one});
  stopUnless(b, isNonNull(b, memory),
             "out of memory for the array of a custom rule");
  if (copiesElements)
    copy(memory, baseOf(b, descriptor), rank, sizes);
  LLVM::StoreOp::create(b, memory, descriptor);
  for (unsigned j : llvm::seq(rank))
    LLVM::StoreOp::create(b, sizes[j], place(j, Stride));
  return memory;
}

/// Null if `operand` is absent. It lasts until the reverse sweep, or in forward
/// mode until it is freed.
static Value copyDescriptor(OpOperand &operand, ForwardSweep &sweep) {
  Value original = sweep.primal(operand.get());
  Type pointer = original.getType();
  int64_t rank = describedRank(operand, sweep.program());
  Value bytes = emitInteger(sweep, Dimensions + rank * DimensionSize);
  Value kept;
  if (!sweep.hasTangents()) {
    kept = ShadowAllocOp::create(sweep, pointer, sweep.arena, bytes, 16);
    kept.getDefiningOp()->setAttr(overwrittenAttrName, sweep.getUnitAttr());
  }
  return orNull(sweep, isNonNull(sweep, original), [&] {
    Value copy = kept ? kept : callLibrary(sweep, "malloc", pointer, bytes);
    LLVM::MemcpyOp::create(sweep, copy, original, bytes, /*isVolatile=*/false);
    return copy;
  });
}

Value custom::copyDescribed(OpOperand &operand, ForwardSweep &sweep) {
  Value copy = copyDescriptor(operand, sweep);
  if (!mayElementsChange(operand, sweep))
    return copy;
  Value memory = orNull(sweep, isNonNull(sweep, copy), [&] {
    return Described(sweep, copy, describedRank(operand, sweep.program()))
        .renew(/*copiesElements=*/true);
  });
  DeferFreeOp::create(sweep, sweep.arena, memory, "free");
  return copy;
}

/// The shadow of the elements of `operand` at `base`; or else `base`.
static Value findElements(Value operand, Value base, ForwardSweep &sweep) {
  auto isOwn = [&](Value shadow) -> Value {
    return arith::AndIOp::create(
        sweep, isNonNull(sweep, shadow),
        LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::ne, shadow, base));
  };
  Value found = base;
  if (sweep.needsShadow(operand)) {
    ShadowMemory shadow = sweep.locate(operand);
    found = orNull(sweep, shadow.exists,
                   [&] { return baseOf(sweep, shadow.pointer); });
  }
  Targets elements;
  for (Target descriptor : sweep.pointsTo().targets(operand))
    elements.add(sweep.pointsTo().storedIn(descriptor.object));
  return emitChoice(
      sweep, isOwn(found), base.getType(), [&] { return found; },
      [&] { return lookUpShadow(sweep, elements, base); });
}

/// A descriptor that is its own base stands for zeros.
Value custom::describeShadow(OpOperand &operand, ForwardSweep &sweep) {
  Value copy = copyDescriptor(operand, sweep);
  emitIf(sweep, isNonNull(sweep, copy), [&] {
    Value base = baseOf(sweep, copy);
    Value found = findElements(operand.get(), base, sweep);
    LLVM::StoreOp::create(
        sweep,
        arith::SelectOp::create(sweep, isSame(sweep, found, base), copy, found),
        copy);
  });
  return copy;
}

/// Gives zeros to a `shadow` that stands for them, and returns those or null.
static Value lendZeros(Emitter &b, Value shadow, unsigned rank) {
  return orNull(b, isNonNull(b, shadow), [&] {
    return orNull(b, isSame(b, baseOf(b, shadow), shadow), [&] {
      return Described(b, shadow, rank).renew(/*copiesElements=*/false);
    });
  });
}

static void reclaimZeros(Emitter &b, Value shadow, Value zeros) {
  emitIf(b, isNonNull(b, zeros), [&] {
    callLibrary(b, "free", Type(), zeros);
    LLVM::StoreOp::create(b, shadow, shadow);
  });
}

SmallVector<Value> custom::callWithZeros(Operation *call, RuleFunction rule,
                                         ValueRange arguments, Sweep &sweep) {
  bool hasTangents = !sweep.derivation().isReverse();
  SmallVector<std::pair<Value, Value>> lent;
  for (OpOperand &operand : call->getOpOperands()) {
    unsigned index = parameterOf(operand, hasTangents) + 1;
    int rank = describedRank(operand, sweep.program());
    if (rank >= 0 && rule.uses(index))
      lent.emplace_back(arguments[index],
                        lendZeros(sweep, arguments[index], rank));
  }
  SmallVector<Value> results = rule.call(sweep, arguments);
  for (auto [shadow, zeros] : lent) {
    reclaimZeros(sweep, shadow, zeros);
    if (hasTangents)
      callLibrary(sweep, "free", Type(), shadow);
  }
  return results;
}
