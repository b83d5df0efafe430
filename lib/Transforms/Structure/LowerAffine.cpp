// Lowers the affine ops other than loops. Upstream expands a division into
// selects, from which no affine expression could be read back.

#include "Structure.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::affine;
using namespace mlir::autodiff;

/// The remainder that goes with `quotient`.
static Value emitRest(Emitter &b, Value x, Value quotient, Value divisor) {
  return b.createOrFold<arith::SubIOp>(
      x, b.createOrFold<arith::MulIOp>(quotient, divisor));
}

static Value emitExpr(Emitter &b, AffineExpr expr, ValueRange operands,
                      unsigned dims) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return arith::ConstantIndexOp::create(b, constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[dims + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value x = emitExpr(b, binary.getLHS(), operands, dims);
  Value y = emitExpr(b, binary.getRHS(), operands, dims);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return b.createOrFold<arith::AddIOp>(x, y);
  case AffineExprKind::Mul:
    return b.createOrFold<arith::MulIOp>(x, y,
                                         arith::IntegerOverflowFlags::nsw);
  case AffineExprKind::CeilDiv:
    return b.createOrFold<arith::CeilDivSIOp>(x, y);
  case AffineExprKind::FloorDiv:
    return b.createOrFold<arith::FloorDivSIOp>(x, y);
  default:
    return emitRest(b, x, b.createOrFold<arith::FloorDivSIOp>(x, y), y);
  }
}

static SmallVector<Value> emitMap(Emitter &b, AffineMap map,
                                  ValueRange operands) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
    return emitExpr(b, expr, operands, map.getNumDims());
  });
}

Value autodiff::emitExtreme(Emitter &b, AffineMap map, ValueRange operands,
                            bool isMin) {
  SmallVector<Value> values = emitMap(b, map, operands);
  Value extreme = values.front();
  for (Value value : llvm::drop_begin(values))
    extreme = isMin ? b.createOrFold<arith::MinSIOp>(extreme, value)
                    : b.createOrFold<arith::MaxSIOp>(extreme, value);
  return extreme;
}

static Value emitCondition(Emitter &b, AffineIfOp op) {
  IntegerSet set = op.getIntegerSet();
  Value zero = arith::ConstantIndexOp::create(b, 0), all = emitBool(b, true);
  for (auto [expr, isEq] : llvm::zip(set.getConstraints(), set.getEqFlags())) {
    Value holds = b.createOrFold<arith::CmpIOp>(
        isEq ? arith::CmpIPredicate::eq : arith::CmpIPredicate::sge,
        emitExpr(b, expr, op.getOperands(), set.getNumDims()), zero);
    all = b.createOrFold<arith::AndIOp>(holds, all);
  }
  return all;
}

static SmallVector<Value> lower(Emitter &b, AffineIfOp op) {
  auto branch = scf::IfOp::create(b, op.getResultTypes(), emitCondition(b, op));
  Origin{Origin::Kind::AffineIf, 0, op->getDiscardableAttrDictionary()}
      .attachTo(branch);
  for (auto [from, to] : llvm::zip(op->getRegions(), branch->getRegions())) {
    to.takeBody(from);
    for (Block &block : to) {
      Operation *yield = block.getTerminator();
      b.setInsertionPoint(yield);
      scf::YieldOp::create(b, yield->getOperands());
      yield->erase();
    }
  }
  return branch.getResults();
}

static SmallVector<Value> lower(Emitter &b, AffineDelinearizeIndexOp op) {
  SmallVector<Value> digits(op.getNumResults(), op.getLinearIndex());
  SmallVector<OpFoldResult> basis = op.getPaddedBasis();
  for (size_t place = digits.size(); place-- > 1;) {
    Value size = getValueOrCreateConstantIndexOp(b, b.getLoc(), basis[place]);
    Value &higher = digits[place - 1];
    higher = b.createOrFold<arith::FloorDivSIOp>(digits[place], size);
    digits[place] = emitRest(b, digits[place], higher, size);
  }
  return digits;
}

static SmallVector<Value> lower(Emitter &b, AffineLinearizeIndexOp op) {
  Value sum = arith::ConstantIndexOp::create(b, 0);
  if (op.getMultiIndex().empty())
    return {sum};
  for (auto [digit, size] :
       llvm::zip(op.getMultiIndex(), op.getPaddedBasis())) {
    if (size)
      sum = b.createOrFold<arith::MulIOp>(
          sum, getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
    sum = b.createOrFold<arith::AddIOp>(sum, digit);
  }
  return {sum};
}

/// The access that does what the affine one does, or null for any other op.
static Operation *lowerAccess(Emitter &b, Operation *op) {
  auto indices = [&](auto access) {
    return emitMap(b, access.getAffineMap(), access.getMapOperands());
  };
  return llvm::TypeSwitch<Operation *, Operation *>(op)
      .Case([&](AffineLoadOp load) {
        return memref::LoadOp::create(b, load.getMemRef(), indices(load));
      })
      .Case([&](AffineStoreOp store) {
        return memref::StoreOp::create(b, store.getValue(), store.getMemRef(),
                                       indices(store));
      })
      .Case([&](AffineVectorLoadOp load) {
        return vector::LoadOp::create(b, load.getVectorType(), load.getMemRef(),
                                      indices(load));
      })
      .Case([&](AffineVectorStoreOp store) {
        return vector::StoreOp::create(b, store.getValue(), store.getMemRef(),
                                       indices(store));
      })
      .Case([&](AffinePrefetchOp hint) {
        return memref::PrefetchOp::create(
            b, hint.getMemref(), indices(hint), hint.getIsWrite(),
            hint.getLocalityHint(), hint.getIsDataCache());
      })
      .Default(nullptr);
}

void autodiff::lowerAffineOp(Operation *op) {
  Emitter b(op->getLoc(), op);
  using Results = std::optional<SmallVector<Value>>;
  Results results =
      llvm::TypeSwitch<Operation *, Results>(op)
          .Case<AffineApplyOp, AffineMinOp, AffineMaxOp>([&](auto typed) {
            return SmallVector<Value>{emitExtreme(
                b, typed.getMap(), op->getOperands(), isa<AffineMinOp>(op))};
          })
          .Case<AffineIfOp, AffineDelinearizeIndexOp, AffineLinearizeIndexOp>(
              [&](auto typed) { return lower(b, typed); })
          .Default(std::nullopt);
  if (Operation *access = results ? nullptr : lowerAccess(b, op))
    results = SmallVector<Value>(access->getResults());
  if (!results)
    return;
  op->replaceAllUsesWith(*results);
  op->erase();
}
