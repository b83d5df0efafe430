// Emits the code that finds the interior of a loop. See Note [Interior].

#include "Gather.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

using Predicate = arith::CmpIPredicate;

namespace {
class Search {
public:
  Search(Emitter &b, Value count)
      : interior{emitInteger(b, 0), count, emitBool(b, true)}, b(b),
        count(count) {}

  void require(Predicate predicate, Value x, Value y);
  void cutEdge(const Assumption &assumption);
  void requireRange(const Assumption &assumption);
  void requireApart(const Stream &x, const Stream &y);
  void limitChunk(const Stream &x, const Stream &y);

  Interior interior;

private:
  template <typename Op>
  Value apply(Value x, int64_t y) {
    return b.createOrFold<Op>(x, emitInteger(b, y));
  }
  Value evaluate(const Linear &sum);
  Value evaluateSmall(const Linear &sum);
  void avoid(Value index);
  Linear first() const { return Linear::of(interior.begin); }
  Linear last() const { return Linear::of(interior.end).plus(-1); }

  Emitter &b;
  Value count;
};
} // namespace

void Search::require(Predicate predicate, Value x, Value y) {
  interior.exists = b.createOrFold<arith::AndIOp>(
      b.createOrFold<arith::CmpIOp>(predicate, x, y), interior.exists);
}

/// What the loop computes but never uses may be poison.
Value Search::evaluate(const Linear &sum) {
  Value value = sum.emit(b);
  return sum.terms.empty() ? value : LLVM::FreezeOp::create(b, value);
}

/// The same, for a sum that must not wrap as the loop goes on.
Value Search::evaluateSmall(const Linear &sum) {
  constexpr int64_t bound = int64_t{1} << 61;
  Value value = evaluate(sum);
  require(Predicate::ult, apply<arith::AddIOp>(value, bound),
          emitInteger(b, 2 * bound));
  return value;
}

/// Keeps the longer side of iteration `index`.
void Search::avoid(Value index) {
  Value isEarly = b.createOrFold<arith::CmpIOp>(
      Predicate::slt, index, apply<arith::ShRSIOp>(count, 1));
  Value after = b.createOrFold<arith::MaxSIOp>(interior.begin,
                                               apply<arith::AddIOp>(index, 1));
  Value before = b.createOrFold<arith::MinSIOp>(interior.end, index);
  interior.begin =
      b.createOrFold<arith::SelectOp>(isEarly, after, interior.begin);
  interior.end = b.createOrFold<arith::SelectOp>(isEarly, interior.end, before);
}

void Search::cutEdge(const Assumption &assumption) {
  Value low = evaluateSmall(assumption.low);
  Value high = evaluateSmall(assumption.high);
  int64_t growth = assumption.high.stride - assumption.low.stride;
  if (growth == 0)
    return require(Predicate::sle, low, high);
  // The two meet in iteration `gap / step`.
  int64_t step = std::abs(growth);
  Value gap = growth > 0 ? b.createOrFold<arith::SubIOp>(low, high)
                         : b.createOrFold<arith::SubIOp>(high, low);
  if (assumption.kind == Assumption::Kind::Differs)
    return avoid(gap);
  gap = apply<arith::AddIOp>(gap, growth > 0 ? step - 1 : step);
  Value bound = apply<arith::DivUIOp>(apply<arith::MaxSIOp>(gap, 0), step);
  if (growth > 0)
    interior.begin = b.createOrFold<arith::MaxSIOp>(interior.begin, bound);
  else
    interior.end = b.createOrFold<arith::MinSIOp>(interior.end, bound);
}

void Search::requireRange(const Assumption &assumption) {
  auto requireAt = [&](const Linear &index) {
    Value low = evaluate(assumption.low.at(index));
    require(Predicate::sle, low, evaluate(assumption.high.at(index)));
  };
  requireAt(first());
  if (assumption.low.stride != assumption.high.stride)
    requireAt(last());
}

/// One comparison, in which what the two addresses share cancels.
void Search::requireApart(const Stream &x, const Stream &y) {
  auto [xBegin, xEnd] = x.range(first(), last());
  auto [yBegin, yEnd] = y.range(first(), last());
  Linear lengths = xEnd.minus(xBegin).plus(yEnd.minus(yBegin));
  Value reach = evaluate(xEnd.minus(yBegin).plus(-1));
  require(Predicate::uge, reach, lengths.plus(-1).emit(b));
}

void Search::limitChunk(const Stream &x, const Stream &y) {
  auto [xBegin, xEnd] = x.range(Linear(), Linear());
  auto [yBegin, yEnd] = y.range(Linear(), Linear());
  Value ahead = evaluate(yBegin.minus(xEnd));
  Value gap =
      b.createOrFold<arith::MaxSIOp>(ahead, evaluate(xBegin.minus(yEnd)));
  // Whole vectors leave no remainder in each chunk.
  constexpr int64_t lanes = 8;
  Value steps = apply<arith::DivUIOp>(apply<arith::MaxSIOp>(gap, 0),
                                      std::abs(x.stride()));
  steps =
      apply<arith::AndIOp>(apply<arith::MinUIOp>(steps, maxIterations), -lanes);
  require(Predicate::sgt, steps, emitInteger(b, 0));
  interior.chunk = interior.chunk
                       ? b.createOrFold<arith::MinSIOp>(interior.chunk, steps)
                       : steps;
}

Interior gather::emitInterior(Emitter &b, Value count, const Body &body,
                              const Plan &plan) {
  Search search(b, count);
  if (!body.assumptions.empty() || !plan.apart.empty() ||
      !plan.interleaved.empty())
    search.require(Predicate::slt, count, emitInteger(b, maxIterations));
  for (const Assumption &assumption : body.assumptions)
    if (assumption.kind != Assumption::Kind::Range)
      search.cutEdge(assumption);
  for (const Assumption &assumption : body.assumptions)
    if (assumption.kind == Assumption::Kind::Range)
      search.requireRange(assumption);
  for (auto [x, y] : plan.apart)
    search.requireApart(*x, *y);
  for (auto [x, y] : plan.interleaved)
    search.limitChunk(*x, *y);
  Value least = b.createOrFold<arith::AddIOp>(
      search.interior.begin, emitInteger(b, plan.minIterations));
  search.require(Predicate::sle, least, search.interior.end);
  return search.interior;
}
