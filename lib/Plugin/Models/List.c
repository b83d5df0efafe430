// The links of libstdc++'s std::list: a ring that includes the list's own node.

#include "Model.h"

typedef struct Link {
  struct Link *next, *previous;
} Link;

#define LINK "_ZNSt8__detail15_List_node_base"

static void join(Link *first, Link *second) {
  first->next = second;
  second->previous = first;
}

MODEL(LINK "7_M_hookEPS0_", void, insertBefore, Link *node, Link *position) {
  join(position->previous, node);
  join(node, position);
}

MODEL(LINK "9_M_unhookEv", void, unlinkNode, Link *node) {
  join(node->previous, node->next);
}

/// Moves the nodes from `first` up to `end` in front of `position`.
MODEL(LINK "11_M_transferEPS0_S1_", void, transfer, Link *position, Link *first,
      Link *end) {
  if (position == end || first == end)
    return;
  Link *last = end->previous;
  join(first->previous, end);
  join(position->previous, first);
  join(last, position);
}

/// Gives `head` the nodes from `first` to `last`, which `oldHead` had.
static void adopt(Link *head, Link *first, Link *last, Link *oldHead) {
  if (first == oldHead) {
    join(head, head);
    return;
  }
  join(head, first);
  join(last, head);
}

MODEL(LINK "4swapERS0_S1_", void, swapLists, Link *a, Link *b) {
  Link *first = a->next, *last = a->previous;
  adopt(a, b->next, b->previous, b);
  adopt(b, first, last, a);
}

MODEL(LINK "10_M_reverseEv", void, reverseList, Link *head) {
  Link *node = head;
  do {
    Link *next = node->next;
    node->next = node->previous;
    node->previous = next;
    node = next;
  } while (node != head);
}
