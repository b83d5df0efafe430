// The red-black tree of libstdc++'s std::map and std::set. Its header is a red
// node whose parent is the root, and whose children are the first and the last
// node. The root's parent is the header.

#include "Model.h"

enum { Red, Black };
enum { Left, Right };

typedef struct Node {
  int color;
  struct Node *parent, *left, *right;
} Node;

// An indexed array of children would blur the offsets that the analyses see.
static Node *child(Node *node, bool side) {
  return side ? node->right : node->left;
}

static void setChild(Node *node, bool side, Node *value) {
  if (side)
    node->right = value;
  else
    node->left = value;
}

static bool isRed(Node *node) { return node && node->color == Red; }

static Node *outermost(Node *node, bool side) {
  while (child(node, side))
    node = child(node, side);
  return node;
}

/// The next node in order towards `side`, or the header after the last.
static Node *neighbor(Node *node, bool side) {
  if (child(node, side))
    return outermost(child(node, side), !side);
  // Only the root and the header are their own grandparents.
  while (node->parent->parent != node && node == child(node->parent, side))
    node = node->parent;
  return node->parent;
}

MODEL("_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base", Node *, successor,
      Node *node) {
  return neighbor(node, Right);
}

MODEL("_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base", Node *, predecessor,
      Node *node) {
  bool isHeader = node->color == Red && node->parent->parent == node;
  return isHeader ? node->right : neighbor(node, Left);
}

MODEL("_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base", Node *,
      constSuccessor, Node *node) {
  return successor(node);
}

MODEL("_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base", Node *,
      constPredecessor, Node *node) {
  return predecessor(node);
}

/// Hangs `heir`, which may be null, where `node` hangs.
static void replace(Node *node, Node *heir, Node *header) {
  Node *parent = node->parent;
  if (parent == header)
    header->parent = heir;
  else
    setChild(parent, parent->right == node, heir);
  if (heir)
    heir->parent = parent;
}

static void attach(Node *parent, bool side, Node *node) {
  setChild(parent, side, node);
  if (node)
    node->parent = parent;
}

/// Moves `node` down towards `side`; its other child takes its place. One copy
/// of this serves all callers, which keeps the derivative small.
__attribute__((noinline)) static void rotate(Node *node, bool side,
                                             Node *header) {
  Node *riser = child(node, !side);
  replace(node, riser, header);
  attach(node, !side, child(riser, side));
  attach(riser, side, node);
}

/// Repairs the tree when the red `node` may have a red parent.
static void separateReds(Node *node, Node *header) {
  while (node->parent != header && node->parent->color == Red) {
    Node *parent = node->parent, *grandparent = parent->parent;
    bool side = grandparent->right == parent;
    Node *uncle = child(grandparent, !side);
    grandparent->color = Red;
    if (!isRed(uncle)) {
      if (node == child(parent, !side)) {
        rotate(parent, side, header);
        parent = node;
      }
      parent->color = Black;
      rotate(grandparent, !side, header);
      break;
    }
    parent->color = uncle->color = Black;
    node = grandparent;
  }
  header->parent->color = Black;
}

MODEL("_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_", void,
      insertNode, bool isLeft, Node *node, Node *parent, Node *header) {
  node->color = Red;
  node->parent = parent;
  node->left = node->right = NULL;
  if (parent == header) {
    header->parent = header->left = header->right = node;
  } else {
    setChild(parent, !isLeft, node);
    if (child(header, !isLeft) == parent)
      setChild(header, !isLeft, node);
  }
  separateReds(node, header);
}

/// Repairs the tree when the paths through `node`, a child of `parent` that may
/// be null, have one black node too few.
static void restoreBlack(Node *node, Node *parent, Node *header) {
  while (parent != header && !isRed(node)) {
    bool side = parent->left != node;
    Node *sibling = child(parent, !side);
    if (sibling->color == Red) {
      sibling->color = Black;
      parent->color = Red;
      rotate(parent, side, header);
      sibling = child(parent, !side);
    }
    if (isRed(sibling->left) || isRed(sibling->right)) {
      if (!isRed(child(sibling, !side))) {
        rotate(sibling, !side, header);
        sibling = sibling->parent;
      }
      sibling->color = parent->color;
      parent->color = child(sibling, !side)->color = Black;
      rotate(parent, side, header);
      return;
    }
    sibling->color = Red;
    node = parent;
    parent = node->parent;
  }
  if (node)
    node->color = Black;
}

MODEL("_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_", Node *,
      eraseNode, Node *node, Node *header) {
  if (header->left == node)
    header->left = neighbor(node, Right);
  if (header->right == node)
    header->right = neighbor(node, Left);

  // A node with two children stays in the tree as its successor.
  Node *leaver =
      node->left && node->right ? outermost(node->right, Left) : node;
  Node *orphan = leaver->left ? leaver->left : leaver->right;
  Node *parent = leaver->parent == node ? leaver : leaver->parent;
  bool losesBlack = leaver->color == Black;
  replace(leaver, orphan, header);
  if (leaver != node) {
    replace(node, leaver, header);
    attach(leaver, Left, node->left);
    attach(leaver, Right, node->right);
    leaver->color = node->color;
  }
  if (losesBlack)
    restoreBlack(orphan, parent, header);
  return node;
}
