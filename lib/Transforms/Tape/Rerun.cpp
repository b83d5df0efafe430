// Computes part of a loop's tape just before the loop's reverse.
//
// The minimum cut must save what a loop carries, since the reverse loop runs
// the wrong way to compute it. If that follows cheaply from the loop's inputs,
// a copy of the recurrence can write it to storage that all runs of the loop
// share.

#include "Plan.h"

#include "../Structure/Origin.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Conversion/Lower.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Support/MultiplyAdds.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr size_t maxSliceValues = 64;

/// Writing and reading a value that stays in the cache.
static constexpr int64_t scratchCost = 4;

/// The stack that holds the tape of a short run: little, if calls may recur.
static constexpr int64_t leafReserve = 2048, callerReserve = 256;

namespace {
/// The values of a loop's body that some of its saved values depend on.
class Slice {
public:
  Slice(scf::ForOp loop, SymbolTableCollection &symbols)
      : loop(loop), symbols(symbols) {}

  /// Adds `field` if it comes from a recurrence, and is cheaper to run again.
  void tryToAdd(Value field);

  /// Emits the slice as a loop that fills `tape`. `outer` gives the counterpart
  /// of a value from outside.
  Operation *emit(Emitter &b, Value count, Value tape, Value size,
                  function_ref<Value(Value)> outer) const;

  SmallVector<Value> fields;

private:
  bool close(llvm::SetVector<Value> &found) const;
  bool isInside(Value value) const {
    return value.getParentBlock()->getParentOp() == loop;
  }
  bool isCarried(Value value) const {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && isInside(value) && argument.getArgNumber() != 0;
  }

  mutable scf::ForOp loop;
  SymbolTableCollection &symbols;
  llvm::SetVector<Value> values;
};
} // namespace

/// Whether LLVM may round a second copy of `op` differently.
static bool mayRoundOtherwise(Operation *op) {
  if (auto fast = dyn_cast<LLVM::FastmathFlagsInterface>(op))
    return fast.getFastmathAttr().getValue() != LLVM::FastmathFlags::none;
  auto fast = dyn_cast<arith::ArithFastMathInterface>(op);
  return fast && fast.getFastMathFlagsAttr() &&
         fast.getFastMathFlagsAttr().getValue() != arith::FastMathFlags::none;
}

/// A recurrence can amplify a difference in the last bit without bound, so its
/// floats must repeat exactly, as must the inputs that may be recomputed.
static bool repeatsExactly(ArrayRef<Value> slice) {
  llvm::SetVector<Value> seen(llvm::from_range, slice);
  for (size_t next = 0; next < seen.size(); ++next) {
    Operation *op = seen[next].getDefiningOp();
    if (!op || op->getNumRegions() != 0 || !holdsFloat(seen[next].getType()))
      continue;
    if (mayRoundOtherwise(op))
      return false;
    seen.insert_range(op->getOperands());
  }
  return true;
}

/// Adds all that `found` depends on, up to the inputs of the loop.
bool Slice::close(llvm::SetVector<Value> &found) const {
  for (size_t next = 0; next < found.size(); ++next) {
    Value value = found[next];
    if (next == maxSliceValues)
      return false;
    if (!isInside(value) || value == loop.getInductionVar())
      continue;
    if (isCarried(value)) {
      auto carried = cast<BlockArgument>(value);
      found.insert(loop.getTiedLoopInit(carried)->get());
      found.insert(loop.getTiedLoopYieldedValue(carried)->get());
    } else if (repeatCost(value, symbols)) {
      found.insert_range(value.getDefiningOp()->getOperands());
    } else {
      return false;
    }
  }
  return true;
}

void Slice::tryToAdd(Value field) {
  llvm::SetVector<Value> found;
  found.insert(field);
  if (!isa<IntegerType, IndexType, FloatType, LLVM::LLVMPointerType>(
          field.getType()) ||
      !close(found) || !repeatsExactly(found.getArrayRef()))
    return;
  // A recurrence of several values is saved whole, or not at all.
  int64_t cost = 0, gain = 0;
  for (Value value : found) {
    if (isCarried(value))
      gain += savingCost(value.getType()) - scratchCost;
    else if (isInside(value) && !values.contains(value))
      cost += repeatCost(value, symbols).value_or(0);
  }
  if (gain == 0 || cost > gain)
    return;
  values.insert_range(found);
  fields.push_back(field);
}

Operation *Slice::emit(Emitter &b, Value count, Value tape, Value size,
                       function_ref<Value(Value)> outer) const {
  IRMapping mapping;
  for (Value value : values)
    if (!isInside(value))
      mapping.map(value, outer(value));
  SmallVector<Value> carried, inits, next;
  for (auto [argument, init, yielded] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs(),
                 loop.getYieldedValues())) {
    if (!values.contains(argument))
      continue;
    carried.push_back(argument);
    inits.push_back(mapping.lookup(init));
    next.push_back(yielded);
  }
  auto mapped = [&](ValueRange range) {
    return llvm::map_to_vector(range,
                               [&](Value v) { return mapping.lookup(v); });
  };
  auto body = [&](OpBuilder &inside, Location loc, Value index,
                  ValueRange arguments) {
    mapping.map(loop.getInductionVar(), index);
    mapping.map(carried, arguments);
    for (Operation &op : *loop.getBody())
      if (op.getNumResults() == 1 && values.contains(op.getResult(0)))
        dropPromises(inside.clone(op, mapping));
    TapeWriteOp::create(inside, loc, tape, index, size, mapped(fields),
                        IntegerAttr());
    scf::YieldOp::create(inside, loc, mapped(next));
  };
  Value zero = emitInteger(b, 0), one = emitInteger(b, 1);
  auto copy = scf::ForOp::create(b, zero, count, one, inits, body);
  Origin::of(loop).sequential().attachTo(copy);
  return copy;
}

/// Whether many tapes of `loop` would be alive at once.
static bool runsOften(const SweepPair &sweeps, scf::ForOp loop) {
  for (Operation *op = loop; op != sweeps.forward; op = op->getParentOp())
    if (op->hasAttr(separableAttrName))
      return false;
  return !sweeps.isFree(loop->getBlock());
}

static int64_t reserveOf(Operation *function) {
  auto stop = [](func::CallOp) { return WalkResult::interrupt(); };
  return function->walk(stop).wasInterrupted() ? callerReserve : leafReserve;
}

static void rerun(Records &records, Record &record, const Slice &slice,
                  int64_t reserve) {
  auto read = cast<TapeReadOp>(record.reader());
  Operation *reverse = read->getParentOp();
  Emitter b(record.writer()->getParentOp()->getLoc(), reverse);
  SmallVector<Type> types(ValueRange(slice.fields).getTypes());
  int64_t bytes = 0;
  for (Type type : types)
    bytes += std::max<int64_t>((tapeBytes(type) + 7) / 8, 1) * 8;
  // All runs that fit the reserve lay it out alike, since the alias scopes of
  // fields must not meet at one address.
  Value count =
      restoreValue(records, cast<TapeWriteOp>(record.writer()).getSize(), b);
  Value size =
      arith::MaxSIOp::create(b, count, emitInteger(b, reserve / bytes));
  auto arena = ArenaNewOp::create(b);
  arena->setAttr(reserveAttrName, b.getI64IntegerAttr(reserve / bytes * bytes));
  Value tape = TapeNewOp::create(b, arena, size, b.getTypeArrayAttr(types));
  Operation *copy = slice.emit(b, count, tape, size, [&](Value value) {
    return restoreValue(records, value, b);
  });
  remarkOnFusion(copy, "rerun in part before its reverse, so what it carries "
                       "is taped for one run at a time");

  b.setInsertionPointAfter(read);
  auto again =
      TapeReadOp::create(b, types, tape, read.getIndex(), size, IntegerAttr());
  for (auto [field, value] : llvm::zip(slice.fields, again.getResults()))
    record.restore(field).replaceAllUsesWith(value);
  b.setInsertionPointAfter(reverse);
  ArenaFreeOp::create(b, arena);
}

bool autodiff::rerunRecurrences(const SweepPair &sweeps) {
  if (isOnDevice(sweeps.forward))
    return false;
  Records records = sweeps.records();
  int64_t reserve = reserveOf(sweeps.reverse);
  bool changed = false;
  for (auto &[block, record] : records) {
    auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
    auto write = dyn_cast<TapeWriteOp>(record.writer());
    if (!loop || !write || write.getSize() != loop.getUpperBound() ||
        !runsOften(sweeps, loop) ||
        constantSize(loop.getUpperBound()) < shortLoop)
      continue;
    // The runs of parallel iterations could not share their storage.
    if (isInParallelLoop(loop->getParentOp()))
      continue;
    Slice slice(loop, sweeps.symbols);
    for (Value field : llvm::make_first_range(record.fields()))
      slice.tryToAdd(field);
    if (slice.fields.empty())
      continue;
    rerun(records, record, slice, reserve);
    changed = true;
  }
  if (!changed)
    return false;
  for (auto &[block, record] : records)
    record.commit();
  for (Operation *function : {sweeps.forward, sweeps.reverse})
    pinMultiplyAdds(function, sweeps.symbols);
  return true;
}
