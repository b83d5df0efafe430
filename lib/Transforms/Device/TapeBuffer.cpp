// See Note [Tape buffers].

#include "TapeBuffer.h"

#include "../../Conversion/Device.h"
#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8;

/// A thread keeps up to this many words on its stack.
static constexpr double maxStackWords = 1024;

/// No thread gets so many. Counts saturate here, so their products cannot wrap.
static constexpr int64_t tooManySlots = int64_t(1) << 31;

static SmallVector<Type> fieldsOf(Operation *op) {
  if (auto pack = dyn_cast<PackOp>(op))
    return llvm::to_vector(pack.getValues().getTypes());
  return llvm::to_vector(
      op->getAttrOfType<ArrayAttr>("fields").getAsValueRange<TypeAttr>());
}

static int64_t countSlots(TypeRange fields, int64_t bytes = tapeSlotBytes) {
  int64_t slots = 0;
  for (Type field : fields)
    slots += llvm::divideCeilSigned(sizeOf(storageType(field)), bytes);
  return slots;
}

std::optional<RequestTapes> RequestTapes::find(FunctionOpInterface request,
                                               SymbolTableCollection &symbols) {
  RequestTapes tapes;
  tapes.functions.insert(request);
  // The list grows as calls are found.
  for (size_t next = 0; next < tapes.functions.size(); ++next) {
    tapes.functions[next]->walk([&](Operation *op) {
      if (isa<TapeNewOp, PackOp>(op))
        tapes.starts.push_back(op);
      Operation *callee = findCallee(op, symbols);
      if (!isa<func::CallOp>(op) || !callee ||
          !callee->hasAttr(derivativeOfAttrName))
        return;
      tapes.functions.insert(callee);
      tapes.calls.push_back(op);
    });
  }
  for (Operation *start : tapes.starts)
    for (Type field : fieldsOf(start))
      if (!storageType(field))
        return std::nullopt;
  return tapes;
}

int64_t RequestTapes::slotsOf(Operation *start) {
  return countSlots(fieldsOf(start));
}

SmallVector<Operation *> RequestTapes::nestOf(Operation *start) {
  SmallVector<Operation *> nest;
  Region *scope = start->getOperand(0).getParentRegion();
  for (Operation *op = start; op->getParentRegion() != scope;)
    nest.push_back(op = op->getParentOp());
  return nest;
}

bool RequestTapes::startsInCallee() const {
  return llvm::any_of(starts, [&](Operation *start) {
    return !functions.front()->isAncestor(start);
  });
}

bool RequestTapes::fitStack() const {
  double total = 0;
  for (Operation *start : starts) {
    auto slots = static_cast<double>(countSlots(fieldsOf(start), word));
    if (auto tape = dyn_cast<TapeNewOp>(start))
      for (Value size : tape.getSizes())
        slots *= static_cast<double>(boundOfSize(size, start));
    for (Operation *op : nestOf(start))
      slots *= static_cast<double>(boundOfRuns(op));
    total += slots;
  }
  return !startsInCallee() && total <= maxStackWords;
}

namespace {
/// Lowers the tape ops of one function.
class BufferedTapes {
public:
  BufferedTapes(FunctionOpInterface function, StringRef advice);

  /// For the function of the request.
  void open(Value buffer, Value bytes);

  void lower(TapeNewOp op);
  void lower(TapeSliceOp op);
  void lower(TapeWriteOp op);
  void lower(TapeReadOp op);
  void lower(PackOp op);
  void lower(UnpackOp op);
  void releaseAtEnd(ArenaNewOp arena);

  Emitter b;
  /// The address of two words: that of the next free slot, and how many are
  /// left.
  Value cursor;

private:
  Value slotsOf(ValueRange sizes, TypeRange fields);
  Value advance(Value address, Value slots);
  Value take(Operation *start, ValueRange sizes);
  void write(Value record, ValueRange values);
  void read(Value record, ValueRange results);
  void copySlots(Value record, Value variable, int64_t count, bool isWrite);
  void replace(Value tape, Value address) {
    tape.replaceAllUsesWith(castHandle(b, address, tape.getType()));
  }

  StringRef advice;
  Type pointer;
  /// The number of this thread, and the bytes from one slot to the next.
  Value thread, stride;
};
} // namespace

BufferedTapes::BufferedTapes(FunctionOpInterface function, StringRef advice)
    : b(Emitter::atBlockBegin(function.getLoc(), &function.front())),
      advice(advice), pointer(b.getType<LLVM::LLVMPointerType>()) {
  ThreadPlace place = emitPlaceInGrid(b);
  thread = place.index;
  stride = arith::MulIOp::create(b, place.count, emitInteger(b, tapeSlotBytes));
}

void BufferedTapes::open(Value buffer, Value bytes) {
  Value start = alignUp(b, buffer, tapeSlotBytes);
  Value gap = arith::SubIOp::create(
      b, LLVM::PtrToIntOp::create(b, b.getI64Type(), start),
      LLVM::PtrToIntOp::create(b, b.getI64Type(), buffer));
  Value usable = arith::MaxSIOp::create(b, arith::SubIOp::create(b, bytes, gap),
                                        emitInteger(b, 0));
  Value slots =
      arith::MinUIOp::create(b, arith::DivUIOp::create(b, usable, stride),
                             emitInteger(b, tooManySlots - 1));
  Value own = arith::MulIOp::create(b, thread, emitInteger(b, tapeSlotBytes));
  cursor = allocateOnStack(b, 2 * word, word);
  LLVM::StoreOp::create(b, offsetPointer(b, start, own), cursor);
  LLVM::StoreOp::create(b, slots, offsetPointer(b, cursor, word));
}

Value BufferedTapes::slotsOf(ValueRange sizes, TypeRange fields) {
  Value slots = emitInteger(b, countSlots(fields));
  Value zero = emitInteger(b, 0), limit = emitInteger(b, tooManySlots);
  for (Value size : sizes) {
    size = b.createOrFold<arith::MinSIOp>(
        b.createOrFold<arith::MaxSIOp>(size, zero), limit);
    slots = b.createOrFold<arith::MinSIOp>(
        b.createOrFold<arith::MulIOp>(size, slots), limit);
  }
  return slots;
}

Value BufferedTapes::advance(Value address, Value slots) {
  return LLVM::GEPOp::create(
      b, pointer, b.getI8Type(), address,
      ValueRange(b.createOrFold<arith::MulIOp>(stride, slots)));
}

Value BufferedTapes::take(Operation *start, ValueRange sizes) {
  SmallVector<Type> fields = fieldsOf(start);
  Value slots = slotsOf(sizes, fields), count = offsetPointer(b, cursor, word);
  Value left = LLVM::LoadOp::create(b, b.getI64Type(), count);
  stopUnless(b,
             arith::CmpIOp::create(b, arith::CmpIPredicate::ule, slots, left),
             "the tape buffer is too small for this code, which saves " +
                 Twine(countSlots(fields) * tapeSlotBytes) +
                 " bytes each time that a thread runs it; " + advice);
  LLVM::StoreOp::create(b, arith::SubIOp::create(b, left, slots), count);
  Value first = LLVM::LoadOp::create(b, pointer, cursor);
  LLVM::StoreOp::create(b, advance(first, slots), cursor);
  return first;
}

void BufferedTapes::copySlots(Value record, Value variable, int64_t count,
                              bool isWrite) {
  for (int64_t slot : llvm::seq(count)) {
    Value from = advance(record, emitInteger(b, slot));
    Value to = offsetPointer(b, variable, slot * tapeSlotBytes);
    if (isWrite)
      std::swap(from, to);
    LLVM::StoreOp::create(
        b, LLVM::LoadOp::create(b, b.getI32Type(), from, tapeSlotBytes), to,
        tapeSlotBytes);
  }
}

/// A wide field passes through a variable, which LLVM takes apart.
void BufferedTapes::write(Value record, ValueRange values) {
  for (Value value : values) {
    int64_t count = countSlots(value.getType());
    Value place =
        count == 1 ? record : allocateOnStack(b, count * tapeSlotBytes, word);
    LLVM::StoreOp::create(b, toStorage(b, value), place, tapeSlotBytes);
    if (count != 1)
      copySlots(record, place, count, /*isWrite=*/true);
    record = advance(record, emitInteger(b, count));
  }
}

void BufferedTapes::read(Value record, ValueRange results) {
  for (Value result : results) {
    Type type = result.getType();
    int64_t count = countSlots(type);
    Value place =
        count == 1 ? record : allocateOnStack(b, count * tapeSlotBytes, word);
    if (count != 1)
      copySlots(record, place, count, /*isWrite=*/false);
    Value stored =
        LLVM::LoadOp::create(b, storageType(type), place, tapeSlotBytes);
    result.replaceAllUsesWith(fromStorage(b, stored, type));
    record = advance(record, emitInteger(b, count));
  }
}

void BufferedTapes::lower(TapeNewOp op) {
  replace(op, take(op, op.getSizes()));
}

void BufferedTapes::lower(TapeSliceOp op) {
  Value slots = arith::MulIOp::create(b, op.getIndex(),
                                      slotsOf(op.getSizes(), fieldsOf(op)));
  replace(op, advance(castHandle(b, op.getTape()), slots));
}

void BufferedTapes::lower(TapeWriteOp op) {
  Value slots = arith::MulIOp::create(b, op.getIndex(),
                                      slotsOf({}, op.getValues().getTypes()));
  write(advance(castHandle(b, op.getTape()), slots), op.getValues());
}

void BufferedTapes::lower(TapeReadOp op) {
  Value slots = arith::MulIOp::create(b, op.getIndex(),
                                      slotsOf({}, op.getValues().getTypes()));
  read(advance(castHandle(b, op.getTape()), slots), op.getValues());
}

void BufferedTapes::lower(PackOp op) {
  Value record = take(op, {});
  write(record, op.getValues());
  replace(op, record);
}

void BufferedTapes::lower(UnpackOp op) {
  read(castHandle(b, op.getTape()), op.getValues());
}

/// An inner arena ends before the one around it takes more.
void BufferedTapes::releaseAtEnd(ArenaNewOp arena) {
  b.setInsertionPoint(arena);
  auto both = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               {pointer, b.getI64Type()});
  Value before = LLVM::LoadOp::create(b, both, cursor);
  for (Operation *user : arena->getUsers()) {
    b.setInsertionPoint(user);
    if (isa<ArenaFreeOp>(user))
      LLVM::StoreOp::create(b, before, cursor);
  }
}

static Value addParameter(FunctionOpInterface function, Type type) {
  unsigned position = function.getNumArguments();
  (void)function.insertArgument(position, type, {}, function.getLoc());
  return function.getArgument(position);
}

static void lowerAll(FunctionOpInterface function, BufferedTapes &buffered) {
  function->walk([&](Operation *op) {
    buffered.b.setLoc(op->getLoc());
    buffered.b.setInsertionPoint(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](ArenaNewOp arena) { buffered.releaseAtEnd(arena); })
        .Case<TapeNewOp, TapeSliceOp, TapeWriteOp, TapeReadOp, PackOp,
              UnpackOp>([&](auto typed) {
          buffered.lower(typed);
          op->erase();
        });
  });
}

void autodiff::moveToBuffer(const RequestTapes &tapes, StringRef advice) {
  for (Operation *op : tapes.functions) {
    auto function = cast<FunctionOpInterface>(op);
    BufferedTapes buffered(function, advice);
    Value last =
        addParameter(function, LLVM::LLVMPointerType::get(op->getContext()));
    if (op == tapes.functions.front())
      buffered.open(last, addParameter(function, buffered.b.getI64Type()));
    else
      buffered.cursor = last;
    for (Operation *call : tapes.calls)
      if (op->isAncestor(call))
        call->insertOperands(call->getNumOperands(), buffered.cursor);
    lowerAll(function, buffered);
  }
}
