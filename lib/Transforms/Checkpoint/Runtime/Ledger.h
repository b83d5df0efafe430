// What the halves of a split request call, to keep track of the pointers in
// the caller's shadows. See Note [The ledger].

#ifndef ENZYMEMLIR_CHECKPOINT_LEDGER_H
#define ENZYMEMLIR_CHECKPOINT_LEDGER_H

#include "Storage.h"

#include <pthread.h>

/// A word of a shadow that holds a pointer, as all live tapes know it.
typedef struct Link {
  const char *place;
  /// What the latest first half has left there, and when one last changed it.
  uintptr_t value, changedAt;
  struct Link *nextInBucket;
  /// The tapes that rely on it.
  struct Claim *oldest, *newest;
} Link;

/// One tape's use of a link.
typedef struct Claim {
  const char *place;
  /// What its first half has found there.
  uintptr_t found;
  /// The number that `ledger_find_change` reports it by.
  uintptr_t name;
  Link *link;
  struct Account *account;
  struct Claim *older, *newer;
} Claim;

/// One for each tape.
typedef struct Account {
  /// In the order of first use, so a pointer comes before what it leads to.
  Buffer claims;
  size_t count;
  Table places;
  /// Whether its release may free shadows that older tapes refer to, and the
  /// number of its claims that have an older one.
  bool mayFree;
  size_t blocked;
  /// Once it is released: the call that frees the tape.
  void (*use)(void *handle, int64_t command, int64_t signature, void *values);
  void *handle;
  struct Account *nextDue;
  const char *failure;
} Account;

/// Weak, so that the files of a program share it.
__attribute__((weak)) struct {
  pthread_mutex_t lock;
  Link **buckets;
  size_t capacity, count;
  /// The number of changes so far.
  uintptr_t time;
} ledger;

static inline uintptr_t wordAt(const char *place) {
  uintptr_t word;
  memcpy(&word, place, sizeof word);
  return word;
}

/// Tells a pointer from null, and from most else that a union may hold.
static inline bool isAddress(uintptr_t word) {
  return word >= 4096 && word >> 52 == 0;
}

static inline Claim *claimsOf(Account *account) { return account->claims.data; }

static inline Link **bucketOf(const char *place) {
  size_t index = (uintptr_t)place * 0x9e3779b97f4a7c15 >> 32;
  return &ledger.buckets[index & (ledger.capacity - 1)];
}

static inline void enterLink(Link *link) {
  Link **bucket = bucketOf(link->place);
  link->nextInBucket = *bucket;
  *bucket = link;
}

static void reserveLinks(size_t count, const char *failure) {
  if (count <= ledger.capacity)
    return;
  Link **old = ledger.buckets;
  size_t oldCapacity = ledger.capacity;
  while (ledger.capacity < count)
    ledger.capacity = most(2 * ledger.capacity, 16);
  ledger.buckets = allocateZeroed(ledger.capacity * sizeof(Link *), failure);
  for (size_t i = 0; i < oldCapacity; ++i) {
    for (Link *link = old[i], *next; link; link = next) {
      next = link->nextInBucket;
      enterLink(link);
    }
  }
  free(old);
}

/// A link that has been changed by anything but a first half is not continued:
/// it keeps its value, at which the older tapes will stop.
static Link *linkFor(const Claim *claim, const char *failure) {
  for (Link *link = *bucketOf(claim->place); link; link = link->nextInBucket)
    if (link->place == claim->place && link->value == claim->found)
      return link;
  Link *link = allocateZeroed(sizeof(Link), failure);
  link->place = claim->place;
  enterLink(link);
  ++ledger.count;
  return link;
}

static void dropLink(Link *link) {
  Link **holder = bucketOf(link->place);
  while (*holder != link)
    holder = &(*holder)->nextInBucket;
  *holder = link->nextInBucket;
  free(link);
  if (--ledger.count != 0)
    return;
  free(ledger.buckets);
  ledger.buckets = NULL;
  ledger.capacity = 0;
}

/// Returns the account that has no claim blocked any more, if that is news.
static Account *dropClaim(Claim *claim) {
  Link *link = claim->link;
  *(claim->older ? &claim->older->newer : &link->oldest) = claim->newer;
  *(claim->newer ? &claim->newer->older : &link->newest) = claim->older;
  if (claim->older)
    return NULL;
  if (!claim->newer) {
    dropLink(link);
    return NULL;
  }
  return --claim->newer->account->blocked == 0 ? claim->newer->account : NULL;
}

Account *ledger_open(uintptr_t mayFree, const char *failure) {
  Account *account = allocateZeroed(sizeof(Account), failure);
  account->mayFree = mayFree;
  account->failure = failure;
  return account;
}

/// Claims the words in `bytes` bytes of a shadow, before they are read or
/// written: all if `isForced`, and otherwise those that hold an address. One
/// that equals its word in `primal`, unless that is null, leads to no
/// derivatives.
void ledger_claim(Account *account, const char *shadow, const char *primal,
                  size_t bytes, uintptr_t isForced, uintptr_t name) {
  for (size_t at = 0; at + sizeof(void *) <= bytes; at += sizeof(void *)) {
    const char *place = shadow + at;
    uintptr_t word = wordAt(place);
    if ((!isForced && !isAddress(word)) ||
        (primal && word == wordAt(primal + at)) ||
        lookUp(&account->places, (uintptr_t)place))
      continue;
    put(&account->places, (uintptr_t)place, 1, account->failure);
    Claim *claims = grow(&account->claims, ++account->count * sizeof(Claim),
                         account->failure);
    claims[account->count - 1] =
        (Claim){.place = place, .found = word, .name = name};
  }
}

/// Ends the first half.
void ledger_commit(Account *account) {
  free(account->places.entries);
  account->places = (Table){0};
  pthread_mutex_lock(&ledger.lock);
  reserveLinks(ledger.count + account->count, account->failure);
  for (size_t i = 0; i < account->count; ++i) {
    Claim *claim = claimsOf(account) + i;
    Link *link = claim->link = linkFor(claim, account->failure);
    link->value = wordAt(claim->place);
    if (link->value != claim->found)
      link->changedAt = __atomic_add_fetch(&ledger.time, 1, __ATOMIC_RELAXED);
    claim->account = account;
    claim->older = link->newest;
    *(link->newest ? &link->newest->newer : &link->oldest) = claim;
    link->newest = claim;
    account->blocked += claim->older != NULL;
  }
  pthread_mutex_unlock(&ledger.lock);
}

/// The name of the first pointer that has changed, or zero. The rest may lie in
/// memory that is gone.
uintptr_t ledger_find_change(Account *account) {
  uintptr_t name = 0;
  pthread_mutex_lock(&ledger.lock);
  for (size_t i = 0; i < account->count && name == 0; ++i) {
    const Claim *claim = claimsOf(account) + i;
    uintptr_t value = claim->link->value;
    if (isAddress(value) && value != wordAt(claim->place))
      name = claim->name;
  }
  pthread_mutex_unlock(&ledger.lock);
  return name;
}

uintptr_t ledger_now(void) {
  return __atomic_load_n(&ledger.time, __ATOMIC_RELAXED);
}

/// Whether the pointer at `place` is one that a first half has put there after
/// `time`, as far as the live tapes know.
uintptr_t ledger_is_newer(const char *place, uintptr_t time) {
  if (time == ledger_now())
    return false;
  bool isNewer = false;
  pthread_mutex_lock(&ledger.lock);
  for (Link *link = ledger.count ? *bucketOf(place) : NULL; link;
       link = link->nextInBucket)
    isNewer |= link->place == place && link->changedAt > time &&
               link->value == wordAt(place);
  pthread_mutex_unlock(&ledger.lock);
  return isNewer;
}

/// Follows a sweep, which clears the shadows that are the tape's own.
void ledger_refresh(Account *account) {
  pthread_mutex_lock(&ledger.lock);
  for (size_t i = 0; i < account->count; ++i) {
    Link *link = claimsOf(account)[i].link;
    if (isAddress(link->value))
      link->value = wordAt(link->place);
  }
  pthread_mutex_unlock(&ledger.lock);
}

/// Has `use` free the tape, by `command`: now, or after the older tapes that it
/// has to wait for. The same goes for those that have waited for this one.
void ledger_release(Account *account, void *use, void *handle,
                    int64_t command) {
  pthread_mutex_lock(&ledger.lock);
  account->use = use;
  account->handle = handle;
  Account *due = account->mayFree && account->blocked != 0 ? NULL : account;
  for (Account *next = due, *last = due; next; next = next->nextDue) {
    for (size_t i = 0; i < next->count; ++i) {
      Account *unblocked = dropClaim(claimsOf(next) + i);
      if (unblocked && unblocked->handle)
        last = last->nextDue = unblocked;
    }
  }
  pthread_mutex_unlock(&ledger.lock);
  for (Account *next; due; due = next) {
    next = due->nextDue;
    due->use(due->handle, command, 0, NULL);
  }
}

/// Goes with the arena, also if the first half throws.
void ledger_close(Account *account) {
  free(account->places.entries);
  free(account->claims.data);
  free(account);
}

#endif // ENZYMEMLIR_CHECKPOINT_LEDGER_H
