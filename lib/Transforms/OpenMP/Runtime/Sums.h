// Lets threads add to the same shadows. See Note [Shared sums].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_SUMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_SUMS_H

#include "Teams.h"

enum { PageBits = 14, PageLocks = 4096 };

/// Each guards the pages with one hash.
static _Alignas(64) Lock pageLocks[PageLocks];

/// Held by a thread that may add anywhere. The others then take no page.
static _Alignas(64) Lock exclusion;

/// Neighbours share a cache line, since one thread tends to take them in turn.
static uint16_t lockOf(uint64_t page) {
  return ((page >> 6) * 0x9e3779b97f4a7c15 >> 58) << 6 | (page & 63);
}

static Member *sharingMember(void) {
  Member *member = self;
  return member && member->isSharing && member->exclusions == 0 ? member : NULL;
}

/// Whether plain adds are safe everywhere.
int64_t isAlone(void) { return sharingMember() == NULL; }

static void releasePages(Member *member, unsigned count) {
  for (unsigned i = 0; i < count; ++i)
    release(&pageLocks[member->held[i]]);
}

/// Takes all or none, so that no thread waits while it holds a page.
static void takePages(Member *member) {
  for (unsigned rounds = 0;; relax(&rounds)) {
    unsigned taken = 0;
    while (taken < member->heldCount &&
           tryLock(&pageLocks[member->held[taken]]))
      ++taken;
    if (taken == member->heldCount && atomic_load(&exclusion) == 0)
      return;
    releasePages(member, taken);
    awaitFree(taken == member->heldCount ? &exclusion
                                         : &pageLocks[member->held[taken]]);
  }
}

static bool wantPage(Member *member, uint64_t page) {
  uint16_t lock = lockOf(page);
  for (unsigned i = 0; i < member->heldCount; ++i)
    if (member->held[i] == lock)
      return true;
  if (member->heldCount == MaxHeld)
    return false;
  member->held[member->heldCount++] = lock;
  return true;
}

/// Makes plain adds safe in `count` ranges, each given by its first and last
/// byte. Fails if they cover too much.
int64_t holdRanges(const int64_t *ranges, int64_t count) {
  Member *member = sharingMember();
  if (!member)
    return true;
  for (; count != 0; --count, ranges += 2) {
    for (int64_t page = ranges[0] >> PageBits; page <= ranges[1] >> PageBits;
         ++page) {
      if (!wantPage(member, page)) {
        member->heldCount = 0;
        return false;
      }
    }
  }
  takePages(member);
  return true;
}

/// Ends what `holdRanges` or `hold` has begun.
void letGo(void) {
  Member *member = self;
  if (!member)
    return;
  releasePages(member, member->heldCount);
  member->heldCount = 0;
}

/// Makes plain adds safe everywhere, until `admitOthers`.
void excludeOthers(void) {
  Member *member = self;
  if (!member || !member->isSharing || member->exclusions++ != 0)
    return;
  letGo();
  acquire(&exclusion);
  for (unsigned i = 0; i < PageLocks; ++i)
    awaitFree(&pageLocks[i]);
}

void admitOthers(void) {
  Member *member = self;
  if (member && member->isSharing && --member->exclusions == 0)
    release(&exclusion);
}

/// For one value, which has at most a few pages.
void hold(int64_t first, int64_t last) {
  holdRanges((int64_t[]){first, last}, 1);
}

//===----------------------------------------------------------------------===//
// A thread's own sums
//===----------------------------------------------------------------------===//

/// The bytes of one array that a loop nest has reached so far. The compiler
/// sets and reads the first four fields.
typedef struct {
  int64_t first, last;
  /// From a shadow to the thread's own sum for it.
  int64_t distance;
  /// The size of the floats that are summed; 0 if the nest reads or clears the
  /// shadows themselves.
  int64_t width;
  /// The bytes that the buffer has room for.
  int64_t begin, end;
  char *buffer;
} Span;

typedef struct {
  int64_t count, isExclusive;
  Span spans[];
} Nest;

enum { MaxBufferBytes = 1 << 28 };

static void coverEverything(Nest *nest) {
  for (int64_t i = 0; i < nest->count; ++i)
    nest->spans[i] = (Span){INT64_MIN, INT64_MAX};
}

void beginNest(Nest *nest, int64_t count) {
  nest->count = count;
  nest->isExclusive = false;
  for (int64_t i = 0; i < count; ++i)
    nest->spans[i] = (Span){INT64_MAX, INT64_MIN, 0, nest->spans[i].width};
  if (isAlone())
    coverEverything(nest);
}

/// A shadow whose sum is zero may be another thread's, or no shadow at all.
static void addSums(int64_t from, int64_t to, const Span *span) {
  for (int64_t at = from; at <= to; at += span->width) {
    void *sum = (void *)(at + span->distance);
    if (span->width == sizeof(double) && *(double *)sum != 0)
      *(double *)at += *(double *)sum;
    else if (span->width == sizeof(float) && *(float *)sum != 0)
      *(float *)at += *(float *)sum;
  }
}

static void addToShadows(const Span *span) {
  for (int64_t from = span->first & -span->width, to; from <= span->last;
       from = to + 1) {
    to = from | ((1 << PageBits) - 1);
    if (to > span->last)
      to = span->last;
    hold(from, to);
    addSums(from, to, span);
    letGo();
  }
}

static void mergeSums(Nest *nest) {
  for (Span *span = nest->spans; span != nest->spans + nest->count; ++span) {
    if (!span->buffer)
      continue;
    addToShadows(span);
    free(span->buffer);
  }
}

void endNest(Nest *nest) {
  mergeSums(nest);
  if (nest->isExclusive)
    admitOthers();
}

/// Whether a shadow that is read in the nest may have a sum waiting.
static bool meetsOtherKind(const Nest *nest, const Span *span) {
  for (const Span *other = nest->spans; other != nest->spans + nest->count;
       ++other)
    if ((other->width == 0) != (span->width == 0) &&
        other->first <= span->last && span->first <= other->last)
      return true;
  return false;
}

/// Gives the buffer room for the whole span, and as much again on a side that
/// grows.
static bool growBuffer(Span *span) {
  if (span->buffer && span->begin <= span->first && span->last < span->end)
    return true;
  uint64_t size = (uint64_t)span->last - (uint64_t)span->first;
  if (size >= MaxBufferBytes || span->first <= 0)
    return false;
  int64_t begin = span->first, end = span->last + 1;
  if (span->buffer) {
    begin = begin < span->begin ? begin - size : span->begin;
    end = end > span->end ? end + size : span->end;
  }
  begin &= -64;
  end = (end + 63) & -64;
  char *buffer = calloc(end - begin, 1);
  if (!buffer)
    return false;
  if (span->buffer)
    memcpy(buffer + (span->begin - begin), span->buffer,
           span->end - span->begin);
  free(span->buffer);
  span->buffer = buffer;
  span->begin = begin;
  span->end = end;
  span->distance = (int64_t)buffer - begin;
  return true;
}

/// The nest is about to go beyond a span. If the sums cannot be kept apart any
/// longer, the rest of it adds to the shadows while the other threads wait.
void extendSpan(Nest *nest, int64_t index, int64_t first, int64_t last) {
  Span *span = &nest->spans[index], wider = *span;
  wider.first = first < span->first ? first : span->first;
  wider.last = last > span->last ? last : span->last;
  if (!meetsOtherKind(nest, &wider) &&
      (wider.width == 0 || growBuffer(&wider))) {
    *span = wider;
    return;
  }
  excludeOthers();
  mergeSums(nest);
  coverEverything(nest);
  nest->isExclusive = true;
}

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_SUMS_H
