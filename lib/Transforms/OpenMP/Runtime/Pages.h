// Lets threads add to the same shadows in turn. See Note [Shared sums].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_PAGES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_PAGES_H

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

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_PAGES_H
