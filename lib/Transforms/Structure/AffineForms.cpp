#include "AffineForms.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The results of one bound, and the nesting of its divisions and extremes.
static constexpr size_t maxChoices = 32;
static constexpr unsigned maxDepth = 8;

namespace {
/// How a list of expressions stands for one number.
enum class Choice : uint8_t { Only, Least, Greatest };

/// Turns polynomials into expressions over one list of operands.
class Reader {
public:
  explicit Reader(Operation *user)
      : context(user->getContext()), scope(affine::getAffineScope(user)) {}

  /// No expression at all if `number` is not affine.
  SmallVector<AffineExpr> read(const Polynomial &number, Choice choice,
                               unsigned depth = 0);

  Applied<AffineMap> mapOf(ArrayRef<AffineExpr> results) const;
  Applied<IntegerSet> setOf(ArrayRef<AffineExpr> sides,
                            ArrayRef<bool> areEqualities) const;

private:
  SmallVector<AffineExpr> readTerm(const Polynomial::Term &term, Choice choice,
                                   unsigned depth);
  SmallVector<AffineExpr> readOp(Operation *op, Choice choice, unsigned depth);
  AffineExpr readOperand(Value atom);
  SmallVector<Value> operands() const;

  MLIRContext *context;
  Region *scope;
  SmallVector<Value> dims, symbols;
};
} // namespace

static Choice opposite(Choice choice) {
  if (choice == Choice::Only)
    return choice;
  return choice == Choice::Least ? Choice::Greatest : Choice::Least;
}

static unsigned positionIn(SmallVectorImpl<Value> &list, Value value) {
  if (!llvm::is_contained(list, value))
    list.push_back(value);
  return llvm::find(list, value) - list.begin();
}

/// Null if `atom` is neither a dimension nor a symbol.
AffineExpr Reader::readOperand(Value atom) {
  if (!scope)
    return nullptr;
  if (!atom.getType().isIndex() && affine::isTopLevelValue(atom, scope)) {
    Emitter b(atom.getLoc(), context);
    b.setInsertionPointAfterValue(atom);
    auto cast = b.getInsertionPoint() == b.getBlock()->end()
                    ? nullptr
                    : dyn_cast<arith::IndexCastOp>(*b.getInsertionPoint());
    atom = cast && cast.getIn() == atom
               ? cast.getOut()
               : castInteger(b, atom, b.getIndexType());
  }
  if (affine::isValidSymbol(atom, scope))
    return getAffineSymbolExpr(positionIn(symbols, atom), context);
  if (affine::isValidDim(atom, scope))
    return getAffineDimExpr(positionIn(dims, atom), context);
  return nullptr;
}

SmallVector<AffineExpr> Reader::readOp(Operation *op, Choice choice,
                                       unsigned depth) {
  auto operand = [&](unsigned index) {
    return Polynomial::of(op->getOperand(index));
  };
  if ((isa<arith::MinSIOp>(op) && choice == Choice::Least) ||
      (isa<arith::MaxSIOp>(op) && choice == Choice::Greatest)) {
    SmallVector<AffineExpr> all = read(operand(0), choice, depth);
    SmallVector<AffineExpr> more = read(operand(1), choice, depth);
    if (all.empty() || more.empty())
      return {};
    all.append(more);
    return all;
  }
  if (!isa<arith::FloorDivSIOp, arith::CeilDivSIOp>(op))
    return {};
  int64_t divisor = operand(1).constant().value_or(0);
  if (divisor <= 0)
    return {};
  SmallVector<AffineExpr> all = read(operand(0), choice, depth);
  for (AffineExpr &expr : all)
    expr = isa<arith::FloorDivSIOp>(op) ? expr.floorDiv(divisor)
                                        : expr.ceilDiv(divisor);
  return all;
}

SmallVector<AffineExpr> Reader::readTerm(const Polynomial::Term &term,
                                         Choice choice, unsigned depth) {
  if (term.atoms.size() != 1)
    choice = Choice::Only;
  SmallVector<AffineExpr> product{getAffineConstantExpr(term.factor, context)};
  for (Value atom : term.atoms) {
    SmallVector<AffineExpr> all;
    Operation *op = atom.getDefiningOp();
    if (op && depth < maxDepth)
      all = readOp(op, term.factor > 0 ? choice : opposite(choice), depth + 1);
    if (AffineExpr operand = all.empty() ? readOperand(atom) : nullptr)
      all = {operand};
    if (all.empty() || (!all.front().isSymbolicOrConstant() &&
                        !product.front().isSymbolicOrConstant()))
      return {};
    for (AffineExpr &expr : all)
      expr = expr * product.front();
    product = all;
  }
  return product;
}

SmallVector<AffineExpr> Reader::read(const Polynomial &number, Choice choice,
                                     unsigned depth) {
  SmallVector<AffineExpr> sums{getAffineConstantExpr(0, context)};
  for (const Polynomial::Term &term : number.terms()) {
    SmallVector<AffineExpr> longer;
    for (AffineExpr addend : readTerm(term, choice, depth))
      for (AffineExpr sum : sums)
        longer.push_back(sum + addend);
    if (longer.empty() || longer.size() > maxChoices)
      return {};
    sums = longer;
  }
  return sums;
}

SmallVector<Value> Reader::operands() const {
  return llvm::to_vector(llvm::concat<const Value>(dims, symbols));
}

Applied<AffineMap> Reader::mapOf(ArrayRef<AffineExpr> results) const {
  AffineMap map = AffineMap::get(dims.size(), symbols.size(), results, context);
  if (llvm::all_of(results, [](AffineExpr e) { return e.isPureAffine(); }))
    map = simplifyAffineMap(map);
  Applied<AffineMap> applied{map, operands()};
  affine::canonicalizeMapAndOperands(&applied.form, &applied.operands);
  return applied;
}

Applied<IntegerSet> Reader::setOf(ArrayRef<AffineExpr> sides,
                                  ArrayRef<bool> areEqualities) const {
  Applied<IntegerSet> applied{
      IntegerSet::get(dims.size(), symbols.size(), sides, areEqualities),
      operands()};
  affine::canonicalizeSetAndOperands(&applied.form, &applied.operands);
  return applied;
}

FailureOr<Applied<AffineMap>> autodiff::findAffineMap(ValueRange indices,
                                                      Operation *user) {
  Reader reader(user);
  SmallVector<AffineExpr> results;
  for (Value index : indices)
    results.append(reader.read(Polynomial::of(index), Choice::Only));
  if (results.size() != indices.size())
    return failure();
  return reader.mapOf(results);
}

/// What is not negative, or for an equality zero, if `test` is true.
static std::optional<Polynomial> sideOf(arith::CmpIOp test) {
  Type type = test.getLhs().getType();
  if (!type.isIndex() && !type.isInteger(64))
    return std::nullopt;
  Polynomial excess =
      Polynomial::of(test.getLhs()) - Polynomial::of(test.getRhs());
  switch (test.getPredicate()) {
  case arith::CmpIPredicate::eq:
  case arith::CmpIPredicate::sge:
    return excess;
  case arith::CmpIPredicate::sgt:
    return excess - 1;
  case arith::CmpIPredicate::sle:
    return excess * -1;
  case arith::CmpIPredicate::slt:
    return excess * -1 - 1;
  default:
    return std::nullopt;
  }
}

FailureOr<Applied<IntegerSet>> autodiff::findIntegerSet(Value condition,
                                                        Operation *user) {
  Reader reader(user);
  SmallVector<AffineExpr> sides;
  SmallVector<bool> areEqualities;
  llvm::SetVector<Value> parts;
  parts.insert(condition);
  // The list grows as conjunctions are taken apart.
  for (size_t next = 0; next < parts.size(); ++next) {
    if (auto both = parts[next].getDefiningOp<arith::AndIOp>()) {
      parts.insert_range(both->getOperands());
      continue;
    }
    auto test = parts[next].getDefiningOp<arith::CmpIOp>();
    std::optional<Polynomial> side = test ? sideOf(test) : std::nullopt;
    if (!side)
      return failure();
    bool isEquality = test.getPredicate() == arith::CmpIPredicate::eq;
    SmallVector<AffineExpr> all =
        reader.read(*side, isEquality ? Choice::Only : Choice::Least);
    if (all.empty())
      return failure();
    sides.append(all);
    areEqualities.resize(sides.size(), isEquality);
  }
  return reader.setOf(sides, areEqualities);
}

/// The terms of `index` that are not affine, if the counter of `loop` can take
/// them in: as it can the max in `max(a, b) + counter`.
static Polynomial findShift(const Polynomial &index, scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  int64_t stride = index.factorOf(counter).constant().value_or(0);
  Polynomial shift;
  for (const Polynomial::Term &term : index.terms()) {
    if (stride == 0 || term.atoms.size() != 1 ||
        (stride != -1 && term.factor % stride != 0))
      continue;
    Polynomial atom = Polynomial::of(term.atoms.front());
    if (loop.isDefinedOutsideOfLoop(term.atoms.front()) &&
        Reader(loop).read(atom, Choice::Only).empty())
      shift = shift + (stride == -1 ? atom * term.factor * -1
                                    : atom * (term.factor / stride));
  }
  return shift;
}

/// The shift that the first index or bound in `loop` asks for.
static Polynomial findShift(scf::ForOp loop) {
  Polynomial shift;
  loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumRegions() == 0 && isPure(op))
      return WalkResult::advance();
    for (Value operand : op->getOperands())
      if (operand.getType().isIndex() && shift.terms().empty())
        shift = findShift(Polynomial::of(operand), loop);
    return WalkResult(success(shift.terms().empty()));
  });
  return shift;
}

FailureOr<AffineRange> autodiff::findAffineRange(scf::ForOp loop,
                                                 Operation *user) {
  Type type = loop.getInductionVar().getType();
  int64_t step = Polynomial::of(loop.getStep()).constant().value_or(0);
  if (step <= 0 || loop.getUnsignedCmp())
    return failure();
  for (const Polynomial &shift : {findShift(loop), Polynomial()}) {
    Reader below(user), above(user);
    SmallVector<AffineExpr> lower = below.read(
        Polynomial::of(loop.getLowerBound()) + shift, Choice::Greatest);
    SmallVector<AffineExpr> upper =
        above.read(Polynomial::of(loop.getUpperBound()) + shift, Choice::Least);
    if (!lower.empty() && !upper.empty())
      return AffineRange{below.mapOf(lower), above.mapOf(upper), step, shift,
                         type};
  }
  return failure();
}

Value AffineRange::emitCounter(Emitter &b, Value variable) const {
  return castInteger(b, b.createOrFold<arith::SubIOp>(variable, shift.emit(b)),
                     counterType);
}
