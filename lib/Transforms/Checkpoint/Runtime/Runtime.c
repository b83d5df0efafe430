// What checkpointed loops call, and split mode in Ledger.h. See Note
// [Checkpoints]. The compiler prefixes each name, and passes only pointers and
// 64-bit integers.

#include "Heap.h"
#include "Journal.h"
#include "Ledger.h"
#include "Rules.h"
#include "Schedule.h"

/// Memory that the running step has allocated.
typedef struct {
  Range range;
  /// It is on the heap, and has not been freed.
  bool isLive;
  /// What to say if it outlives the step. Null if it may, as follows.
  const char *complaint;
  char *shadow;
  uintptr_t kind;
  size_t number;
} Block;

/// One for each request.
typedef struct {
  Journal primal, shadow;
  /// The runs of loops that wait for their reverse, the latest first.
  struct Loop *loops;
  /// Whether a step is running for the first time, and the loop whose steps are
  /// running again, if any.
  bool isInStep;
  struct Loop *replayed;
  bool isTaping;
  /// How many tracked calls are running after a loop.
  size_t laterCalls;
  /// What forward rules have allocated for tapes that will not be reversed.
  Table tapes;
  Changes changes;
  Heap heap;
  Buffer blocks;
  size_t blockCount;
  /// One more than the index of each block, by address.
  Table blockIndex;
  /// What a reverse must put back: primal memory when it ends, and shadow
  /// memory after each replay.
  Buffer finalPrimal, reverseShadow;
  /// What the steps have got from outside. See Note [Receipts].
  Buffer log;
  size_t logSize, logPosition;
  const char *failure;
} Tracker;

/// One run of a loop.
typedef struct Loop {
  Tracker *tracker;
  struct Loop *previous;
  bool isCounted;
  size_t count, step;
  /// Zero until the mark has been reached.
  size_t limit;
  bool isLimitInBytes;
  /// The binomial schedule's next snapshot, if there is room for `plannedFor`.
  size_t next, plannedFor;
  /// The online schedule's level of the present state.
  size_t level;
  /// The journals' sizes after the latest step.
  size_t primalBytes, shadowBytes;
  /// The births of its steps.
  size_t firstBirth, endBirth;
  /// The slots past the `used` ones keep their buffers for later.
  Buffer snapshots;
  size_t used, slots;
  size_t valueBytes;
  _Alignas(8) char values[];
} Loop;

//===----------------------------------------------------------------------===//
// Snapshots
//===----------------------------------------------------------------------===//

static Snapshot *snapshotAt(const Loop *loop, size_t index) {
  return (Snapshot *)loop->snapshots.data + index;
}

static Snapshot *latestSnapshot(const Loop *loop) {
  return snapshotAt(loop, loop->used - 1);
}

static size_t snapshotBytes(const Loop *loop) {
  return loop->valueBytes + loop->primalBytes + loop->shadowBytes;
}

static size_t capacityOf(const Loop *loop) {
  size_t each =
      loop->isLimitInBytes ? sizeof(Snapshot) + snapshotBytes(loop) : 1;
  return most(loop->limit / each, 1);
}

static void takeSnapshot(Loop *loop, size_t step) {
  Tracker *tracker = loop->tracker;
  if (loop->used == loop->slots) {
    grow(&loop->snapshots, ++loop->slots * sizeof(Snapshot), tracker->failure);
    snapshotAt(loop, loop->used)->contents = (Buffer){NULL, 0};
  }
  Snapshot *snapshot = snapshotAt(loop, loop->used++);
  *snapshot = (Snapshot){.step = step,
                         .level = loop->level,
                         .primalBytes = loop->primalBytes,
                         .shadowBytes = loop->shadowBytes,
                         .clock = tracker->heap.clock,
                         .logPosition = tracker->logPosition,
                         .contents = snapshot->contents};
  char *bytes =
      fit(&snapshot->contents, most(snapshotBytes(loop), 1), tracker->failure);
  memcpy(bytes, loop->values, loop->valueBytes);
  bytes += loop->valueBytes;
  readMemory(&tracker->primal, bytes, loop->primalBytes);
  readMemory(&tracker->shadow, bytes + loop->primalBytes, loop->shadowBytes);
}

static void restoreSnapshot(Loop *loop, const Snapshot *snapshot) {
  Journal *primal = &loop->tracker->primal, *shadow = &loop->tracker->shadow;
  const char *bytes = snapshot->contents.data;
  loop->tracker->heap.clock = snapshot->clock;
  loop->tracker->logPosition = snapshot->logPosition;
  memcpy(loop->values, bytes, loop->valueBytes);
  bytes += loop->valueBytes;
  writeMemory(primal, bytes, 0, snapshot->primalBytes);
  resetMemory(primal, snapshot->primalBytes, loop->primalBytes);
  writeMemory(shadow, bytes + snapshot->primalBytes, 0, snapshot->shadowBytes);
  resetMemory(shadow, snapshot->shadowBytes, shadow->size);
}

static void dropSnapshot(Loop *loop, size_t index) {
  Snapshot dropped = *snapshotAt(loop, index);
  --loop->used;
  memmove(snapshotAt(loop, index), snapshotAt(loop, index + 1),
          (loop->used - index) * sizeof(Snapshot));
  *snapshotAt(loop, loop->used) = dropped;
}

static void keepSlots(Loop *loop, size_t count) {
  for (; loop->slots > count; --loop->slots)
    free(snapshotAt(loop, loop->slots - 1)->contents.data);
  loop->used = least(loop->used, loop->slots);
}

/// Where the binomial schedule stops next on its way to the step `last`.
static size_t nextStop(const Loop *loop, size_t last) {
  size_t from = latestSnapshot(loop)->step;
  return from +
         binomialSplit(last + 1 - from, capacityOf(loop) - loop->used + 1);
}

static void scheduleCounted(Loop *loop) {
  size_t last = loop->count - 1;
  if (loop->plannedFor != capacityOf(loop)) {
    loop->plannedFor = capacityOf(loop);
    loop->next = nextStop(loop, last);
  }
  if (loop->step < loop->next || loop->step == last)
    return;
  takeSnapshot(loop, loop->step);
  loop->next = nextStop(loop, last);
}

static void scheduleOnline(Loop *loop) {
  if (loop->used == capacityOf(loop)) {
    size_t index =
        findDispensable(snapshotAt(loop, 0), loop->used, loop->level);
    if (index == 0) {
      ++loop->level;
      return;
    }
    dropSnapshot(loop, index);
  }
  takeSnapshot(loop, loop->step);
  loop->level = 0;
}

//===----------------------------------------------------------------------===//
// The blocks of a step
//===----------------------------------------------------------------------===//

static Block *findBlock(const Tracker *tracker, uintptr_t address) {
  size_t number = lookUp(&tracker->blockIndex, address);
  return number == 0 ? NULL : (Block *)tracker->blocks.data + (number - 1);
}

static void addBlock(Tracker *tracker, Block block) {
  if (!(tracker->isInStep || tracker->laterCalls != 0) ||
      block.range.address == 0)
    return;
  // Each call of a function reports its variables again.
  const Block *earlier = findBlock(tracker, block.range.address);
  if (earlier && !block.isLive && earlier->range.size >= block.range.size)
    return;
  size_t number = ++tracker->blockCount;
  put(&tracker->blockIndex, block.range.address, number, tracker->failure);
  Block *blocks =
      grow(&tracker->blocks, number * sizeof(Block), tracker->failure);
  blocks[number - 1] = block;
}

/// A block that cannot outlive the step, or stops the program with `complaint`
/// if it does.
void allocatedTemporary(Tracker *tracker, char *address, int64_t size,
                        const char *complaint) {
  addBlock(tracker, (Block){.range = {(uintptr_t)address, size},
                            .isLive = complaint != NULL,
                            .complaint = complaint});
}

/// The program stops with `complaint` if the block is older than the step.
void freedTemporary(Tracker *tracker, char *address, const char *complaint) {
  if (!(tracker->isInStep || tracker->laterCalls != 0) || !address)
    return;
  Block *block = findBlock(tracker, (uintptr_t)address);
  if (!block)
    stop("%s\n", complaint);
  block->isLive = false;
}

/// The zeroed block that an allocation is to yield; null for a new one.
char *reuse(Tracker *tracker, int64_t site, int64_t size) {
  Lasting *block = NULL;
  if (tracker->isInStep)
    block = takeSpare(&tracker->heap, kindOf(site, size));
  else if (tracker->replayed)
    block = takeBirth(&tracker->heap);
  if (!block)
    return NULL;
  memset(block->shadow, 0, block->size);
  return memset(block->primal, 0, block->size);
}

char *shadowOfReused(Tracker *tracker, char *primal) {
  return findLasting(&tracker->heap, primal)->shadow;
}

/// Follows `reuse`, with what the allocation has yielded.
void allocated(Tracker *tracker, int64_t site, int64_t size, char *primal,
               char *shadow) {
  if (shadow != primal)
    allocatedTemporary(tracker, shadow, size, NULL);
  addBlock(tracker, (Block){.range = {(uintptr_t)primal, size},
                            .isLive = true,
                            .shadow = shadow,
                            .kind = kindOf(site, size),
                            .number = tracker->heap.clock.allocations - 1});
}

/// A call after a loop may free only what it has allocated itself.
static bool retainLater(Tracker *tracker, char *primal,
                        Deallocator *deallocator) {
  if (findBlock(tracker, (uintptr_t)primal))
    return false;
  Lasting *lasting = findLasting(&tracker->heap, primal);
  if (!lasting)
    lasting = addLasting(&tracker->heap,
                         (Lasting){.primal = primal, .shadow = primal},
                         tracker->failure);
  lasting->deallocator = deallocator;
  return true;
}

/// Whether a block that is about to be freed must stay. The tracker then frees
/// it in the end.
int64_t retain(Tracker *tracker, char *primal, char *shadow,
               Deallocator *deallocator) {
  if (tracker->laterCalls != 0 && primal)
    return retainLater(tracker, primal, deallocator);
  Loop *loop = tracker->isInStep ? tracker->loops : tracker->replayed;
  if (!loop || !primal)
    return false;
  Heap *heap = &tracker->heap;
  Lasting *lasting = findLasting(heap, primal);
  if (tracker->isInStep) {
    Block *block = findBlock(tracker, (uintptr_t)primal);
    if (block)
      block->isLive = false;
    else if (!lasting)
      lasting = addLasting(heap, (Lasting){.primal = primal, .shadow = shadow},
                           tracker->failure);
    if (lasting)
      lasting->deallocator = deallocator;
  }
  if (lasting && lasting->owner == loop) {
    lasting->next = heap->dying;
    heap->dying = lasting;
  }
  return lasting != NULL;
}

/// All of such a block is state, so the writes to it need no notes.
static void keepBlock(Loop *loop, const Block *block) {
  Tracker *tracker = loop->tracker;
  if (block->complaint)
    stop("%s\n", block->complaint);
  char *primal = (char *)block->range.address;
  size_t size = block->range.size;
  Lasting *lasting = findLasting(&tracker->heap, primal);
  if (!lasting)
    lasting = addLasting(&tracker->heap,
                         (Lasting){.primal = primal,
                                   .shadow = block->shadow,
                                   .size = size,
                                   .kind = block->kind,
                                   .owner = loop},
                         tracker->failure);
  addBirth(&tracker->heap, (Birth){block->number, lasting}, tracker->failure);
  noteRange(&tracker->primal, block->range, tracker->failure);
  if (block->shadow != primal)
    noteRange(&tracker->shadow, (Range){(uintptr_t)block->shadow, size},
              tracker->failure);
}

static void forgetBlocks(Tracker *tracker) {
  const Block *blocks = tracker->blocks.data;
  for (size_t i = 0; i < tracker->blockCount; ++i) {
    forgetRange(&tracker->primal, blocks[i].range);
    forgetRange(&tracker->shadow, blocks[i].range);
  }
}

static void settleBlocks(Loop *loop) {
  Tracker *tracker = loop->tracker;
  const Block *blocks = tracker->blocks.data;
  forgetBlocks(tracker);
  for (size_t i = 0; i < tracker->blockCount; ++i)
    if (blocks[i].isLive)
      keepBlock(loop, &blocks[i]);
  loop->endBirth = tracker->heap.birthCount;
  spareDying(&tracker->heap, tracker->failure);
  tracker->blockCount = 0;
  clear(&tracker->blockIndex);
}

//===----------------------------------------------------------------------===//
// Tracked calls
//===----------------------------------------------------------------------===//

/// Around one that may run after a loop. No replay needs what it allocates.
void beginCall(Tracker *tracker) {
  if (tracker->loops && !tracker->isInStep)
    ++tracker->laterCalls;
}

void endCall(Tracker *tracker) {
  if (tracker->laterCalls == 0 || --tracker->laterCalls != 0)
    return;
  forgetBlocks(tracker);
  tracker->blockCount = 0;
  clear(&tracker->blockIndex);
}

void allocatedTape(Tracker *tracker, char *block, Deallocator *deallocator) {
  if (block && (tracker->isInStep || (tracker->replayed && !tracker->isTaping)))
    put(&tracker->tapes, (uintptr_t)block, (uintptr_t)deallocator,
        tracker->failure);
}

void freedTape(Tracker *tracker, char *block) {
  if (block && lookUp(&tracker->tapes, (uintptr_t)block))
    probe(&tracker->tapes, (uintptr_t)block)->value = 0;
}

/// Follows each run of a step that is not reversed.
void dropTapes(Tracker *tracker) { freeTapes(&tracker->tapes); }

/// Around the reverse of a step whose forward rules may have state.
void beginRules(Loop *loop) {
  Tracker *tracker = loop->tracker;
  watch(&tracker->changes, &tracker->primal, loop->primalBytes,
        tracker->failure);
}

void endRules(Loop *loop) {
  findChanges(&loop->tracker->changes, &loop->tracker->primal);
}

//===----------------------------------------------------------------------===//
// The first sweep
//===----------------------------------------------------------------------===//

static void listAllPending(Tracker *tracker) {
  listPending(&tracker->primal, tracker->failure);
  listPending(&tracker->shadow, tracker->failure);
}

static void measureState(Loop *loop) {
  listAllPending(loop->tracker);
  loop->primalBytes = loop->tracker->primal.size;
  loop->shadowBytes = loop->tracker->shadow.size;
}

Tracker *create(const char *failure) {
  Tracker *tracker = allocateZeroed(sizeof(Tracker), failure);
  tracker->failure = failure;
  return tracker;
}

/// `count` pieces of `size` bytes, `stride` bytes apart, are about to be
/// written.
void note(Tracker *tracker, int64_t isShadow, char *address, int64_t size,
          int64_t stride, int64_t count) {
  if (!tracker->loops || count <= 0)
    return;
  Range range = {(uintptr_t)address, size};
  if (stride == -size)
    range.address -= (count - 1) * size;
  if (stride == size || stride == -size)
    range.size *= count;
  if (stride == size || stride == -size || stride == 0)
    count = 1;
  Journal *journal = isShadow ? &tracker->shadow : &tracker->primal;
  for (; count != 0; --count, range.address += stride)
    noteRange(journal, range, tracker->failure);
}

/// Logs these bytes in the first run of a step, and brings them back in others.
void logBytes(Tracker *tracker, char *address, int64_t size) {
  size_t start = tracker->logPosition, end = start + size;
  if (size == 0 || !(tracker->isInStep || tracker->replayed))
    return;
  tracker->logPosition = end;
  if (tracker->isInStep) {
    char *log = grow(&tracker->log, end, tracker->failure);
    memcpy(log + start, address, size);
    tracker->logSize = end;
  } else if (end <= tracker->logSize) {
    memcpy(address, (char *)tracker->log.data + start, size);
  } else {
    stop("%s\n", "a replayed step reads more than its first run did");
  }
}

int64_t logWord(Tracker *tracker, int64_t word) {
  logBytes(tracker, (char *)&word, sizeof(word));
  return word;
}

Loop *beginLoop(Tracker *tracker, int64_t valueBytes, int64_t isCounted,
                int64_t count, const char *failure) {
  tracker->failure = failure;
  Loop *loop = allocateZeroed(sizeof(Loop) + valueBytes, failure);
  loop->tracker = tracker;
  loop->previous = tracker->loops;
  loop->isCounted = isCounted;
  loop->count = count;
  loop->valueBytes = valueBytes;
  loop->firstBirth = loop->endBirth = tracker->heap.birthCount;
  clear(&tracker->heap.spare);
  measureState(loop);
  return tracker->loops = loop;
}

/// Where the carried values are put for a snapshot, and found after one.
char *valuesOf(Loop *loop) { return loop->values; }

/// The first mark that a run of a loop reaches counts.
void setLimit(Tracker *tracker, int64_t limit, int64_t isInBytes) {
  Loop *loop = tracker->loops;
  if (loop->limit != 0)
    return;
  loop->limit = most(limit, 1);
  loop->isLimitInBytes = isInBytes;
}

void beginStep(Loop *loop) {
  if (loop->step == 0)
    takeSnapshot(loop, 0);
  else if (loop->isCounted)
    scheduleCounted(loop);
  else
    scheduleOnline(loop);
  loop->tracker->isInStep = true;
}

void endStep(Loop *loop) {
  settleBlocks(loop);
  loop->tracker->isInStep = false;
  measureState(loop);
  // A budget holds fewer snapshots as the state grows.
  keepSlots(loop, capacityOf(loop));
  ++loop->step;
}

//===----------------------------------------------------------------------===//
// The reverse
//===----------------------------------------------------------------------===//

/// Undoes what was first written after the loop. Returns its number of steps.
int64_t beginReverse(Loop *loop) {
  Tracker *tracker = loop->tracker;
  listAllPending(tracker);
  size_t size = tracker->primal.size;
  readMemory(&tracker->primal,
             fit(&tracker->finalPrimal, size, tracker->failure), size);
  resetMemory(&tracker->primal, loop->primalBytes, size);
  return (int64_t)loop->step;
}

/// Goes back to the latest snapshot that is not past `step`, and returns its
/// step.
int64_t beginReplay(Loop *loop, int64_t step) {
  Tracker *tracker = loop->tracker;
  size_t size = tracker->shadow.size;
  readMemory(&tracker->shadow,
             fit(&tracker->reverseShadow, size, tracker->failure), size);
  while (latestSnapshot(loop)->step > (size_t)step)
    --loop->used;
  restoreSnapshot(loop, latestSnapshot(loop));
  tracker->replayed = loop;
  return (int64_t)latestSnapshot(loop)->step;
}

/// The replay has stopped at `position`, short of `step`. Returns its next
/// stop.
int64_t continueReplay(Loop *loop, int64_t position, int64_t step) {
  if (latestSnapshot(loop)->step != (size_t)position)
    takeSnapshot(loop, position);
  return (int64_t)nextStop(loop, step);
}

/// The replay has reached the step that is taped.
void beginTaping(Loop *loop) {
  loop->tracker->heap.dying = NULL;
  loop->tracker->isTaping = true;
}

void endReplay(Loop *loop) {
  Tracker *tracker = loop->tracker;
  tracker->replayed = NULL;
  tracker->isTaping = false;
  parkDyingShadows(&tracker->heap, tracker->failure);
  writeMemory(&tracker->shadow, tracker->reverseShadow.data, 0,
              tracker->shadow.size);
  unparkDyingShadows(&tracker->heap, tracker->failure);
}

static void freeLoop(Loop **link) {
  Loop *loop = *link;
  *link = loop->previous;
  keepSlots(loop, 0);
  free(loop->snapshots.data);
  free(loop);
}

void endReverse(Loop *loop) {
  Tracker *tracker = loop->tracker;
  if (tracker->changes.size != 0) {
    const Snapshot *first = snapshotAt(loop, 0);
    keepUndone(&tracker->changes, &tracker->primal,
               (char *)first->contents.data + loop->valueBytes,
               first->primalBytes, tracker->finalPrimal.data);
  }
  writeMemory(&tracker->primal, tracker->finalPrimal.data, 0,
              tracker->primal.size);
  restoreFinalShadows(&tracker->heap, loop->firstBirth, loop->endBirth);
  Loop **link = &tracker->loops;
  while (*link != loop)
    link = &(*link)->previous;
  freeLoop(link);
}

void destroy(Tracker *tracker) {
  while (tracker->loops)
    freeLoop(&tracker->loops);
  freeHeap(&tracker->heap);
  freeJournal(&tracker->primal);
  freeJournal(&tracker->shadow);
  free(tracker->blocks.data);
  free(tracker->blockIndex.entries);
  // An exception may have freed any of the tapes that are left.
  free(tracker->tapes.entries);
  free(tracker->changes.before.data);
  free(tracker->changes.mask.data);
  free(tracker->log.data);
  free(tracker->finalPrimal.data);
  free(tracker->reverseShadow.data);
  free(tracker);
}

/// Nothing calls it, so a module that still has it has all the others.
void complete(void) {}
