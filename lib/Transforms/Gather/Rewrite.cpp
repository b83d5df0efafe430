// Emits the loop over the interior.
//
// Note [Gathering]. A loop that adds to d[i], d[i + 1] and d[i + 2] on its way
// up is done with d[i] after iteration i. So only that sum goes to memory. The
// other two move one place down a window of carried values, which is flushed
// after the loop. LLVM vectorizes such a window with shuffles.

#include "Gather.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

namespace {
/// The accumulations of a stream that reach the same addresses.
struct Window {
  /// The address of place 0, which moves by `stride` in each iteration.
  Linear address;
  int64_t stride;
  /// What each place adds. A window that stays has only one.
  SmallVector<SmallVector<AccumulateOp, 1>> places;
  Type type;
  IntegerAttr alignment;

  size_t carried() const { return stride == 0 ? 1 : places.size() - 1; }
};

/// An address in the current iteration.
struct Cell {
  Value content;
  Operation *store = nullptr;
};

class FastLoop {
public:
  FastLoop(Emitter &b, const Interior &interior, const Body &body,
           const Plan &plan);
  SmallVector<Value> emit(scf::ForOp loop, ValueRange inits);

private:
  int64_t strideOf(const Stream &stream) const {
    return plan.isReversed ? -stream.stride() : stream.stride();
  }
  void addWindows(const Stream &stream);
  Value emitAddress(const Linear &start, int64_t stride);
  Value emitIndex(const Linear &sum, Type type);
  SmallVector<Value> copyBlock(Block &block);
  void copyAccess(const Stream &stream, const Access &access);
  Value sumOf(ArrayRef<AccumulateOp> place, Value waiting);
  void shiftWindows(ValueRange carried, SmallVectorImpl<Value> &next);
  void flushWindows(ValueRange carried, Value count);

  Emitter &b;
  const Interior &interior;
  const Body &body;
  const Plan &plan;
  /// The iteration of the old loop that comes first.
  Linear first;
  SmallVector<Window, 0> windows;
  /// The accesses that run in every iteration, at an address with a form.
  DenseMap<Operation *, std::pair<const Stream *, const Access *>> regular;
  DenseMap<std::pair<const Stream *, int64_t>, Cell> cells;
  scf::ForOp fast;
  IRMapping copies;
};
} // namespace

FastLoop::FastLoop(Emitter &b, const Interior &interior, const Body &body,
                   const Plan &plan)
    : b(b), interior(interior), body(body), plan(plan),
      first(plan.isReversed ? Linear::of(interior.end).plus(-1)
                            : Linear::of(interior.begin)) {
  for (const Stream &stream : body.streams)
    for (const Access &access : stream.accesses)
      if (stream.origin && !access.isConditional)
        regular[access.op] = {&stream, &access};
  for (const Stream *stream : plan.gathered)
    addWindows(*stream);
}

void FastLoop::addWindows(const Stream &stream) {
  int64_t stride = strideOf(stream);
  SmallVector<Access> accesses = stream.accesses;
  if (stride < 0)
    std::reverse(accesses.begin(), accesses.end());
  size_t start = windows.size();
  for (const Access &access : accesses) {
    auto add = cast<AccumulateOp>(access.op);
    Type type = add.getValue().getType();
    Linear address = stream.origin->at(first).plus(access.offset);
    auto distance = [&](const Window &window) {
      return address.constant - window.address.constant;
    };
    Window *window =
        llvm::find_if(llvm::drop_begin(windows, start), [&](Window &other) {
          return (stride == 0 ? distance(other) : distance(other) % stride) ==
                 0;
        });
    IntegerAttr alignment =
        b.getI64IntegerAttr(add.getAlignment().value_or(alignOf(type)));
    if (window == windows.end())
      window =
          &windows.emplace_back(Window{address, stride, {}, type, alignment});
    window->places.resize(stride == 0 ? 1 : distance(*window) / stride + 1);
    window->places.back().push_back(add);
    if (alignment.getInt() < window->alignment.getInt())
      window->alignment = alignment;
  }
}

/// In the plainest form, since LLVM would have to prove again that the old
/// indices do not wrap.
Value FastLoop::emitAddress(const Linear &start, int64_t stride) {
  Emitter before(b.getLoc(), fast);
  Value base = start.emitAddress(before);
  if (stride == 0)
    return base;
  Value steps = fast.getInductionVar();
  if (stride < 0)
    steps = arith::SubIOp::create(b, emitInteger(b, 0), steps,
                                  arith::IntegerOverflowFlags::nsw);
  return LLVM::GEPOp::create(
      b, base.getType(),
      LLVM::LLVMArrayType::get(b.getI8Type(), std::abs(stride)), base,
      ValueRange(steps), LLVM::GEPNoWrapFlags::inbounds);
}

Value FastLoop::emitIndex(const Linear &sum, Type type) {
  Linear index =
      first.plus(Linear::of(fast.getInductionVar()), plan.isReversed ? -1 : 1);
  return castInteger(b, sum.at(index).emit(b), type);
}

/// In a parallel loop nothing else touches a stream, so each of its addresses
/// needs at most one load and one store.
void FastLoop::copyAccess(const Stream &stream, const Access &access) {
  if (llvm::is_contained(plan.gathered, &stream))
    return;
  Cell unshared;
  Cell &cell = plan.isParallel && stream.isUniform()
                   ? cells[{&stream, access.offset}]
                   : unshared;
  if (access.isLoad() && cell.content)
    return copies.map(access.value(), cell.content);
  Value address = emitAddress(stream.origin->at(first).plus(access.offset),
                              strideOf(stream));
  Access copy{nullptr};
  if (auto add = dyn_cast<AccumulateOp>(access.op); add && &cell != &unshared) {
    if (!cell.content)
      cell.content = ShadowLoadOp::create(b, add.getValue().getType(), address,
                                          ValueRange(), add.getAlignmentAttr());
    Value sum =
        emitSum(b, cell.content, copies.lookupOrDefault(add.getValue()));
    copy.op = ShadowStoreOp::create(b, sum, address, ValueRange(),
                                    add.getAlignmentAttr());
  } else {
    copy.op = b.clone(*access.op, copies);
    copy.address().set(address);
  }
  cell.content = copy.value();
  if (copy.isLoad())
    return;
  if (Operation *earlier = std::exchange(cell.store, copy.op))
    earlier->erase();
}

/// Returns what `block` yields.
SmallVector<Value> FastLoop::copyBlock(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (auto way = body.branches.find(&op); way != body.branches.end())
      copies.map(op.getResults(),
                 copyBlock(op.getRegion(way->second ? 0 : 1).front()));
    else if (auto found = regular.find(&op); found != regular.end())
      copyAccess(*found->second.first, *found->second.second);
    else if (auto sum = body.remainders.find(&op); sum != body.remainders.end())
      copies.map(op.getResult(0),
                 emitIndex(sum->second, op.getResult(0).getType()));
    else
      b.clone(op, copies);
  }
  return llvm::map_to_vector(
      block.getTerminator()->getOperands(),
      [&](Value value) { return copies.lookupOrDefault(value); });
}

Value FastLoop::sumOf(ArrayRef<AccumulateOp> place, Value waiting) {
  for (AccumulateOp add : place) {
    Value term = copies.lookupOrDefault(add.getValue());
    waiting = waiting ? emitSum(b, waiting, term) : term;
  }
  return waiting;
}

void FastLoop::shiftWindows(ValueRange carried, SmallVectorImpl<Value> &next) {
  SmallVector<std::pair<const Window *, Value>> finished;
  for (const Window &window : windows) {
    for (auto [index, place] : llvm::enumerate(window.places)) {
      Value sum =
          sumOf(place, index < window.carried() ? carried[index] : Value());
      if (index == 0 && window.stride != 0)
        finished.emplace_back(&window, sum);
      else
        next.push_back(sum);
    }
    carried = carried.drop_front(window.carried());
  }
  // LLVM needs the next values of a window before any store of its last ones.
  for (auto [window, sum] : finished)
    AccumulateOp::create(b, sum, emitAddress(window->address, window->stride),
                         ValueRange(), window->alignment);
}

void FastLoop::flushWindows(ValueRange carried, Value count) {
  for (const Window &window : windows) {
    for (auto [index, sum] :
         llvm::enumerate(carried.take_front(window.carried()))) {
      Linear steps = Linear::of(count).plus(static_cast<int64_t>(index));
      Value address = window.address.plus(steps, window.stride).emitAddress(b);
      AccumulateOp::create(b, sum, address, ValueRange(), window.alignment);
    }
    carried = carried.drop_front(window.carried());
  }
}

/// The lowering puts the accesses of the loop into the group. More copies of
/// the body would cost compile time, and help only to hide the latency of sums.
static void markParallel(scf::ForOp loop, bool hasSums) {
  Builder b(loop);
  MLIRContext *context = loop.getContext();
  auto once = LLVM::LoopInterleaveAttr::get(context, b.getI32IntegerAttr(1));
  auto rolled = LLVM::LoopUnrollAttr::get(
      context, {}, {}, /*runtimeDisable=*/b.getBoolAttr(true), {}, {}, {}, {});
  loop->setAttr(
      "loop_annotation",
      LLVM::LoopAnnotationAttr::get(context, {}, {}, hasSums ? nullptr : once,
                                    rolled, {}, {}, {}, {}, {}, {}, {}, {}, {},
                                    {}, LLVM::AccessGroupAttr::get(context)));
}

SmallVector<Value> FastLoop::emit(scf::ForOp loop, ValueRange inits) {
  SmallVector<Value> carried = inits;
  for (const Window &window : windows)
    carried.append(window.carried(), emitZero(b, window.type));
  Value count = b.createOrFold<arith::SubIOp>(interior.end, interior.begin);
  Value start = first.emit(b);
  fast = scf::ForOp::create(b, loop.getLowerBound(), count, loop.getStep(),
                            carried,
                            [](OpBuilder &, Location, Value, ValueRange) {});
  if (plan.isParallel)
    markParallel(fast, !inits.empty() ||
                           llvm::any_of(windows, [](const Window &window) {
                             return window.stride == 0;
                           }));

  b.setInsertionPointToEnd(fast.getBody());
  auto noWrap = arith::IntegerOverflowFlags::nsw;
  Value step = fast.getInductionVar();
  copies.map(loop.getInductionVar(),
             plan.isReversed
                 ? b.createOrFold<arith::SubIOp>(start, step, noWrap)
                 : b.createOrFold<arith::AddIOp>(step, start, noWrap));
  copies.map(loop.getRegionIterArgs(), fast.getRegionIterArgs());
  SmallVector<Value> next = copyBlock(*loop.getBody());
  shiftWindows(fast.getRegionIterArgs().drop_front(inits.size()), next);
  scf::YieldOp::create(b, next);

  b.setInsertionPointAfter(fast);
  flushWindows(fast.getResults().drop_front(inits.size()), count);
  return fast.getResults().take_front(inits.size());
}

SmallVector<Value> gather::emitFastLoop(Emitter &b, scf::ForOp loop,
                                        ValueRange inits,
                                        const Interior &interior,
                                        const Body &body, const Plan &plan) {
  if (!interior.chunk)
    return FastLoop(b, interior, body, plan).emit(loop, inits);
  auto emitChunk = [&](OpBuilder &, Location, Value from, ValueRange carried) {
    Value to = arith::MinSIOp::create(
        b, arith::AddIOp::create(b, from, interior.chunk), interior.end);
    Interior chunk{from, to, interior.exists};
    if (plan.isReversed) {
      Value mirror = arith::AddIOp::create(b, interior.begin, interior.end);
      chunk.begin = arith::SubIOp::create(b, mirror, to);
      chunk.end = arith::SubIOp::create(b, mirror, from);
    }
    scf::YieldOp::create(b, FastLoop(b, chunk, body, plan).emit(loop, carried));
  };
  return scf::ForOp::create(b, interior.begin, interior.end, interior.chunk,
                            inits, emitChunk)
      .getResults();
}
