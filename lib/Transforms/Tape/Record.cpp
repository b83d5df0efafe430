#include "EnzymeMLIR/Transforms/Tape.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace mlir::autodiff;

static MutableOperandRange savedOperands(Operation *writer) {
  if (auto pack = dyn_cast<PackOp>(writer))
    return pack.getValuesMutable();
  return cast<TapeWriteOp>(writer).getValuesMutable();
}

bool autodiff::isFreeToRemake(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->getNumOperands() == 0 && op->getNumRegions() == 0 &&
         op->getNumResults() == 1 && isPure(op);
}

Record::Record(Operation *writer, Operation *reader)
    : writerOp(writer), readerOp(reader) {
  for (auto [value, result] :
       llvm::zip(OperandRange(savedOperands(writer)), reader->getResults())) {
    auto [field, isNew] = saved.insert({value, result});
    if (!isNew)
      result.replaceAllUsesWith(field->second);
  }
}

Value Record::restore(Value value) {
  Value &restored = saved[value];
  if (restored)
    return restored;
  OpBuilder b(readerOp);
  placeholders.push_back(UnrealizedConversionCastOp::create(
      b, value.getLoc(), value.getType(), ValueRange()));
  return restored = placeholders.back()->getResult(0);
}

void Record::dropUnused() {
  saved.remove_if([](const auto &field) { return field.second.use_empty(); });
}

void Record::commit() {
  auto values = llvm::to_vector(llvm::make_first_range(saved));
  savedOperands(writerOp).assign(values);
  SmallVector<Type> types(ValueRange(values).getTypes());

  OpBuilder b(readerOp);
  Operation *reader = b.create(
      readerOp->getLoc(), readerOp->getName().getIdentifier(),
      readerOp->getOperands(), types, readerOp->getAttrDictionary().getValue());
  for (auto [field, result] : llvm::zip(saved, reader->getResults())) {
    field.second.replaceAllUsesWith(result);
    field.second = result;
  }
  std::exchange(readerOp, reader)->erase();
  for (Operation *placeholder : std::exchange(placeholders, {}))
    placeholder->erase();

  if (auto write = dyn_cast<TapeWriteOp>(writerOp))
    if (auto tape = write.getTape().getDefiningOp<TapeNewOp>())
      tape.setFieldsAttr(b.getTypeArrayAttr(types));
}
