// Proves that an index is not negative, from the launch and from the branches
// and loops around it.

#include "Indices.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

using Predicate = arith::CmpIPredicate;
using Term = Polynomial::Term;

/// The facts in one proof, all the steps that are tried for it, and the depth
/// of a condition.
static constexpr unsigned maxFacts = 6;
static constexpr int maxSteps = 300;
static constexpr unsigned maxDepth = 12;

static std::optional<Predicate> predicateOf(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return compare.getPredicate();
  if (auto compare = dyn_cast<LLVM::ICmpOp>(op))
    return arith::symbolizeCmpIPredicate(
        LLVM::stringifyICmpPredicate(compare.getPredicate()));
  return std::nullopt;
}

/// Whether both sides of `op` have the truth value `holds` if it has.
static bool passesOn(Operation *op, bool holds) {
  if (isa<arith::SelectOp, LLVM::SelectOp>(op))
    return holds ? matchPattern(op->getOperand(2), m_Zero())
                 : matchPattern(op->getOperand(1), m_One());
  return holds ? isa<arith::AndIOp, LLVM::AndOp>(op)
               : isa<arith::OrIOp, LLVM::OrOp>(op);
}

bool Indices::hasNoSign(const Term &term) const {
  return term.factor > 0 &&
         llvm::all_of(term.atoms, [&](Value atom) { return hasNoSign(atom); });
}

void Indices::addFacts(Value condition, bool holds, Facts &facts,
                       unsigned depth) {
  Operation *op = kernel.resolve(condition).getDefiningOp();
  if (!op || depth == maxDepth)
    return;
  if (passesOn(op, holds))
    for (Value operand : op->getOperands())
      addFacts(operand, holds, facts, depth + 1);
  std::optional<Predicate> found = predicateOf(op);
  if (!found || !op->getOperand(0).getType().isIntOrIndex())
    return;
  Predicate predicate = holds ? *found : arith::invertPredicate(*found);
  auto isAnyOf = [&](std::initializer_list<Predicate> set) {
    return llvm::is_contained(set, predicate);
  };
  Polynomial low = expand(op->getOperand(0)), high = expand(op->getOperand(1));
  if (predicate == Predicate::eq)
    return facts.append({high - low, low - high});
  if (isAnyOf({Predicate::sgt, Predicate::sge, Predicate::ugt, Predicate::uge,
               Predicate::ne}))
    std::swap(low, high);
  bool isNatural = llvm::all_of(
      high.terms(), [&](const Term &term) { return hasNoSign(term); });
  if (predicate == Predicate::ne && !(isNatural && low == 0))
    return;
  if (isAnyOf(
          {Predicate::ult, Predicate::ule, Predicate::ugt, Predicate::uge})) {
    // A uniform limit on an index is a size, and so far below 2^63.
    bool isSize = op->getOperand(0).getType().isIndex() && !high.constant() &&
                  varianceOf(high) == 0;
    if (!isNatural && !isSize)
      return;
    facts.push_back(low);
  }
  bool isStrict = !isAnyOf(
      {Predicate::sle, Predicate::sge, Predicate::ule, Predicate::uge});
  facts.push_back(high - low - (isStrict ? 1 : 0));
}

Indices::Facts Indices::findFacts(Operation *op) {
  Facts facts;
  for (; Operation *parent = kernel.parentOf(op); op = parent) {
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      addFacts(branch.getCondition(), op->getBlock() == branch.thenBlock(),
               facts);
    if (auto loop = dyn_cast<scf::ForOp>(parent);
        loop && !loop.getUnsignedCmp()) {
      Polynomial counter = expand(loop.getInductionVar());
      Value end = loop.getUpperBound();
      facts.push_back(expand(end) - counter - 1);
      // A trip count that is clamped to zero is not clamped inside the loop.
      auto clamp = end.getDefiningOp<arith::MaxSIOp>();
      if (clamp && matchPattern(clamp.getRhs(), m_Zero()) &&
          expand(loop.getLowerBound()) == 0)
        facts.append({expand(end) - expand(clamp.getLhs()),
                      expand(clamp.getLhs()) - expand(end)});
    }
  }
  for (unsigned axis : llvm::seq(numAxes)) {
    facts.push_back(get({LaunchQuery::BlockSize, axis}) -
                    get({LaunchQuery::ThreadId, axis}) - 1);
    facts.push_back(get({LaunchQuery::GridSize, axis}) -
                    get({LaunchQuery::BlockId, axis}) - 1);
  }
  llvm::erase_if(facts, [](const Polynomial &fact) {
    return fact.constant().has_value();
  });
  return facts;
}

/// Takes multiples of facts off `claim`, until no term can be negative.
bool Indices::follows(const Polynomial &claim, const Facts &facts,
                      unsigned depth, int &budget) const {
  const Term *bad = nullptr;
  for (const Term &term : claim.terms())
    if (!hasNoSign(term) && (!bad || term.atoms.size() > bad->atoms.size()))
      bad = &term;
  if (!bad)
    return true;
  if (depth == maxFacts || claim.constant() || --budget < 0)
    return false;
  for (const Polynomial &fact : facts) {
    for (const Term &term : fact.terms()) {
      // Of a constant, a fact may make up for any part.
      std::optional<Term> times = bad->dividedBy(term);
      if (bad->atoms.empty() && !times && term.atoms.empty() && term.factor < 0)
        times = {std::max<int64_t>(bad->factor / term.factor, 1), {}};
      if (times && term.atoms.empty() == bad->atoms.empty() &&
          hasNoSign(*times) &&
          follows(claim - fact * *times, facts, depth + 1, budget))
        return true;
    }
  }
  return false;
}

bool Indices::isNonNegative(const Polynomial &index, Operation *op) {
  auto [entry, isNew] = factsIn.try_emplace(op->getBlock());
  if (isNew)
    entry->second = findFacts(op);
  // Short proofs come first, so that no dead end uses up the steps.
  int budget = maxSteps;
  for (unsigned length = 2; length <= maxFacts; length += 2)
    if (follows(index, entry->second, maxFacts - length, budget))
      return true;
  return false;
}
