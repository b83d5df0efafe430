// Lowers the ops that take the tape of a split request. See Note [Tape
// handles].

#include "Lowering.h"

#include "../Rules/Stop.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Support/TapeHandle.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8;

static void checkHandle(Emitter &b, Value handle, Messages &messages) {
  auto isMarked = [&]() -> Value {
    Value mark = LLVM::LoadOp::create(
        b, b.getI64Type(), offsetPointer(b, handle, TapeHeader::mark));
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, mark,
                                 emitInteger(b, liveTapeMark));
  };
  Value isLive = emitChoice(b, isNonNull(b, handle), b.getI1Type(), isMarked,
                            [&] { return emitBool(b, false); });
  emitIf(
      b, isLive, [] {},
      [&] {
        Value format = messages.addressOf(b, "%s\n");
        Messages::stop(
            b, format,
            messages.addressOf(b, startOfStop(b.getLoc()) + noTapeMessage));
      });
}

static void useTape(Emitter &b, Value handle, TapeCommand command,
                    int64_t signature, Value values, Messages &messages) {
  checkHandle(b, handle, messages);
  SmallVector<Value> operands{
      LLVM::LoadOp::create(b, handle.getType(),
                           offsetPointer(b, handle, TapeHeader::use)),
      handle, emitInteger(b, static_cast<int64_t>(command)),
      emitInteger(b, signature), values};
  auto type = LLVM::LLVMFunctionType::get(
      b.getType<LLVM::LLVMVoidType>(),
      llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  LLVM::CallOp::create(b, type, operands);
}

void autodiff::storePassed(Emitter &b, Value value, Value place) {
  LLVM::StoreOp::create(b, toStorage(b, box(b, value)), place, /*alignment=*/1);
}

Value autodiff::loadPassed(Emitter &b, Value place, Type type) {
  Type boxed = boxedType(type);
  Value stored =
      LLVM::LoadOp::create(b, storageType(boxed), place, /*alignment=*/1);
  return unbox(b, fromStorage(b, stored, boxed), type);
}

static void lowerSweep(Emitter &b, SweepOp op, Messages &messages) {
  ValueRange inputs = op.getInputs(), gradients = op.getGradients();
  auto count = static_cast<int64_t>(inputs.size() + gradients.size());
  Value values = allocateOnStack(b, count * word, word);
  int64_t next = 0;
  auto addPlace = [&](Value value) {
    Value place = allocateOnStack(
        b, sizeOf(storageType(boxedType(value.getType()))), word);
    LLVM::StoreOp::create(b, place, offsetPointer(b, values, word * next++));
    return place;
  };
  for (Value input : inputs)
    storePassed(b, input, addPlace(input));
  SmallVector<Value> places = llvm::map_to_vector(gradients, addPlace);
  int64_t signature = op.getSignature().value_or(signatureOfSweep(
      b.getFunctionType(inputs.getTypes(), gradients.getTypes())));
  useTape(b, op.getTape(),
          op.getKeep() ? TapeCommand::SweepAndKeep : TapeCommand::Sweep,
          signature, values, messages);
  for (auto [gradient, place] : llvm::zip(gradients, places))
    Value(gradient).replaceAllUsesWith(
        loadPassed(b, place, gradient.getType()));
}

bool autodiff::lowerHandleOp(Emitter &b, Operation *op, Messages &messages) {
  if (auto sweep = dyn_cast<SweepOp>(op)) {
    lowerSweep(b, sweep, messages);
    return true;
  }
  auto release = dyn_cast<ReleaseOp>(op);
  if (!release)
    return false;
  Value handle = release.getTape();
  emitIf(b, isNonNull(b, handle), [&] {
    useTape(b, handle, TapeCommand::Release, /*signature=*/0,
            emitZero(b, handle.getType()), messages);
  });
  return true;
}
