#include "LinearForm.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool isLinear(const Behavior &behavior) {
  bool isSum = behavior.kind == Behavior::Kind::Offset
                   ? behavior.isExact
                   : behavior.kind == Behavior::Kind::IntegerMath &&
                         !behavior.terms.empty();
  return isSum && isSmall(behavior.offset) &&
         llvm::all_of(behavior.terms, [](ScaledIndex term) {
           return isSmall(term.scale) && sizeOf(term.index.getType()) == 8;
         });
}

static int64_t multiplyAdd(uint64_t x, uint64_t y, uint64_t z) {
  return static_cast<int64_t>(x * y + z);
}

LinearForm::LinearForm(const Program &program, Value value,
                       const Truths &truths) {
  expand(program, value, truths, 1, 0);
}

void LinearForm::addTerm(Value value, int64_t scale) {
  int64_t &factor = factors[value];
  factor = multiplyAdd(1, scale, factor);
  if (factor == 0)
    factors.erase(value);
}

void LinearForm::expand(const Program &program, Value value,
                        const Truths &truths, int64_t scale, unsigned depth) {
  Operation *op = value.getDefiningOp();
  if (!op || !isSmall(scale) || depth == 8)
    return addTerm(value, scale);
  std::optional<int64_t> known = getConstantIntValue(value);
  if (known && isSmall(*known)) {
    constant += *known * scale;
    return;
  }
  auto choice = dyn_cast<SelectLikeOpInterface>(op);
  if (choice && truths.contains(choice.getCondition()))
    return expand(program,
                  truths.lookup(choice.getCondition()) ? choice.getTrueValue()
                                                       : choice.getFalseValue(),
                  truths, scale, depth + 1);
  const Behavior &behavior = program.behavior(op);
  if (!isLinear(behavior))
    return addTerm(value, scale);
  constant += behavior.offset * scale;
  if (behavior.address)
    expand(program, behavior.address, truths, scale, depth + 1);
  for (ScaledIndex term : behavior.terms)
    expand(program, term.index, truths, term.scale * scale, depth + 1);
}

void LinearForm::add(const LinearForm &other, int64_t scale) {
  constant = multiplyAdd(other.constant, scale, constant);
  for (auto [value, factor] : other.factors)
    addTerm(value, multiplyAdd(factor, scale, 0));
}

std::optional<int64_t> LinearForm::distanceFrom(const LinearForm &other) const {
  if (factors != other.factors)
    return std::nullopt;
  return multiplyAdd(other.constant, -1, constant);
}
