// An integer's shadow lies at a *gap* from it: that of the object which it
// addresses, or zero if it is a plain number. Most ops hand a gap on, since
// aligning a shadow by itself would move it further, or less, than its primal.

#include "Addresses.h"

#include "../Analysis/Distances.h"
#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// A mask without this bit takes an offset or a tag out of an address, or
/// clears it. A mask with it keeps the address.
static constexpr unsigned addressBit = 40;

static Value gapOf(ForwardSweep &sweep, Value value) {
  if (!sweep.needsShadow(value))
    return emitZero(sweep, value.getType());
  return arith::SubIOp::create(sweep, sweep.shadow(value), sweep.primal(value));
}

static Value areEqual(Emitter &b, Value first, Value second) {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, first, second);
}

/// What is left of the `gap` of an address that is masked with `mask`.
static Value maskGap(ForwardSweep &sweep, Value gap, Value mask) {
  Type type = mask.getType();
  TypedAttr bit = sweep.getIntegerAttr(getElementTypeOrSelf(type),
                                       int64_t(1) << addressBit);
  if (auto vector = dyn_cast<VectorType>(type))
    bit = DenseElementsAttr::get(vector, ArrayRef<Attribute>(bit));
  Value constant = arith::ConstantOp::create(sweep, bit);
  Value kept = sweep.createOrFold<arith::AndIOp>(sweep.primal(mask), constant);
  return sweep.createOrFold<arith::SelectOp>(areEqual(sweep, kept, constant),
                                             gap, emitZero(sweep, type));
}

/// The places by which `op` shifts right; zero if that is no constant.
static uint64_t rightShiftOf(Operation *op) {
  APInt places;
  bool isShift =
      isa<arith::ShRSIOp, arith::ShRUIOp, LLVM::AShrOp, LLVM::LShrOp>(op) &&
      matchPattern(op->getOperand(1), m_ConstantInt(&places));
  return isShift ? places.getLimitedValue() : 0;
}

template <BitOp K>
static bool isBitOp(Operation *op, const Sweep &sweep) {
  return findRule(op, sweep.derivation().symbols) ==
         ruleInstance<BitOpRule<K>>();
}

/// Whether `op` mixes addresses so that later ops can part them again.
static bool isReversible(Operation *op, const Sweep &sweep) {
  // The shift left that this undoes is a Move, which is repeated as well.
  if (sweep.behavior(op).terms.size() == 2 || rightShiftOf(op) == 16)
    return true;
  return isBitOp<BitOp::Xor>(op, sweep) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           APInt bits;
           return matchPattern(operand, m_ConstantInt(&bits))
                      ? bits.isAllOnes()
                      : sweep.types().carriesPointer(operand);
         });
}

/// The gap of the result of `op`, whose operand `base` has a shadow.
static Value gapOfResult(Operation *op, Value base, ForwardSweep &sweep) {
  Value gap = gapOf(sweep, base);
  if (op->getNumOperands() != 2)
    return gap;
  Value other = op->getOperand(op->getOperand(0) == base ? 1 : 0);
  if (other.getType() != base.getType())
    return gap;
  Value otherGap = gapOf(sweep, other);
  if (isBitOp<BitOp::Or>(op, sweep))
    return sweep.createOrFold<arith::AddIOp>(gap, otherGap);
  if (isBitOp<BitOp::And>(op, sweep))
    return sweep.createOrFold<arith::AddIOp>(maskGap(sweep, gap, other),
                                             maskGap(sweep, otherGap, base));
  // Only a tag or a sign is left.
  if (rightShiftOf(op) > addressBit)
    return emitZero(sweep, gap.getType());
  // A minimum or a maximum may yield the other operand.
  if (!sweep.types().carriesPointer(other))
    return gap;
  return sweep.createOrFold<arith::SelectOp>(
      areEqual(sweep, sweep.primal(op->getResult(0)), sweep.primal(other)),
      otherGap, gap);
}

LogicalResult autodiff::shadowIntegerMath(Operation *op, ForwardSweep &sweep) {
  Value result = op->getResult(0);
  if (!sweep.needsShadow(result))
    return success();
  auto base = llvm::find_if(
      op->getOperands(), [&](Value value) { return sweep.needsShadow(value); });
  if (base == op->operand_end())
    return sweep.program().error(op) << lostPointerMessage;
  if ((*base).getType() != result.getType() || isReversible(op, sweep)) {
    SmallVector<Value> shadows = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return sweep.shadow(value); });
    sweep.setShadow(result, sweep.repeat(op, shadows));
    return success();
  }
  sweep.setShadow(result, arith::AddIOp::create(sweep, sweep.primal(result),
                                                gapOfResult(op, *base, sweep)));
  return success();
}

/// LLVM's code generator takes a sum for a place in the object of one of its
/// terms, and then reorders accesses. It cannot see through this minimum, which
/// changes no valid address.
static Value hideTerms(Emitter &b, Value address) {
  return arith::MinUIOp::create(b, address, emitInteger(b, -2));
}

/// Whether `value` is a sum of which several terms have shadows.
static bool addsAddresses(Value value, const Sweep &sweep, unsigned depth) {
  return depth > 0 && anyOrigin(value, sweep.program(), [&](Value origin) {
           Operation *op = origin.getDefiningOp();
           if (!op || sweep.behavior(op).kind != Behavior::Kind::IntegerMath)
             return false;
           SmallVector<ScaledIndex> bases = llvm::filter_to_vector(
               sweep.behavior(op).terms,
               [&](ScaledIndex term) { return sweep.needsShadow(term.index); });
           return bases.size() > 1 ||
                  (bases.size() == 1 &&
                   addsAddresses(bases[0].index, sweep, depth - 1));
         });
}

void autodiff::hideSumOfAddresses(Operation *op, ForwardSweep &sweep) {
  constexpr unsigned maxTerms = 6;
  auto cast = dyn_cast<LLVM::IntToPtrOp>(op);
  if (!cast || !cast.getArg().getType().isInteger(64) ||
      !addsAddresses(cast.getArg(), sweep, maxTerms))
    return;
  OpBuilder::InsertionGuard guard(sweep);
  for (Value pointer : {sweep.primal(cast), sweep.shadow(cast)}) {
    Operation *copy = pointer.getDefiningOp();
    sweep.setInsertionPoint(copy);
    copy->setOperand(0, hideTerms(sweep, copy->getOperand(0)));
  }
}

Value autodiff::followDistances(Operation *op, Value shadow,
                                ForwardSweep &sweep) {
  for (ScaledIndex term : sweep.behavior(op).terms) {
    if (!isa<LLVM::LLVMPointerType>(shadow.getType()) ||
        !term.index.getType().isInteger(64) || !sweep.needsShadow(term.index) ||
        !findDistances(sweep.program(), sweep.pointsTo()).contains(term.index))
      continue;
    // The gap is in bytes, however the distance has been scaled since.
    Value bits = LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(), shadow);
    Value moved = arith::AddIOp::create(sweep, bits, gapOf(sweep, term.index));
    shadow = LLVM::IntToPtrOp::create(sweep, shadow.getType(),
                                      hideTerms(sweep, moved));
  }
  return shadow;
}
