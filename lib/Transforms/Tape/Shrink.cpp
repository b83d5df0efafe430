// Makes records cheaper to keep, once their fields are chosen.

#include "Plan.h"

#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::autodiff;

/// A branch's record up to this size costs less as part of its parent's, taken
/// or not, than as an allocation and a pointer. All the cases of a switch get
/// as much as the two sides of an `if`.
static constexpr int64_t maxMergedBytes = 64;

static unsigned nestingDepth(Block *block) {
  unsigned depth = 0;
  for (Operation *op = block->getParentOp(); !isa<FunctionOpInterface>(op);
       op = op->getParentOp())
    ++depth;
  return depth;
}

static Value poisonAt(Operation *op, Type type) {
  Emitter b(op->getLoc(), op);
  return emitPoison(b, type);
}

void autodiff::eraseWriter(Operation *writer) {
  for (Value tape : writer->getResults())
    tape.replaceAllUsesWith(poisonAt(writer, tape.getType()));
  writer->erase();
}

static void eraseRecord(Operation *writer, Operation *reader) {
  for (Value result : reader->getResults())
    if (!result.use_empty())
      result.replaceAllUsesWith(poisonAt(reader, result.getType()));
  reader->erase();
  eraseWriter(writer);
}

/// Whether the record holds nothing, or only the link to its predecessor.
static bool isEmpty(const Record &record) {
  return llvm::all_of(llvm::make_first_range(record.fields()), [](Value value) {
    return isa<BlockArgument>(value) && isa<TapeType>(value.getType());
  });
}

/// Allocates the tape of an inner loop once for all iterations of the loop of
/// `record`, if its size is the same in each.
static void hoistInnerTape(Records &records, Record &record, TapeNewOp inner) {
  auto write = cast<TapeWriteOp>(record.writer());
  auto read = cast<TapeReadOp>(record.reader());
  auto loop = dyn_cast<LoopLikeOpInterface>(write->getParentOp());
  if (!loop || !llvm::all_of(inner->getOperands(), [&](Value operand) {
        return loop.isDefinedOutsideOfLoop(operand);
      }))
    return;
  // The inner loop of a kernel may be fused too.
  if (loop->hasAttr(separableAttrName) && isOnDevice(loop))
    return;
  Emitter b(inner.getLoc(), loop);
  SmallVector<Value> sizes{write.getSize()};
  llvm::append_range(sizes, inner.getSizes());
  Value whole =
      TapeNewOp::create(b, inner.getArena(), sizes, inner.getFields());

  b.setInsertionPointAfter(read);
  sizes = llvm::map_to_vector(inner.getSizes(), [&](Value size) -> Value {
    return restoreValue(records, size, b);
  });
  record.restore(inner).replaceAllUsesWith(
      TapeSliceOp::create(b, restoreValue(records, whole, b), read.getIndex(),
                          sizes, inner.getFields()));
  b.setInsertionPoint(inner);
  inner.replaceAllUsesWith(TapeSliceOp::create(b, whole, write.getIndex(),
                                               inner.getSizes(),
                                               inner.getFields())
                               .getSlice());
}

/// Settles the fields of the records at `depth`, and erases the empty ones.
static void settleRecords(const SweepPair &sweeps, unsigned depth) {
  Records records = sweeps.records();
  for (auto &[block, record] : records) {
    if (nestingDepth(block) != depth)
      continue;
    record.dropUnused();
    if (!isa<TapeWriteOp>(record.writer()))
      continue;
    for (Value value : llvm::to_vector(llvm::make_first_range(record.fields())))
      if (auto inner = value.getDefiningOp<TapeNewOp>())
        hoistInnerTape(records, record, inner);
    record.dropUnused();
  }
  for (auto &[block, record] : records)
    if (nestingDepth(block) <= depth)
      record.commit();
  auto empty = llvm::filter_to_vector(records, [&](const auto &entry) {
    return nestingDepth(entry.first) == depth && isEmpty(entry.second);
  });
  for (auto &[block, record] : empty)
    eraseRecord(record.writer(), record.reader());
}

/// Replaces `branch` by one that also yields the fields of `merged`.
static ValueRange yieldFields(Operation *branch, ArrayRef<Record *> merged) {
  SmallVector<Type> types;
  for (Record *record : merged) {
    for (Value value : cast<PackOp>(record->writer()).getValues()) {
      types.push_back(value.getType());
      for (Region &region : branch->getRegions()) {
        Operation *yield = region.front().getTerminator();
        bool isOwn = yield->getBlock() == record->writer()->getBlock();
        yield->insertOperands(yield->getNumOperands(),
                              isOwn ? value : poisonAt(yield, value.getType()));
      }
    }
  }
  return addResults(branch, types)->getResults().take_back(types.size());
}

static int64_t bytesOf(const Record &record) {
  int64_t bytes = 0;
  for (Value value : llvm::make_first_range(record.fields()))
    bytes += tapeBytes(value.getType());
  return bytes;
}

/// If the record of a called function holds nothing but one link, that field.
static std::optional<std::pair<Value, Value>>
findOnlyLink(const SweepPair &sweeps, const Records &records) {
  const auto *body = records.find(&sweeps.forward->getRegion(0).front());
  if (body == records.end() || sweeps.isFree(body->first))
    return std::nullopt;
  auto used =
      llvm::filter_to_vector(body->second.fields(), [](const auto &field) {
        return !field.second.use_empty();
      });
  if (used.size() != 1 || !isa<TapeType>(used.front().first.getType()))
    return std::nullopt;
  return used.front();
}

/// Has such a function return that link. A call that leaves early, as at the
/// leaves of a recursion, then makes no record.
static void returnOnlyLink(const SweepPair &sweeps) {
  Records records = sweeps.records();
  auto link = findOnlyLink(sweeps, records);
  if (!link)
    return;
  Record &body = records.find(link->first.getParentBlock())->second;
  body.writer()->replaceAllUsesWith(ValueRange(link->first));
  link->second.replaceAllUsesWith(body.reader()->getOperand(0));
  eraseRecord(body.writer(), body.reader());
}

/// Moves the fields of the branches at `depth` into their parents' records.
static void mergeBranches(const SweepPair &sweeps, unsigned depth) {
  Records inner = sweeps.records();
  llvm::MapVector<Operation *, SmallVector<Record *>> branches;
  DenseMap<Operation *, int64_t> totals;
  if (depth == 1 && findOnlyLink(sweeps, inner))
    return;
  for (auto &[block, record] : inner) {
    Operation *branch = block->getParentOp();
    int64_t bytes = bytesOf(record), &total = totals[branch];
    if (isa<LoopLikeOpInterface, FunctionOpInterface>(branch) ||
        nestingDepth(block) != depth || bytes > maxMergedBytes ||
        total + bytes > 2 * maxMergedBytes)
      continue;
    total += bytes;
    branches[branch].push_back(&record);
  }
  SmallVector<Value> yielded, restored;
  for (auto &[branch, merged] : branches) {
    llvm::append_range(yielded, yieldFields(branch, merged));
    for (Record *record : merged)
      llvm::append_range(restored, record->reader()->getResults());
  }

  // Read anew, since the parents saved results of the replaced branches.
  Records outer = sweeps.records();
  for (auto [value, old] : llvm::zip_equal(yielded, restored))
    old.replaceAllUsesWith(
        outer.find(value.getParentBlock())->second.restore(value));
  for (auto &[block, record] : outer)
    if (nestingDepth(block) + 1 == depth)
      record.commit();
  for (auto &[branch, merged] : branches)
    for (Record *record : merged)
      eraseRecord(record->writer(), record->reader());
}

static void replayLoops(const SweepPair &sweeps, unsigned depth) {
  SmallVector<Operation *> writers;
  for (auto &[block, record] : sweeps.records()) {
    if (nestingDepth(block) != depth)
      continue;
    record.dropUnused();
    record.commit();
    if (!isEmpty(record))
      writers.push_back(record.writer());
  }
  for (Operation *writer : writers)
    replayLoop(sweeps, writer);
  removeDeadCode(sweeps.reverse, sweeps.symbols);
}

void autodiff::shrinkRecords(const SweepPair &sweeps) {
  unsigned deepest = 0;
  for (auto &[block, record] : sweeps.records())
    deepest = std::max(deepest, nestingDepth(block));
  for (unsigned depth : llvm::reverse(llvm::seq(deepest + 1))) {
    // What only served an erased record must not keep its parent alive.
    removeDeadCode(sweeps.reverse, sweeps.symbols);
    if (isOnDevice(sweeps.forward))
      replayLoops(sweeps, depth);
    settleRecords(sweeps, depth);
    mergeBranches(sweeps, depth);
  }
  returnOnlyLink(sweeps);
}
