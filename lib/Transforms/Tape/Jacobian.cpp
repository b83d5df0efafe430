// Each column comes from interpreting the block with one input set to one.

#include "Jacobian.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Without reassociation, which could add the one to the rest.
static constexpr auto flags = arith::FastMathFlags::contract;

Value EntryMath::valueOf(Entry entry) const {
  if (!entry.hasOne)
    return entry.rest ? entry.rest : emitZero(b, type);
  Value one = emitFloat(b, type, 1);
  return entry.rest ? arith::AddFOp::create(b, one, entry.rest, flags) : one;
}

Value EntryMath::guardOf(Entry entry) const {
  return entry.guard ? entry.guard : emitBool(b, static_cast<bool>(entry));
}

Entry EntryMath::add(Entry x, Entry y) const {
  if (!x || !y)
    return x ? x : y;
  if (x.hasOne && y.hasOne)
    y = {false, valueOf(y), y.guard};
  Entry sum{x.hasOne || y.hasOne, x.rest ? x.rest : y.rest, {}};
  if (x.rest && y.rest)
    sum.rest = emitSum(b, x.rest, y.rest);
  if (x.guard && y.guard)
    sum.guard = b.createOrFold<arith::OrIOp>(x.guard, y.guard);
  return sum;
}

Entry EntryMath::choose(Value condition, Entry x, Entry y) const {
  if (matchPattern(condition, m_Constant()))
    return matchPattern(condition, m_One()) ? x : y;
  Entry chosen{x.hasOne && y.hasOne, {}, {}};
  if (!x && !y)
    return chosen;
  if (!x || !y || x.guard || y.guard)
    chosen.guard =
        b.createOrFold<arith::SelectOp>(condition, guardOf(x), guardOf(y));
  if (chosen.hasOne)
    x.hasOne = y.hasOne = false;
  if (x || y)
    chosen.rest =
        b.createOrFold<arith::SelectOp>(condition, valueOf(x), valueOf(y));
  return chosen;
}

Entry EntryMath::chain(Entry earlier, Entry later) const {
  if (!earlier || !later)
    return {};
  if (earlier.isOne() || later.isOne())
    return earlier.isOne() ? later : earlier;
  Value factor = valueOf(earlier);
  Entry product{false, arith::MulFOp::create(b, factor, later.rest, flags), {}};
  if (later.hasOne)
    product.rest = arith::AddFOp::create(b, factor, product.rest, flags);
  for (Value guard : {earlier.guard, later.guard})
    if (guard)
      product = choose(guard, product, {});
  return product;
}

SmallVector<Adjoint> autodiff::adjointsOf(ValueRange flat) {
  SmallVector<Adjoint> adjoints;
  for (; flat.size() >= 2 && flat[1].getType().isInteger(1);
       flat = flat.drop_front(2))
    adjoints.push_back({flat[0], flat[1]});
  std::reverse(adjoints.begin(), adjoints.end());
  return adjoints;
}

namespace {
/// What the values of a block are, as multiples of one input.
class Column {
public:
  Column(Emitter &b, ArrayRef<Adjoint> inputs, size_t index);

  LogicalResult run(Block &block);

  /// Fails for a value that is no multiple.
  FailureOr<Entry> entryOf(Value value) const;

private:
  bool dependsOnInputs(Value value) const {
    return entries.contains(value) || guards.contains(value);
  }
  Value guardOf(Value value) const { return guards.lookup_or(value, value); }
  Value combineGuards(Operation *op) const;
  FailureOr<Entry> combine(Operation *op) const;
  FailureOr<Entry> scale(Operation *op) const;
  LogicalResult choose(Value result, Value condition, Value x, Value y);
  LogicalResult runBranch(scf::IfOp branch);
  LogicalResult runOp(Operation *op);

  Emitter &b;
  DenseMap<Value, Entry> entries;
  DenseMap<Value, Value> guards;
};
} // namespace

Column::Column(Emitter &b, ArrayRef<Adjoint> inputs, size_t index) : b(b) {
  for (auto [position, input] : llvm::enumerate(inputs)) {
    entries[input.value] = position == index ? Entry::one() : Entry();
    guards[input.guard] = emitBool(b, position == index);
  }
}

FailureOr<Entry> Column::entryOf(Value value) const {
  if (auto found = entries.find(value); found != entries.end())
    return found->second;
  // Poison stands where nothing needs the adjoint.
  if (matchPattern(value, m_AnyZeroFloat()) ||
      value.getDefiningOp<ub::PoisonOp>())
    return Entry();
  return failure();
}

Value Column::combineGuards(Operation *op) const {
  Value x = guardOf(op->getOperand(0)), y = guardOf(op->getOperand(1));
  if (matchPattern(x, m_Constant()))
    return matchPattern(x, m_One()) ? x : y;
  return b.createOrFold<arith::OrIOp>(x, y);
}

FailureOr<Entry> Column::combine(Operation *op) const {
  EntryMath math{b, op->getResult(0).getType()};
  FailureOr<Entry> x = entryOf(op->getOperand(0));
  FailureOr<Entry> y = entryOf(op->getOperand(1));
  if (failed(x) || failed(y))
    return failure();
  if (isa<arith::SubFOp>(op) && *y)
    y = Entry{false, arith::NegFOp::create(b, math.valueOf(*y)), y->guard};
  return math.add(*x, *y);
}

/// Serves the ops that are linear in a single operand.
FailureOr<Entry> Column::scale(Operation *op) const {
  unsigned linear = entries.contains(op->getOperand(0)) ? 0 : 1;
  if (linear == 1 && !isa<arith::MulFOp>(op))
    return failure();
  Value other =
      op->getNumOperands() == 2 ? op->getOperand(1 - linear) : Value();
  if (other && dependsOnInputs(other))
    return failure();
  Entry x = entries.lookup(op->getOperand(linear));
  if (!x || (x.isOne() && isa<arith::ExtFOp, arith::TruncFOp>(op)))
    return x;
  if (x.isOne() && isa<arith::MulFOp>(op))
    return Entry{false, other, {}};
  Entry scaled{
      x.hasOne && isa<arith::ExtFOp, arith::TruncFOp>(op), {}, x.guard};
  EntryMath math{b, op->getOperand(linear).getType()};
  Value operand = scaled.hasOne ? x.rest : math.valueOf(x);
  Operation *copy = b.clone(*op);
  copy->setOperand(linear, operand);
  scaled.rest = copy->getResult(0);
  return scaled;
}

LogicalResult Column::choose(Value result, Value condition, Value x, Value y) {
  if (result.getType().isInteger(1)) {
    Value chosen = b.createOrFold<arith::SelectOp>(guardOf(condition),
                                                   guardOf(x), guardOf(y));
    guards[result] = chosen;
    return success();
  }
  FailureOr<Entry> first = entryOf(x), second = entryOf(y);
  // A guard only ever masks.
  if (!isa<FloatType>(result.getType()) || failed(first) || failed(second) ||
      (guards.contains(condition) && entries.contains(y)))
    return failure();
  entries[result] = EntryMath{b, result.getType()}.choose(guardOf(condition),
                                                          *first, *second);
  return success();
}

/// Both sides are computed, and their results are selected.
LogicalResult Column::runBranch(scf::IfOp branch) {
  if (branch.getNumResults() == 0)
    return success();
  if (dependsOnInputs(branch.getCondition()) ||
      failed(run(*branch.thenBlock())) || failed(run(*branch.elseBlock())))
    return failure();
  for (auto [result, x, y] :
       llvm::zip(branch.getResults(), branch.thenYield().getOperands(),
                 branch.elseYield().getOperands()))
    if (failed(choose(result, branch.getCondition(), x, y)))
      return failure();
  return success();
}

LogicalResult Column::runOp(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return runBranch(branch);
  if (llvm::none_of(op->getOperands(),
                    [&](Value value) { return dependsOnInputs(value); }))
    return success();
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return choose(select, select.getCondition(), select.getTrueValue(),
                  select.getFalseValue());
  if (isa<arith::OrIOp>(op)) {
    guards[op->getResult(0)] = combineGuards(op);
    return success();
  }
  FailureOr<Entry> entry = failure();
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    entry = combine(op);
  else if (isa<arith::MulFOp, arith::DivFOp, arith::NegFOp, arith::ExtFOp,
               arith::TruncFOp>(op))
    entry = scale(op);
  if (succeeded(entry))
    entries[op->getResult(0)] = *entry;
  return entry;
}

LogicalResult Column::run(Block &block) {
  for (Operation &op : block.without_terminator()) {
    b.setLoc(op.getLoc());
    if (failed(runOp(&op)))
      return failure();
  }
  return success();
}

FailureOr<Matrix> autodiff::emitJacobian(Emitter &b, Block &block,
                                         ArrayRef<Adjoint> inputs,
                                         ArrayRef<Adjoint> outputs) {
  Matrix matrix;
  for (size_t index : llvm::seq(inputs.size())) {
    Column column(b, inputs, index);
    if (failed(column.run(block)))
      return failure();
    for (auto [row, output] : llvm::enumerate(outputs)) {
      FailureOr<Entry> entry = column.entryOf(output.value);
      if (failed(entry))
        return failure();
      if (*entry)
        matrix[Position(row, index)] = *entry;
    }
  }
  return matrix;
}
