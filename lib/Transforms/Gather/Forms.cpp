#include "Forms.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

using Kind = Assumption::Kind;

static constexpr unsigned maxDepth = 24;
static constexpr size_t maxTerms = 8;

/// 0 for a type that has no form.
static unsigned widthOf(Type type) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return pointer.getAddressSpace() == 0 ? 64 : 0;
  bool fits = type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64;
  return fits ? type.getIntOrFloatBitWidth() : 0;
}

static bool hasNoSignedWrap(Operation *op) {
  if (auto flags = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op))
    return flags.hasNoSignedWrap();
  auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  return flags && flags.hasNoSignedWrap();
}

static bool isCast(Operation *op) {
  return isa_and_nonnull<LLVM::SExtOp, LLVM::ZExtOp, LLVM::TruncOp,
                         arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op);
}

static bool isArithmetic(Operation *op) {
  return isa<LLVM::AddOp, LLVM::SubOp, LLVM::MulOp, LLVM::ShlOp, LLVM::OrOp,
             LLVM::XOrOp, arith::AddIOp, arith::SubIOp, arith::MulIOp>(op);
}

bool gather::isIndexMath(Operation *op) {
  return (isCast(op) || isArithmetic(op) ||
          isa<LLVM::GEPOp, LLVM::ICmpOp, LLVM::SelectOp, LLVM::SMinOp,
              LLVM::SMaxOp, arith::CmpIOp, arith::SelectOp>(op) ||
          op->hasTrait<OpTrait::ConstantLike>()) &&
         widthOf(op->getResult(0).getType()) != 0;
}

bool gather::isRemainder(Operation *op) {
  return isa<LLVM::SRemOp, LLVM::URemOp>(op);
}

void Forms::need(Needs &needs, Kind kind, Linear low, Linear high) {
  if (low.isConstant() && high.isConstant() && low.constant <= high.constant)
    return;
  // Each test is made once, however many addresses rest on it.
  const Assumption *same = llvm::find_if(assumptions, [&](auto &other) {
    Linear x = other.low.minus(low), y = other.high.minus(high);
    return other.kind == kind && x.isConstant() && y.isConstant() &&
           x.constant == 0 && y.constant == 0;
  });
  needs.insert(same - assumptions.begin());
  if (same == assumptions.end())
    assumptions.push_back({kind, std::move(low), std::move(high)});
}

std::optional<Form> Forms::of(Value value) {
  if (widthOf(value.getType()) == 0)
    return std::nullopt;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Maybe form = depth < maxDepth ? compute(value) : std::nullopt;
  if (form && (!isWithin(form->sum.stride, maxStride) ||
               form->sum.terms.size() > maxTerms))
    form.reset();
  if (form && widthOf(value.getType()) == 64)
    form->isExact = true;
  if (isInvariant(value) && (!form || !form->needs.empty()))
    form = Form{Linear::of(value), true, {}};
  return known[value] = form;
}

/// The form of `value` extended to 64 bits.
Forms::Maybe Forms::exact(Value value, bool isUnsigned) {
  Maybe form = of(value);
  if (!form || !value.getType().isInteger())
    return std::nullopt;
  if (!form->isExact && isInvariant(value))
    form = Form{Linear::of(value), true, {}};
  if (!form->isExact)
    needToFit(*form, widthOf(value.getType()), isUnsigned);
  else if (isUnsigned)
    need(form->needs, Kind::Range, Linear(), form->sum);
  return form;
}

/// Makes exact a form whose low `width` bits are right.
void Forms::needToFit(Form &form, unsigned width, bool isUnsigned) {
  int64_t most = llvm::maxIntN(width);
  form.sum.constant = llvm::SignExtend64(form.sum.constant, width);
  need(form.needs, Kind::Range, Linear::number(isUnsigned ? 0 : -most - 1),
       form.sum);
  need(form.needs, Kind::Range, form.sum, Linear::number(most));
  form.isExact = true;
}

Forms::Maybe Forms::compute(Value value) {
  if (value == loop.getInductionVar())
    return Form{{0, 1, {}}, true, {}};
  Operation *op = value.getDefiningOp();
  if (!op)
    return std::nullopt;
  if (isArithmetic(op))
    return ofArithmetic(op);
  if (isCast(op))
    return ofCast(op);
  if (isa<LLVM::AShrOp>(op))
    return ofShiftPair(op);
  if (isa<LLVM::GEPOp>(op))
    return ofAddress(op);
  return isInvariant(value) ? std::nullopt : ofEdge(cast<OpResult>(value));
}

Forms::Maybe Forms::ofArithmetic(Operation *op) {
  Maybe x = of(op->getOperand(0)), y = of(op->getOperand(1));
  if (!x || !y)
    return std::nullopt;
  const Linear &a = x->sum, &b = y->sum;
  bool keepsSign = hasNoSignedWrap(op);
  auto either = dyn_cast<LLVM::OrOp>(op);
  Linear result;
  if (isa<LLVM::AddOp, arith::AddIOp>(op)) {
    result = a.plus(b);
  } else if (either && either.getIsDisjoint()) {
    result = a.plus(b);
    keepsSign = true;
  } else if (isa<LLVM::SubOp, arith::SubIOp>(op)) {
    result = a.minus(b);
  } else if (isa<LLVM::MulOp, arith::MulIOp>(op) &&
             (a.isConstant() || b.isConstant())) {
    result = a.isConstant() ? b.times(a.constant) : a.times(b.constant);
  } else if (isa<LLVM::ShlOp>(op) && b.isConstant() && b.constant >= 0 &&
             b.constant < 24) {
    result = a.times(int64_t{1} << b.constant);
  } else if (isa<LLVM::XOrOp>(op) && b.isConstant() && b.constant == -1) {
    result = b.minus(a);
    keepsSign = true;
  } else {
    return std::nullopt;
  }
  x->needs.insert_range(y->needs);
  return Form{result, keepsSign && x->isExact && y->isExact, x->needs};
}

Forms::Maybe Forms::ofCast(Operation *op) {
  Value source = op->getOperand(0);
  if (isa<LLVM::TruncOp, arith::TruncIOp>(op)) {
    Maybe form = of(source);
    if (form)
      form->isExact &= hasNoSignedWrap(op);
    return form;
  }
  auto zeros = dyn_cast<LLVM::ZExtOp>(op);
  return exact(source,
               isa<arith::ExtUIOp>(op) || (zeros && !zeros.getNonNeg()));
}

/// LLVM extends the low bits of `x + c` as `((x << n) + (c << n)) >> n`, and
/// scales them by shifting back less.
Forms::Maybe Forms::ofShiftPair(Operation *op) {
  Value shifted = op->getOperand(0);
  Linear added;
  if (auto add = shifted.getDefiningOp<LLVM::AddOp>()) {
    shifted = add.getLhs();
    added = Linear::of(add.getRhs());
  }
  auto shift = shifted.getDefiningOp<LLVM::ShlOp>();
  if (!shift || !added.isConstant())
    return std::nullopt;
  int64_t width = widthOf(shift.getType());
  int64_t up = constantSize(shift.getRhs());
  int64_t scale = up - constantSize(op->getOperand(1));
  Maybe form = of(shift.getLhs());
  if (!form || up == 0 || up >= width || scale < 0 || scale > 16 ||
      llvm::countr_zero<uint64_t>(added.constant) < up)
    return std::nullopt;
  form->sum = form->sum.plus(added.constant >> up);
  needToFit(*form, width - up, /*isUnsigned=*/false);
  form->sum = form->sum.times(int64_t{1} << scale);
  return form;
}

Forms::Maybe Forms::ofAddress(Operation *op) {
  auto gep = cast<LLVM::GEPOp>(op);
  Maybe address = of(gep.getBase());
  Type type = gep.getElemType();
  if (!address || sizeOf(type) == 0)
    return std::nullopt;
  for (auto [position, index] : llvm::enumerate(gep.getIndices())) {
    auto fixed = dyn_cast<IntegerAttr>(index);
    Maybe steps = fixed ? Form{Linear::number(fixed.getInt()), true, {}}
                        : exact(cast<Value>(index));
    if (!steps)
      return std::nullopt;
    if (position != 0 && isa<LLVM::LLVMStructType>(type) && fixed) {
      Member member = memberAt(type, fixed.getInt());
      address->sum = address->sum.plus(member.offset);
      type = member.type;
      continue;
    }
    if (position != 0 && !isa<LLVM::LLVMArrayType>(type))
      return std::nullopt;
    if (position != 0)
      type = cast<LLVM::LLVMArrayType>(type).getElementType();
    address->sum = address->sum.plus(steps->sum, strideOf(type));
    address->needs.insert_range(steps->needs);
  }
  return address;
}

//===----------------------------------------------------------------------===//
// Guesses
//===----------------------------------------------------------------------===//

Forms::Maybe Forms::ofEdge(OpResult result) {
  Operation *op = result.getOwner();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return ofChoice(branch.getCondition(),
                    branch.thenYield().getOperand(result.getResultNumber()),
                    branch.elseYield().getOperand(result.getResultNumber()));
  if (isa<LLVM::SelectOp, arith::SelectOp>(op))
    return ofChoice(op->getOperand(0), op->getOperand(1), op->getOperand(2));
  if (isa<LLVM::SMinOp, LLVM::UMinOp, LLVM::SMaxOp, LLVM::UMaxOp>(op))
    return ofBound(op, isa<LLVM::SMinOp, LLVM::UMinOp>(op),
                   isa<LLVM::UMinOp, LLVM::UMaxOp>(op));
  if (isa<LLVM::USubSat>(op)) {
    Maybe larger = ofBound(op, /*isMinimum=*/false, /*isUnsigned=*/true);
    Maybe amount = of(op->getOperand(1));
    if (!larger || !amount || amount->sum.stride != 0)
      return std::nullopt;
    larger->sum = larger->sum.minus(amount->sum);
    return larger;
  }
  if (isa<LLVM::AbsOp>(op)) {
    Maybe form = exact(op->getOperand(0));
    if (form)
      need(form->needs, Kind::Edge, Linear(), form->sum);
    return form;
  }
  if (!isRemainder(op) && !isa<LLVM::AndOp>(op))
    return std::nullopt;
  Maybe modulus = exact(op->getOperand(1));
  if (modulus && isa<LLVM::AndOp>(op)) {
    modulus->sum = modulus->sum.plus(1);
    if (!modulus->sum.isConstant() ||
        !llvm::isPowerOf2_64(modulus->sum.constant))
      return std::nullopt;
  }
  return modulus ? ofRemainder(op->getOperand(0), *modulus) : std::nullopt;
}

/// A clamp leaves its operand that varies.
Forms::Maybe Forms::ofBound(Operation *op, bool isMinimum, bool isUnsigned) {
  Maybe x = exact(op->getOperand(0), isUnsigned);
  Maybe bound = exact(op->getOperand(1), isUnsigned);
  if (!x || !bound || (x->sum.stride == 0) == (bound->sum.stride == 0))
    return std::nullopt;
  if (x->sum.stride == 0)
    std::swap(x, bound);
  x->needs.insert_range(bound->needs);
  need(x->needs, Kind::Edge, isMinimum ? x->sum : bound->sum,
       isMinimum ? bound->sum : x->sum);
  return x;
}

/// Whether two amounts seem to differ only by a constant.
static bool isAbout(const Linear &x, const Linear &y) {
  auto source = [](Value value) {
    while (isCast(value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    return value;
  };
  return llvm::equal(x.terms, y.terms, [&](Linear::Term a, Linear::Term b) {
    return a.scale == b.scale && source(a.value) == source(b.value);
  });
}

/// `(j + 1) % n` is mostly `j + 1`, and `(j + n - 1) % n` mostly `j - 1`.
Forms::Maybe Forms::ofRemainder(Value dividend, const Form &modulus) {
  Maybe x = exact(dividend);
  const Linear &n = modulus.sum;
  if (!x || x->sum.stride == 0 || n.stride != 0)
    return std::nullopt;
  x->needs.insert_range(modulus.needs);
  // LLVM extends an integer with a mask.
  if (n.isConstant() && n.constant == int64_t{1} << 32) {
    // Of a negative number, a signed remainder is not the low half.
    need(x->needs, Kind::Range, Linear(), x->sum);
    needToFit(*x, 32, /*isUnsigned=*/true);
    return x;
  }
  Linear count = of(loop.getUpperBound()).value_or(Form()).sum;
  // A short period would leave most iterations outside the interior.
  int64_t span = count.isConstant() ? count.constant : maxStride;
  if (n.isConstant() && n.constant < span)
    return std::nullopt;
  Linear least = x->sum.at(x->sum.stride > 0 ? Linear() : count.plus(-1));
  bool isShifted = n.isConstant()
                       ? least.isConstant() && least.constant > n.constant / 2
                       : isAbout(least, n);
  if (!isShifted && !least.isConstant())
    return std::nullopt;
  if (isShifted)
    x->sum = x->sum.minus(n);
  need(x->needs, Kind::Edge, Linear(), x->sum);
  need(x->needs, Kind::Edge, x->sum, n.plus(-1));
  return x;
}

static bool isComparison(Operation *op) {
  return isa_and_nonnull<LLVM::ICmpOp, arith::CmpIOp>(op);
}

/// Takes the side that varies. If both do, as at a mirrored or periodic edge,
/// it takes the one that is more like what the condition compares.
Forms::Maybe Forms::ofChoice(Value condition, Value ifTrue, Value ifFalse) {
  if (isInvariant(condition))
    return std::nullopt;
  Linear compared;
  if (isComparison(condition.getDefiningOp()))
    for (Value operand : condition.getDefiningOp()->getOperands())
      if (Maybe form = of(operand); form && form->sum.stride != 0)
        compared = form->sum;
  auto unlikeness = [&](const Maybe &side) {
    Linear gap = side ? side->sum.minus(compared) : Linear();
    return std::tuple(!side, gap.stride != 0, gap.terms.size(),
                      llvm::AbsoluteValue(gap.constant));
  };
  Maybe sides[] = {of(ifFalse), of(ifTrue)};
  bool preferred = unlikeness(sides[1]) < unlikeness(sides[0]);
  for (bool truth : {preferred, !preferred}) {
    Maybe &side = sides[truth];
    if (!side || side->sum.stride == 0)
      continue;
    if (std::optional<Needs> needs = assume(condition, truth)) {
      side->needs.insert_range(*needs);
      return side;
    }
  }
  return std::nullopt;
}

std::optional<Needs> Forms::assumeComparison(Operation *op, bool truth) {
  using Predicate = LLVM::ICmpPredicate;
  auto predicate =
      isa<LLVM::ICmpOp>(op)
          ? cast<LLVM::ICmpOp>(op).getPredicate()
          : *LLVM::symbolizeICmpPredicate(arith::stringifyCmpIPredicate(
                cast<arith::CmpIOp>(op).getPredicate()));
  auto isAny = [&](std::initializer_list<Predicate> some) {
    return llvm::is_contained(some, predicate);
  };
  bool isUnsigned =
      isAny({Predicate::ult, Predicate::ule, Predicate::ugt, Predicate::uge});
  Maybe x = exact(op->getOperand(0), isUnsigned);
  Maybe y = exact(op->getOperand(1), isUnsigned);
  if (!x || !y)
    return std::nullopt;
  Needs needs = x->needs;
  needs.insert_range(y->needs);
  if (isAny({Predicate::eq, Predicate::ne})) {
    if (truth == (predicate == Predicate::eq) ||
        std::abs(x->sum.stride - y->sum.stride) != 1)
      return std::nullopt;
    need(needs, Kind::Differs, x->sum, y->sum);
    return needs;
  }
  if (isAny({Predicate::slt, Predicate::sle, Predicate::ult, Predicate::ule}) !=
      truth)
    std::swap(x, y);
  bool isStrict = isAny({Predicate::slt, Predicate::sgt, Predicate::ult,
                         Predicate::ugt}) == truth;
  need(needs, Kind::Edge, x->sum.plus(isStrict ? 1 : 0), y->sum);
  return needs;
}

std::optional<Needs> Forms::assumeBoth(Value first, Value second, bool truth) {
  std::optional<Needs> needs = assume(first, truth);
  std::optional<Needs> more = needs ? assume(second, truth) : std::nullopt;
  if (more)
    more->insert_range(*needs);
  return more;
}

std::optional<Needs> Forms::assume(Value condition, bool truth) {
  if (isInvariant(condition)) {
    // True extends to -1.
    Linear flag = Linear::of(condition);
    Needs needs;
    need(needs, Kind::Range, truth ? flag : Linear(),
         truth ? Linear::number(-1) : flag);
    return needs;
  }
  // Each step may branch, so it counts for more.
  llvm::SaveAndRestore deeper(depth, depth + 2);
  Operation *op = condition.getDefiningOp();
  if (!op || depth >= maxDepth)
    return std::nullopt;
  if (isComparison(op))
    return assumeComparison(op, truth);
  if (isa<LLVM::XOrOp, arith::XOrIOp>(op) &&
      matchPattern(op->getOperand(1), m_One()))
    return assume(op->getOperand(0), !truth);
  if (truth ? isa<LLVM::AndOp, arith::AndIOp>(op)
            : isa<LLVM::OrOp, arith::OrIOp>(op))
    return assumeBoth(op->getOperand(0), op->getOperand(1), truth);
  // `a && b` is `a ? b : false`, and `a || b` is `a ? true : b`.
  if (isa<LLVM::SelectOp, arith::SelectOp>(op) &&
      (truth ? matchPattern(op->getOperand(2), m_Zero())
             : matchPattern(op->getOperand(1), m_One())))
    return assumeBoth(op->getOperand(0), op->getOperand(truth ? 1 : 2), truth);
  return std::nullopt;
}
