// What only the running program can find.
// RUN: clang -O2 -g -fpass-plugin=%plugin -I %S/../Inputs %s -lm -o %t
// RUN: not --crash %t 0 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: not --crash %t 1 2>&1 | FileCheck %s --check-prefix=RELEASED
// RUN: not --crash %t 2 2>&1 | FileCheck %s --check-prefix=SMALL
// RUN: not --crash %t 3 2>&1 | FileCheck %s --check-prefix=NULL
// RUN: not --crash %t 4 2>&1 | FileCheck %s --check-prefix=PINNED
// RUN: not --crash %t 5 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not --crash %t 6 2>&1 | FileCheck %s --check-prefix=INNER
// RUN: not --crash %t 7 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not --crash %t 8 2>&1 | FileCheck %s --check-prefix=THREAD
// RUN: not --crash %t 9 2>&1 | FileCheck %s --check-prefix=EMPTY
// RUN: not --crash %t 10 2>&1 | FileCheck %s --check-prefix=INNER
// RUN: not --crash %t 11 2>&1 | FileCheck %s --check-prefix=INNER
// RUN: not --crash %t 12 2>&1 | FileCheck %s --check-prefix=INNER
// RUN: not --crash %t 13 2>&1 | FileCheck %s --check-prefix=INNER
// RUN: not --crash %t 14 2>&1 | FileCheck %s --check-prefix=INNER
// RUN: not --crash %t 15 2>&1 | FileCheck %s --check-prefix=HANDED
// RUN: not --crash %t 16 2>&1 | FileCheck %s --check-prefix=BUFFER
// RUN: not --crash %t 17 2>&1 | FileCheck %s --check-prefix=LATER

#include "Inputs/split.h"

#include <pthread.h>

static double square(const double *x) { return *x * *x; }
static double cube(const double *x) { return *x * *x * *x; }

static double x = 3, dx, other;

static void otherFunction(void) {
  // OTHER: stops.c:[[@LINE+1]]: the tape of this request is swept by one for another function
  void *tape = __enzyme_augmentfwd(square, &x, &dx);
  __enzyme_reverse(cube, &x, &dx, 1.0, tape);
}

static void released(void) {
  char buffer[8];
  __enzyme_augmentfwd(square, enzyme_allocated, 8, &x, &dx, buffer);
  __enzyme_reverse(square, enzyme_allocated, 8, &x, &dx, 1.0, buffer);
  // RELEASED: stops.c:[[@LINE+1]]: this is no tape, or it has been released
  __enzyme_reverse(square, enzyme_allocated, 8, &x, &dx, 1.0, buffer);
}

static void smallBuffer(void) {
  static volatile int size = 4;
  // SMALL: stops.c:[[@LINE+1]]: the buffer is too small for the tape
  __enzyme_augmentfwd(square, enzyme_allocated, size, &x, &dx, malloc(size));
}

static void nullShadow(void) {
  static double *volatile none;
  // NULL: stops.c:[[@LINE+1]]: the shadow of argument 1 is null
  void *tape = __enzyme_augmentfwd(square, &x, &dx);
  __enzyme_reverse(square, &x, none, 1.0, tape);
}

struct Counted {
  double *value;
  int count;
};

static double count(struct Counted *c) {
  // PINNED: the second half has another shadow for argument 1, but the first half has to use or save it at {{.*}}stops.c:[[@LINE+2]]; give both halves the same shadow
  // EARLY: the shadow of argument 1 is null, but the first half has to use or save it at {{.*}}stops.c:[[@LINE+1]]
  ++c->count;
  return *c->value * *c->value;
}

static struct Counted value = {&x, 0}, shadow = {&dx, 0};

static void *startCount(struct Counted *first) {
  return __enzyme_augmentfwd(count, &value, first);
}

static void pinned(void) {
  struct Counted second = {&other, 0};
  __enzyme_reverse(count, &value, &second, 1.0, startCount(&shadow));
}

static void early(void) { startCount(NULL); }

// INNER: stops.c:{{[0-9]+}}: a pointer in the shadow of argument 1 has changed since the first half
static void innerPointer(void) {
  void *tape = startCount(&shadow);
  shadow.value = &other;
  __enzyme_reverse(count, &value, &shadow, 1.0, tape);
}

static double ruled(double x) { return x; }
static void *ruledForward(double x) { return malloc(1); }
static double ruledReverse(double x, double seed, void *tape) {
  free(tape);
  return seed;
}
void *__enzyme_register_gradient_ruled[] = {ruled, ruledForward, ruledReverse};

static void twice(void) {
  // TWICE: stops.c:[[@LINE+1]]: this tape cannot be swept twice, since the reverse rule of 'ruled' may
  void *tape = __enzyme_augmentfwd(ruled, 1.0);
  __enzyme_reverse(ruled, enzyme_nofree, 1.0, 1.0, tape);
  __enzyme_reverse(ruled, 1.0, 1.0, tape);
}

_Thread_local double scratch;
double *toScratch;

static double throughScratch(double x) {
  scratch = x * x;
  return *toScratch * x;
}

static void *sweepScratch(void *tape) {
  __enzyme_reverse(throughScratch, 1.0, 1.0, tape);
  return NULL;
}

static void otherThread(void) {
  toScratch = &scratch;
  pthread_t thread;
  // THREAD: stops.c:[[@LINE+1]]: this tape refers to a thread-local variable
  void *tape = __enzyme_augmentfwd(throughScratch, 2.0);
  pthread_create(&thread, NULL, sweepScratch, tape);
  pthread_join(thread, NULL);
}

static double norm(double **rows, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    // EMPTY: stops.c:[[@LINE+1]]: a pointer in the second half's shadow of argument 1 is null
    total += rows[0][i] * rows[0][i];
  return total;
}

static void emptyShadow(void) {
  double *row = &x, *none = NULL;
  for (int n = 0; n < 2; ++n) {
    void *tape = __enzyme_augmentfwd(norm, &row, NULL, n);
    __enzyme_reverse(norm, &row, &none, n, 1.0, tape);
  }
}

struct Buffers {
  double *from, *to;
};

static void step(struct Buffers *b) {
  *b->to = *b->from * *b->from;
  *b = (struct Buffers){b->to, b->from};
}

static void *startStep(struct Buffers *db) {
  static double y;
  static struct Buffers b = {&x, &y};
  return __enzyme_augmentfwd(step, &b, db);
}

static void replaceAfterSwap(int isHidden) {
  double dy = 0;
  struct Buffers db = {&dx, &dy};
  void *tape = startStep(&db);
  db.from = &other;
  if (isHidden)
    startStep(&db);
  __enzyme_reverse(step, NULL, &db, tape);
}

static void afterSwap(void) { replaceAfterSwap(0); }
static void betweenSwaps(void) { replaceAfterSwap(1); }

struct Node {
  double value;
  struct Node *next;
};

static double walk(const struct Node *node) {
  double product = 1;
  for (; node; node = node->next)
    product *= node->value;
  return product;
}

static void deepInList(void) {
  struct Node a[] = {{1, a + 1}, {2, a + 2}, {3, NULL}},
              d[] = {{0, d + 1}, {0, d + 2}, {0, NULL}, {0, NULL}};
  void *tape = __enzyme_augmentfwd(walk, a, d);
  d[1].next = d + 3;
  __enzyme_reverse(walk, a, d, 1.0, tape);
}

static double copyFirst(double *const *rows, int n, int pick) {
  double *copy[4];
  memcpy(copy, rows, n * sizeof *rows);
  return *copy[pick] * *copy[pick];
}

static void copied(void) {
  volatile int count = 2;
  double *rows[] = {&x, &x}, *drows[] = {&dx, &dx};
  void *tape = __enzyme_augmentfwd(copyFirst, rows, drows, count, 1);
  drows[1] = &other;
  __enzyme_reverse(copyFirst, rows, drows, 2, 1, 1.0, tape);
}

static void inSecondDirection(void) {
  extern int enzyme_width;
  struct Counted second = {&other, 0};
  void *tape =
      __enzyme_augmentfwd(count, enzyme_width, 2, &value, &shadow, &second);
  second.value = &dx;
  __enzyme_reverse(count, enzyme_width, 2, &value, &shadow, &second, 1.0, 1.0,
                   tape);
}

static void makeRows(double x, double ***rows) {
  *rows = malloc(sizeof **rows);
  **rows = malloc(sizeof ***rows);
  ***rows = x * x;
}

static void handedOver(void) {
  double **rows, **drows = NULL, seed = 1;
  // HANDED: stops.c:[[@LINE+1]]: a pointer in the shadow of memory that the function has allocated has changed
  void *tape = __enzyme_augmentfwd(makeRows, 2.0, &rows, &drows);
  *drows = &seed;
  __enzyme_reverse(makeRows, 2.0, &rows, &drows, tape);
}

static void tapeForBuffer(void) {
  void *tape = __enzyme_augmentfwd(square, &x, &dx);
  // BUFFER: stops.c:[[@LINE+1]]: this is no tape
  __enzyme_reverse(square, enzyme_allocated, 8, &x, &dx, 1.0, tape);
}

static double readState(const struct Buffers *b) { return *b->from * *b->from; }

static void beforeSwap(void) {
  double y = 0, dy = 0;
  struct Buffers b = {&x, &y}, db = {&dx, &dy};
  // LATER: stops.c:[[@LINE+1]]: a later first half has changed a pointer in the shadow of argument 1
  void *tape = __enzyme_augmentfwd(readState, &b, &db);
  __enzyme_augmentfwd(step, &b, &db);
  __enzyme_reverse(readState, &b, &db, 1.0, tape);
}

int main(int argc, char **argv) {
  void (*cases[])(void) = {
      otherFunction, released,      smallBuffer, nullShadow,  pinned,
      early,         innerPointer,  twice,       otherThread, emptyShadow,
      afterSwap,     betweenSwaps,  deepInList,  copied,      inSecondDirection,
      handedOver,    tapeForBuffer, beforeSwap};
  cases[atoi(argv[1])]();
}
