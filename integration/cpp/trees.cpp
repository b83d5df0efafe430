// std::map and std::set, whose trees the library must be able to go on using.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <map>
#include <set>

static double keyed(double *x, int n) {
  std::map<int, double> map;
  for (int i = 0; i < 40; ++i)
    map[i * 7 % 17] += x[i % n] * x[0];
  for (int i = 0; i < 9; ++i)
    map.erase(i * 5 % 17);
  double total = 0;
  for (auto [key, value] : map)
    total = std::sin(total) + key * value;
  for (auto it = map.rbegin(); it != map.rend(); ++it)
    total = std::sin(total) + it->second;
  return total;
}

static double ordered(double *x, int n) {
  std::set<double> set(x, x + n);
  set.erase(set.begin());
  return *set.begin() * *set.rbegin();
}

using Node = std::_Rb_tree_node_base;

/// The black nodes on each path down from `node`, or -1 if the tree is invalid.
static int blackHeight(const Node *node, const Node *parent) {
  if (!node)
    return 0;
  bool isRed = node->_M_color == std::_S_red;
  int height = blackHeight(node->_M_left, node);
  if (node->_M_parent != parent || (isRed && parent->_M_color == std::_S_red) ||
      height < 0 || height != blackHeight(node->_M_right, node))
    return -1;
  return height + !isRed;
}

static void toggle(std::map<int, double> &map, int key, double x) {
  if (!map.erase(key))
    map[key] = x * x;
}

/// Changes a tree at random, by turns in a derivative and in the library.
static void checkTreeStaysValid() {
  std::map<int, double> map, shadow, plain;
  unsigned random = 1;
  int faults = 0;
  for (int step = 0; step < 5000; ++step) {
    random = random * 1664525 + 1013904223;
    int key = (random >> 16) % (step < 500 ? 3 : 100);
    toggle(plain, key, step);
    if (step % 4 != 0) {
      __enzyme_fwddiff((void *)toggle, enzyme_dup, &map, &shadow, key,
                       1.0 * step, 1.0);
      faults += map.count(key) && shadow.at(key) != 2 * step;
    } else {
      toggle(map, key, step);
      toggle(shadow, key, 0);
    }
    const Node *header = map.end()._M_node;
    faults += map != plain || blackHeight(header->_M_parent, header) < 0 ||
              (!map.empty() && *map.rbegin() != *plain.rbegin());
  }
  EXPECT(faults, 0);
}

int main() {
  CHECK_DERIVATIVES(keyed, 6);
  CHECK_DERIVATIVES(ordered, 6);
  checkTreeStaysValid();
}
