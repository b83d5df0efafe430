// Second and third derivatives through heap memory, in every order.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip O2 %s

#include "Inputs/orders.h"

#include <stdint.h>
#include <stdlib.h>

/// x^6, from a block that is overwritten and freed.
static double overwritten(double x) {
  int n = opaqueInt(3);
  double *powers = malloc(n * sizeof(double));
  powers[0] = x;
  for (int i = 1; i < n; ++i)
    powers[i] = powers[i - 1] * x;
  for (int i = 1; i < n; ++i)
    powers[0] *= powers[i];
  double result = powers[0];
  free(powers);
  return result;
}

/// x^5, from a block that grows.
static double grown(double x) {
  double *powers = calloc(1, sizeof(double));
  powers[0] += x;
  int n = opaqueInt(5);
  for (int i = 1; i < n; ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-realloc-usage)
    powers = realloc(powers, (i + 1) * sizeof(double));
    powers[i] = powers[i - 1] * powers[0];
  }
  double result = powers[n - 1];
  free(powers);
  return result;
}

struct Node {
  struct Node *next;
  double value;
};

/// x (x + 1) (x + 2) (x + 3), from a list.
static double linked(double x) {
  struct Node *head = NULL;
  for (int i = 0, n = opaqueInt(4); i < n; ++i) {
    struct Node *node = malloc(sizeof *node);
    *node = (struct Node){head, x + i};
    head = node;
  }
  double product = 1;
  while (head) {
    struct Node *next = head->next;
    product *= head->value;
    free(head);
    head = next;
  }
  return product;
}

/// x^4, from a block that is aligned by hand, as Eigen's are with AVX.
static double aligned(double x) {
  int n = opaqueInt(4);
  void *block = malloc(n * sizeof(double) + 64);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  double *powers = (double *)(((uintptr_t)block & ~(uintptr_t)63) + 64);
  ((void **)powers)[-1] = block;
  powers[0] = x;
  for (int i = 1; i < n; ++i)
    powers[i] = powers[i - 1] * x;
  double result = powers[n - 1];
  free(((void **)powers)[-1]);
  return result;
}

DEFINE_SLOPES(aligned)
DEFINE_ORDERS(overwritten)
DEFINE_ORDERS(grown)
DEFINE_ORDERS(linked)

int main(void) {
  EXPECT_BOTH(alignedF, 2, 12 * 4);
  EXPECT_BOTH(alignedR, 2, 12 * 4);
  EXPECT_ORDERS(overwritten, 2, 30 * 16, 120 * 8);
  EXPECT_ORDERS(grown, 3, 20 * 27, 60 * 9);
  EXPECT_ORDERS(linked, 2, 12 * 4 + 36 * 2 + 22, 24 * 2 + 36);
}
