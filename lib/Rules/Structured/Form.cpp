#include "Form.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::structured;

bool structured::isOneToOne(AffineMap map, Type shaped) {
  unsigned loops = 0;
  for (auto [index, size] :
       llvm::zip(map.getResults(), cast<ShapedType>(shaped).getShape())) {
    if (isa<AffineDimExpr>(index))
      ++loops;
    else if (size != 1)
      return false;
  }
  return loops == map.getNumDims() &&
         map.isProjectedPermutation(/*allowZeroInResults=*/true);
}

namespace {
/// The values of a body that depend on one of its arguments.
class Dependents {
public:
  explicit Dependents(BlockArgument argument) : argument(argument) {
    found.insert(argument);
    // The list grows as users are found.
    for (size_t next = 0; next < found.size(); ++next)
      for (Operation *user : found[next].getUsers())
        found.insert_range(
            argument.getOwner()->findAncestorOpInBlock(*user)->getResults());
  }

  bool contains(Value value) const { return found.contains(value); }
  bool isAddedTo(Value value, SymbolTableCollection &symbols) const;
  Value rivalIn(Value value) const;

private:
  BlockArgument argument;
  llvm::SetVector<Value> found;
};
} // namespace

/// Whether `value` is the argument plus something that does not depend on it.
bool Dependents::isAddedTo(Value value, SymbolTableCollection &symbols) const {
  auto depends = [&](Value operand) { return contains(operand); };
  llvm::SetVector<Value> sums;
  sums.insert(value);
  // The list grows as operands are found.
  for (size_t next = 0; next < sums.size(); ++next) {
    if (sums[next] == argument)
      continue;
    Operation *op = sums[next].getDefiningOp();
    if (!op || !contains(sums[next]) || op->getNumRegions() != 0)
      return false;
    if (isa<arith::SelectOp>(op) && !contains(op->getOperand(0))) {
      sums.insert_range(op->getOperands().drop_front());
      continue;
    }
    auto carrier = llvm::find_if(op->getOperands(), depends);
    if (llvm::count_if(op->getOperands(), depends) != 1 ||
        !describe(op, symbols).hasAddend(carrier.getIndex()))
      return false;
    sums.insert(*carrier);
  }
  return true;
}

/// Whether `select` yields the greater or the less of its two values.
static bool isExtreme(arith::SelectOp select) {
  using Predicate = arith::CmpFPredicate;
  auto test = select.getCondition().getDefiningOp<arith::CmpFOp>();
  return test &&
         llvm::is_contained({Predicate::OGT, Predicate::OGE, Predicate::OLT,
                             Predicate::OLE, Predicate::UGT, Predicate::UGE,
                             Predicate::ULT, Predicate::ULE},
                            test.getPredicate()) &&
         std::is_permutation(test->operand_begin(), test->operand_end(),
                             std::next(select->operand_begin()));
}

/// If `value` is the extreme of the argument and another value, that value.
Value Dependents::rivalIn(Value value) const {
  Operation *op = value.getDefiningOp();
  auto select = dyn_cast_or_null<arith::SelectOp>(op);
  if (!isa<FloatType>(value.getType()) ||
      (!(select && isExtreme(select)) &&
       !isa_and_nonnull<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
                        arith::MinNumFOp>(op)))
    return {};
  OperandRange pair = op->getOperands().take_back(2);
  Value rival = pair[pair[0] == argument ? 1 : 0];
  return llvm::is_contained(pair, argument) && !contains(rival) ? rival
                                                                : Value();
}

static bool roundsAlike(Operation *op) {
  auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
  bool isFast =
      flags && flags.getFastMathFlagsAttr() &&
      flags.getFastMathFlagsAttr().getValue() != arith::FastMathFlags::none;
  // A vectorized libm rounds differently.
  return !isFast && (isa<arith::ArithDialect>(op->getDialect()) ||
                     isa<math::AbsFOp, math::SqrtOp, linalg::IndexOp>(op));
}

/// `term`, and all that the body of `op` computes it from.
static llvm::SetVector<Value> findInputs(Operation *op, Value term) {
  llvm::SetVector<Value> used;
  used.insert(term);
  // The list grows as operands are found.
  for (size_t next = 0; next < used.size(); ++next)
    if (Operation *inner = used[next].getDefiningOp();
        inner && inner->getParentOp() == op)
      used.insert_range(Program::inputsOf(inner));
  return used;
}

/// Whether `term` is sure to round alike each time, so that the iterations that
/// have reached an extreme can be found again by comparing.
static bool isReproducible(Operation *op, Value term) {
  return llvm::all_of(findInputs(op, term), [&](Value value) {
    Operation *inner = value.getDefiningOp();
    return !inner || inner->getParentOp() != op || roundsAlike(inner);
  });
}

static std::optional<Output> readOutput(linalg::LinalgOp op, OpOperand &init,
                                        ArrayRef<Source> sources,
                                        SymbolTableCollection &symbols) {
  Value yielded = op.getMatchingYieldValue(&init)->get();
  Output output{init.getOperandNumber(),
                op.hasPureTensorSemantics() ? op.getTiedOpResult(&init)
                                            : Value(),
                Combining::Replace, yielded};
  for (auto [index, source] : llvm::enumerate(sources)) {
    if (!source.isAccumulator)
      continue;
    Dependents dependents(cast<BlockArgument>(source.element));
    if (index != output.init) {
      if (dependents.contains(yielded))
        return std::nullopt;
    } else if (dependents.isAddedTo(yielded, symbols)) {
      output.combining = Combining::Sum;
    } else {
      output.combining = Combining::Extreme;
      output.term = dependents.rivalIn(yielded);
      if (!output.term || !isReproducible(op, output.term))
        return std::nullopt;
    }
  }
  return output;
}

static void addOperands(linalg::LinalgOp op, SmallVector<Source> &sources) {
  bool isParallel = op.getNumParallelLoops() == op.getNumLoops();
  Block *body = op.getBlock();
  for (OpOperand &operand : op->getOpOperands()) {
    Source source{operand.get(), {}, {}};
    // The body of a linalg.map has no argument for its output.
    if (operand.getOperandNumber() < body->getNumArguments())
      source.element = body->getArgument(operand.getOperandNumber());
    if (isa<TensorType, MemRefType>(source.value.getType()))
      source.map = op.getMatchingIndexingMap(&operand);
    source.isAccumulator =
        op.isDpsInit(&operand) &&
        !(isParallel && isOneToOne(source.map, source.value.getType()));
    sources.push_back(source);
  }
}

/// Fails if the body reads floats from places that no map describes.
static LogicalResult addCaptures(Operation *op, SmallVector<Source> &sources) {
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  for (Value value : captured) {
    Type type = value.getType();
    if (holdsPointer(type) ||
        (holdsFloat(type) && !isa<FloatType, ComplexType, VectorType>(type)))
      return failure();
    if (!matchPattern(value, m_Constant()))
      sources.push_back({value, value, {}});
  }
  return success();
}

/// Whether one output's derivative can be taken without regard to the others,
/// and in-place operands meet only in one iteration.
static bool isSafeOnMemrefs(linalg::LinalgOp op, const Form &form) {
  if (form.outputs.empty())
    return true;
  const Source &init = form.sources[form.outputs.front().init];
  bool isSequential =
      init.isAccumulator && isOneToOne(init.map, init.value.getType());
  return op.getNumDpsInits() == 1 && !isSequential;
}

std::optional<Form> Form::of(Operation *operation,
                             SymbolTableCollection &symbols) {
  auto op = cast<linalg::LinalgOp>(operation);
  Form form{op, op.getNumLoops(), {}, {}};
  addOperands(op, form.sources);
  if ((!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics()) ||
      !hasIndependentIterations(op) || failed(addCaptures(op, form.sources)))
    return std::nullopt;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    if (!holdsFloat(getElementTypeOrSelf(init.get())))
      continue;
    std::optional<Output> output = readOutput(op, init, form.sources, symbols);
    if (!output)
      return std::nullopt;
    form.outputs.push_back(*output);
  }
  if (op.hasPureBufferSemantics() && !isSafeOnMemrefs(op, form))
    return std::nullopt;
  return form;
}

SmallVector<unsigned> Form::sourcesOf(const Output &output) const {
  llvm::SetVector<Value> used = findInputs(op, output.term);
  SmallVector<unsigned> found;
  for (auto [index, source] : llvm::enumerate(sources))
    if (!source.isAccumulator && used.contains(source.element) &&
        holdsFloat(source.element.getType()))
      found.push_back(index);
  return found;
}
