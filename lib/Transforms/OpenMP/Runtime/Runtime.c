// What the derivatives of OpenMP call. The compiler prefixes each name, and
// adds this to their module.

#include "OwnSums.h"
#include "Pages.h"
#include "Teams.h"

static Lock combining, atomics, bookkeeping;

void beginCombining(void) { acquire(&combining); }
void endCombining(void) { release(&combining); }
void beginAtomic(void) { acquire(&atomics); }
void endAtomic(void) { release(&atomics); }

/// Around what all threads tell checkpoints, or return from a reverse sweep.
void beginBookkeeping(void) { acquire(&bookkeeping); }
void endBookkeeping(void) { release(&bookkeeping); }

/// The shadow of one thread's copy of a global.
typedef struct Copy {
  struct Copy *next;
  /// The shadow that the request has for that global.
  void *key;
  void *primal, *shadow;
} Copy;

static Copy *copies;

static void *allocateOrStop(int64_t bytes) {
  void *memory = aligned_alloc(64, (bytes + 64) & -64);
  if (!memory)
    stop("%s\n", "EnzymeMLIR: out of memory for the shadow of a thread's "
                 "own variable");
  return memset(memory, 0, bytes);
}

static Copy *addCopy(void *key, void *primal, void *shadow) {
  Copy *copy = allocateOrStop(sizeof(Copy));
  *copy = (Copy){copies, key, primal, shadow};
  return copies = copy;
}

/// The thread that makes the request uses the request's own shadow.
void beginCopies(void *key, void *primal) {
  beginBookkeeping();
  addCopy(key, primal, key);
  endBookkeeping();
}

void *shadowOfCopy(void *key, void *primal, int64_t bytes) {
  beginBookkeeping();
  Copy *copy = copies;
  while (copy && (copy->key != key || copy->primal != primal))
    copy = copy->next;
  if (!copy)
    copy = addCopy(key, primal, allocateOrStop(bytes));
  endBookkeeping();
  return copy->shadow;
}

void endCopies(void *key) {
  beginBookkeeping();
  for (Copy **link = &copies, *copy; (copy = *link);) {
    if (copy->key != key) {
      link = &copy->next;
      continue;
    }
    *link = copy->next;
    if (copy->shadow != key)
      free(copy->shadow);
    free(copy);
  }
  endBookkeeping();
}

/// Nothing calls it, so a module that still has it has all the others.
void complete(void) {}
