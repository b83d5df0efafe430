// Gives a thread its own sums for what all iterations of a nest add to. See
// Note [Shared sums], and Runtime/OwnSums.h for the other half.

#include "Sums.h"

#include "../Checkpoint/Steps.h"
#include "../Gather/Gather.h"
#include "Dialect.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "Regions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

namespace {
/// The words of the runtime's `Nest` before its spans, and those of a `Span`.
constexpr int64_t nestWords = 2;
enum Word : uint8_t {
  First,
  Last,
  Low,
  High,
  Distance,
  Width,
  Limit,
  SpanWords = 10
};

/// The bytes of a span that are worth adding up for one turn of a work loop.
constexpr int64_t bytesPerTurn = 1024;

/// The accesses of a nest that start from one pointer.
struct Span {
  /// The size of the floats that they add; 0 if they read or clear.
  int64_t width;
  SmallVector<Operation *> accesses;
  /// The nest need not come back to the same addresses.
  bool isScattered = false;
};

class Nest {
public:
  explicit Nest(Operation *loop) : loop(loop), b(loop->getLoc(), loop) {}

  /// Fails if the nest waits for other threads, or may read shadows unseen.
  LogicalResult findReads(SymbolTableCollection &symbols);
  void findSums(const SetVector<Operation *> &shared);

  /// Appends the accumulations that it has redirected.
  void rewrite(SmallVectorImpl<Operation *> &redirected);

private:
  bool isQuiet(Operation *op, SymbolTableCollection &symbols,
               DenseSet<Operation *> &entered);
  bool isWork(Value value, DenseSet<Value> &seen) const;
  bool isScattered(Operation *add) const;
  bool isWholeShare() const;
  Value emitLimit(const Span &span);
  void keepCopyForOneThread();
  Operation *placeOfTest(Operation *access) const;
  Value wordOf(int64_t span, Word word);
  Value load(int64_t span, Word word);
  void emitTests(int64_t index, const Span &span);
  void redirect(int64_t index, AccumulateOp add);

  Operation *loop;
  Emitter b;
  /// By their first pointer and their width.
  llvm::MapVector<std::pair<Value, int64_t>, Span> spans;
  Value state;
  /// It reads shadows of the thread's own memory, which no span watches.
  bool readsUnshared = false;
  /// The ops that hold a test, which may move the buffers.
  DenseSet<Operation *> testing;
  DenseMap<std::pair<Operation *, int64_t>, Value> movedRoots;
};
} // namespace

static Value rootOf(Value address) {
  while (auto step = address.getDefiningOp<LLVM::GEPOp>())
    address = step.getBase();
  return address;
}

/// Whether `op` itself reads or clears no shadow that other threads add to.
bool Nest::isQuiet(Operation *op, SymbolTableCollection &symbols,
                   DenseSet<Operation *> &entered) {
  readsUnshared |= op->hasAttr(unsharedAttrName) && !isa<AccumulateOp>(op);
  if (op->hasAttr(unsharedAttrName) || isMemoryEffectFree(op) ||
      op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
    return true;
  if (isa<ShadowLoadOp>(op))
    return isa<LLVM::LLVMPointerType, MemRefType>(op->getResult(0).getType());
  if (isa_and_nonnull<AutodiffDialect>(op->getDialect()))
    return !isa<ShadowStoreOp>(op);
  Behavior behavior = describe(op, symbols);
  if (behavior.kind != Behavior::Kind::Call)
    return behavior.isPure() || behavior.kind == Behavior::Kind::Load ||
           isa<cf::AssertOp, LLVM::NoAliasScopeDeclOp>(op);
  auto check = [&](Operation *inner) {
    return WalkResult(success(isQuiet(inner, symbols, entered)));
  };
  return !isRegion(behavior.symbol) &&
         (!entered.insert(behavior.symbol).second ||
          !behavior.symbol->getRegion(0).walk(check).wasInterrupted());
}

LogicalResult Nest::findReads(SymbolTableCollection &symbols) {
  DenseSet<Operation *> entered;
  auto visit = [&](Operation *op) {
    if (isQuiet(op, symbols, entered))
      return WalkResult::advance();
    if (!isa<ShadowLoadOp, ShadowStoreOp>(op) || !gather::Access::of(op))
      return WalkResult::interrupt();
    spans[{rootOf(bytesOf(op).address), 0}].accesses.push_back(op);
    return WalkResult::advance();
  };
  return failure(loop->walk(visit).wasInterrupted());
}

/// Whether `value` seems to follow the work that the thread was dealt, which
/// the outermost loop runs through. A wrong guess only costs time.
bool Nest::isWork(Value value, DenseSet<Value> &seen) const {
  Operation *owner = value.getParentBlock()->getParentOp();
  if (!loop->isAncestor(owner) || !seen.insert(value).second)
    return false;
  Operation *op = value.getDefiningOp();
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    OpOperand *start =
        cast<LoopLikeOpInterface>(owner).getTiedLoopInit(argument);
    return owner == loop || (start && isWork(start->get(), seen));
  }
  if (auto read = dyn_cast<TapeReadOp>(op))
    return isWork(read.getIndex(), seen);
  return isa<UnpackOp>(op) ||
         llvm::any_of(Program::inputsOf(op),
                      [&](Value input) { return isWork(input, seen); });
}

/// Whether locks would serve `add` badly: its addresses have no bounds, or its
/// loop runs over a triangle or a sparse row, which other threads' may overlap.
bool Nest::isScattered(Operation *add) const {
  auto inner = add->getParentOfType<scf::ForOp>();
  if (!inner || !loop->isAncestor(inner))
    return false;
  auto outer = inner->getParentOfType<scf::ForOp>();
  DenseSet<Value> seen;
  return !hasHull(bytesOf(add).address, inner) ||
         (outer && loop->isAncestor(outer) &&
          isWork(inner.getUpperBound(), seen));
}

/// Whether the nest seems to be all of a thread's work between two barriers.
bool Nest::isWholeShare() const {
  Operation *around = loop->getParentOfType<LoopLikeOpInterface>();
  if (!around)
    around = loop->getParentOfType<FunctionOpInterface>();
  auto findBarrier = [](Operation *op) {
    return WalkResult(failure(calleeNameOf(op) == (prefix + "barrier").str()));
  };
  return isRegion(around) || around->walk(findBarrier).wasInterrupted();
}

void Nest::findSums(const SetVector<Operation *> &shared) {
  SmallVector<AccumulateOp> adds;
  // A loop that tests each address can hold no pages for its other sums.
  DenseSet<Operation *> scattering;
  bool mayScatter = isWholeShare();
  loop->walk([&](AccumulateOp add) {
    Type type = add.getValue().getType();
    Value root = rootOf(add.getShadow());
    if (!shared.contains(add) || !(type.isF32() || type.isF64()) ||
        isa<MemRefType>(root.getType()) ||
        static_cast<int64_t>(add.getAlignment().value_or(8)) < sizeOf(type) ||
        loop->isAncestor(root.getParentBlock()->getParentOp()) ||
        spans.contains({root, 0}) ||
        (readsUnshared && !add->hasAttr(onlySharedAttrName)))
      return;
    adds.push_back(add);
    if (mayScatter && isScattered(add))
      scattering.insert(add->getParentOfType<LoopLikeOpInterface>());
  });
  for (AccumulateOp add : adds) {
    DenseSet<Value> seen;
    bool moves = isWork(add.getShadow(), seen);
    if (moves &&
        !scattering.contains(add->getParentOfType<LoopLikeOpInterface>()))
      continue;
    int64_t width = sizeOf(add.getValue().getType());
    Span &span = spans[{rootOf(add.getShadow()), width}];
    span.width = width;
    span.isScattered |= moves;
    span.accesses.push_back(add);
  }
  // What else goes to those arrays has a buffer at no further cost.
  for (AccumulateOp add : adds) {
    auto *span =
        spans.find({rootOf(add.getShadow()), sizeOf(add.getValue().getType())});
    if (span != spans.end() && span->second.isScattered &&
        !llvm::is_contained(span->second.accesses, add))
      span->second.accesses.push_back(add);
  }
}

/// The outermost loop before which the addresses of `access` can be bounded, or
/// else `access`.
Operation *Nest::placeOfTest(Operation *access) const {
  Operation *place = access;
  for (Operation *op = access; op != loop;) {
    op = op->getParentOp();
    auto around = dyn_cast<scf::ForOp>(op);
    if (around && hasHull(bytesOf(access).address, around))
      place = op;
  }
  return place;
}

Value Nest::wordOf(int64_t span, Word word) {
  return offsetPointer(b, state, 8 * (nestWords + span * SpanWords + word));
}

Value Nest::load(int64_t span, Word word) {
  return LLVM::LoadOp::create(b, b.getI64Type(), wordOf(span, word));
}

void Nest::emitTests(int64_t index, const Span &span) {
  llvm::MapVector<Operation *, SmallVector<Operation *>> places;
  for (Operation *access : span.accesses)
    places[placeOfTest(access)].push_back(access);
  for (auto &[place, accesses] : places) {
    b.setInsertionPoint(place);
    Hull range = emitRange(b, dyn_cast<scf::ForOp>(place), accesses);
    Value below = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, range.low,
                                        load(index, Low));
    Value above = arith::CmpIOp::create(b, arith::CmpIPredicate::sgt,
                                        range.high, load(index, High));
    emitIf(b, arith::OrIOp::create(b, below, above), [&] {
      openmp::callRuntime(
          b, "extendSpan",
          {state, emitInteger(b, index), range.low, range.high});
    });
    LLVM::StoreOp::create(
        b, arith::MinSIOp::create(b, range.low, load(index, First)),
        wordOf(index, First));
    LLVM::StoreOp::create(
        b, arith::MaxSIOp::create(b, range.high, load(index, Last)),
        wordOf(index, Last));
    for (Operation *op = place->getParentOp(); op; op = op->getParentOp())
      testing.insert(op);
  }
}

/// `address`, were it to start from `root` instead.
static Value rebase(Emitter &b, Value address, Value root) {
  auto step = address.getDefiningOp<LLVM::GEPOp>();
  if (!step)
    return root;
  Value base = rebase(b, step.getBase(), root);
  auto copy = cast<LLVM::GEPOp>(b.clone(*step));
  copy.getBaseMutable().assign(base);
  copy.setNoWrapFlags(LLVM::GEPNoWrapFlags::none);
  return copy;
}

void Nest::redirect(int64_t index, AccumulateOp add) {
  Operation *place = add;
  while (place != loop && !testing.contains(place->getParentOp()))
    place = place->getParentOp();
  Value &moved = movedRoots[{place, index}];
  if (!moved) {
    b.setInsertionPoint(place);
    Value root = rootOf(add.getShadow());
    Value start = LLVM::PtrToIntOp::create(b, b.getI64Type(), root);
    start = arith::AddIOp::create(b, start, load(index, Distance));
    moved = LLVM::IntToPtrOp::create(b, root.getType(), start);
  }
  b.setInsertionPoint(add);
  add.getShadowMutable().assign(rebase(b, add.getShadow(), moved));
  // The buffer is only aligned as `calloc` does it.
  add.setAlignment(sizeOf(add.getValue().getType()));
}

Value Nest::emitLimit(const Span &span) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  if (!span.isScattered || !counted)
    return emitInteger(b, -1);
  Value turns = castInteger(b, counted.getUpperBound(), b.getI64Type());
  return arith::MulIOp::create(
      b, arith::AddIOp::create(b, turns, emitInteger(b, bytesPerTurn)),
      emitInteger(b, bytesPerTurn));
}

/// A test for each element would slow down a thread that needs none.
void Nest::keepCopyForOneThread() {
  Value isAlone = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne,
      openmp::callRuntime(b, "isAlone", {}, b.getI64Type()), emitInteger(b, 0));
  auto choice = scf::IfOp::create(b, loop->getResultTypes(), isAlone,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop->replaceAllUsesWith(choice);
  b.setInsertionPointToEnd(choice.thenBlock());
  scf::YieldOp::create(b, b.clone(*loop)->getResults());
  b.setInsertionPointToEnd(choice.elseBlock());
  loop->moveBefore(scf::YieldOp::create(b, loop->getResults()));
  b.setInsertionPoint(loop);
}

void Nest::rewrite(SmallVectorImpl<Operation *> &redirected) {
  if (llvm::all_of(spans, [](auto &span) { return span.second.width == 0; }))
    return;
  b.setInsertionPoint(loop);
  if (llvm::any_of(spans, [](auto &span) { return span.second.isScattered; }))
    keepCopyForOneThread();
  auto count = static_cast<int64_t>(spans.size());
  state = emitVariable(b, LLVM::LLVMArrayType::get(
                              b.getI64Type(), nestWords + count * SpanWords));
  for (int64_t index : llvm::seq(count)) {
    const Span &span = spans.begin()[index].second;
    LLVM::StoreOp::create(b, emitInteger(b, span.width), wordOf(index, Width));
    LLVM::StoreOp::create(b, emitLimit(span), wordOf(index, Limit));
  }
  openmp::callRuntime(b, "beginNest", {state, emitInteger(b, count)});
  b.setInsertionPointAfter(loop);
  openmp::callRuntime(b, "endNest", state);
  for (int64_t index : llvm::seq(count))
    emitTests(index, spans.begin()[index].second);
  for (int64_t index : llvm::seq(count)) {
    const Span &span = spans.begin()[index].second;
    if (span.width == 0)
      continue;
    for (Operation *add : span.accesses)
      redirect(index, cast<AccumulateOp>(add));
    llvm::append_range(redirected, span.accesses);
  }
}

SmallVector<Operation *>
openmp::addOwnSums(Operation *function, const SetVector<Operation *> &shared) {
  SymbolTableCollection symbols;
  SmallVector<Nest, 0> nests;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    Nest nest(op);
    if (!isa<scf::ForOp, scf::WhileOp>(op) || failed(nest.findReads(symbols)))
      return WalkResult::advance();
    nest.findSums(shared);
    nests.push_back(std::move(nest));
    return WalkResult::skip();
  });
  SmallVector<Operation *> redirected;
  for (Nest &nest : nests)
    nest.rewrite(redirected);
  return redirected;
}
