// What one request keeps about its communication. See Note [Messages].

#ifndef ENZYMEMLIR_MPI_SESSION_H
#define ENZYMEMLIR_MPI_SESSION_H

#include "Library.h"

#include <sched.h>

/// A growing array of any one type.
typedef struct {
  Buffer buffer;
  size_t count;
} List;

/// A send that nothing waits for, with the memory that it reads.
typedef struct {
  Handle request;
  void *memory;
} Flight;

typedef struct Kept {
  struct Kept *next;
  _Alignas(16) char bytes[];
} Kept;

typedef void NoteFunction(void *, int64_t, char *, int64_t, int64_t, int64_t);
typedef void LogFunction(void *, char *, int64_t);

typedef struct {
  bool isReverse, hasTurned;
  int width;
  /// Zero until the first call that needs the library.
  int tokenTag;
  /// Threads hold it except while they wait for other ranks.
  bool isLocked;
  /// The calls that are running, and the messages that await their wait.
  size_t busy, pendingCount;
  /// Records; in forward mode they go whenever nothing is under way.
  Kept *kept;
  /// The layouts by datatype, and all that there have been.
  Table layouts;
  List allLayouts;
  /// The latest message with each request handle.
  Table pending;
  /// By source and tag, the size of a probed message that the program has been
  /// told in a datatype without floats.
  Table probedBytes;
  /// The messages that have adjoints, in the order in which they were posted.
  List messages;
  List flights;
  size_t landed;
  List guards;
  /// The communicators that the reverse sweep needs, and those of them that the
  /// program has freed.
  Table neededComms;
  List freedComms;
  /// Null unless a loop is checkpointed.
  void *tracker;
  NoteFunction *note;
  LogFunction *log;
} Session;

static const char outOfMemory[] =
    "EnzymeMLIR: out of memory for the derivative of a call of MPI";

#define ITEMS(Type, list) ((Type *)(list).buffer.data)
#define APPEND(Type, list) (*(Type *)extend(&(list), sizeof(Type)))

static void *extend(List *list, size_t bytes) {
  char *items = grow(&list->buffer, ++list->count * bytes, outOfMemory);
  return items + (list->count - 1) * bytes;
}

static void *allocate(size_t bytes) {
  return checked(malloc(most(bytes, 1)), bytes, outOfMemory);
}

static void *allocateZeros(size_t bytes) {
  return allocateZeroed(most(bytes, 1), outOfMemory);
}

/// Zeroed memory that the session frees.
static void *keep(Session *session, size_t bytes) {
  Kept *kept = allocateZeros(sizeof(Kept) + bytes);
  kept->next = session->kept;
  session->kept = kept;
  return kept->bytes;
}

static void releaseKept(Session *session) {
  for (Kept *kept; (kept = session->kept); free(kept))
    session->kept = kept->next;
}

static void acquire(bool *isLocked) {
  while (__atomic_test_and_set(isLocked, __ATOMIC_ACQUIRE))
    sched_yield();
}

static void release(bool *isLocked) {
  __atomic_clear(isLocked, __ATOMIC_RELEASE);
}

static void lock(Session *session) { acquire(&session->isLocked); }
static void unlock(Session *session) { release(&session->isLocked); }

/// `place` names the call and where it is.
static void require(bool condition, const char *place, const char *complaint) {
  if (!condition)
    stop("%s %s\n", place, complaint);
}

static void check(int error, const char *place) {
  require(error == 0, place,
          "has failed, and the ranks can no longer agree on its derivative");
}

static void await(Session *session, Handle *request, Status *status,
                  const char *place) {
  unlock(session);
  check(MPI_Wait(request, status), place);
  lock(session);
}

/// Frees the memory of the oldest sends that are complete, or waits for all.
static void land(Session *session, bool waits) {
  Flight *flights = ITEMS(Flight, session->flights);
  for (; session->landed < session->flights.count; ++session->landed) {
    Flight *flight = &flights[session->landed];
    int isComplete = true;
    if (waits)
      MPI_Wait(&flight->request, noStatus());
    else
      MPI_Test(&flight->request, &isComplete, noStatus());
    if (!isComplete)
      return;
    free(flight->memory);
  }
  session->landed = session->flights.count = 0;
}

/// Sends `memory` without ever waiting for the receiver, and frees it later.
static void dispatch(Session *session, void *memory, int count, Handle type,
                     int peer, int tag, Handle comm, const char *place) {
  enum { batch = 8 };
  if (session->flights.count % batch == batch - 1)
    land(session, /*waits=*/false);
  Handle request = 0;
  check(MPI_Isend(memory, count, type, peer, tag, comm, &request), place);
  APPEND(Flight, session->flights) = (Flight){request, memory};
}

/// What a session does with a communicator, as bits.
typedef enum { IsNeeded = 1, IsGuarded = 2, IsClaimed = 4 } Use;

/// Returns whether the use is new.
static bool addUse(Session *session, Handle comm, Use use) {
  uintptr_t old = lookUp(&session->neededComms, comm);
  if (old & use)
    return false;
  put(&session->neededComms, comm, old | use, outOfMemory);
  return true;
}

/// The session that has each communicator for its adjoints. Weak, so that the
/// files of a program share it.
WEAK struct {
  bool isLocked;
  Table owners;
} claims;

/// Two sessions at once would give their adjoints the same tags.
static void claimComm(Session *session, Handle comm, const char *place) {
  if (!addUse(session, comm, IsClaimed))
    return;
  acquire(&claims.isLocked);
  require(!lookUp(&claims.owners, comm), place,
          "shares its communicator with another request that is running; give "
          "each its own, from MPI_Comm_dup");
  put(&claims.owners, comm, (uintptr_t)session, outOfMemory);
  release(&claims.isLocked);
}

static void releaseComms(const Session *session) {
  acquire(&claims.isLocked);
  bool isEmpty = true;
  for (size_t i = 0; i < claims.owners.capacity; ++i) {
    uintptr_t *owner = &claims.owners.entries[i].value;
    if (*owner == (uintptr_t)session)
      *owner = 0;
    isEmpty &= *owner == 0;
  }
  if (isEmpty) {
    free(claims.owners.entries);
    claims.owners = (Table){};
  }
  release(&claims.isLocked);
}

#endif // ENZYMEMLIR_MPI_SESSION_H
