// Forks, and the order among their threads. See Note [Parallel regions].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_TEAMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_TEAMS_H

#include "Locks.h"

/// What libomp takes for a place in the source.
typedef struct {
  int32_t reserved, flags, unused, length;
  const char *text;
} Place;

int32_t __kmpc_global_thread_num(const Place *);
void __kmpc_push_num_threads(const Place *, int32_t thread, int32_t count);
void __kmpc_fork_call(const Place *, int32_t count, void *function, ...);
void __kmpc_barrier(const Place *, int32_t thread);
int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_dynamic(void);
void omp_set_dynamic(int);
int omp_get_active_level(void);
int omp_get_max_active_levels(void);
void omp_set_max_active_levels(int);

static const Place nowhere = {.flags = 2, .text = ";unknown;unknown;0;0;;"};

/// As Conversion/Arena.cpp lays it out. A node of a list starts with the next.
typedef struct {
  char *next, *end, *chunk;
  /// 0 or 1 unless it belongs to a thread of a region.
  struct Share *lender;
  void *lists[];
} Arena;

void *__enzyme_mlir_allocate(Arena *, int64_t bytes, const char *failure);

/// What one thread has of the forward sweep of a region.
typedef struct Share {
  /// Its arena calls this for a chunk.
  int64_t *(*borrow)(struct Share *, int64_t bytes, const char *failure);
  struct Team *team;
  struct Share *next;
  int64_t thread, chunkBytes;
  void *tape;
  Arena arena;
} Share;

/// The tape of a region.
typedef struct Team {
  /// That of the outermost region, which counts the turns.
  struct Team *root;
  _Atomic(int64_t) turns;
  /// How many there were in the end. A tape may be swept again.
  int64_t allTurns;
  /// The arena that all memory comes from, and that frees it.
  Arena *parent;
  int64_t lists;
  Lock lock;
  int32_t size;
  Share *shares;
} Team;

/// Calls a region with the arguments in `closure`. A forward sweep also gets an
/// arena and returns its tape, and a reverse sweep gets that.
typedef void *Body(void *closure, void *arenaOrTape);

typedef struct {
  Body *body;
  void *closure;
  Team *team;
  const char *failure;
  /// The counter of turns, if the region records them.
  _Atomic(int64_t) *turns;
  bool isInSharedRegion;
  void *broadcast;
} Fork;

enum { MaxHeld = 48 };

/// A thread, while it runs a region.
typedef struct {
  Fork *fork;
  _Atomic(int64_t) *turns;
  /// Other threads may add to the shadows that it adds to.
  bool isSharing;
  /// See Pages.h.
  unsigned exclusions, heldCount;
  uint16_t held[MaxHeld];
} Member;

static _Thread_local Member *self;

static void *runAsMember(Fork *fork, void *arenaOrTape) {
  Member member = {fork, fork->turns,
                   fork->isInSharedRegion || omp_get_num_threads() > 1};
  Member *outer = self;
  self = &member;
  void *tape = fork->body(fork->closure, arenaOrTape);
  self = outer;
  return tape;
}

static void launch(int32_t threads, void *function, Fork fork) {
  fork.isInSharedRegion = self && self->isSharing;
  fork.turns = fork.team ? &fork.team->root->turns : self ? self->turns : NULL;
  if (threads > 0)
    __kmpc_push_num_threads(&nowhere, __kmpc_global_thread_num(&nowhere),
                            threads);
  __kmpc_fork_call(&nowhere, 1, function, &fork);
}

static void runPlainly(int32_t *, int32_t *, Fork *fork) {
  runAsMember(fork, NULL);
}

/// For a region without a tape.
void forkPlainly(int32_t threads, Body *body, void *closure) {
  launch(threads, runPlainly, (Fork){body, closure});
}

/// The padding keeps the memory of two threads out of one cache line.
static void *takeFromParent(Team *team, int64_t bytes, const char *failure) {
  acquire(&team->lock);
  void *memory = __enzyme_mlir_allocate(team->parent, bytes + 64, failure);
  release(&team->lock);
  return memory;
}

/// A chunk, with its size in its second word.
static int64_t *borrow(Share *share, int64_t bytes, const char *failure) {
  int64_t size = bytes + 16;
  if (size < share->chunkBytes) {
    size = share->chunkBytes;
    if (size < 1 << 20)
      share->chunkBytes *= 2;
  }
  int64_t *chunk = takeFromParent(share->team, size, failure);
  chunk[1] = size;
  return chunk;
}

/// Leaves the frees that a thread has deferred to the parent.
static void handOverFrees(Share *share) {
  Team *team = share->team;
  for (int64_t list = 0; list < team->lists; ++list) {
    void **first = share->arena.lists[list], **last = first;
    if (!first)
      continue;
    while (*last)
      last = *last;
    acquire(&team->lock);
    *last = team->parent->lists[list];
    team->parent->lists[list] = first;
    release(&team->lock);
    share->arena.lists[list] = NULL;
  }
}

static void runForward(int32_t *, int32_t *, Fork *fork) {
  Team *team = fork->team;
  int64_t bytes = sizeof(Share) + team->lists * sizeof(void *);
  Share *share = memset(takeFromParent(team, bytes, fork->failure), 0, bytes);
  share->borrow = borrow;
  share->team = team;
  share->thread = omp_get_thread_num();
  share->chunkBytes = 256;
  share->arena.lender = share;
  share->tape = runAsMember(fork, &share->arena);
  handOverFrees(share);
  acquire(&team->lock);
  share->next = team->shares;
  team->shares = share;
  ++team->size;
  release(&team->lock);
}

/// An arena has at most `lists` lists of deferred frees.
Team *forkForward(int32_t threads, Body *body, void *closure, Arena *parent,
                  int64_t lists, const char *failure) {
  Team *team = __enzyme_mlir_allocate(parent, sizeof(Team), failure);
  *team = (Team){.root = team, .parent = parent, .lists = lists};
  if ((uintptr_t)parent->lender > 1)
    team->root = parent->lender->team->root;
  launch(threads, runForward, (Fork){body, closure, team, failure});
  team->allTurns = team->turns;
  return team;
}

static void runReverse(int32_t *, int32_t *, Fork *fork) {
  if (omp_get_num_threads() != fork->team->size)
    stop("%s ran on %d threads, but its reverse gets %d; raise "
         "OMP_THREAD_LIMIT, or ask for fewer threads\n",
         fork->failure, fork->team->size, omp_get_num_threads());
  Share *share = fork->team->shares;
  for (int thread = omp_get_thread_num(); share->thread != thread;)
    share = share->next;
  runAsMember(fork, share->tape);
  handOverFrees(share);
}

/// Overrides the settings that could give it another number of threads.
void forkReverse(Body *body, void *closure, Team *team, const char *failure) {
  int wasDynamic = omp_get_dynamic(), levels = omp_get_max_active_levels();
  bool isTooDeep = team->size > 1 && omp_get_active_level() >= levels;
  if (wasDynamic)
    omp_set_dynamic(0);
  if (isTooDeep)
    omp_set_max_active_levels(omp_get_active_level() + 1);
  team->turns = team->allTurns;
  launch(team->size, runReverse, (Fork){body, closure, team, failure});
  if (isTooDeep)
    omp_set_max_active_levels(levels);
  if (wasDynamic)
    omp_set_dynamic(wasDynamic);
}

void barrier(void) {
  __kmpc_barrier(&nowhere, __kmpc_global_thread_num(&nowhere));
}

void *broadcast(void *pointer, int32_t isSource) {
  // Outside any region of the request, the team is one thread.
  if (!self)
    return pointer;
  if (isSource)
    self->fork->broadcast = pointer;
  barrier();
  return self->fork->broadcast;
}

/// For a sweep without a `Team`. The counter of the outermost region counts.
void countTurnsIn(_Atomic(int64_t) *turns) {
  if (!self->turns)
    self->turns = turns;
}

/// See Note [Turns]. Zero if there is no other thread to wait for.
int64_t takeTurn(void) {
  if (!self || !self->isSharing || !self->turns)
    return 0;
  return atomic_fetch_add(self->turns, 1) + 1;
}

void reverseTurn(int64_t turn) {
  if (turn == 0)
    return;
  for (unsigned rounds = 0; atomic_load(self->turns) != turn;)
    relax(&rounds);
  atomic_store(self->turns, turn - 1);
}

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_TEAMS_H
