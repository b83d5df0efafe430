// What custom rules need of the tracker. See Note [Tracked calls].
//
// A forward rule runs several times, and its reverse rule once. So the tapes of
// the other runs are freed in its place.
//
// The two rules may also share state, such as a stack that one pushes and the
// other pops. A loop's reverse ends by putting back the final state of memory,
// which would push it all again. So a word that reverse rules have changed, and
// that is back where it was before the loop, stays as it is.

#ifndef ENZYMEMLIR_CHECKPOINT_RULES_H
#define ENZYMEMLIR_CHECKPOINT_RULES_H

#include "Heap.h"
#include "Journal.h"

/// `tapes` has the deallocator of each block, or null if it is gone.
static inline void freeTapes(Table *tapes) {
  for (size_t i = 0; tapes->count != 0 && i < tapes->capacity; ++i)
    if (tapes->entries[i].value != 0)
      ((Deallocator *)tapes->entries[i].value)((void *)tapes->entries[i].key);
  clear(tapes);
}

/// What the reverse of a loop does to the first `size` bytes of a journal.
typedef struct {
  size_t size;
  /// Those bytes before the reverse of a step; nonzero for each that any has
  /// changed.
  Buffer before, mask;
} Changes;

static inline void watch(Changes *changes, const Journal *journal, size_t size,
                         const char *failure) {
  if (changes->size == 0 && size != 0)
    memset(fit(&changes->mask, size, failure), 0, size);
  changes->size = size;
  readMemory(journal, fit(&changes->before, size, failure), size);
}

static inline void findChanges(Changes *changes, const Journal *journal) {
  const char *before = changes->before.data;
  char *mask = changes->mask.data;
  const Range *range = journal->ranges.data;
  for (size_t at = 0; at < changes->size; at += range++->size) {
    const char *now = (const char *)range->address;
    size_t size = least(range->size, changes->size - at);
    if (memcmp(now, before + at, size) != 0)
      for (size_t i = 0; i < size; ++i)
        mask[at + i] |= (char)(now[i] ^ before[at + i]);
  }
}

/// Copies the words that have been undone from memory to `final`. The loop has
/// begun with the snapshot `first`, of `firstSize` bytes.
static inline void keepUndone(Changes *changes, const Journal *journal,
                              const char *first, size_t firstSize,
                              char *final) {
  enum { wordSize = 4 };
  const char *mask = changes->mask.data;
  char *start = changes->before.data;
  memcpy(start, journal->initial.data, changes->size);
  memcpy(start, first, firstSize);
  const Range *range = journal->ranges.data;
  for (size_t at = 0; at < changes->size; ++range) {
    size_t end = least(at + range->size, changes->size);
    for (uintptr_t address = range->address; at < end;) {
      size_t size = least(wordSize - address % wordSize, end - at);
      char changed = 0;
      for (size_t i = 0; i < size; ++i)
        changed |= mask[at + i];
      if (changed && memcmp((const char *)address, start + at, size) == 0)
        memcpy(final + at, start + at, size);
      at += size;
      address += size;
    }
  }
  changes->size = 0;
}

#endif // ENZYMEMLIR_CHECKPOINT_RULES_H
