#include "EnzymeMLIR/Support/Vectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

using vector::CombiningKind;

ArrayRef<int64_t> autodiff::shapeOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getShape() : ArrayRef<int64_t>();
}

Dimensions autodiff::dimensionsFrom(int64_t first, int64_t end) {
  return llvm::to_vector<4>(llvm::seq(first, end));
}

Type autodiff::withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

bool autodiff::hasScalableVectors(Operation *op) {
  auto isScalable = [](Type type) {
    auto vector = dyn_cast<VectorType>(type);
    return vector && vector.isScalable();
  };
  return llvm::any_of(op->getOperandTypes(), isScalable) ||
         llvm::any_of(op->getResultTypes(), isScalable);
}

Value autodiff::reshape(Emitter &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (!isa<VectorType>(value.getType()))
    return b.createOrFold<vector::BroadcastOp>(type, value);
  if (isa<VectorType>(type))
    return b.createOrFold<vector::ShapeCastOp>(type, value);
  return b.createOrFold<vector::ExtractOp>(
      value, Dimensions(shapeOf(value.getType()).size(), 0));
}

Value autodiff::flattenLanes(Emitter &b, Value value) {
  return reshape(
      b, value,
      VectorType::get(ShapedType::getNumElements(shapeOf(value.getType())),
                      getElementTypeOrSelf(value)));
}

static Value transpose(Emitter &b, Value value, ArrayRef<int64_t> order) {
  return isIdentityPermutation(order)
             ? value
             : b.createOrFold<vector::TransposeOp>(value, order);
}

/// The positions of `dimensions`, from that of the least on.
static Dimensions ascendingOrder(ArrayRef<int64_t> dimensions) {
  Dimensions order = dimensionsFrom(0, llvm::size(dimensions));
  llvm::sort(order, [&](int64_t x, int64_t y) {
    return dimensions[x] < dimensions[y];
  });
  return order;
}

Value autodiff::spread(Emitter &b, Value value, ArrayRef<int64_t> dimensions,
                       ArrayRef<int64_t> shape) {
  Type element = getElementTypeOrSelf(value);
  Type own = element;
  if (!dimensions.empty()) {
    SmallVector<int64_t> padded(shape.size(), 1);
    for (int64_t dimension : dimensions)
      padded[dimension] = shape[dimension];
    own = VectorType::get(padded, element);
    value = transpose(b, value, ascendingOrder(dimensions));
  }
  return b.createOrFold<vector::BroadcastOp>(VectorType::get(shape, element),
                                             reshape(b, value, own));
}

Value autodiff::reduce(Emitter &b, CombiningKind kind, Value value,
                       ArrayRef<int64_t> kept) {
  Type element = getElementTypeOrSelf(value);
  ArrayRef<int64_t> shape = shapeOf(value.getType());
  if (shape.empty())
    return reshape(b, value, element);
  if (kept.empty())
    return vector::ReductionOp::create(b, kind, flattenLanes(b, value),
                                       isa<FloatType>(element)
                                           ? arith::FastMathFlags::reassoc
                                           : arith::FastMathFlags::none);
  SmallVector<bool> isReduced;
  SmallVector<int64_t> left;
  for (auto [dimension, size] : llvm::enumerate(shape)) {
    isReduced.push_back(!llvm::is_contained(kept, int64_t(dimension)));
    if (!isReduced.back())
      left.push_back(size);
  }
  if (left.size() != shape.size())
    value = vector::MultiDimReductionOp::create(
        b, value, emitNeutral(b, kind, VectorType::get(left, element)),
        isReduced, kind);
  return transpose(b, value, invertPermutationVector(ascendingOrder(kept)));
}

static APInt neutralInteger(CombiningKind kind, unsigned width) {
  switch (kind) {
  case CombiningKind::MUL:
    return {width, 1};
  case CombiningKind::AND:
  case CombiningKind::MINUI:
    return APInt::getAllOnes(width);
  case CombiningKind::MINSI:
    return APInt::getSignedMaxValue(width);
  case CombiningKind::MAXSI:
    return APInt::getSignedMinValue(width);
  default:
    return APInt::getZero(width);
  }
}

static double neutralFloat(CombiningKind kind) {
  switch (kind) {
  case CombiningKind::ADD:
    return -0.0;
  case CombiningKind::MUL:
    return 1;
  case CombiningKind::MAXIMUMF:
    return -std::numeric_limits<double>::infinity();
  case CombiningKind::MINIMUMF:
    return std::numeric_limits<double>::infinity();
  default:
    return std::numeric_limits<double>::quiet_NaN();
  }
}

Value autodiff::emitNeutral(Emitter &b, CombiningKind kind, Type type) {
  Type element = getElementTypeOrSelf(type);
  if (isa<FloatType>(element))
    return emitFloat(b, type, neutralFloat(kind));
  unsigned width = element.isIndex() ? IndexType::kInternalStorageBitWidth
                                     : element.getIntOrFloatBitWidth();
  Value scalar = arith::ConstantOp::create(
      b, b.getIntegerAttr(element, neutralInteger(kind, width)));
  return reshape(b, scalar, type);
}

Value autodiff::convertLanes(Emitter &b, Value value, Type element) {
  Type from = getElementTypeOrSelf(value);
  Type type = withElement(value.getType(), element);
  if (from == element)
    return value;
  if (!isa<FloatType>(element))
    return arith::ExtSIOp::create(b, type, value);
  if (!isa<FloatType>(from))
    return arith::SIToFPOp::create(b, type, value);
  if (from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  // No op converts between f16 and bf16.
  if (from.getIntOrFloatBitWidth() == element.getIntOrFloatBitWidth())
    value = convertLanes(b, value, b.getF32Type());
  return arith::TruncFOp::create(b, type, value);
}

static Factor factorOf(Value value, AffineMap map) {
  Factor factor{value, {}};
  for (unsigned result : llvm::seq(map.getNumResults()))
    factor.dimensions.push_back(map.getDimPosition(result));
  return factor;
}

Contraction::Contraction(Operation *op) {
  if (auto outer = dyn_cast<vector::OuterProductOp>(op)) {
    int64_t rank = outer.getResultVectorType().getRank();
    lhs = {outer.getLhs(), {0}};
    rhs = {outer.getRhs(), dimensionsFrom(1, rank)};
    start = {outer.getAcc(), dimensionsFrom(0, rank)};
    llvm::append_range(shape, outer.getResultVectorType().getShape());
    kind = outer.getKind();
    return;
  }
  auto contract = cast<vector::ContractionOp>(op);
  SmallVector<AffineMap> maps(contract.getIndexingMapsArray());
  lhs = factorOf(contract.getLhs(), maps[0]);
  rhs = factorOf(contract.getRhs(), maps[1]);
  start = factorOf(contract.getAcc(), maps[2]);
  shape.assign(maps[0].getNumDims(), 1);
  for (const Factor *factor : {&lhs, &rhs})
    for (auto [dimension, size] :
         llvm::zip(factor->dimensions, shapeOf(factor->value.getType())))
      shape[dimension] = size;
  kind = contract.getKind();
}

Value Contraction::multiply(Emitter &b, const Factor &x,
                            const Factor &y) const {
  Value left = spread(b, x.value, x.dimensions, shape);
  Value right = spread(b, y.value, y.dimensions, shape);
  if (isa<FloatType>(getElementTypeOrSelf(left)))
    return arith::MulFOp::create(b, left, right,
                                 arith::FastMathFlags::contract);
  return arith::MulIOp::create(b, left, right);
}

bool Contraction::sharesAll(const Factor &x, const Factor &y,
                            ArrayRef<int64_t> kept) const {
  return llvm::all_of(llvm::seq<int64_t>(shape.size()), [&](int64_t dimension) {
    return llvm::count(x.dimensions, dimension) +
               llvm::count(y.dimensions, dimension) +
               llvm::count(kept, dimension) >=
           2;
  });
}
