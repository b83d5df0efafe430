// Recognizes induction variables and their steps.

#include "Induction.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::autodiff;

unsigned autodiff::inductionWidth(Type type) {
  if (isa<IndexType, LLVM::LLVMPointerType>(type))
    return 64;
  bool fits = type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64;
  return fits ? type.getIntOrFloatBitWidth() : 0;
}

/// `sum + value * scale`, wrapping.
static int64_t addScaled(int64_t sum, int64_t value, int64_t scale) {
  return static_cast<int64_t>(static_cast<uint64_t>(sum) +
                              static_cast<uint64_t>(value) *
                                  static_cast<uint64_t>(scale));
}

Value IntegerBuilder::constant(int64_t value, unsigned width) {
  return arith::ConstantIntOp::create(*this, loc,
                                      llvm::SignExtend64(value, width), width);
}

Value IntegerBuilder::resize(Value value, unsigned width, bool isSigned) {
  Type type = getIntegerType(width);
  unsigned from = inductionWidth(value.getType());
  if (APInt known; matchPattern(value, m_ConstantInt(&known))) {
    known = known.sextOrTrunc(from);
    return constant((isSigned ? known.sext(64) : known.zext(64)).getSExtValue(),
                    width);
  }
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    return emit<LLVM::PtrToIntOp>(type, value);
  if (value.getType().isIndex())
    return emit<arith::IndexCastOp>(type, value);
  if (from == width)
    return value;
  if (from > width)
    return emit<arith::TruncIOp>(type, value);
  return isSigned ? emit<arith::ExtSIOp>(type, value)
                  : emit<arith::ExtUIOp>(type, value);
}

Value IntegerBuilder::isLess(Value value, Value other, bool isSigned) {
  return emit<arith::CmpIOp>(isSigned ? arith::CmpIPredicate::slt
                                      : arith::CmpIPredicate::ult,
                             value, other);
}

void Step::add(Value value, int64_t scale) {
  if (APInt known; matchPattern(value, m_ConstantInt(&known))) {
    known = known.sextOrTrunc(inductionWidth(value.getType()));
    constant = addScaled(constant, known.getSExtValue(), scale);
  } else {
    terms.push_back({value, scale});
  }
}

int64_t Step::granule() const {
  uint64_t divisor = llvm::AbsoluteValue(constant);
  for (const Term &term : terms)
    divisor = std::gcd(divisor, llvm::AbsoluteValue(term.scale));
  return divisor == 0 || divisor > INT32_MAX ? 1
                                             : static_cast<int64_t>(divisor);
}

Value Step::emit(IntegerBuilder &builder, unsigned width,
                 int64_t divisor) const {
  Value sum = builder.constant(constant / divisor, width);
  for (const Term &term : terms) {
    Value product = builder.emit<arith::MulIOp>(
        builder.resize(term.value, width),
        builder.constant(term.scale / divisor, width));
    sum = builder.emit<arith::AddIOp>(product, sum);
  }
  return sum;
}

/// Copies the no-wrap flags of an addition or subtraction to `step`.
static void readWrapFlags(Operation *op, Step &step) {
  if (auto flags = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op)) {
    step.noSignedWrap = flags.hasNoSignedWrap();
    step.noUnsignedWrap = flags.hasNoUnsignedWrap();
  } else if (auto flags =
                 dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op)) {
    step.noSignedWrap = flags.hasNoSignedWrap();
    step.noUnsignedWrap = flags.hasNoUnsignedWrap();
  } else {
    // An `or` of disjoint bits has no carry.
    step.noSignedWrap = step.noUnsignedWrap = true;
  }
}

std::optional<Increment> Inductions::matchSum(Operation *op, int64_t sign) {
  Value base = op->getOperand(0), amount = op->getOperand(1);
  if (sign > 0 && isInvariant(base))
    std::swap(base, amount);
  if (!isInvariant(amount))
    return std::nullopt;
  Step step;
  step.add(amount, sign);
  readWrapFlags(op, step);
  unsigned width = inductionWidth(base.getType());
  step.constant = llvm::SignExtend64(step.constant, width);
  // The flags describe the constant as written, which may be a large unsigned
  // number, or one that has no negation.
  if (step.constant != 0 && (step.constant < 0) != (sign < 0))
    step.noUnsignedWrap = false;
  if (step.constant == llvm::minIntN(width))
    step.noSignedWrap = step.noUnsignedWrap = false;
  return Increment{base, step};
}

std::optional<Increment> Inductions::matchAddress(Operation *op) {
  auto address = cast<LLVM::GEPOp>(op);
  DataLayout layout = DataLayout::closest(op);
  if (layout.getTypeSizeInBits(address.getType()) != 64)
    return std::nullopt;
  auto sizeOf = [&](Type type) {
    return static_cast<int64_t>(
        llvm::alignTo(layout.getTypeSize(type).getKnownMinValue(),
                      layout.getTypeABIAlignment(type)));
  };
  Step step;
  Type element = address.getElemType();
  if (layout.getTypeSize(element).isScalable())
    return std::nullopt;
  for (auto [position, index] : llvm::enumerate(address.getIndices())) {
    if (position != 0) {
      auto array = dyn_cast<LLVM::LLVMArrayType>(element);
      if (!array)
        return std::nullopt;
      element = array.getElementType();
    }
    auto value = dyn_cast<Value>(index);
    if (!value)
      step.constant = addScaled(
          step.constant, cast<IntegerAttr>(index).getInt(), sizeOf(element));
    else if (isInvariant(value) && inductionWidth(value.getType()) != 0)
      step.add(value, sizeOf(element));
    else
      return std::nullopt;
  }
  step.noSignedWrap = step.noUnsignedWrap = bitEnumContainsAll(
      address.getNoWrapFlags(), LLVM::GEPNoWrapFlags::inbounds);
  return Increment{address.getBase(), step};
}

/// Matches `invariant ? base + step : base`, which a guarded inner loop leaves.
std::optional<Increment> Inductions::matchChoice(Operation *op) {
  Value condition = op->getOperand(0);
  if (!isInvariant(condition))
    return std::nullopt;
  for (unsigned side : {1, 2}) {
    std::optional<Increment> increment = matchIncrement(op->getOperand(side));
    if (!increment || increment->base != op->getOperand(3 - side))
      continue;
    IntegerBuilder builder(loop);
    Step &step = increment->step;
    int64_t granule = step.granule();
    Value amount = step.emit(builder, 64, granule), zero = builder.constant(0);
    if (side == 2)
      std::swap(amount, zero);
    step.constant = 0;
    step.terms = {
        {builder.emit<arith::SelectOp>(condition, amount, zero), granule}};
    step.noUnsignedWrap &=
        isa<LLVM::LLVMPointerType>(increment->base.getType());
    return increment;
  }
  return std::nullopt;
}

std::optional<Increment> Inductions::matchIncrement(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || isInvariant(value) || inductionWidth(value.getType()) == 0)
    return std::nullopt;
  auto bitwiseOr = dyn_cast<LLVM::OrOp>(op);
  if (isa<LLVM::AddOp, arith::AddIOp>(op) ||
      (bitwiseOr && bitwiseOr.getIsDisjoint()))
    return matchSum(op, 1);
  if (isa<LLVM::SubOp, arith::SubIOp>(op))
    return matchSum(op, -1);
  if (isa<LLVM::GEPOp>(op))
    return matchAddress(op);
  if (isa<SelectLikeOpInterface>(op))
    return matchChoice(op);
  return std::nullopt;
}

/// For an argument of an "after" region, the value that it receives.
Value Inductions::lookThroughCondition(Value value) {
  auto whileLoop = dyn_cast<scf::WhileOp>(*loop);
  auto argument = dyn_cast<BlockArgument>(value);
  if (!whileLoop || !argument ||
      argument.getOwner() != whileLoop.getAfterBody())
    return value;
  return whileLoop.getConditionOp().getArgs()[argument.getArgNumber()];
}

/// Whether `op` keeps the low `width` bits of its operand.
static bool keepsLowBits(Operation *op, unsigned width) {
  return isa_and_nonnull<LLVM::SExtOp, LLVM::ZExtOp, LLVM::TruncOp,
                         arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
                         arith::IndexCastOp>(op) &&
         inductionWidth(op->getOperand(0).getType()) >= width;
}

std::optional<Step> Inductions::findStep(BlockArgument carried, Value next) {
  unsigned width = inductionWidth(carried.getType());
  if (width == 0)
    return std::nullopt;
  bool isPointer = isa<LLVM::LLVMPointerType>(carried.getType());
  Step total;
  total.noSignedWrap = total.noUnsignedWrap = true;
  for (unsigned length = 1;; ++length) {
    next = lookThroughCondition(next);
    if (next == carried)
      break;
    Increment link;
    if (Operation *op = next.getDefiningOp(); keepsLowBits(op, width))
      link.base = op->getOperand(0);
    else if (std::optional<Increment> increment = matchIncrement(next))
      link = *increment;
    else
      return std::nullopt;
    total.constant = addScaled(total.constant, link.step.constant, 1);
    llvm::append_range(total.terms, link.step.terms);
    // The sum of several integer steps may wrap even if no addition does.
    bool keepsFlags = isPointer || length == 1;
    total.noSignedWrap &= keepsFlags && link.step.noSignedWrap;
    total.noUnsignedWrap &= keepsFlags && link.step.noUnsignedWrap;
    next = link.base;
  }
  total.constant = llvm::SignExtend64(total.constant, width);
  return total;
}
