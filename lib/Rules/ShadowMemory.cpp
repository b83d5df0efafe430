#include "EnzymeMLIR/Rules/ShadowMemory.h"

#include "EnzymeMLIR/Support/Device.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

ShadowAddress ShadowAddress::of(Sweep &sweep, const Behavior &access,
                                Value shadow) {
  // A caller's shadow need not be as well aligned as its primal is.
  std::optional<int64_t> alignment;
  if (!isa<MemRefType>(access.address.getType()))
    alignment = std::min<int64_t>(
        access.alignment.value_or(alignOf(access.value.getType())), 8);
  return {shadow, sweep.primals(access.indices), alignment};
}

void autodiff::withShadow(Sweep &sweep, const Behavior &access,
                          function_ref<void(const ShadowAddress &)> body) {
  ShadowMemory shadow = sweep.locate(access.address);
  emitIf(sweep, shadow.exists,
         [&] { body(ShadowAddress::of(sweep, access, shadow.pointer)); });
}
ShadowAddress ShadowAddress::plus(Emitter &b, int64_t offset) const {
  if (offset == 0)
    return *this;
  return {offsetPointer(b, memory, offset),
          {},
          llvm::MinAlign(alignment.value_or(1), offset)};
}

static IntegerAttr alignmentAttr(Emitter &b, std::optional<int64_t> alignment) {
  return alignment ? b.getI64IntegerAttr(*alignment) : IntegerAttr();
}

Value ShadowAddress::load(Emitter &b, Type type) const {
  return ShadowLoadOp::create(b, type, memory, indices,
                              alignmentAttr(b, alignment));
}

void ShadowAddress::store(Emitter &b, Value value) const {
  ShadowStoreOp::create(b, value, memory, indices, alignmentAttr(b, alignment));
}

/// What may be a pointer moves as an integer. An outer request, which sees this
/// as ordinary code, follows no pointer through a double.
static Value bitsOf(Emitter &b, Value word) {
  return extractBytes(b, word, 0, b.getI64Type());
}

/// An address reads as a subnormal double, and a negative distance as a NaN
/// that nothing computes. Compares bits, since the processor may flush
/// subnormals.
static Value isPointer(Emitter &b, Value number) {
  constexpr int64_t longestDistance = int64_t(1) << 48;
  Value bits = bitsOf(b, number);
  Value isSmall = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ult,
      arith::AddIOp::create(b, bits, emitInteger(b, longestDistance)),
      emitInteger(b, (int64_t(1) << 52) + longestDistance));
  return arith::AndIOp::create(b, isSmall,
                               arith::CmpIOp::create(b,
                                                     arith::CmpIPredicate::ne,
                                                     bits, emitInteger(b, 0)));
}

Value autodiff::pointerOr(Emitter &b, Value shadow, Value derivative) {
  return arith::SelectOp::create(b, isPointer(b, shadow), bitsOf(b, shadow),
                                 bitsOf(b, derivative));
}

Value ShadowAddress::read(Emitter &b, const Run &run) const {
  Value value = load(b, run.type);
  if (!run.mayBePointer)
    return value;
  return arith::SelectOp::create(b, isPointer(b, value), emitZero(b, run.type),
                                 value);
}

Value ShadowAddress::take(Emitter &b, const Run &run) const {
  Value value = read(b, run), left = emitZero(b, run.type);
  if (run.mayBePointer)
    left = pointerOr(b, load(b, b.getI64Type()), left);
  store(b, left);
  return value;
}

void ShadowAddress::accumulate(Emitter &b, const Run &run, Value value) const {
  Value matters;
  if (run.mayBePointer)
    matters = arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, value,
                                    emitZero(b, run.type));
  emitIf(b, matters, [&] {
    AccumulateOp::create(b, value, memory, indices,
                         alignmentAttr(b, alignment));
  });
}

void ShadowAddress::mirrorUnion(Emitter &b, Value shadow,
                                Value derivative) const {
  if (!derivative)
    derivative = read(b, {Run::Kind::Float, 0, 8, b.getF64Type(), false, true});
  store(b, pointerOr(b, shadow, derivative));
}

/// How many of `length` bytes from `start` on lie below `size`.
static Value clip(Emitter &b, Value size, Value start, int64_t length) {
  Value left = b.createOrFold<arith::SubIOp>(size, start);
  left = b.createOrFold<arith::MaxSIOp>(left, emitInteger(b, 0));
  if (length == unboundedSize)
    return left;
  return b.createOrFold<arith::MinSIOp>(left, emitInteger(b, length));
}

namespace {
struct RunVisitor {
  void visitAll(bool backwards) const;
  void visitRuns(ArrayRef<Run> runs, Value base, bool backwards) const;
  void visitTail(bool backwards) const;

  Emitter &b;
  const Layout &layout;
  Value size;
  function_ref<bool(const Run &)> wanted;
  function_ref<void(const Run &, Value, Value)> visit;
};
} // namespace

void RunVisitor::visitRuns(ArrayRef<Run> runs, Value base,
                           bool backwards) const {
  SmallVector<Run> chosen = llvm::filter_to_vector(runs, wanted);
  if (backwards)
    std::reverse(chosen.begin(), chosen.end());
  for (const Run &run : chosen) {
    Value start =
        b.createOrFold<arith::AddIOp>(base, emitInteger(b, run.offset));
    visit(run, start, clip(b, size, start, run.size));
  }
}

void RunVisitor::visitTail(bool backwards) const {
  if (llvm::none_of(layout.tail, wanted))
    return;
  Value start = emitInteger(b, layout.headSize);
  Value bytes = clip(b, size, start, unboundedSize);
  if (layout.tail.size() == 1)
    return visit(layout.tail.front(), start, bytes);
  Value period = emitInteger(b, layout.period);
  Value rounded =
      b.createOrFold<arith::AddIOp>(bytes, emitInteger(b, layout.period - 1));
  auto visitPeriod = [&](Value index) {
    Value offset = b.createOrFold<arith::MulIOp>(index, period);
    visitRuns(layout.tail, b.createOrFold<arith::AddIOp>(start, offset),
              backwards);
  };
  Value count = b.createOrFold<arith::DivUIOp>(rounded, period);
  emitLoop(b, count, visitPeriod, backwards ? emitBool(b, true) : Value());
}

void RunVisitor::visitAll(bool backwards) const {
  if (backwards)
    visitTail(backwards);
  visitRuns(layout.head, emitInteger(b, 0), backwards);
  if (!backwards)
    visitTail(backwards);
}

void autodiff::forEachRun(Emitter &b, const Layout &layout, Value size,
                          function_ref<bool(const Run &)> wanted,
                          function_ref<void(const Run &, Value, Value)> visit,
                          Value descending) {
  RunVisitor visitor{b, layout, size, wanted, visit};
  if (!descending || layout.head.size() + layout.tail.size() == 1)
    return visitor.visitAll(/*backwards=*/false);
  emitIf(
      b, descending, [&] { visitor.visitAll(/*backwards=*/true); },
      [&] { visitor.visitAll(/*backwards=*/false); });
}

void autodiff::forEachScalarIn(Emitter &b, Type type, Value start, Value bytes,
                               Value descending,
                               function_ref<void(Value)> visit) {
  Value stride = emitInteger(b, strideOf(type));
  auto visitIndex = [&](Value index) {
    Value offset = b.createOrFold<arith::MulIOp>(index, stride);
    visit(b.createOrFold<arith::AddIOp>(start, offset));
  };
  emitLoop(b, b.createOrFold<arith::DivUIOp>(bytes, stride), visitIndex,
           descending);
}

void autodiff::zeroShadowMemref(Emitter &b, Value shadow) {
  Type element = cast<MemRefType>(shadow.getType()).getElementType();
  // Bytes may be viewed as floats.
  if (holdsFloat(element) || element.isInteger(8))
    emitElementLoop(b, shadow, [&](ValueRange indices) {
      ShadowAddress{shadow, indices, {}}.store(b, emitZero(b, element));
    });
}

/// One shadow at the top of the function serves all instances of a variable,
/// since the reverse of each leaves it at zero.
static Value allocateOnDevice(ForwardSweep &sweep, MemRefType type,
                              std::optional<int64_t> alignment) {
  OpBuilder::InsertionGuard guard(sweep);
  sweep.setInsertionPointToStart(sweep.arena.getParentBlock());
  Value shadow =
      memref::AllocaOp::create(sweep, type, alignmentAttr(sweep, alignment));
  zeroShadowMemref(sweep, shadow);
  return shadow;
}

Value autodiff::allocateShadowMemref(ForwardSweep &sweep, MemRefType type,
                                     ValueRange operands,
                                     std::optional<int64_t> alignment) {
  if (isOnDevice(sweep.program().request()))
    return allocateOnDevice(sweep, type, alignment);
  Value shadow = memref::AllocOp::create(
      sweep, type, operands.take_front(type.getNumDynamicDims()),
      operands.drop_front(type.getNumDynamicDims()),
      alignmentAttr(sweep, alignment));
  zeroShadowMemref(sweep, shadow);
  DeferFreeOp::create(sweep, sweep.arena, shadow, "free");
  return shadow;
}
