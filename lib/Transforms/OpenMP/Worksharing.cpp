// Loops and sections. Each asks libomp for chunks of its iterations.

#include "Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

using Predicate = arith::CmpIPredicate;

namespace {
/// libomp's numbers for the schedules.
enum Schedule : uint8_t {
  Ordered = 32,
  StaticChunks = 33,
  Static = 34,
  Dynamic = 35,
  Guided = 36,
  AtRunTime = 37,
};

/// How iterations are shared out.
struct Deal {
  int64_t schedule = Static;
  Value chunk;
  bool isOrdered = false;
};

class Nest {
public:
  Nest(Emitter &b, omp::LoopNestOp nest);

  /// `deal` is null if the thread runs all iterations.
  void emit(const Deal *deal, bool isExact);

private:
  void emitFrom(SmallVector<Value> indices);

  Emitter &b;
  omp::LoopNestOp nest;
  /// For each dimension, in i64.
  SmallVector<Value> firsts, steps, counts;
};
} // namespace

static Value widen(Emitter &b, Value value) {
  return castInteger(b, value, b.getI64Type(), /*isSigned=*/true);
}

static Deal dealOf(Emitter &b, omp::WsloopOp loop) {
  using Kind = omp::ClauseScheduleKind;
  Deal deal;
  if (Value chunk = loop.getScheduleChunk())
    deal = {StaticChunks, widen(b, chunk)};
  Kind kind = loop.getScheduleKind().value_or(Kind::Static);
  if (kind == Kind::Dynamic)
    deal.schedule = Dynamic;
  else if (kind == Kind::Guided)
    deal.schedule = Guided;
  else if (kind == Kind::Runtime)
    deal.schedule = AtRunTime;
  deal.isOrdered = loop.getOrdered().has_value();
  return deal;
}

/// Runs `body` for this thread's share of [0, count).
static void emitShare(Emitter &b, Value count, const Deal &deal,
                      function_ref<void(Value)> body) {
  Type word = b.getI64Type();
  Value zero = emitInteger(b, 0), one = emitInteger(b, 1);
  Value isLast = emitVariable(b, b.getI32Type()), low = emitVariable(b, word);
  Value high = emitVariable(b, word), stride = emitVariable(b, word);
  callLibomp(
      b, "dispatch_init_8",
      {emitInteger(b, deal.schedule + (deal.isOrdered ? Ordered : 0), 32), zero,
       arith::SubIOp::create(b, count, one), one,
       deal.chunk ? deal.chunk : one});
  auto loop =
      scf::WhileOp::create(b, TypeRange(), ValueRange(), nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(loop.getBeforeBody());
  Value more = callLibomp(b, "dispatch_next_8", {isLast, low, high, stride},
                          b.getI32Type());
  scf::ConditionOp::create(
      b, arith::CmpIOp::create(b, Predicate::ne, more, emitInteger(b, 0, 32)),
      ValueRange());
  b.setInsertionPointToEnd(loop.getAfterBody());
  Value first = LLVM::LoadOp::create(b, word, low);
  Value last = LLVM::LoadOp::create(b, word, high);
  Value length =
      arith::AddIOp::create(b, arith::SubIOp::create(b, last, first), one);
  emitLoop(b, length, [&](Value index) {
    body(arith::AddIOp::create(b, index, first));
    if (deal.isOrdered)
      callLibomp(b, "dispatch_fini_8");
  });
  scf::YieldOp::create(b);
}

Nest::Nest(Emitter &b, omp::LoopNestOp nest) : b(b), nest(nest) {
  Value zero = emitInteger(b, 0);
  for (auto [lower, upper, step] :
       llvm::zip(nest.getLoopLowerBounds(), nest.getLoopUpperBounds(),
                 nest.getLoopSteps())) {
    firsts.push_back(widen(b, lower));
    steps.push_back(widen(b, step));
    Value falls =
        b.createOrFold<arith::CmpIOp>(Predicate::slt, steps.back(), zero);
    auto upwards = [&](Value distance) {
      return b.createOrFold<arith::SelectOp>(
          falls, b.createOrFold<arith::SubIOp>(zero, distance), distance);
    };
    Value stride = upwards(steps.back());
    Value distance =
        upwards(b.createOrFold<arith::SubIOp>(widen(b, upper), firsts.back()));
    distance = b.createOrFold<arith::SubIOp>(
        b.createOrFold<arith::AddIOp>(distance, stride),
        emitInteger(b, nest.getLoopInclusive() ? 0 : 1));
    counts.push_back(b.createOrFold<arith::DivUIOp>(
        b.createOrFold<arith::MaxSIOp>(distance, zero), stride));
  }
}

/// Emits the loops of the dimensions that follow `indices`.
void Nest::emitFrom(SmallVector<Value> indices) {
  if (indices.size() < counts.size())
    return emitLoop(b, counts[indices.size()], [&](Value index) {
      emitFrom(
          llvm::to_vector(llvm::concat<const Value>(indices, ArrayRef(index))));
    });
  for (auto [index, first, step, variable] :
       llvm::zip(indices, firsts, steps, nest.getIVs()))
    index = castInteger(b,
                        b.createOrFold<arith::AddIOp>(
                            b.createOrFold<arith::MulIOp>(index, step), first),
                        variable.getType(), /*isSigned=*/true);
  emitRegion(b, nest.getRegion(), indices);
}

void Nest::emit(const Deal *deal, bool isExact) {
  if (!deal)
    return emitFrom({});
  size_t shared =
      isExact || deal->isOrdered
          ? std::min<size_t>(nest.getCollapseNumLoops(), counts.size())
          : 1;
  Value total = counts.front();
  for (Value count : ArrayRef(counts).slice(1, shared - 1))
    total = arith::MulIOp::create(b, total, count);
  emitShare(b, total, *deal, [&](Value index) {
    SmallVector<Value> indices(shared);
    for (size_t dimension = shared - 1; dimension != 0; --dimension) {
      indices[dimension] = arith::RemUIOp::create(b, index, counts[dimension]);
      index = arith::DivUIOp::create(b, index, counts[dimension]);
    }
    indices.front() = index;
    emitFrom(indices);
  });
}

static Operation *wrappedBy(Operation *loop) {
  return &loop->getRegion(0).front().front();
}

bool openmp::isPlainWorksharing(Operation *op) {
  if (isa<omp::SectionsOp>(op))
    return hasPlainClauses(op);
  auto shared = dyn_cast<omp::WsloopOp>(op);
  auto lanes = dyn_cast<omp::SimdOp>(op);
  bool isPlain = shared ? shared.getLinearVars().empty() &&
                              shared.getOrdered().value_or(0) == 0
                        : lanes && lanes.getLinearVars().empty();
  return isPlain && hasPlainClauses(op) &&
         (isa<omp::LoopNestOp>(wrappedBy(op)) ||
          isPlainWorksharing(wrappedBy(op)));
}

static void emitWrapper(Emitter &b, Operation *op, const Deal *deal,
                        bool isExact) {
  if (auto nest = dyn_cast<omp::LoopNestOp>(op))
    return Nest(b, nest).emit(deal, isExact);
  withClauses(b, op, [&](ValueRange own) {
    for (auto [argument, variable] :
         llvm::zip(op->getRegion(0).getArguments(), own))
      argument.replaceAllUsesWith(variable);
    emitWrapper(b, wrappedBy(op), deal, isExact);
  });
}

static void emitSections(Emitter &b, omp::SectionsOp op) {
  auto sections = llvm::to_vector(op.getRegion().getOps<omp::SectionOp>());
  withClauses(b, op, [&](ValueRange own) {
    for (auto [argument, variable] :
         llvm::zip(op.getRegion().getArguments(), own))
      argument.replaceAllUsesWith(variable);
    Value count = emitInteger(b, static_cast<int64_t>(sections.size()));
    emitShare(b, count, {}, [&](Value index) {
      int64_t number = 0;
      for (omp::SectionOp section : sections)
        emitIf(b,
               arith::CmpIOp::create(b, Predicate::eq, index,
                                     emitInteger(b, number++)),
               [&] { emitRegion(b, section.getRegion(), own); });
    });
  });
}

void openmp::emitWorksharing(Emitter &b, Operation *op, bool isExact) {
  if (isa<omp::SimdOp>(op))
    return emitWrapper(b, op, nullptr, isExact);
  if (auto loop = dyn_cast<omp::WsloopOp>(op)) {
    Deal deal = dealOf(b, loop);
    emitWrapper(b, op, &deal, isExact);
  } else {
    emitSections(b, cast<omp::SectionsOp>(op));
  }
  if (!op->hasAttr("nowait"))
    callLibomp(b, "barrier");
}
