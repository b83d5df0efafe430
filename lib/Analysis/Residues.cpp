#include "Residues.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

#include <numeric>

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// A part of a sum: `scale` times `value`, or any multiple of that.
struct Term {
  Value value;
  int64_t scale = 1;
  bool repeats = false;
};
using Sum = SmallVector<Term, 2>;

/// Solves for the integers that offsets in bytes are computed from.
class Solver {
public:
  explicit Solver(const Program &program);
  DenseMap<Value, Offsets> run();

private:
  SmallVector<Sum, 1> optionsOf(Value value) const;
  std::optional<Offsets> evaluate(const Sum &sum) const;
  bool grow(Value value, Offsets more);

  const Program &program;
  DenseMap<Value, SmallVector<Sum, 1>> flowsInto;
  DenseMap<Value, Offsets> residues;
};
} // namespace

Solver::Solver(const Program &program) : program(program) {
  for (Flow flow : program.flows())
    flowsInto[flow.to].push_back({{flow.from}});
}

static SmallVector<Sum, 1> optionsOfCounter(BlockArgument counter) {
  auto loop = dyn_cast<LoopLikeOpInterface>(counter.getOwner()->getParentOp());
  if (!loop || loop.getSingleInductionVar() != counter)
    return {};
  auto first = dyn_cast<Value>(*loop.getSingleLowerBound());
  auto step = dyn_cast<Value>(*loop.getSingleStep());
  if (!first || !step)
    return {};
  return {{{first}, {step, 1, /*repeats=*/true}}};
}

/// The sums of which `value` is one; none if it may be anything.
SmallVector<Sum, 1> Solver::optionsOf(Value value) const {
  if (sizeOf(value.getType()) != 8 || !value.getType().isIntOrIndex() ||
      (isa<BlockArgument>(value) &&
       value.getParentBlock()->getParentOp() == program.entry()))
    return {};
  if (auto found = flowsInto.find(value); found != flowsInto.end())
    return found->second;
  if (auto counter = dyn_cast<BlockArgument>(value))
    return optionsOfCounter(counter);
  const Behavior &behavior = program.behavior(value.getDefiningOp());
  SmallVector<Sum, 1> options;
  for (const Piece &piece : behavior.pieces) {
    if (piece.size != 8 || sizeOf(piece.operand.getType()) != 8)
      return {};
    options.push_back({{piece.operand}});
  }
  if (behavior.kind == Behavior::Kind::IntegerMath && !behavior.terms.empty())
    options.push_back(llvm::map_to_vector<2>(behavior.terms, [](auto term) {
      return Term{term.index, term.scale};
    }));
  return options;
}

/// Nothing until all of its terms have a value.
std::optional<Offsets> Solver::evaluate(const Sum &sum) const {
  Offsets total;
  for (const Term &term : sum) {
    auto found = residues.find(term.value);
    if (found == residues.end())
      return std::nullopt;
    Offsets part = found->second;
    if (!llvm::isInt<24>(part.base) || !llvm::isInt<24>(part.stride))
      return Offsets::any();
    if (term.repeats)
      part = {0, std::gcd(part.base, part.stride)};
    total = total +
            Offsets{part.base * term.scale, std::abs(part.stride * term.scale)};
  }
  return total;
}

bool Solver::grow(Value value, Offsets more) {
  auto [entry, isNew] = residues.try_emplace(value, more);
  return isNew || entry->second.join(more);
}

DenseMap<Value, Offsets> Solver::run() {
  llvm::SetVector<Value> needed;
  for (const auto &[op, behavior] : program.ops())
    for (ScaledIndex term : behavior.terms)
      if (behavior.kind == Behavior::Kind::Offset && term.scale == 1)
        needed.insert(term.index);
  SmallVector<std::pair<Value, Sum>> equations;
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    std::optional<int64_t> known = getConstantIntValue(value);
    SmallVector<Sum, 1> options = optionsOf(value);
    if (options.empty())
      grow(value, known ? Offsets{} + Offsets{*known, 0} : Offsets::any());
    for (const Sum &sum : options) {
      equations.emplace_back(value, sum);
      for (const Term &term : sum)
        needed.insert(term.value);
    }
  }
  for (bool changed = true; std::exchange(changed, false);)
    for (const auto &[value, sum] : llvm::reverse(equations))
      if (std::optional<Offsets> more = evaluate(sum))
        changed |= grow(value, *more);
  return std::move(residues);
}

DenseMap<Value, Offsets> autodiff::findResidues(const Program &program) {
  return Solver(program).run();
}
