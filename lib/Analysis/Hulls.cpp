// Interval arithmetic, in 64 bits. It is exact as long as each integer that
// varies fits in 32, which the emitted test makes sure of.

#include "Hulls.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "LinearForm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
enum class Step : uint8_t {
  None,
  Add,
  Subtract,
  Multiply,
  Shift,
  Same,
  Unsigned,
  Either,
  Remainder,
  Offset,
};

class Bounds {
public:
  Bounds(Emitter &b, scf::ForOp outer, function_ref<Value(Value)> map)
      : b(b), outer(outer), map(map), excess(emitInteger(b, 0)) {}

  /// The bytes of an access.
  Hull of(Operation *access);
  Hull of(Bytes access);
  Value isExact() const;

private:
  Hull of(Value value);
  Hull compute(Operation *op);
  Hull offset(Operation *op);
  Hull product(Hull x, Hull y);
  Hull fitted(Hull range);
  Hull point(int64_t number) const;

  template <typename Op>
  Value apply(Value x, Value y) const {
    return b.createOrFold<Op>(x, y);
  }

  Emitter &b;
  scf::ForOp outer;
  function_ref<Value(Value)> map;
  DenseMap<Value, Hull> known;
  /// It has a bit above the lowest 32 if any integer did not fit.
  Value excess;
};
} // namespace

static Behavior behaviorOf(Operation *op) {
  SymbolTableCollection symbols;
  return describe(op, symbols);
}

static Step stepOf(Operation *op) {
  auto either = dyn_cast<LLVM::OrOp>(op);
  if (isa<LLVM::AddOp, arith::AddIOp>(op) || (either && either.getIsDisjoint()))
    return Step::Add;
  if (isa<LLVM::SubOp, arith::SubIOp>(op))
    return Step::Subtract;
  if (isa<LLVM::MulOp, arith::MulIOp>(op))
    return Step::Multiply;
  if (isa<LLVM::ShlOp, arith::ShLIOp>(op)) {
    int64_t bits = getConstantIntValue(op->getOperand(1)).value_or(-1);
    return bits >= 0 && bits < 24 ? Step::Shift : Step::None;
  }
  if (isa<LLVM::SExtOp, arith::ExtSIOp, LLVM::TruncOp, arith::TruncIOp,
          arith::IndexCastOp>(op))
    return Step::Same;
  if (isa<LLVM::SRemOp, LLVM::URemOp, arith::RemSIOp, arith::RemUIOp>(op))
    return Step::Remainder;
  if (isa<LLVM::ZExtOp, arith::ExtUIOp, arith::IndexCastUIOp>(op))
    return Step::Unsigned;
  if (isa<LLVM::SelectOp, arith::SelectOp, LLVM::SMaxOp, arith::MaxSIOp,
          LLVM::SMinOp, arith::MinSIOp>(op))
    return op->getResult(0).getType().isInteger() ? Step::Either : Step::None;
  if (!isa<LLVM::GEPOp>(op))
    return Step::None;
  Behavior behavior = behaviorOf(op);
  auto hasSmallScale = [](ScaledIndex term) { return isSmall(term.scale); };
  return behavior.kind == Behavior::Kind::Offset && behavior.isExact &&
                 isSmall(behavior.offset) &&
                 llvm::all_of(behavior.terms, hasSmallScale)
             ? Step::Offset
             : Step::None;
}

bool autodiff::isNormalized(scf::ForOp loop) {
  return isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep()) &&
         !loop.getUnsignedCmp();
}

static bool isBounded(Value value, scf::ForOp outer, unsigned &budget) {
  Type type = value.getType();
  if (!type.isInteger(32) && !type.isInteger(64) && !type.isIndex() &&
      type != LLVM::LLVMPointerType::get(type.getContext()))
    return false;
  if (outer.isDefinedOutsideOfLoop(value))
    return true;
  if (budget == 0)
    return false;
  --budget;
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return isNormalized(loop) && isBounded(loop.getUpperBound(), outer, budget);
  Operation *op = value.getDefiningOp();
  Step step = op ? stepOf(op) : Step::None;
  return step != Step::None &&
         llvm::all_of(step == Step::Either ? op->getOperands().take_back(2)
                                           : op->getOperands(),
                      [&](Value in) { return isBounded(in, outer, budget); });
}

bool autodiff::hasHull(Operation *op, scf::ForOp outer) {
  if (!isa<LLVM::LoadOp, LLVM::StoreOp>(op))
    return false;
  Behavior access = behaviorOf(op);
  return access.address && !access.isVolatile &&
         sizeOf(access.value.getType()) != 0 && hasHull(access.address, outer);
}

bool autodiff::hasHull(Value address, scf::ForOp outer) {
  unsigned budget = 32;
  return isa<LLVM::LLVMPointerType>(address.getType()) &&
         isBounded(address, outer, budget);
}

Hull Bounds::point(int64_t number) const {
  Value value = emitInteger(b, number);
  return {value, value};
}

Hull Bounds::fitted(Hull range) {
  Value half = emitInteger(b, int64_t(1) << 31);
  for (Value end : {range.low, range.high})
    excess = apply<arith::OrIOp>(excess, apply<arith::AddIOp>(end, half));
  return range;
}

Hull Bounds::product(Hull x, Hull y) {
  Value first = apply<arith::MulIOp>(x.low, y.low);
  Hull range{first, first};
  for (auto [p, q] : {std::pair(x.low, y.high), std::pair(x.high, y.low),
                      std::pair(x.high, y.high)}) {
    Value corner = apply<arith::MulIOp>(p, q);
    range = {apply<arith::MinSIOp>(range.low, corner),
             apply<arith::MaxSIOp>(range.high, corner)};
  }
  return range;
}

Hull Bounds::offset(Operation *op) {
  Behavior behavior = behaviorOf(op);
  Hull range = of(behavior.address);
  auto add = [&](Hull more) {
    range = {apply<arith::AddIOp>(range.low, more.low),
             apply<arith::AddIOp>(range.high, more.high)};
  };
  add(point(behavior.offset));
  for (ScaledIndex term : behavior.terms) {
    Hull index = fitted(of(term.index));
    if (term.scale < 0)
      std::swap(index.low, index.high);
    Value scale = emitInteger(b, term.scale);
    add({apply<arith::MulIOp>(index.low, scale),
         apply<arith::MulIOp>(index.high, scale)});
  }
  return range;
}

Hull Bounds::compute(Operation *op) {
  Step step = stepOf(op);
  if (step == Step::Offset)
    return offset(op);
  unsigned count = op->getNumOperands();
  Hull x = fitted(of(op->getOperand(count == 3 ? 1 : 0)));
  Hull y = count == 1 ? x : fitted(of(op->getOperand(count - 1)));
  switch (step) {
  case Step::Add:
    return fitted({apply<arith::AddIOp>(x.low, y.low),
                   apply<arith::AddIOp>(x.high, y.high)});
  case Step::Subtract:
    return fitted({apply<arith::SubIOp>(x.low, y.high),
                   apply<arith::SubIOp>(x.high, y.low)});
  case Step::Multiply:
    return fitted(product(x, y));
  case Step::Shift:
    return fitted({apply<arith::ShLIOp>(x.low, y.low),
                   apply<arith::ShLIOp>(x.high, y.low)});
  case Step::Either:
    return {apply<arith::MinSIOp>(x.low, y.low),
            apply<arith::MaxSIOp>(x.high, y.high)};
  case Step::Remainder:
    excess = apply<arith::OrIOp>(excess, apply<arith::OrIOp>(x.low, y.low));
    return {point(0).low, apply<arith::SubIOp>(y.high, point(1).low)};
  case Step::Unsigned:
    excess = apply<arith::OrIOp>(excess, x.low);
    return x;
  default:
    return x;
  }
}

Hull Bounds::of(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Hull range;
  if (std::optional<int64_t> number = getConstantIntValue(value)) {
    range = point(*number);
  } else if (outer.isDefinedOutsideOfLoop(value)) {
    // It may be poison, if the access never runs.
    Value given = map(value);
    if (given.getType().isIndex())
      given = castInteger(b, given, b.getI64Type(), /*isSigned=*/true);
    given = LLVM::FreezeOp::create(b, given);
    range.low = range.high =
        given.getType().isInteger()
            ? castInteger(b, given, b.getI64Type(), /*isSigned=*/true)
            : LLVM::PtrToIntOp::create(b, b.getI64Type(), given);
  } else if (scf::ForOp loop = scf::getForInductionVarOwner(value)) {
    Value one = emitInteger(b, 1);
    Value count = fitted(of(loop.getUpperBound())).high;
    range = {emitInteger(b, 0),
             apply<arith::SubIOp>(apply<arith::MaxSIOp>(count, one), one)};
  } else {
    range = compute(value.getDefiningOp());
  }
  return known[value] = range;
}

Hull Bounds::of(Operation *access) {
  Behavior behavior = behaviorOf(access);
  return of(Bytes{behavior.address, sizeOf(behavior.value.getType())});
}

Hull Bounds::of(Bytes access) {
  Hull range = of(access.address);
  Value rest = emitInteger(b, access.size - 1);
  return {range.low, apply<arith::AddIOp>(range.high, rest)};
}

Value Bounds::isExact() const {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, excess,
                                       emitInteger(b, int64_t(1) << 32));
}

Hull autodiff::emitHull(Emitter &b, scf::ForOp outer,
                        ArrayRef<Bytes> accesses) {
  auto same = [](Value value) { return value; };
  Bounds bounds(b, outer, same);
  Hull all = bounds.of(accesses.front());
  for (Bytes access : accesses.drop_front()) {
    Hull more = bounds.of(access);
    all = {b.createOrFold<arith::MinSIOp>(all.low, more.low),
           b.createOrFold<arith::MaxSIOp>(all.high, more.high)};
  }
  Value isExact = bounds.isExact();
  return {b.createOrFold<arith::SelectOp>(isExact, all.low, emitInteger(b, 0)),
          b.createOrFold<arith::SelectOp>(isExact, all.high,
                                          emitInteger(b, INT64_MAX))};
}

Value autodiff::emitAreApart(Emitter &b, scf::ForOp outer,
                             ArrayRef<Operation *> reads,
                             ArrayRef<Operation *> writes,
                             function_ref<Value(Value)> map) {
  Bounds bounds(b, outer, map);
  // Signed, since a hull may reach below address zero.
  auto isBelow = [&](Hull x, Hull y) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, x.high, y.low);
  };
  Value apart = emitBool(b, true);
  for (Operation *read : reads) {
    for (Operation *write : writes) {
      Hull x = bounds.of(read), y = bounds.of(write);
      Value below = isBelow(x, y), above = isBelow(y, x);
      apart = b.createOrFold<arith::AndIOp>(
          apart, arith::OrIOp::create(b, below, above));
    }
  }
  return b.createOrFold<arith::AndIOp>(apart, bounds.isExact());
}
