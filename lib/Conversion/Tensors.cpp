// Keeps tensors in memory that a tape or a handle can point to.

#include "Lowering.h"

#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

Type autodiff::boxedType(Type type) {
  if (!isPlainTensor(type))
    return type;
  auto tensor = cast<RankedTensorType>(type);
  return MemRefType::get(tensor.getShape(), tensor.getElementType());
}

/// The mark keeps a later deallocation pass from freeing it too.
static void markManual(Operation *op) {
  op->setAttr(bufferization::BufferizationDialect::kManualDeallocation,
              UnitAttr::get(op->getContext()));
}

Value autodiff::box(Emitter &b, Value value) {
  if (!isPlainTensor(value.getType()))
    return value;
  Value copy = emitBlank(b, cast<MemRefType>(boxedType(value.getType())),
                         emitDynamicSizes(b, value));
  markManual(copy.getDefiningOp());
  emitTensorStore(b, value, copy);
  return copy;
}

Value autodiff::unbox(Emitter &b, Value boxed, Type type) {
  if (!isPlainTensor(type))
    return boxed;
  Value tensor = emitSnapshot(b, emitTensorView(b, boxed, type));
  markManual(memref::DeallocOp::create(b, boxed));
  return tensor;
}

/// The arena of the tape that `writer` writes; null if that does not show.
static Value arenaOf(Operation *writer) {
  if (auto pack = dyn_cast<PackOp>(writer))
    return pack.getArena();
  Value tape = cast<TapeWriteOp>(writer).getTape();
  while (auto slice = tape.getDefiningOp<TapeSliceOp>())
    tape = slice.getTape();
  auto made = tape.getDefiningOp<TapeNewOp>();
  return made ? made.getArena() : Value();
}

static void boxFields(Operation *writer) {
  Emitter b(writer->getLoc(), writer);
  for (OpOperand &field : writer->getOpOperands()) {
    if (!isPlainTensor(field.get().getType()) || !arenaOf(writer))
      continue;
    field.set(box(b, field.get()));
    DeferFreeOp::create(b, arenaOf(writer), field.get(), "free");
  }
}

static void viewFields(Operation *reader) {
  Emitter b(reader->getLoc(), reader->getNextNode());
  for (Value field : reader->getResults()) {
    Type type = field.getType();
    if (!isPlainTensor(type))
      continue;
    field.setType(boxedType(type));
    Value view = emitTensorView(b, field, type);
    field.replaceAllUsesExcept(view, view.getDefiningOp());
  }
}

static void retypeFields(Operation *op) {
  SmallVector<Type> fields;
  for (Type type :
       op->getAttrOfType<ArrayAttr>("fields").getAsValueRange<TypeAttr>())
    fields.push_back(boxedType(type));
  op->setAttr("fields", Builder(op->getContext()).getTypeArrayAttr(fields));
}

void autodiff::boxSavedTensors(FunctionOpInterface function) {
  replacePoisonTensors(function);
  function->walk([](Operation *op) {
    if (isa<PackOp, TapeWriteOp>(op))
      boxFields(op);
    else if (isa<UnpackOp, TapeReadOp>(op))
      viewFields(op);
    else if (isa<TapeNewOp, TapeSliceOp>(op))
      retypeFields(op);
  });
}
