// Computes induction variables from the loop index. A carried value would have
// to be taped, while the reverse sweep recomputes a closed form.

#include "Induction.h"

#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;
using Flags = arith::IntegerOverflowFlags;

namespace {
/// The value `initial + k * step` of an induction variable in iteration k.
class ClosedForm {
public:
  /// Emits the invariant parts at `outside`.
  ClosedForm(IntegerBuilder &outside, Value initial, const Step &step);

  /// Replaces `variable` by the value in `iteration`.
  void replace(IntegerBuilder &builder, Value variable, Value iteration) const;

private:
  Value emitAddress(IntegerBuilder &builder, Value iteration) const;

  /// A pointer, or an integer widened to i64.
  Value start;
  /// The step in units of `granule`, as an i64.
  Value stride;
  int64_t granule = 1;
  /// The extension under which the i64 form equals the variable, if any.
  Flags exactness = Flags::none;
  /// The flags of the i64 arithmetic.
  Flags flags = Flags::none;
};
} // namespace

ClosedForm::ClosedForm(IntegerBuilder &outside, Value initial,
                       const Step &step) {
  if (step.noSignedWrap)
    exactness = Flags::nsw;
  else if (step.noUnsignedWrap && step.isConstant())
    exactness = Flags::nuw;

  if (isa<LLVM::LLVMPointerType>(initial.getType())) {
    // The element type tells the analyses how far apart the addresses are.
    start = initial;
    granule = step.granule();
    stride = step.emit(outside, 64, granule);
    return;
  }
  start = outside.resize(initial, 64, /*isSigned=*/exactness != Flags::nuw);
  stride = step.emit(outside, 64);
  // With 64 bits and a huge step, `k * step` can overflow though the sum fits.
  bool isNarrow = inductionWidth(initial.getType()) <= 32;
  bool isSmallStep = step.isConstant() && llvm::isInt<12>(step.constant);
  if ((exactness != Flags::none && isNarrow) ||
      (exactness == Flags::nsw && isSmallStep))
    flags = Flags::nsw;
}

Value ClosedForm::emitAddress(IntegerBuilder &builder, Value iteration) const {
  bool isInbounds = exactness == Flags::nsw;
  Value index = builder.emit<arith::MulIOp>(
      iteration, stride, isInbounds ? Flags::nsw : Flags::none);
  return builder.emit<LLVM::GEPOp>(
      start.getType(), LLVM::LLVMArrayType::get(builder.getI8Type(), granule),
      start, ValueRange(index),
      isInbounds ? LLVM::GEPNoWrapFlags::inbounds : LLVM::GEPNoWrapFlags::none);
}

void ClosedForm::replace(IntegerBuilder &builder, Value variable,
                         Value iteration) const {
  Type type = variable.getType();
  if (isa<LLVM::LLVMPointerType>(type)) {
    variable.replaceAllUsesWith(emitAddress(builder, iteration));
    return;
  }
  Value offset = builder.emit<arith::MulIOp>(iteration, stride, flags);
  Value wide = builder.emit<arith::AddIOp>(offset, start, flags);
  if (type.isIndex()) {
    variable.replaceAllUsesWith(builder.emit<arith::IndexCastOp>(type, wide));
    return;
  }
  // Addresses computed from the wide form are visibly linear, and vectorize.
  for (Operation *user : variable.getUsers()) {
    bool undoesTruncation =
        (exactness == Flags::nsw && isa<LLVM::SExtOp, arith::ExtSIOp>(user)) ||
        (exactness == Flags::nuw && isa<LLVM::ZExtOp, arith::ExtUIOp>(user));
    if (undoesTruncation && user->getResult(0).getType() == wide.getType())
      user->getResult(0).replaceAllUsesWith(wide);
  }
  variable.replaceAllUsesWith(
      type == wide.getType()
          ? wide
          : builder.emit<arith::TruncIOp>(type, wide, exactness));
}

/// Repeats the computation of `value` from the loop's index at `builder`.
/// Returns null if it needs anything else from the loop, or over `budget` ops.
static Value recompute(OpBuilder &builder, scf::ForOp loop, Value value,
                       IRMapping &mapping, unsigned &budget) {
  if (loop.isDefinedOutsideOfLoop(value) || mapping.contains(value))
    return mapping.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (!op || !isSafeToSpeculate(op) || budget == 0)
    return nullptr;
  --budget;
  for (Value operand : op->getOperands())
    if (!recompute(builder, loop, operand, mapping, budget))
      return nullptr;
  builder.clone(*op, mapping);
  return mapping.lookup(value);
}

/// Emits the carried value at `position` on entry to `iteration`, if it is only
/// a function of the previous iteration's index; else returns null.
static Value recomputePrevious(IntegerBuilder &builder, scf::ForOp loop,
                               unsigned position, Value iteration) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(),
              builder.emit<arith::SubIOp>(iteration, builder.constant(1)));
  unsigned budget = 16;
  Value previous = recompute(builder, loop, loop.getYieldedValues()[position],
                             mapping, budget);
  if (!previous)
    return nullptr;
  Value isFirst = builder.emit<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                              iteration, builder.constant(0));
  return builder.emit<arith::SelectOp>(isFirst, loop.getInitArgs()[position],
                                       previous);
}

void autodiff::rewriteInductionsAsClosedForms(scf::ForOp loop) {
  Inductions inductions(loop);
  // All steps are found first, since a replacement changes the ops they read.
  SmallVector<std::optional<Step>> steps;
  for (auto [carried, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
    steps.push_back(inductions.findStep(carried, next));

  IntegerBuilder before(loop), inside(loop), after(loop);
  inside.setInsertionPointToStart(loop.getBody());
  after.setInsertionPointAfter(loop);
  for (auto [index, step] : llvm::enumerate(steps)) {
    if (!step)
      continue;
    Value initial = loop.getInitArgs()[index];
    ClosedForm form(before, initial, *step);
    form.replace(inside, loop.getRegionIterArg(index), loop.getInductionVar());
    form.replace(after, loop.getResult(index), loop.getUpperBound());
    loop.getBody()->getTerminator()->setOperand(index, initial);
  }
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs())) {
    if (steps[index] || inductionWidth(carried.getType()) == 0)
      continue;
    Value last = recomputePrevious(after, loop, index, loop.getUpperBound());
    if (!last)
      continue;
    loop.getResult(index).replaceAllUsesWith(last);
    inside.setInsertionPointToStart(loop.getBody());
    carried.replaceAllUsesWith(
        recomputePrevious(inside, loop, index, loop.getInductionVar()));
    loop.getBody()->getTerminator()->setOperand(index,
                                                loop.getInitArgs()[index]);
  }
}
