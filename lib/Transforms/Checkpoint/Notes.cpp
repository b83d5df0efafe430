#include "Notes.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Blas/Blas.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "Runtime.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// The operands of the runtime's `note`.
enum NoteOperand : uint8_t { Tracker, IsShadow, Address, Size, Stride, Count };

struct Noter {
  void pieces(Value address, Value size, Value stride, Value count) const {
    callTracker(b, "note",
                {tracker, emitInteger(b, isShadow), startOf(b, address), size,
                 stride, count});
  }
  void range(Value address, Value size) const {
    pieces(address, castInteger(b, size, b.getI64Type()), emitInteger(b, 0),
           emitInteger(b, 1));
  }
  void element(Value memory, ValueRange indices, Type type) const;
  void memref(Value memory) const;

  Emitter &b;
  Value tracker;
  bool isShadow;
};
} // namespace

static Type inMemory(Type type) {
  if (auto rows = dyn_cast<VectorType>(type); rows && rows.getRank() > 1)
    return LLVM::LLVMArrayType::get(
        inMemory(VectorType::Builder(rows).dropDim(0)), rows.getDimSize(0));
  return isa<MemRefType>(type) ? storageType(type) : type;
}

static Value elementBytes(Emitter &b, Value memref) {
  return emitInteger(b, strideOf(inMemory(getElementTypeOrSelf(memref))));
}

static Value addressOf(Emitter &b, Value memory, ValueRange indices) {
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  if (!isa<MemRefType>(memory.getType()))
    return memory.getType() == pointer
               ? memory
               : LLVM::AddrSpaceCastOp::create(b, pointer, memory);
  auto wide = [&](Value index) {
    return castInteger(b, index, b.getI64Type());
  };
  auto layout = memref::ExtractStridedMetadataOp::create(b, memory);
  Value offset = wide(layout.getOffset());
  for (auto [index, stride] : llvm::zip(indices, layout.getStrides()))
    offset = arith::AddIOp::create(
        b, offset, arith::MulIOp::create(b, wide(index), wide(stride)));
  Value base = wide(memref::ExtractAlignedPointerAsIndexOp::create(b, memory));
  return offsetPointer(
      b, LLVM::IntToPtrOp::create(b, pointer, base),
      arith::MulIOp::create(b, offset, elementBytes(b, memory)));
}

Value autodiff::startOf(Emitter &b, Value memory) {
  return addressOf(b, memory, {});
}

Value autodiff::allocatedBytes(ForwardSweep &sweep, const Behavior &allocation,
                               Value memory) {
  auto type = dyn_cast<MemRefType>(memory.getType());
  Value bytes =
      type ? elementBytes(sweep, memory) : emitInteger(sweep, allocation.unit);
  SmallVector<Value> factors;
  for (int64_t dim : llvm::seq(type ? type.getRank() : 0))
    factors.push_back(sweep.createOrFold<memref::DimOp>(memory, dim));
  for (Value factor : {allocation.size, allocation.count})
    if (factor)
      factors.push_back(sweep.primal(factor));
  for (Value factor : factors)
    bytes = sweep.createOrFold<arith::MulIOp>(
        castInteger(sweep, factor, sweep.getI64Type()), bytes);
  return bytes;
}

void Noter::element(Value memory, ValueRange indices, Type type) const {
  range(addressOf(b, memory, indices), emitInteger(b, sizeOf(inMemory(type))));
}

void Noter::memref(Value memory) const {
  emitElementLoop(b, memory, [&](ValueRange indices) {
    element(memory, indices, getElementTypeOrSelf(memory));
  });
}

static void noteWholeMemRefs(const Behavior &write, const Noter &noter,
                             ForwardSweep &sweep) {
  for (const FloatArray &array : write.arrays)
    if (array.isWritten)
      noter.memref(sweep.primal(array.address));
  for (Value integers : write.written)
    noter.memref(sweep.primal(integers));
}

void autodiff::notePrimalWrites(Operation *op, ForwardSweep &sweep,
                                Value tracker) {
  const Behavior &write = sweep.behavior(op);
  Noter noter{sweep, tracker, /*isShadow=*/false};
  bool isArrays = write.kind == Behavior::Kind::Arrays;
  if (isArrays && !write.address && !isa<CallOpInterface>(op))
    return noteWholeMemRefs(write, noter, sweep);
  if (isArrays && !write.address)
    return forEachBlasOutput(op, sweep,
                             [&](auto... parts) { noter.pieces(parts...); });
  Value address = sweep.primal(write.address);
  if ((isArrays || write.kind == Behavior::Kind::Store) && write.isExact)
    noter.element(address, sweep.primals(write.indices), write.value.getType());
  else if (write.size)
    noter.range(address, sweep.primal(write.size));
  else
    noter.memref(address);
}

void autodiff::noteShadowWrites(Operation *op, Operation *emitted,
                                ForwardSweep &sweep, Value tracker) {
  Value primal = sweep.primal(sweep.behavior(op).address);
  emitted->walk([&](Operation *write) {
    Emitter b(write->getLoc(), write);
    Noter noter{b, tracker, /*isShadow=*/true};
    if (auto store = dyn_cast<ShadowStoreOp>(write))
      noter.element(store.getShadow(), store.getIndices(),
                    store.getValue().getType());
    else if (isa<LLVM::MemmoveOp, LLVM::MemsetOp>(write) &&
             write->getOperand(0) != primal)
      noter.range(write->getOperand(0), write->getOperand(2));
    else if (isa<memref::CopyOp>(write) && write->getOperand(1) != primal)
      noter.memref(write->getOperand(1));
  });
}

//===----------------------------------------------------------------------===//
// Notes for whole loops
//===----------------------------------------------------------------------===//

namespace {
/// How the values of a loop from 0 in steps of 1 depend on its index.
class Progression {
public:
  enum Degree : uint8_t { Constant, Linear, Other };

  explicit Progression(scf::ForOp loop) : loop(loop) {}

  Degree degreeOf(Value value, unsigned depth = 0);

  /// Emits `value`, which is not `Other`, as it is in one iteration.
  Value emitAt(Emitter &b, Value value, int64_t index);

private:
  Value emit(Emitter &b, Value value, IRMapping &mapping);

  scf::ForOp loop;
  DenseMap<Value, Degree> degrees;
};
} // namespace

/// Sums and products wrap like addresses only if they have 64 bits.
static bool isLinearIn(Operation *op, unsigned operand) {
  auto isWide = [](Type type) { return sizeOf(type) == 8; };
  if (!isWide(op->getOperand(operand).getType()) ||
      !llvm::all_of(op->getResultTypes(), isWide))
    return false;
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::IndexCastOp,
             LLVM::AddOp, LLVM::SubOp, LLVM::MulOp, LLVM::GEPOp>(op) ||
         (operand == 0 && isa<arith::ShLIOp, LLVM::ShlOp>(op));
}

Progression::Degree Progression::degreeOf(Value value, unsigned depth) {
  constexpr unsigned maxDepth = 32;
  if (loop.isDefinedOutsideOfLoop(value))
    return Constant;
  if (value == loop.getInductionVar())
    return Linear;
  Operation *op = value.getDefiningOp();
  if (!op || !isSafeToSpeculate(op) || depth == maxDepth)
    return Other;
  if (auto known = degrees.find(value); known != degrees.end())
    return known->second;
  unsigned varying = 0;
  for (OpOperand &operand : op->getOpOperands()) {
    Degree degree = degreeOf(operand.get(), depth + 1);
    if (degree == Other ||
        (degree == Linear && !isLinearIn(op, operand.getOperandNumber())))
      return degrees[value] = Other;
    varying += degree == Linear;
  }
  if (varying > 1 && isa<arith::MulIOp, LLVM::MulOp>(op))
    return degrees[value] = Other;
  return degrees[value] = varying == 0 ? Constant : Linear;
}

Value Progression::emit(Emitter &b, Value value, IRMapping &mapping) {
  if (loop.isDefinedOutsideOfLoop(value) || mapping.contains(value))
    return mapping.lookupOrDefault(value);
  for (Value operand : value.getDefiningOp()->getOperands())
    emit(b, operand, mapping);
  Operation *copy = b.clone(*value.getDefiningOp(), mapping);
  // The loop need not reach this iteration.
  if (auto offset = dyn_cast<LLVM::GEPOp>(copy))
    offset.setNoWrapFlags(LLVM::GEPNoWrapFlags::none);
  return mapping.lookup(value);
}

Value Progression::emitAt(Emitter &b, Value value, int64_t index) {
  IRMapping mapping;
  Value variable = loop.getInductionVar();
  mapping.map(variable,
              castInteger(b, emitInteger(b, index), variable.getType()));
  return emit(b, value, mapping);
}

static bool isNote(Operation *op) {
  StringRef name = calleeNameOf(op);
  return name.consume_front(trackerPrefix) && name == "note";
}

/// Whether `loop` surely makes all its iterations. Otherwise the addresses of
/// the rest need not be valid.
static bool runsToItsEnd(scf::ForOp loop, SymbolTableCollection &symbols) {
  WalkResult walk = loop.walk([&](Operation *op) {
    if (isNote(op) || isa<LLVM::NoAliasScopeDeclOp>(op))
      return WalkResult::advance();
    Behavior behavior = describe(op, symbols);
    return WalkResult(failure(isa<CallOpInterface>(op)
                                  ? !behavior.isPure()
                                  : behavior.kind == Behavior::Kind::Inactive));
  });
  return !walk.wasInterrupted() &&
         matchPattern(loop.getLowerBound(), m_Zero()) &&
         matchPattern(loop.getStep(), m_One());
}

/// Makes `note` stand for all iterations of the loop around it, if it can.
static void hoist(Operation *note, SymbolTableCollection &symbols) {
  SmallVector<Value> conditions;
  Operation *inner = note;
  for (; auto branch = dyn_cast<scf::IfOp>(inner->getParentOp());
       inner = branch) {
    if (inner->getBlock() != branch.thenBlock())
      return;
    conditions.push_back(branch.getCondition());
  }
  auto loop = dyn_cast<scf::ForOp>(inner->getParentOp());
  if (!loop || !matchPattern(note->getOperand(Count), m_One()))
    return;
  Progression values(loop);
  auto isConstant = [&](Value value) {
    return values.degreeOf(value) == Progression::Constant;
  };
  Value address = note->getOperand(Address);
  if (values.degreeOf(address) == Progression::Other ||
      !isConstant(note->getOperand(Size)) ||
      !llvm::all_of(conditions, isConstant) || !runsToItsEnd(loop, symbols))
    return;

  Emitter b(note->getLoc(), loop);
  Type word = b.getI64Type();
  Value count = castInteger(b, loop.getUpperBound(), word, /*isSigned=*/true);
  // The test of the count comes last: without an iteration, all may be poison.
  conditions.push_back(arith::CmpIOp::create(b, arith::CmpIPredicate::sgt,
                                             count, emitInteger(b, 0)));
  for (Value condition : conditions)
    count = arith::SelectOp::create(b, values.emitAt(b, condition, 0), count,
                                    emitInteger(b, 0));
  Value first = values.emitAt(b, address, 0);
  Value second =
      LLVM::PtrToIntOp::create(b, word, values.emitAt(b, address, 1));
  Value stride = arith::SubIOp::create(
      b, second, LLVM::PtrToIntOp::create(b, word, first));
  // In a loop of one iteration, the second address may be poison too.
  stride = LLVM::FreezeOp::create(b, stride);
  callTracker(b, "note",
              {note->getOperand(Tracker),
               values.emitAt(b, note->getOperand(IsShadow), 0), first,
               values.emitAt(b, note->getOperand(Size), 0), stride, count});
  note->erase();
}

static SmallVector<Operation *> notesOf(Operation *function) {
  SmallVector<Operation *> notes;
  function->walk([&](Operation *op) {
    if (isNote(op))
      notes.push_back(op);
  });
  return notes;
}

void autodiff::finishNotes(Operation *function,
                           SymbolTableCollection &symbols) {
  for (Operation *note : notesOf(function))
    hoist(note, symbols);
  for (Operation *note : notesOf(function)) {
    Emitter b(note->getLoc(), note);
    auto branch = scf::IfOp::create(b, isNonNull(b, note->getOperand(Tracker)));
    note->moveBefore(branch.thenYield());
  }
}
