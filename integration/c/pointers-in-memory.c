// Pointers held in arrays, structs, lists and trees.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>

static double rowPointers(double *x, int n) {
  double **rows = malloc(n * sizeof(double *));
  for (int i = 0; i < n; ++i) {
    rows[i] = malloc((i + 1) * sizeof(double));
    for (int j = 0; j <= i; ++j)
      rows[i][j] = x[i] * x[j];
  }
  double *first = rows[0];
  rows[0] = rows[n - 1];
  rows[n - 1] = first;
  double total = 0;
  for (int i = 0; i < n; ++i) {
    total += sin(rows[i][0]) * rows[0][i];
    if (i > 0)
      free(rows[i]);
  }
  free(rows[0]);
  free(rows);
  return total;
}

struct Node {
  int weight;
  double value;
  struct Node *left, *right;
};

static struct Node *newNode(double value, int weight, struct Node *right) {
  struct Node *node = malloc(sizeof(*node));
  *node = (struct Node){weight, value, NULL, right};
  return node;
}

static double linkedList(double *x, int n) {
  struct Node *head = NULL;
  for (int i = 0; i < n; ++i)
    head = newNode(x[i] * x[0], i, head);
  double v = 1;
  while (head) {
    struct Node *rest = head->right;
    v = sin(v) * head->value + head->weight;
    free(head);
    head = rest;
  }
  return v;
}

static double consume(struct Node *node) {
  if (!node)
    return 0.5;
  double v = sin(consume(node->left)) * node->value + consume(node->right);
  free(node);
  return v;
}

static double searchTree(double *x, int n) {
  struct Node *root = NULL;
  for (int i = 0; i < n; ++i) {
    struct Node **link = &root;
    while (*link)
      link = x[i] < (*link)->value ? &(*link)->left : &(*link)->right;
    *link = newNode(x[i], i, NULL);
  }
  return consume(root);
}

struct View {
  double *data;
  int size, stride;
};

NOINLINE static double drain(struct View *view) {
  double p = 1;
  for (; view->size > 0; --view->size, view->data += view->stride)
    p *= *view->data;
  return p;
}
static double views(double *x, int n) {
  struct View evens = {x, n / 2, 2}, all = {x, n, 1};
  return drain(&evens) + drain(&all);
}

static double listProduct(const struct Node *node) {
  double p = 1;
  for (; node; node = node->right)
    p *= node->weight * node->value;
  return p;
}

static void checkCallersList(void) {
  struct Node tail = {2, 5}, head = {1, 3, NULL, &tail};
  struct Node dTail = {2, 0}, dHead = {1, 0, NULL, &dTail};
  __enzyme_autodiff(listProduct, &head, &dHead);
  EXPECT(dHead.value, 10);
  EXPECT(dTail.value, 6);
  EXPECT(__enzyme_fwddiff(listProduct, &head, &dHead), 10 * 10 + 6 * 6);
}

static double storedElementAddress(double *x, int n) {
  double local[] = {x[0], x[1] * x[1], 2};
  double **table = malloc(n * sizeof *table);
  table[n - 1] = &local[0];
  double product = table[1][1] * local[0];
  free(table);
  return product;
}

int main(void) {
  CHECK_DERIVATIVES(rowPointers, 4);
  CHECK_DERIVATIVES(linkedList, 5);
  CHECK_DERIVATIVES(searchTree, 7);
  CHECK_DERIVATIVES(views, 6);
  checkCallersList();
  CHECK_DERIVATIVES(storedElementAddress, 2);
}
