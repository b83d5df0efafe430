#include "EnzymeMLIR/Support/Shaped.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::autodiff;

bool autodiff::isPlainTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getEncoding())
    return false;
  Type element = tensor.getElementType();
  auto vector = dyn_cast<VectorType>(element);
  return vector ? !vector.isScalable()
                : element.isIntOrIndexOrFloat() || isa<ComplexType>(element);
}

bool autodiff::isOnPlainTensors(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  llvm::erase_if(types, [](Type type) { return !isa<TensorType>(type); });
  return !types.empty() && llvm::all_of(types, isPlainTensor);
}

static Value viewedBy(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    memref = view.getViewSource();
  return memref;
}

bool autodiff::hasIndependentIterations(Operation *operation) {
  auto op = cast<linalg::LinalgOp>(operation);
  auto overlaps = [&](OpOperand &output, OpOperand &other) {
    if (&output == &other || !isa<MemRefType>(other.get().getType()) ||
        viewedBy(output.get()) != viewedBy(other.get()))
      return false;
    AffineMap map = op.getMatchingIndexingMap(&output);
    return output.get() != other.get() || op.getNumReductionLoops() != 0 ||
           !map.isPermutation() || map != op.getMatchingIndexingMap(&other);
  };
  for (OpOperand &output : op.getDpsInitsMutable())
    for (OpOperand &other : op->getOpOperands())
      if (overlaps(output, other))
        return false;
  return llvm::all_of(*op.getBlock(), [](Operation &inner) {
    return isMemoryEffectFree(&inner);
  });
}

Value autodiff::emitSize(Emitter &b, Value shaped, int64_t dimension) {
  return linalg::createOrFoldDimOp(b, b.getLoc(), shaped, dimension);
}

SmallVector<Value> autodiff::emitDynamicSizes(Emitter &b, Value shaped) {
  auto type = cast<ShapedType>(shaped.getType());
  SmallVector<Value> sizes;
  for (int64_t dimension : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dimension))
      sizes.push_back(emitSize(b, shaped, dimension));
  return sizes;
}

Value autodiff::emitBlank(Emitter &b, ShapedType type,
                          ValueRange dynamicSizes) {
  if (isa<TensorType>(type))
    return tensor::EmptyOp::create(b, type, dynamicSizes);
  return memref::AllocOp::create(
      b, MemRefType::get(type.getShape(), type.getElementType()), dynamicSizes);
}

Value autodiff::emitBlankLike(Emitter &b, Value shaped, Type element) {
  auto type = cast<ShapedType>(shaped.getType());
  return emitBlank(b, element ? type.cloneWith(std::nullopt, element) : type,
                   emitDynamicSizes(b, shaped));
}

void autodiff::emitRelease(Emitter &b, Value shaped) {
  if (isa<MemRefType>(shaped.getType()))
    memref::DeallocOp::create(b, shaped);
}

static Value writtenBy(Operation *op, Value destination) {
  return op->getNumResults() == 0 ? destination : op->getResult(0);
}

Value autodiff::emitZeroed(Emitter &b, Value destination) {
  Value zero = emitZero(b, getElementTypeOrSelf(destination));
  return writtenBy(linalg::FillOp::create(b, zero, destination), destination);
}

Value autodiff::emitAdded(Emitter &b, Value addend, Value destination) {
  auto type = cast<ShapedType>(destination.getType());
  SmallVector<AffineMap> maps(2, b.getMultiDimIdentityMap(type.getRank()));
  SmallVector<utils::IteratorType> loops(type.getRank(),
                                         utils::IteratorType::parallel);
  auto add = [](OpBuilder &builder, Location loc, ValueRange elements) {
    Emitter body(loc, builder);
    linalg::YieldOp::create(body, emitSum(body, elements[1], elements[0]));
  };
  SmallVector<Type> results(isa<TensorType>(type) ? 1 : 0, type);
  return writtenBy(linalg::GenericOp::create(b, results, addend, destination,
                                             maps, loops, add),
                   destination);
}

Value autodiff::emitSnapshot(Emitter &b, Value shaped) {
  if (auto tensor = dyn_cast<RankedTensorType>(shaped.getType()))
    return bufferization::AllocTensorOp::create(b, tensor, ValueRange(),
                                                shaped);
  Value copy = emitBlankLike(b, shaped);
  linalg::CopyOp::create(b, shaped, copy);
  return copy;
}

Value autodiff::emitTensorView(Emitter &b, Value memref, Type tensor) {
  if (!tensor)
    tensor = memref::getTensorTypeFromMemRefType(memref.getType());
  return bufferization::ToTensorOp::create(b, tensor, memref,
                                           /*restrict=*/true);
}

void autodiff::emitTensorStore(Emitter &b, Value tensor, Value memref) {
  bufferization::MaterializeInDestinationOp::create(
      b, TypeRange(), tensor, memref, /*restrict=*/false, /*writable=*/true);
}

Value autodiff::emitSameShape(Emitter &b, Value first, Value second) {
  Value all;
  for (auto [x, y] : llvm::zip_equal(emitDynamicSizes(b, first),
                                     emitDynamicSizes(b, second))) {
    Value same = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x, y);
    all = all ? b.createOrFold<arith::AndIOp>(all, same) : same;
  }
  return all;
}

Value autodiff::emitAllFinite(Emitter &b, Value tensor) {
  auto test = [](OpBuilder &builder, Location loc, ValueRange elements) {
    Emitter body(loc, builder);
    Value isFinite = math::IsFiniteOp::create(body, elements[0]);
    linalg::YieldOp::create(
        body, arith::AndIOp::create(body, isFinite, elements[1]).getResult());
  };
  Value all = tensor::FromElementsOp::create(
      b, RankedTensorType::get({}, b.getI1Type()), emitBool(b, true));
  auto dimensions =
      llvm::to_vector(llvm::seq(cast<ShapedType>(tensor.getType()).getRank()));
  all = linalg::ReduceOp::create(b, tensor, all, dimensions, test).getResult(0);
  return tensor::ExtractOp::create(b, all, ValueRange());
}

void autodiff::replacePoisonTensors(Operation *root) {
  root->walk([](ub::PoisonOp poison) {
    if (!isPlainTensor(poison.getType()))
      return;
    auto type = cast<ShapedType>(poison.getType());
    Emitter b(poison.getLoc(), poison);
    SmallVector<Value> sizes(type.getNumDynamicDims());
    for (Value &size : sizes)
      size = arith::ConstantIndexOp::create(b, 0);
    poison.replaceAllUsesWith(emitBlank(b, type, sizes));
    poison.erase();
  });
}
