// The reverse sweep often needs only the sizes of a tensor, to make a zero. The
// forward sweep then saves those in its place.

#include "Plan.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::autodiff;

static void saveSizes(Value tensor, Value restored, Record &record) {
  DenseMap<int64_t, Value> sizes;
  for (Operation *user : llvm::make_early_inc_range(restored.getUsers())) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    std::optional<int64_t> index = dim ? dim.getConstantIndex() : std::nullopt;
    if (!index)
      continue;
    OpBuilder b(record.writer());
    Value &size = sizes[*index];
    if (!size)
      size = tensor::DimOp::create(b, dim.getLoc(), tensor, *index);
    dim.replaceAllUsesWith(record.restore(size));
    dim.erase();
  }
}

void autodiff::saveSizesOfTensors(const SweepPair &sweeps) {
  for (auto &[block, record] : sweeps.records()) {
    auto tensors = llvm::filter_to_vector(record.fields(), [](auto field) {
      return isa<TensorType>(field.first.getType());
    });
    for (auto [tensor, restored] : tensors)
      saveSizes(tensor, restored, record);
    if (!tensors.empty())
      record.commit();
  }
}
