#include "Polynomial.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The ops that one index is followed through, and the terms of one product.
static constexpr int maxOps = 200;
static constexpr size_t maxTerms = 32;

static bool isWide(Value value) {
  return value.getType().isIndex() || value.getType().isInteger(64);
}

std::optional<Polynomial::Term>
Polynomial::Term::dividedBy(const Term &divisor) const {
  if (factor == INT64_MIN || factor % divisor.factor != 0)
    return std::nullopt;
  Term quotient{factor / divisor.factor, atoms};
  for (Value atom : divisor.atoms) {
    auto *found = llvm::find(quotient.atoms, atom);
    if (found == quotient.atoms.end())
      return std::nullopt;
    quotient.atoms.erase(found);
  }
  return quotient;
}

void Polynomial::add(const Term &term) {
  auto *like = llvm::find_if(sum, [&](const Term &other) {
    return std::is_permutation(term.atoms.begin(), term.atoms.end(),
                               other.atoms.begin(), other.atoms.end());
  });
  if (like == sum.end())
    like = &sum.emplace_back(Term{0, term.atoms});
  (void)llvm::AddOverflow(like->factor, term.factor, like->factor);
  if (like->factor == 0)
    sum.erase(like);
}

Polynomial Polynomial::expand(Value value, int &budget) {
  APInt number;
  if (isWide(value) && matchPattern(value, m_ConstantInt(&number)))
    return number.getSExtValue();
  Operation *op = value.getDefiningOp();
  if (op && isWide(value) && --budget > 0) {
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
        isWide(op->getOperand(0)))
      return expand(op->getOperand(0), budget);
    if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
      Polynomial x = expand(op->getOperand(0), budget);
      Polynomial y = expand(op->getOperand(1), budget);
      if (!isa<arith::MulIOp>(op))
        return isa<arith::AddIOp>(op) ? x + y : x - y;
      if (x.sum.size() * y.sum.size() <= maxTerms)
        return x * y;
    }
  }
  return atom(value);
}

Polynomial Polynomial::of(OpFoldResult value) {
  if (auto constant = dyn_cast<Attribute>(value))
    return cast<IntegerAttr>(constant).getValue().getSExtValue();
  int budget = maxOps;
  return expand(cast<Value>(value), budget);
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial total = *this;
  for (const Term &term : other.sum)
    total.add(term);
  return total;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial product;
  for (const Term &left : sum) {
    for (Term term : other.sum) {
      (void)llvm::MulOverflow(left.factor, term.factor, term.factor);
      term.atoms.append(left.atoms);
      product.add(term);
    }
  }
  return product;
}

SmallVector<Value> Polynomial::atoms() const {
  SmallVector<Value> all;
  for (const Term &term : sum)
    llvm::append_range(all, term.atoms);
  return all;
}

std::optional<int64_t> Polynomial::constant() const {
  if (!atoms().empty())
    return std::nullopt;
  return sum.empty() ? 0 : sum.front().factor;
}

Polynomial Polynomial::without(Value atom) const {
  Polynomial rest = *this;
  llvm::erase_if(rest.sum, [&](const Term &term) {
    return llvm::is_contained(term.atoms, atom);
  });
  return rest;
}

Polynomial Polynomial::factorOf(Value atom) const {
  Polynomial factor;
  for (Term term : sum) {
    auto *found = llvm::find(term.atoms, atom);
    if (found == term.atoms.end())
      continue;
    term.atoms.erase(found);
    factor.add(term);
  }
  return factor;
}

Value Polynomial::emit(Emitter &b) const {
  Value total = arith::ConstantIndexOp::create(b, 0);
  for (const Term &term : sum) {
    Value product = arith::ConstantIndexOp::create(b, term.factor);
    for (Value atom : term.atoms)
      product = b.createOrFold<arith::MulIOp>(
          castInteger(b, atom, b.getIndexType(), /*isSigned=*/true), product);
    total = b.createOrFold<arith::AddIOp>(product, total);
  }
  return total;
}
