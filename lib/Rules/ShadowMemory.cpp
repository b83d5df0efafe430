#include "EnzymeMLIR/Rules/ShadowMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

ShadowAddress ShadowAddress::of(Sweep &sweep, const Behavior &access) {
  // A caller's shadow need not be as well aligned as its primal is.
  std::optional<int64_t> alignment;
  if (!isa<MemRefType>(access.address.getType()))
    alignment = std::min<int64_t>(
        access.alignment.value_or(alignOf(access.value.getType())), 8);
  return {sweep.shadow(access.address), sweep.primals(access.indices),
          alignment};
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

void ShadowAddress::accumulate(Emitter &b, Value value) const {
  AccumulateOp::create(b, value, memory, indices, alignmentAttr(b, alignment));
}

Value ShadowAddress::take(Emitter &b, Type type) const {
  Value value = load(b, type);
  store(b, emitZero(b, type));
  return value;
}

/// How many of `length` bytes from `start` on lie below `size`.
static Value clip(Emitter &b, Value size, Value start, int64_t length) {
  Value left = b.createOrFold<arith::SubIOp>(size, start);
  left = b.createOrFold<arith::MaxSIOp>(left, emitInteger(b, 0));
  if (length == unboundedSize)
    return left;
  return b.createOrFold<arith::MinSIOp>(left, emitInteger(b, length));
}

void autodiff::forEachRun(Emitter &b, const Layout &layout, Value size,
                          function_ref<bool(const Run &)> wanted,
                          function_ref<void(const Run &, Value, Value)> visit,
                          Value descending) {
  auto visitAll = [&](ArrayRef<Run> runs, Value base) {
    for (const Run &run : llvm::make_filter_range(runs, wanted)) {
      Value start =
          b.createOrFold<arith::AddIOp>(base, emitInteger(b, run.offset));
      visit(run, start, clip(b, size, start, run.size));
    }
  };
  visitAll(layout.head, emitInteger(b, 0));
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
    visitAll(layout.tail, b.createOrFold<arith::AddIOp>(start, offset));
  };
  emitLoop(b, b.createOrFold<arith::DivUIOp>(rounded, period), visitPeriod,
           descending);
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
  if (holdsFloat(element))
    emitElementLoop(b, shadow, [&](ValueRange indices) {
      ShadowAddress{shadow, indices, {}}.store(b, emitZero(b, element));
    });
}

Value autodiff::allocateShadowMemref(ForwardSweep &sweep, MemRefType type,
                                     ValueRange operands) {
  Value shadow = memref::AllocOp::create(
      sweep, type, operands.take_front(type.getNumDynamicDims()),
      operands.drop_front(type.getNumDynamicDims()));
  zeroShadowMemref(sweep, shadow);
  DeferFreeOp::create(sweep, sweep.arena, shadow, "free");
  return shadow;
}

void autodiff::assertShadowed(ForwardSweep &sweep, Value address) {
  auto isWorld = [](Target target) { return target.object == PointsTo::world; };
  if (sweep.activity().isUseful(PointsTo::world) &&
      llvm::any_of(sweep.pointsTo().targets(address), isWorld))
    cf::AssertOp::create(
        sweep, sweep.testShadow(address),
        ("EnzymeMLIR: the derivative of '" + sweep.program().entry().getName() +
         "' stores active data in memory that has no shadow, reached through "
         "a global pointer; pass that memory as a duplicated argument")
            .str());
}
