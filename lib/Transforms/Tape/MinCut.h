// The minimum cut of a weighted graph.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TAPE_MINCUT_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TAPE_MINCUT_H

#include <cstdint>
#include <vector>

namespace mlir::autodiff {

/// Dinic's algorithm, without recursion since paths are as long as functions.
class MinCut {
public:
  using Node = unsigned;
  static constexpr Node source = 0, sink = 1;
  static constexpr int64_t infinite = int64_t(1) << 60;

  Node addNode();
  void addEdge(Node from, Node to, int64_t capacity);

  /// Every path from the source to the sink must have a finite edge.
  void solve();

  /// After `solve`: whether `node` is in the least possible source side.
  bool isOnSourceSide(Node node) const { return levels[node] >= 0; }

private:
  struct Edge {
    Node to;
    int64_t capacity;
  };

  bool findLevels();
  void saturateLevels();

  /// The edge `i ^ 1` is the reverse of the edge `i`.
  std::vector<Edge> edges;
  std::vector<std::vector<unsigned>> outgoing{2};
  std::vector<int> levels;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_MINCUT_H
