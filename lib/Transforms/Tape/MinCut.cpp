#include "MinCut.h"

#include <algorithm>

using namespace mlir::autodiff;

MinCut::Node MinCut::addNode() {
  outgoing.emplace_back();
  return outgoing.size() - 1;
}

void MinCut::addEdge(Node from, Node to, int64_t capacity) {
  outgoing[from].push_back(edges.size());
  edges.push_back({to, capacity});
  outgoing[to].push_back(edges.size());
  edges.push_back({from, 0});
}

/// Numbers the nodes by their distance from the source, over edges with room.
bool MinCut::findLevels() {
  levels.assign(outgoing.size(), -1);
  levels[source] = 0;
  std::vector<Node> queue{source};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (unsigned index : outgoing[queue[next]]) {
      Edge edge = edges[index];
      if (edge.capacity == 0 || levels[edge.to] >= 0)
        continue;
      levels[edge.to] = levels[queue[next]] + 1;
      queue.push_back(edge.to);
    }
  }
  return levels[sink] >= 0;
}

/// Fills every shortest path.
void MinCut::saturateLevels() {
  std::vector<unsigned> tried(outgoing.size()), path;
  while (true) {
    Node node = path.empty() ? source : edges[path.back()].to;
    if (node == sink) {
      int64_t flow = infinite;
      for (unsigned index : path)
        flow = std::min(flow, edges[index].capacity);
      for (unsigned index : path) {
        edges[index].capacity -= flow;
        edges[index ^ 1].capacity += flow;
      }
      path.clear();
    } else if (tried[node] < outgoing[node].size()) {
      unsigned index = outgoing[node][tried[node]];
      if (edges[index].capacity > 0 &&
          levels[edges[index].to] == levels[node] + 1)
        path.push_back(index);
      else
        ++tried[node];
    } else if (node == source) {
      return;
    } else {
      levels[node] = -1;
      path.pop_back();
    }
  }
}

void MinCut::solve() {
  while (findLevels())
    saturateLevels();
}
