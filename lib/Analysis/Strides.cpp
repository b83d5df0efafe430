#include "Strides.h"

#include "../Conversion/Ranges.h"
#include "../Transforms/Structure/Polynomial.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "Variance.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The ops that one index is followed through.
static constexpr unsigned maxDepth = 10;

namespace {
/// From `begin` up to `end`: bytes of address space, or indices of a memref.
struct Span {
  Polynomial begin, end;
};
} // namespace

static bool isWide(Value value) {
  Type type = value.getType();
  return type.isIndex() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() >= 32);
}

static Polynomial expand(SymbolTableCollection &symbols, Value value,
                         unsigned depth = 0) {
  if (std::optional<int64_t> known = getConstantIntValue(value))
    return *known;
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxDepth)
    return Polynomial::atom(value);
  auto inner = [&](Value part) { return expand(symbols, part, depth + 1); };
  Behavior step = describe(op, symbols);
  if (step.kind == Kind::Offset && step.isExact &&
      isa<LLVM::LLVMPointerType>(step.address.getType())) {
    Polynomial sum = inner(step.address) + step.offset;
    for (ScaledIndex term : step.terms)
      sum = sum + inner(term.index) * term.scale;
    return sum;
  }
  if (!isWide(value) || !llvm::all_of(op->getOperands(), isWide))
    return Polynomial::atom(value);
  auto operand = [&](unsigned index) { return inner(op->getOperand(index)); };
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::IndexCastOp,
          arith::IndexCastUIOp, LLVM::SExtOp, LLVM::ZExtOp, LLVM::TruncOp>(op))
    return operand(0);
  auto either = dyn_cast<LLVM::OrOp>(op);
  if (isa<arith::AddIOp, LLVM::AddOp>(op) || (either && either.getIsDisjoint()))
    return operand(0) + operand(1);
  if (isa<arith::SubIOp, LLVM::SubOp>(op))
    return operand(0) - operand(1);
  if (isa<arith::MulIOp, LLVM::MulOp>(op))
    return operand(0) * operand(1);
  if (isa<arith::ShLIOp, LLVM::ShlOp>(op))
    if (int64_t bits = operand(1).constant().value_or(0); bits > 0 && bits < 16)
      return operand(0) * (int64_t(1) << bits);
  return Polynomial::atom(value);
}

/// The upper bound of `loop` wherever its body runs.
static Value findEnd(scf::ForOp loop) {
  Value end = loop.getUpperBound();
  if (!isZeroInteger(loop.getLowerBound()))
    return end;
  if (auto clamp = end.getDefiningOp<arith::MaxSIOp>();
      clamp && isZeroInteger(clamp.getRhs()))
    return clamp.getLhs();
  auto choice = end.getDefiningOp<SelectLikeOpInterface>();
  if (choice && isZeroInteger(choice.getFalseValue()))
    return choice.getTrueValue();
  return choice && isZeroInteger(choice.getTrueValue()) ? choice.getFalseValue()
                                                        : end;
}

namespace {
/// Raising gives `do i += step; while (i < n)` the trip count `(more ? distance
/// / max(step, 1) + 1 : 0) + 1`. With a step of zero, it would never end.
struct SourceCount {
  static std::optional<SourceCount> of(scf::ForOp loop);

  Value distance, step;
};
} // namespace

/// `x`, if `value` is `x + 1`; or else null.
static Value withoutOne(Value value) {
  auto sum = value.getDefiningOp<arith::AddIOp>();
  return sum && isOneInteger(sum.getRhs()) ? sum.getLhs() : Value();
}

std::optional<SourceCount> SourceCount::of(scf::ForOp loop) {
  Value value = loop.getUpperBound();
  if (Value rest = withoutOne(value))
    value = rest;
  if (auto choice = value.getDefiningOp<arith::SelectOp>();
      choice && isZeroInteger(choice.getFalseValue()))
    value = choice.getTrueValue();
  if (Value rest = withoutOne(value))
    value = rest;
  auto quotient = value.getDefiningOp<arith::DivUIOp>();
  auto guard =
      quotient ? quotient.getRhs().getDefiningOp<arith::MaxUIOp>() : nullptr;
  if (!guard || !isOneInteger(guard.getRhs()) ||
      !isZeroInteger(loop.getLowerBound()))
    return std::nullopt;
  return SourceCount{quotient.getLhs(), guard.getLhs()};
}

/// Nothing unless `divisor` is one term, which leaves no remainder.
static std::optional<Polynomial> divide(const Polynomial &dividend,
                                        const Polynomial &divisor) {
  if (divisor.terms().size() != 1)
    return std::nullopt;
  Polynomial quotient;
  for (const Polynomial::Term &term : dividend.terms()) {
    std::optional<Polynomial::Term> part = term.dividedBy(divisor.terms()[0]);
    if (!part)
      return std::nullopt;
    quotient = quotient + *part;
  }
  return quotient;
}

/// Widens `span` to all the iterations of `inner`, if it moves up evenly.
static LogicalResult widen(SymbolTableCollection &symbols, Span &span,
                           scf::ForOp inner) {
  Value counter = inner.getInductionVar();
  Polynomial rate = span.begin.factorOf(counter);
  Polynomial last = expand(symbols, findEnd(inner)) - 1;
  if (std::optional<SourceCount> count = SourceCount::of(inner)) {
    Polynomial step = expand(symbols, count->step);
    if (std::optional<Polynomial> unit = divide(rate, step)) {
      rate = *unit;
      last = expand(symbols, count->distance) + step;
    }
  }
  if (rate.constant().value_or(-1) < 0 ||
      !(span.end.factorOf(counter) == span.begin.factorOf(counter)))
    return failure();
  span = {span.begin.without(counter) +
              expand(symbols, inner.getLowerBound()) * rate,
          span.end.without(counter) + last * rate};
  return success();
}

/// What `access` covers along `side` in one iteration of `loop`.
static std::optional<Span> spanOf(SymbolTableCollection &symbols,
                                  scf::ForOp loop, Operation *access,
                                  size_t side) {
  Behavior behavior = describe(access, symbols);
  Polynomial begin =
      expand(symbols, behavior.indices.empty() ? behavior.address
                                               : behavior.indices[side]);
  Span span{begin,
            begin + (behavior.indices.empty() ? sizeOf(behavior.value.getType())
                                              : 1)};
  for (Operation *op = access->getParentOp(); op != loop;
       op = op->getParentOp())
    if (auto inner = dyn_cast<scf::ForOp>(op);
        inner && failed(widen(symbols, span, inner)))
      return std::nullopt;
  auto isSteady = [&](Value atom) {
    return atom == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(atom);
  };
  if (!llvm::all_of(span.begin.atoms(), isSteady) ||
      !llvm::all_of(span.end.atoms(), isSteady))
    return std::nullopt;
  return span;
}

static bool isNatural(const Polynomial &number) {
  auto isId = [](Value atom) {
    return atom.getDefiningOp() && LaunchQuery::of(atom.getDefiningOp());
  };
  return llvm::all_of(number.terms(), [&](const Polynomial::Term &term) {
    return term.factor > 0 && llvm::all_of(term.atoms, isId);
  });
}

/// Whether `stride` is `step`, which is not zero, times at least `length`.
static bool clears(const Polynomial &stride, const Polynomial &step,
                   const Polynomial &length) {
  // Without its constant factor, the step is still not zero.
  std::optional<Polynomial> row = divide(
      stride, step.terms().size() == 1
                  ? Polynomial(Polynomial::Term{1, step.terms()[0].atoms})
                  : step);
  return row && (isNatural(*row - length) || isNatural(*row * -1 - length));
}

/// Some numbers that are not zero in `loop`: its step, and the length of a row
/// where a branch has tested `column < length`.
static SmallVector<Polynomial> findSteps(SymbolTableCollection &symbols,
                                         scf::ForOp loop) {
  SmallVector<Polynomial> steps{1};
  if (std::optional<SourceCount> count = SourceCount::of(loop))
    steps.push_back(expand(symbols, count->step));
  for (auto [predicate, left, right] : Ranges(loop).facts)
    if (predicate == llvm::CmpInst::ICMP_ULT ||
        (predicate == llvm::CmpInst::ICMP_SLT &&
         isNatural(expand(symbols, left))))
      steps.push_back(expand(symbols, right));
  return steps;
}

static bool movesOn(SymbolTableCollection &symbols, scf::ForOp loop,
                    ArrayRef<Operation *> accesses, size_t side) {
  std::optional<Span> all;
  for (Operation *access : accesses) {
    std::optional<Span> own = spanOf(symbols, loop, access, side);
    if (!own)
      return false;
    all = all.value_or(*own);
    std::optional<int64_t> lower = (own->begin - all->begin).constant(),
                           higher = (own->end - all->end).constant();
    if (!lower || !higher)
      return false;
    all = {*lower < 0 ? own->begin : all->begin,
           *higher > 0 ? own->end : all->end};
  }
  Value counter = loop.getInductionVar();
  Polynomial stride = all->begin.factorOf(counter);
  Polynomial length = all->end - all->begin;
  if (llvm::is_contained(stride.atoms(), counter) ||
      llvm::is_contained(length.atoms(), counter))
    return false;
  return llvm::any_of(findSteps(symbols, loop), [&](const Polynomial &step) {
    return clears(stride, step, length);
  });
}

bool autodiff::keepToOwnElements(scf::ForOp loop,
                                 ArrayRef<Operation *> accesses,
                                 SymbolTableCollection &symbols) {
  Behavior first = describe(accesses.front(), symbols);
  auto isPlain = [&](Operation *op) {
    Behavior access = describe(op, symbols);
    if (!llvm::is_contained({Kind::Load, Kind::Store}, access.kind) ||
        access.address.getType() != first.address.getType())
      return false;
    auto memref = dyn_cast<MemRefType>(access.address.getType());
    return !memref ||
           (memref.getLayout().isIdentity() && memref.getRank() != 0 &&
            access.value.getType() == memref.getElementType() &&
            loop.isDefinedOutsideOfLoop(access.address));
  };
  auto sides = llvm::seq(std::max<size_t>(first.indices.size(), 1));
  return llvm::all_of(accesses, isPlain) &&
         llvm::any_of(sides, [&](size_t side) {
           return movesOn(symbols, loop, accesses, side);
         });
}
