// Which values and which memory carry derivatives.

#ifndef ENZYMEMLIR_ANALYSIS_ACTIVITY_H
#define ENZYMEMLIR_ANALYSIS_ACTIVITY_H

#include "EnzymeMLIR/Analysis/TypeTrees.h"
#include "llvm/ADT/BitVector.h"

namespace mlir::autodiff {

/// Whether a pointer comes with a shadow. One into the world never does, though
/// that memory may have one, which is found by its address.
enum class Shadowing : uint8_t { Never, Sometimes, Always };

/// An analysis of an `autodiff.diff`. A value or an object is varied if it
/// depends on an input, useful if an output depends on it, and active if both.
class ActivityAnalysis {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ActivityAnalysis)

  ActivityAnalysis(Operation *request, AnalysisManager &analyses);

  bool isVaried(Value value) const { return test(varied, value); }
  bool isUseful(Value value) const { return test(useful, value); }
  bool isActive(Value value) const {
    return isVaried(value) && isUseful(value);
  }

  /// The same for what passes through a Copy or an `Unknown` op.
  bool isVaried(Operation *op) const { return test(varied, op); }
  bool isActive(Operation *op) const;

  bool isVaried(ObjectId id) const { return varied[id]; }
  bool isUseful(ObjectId id) const { return useful[id]; }

  /// Whether the object is active, is duplicated by the caller, or holds
  /// pointers to objects that have shadows.
  bool hasShadow(ObjectId id) const { return shadowed[id]; }

  /// Whether a derivative that is stored in the object can be kept.
  bool canHaveShadow(ObjectId id) const;

  /// Whether the request passes a shadow for this object.
  bool isDuplicatedArgument(ObjectId id) const;

  /// Whether code outside the request may look at the shadow of what `address`
  /// points to.
  bool outlivesRequest(Value address) const;

  Shadowing shadowing(Value pointer) const;
  bool needsShadow(Value value) const {
    return shadowing(value) != Shadowing::Never;
  }

  /// Whether `op` computes on, or cuts up, bits that may be an active float's
  /// but need not be. See Note [Doubtful bits].
  bool isDoubtful(Operation *op) const { return doubtful.contains(op); }
  bool hasDoubts() const { return !doubtful.empty(); }

  /// Whether each active float that the Move `op` yields is one that it got.
  bool movesWholeFloats(Operation *op) const;

private:
  using Node = unsigned;

  Node nodeOf(llvm::PointerUnion<Value, Operation *> key);
  bool test(const llvm::BitVector &set,
            llvm::PointerUnion<Value, Operation *> key) const;
  bool canCarryDerivative(Value value) const;
  bool accessesFloats(const Behavior &access) const;
  bool isLikelyInteger(Value value) const;
  bool movesFloats(const Piece &piece, Value result) const;
  void addEdge(Node from, Node to) { edges.emplace_back(from, to); }
  void addValueEdge(Value from, Value to);
  Node nodeOf(ObjectId id, bool isFloats) const;
  void addReads(Value address, Node reader, bool isFloats);
  void addWrites(Node writer, Value address, bool isFloats);
  void visitCopy(Operation *op, const Behavior &behavior);
  void visit(Operation *op, const Behavior &behavior);
  void visitIntegerMath(Operation *op);
  void visitArrays(Operation *op, const Behavior &behavior);
  void visitUnknown(Operation *op);
  SmallVector<ObjectId> visibleObjects() const;
  llvm::BitVector spread(SmallVector<Node> roots, bool backwards) const;
  void solve();
  void findShadows(ArrayRef<ObjectId> visible);
  void findDoubts();

  const Program &program;
  const PointsTo &pointsTo;
  const TypeTrees &types;
  DenseMap<llvm::PointerUnion<Value, Operation *>, Node> nodes;
  SmallVector<std::pair<Node, Node>> edges;
  llvm::BitVector varied, useful, shadowed, outliving;
  DenseSet<Operation *> doubtful;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_ACTIVITY_H
