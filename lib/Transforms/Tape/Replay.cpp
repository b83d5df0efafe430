// Replaces the tape of a kernel's loop by a replay. See Note [Replays].

#include "Replay.h"
#include "Plan.h"

#include "../../Analysis/Tiles.h"
#include "../../Conversion/Device.h"
#include "../Structure/Origin.h"
#include "EnzymeMLIR/Analysis/Separation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

using Predicate = arith::CmpIPredicate;

/// A shorter tape stays on the stack.
static constexpr double maxTapeBytes = 16384;

/// Each snapshot lies a quarter of the way to the iteration that is wanted, so
/// n iterations run about log2(n) / 3 times. Beyond 10^8, the stack fills up
/// and that grows faster.
static constexpr int64_t maxSnapshots = 64, fraction = 4;

namespace {
class Replay {
public:
  Replay(Operation *writer, SymbolTableCollection &symbols);

  /// An op that rules it out, or null.
  Operation *findObstacle() const;
  void pinRounding() const;
  void emit(Records &records);

private:
  SmallVector<Value> stepFrom(Emitter &b, Value index, ValueRange state) const;
  void emitIteration(Emitter &b, const ReplaySlice &slice, Value index,
                     ValueRange state, IRMapping &copies) const;
  void startSnapshots(Emitter &b, ValueRange first);
  SmallVector<Value> readSnapshot(Emitter &b, Value slot) const;
  void writeSnapshot(Emitter &b, Value slot, Value index,
                     ValueRange state) const;
  Value addSnapshot(Emitter &b, Value wanted, ValueRange last) const;
  SmallVector<Value> findState(Emitter &b, Value wanted) const;

  Operation *writer, *loop;
  /// For the fields of the record, and for the next values of `step.carried`.
  ReplaySlice body, step;
  /// The values from before the loop, as the reverse sweep sees them.
  IRMapping outer;
  /// The stack, and one record for the slot of its top.
  TapeNewOp snapshots, top;
};
} // namespace

static ValueRange savedBy(Operation *writer) {
  auto pack = dyn_cast<PackOp>(writer);
  return pack ? pack.getValues() : cast<TapeWriteOp>(writer).getValues();
}

/// Whether `field` links the record of an uncounted loop to the one before.
static bool isLink(Value field) {
  return isa<BlockArgument>(field) && isa<TapeType>(field.getType());
}

static Value firstOf(Value carried) {
  Operation *loop = carried.getParentBlock()->getParentOp();
  size_t after = carried.getParentBlock()->getNumArguments() -
                 cast<BlockArgument>(carried).getArgNumber();
  return loop->getOperand(loop->getNumOperands() - after);
}

static Value nextOf(Value carried) {
  Operation *loop = carried.getParentBlock()->getParentOp();
  unsigned position = cast<BlockArgument>(carried).getArgNumber();
  return loop->getRegions().back().front().back().getOperand(
      isa<scf::ForOp>(loop) ? position - 1 : position);
}

Replay::Replay(Operation *writer, SymbolTableCollection &symbols)
    : writer(writer), loop(writer->getParentOp()), body(loop, symbols),
      step(loop, symbols) {
  for (Value field : savedBy(writer))
    if (!isLink(field))
      body.add(field);
  step.carried = body.carried;
  // The list grows as the step needs more.
  for (size_t next = 0; next < step.carried.size(); ++next)
    step.add(nextOf(step.carried[next]));
}

Operation *Replay::findObstacle() const {
  if (body.obstacle || step.obstacle)
    return body.obstacle ? body.obstacle : step.obstacle;
  return step.findUnevenCollective();
}

void Replay::pinRounding() const {
  llvm::SetVector<Operation *> all = body.ops;
  all.insert_range(step.ops);
  autodiff::pinRounding(all.getArrayRef());
}

void Replay::emitIteration(Emitter &b, const ReplaySlice &slice, Value index,
                           ValueRange state, IRMapping &copies) const {
  if (auto counted = dyn_cast<scf::ForOp>(loop))
    copies.map(counted.getInductionVar(), index);
  copies.map(step.carried, state);
  // Other threads may still read what the last replay has stored.
  if (slice.hasScratch && alwaysWaits(loop))
    emitBarrier(b);
  slice.emit(b, copies);
}

SmallVector<Value> Replay::stepFrom(Emitter &b, Value index,
                                    ValueRange state) const {
  IRMapping copies = outer;
  emitIteration(b, step, index, state, copies);
  return llvm::map_to_vector(step.carried, [&](Value carried) {
    return copies.lookup(nextOf(carried));
  });
}

/// The number of an iteration, and what the loop carries into it.
SmallVector<Value> Replay::readSnapshot(Emitter &b, Value slot) const {
  TapeNewOp tape = snapshots;
  auto types = llvm::to_vector(tape.getFields().getAsValueRange<TypeAttr>());
  return TapeReadOp::create(b, types, tape, slot, tape.getSizes().front(),
                            IntegerAttr())
      .getResults();
}

void Replay::writeSnapshot(Emitter &b, Value slot, Value index,
                           ValueRange state) const {
  TapeNewOp tape = snapshots;
  SmallVector<Value> fields{index};
  llvm::append_range(fields, state);
  TapeWriteOp::create(b, tape, slot, tape.getSizes().front(), fields,
                      IntegerAttr());
}

static void writeCell(Emitter &b, TapeNewOp cell, Value value) {
  TapeWriteOp::create(b, cell, emitInteger(b, 0), cell.getSizes().front(),
                      value, IntegerAttr());
}

static Value readCell(Emitter &b, TapeNewOp cell) {
  return TapeReadOp::create(b, b.getI64Type(), cell, emitInteger(b, 0),
                            cell.getSizes().front(), IntegerAttr())
      .getResult(0);
}

/// Their arena ends after the op at the insertion point.
void Replay::startSnapshots(Emitter &b, ValueRange first) {
  Value arena = ArenaNewOp::create(b);
  SmallVector<Type> types{b.getI64Type()};
  top =
      TapeNewOp::create(b, arena, emitInteger(b, 1), b.getTypeArrayAttr(types));
  llvm::append_range(types, first.getTypes());
  snapshots = TapeNewOp::create(b, arena, emitInteger(b, maxSnapshots),
                                b.getTypeArrayAttr(types));
  for (Operation *tape : {top, snapshots})
    tape->setAttr(snapshotsAttrName, b.getUnitAttr());
  Value zero = emitInteger(b, 0);
  writeCell(b, top, zero);
  writeSnapshot(b, zero, zero, first);
  b.setInsertionPointAfter(&*b.getInsertionPoint());
  ArenaFreeOp::create(b, arena);
}

/// `last` is the top slot, and then its snapshot. Returns the new top. The last
/// slot of all takes `wanted` itself.
Value Replay::addSnapshot(Emitter &b, Value wanted, ValueRange last) const {
  Value one = emitInteger(b, 1), start = last[1];
  Value slot = arith::AddIOp::create(b, last[0], one);
  Value rest = arith::SubIOp::create(b, wanted, start);
  Value part = arith::DivUIOp::create(
      b, arith::AddIOp::create(b, rest, emitInteger(b, fraction - 1)),
      emitInteger(b, fraction));
  Value isLast = arith::CmpIOp::create(b, Predicate::eq, slot,
                                       emitInteger(b, maxSnapshots - 1));
  Value end = arith::AddIOp::create(
      b, start, arith::SelectOp::create(b, isLast, rest, part));
  auto advance = scf::ForOp::create(b, start, end, one, last.drop_front(2));
  auto inside = Emitter::atBlockEnd(b.getLoc(), advance.getBody());
  scf::YieldOp::create(inside, stepFrom(inside, advance.getInductionVar(),
                                        advance.getRegionIterArgs()));
  writeSnapshot(b, slot, end, advance.getResults());
  return slot;
}

/// What the loop carries into the iteration `wanted`. The last call was for the
/// one after, so at most the top snapshot lies beyond.
SmallVector<Value> Replay::findState(Emitter &b, Value wanted) const {
  Value slot = readCell(b, top);
  Value isBeyond = arith::CmpIOp::create(b, Predicate::sgt,
                                         readSnapshot(b, slot).front(), wanted);
  slot =
      arith::SubIOp::create(b, slot, castInteger(b, isBeyond, slot.getType()));
  SmallVector<Type> types(2, slot.getType());
  llvm::append_range(types, ValueRange(step.carried.getArrayRef()).getTypes());
  auto search = scf::WhileOp::create(b, types, slot, nullptr, nullptr);
  b.setInsertionPointToEnd(search.getBeforeBody());
  SmallVector<Value> last{search.getBeforeArguments().front()};
  llvm::append_range(last, readSnapshot(b, last.front()));
  scf::ConditionOp::create(
      b, arith::CmpIOp::create(b, Predicate::slt, last[1], wanted), last);
  b.setInsertionPointToEnd(search.getAfterBody());
  scf::YieldOp::create(b, addSnapshot(b, wanted, search.getAfterArguments()));
  b.setInsertionPointAfter(search);
  writeCell(b, top, search.getResult(0));
  return search.getResults().drop_front(2);
}

/// The number of the iteration that `reader` reads. An uncounted loop carries
/// how often its second region has run, and then two tapes.
static Value findIteration(Emitter &b, Operation *reader) {
  if (auto read = dyn_cast<TapeReadOp>(reader))
    return read.getIndex();
  Value count = reader->getBlock()->getArguments().take_back(3).front();
  return arith::SubIOp::create(
      b, count, emitInteger(b, reader->getParentRegion()->getRegionNumber()));
}

/// The records inside `forward` now pair with nothing, and its copies with the
/// readers inside `reverse`.
static void dropInnerRecords(Block *forward, Block *reverse) {
  forward->walk([](Operation *op) {
    if (siteOf(op))
      eraseWriter(op);
  });
  reverse->walk([](Operation *op) {
    if (siteOf(op))
      op->removeAttr("site");
  });
}

static void dropFusionMarks(Operation *op) {
  op->removeAttr(separableAttrName);
  op->removeAttr(repeatableAttrName);
}

void Replay::emit(Records &records) {
  Operation *reader = records.find(writer->getBlock())->second.reader();
  Operation *reverse = reader->getParentOp();
  Emitter b(loop->getLoc(), reverse);
  for (Value input : llvm::concat<const Value>(body.inputs, step.inputs))
    outer.map(input, restoreValue(records, input, b));
  auto first = llvm::map_to_vector(step.carried, [&](Value carried) {
    return restoreValue(records, firstOf(carried), b);
  });
  if (!first.empty())
    startSnapshots(b, first);

  b.setInsertionPointAfter(reader);
  Value index = findIteration(b, reader);
  IRMapping copies = outer;
  SmallVector<Value> state = first.empty() ? first : findState(b, index);
  if (body.arena) {
    copies.map(body.arena, ArenaNewOp::create(b));
    auto end = Emitter::atBlockTerminator(b.getLoc(), b.getBlock());
    ArenaFreeOp::create(end, copies.lookup(body.arena));
  }
  emitIteration(b, body, index, state, copies);
  for (auto [field, restored] :
       llvm::zip(savedBy(writer), reader->getResults()))
    restored.replaceAllUsesWith(isLink(field) ? emitPoison(b, field.getType())
                                              : copies.lookup(field));
  for (auto &[block, record] : records)
    if (block != writer->getBlock() && !loop->isAncestor(record.writer()))
      record.commit();

  // Fusion would run the iterations of the reverse in the other order.
  bool isOrdered = !first.empty() || body.hasScratch;
  for (Operation *each : {loop, reverse}) {
    for (Region &region : each->getRegions())
      region.walk(dropFusionMarks);
    if (isOrdered) {
      dropFusionMarks(each);
      Origin::of(each).sequential().attachTo(each);
    }
  }
  loop->removeAttr(fusionRemarkAttrName);
  remarkOnFusion(reverse, first.empty()
                              ? "replayed in its reverse, so it needs no tape"
                              : "replayed in its reverse from a few snapshots, "
                                "so it needs no tape");
  Block *reversed = reader->getBlock();
  reader->erase();
  dropInnerRecords(writer->getBlock(), reversed);
}

/// The most that the records inside `loop` take while it runs once.
static double boundOfTape(Operation *loop) {
  double total = 0;
  loop->walk([&](Operation *writer) {
    if (!isa<PackOp, TapeWriteOp>(writer))
      return;
    double bytes = 0;
    for (Type type : savedBy(writer).getTypes())
      bytes += static_cast<double>(tapeBytes(type));
    for (Operation *op = writer; op != loop;) {
      op = op->getParentOp();
      bytes *= static_cast<double>(boundOfRuns(op));
    }
    total += bytes;
  });
  return total;
}

/// Fusion leaves the loads of a tile to the reverse sweep. See Note [Tiles].
static bool holdsTiles(Operation *loop) {
  auto check = [](Operation *op) {
    return WalkResult(failure(op->hasAttr(awaitsFusionAttrName)));
  };
  return loop->walk(check).wasInterrupted();
}

void autodiff::replayLoop(const SweepPair &sweeps, Operation *writer) {
  Operation *loop = writer->getParentOp();
  if (!isa<scf::ForOp, scf::WhileOp>(loop) || isInParallelLoop(loop) ||
      boundOfTape(loop) <= maxTapeBytes ||
      (loop->hasAttr(separableAttrName) && holdsTiles(loop)))
    return;
  Replay trial(writer, sweeps.symbols);
  if (Operation *obstacle = trial.findObstacle())
    return loop->setAttr(unreplayedAttrName, LocationAttr(obstacle->getLoc()));
  trial.pinRounding();
  Records records = sweeps.records();
  Replay(writer, sweeps.symbols).emit(records);
}
