// Layouts that programs make by hand.
// RUN: %check-c %s

#include "check.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void __enzyme_double(void *, long);
void __enzyme_integer(void *, long);
void __enzyme_pointer(void *, long);

struct Counted {
  int count;
  double values[];
};

static double flexibleArray(double *x, int n) {
  size_t size = sizeof(struct Counted) + n * sizeof *x;
  struct Counted *first = aligned_alloc(64, 64), *second = malloc(size);
  first->count = n;
  memcpy(first->values, x, n * sizeof *x);
  memcpy(second, first, size);
  double total = 0;
  for (int i = 0; i < second->count; ++i)
    total += second->values[i] * first->values[(i + 1) % n];
  free(first);
  free(second);
  return total;
}

struct __attribute__((packed)) Packed {
  char kind;
  double value;
  short weight;
};

static double packedRecords(double *x, int n) {
  struct Packed first[8], second[8];
  for (int i = 0; i < n; ++i)
    first[i] = (struct Packed){1, x[i] * x[i], (short)i};
  memcpy(second, first, n * sizeof *first);
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += second[i].value * second[i].weight * first[i].value;
  return total;
}

static double serialized(double *x, int n) {
  unsigned char buffer[128], *at = buffer;
  for (int i = 0; i < n; ++i, at += sizeof *x) {
    *at++ = i;
    memcpy(at, x + i, sizeof *x);
  }
  double total = 0, value;
  for (unsigned char *from = buffer; from < at; from += 1 + sizeof value) {
    memcpy(&value, from + 1, sizeof value);
    total += *from * value * value;
  }
  return total;
}

struct Link {
  struct Link *next;
};
struct Item {
  double value;
  struct Link link;
};

static double intrusiveList(double *x, int n) {
  struct Item items[8];
  struct Link *head = NULL;
  for (int i = 0; i < n; ++i) {
    items[i] = (struct Item){x[i], {head}};
    head = &items[i].link;
  }
  double product = 1;
  for (; head; head = head->next)
    product *=
        ((struct Item *)((char *)head - offsetof(struct Item, link)))->value;
  return product;
}

static double taggedPointers(double *x, int n) {
  uintptr_t tagged[8];
  for (int i = 0; i < n; ++i)
    tagged[i] = (uintptr_t)(x + i) | (i & 1);
  double total = 0;
  for (int i = 0; i < n; ++i) {
    double value = *(double *)(tagged[i] & ~(uintptr_t)1);
    total += tagged[i] & 1 ? value * value : value;
  }
  return total;
}

struct Record {
  double value;
  long count;
  double *extra;
};

/// Only the hints say what is copied.
static void copyHinted(char *to, char *from) {
  __enzyme_double(from, 8);
  __enzyme_integer(from + 8, 8);
  __enzyme_pointer(from + 16, 8);
  memcpy(to, from, sizeof(struct Record));
}

static void checkHints(void) {
  double extra, extraShadow;
  struct Record from = {1, 7, &extra}, to;
  struct Record fromShadow = {1, 7, &extraShadow}, toShadow = {2};
  void *opaquePointers[] = {&to, &toShadow, &from, &fromShadow};
  void *volatile *p = opaquePointers;
  __enzyme_autodiff(copyHinted, p[0], p[1], p[2], p[3]);
  EXPECT(fromShadow.value, 3);
  EXPECT(toShadow.count, 7);
  EXPECT(toShadow.extra == &extraShadow, 1);
}

int main(void) {
  CHECK_DERIVATIVES(flexibleArray, 5);
  CHECK_DERIVATIVES(packedRecords, 4);
  CHECK_DERIVATIVES(serialized, 4);
  CHECK_DERIVATIVES(intrusiveList, 4);
  CHECK_DERIVATIVES(taggedPointers, 4);
  checkHints();
}
