// Ops that move bytes between values without computing on them.

#include "Common.h"

#include "Addresses.h"
#include "DoubtfulBits.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// Whether `op` cannot be differentiated, whatever its operands are.
static bool isBitMath(Operation *op, const Behavior &behavior,
                      const ActivityAnalysis &activity) {
  return behavior.kind == Kind::IntegerMath && !behavior.isBitwise &&
         op->getNumResults() == 1 && activity.isActive(op->getResult(0)) &&
         !activity.isDoubtful(op);
}

void autodiff::reportAllBitMath(const Program &program,
                                const ActivityAnalysis &activity,
                                Operation *known) {
  // The later steps of a computation are part of the same fault.
  DenseSet<Value> spoiled;
  for (const auto &[op, behavior] : program.ops()) {
    bool isLater = llvm::any_of(op->getOperands(), [&](Value value) {
      return spoiled.contains(value);
    });
    bool isFault =
        op == known || (!isLater && isBitMath(op, behavior, activity));
    if (isFault) {
      InFlightDiagnostic error = program.error(op) << bitMathMessage;
      if (isFromSource(op))
        advise(error, op) << bitMathRemedy;
    }
    for (Value result : op->getResults())
      if ((isFault || isLater) && !holdsFloat(result.getType()))
        spoiled.insert(result);
  }
}

LogicalResult autodiff::reportBitMath(Operation *op, Sweep &sweep) {
  reportAllBitMath(sweep.program(), sweep.activity(), op);
  return failure();
}

static SmallVector<Value> shadowedOperands(Operation *op, const Sweep &sweep) {
  return llvm::filter_to_vector(
      op->getOperands(), [&](Value value) { return sweep.needsShadow(value); });
}

Behavior IntegerMathRule::describe(Operation *, SymbolTableCollection &) const {
  return Kind::IntegerMath;
}

LogicalResult IntegerMathRule::forward(Operation *op,
                                       ForwardSweep &sweep) const {
  bool isDoubtful = sweep.activity().isDoubtful(op);
  if (!isDoubtful && llvm::any_of(op->getResults(), [&](Value result) {
        return sweep.isActive(result);
      }))
    return reportBitMath(op, sweep);
  sweep.clonePrimal(op);
  if (isDoubtful && sweep.hasTangents())
    sweep.setTangent(op->getResult(0), {lostTangent(op, sweep), {}});
  return shadowIntegerMath(op, sweep);
}

void IntegerMathRule::reverse(Operation *op, ReverseSweep &sweep) const {
  Value result = op->getResult(0);
  if (Derivative adjoint = sweep.take(result))
    for (const Run &run : sweep.types().runsOf(result))
      if (run.isFloat())
        checkAdjoint(sweep, sweep.valueOf(adjoint, result.getType()), run);
}

static std::optional<APInt> scalarConstant(Value value) {
  APInt known;
  if (value.getType().isIntOrIndex() &&
      matchPattern(value, m_ConstantInt(&known)))
    return known;
  return std::nullopt;
}

Behavior autodiff::describeSum(Operation *op, int64_t sign) {
  Behavior behavior(Kind::IntegerMath);
  for (Value operand : op->getOperands())
    behavior.terms.push_back({operand, behavior.terms.empty() ? 1 : sign});
  if (op->getNumOperands() == 2)
    if (std::optional<APInt> step = scalarConstant(op->getOperand(1)))
      behavior.isBitwise =
          step->getBitWidth() == 64 && step->countr_zero() >= 32;
  return behavior;
}
Behavior ProductRule::describe(Operation *op, SymbolTableCollection &) const {
  Behavior behavior(Kind::IntegerMath);
  std::optional<APInt> factor = scalarConstant(op->getOperand(1));
  if (factor && factor->isSignedIntN(32))
    behavior.terms.push_back({op->getOperand(0), factor->getSExtValue()});
  return behavior;
}

static Behavior moveOf(ArrayRef<Piece> pieces) {
  Behavior behavior(Kind::Move);
  for (const Piece &piece : pieces)
    if (piece.size > 0)
      behavior.pieces.push_back(piece);
  return behavior;
}

Behavior ReinterpretRule::describe(Operation *op,
                                   SymbolTableCollection &) const {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  if (sizeOf(from) == 0 || sizeOf(to) == 0)
    return describeOpaque(op);
  // Vectors change the width of each lane, and a bit is not a byte.
  if ((isa<VectorType>(from) && sizeOf(from) != sizeOf(to)) ||
      getElementTypeOrSelf(from).isInteger(1) ||
      getElementTypeOrSelf(to).isInteger(1))
    return Kind::IntegerMath;
  return moveOf(
      {{op->getOperand(0), 0, 0, std::min(sizeOf(from), sizeOf(to))}});
}

/// The bytes of an integer that may be non-zero, as [first, end).
static std::pair<int64_t, int64_t> usedBytes(Value value,
                                             SymbolTableCollection &symbols) {
  int64_t size = sizeOf(value.getType());
  if (std::optional<APInt> known = scalarConstant(value))
    return {known->countr_zero() / 8,
            llvm::divideCeil(known->getActiveBits(), 8)};
  Operation *op = value.getDefiningOp();
  const Rule *rule = op ? findRule(op, symbols) : nullptr;
  // Joins are not looked into, which keeps a long chain of them cheap.
  if (rule != ruleInstance<ReinterpretRule>() &&
      rule != ruleInstance<BitOpRule<BitOp::ShiftLeft>>() &&
      rule != ruleInstance<BitOpRule<BitOp::ShiftRight>>() &&
      rule != ruleInstance<BitOpRule<BitOp::And>>())
    return {0, size};
  Behavior behavior = rule->describe(op, symbols);
  if (behavior.kind != Kind::Move || behavior.pieces.size() != 1)
    return {0, size};
  const Piece &piece = behavior.pieces.front();
  return {piece.to, piece.to + piece.size};
}

static std::optional<Behavior> describeJoin(Value a, Value b,
                                            SymbolTableCollection &symbols) {
  auto [aFirst, aEnd] = usedBytes(a, symbols);
  auto [bFirst, bEnd] = usedBytes(b, symbols);
  if (std::max(aFirst, bFirst) < std::min(aEnd, bEnd))
    return std::nullopt;
  return moveOf(
      {{a, aFirst, aFirst, aEnd - aFirst}, {b, bFirst, bFirst, bEnd - bFirst}});
}

Behavior autodiff::describeBitOp(Operation *op, BitOp kind,
                                 SymbolTableCollection &symbols) {
  Value value = op->getOperand(0);
  int64_t size = sizeOf(value.getType());
  Behavior math(Kind::IntegerMath);
  bool hasBytes = value.getType().isSignlessInteger(size * 8);
  math.isBitwise = kind != BitOp::ShiftLeft && kind != BitOp::ShiftRight;
  if (kind == BitOp::Or && hasBytes)
    return describeJoin(value, op->getOperand(1), symbols).value_or(math);
  std::optional<APInt> known = scalarConstant(op->getOperand(1));
  if (!known || kind == BitOp::Or || kind == BitOp::Xor)
    return math;
  if (kind == BitOp::And) {
    unsigned first = 0, length = 0;
    math.isNarrowing = known->isIntN(32);
    // Masking a few low bits off a pointer aligns it.
    if (!hasBytes || !known->isShiftedMask(first, length) || first % 16 != 0 ||
        length % 16 != 0)
      return math;
    return moveOf({{value, first / 8, first / 8, length / 8}});
  }
  auto bits = static_cast<int64_t>(known->getLimitedValue(size * 8));
  if (kind == BitOp::ShiftLeft && bits < 16)
    math.terms.push_back({value, int64_t(1) << bits});
  if (!hasBytes || bits % 16 != 0)
    return math;
  if (kind == BitOp::ShiftLeft)
    return moveOf({{value, 0, bits / 8, size - bits / 8}});
  return moveOf({{value, bits / 8, 0, size - bits / 8}});
}

Behavior autodiff::describeExtract(Value whole, int64_t offset, Type part) {
  return moveOf({{whole, offset, 0, sizeOf(part)}});
}

Behavior autodiff::describeInsert(Value whole, int64_t offset, Value part) {
  int64_t end = offset + sizeOf(part.getType());
  return moveOf({{whole, 0, 0, offset},
                 {part, 0, offset, end - offset},
                 {whole, end, end, sizeOf(whole.getType()) - end}});
}

Behavior autodiff::describeShuffle(Value first, Value second,
                                   ArrayRef<int64_t> mask) {
  auto type = cast<VectorType>(first.getType());
  int64_t rows = type.getRank() == 0 ? 1 : type.getDimSize(0);
  int64_t size = sizeOf(type) / rows;
  Behavior behavior(Kind::Move);
  for (auto [index, row] : llvm::enumerate(mask)) {
    if (row < 0)
      continue;
    // Neighbours stay one piece, since a float may span several lanes.
    if (index > 0 && mask[index - 1] == row - 1 && row != 0 && row != rows)
      behavior.pieces.back().size += size;
    else
      behavior.pieces.push_back({row < rows ? first : second,
                                 (row < rows ? row : row - rows) * size,
                                 static_cast<int64_t>(index) * size, size});
  }
  return behavior;
}

/// The floats of `op`'s result to which `piece` contributes: those that it
/// holds whole, or else those that it does not.
static SmallVector<Run> floatsFrom(const Sweep &sweep, Operation *op,
                                   const Piece &piece, bool whole) {
  return llvm::filter_to_vector(
      sweep.types().runsOf(op->getResult(0)), [&](const Run &run) {
        return run.isFloat() && run.offset < piece.to + piece.size &&
               piece.to < run.offset + run.size &&
               sweep.types().holdsWhole(piece, run) == whole;
      });
}

/// Moves the floats of `piece` from a derivative on one side of `op` to a
/// derivative on the other.
static Derivative moveFloats(Sweep &sweep, Operation *op, const Piece &piece,
                             Derivative from, bool backwards) {
  SmallVector<Run> floats = floatsFrom(sweep, op, piece, /*whole=*/true);
  Type type = (backwards ? piece.operand : op->getResult(0)).getType();
  if (!from || floats.empty())
    return {};
  if (type == from.value.getType() && piece.size == sizeOf(type))
    return from;
  if (from.guard && isa<VectorType>(from.guard.getType()))
    from = {sweep.valueOf(from, from.value.getType()), {}};
  auto vector = dyn_cast<VectorType>(type);
  SmallVector<bool> filled(vector ? vector.getNumElements() : 0);
  Value moved = emitZero(sweep, type);
  for (const Run &run : floats) {
    int64_t read = run.offset - piece.to + piece.from, written = run.offset;
    if (backwards)
      std::swap(read, written);
    moved = insertBytes(sweep, moved, written,
                        extractBytes(sweep, from.value, read, run.type));
    if (vector)
      filled[written / sizeOf(vector.getElementType())] = true;
  }
  Derivative result{moved, from.guard, from.isMasked};
  if (!vector || !holdsFloat(vector) || !llvm::is_contained(filled, false))
    return result;
  // Lanes that nothing reads may hold anything; see Note [Guards].
  auto lanes = DenseElementsAttr::get(vector.clone(sweep.getI1Type()), filled);
  result = sweep.restrict(result, arith::ConstantOp::create(sweep, lanes));
  result.isMasked = !from.guard || from.isMasked;
  return result;
}

static void moveTangent(Operation *op, ForwardSweep &sweep) {
  Value result = op->getResult(0);
  ArrayRef<Piece> pieces = sweep.behavior(op).pieces;
  auto isTyped = [](Value value) {
    return isa<FloatType>(getElementTypeOrSelf(value.getType()));
  };
  bool isPlain =
      isTyped(result) && !sweep.activity().isDoubtful(op) &&
      llvm::all_of(pieces, [&](const Piece &p) { return isTyped(p.operand); });
  if (sweep.activity().hasDoubts() && !isPlain) {
    sweep.setTangent(result, {movedTangent(op, sweep), {}});
    if (isTyped(result))
      checkTangent(sweep, result);
    return;
  }
  Derivative tangent;
  for (const Piece &piece : pieces) {
    Derivative moved =
        moveFloats(sweep, op, piece, sweep.tangent(piece.operand),
                   /*backwards=*/false);
    tangent = sweep.sum(tangent, moved, result);
  }
  sweep.setTangent(result, tangent);
}

LogicalResult MoveRule::forward(Operation *op, ForwardSweep &sweep) const {
  if (sweep.behavior(op).kind != Kind::Move)
    return IntegerMathRule::forward(op, sweep);
  Value result = op->getResult(0);
  bool isActive = sweep.isActive(result);
  if (isActive && !sweep.activity().isDoubtful(op) &&
      !sweep.activity().movesWholeFloats(op))
    return reportBitMath(op, sweep);
  sweep.clonePrimal(op);
  if (isActive && sweep.hasTangents())
    moveTangent(op, sweep);
  if (!sweep.needsShadow(result))
    return success();
  auto hasOwnShadow = [&](Target target) {
    return target.object != PointsTo::world &&
           sweep.activity().hasShadow(target.object);
  };
  if (shadowedOperands(op, sweep).empty() && holdsPointer(result.getType()) &&
      llvm::any_of(sweep.pointsTo().targets(result), hasOwnShadow))
    return sweep.program().error(op) << lostPointerMessage;
  sweep.cloneShadow(op);
  hideSumOfAddresses(op, sweep);
  return success();
}

void MoveRule::reverse(Operation *op, ReverseSweep &sweep) const {
  if (sweep.behavior(op).kind != Kind::Move)
    return IntegerMathRule::reverse(op, sweep);
  Value result = op->getResult(0);
  Derivative adjoint = sweep.take(result);
  for (const Piece &piece : sweep.behavior(op).pieces) {
    if (!adjoint || !sweep.isActive(piece.operand))
      continue;
    for (const Run &run : floatsFrom(sweep, op, piece, /*whole=*/false))
      checkAdjoint(sweep, sweep.valueOf(adjoint, result.getType()), run);
    sweep.accumulate(piece.operand,
                     moveFloats(sweep, op, piece, adjoint, /*backwards=*/true));
  }
}
