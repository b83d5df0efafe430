// Blocks that a step allocates and leaves behind, or frees though they are
// older. A replay must find them at the same addresses, where the snapshots
// and the adjoints are. So they are freed only when the request ends, and a
// replayed allocation is handed the block that it got the first time.
//
// A loop that replaces its state in each step would hold them all. Instead, an
// allocation reuses a block that it made earlier in the same run of the loop.
// Only the steps of that run have seen what such a block held.

#ifndef ENZYMEMLIR_CHECKPOINT_HEAP_H
#define ENZYMEMLIR_CHECKPOINT_HEAP_H

#include "Storage.h"

typedef void Deallocator(void *);

typedef struct Lasting {
  /// The two are the same if it has no shadow.
  char *primal, *shadow;
  size_t size;
  /// Blocks of one kind can stand in for each other.
  uintptr_t kind;
  /// The run of a loop that has allocated it, if any.
  const void *owner;
  /// Null unless the first sweep has freed it.
  Deallocator *deallocator;
  /// In the list of dying blocks, or in that of the spare ones of its kind.
  struct Lasting *next;
  /// The shadow as its last user's reverse has left it, and a place to park it.
  Buffer finalShadow, parkedShadow;
} Lasting;

/// The allocation with this number has left `block` behind.
typedef struct {
  size_t number;
  Lasting *block;
} Birth;

/// How many allocations steps have made, and how many of those are births.
typedef struct {
  size_t allocations, births;
} HeapClock;

typedef struct {
  /// By primal address, and by kind.
  Table lasting, spare;
  /// The blocks of the running loop that the running step has freed.
  Lasting *dying;
  Buffer births;
  size_t birthCount;
  HeapClock clock;
} Heap;

static inline uintptr_t kindOf(size_t site, size_t size) {
  return (size << 24) + site + 1;
}

static inline Lasting *findLasting(const Heap *heap, const char *primal) {
  return (Lasting *)lookUp(&heap->lasting, (uintptr_t)primal);
}

static inline Lasting *addLasting(Heap *heap, Lasting block,
                                  const char *failure) {
  Lasting *added = allocateZeroed(sizeof block, failure);
  *added = block;
  put(&heap->lasting, (uintptr_t)block.primal, (uintptr_t)added, failure);
  return added;
}

static inline void addBirth(Heap *heap, Birth birth, const char *failure) {
  Birth *births =
      grow(&heap->births, (heap->birthCount + 1) * sizeof birth, failure);
  births[heap->birthCount++] = birth;
  heap->clock.births = heap->birthCount;
}

/// For an allocation of the first sweep. Null if there is no spare block.
static inline Lasting *takeSpare(Heap *heap, uintptr_t kind) {
  ++heap->clock.allocations;
  Lasting *block = (Lasting *)lookUp(&heap->spare, kind);
  if (block) {
    probe(&heap->spare, kind)->value = (uintptr_t)block->next;
    block->deallocator = NULL;
  }
  return block;
}

/// For an allocation of a replay. Null if its block ends with the step.
static inline Lasting *takeBirth(Heap *heap) {
  size_t number = heap->clock.allocations++;
  const Birth *births = heap->births.data;
  return heap->clock.births < heap->birthCount &&
                 births[heap->clock.births].number == number
             ? births[heap->clock.births++].block
             : NULL;
}

/// Not before the step has ended: its tape may still point to them.
static inline void spareDying(Heap *heap, const char *failure) {
  while (heap->dying) {
    Lasting *block = heap->dying;
    heap->dying = block->next;
    block->next = (Lasting *)lookUp(&heap->spare, block->kind);
    put(&heap->spare, block->kind, (uintptr_t)block, failure);
  }
}

/// The reverse of the step that frees a block starts from the shadow that its
/// replay leaves, not from what a later user of the same memory has left.
static inline void parkDyingShadows(Heap *heap, const char *failure) {
  for (Lasting *block = heap->dying; block; block = block->next)
    if (block->shadow != block->primal && block->size != 0)
      memcpy(fit(&block->parkedShadow, block->size, failure), block->shadow,
             block->size);
}

static inline void unparkDyingShadows(Heap *heap, const char *failure) {
  for (Lasting *block = heap->dying; block; block = block->next) {
    if (!block->parkedShadow.data)
      continue;
    if (!block->deallocator && !block->finalShadow.data)
      memcpy(fit(&block->finalShadow, block->size, failure), block->shadow,
             block->size);
    memcpy(block->shadow, block->parkedShadow.data, block->size);
  }
  heap->dying = NULL;
}

/// The caller may be handed a block that has had earlier users.
static inline void restoreFinalShadows(Heap *heap, size_t from, size_t to) {
  for (size_t index = from; index < to; ++index) {
    Lasting *block = ((Birth *)heap->births.data)[index].block;
    if (block->finalShadow.data)
      memcpy(block->shadow, block->finalShadow.data, block->size);
    free(block->finalShadow.data);
    free(block->parkedShadow.data);
    block->finalShadow = block->parkedShadow = (Buffer){NULL, 0};
  }
}

static inline void freeHeap(Heap *heap) {
  for (size_t i = 0; i < heap->lasting.capacity; ++i) {
    Lasting *block = (Lasting *)heap->lasting.entries[i].value;
    if (!block)
      continue;
    if (block->deallocator && block->shadow != block->primal)
      block->deallocator(block->shadow);
    if (block->deallocator)
      block->deallocator(block->primal);
    free(block->finalShadow.data);
    free(block->parkedShadow.data);
    free(block);
  }
  free(heap->lasting.entries);
  free(heap->spare.entries);
  free(heap->births.data);
}

#endif // ENZYMEMLIR_CHECKPOINT_HEAP_H
