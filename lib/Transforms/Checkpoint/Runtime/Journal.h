// A journal lists the bytes that have been written, in the order of their first
// writes, with what each held before. A copy of the first bytes of that list is
// thus a whole state of memory: the others still had their initial values.
//
// Writes are noted in pages of bit masks. They join the list when a step ends,
// by which time those to its temporary memory have been forgotten.

#ifndef ENZYMEMLIR_CHECKPOINT_JOURNAL_H
#define ENZYMEMLIR_CHECKPOINT_JOURNAL_H

#include "Storage.h"

enum { lineSize = 64, pageLines = 64, pageSize = lineSize * pageLines };

typedef struct Page {
  uintptr_t address;
  struct Page *nextPending;
  bool isPending;
  size_t listedBytes;
  /// A bit for each byte that has been noted, and for each that is not listed.
  uint64_t noted[pageLines], pending[pageLines];
  char initial[pageSize];
} Page;

typedef struct {
  uintptr_t address;
  size_t size;
} Range;

typedef struct {
  Table pages;
  Page *latest, *firstPending, *lastPending;
  Buffer ranges, initial;
  size_t rangeCount;
  /// The bytes of all ranges.
  size_t size;
} Journal;

static inline Page *findPage(const Journal *journal, uintptr_t address) {
  return (Page *)lookUp(&journal->pages, address / pageSize + 1);
}

static inline Page *pageOf(Journal *journal, uintptr_t address,
                           const char *failure) {
  Page *page = journal->latest;
  if (page && address - page->address < pageSize)
    return page;
  page = findPage(journal, address);
  if (!page) {
    page = allocateZeroed(sizeof(Page), failure);
    page->address = address - address % pageSize;
    put(&journal->pages, address / pageSize + 1, (uintptr_t)page, failure);
  }
  return journal->latest = page;
}

/// The bits of `line` for the offsets [from, to) of its page, which meet it.
static inline uint64_t bitsOf(size_t line, size_t from, size_t to) {
  size_t start = line * lineSize, end = start + lineSize;
  return UINT64_MAX << (most(from, start) - start) &
         UINT64_MAX >> (end - least(to, end));
}

/// Takes the lowest run of ones out of `bits`. Its address is an offset.
static inline Range takeRun(uint64_t *bits, size_t line) {
  size_t start = __builtin_ctzll(*bits);
  uint64_t rest = *bits & (*bits + (UINT64_C(1) << start));
  size_t end = lineSize - __builtin_clzll(*bits ^ rest);
  *bits = rest;
  return (Range){line * lineSize + start, end - start};
}

static inline void makePending(Journal *journal, Page *page) {
  if (page->isPending)
    return;
  page->isPending = true;
  page->nextPending = NULL;
  if (journal->firstPending)
    journal->lastPending->nextPending = page;
  else
    journal->firstPending = page;
  journal->lastPending = page;
}

static inline void noteInPage(Journal *journal, Page *page, size_t from,
                              size_t to) {
  for (size_t line = from / lineSize; line * lineSize < to; ++line) {
    uint64_t bits = bitsOf(line, from, to) & ~page->noted[line];
    if (bits == 0)
      continue;
    page->noted[line] |= bits;
    page->pending[line] |= bits;
    makePending(journal, page);
    while (bits != 0) {
      Range run = takeRun(&bits, line);
      memcpy(page->initial + run.address,
             (const char *)(page->address + run.address), run.size);
    }
  }
}

/// Notes `range`, which is about to be written.
static inline void noteRange(Journal *journal, Range range,
                             const char *failure) {
  while (range.size != 0) {
    size_t from = range.address % pageSize;
    size_t size = least(range.size, pageSize - from);
    Page *page = pageOf(journal, range.address, failure);
    if (page->listedBytes != pageSize)
      noteInPage(journal, page, from, from + size);
    range = (Range){range.address + size, range.size - size};
  }
}

/// Drops the notes on `range` that have not been listed yet.
static inline void forgetRange(Journal *journal, Range range) {
  while (range.size != 0 && journal->firstPending) {
    size_t from = range.address % pageSize;
    size_t to = from + least(range.size, pageSize - from);
    Page *page = findPage(journal, range.address);
    for (size_t line = from / lineSize; page && line * lineSize < to; ++line) {
      uint64_t bits = bitsOf(line, from, to) & page->pending[line];
      page->noted[line] &= ~bits;
      page->pending[line] &= ~bits;
    }
    range = (Range){range.address + (to - from), range.size - (to - from)};
  }
}

static inline void listRun(Journal *journal, Page *page, Range run,
                           const char *failure) {
  char *initial = grow(&journal->initial, journal->size + run.size, failure);
  memcpy(initial + journal->size, page->initial + run.address, run.size);
  journal->size += run.size;
  page->listedBytes += run.size;

  size_t count = journal->rangeCount;
  Range *ranges = grow(&journal->ranges, (count + 1) * sizeof(Range), failure);
  run.address += page->address;
  if (count != 0 &&
      ranges[count - 1].address + ranges[count - 1].size == run.address)
    ranges[count - 1].size += run.size;
  else
    ranges[journal->rangeCount++] = run;
}

static inline void listPending(Journal *journal, const char *failure) {
  for (Page *page = journal->firstPending; page; page = page->nextPending) {
    for (size_t line = 0; line < pageLines; ++line)
      while (page->pending[line] != 0)
        listRun(journal, page, takeRun(&page->pending[line], line), failure);
    page->isPending = false;
  }
  journal->firstPending = NULL;
}

/// Copies the first `size` bytes of the list from memory to `copy`.
static inline void readMemory(const Journal *journal, char *copy, size_t size) {
  for (const Range *range = journal->ranges.data; size != 0; ++range) {
    size_t part = least(range->size, size);
    memcpy(copy, (const char *)range->address, part);
    copy += part;
    size -= part;
  }
}

/// Copies the bytes [from, to) of the list to memory, from the same places of
/// `copy`.
static inline void writeMemory(const Journal *journal, const char *copy,
                               size_t from, size_t to) {
  size_t start = 0;
  for (const Range *range = journal->ranges.data; from < to; ++range) {
    size_t end = least(start + range->size, to);
    if (from < end) {
      memcpy((char *)(range->address + (from - start)), copy + from,
             end - from);
      from = end;
    }
    start = end;
  }
}

/// Gives the bytes [from, to) of the list their initial values.
static inline void resetMemory(const Journal *journal, size_t from, size_t to) {
  writeMemory(journal, journal->initial.data, from, to);
}

static inline void freeJournal(Journal *journal) {
  for (size_t i = 0; i < journal->pages.capacity; ++i)
    free((Page *)journal->pages.entries[i].value);
  free(journal->pages.entries);
  free(journal->ranges.data);
  free(journal->initial.data);
}

#endif // ENZYMEMLIR_CHECKPOINT_JOURNAL_H
