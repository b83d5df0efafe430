// Copies of bytes, where the types have to be worked out.
// RUN: %check-c %s

#include "check.h"

#include <stdlib.h>
#include <string.h>

struct Mixed {
  double wide[4];
  float narrow[4];
  int counts[4];
};

NOINLINE static void copyMixed(struct Mixed *to, struct Mixed *from, int n) {
  memcpy(to, from, n * sizeof *from);
}

static double arraysInStructs(double *x, int n) {
  struct Mixed *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      a[i].wide[j] = x[j] * x[i], a[i].narrow[j] = j + 1, a[i].counts[j] = i;
  copyMixed(b, a, n);
  double total = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      total += b[i].wide[j] * b[i].narrow[j] * b[i].counts[j];
  free(a);
  free(b);
  return total;
}

struct Indexed {
  double *value;
  int indices[4];
};

NOINLINE static void copyIndexed(struct Indexed *to, struct Indexed *from,
                                 int n) {
  memcpy(to, from, n * sizeof *from);
}

static double pointerBesideArray(double *x, int n) {
  struct Indexed *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b);
  for (int i = 0; i < n; ++i) {
    a[i].value = x + i;
    for (int j = 0; j < n; ++j)
      a[i].indices[j] = j;
  }
  copyIndexed(b, a, n);
  double total = 0;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      total += *b[i].value * *b[i].value * b[i].indices[j];
  free(a);
  free(b);
  return total;
}

struct Tagged {
  enum { Count, Number, Reference } tag;
  union {
    long count;
    double number;
    double *reference;
  };
};

NOINLINE static void copyTagged(struct Tagged *to, struct Tagged *from, int n) {
  memcpy(to, from, n * sizeof *from);
}

NOINLINE static void swapTagged(struct Tagged *a, struct Tagged *b) {
  struct Tagged kept = *a;
  *a = *b;
  *b = kept;
}

static double taggedUnions(double *x, int n) {
  struct Tagged a[6], b[6];
  for (int i = 0; i < n; ++i) {
    a[i].tag = i % 3;
    if (a[i].tag == Count)
      a[i].count = i + 2;
    else if (a[i].tag == Number)
      a[i].number = x[i] * x[0];
    else
      a[i].reference = x + i;
  }
  copyTagged(b, a, n);
  for (int i = 1; i < n; ++i)
    swapTagged(&b[i - 1], &b[i]);
  double total = 1;
  for (int i = 0; i < n; ++i)
    total = i + total * (b[i].tag == Count    ? b[i].count
                         : b[i].tag == Number ? b[i].number
                                              : *b[i].reference);
  return total;
}

struct Entry {
  double value;
  long weight;
};

NOINLINE static void dropFirst(struct Entry *a) {
  memmove(a, a + 1, 20 * sizeof *a);
}
NOINLINE static void repeatFirst(struct Entry *a) {
  memmove(a + 1, a, 20 * sizeof *a);
}

static double shiftedStructs(double *x, int n) {
  struct Entry a[21] = {{x[0], 1}, {x[1], 2}, {x[2], 3}, {x[3], 4}};
  dropFirst(a);
  double total = a[0].value * a[0].weight + 10 * a[1].value * a[2].value;
  repeatFirst(a);
  return total + a[1].value * a[3].value * a[2].weight;
}

struct Node {
  struct Node *next;
  double *data;
  int size;
};

static double sumOfSquares(struct Node *node) {
  double total = 0;
  for (; node; node = node->next) {
    double copy[4];
    memcpy(copy, node->data, node->size * sizeof(double));
    for (int i = 0; i < node->size; ++i)
      total += copy[i] * copy[i];
  }
  return total;
}

static void checkLongList(void) {
  double x[5] = {1, 2, 3, 4, 5}, dx[5] = {0};
  struct Node list[5], shadows[5];
  for (int i = 0; i < 5; ++i) {
    list[i] = (struct Node){i < 4 ? &list[i + 1] : NULL, &x[i], 1};
    shadows[i] = (struct Node){i < 4 ? &shadows[i + 1] : NULL, &dx[i], 1};
  }
  __enzyme_autodiff(sumOfSquares, list, shadows);
  for (int i = 0; i < 5; ++i)
    EXPECT(dx[i], 2 * x[i]);
}

NOINLINE static void remember(double **history, double *latest) {
  memmove(history + 1, history, 4095 * sizeof *history);
  history[0] = latest;
}

static double pointerHistory(double *x, int n) {
  double *history[4096];
  for (int i = 0; i < n; ++i)
    remember(history, x + i);
  return *history[0] * *history[1];
}

static double first[200000], second[200000];
NOINLINE static void copyAll(void) { memcpy(second, first, sizeof first); }

static double longArrays(double *x, int n) {
  for (int i = 0; i < n; ++i)
    first[199996 + i] = x[i];
  copyAll();
  return second[199999] * second[199998];
}

struct Row {
  int keys[8];
  double values[8];
  int size;
};

static double arraysSideBySide(double *x, int n) {
  struct Row *rows = calloc(2, sizeof *rows);
  for (int i = 0; i < n; ++i) {
    struct Row *row = rows + i % 2;
    row->keys[row->size] += i;
    row->values[row->size++] = x[i];
  }
  double total = 0;
  for (int r = 0; r < n / 3; ++r) {
    int left = --rows[r].size;
    memmove(rows[r].values, rows[r].values + 1, left * sizeof(double));
    memmove(rows[r].keys, rows[r].keys + 1, left * sizeof(int));
    for (int i = 0; i < left; ++i)
      total += rows[r].values[i] * x[rows[r].keys[i] - 1];
  }
  free(rows);
  return total;
}

struct Sized {
  int size;
  long stamp;
  double values[4];
};

static void fill(struct Sized *out, double x, int n) {
  out->size = n;
  out->stamp = 7;
  for (int i = 0; i < n; ++i)
    out->values[i] = x * i;
}

static void checkMirroredSize(void) {
  struct Sized out, seed = {0, 0, {1, 1, 1, 1}};
  EXPECT(__enzyme_autodiff(fill, &out, &seed, 1.0, opaqueInt(4)), 6);
  EXPECT(seed.size, 4);
  EXPECT(seed.stamp, 7);
}

static void clearWords(unsigned long *words, int first, int count) {
  memset(words + first, 0, count * sizeof *words);
}

static double clearedAsIntegers(double *x, int n) {
  double product = x[0] * x[1];
  clearWords((unsigned long *)x, 1, n - 2);
  x[1] += x[3];
  return product + x[1] * x[1];
}

static void stash(double *work, int at, const void *from, int count) {
  memcpy(work + at, from, count * sizeof *work);
}

static double pointersInWorkArray(double *x, int n) {
  double *rows[] = {x + 1, x}, *back[2], work[4];
  stash(work, n, rows, n);
  memcpy(back, work + n, n * sizeof *back);
  return *back[0] * *back[0] * *back[1];
}

static double withinMemberArray(double *x, int n) {
  static struct Mixed all[3];
  for (int i = 0; i < n; ++i)
    all[i].wide[i + 1] = x[i], all[i].narrow[i] = x[0] > 9 ? x[i] : 2;
  memmove(&all[0].wide[0], &all[n - 1].wide[1], n * sizeof *x);
  return all[0].wide[1] * all[1].wide[2] * all[1].narrow[1];
}

int main(void) {
  CHECK_DERIVATIVES(arraysInStructs, 4);
  CHECK_DERIVATIVES(pointerBesideArray, 4);
  CHECK_DERIVATIVES(taggedUnions, 6);
  CHECK_DERIVATIVES(shiftedStructs, 4);
  CHECK_DERIVATIVES(pointerHistory, 4);
  CHECK_DERIVATIVES(longArrays, 4);
  CHECK_DERIVATIVES(arraysSideBySide, 6);
  checkLongList();
  checkMirroredSize();
  CHECK_DERIVATIVES(clearedAsIntegers, 4);
  CHECK_DERIVATIVES(pointersInWorkArray, 2);
  CHECK_DERIVATIVES(withinMemberArray, 2);
}
