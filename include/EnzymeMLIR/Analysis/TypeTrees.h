// Which bytes are floats, where the IR does not say: in memory that is copied
// or filled, and in integers that carry a float's bits.

#ifndef ENZYMEMLIR_ANALYSIS_TYPETREES_H
#define ENZYMEMLIR_ANALYSIS_TYPETREES_H

#include "EnzymeMLIR/Analysis/Layout.h"
#include "EnzymeMLIR/Analysis/PointsTo.h"

namespace mlir::autodiff {

/// An analysis of an `autodiff.diff`. Typed accesses, hints and declarations
/// state facts; copies and moves carry them in both directions. Each object
/// has its own facts, and points-to supplies the edges of the tree.
class TypeTrees {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TypeTrees)

  TypeTrees(Operation *request, AnalysisManager &analyses);

  /// One run for each scalar of `value`, or for each part of an integer.
  SmallVector<Run> runsOf(Value value) const;

  /// The same for the value of a Load or a Store. It also tells what memory
  /// expects of a constant.
  SmallVector<Run> runsOfAccess(const Behavior &access) const;

  /// The bytes that a Copy, a Fill or a Reallocate writes.
  Layout layoutOf(Operation *op) const;

  /// Whether `value` holds a pointer, be it disguised as an integer.
  bool carriesPointer(Value value) const;

  /// Whether `value` holds a float that is disguised as a pointer, as a union
  /// of the two does in a register.
  bool disguisesFloat(Value value) const;

  /// Whether the program uses any of the object as floats.
  bool holdsFloats(ObjectId id) const;

  /// Whether the memory of a Store may ever hold a scalar that passes `test`.
  bool mayHold(const Behavior &store, function_ref<bool(Type)> test) const;

  /// Whether the hints of a Copy or a Fill give pointers or integers to bytes
  /// that may at other times hold floats.
  bool hidesFloats(Operation *op) const;

  /// Whether a Load or Store of an integer takes a float apart.
  bool splitsFloat(const Behavior &access) const;

  /// Whether the float `run` of a Move's result is a float of `piece`.
  bool holdsWhole(const Piece &piece, const Run &run) const;

  /// Whether this is f32, and no derivative can be: the inputs hold none, and
  /// nothing is converted to it. Other types may travel in disguise.
  bool isInert(Type type) const { return areSinglesInert && type.isF32(); }

private:
  using Node = unsigned;

  /// Some bytes of an object or a value.
  struct Place {
    Node node;
    Offsets offsets;
  };

  /// `size` bytes at `to` hold the same types as at the owner's `from`.
  struct Link {
    Offsets from;
    Place to;
    int64_t size;
    /// It joins pointers, which can disguise nothing but a float.
    bool isForFloats;
  };

  Node nodeOf(Value value);
  SmallVector<Place> placesOf(Value address, bool withAliases = false) const;
  SmallVector<Fact> factsAt(ArrayRef<Value> addresses, int64_t size) const;
  void add(Node node, Fact fact);
  void link(Place a, Place b, int64_t size, bool isForFloats = false);
  bool mayDisguiseFloat(Value value) const;
  void linkValues(Value a, int64_t aOffset, Value b, int64_t bOffset,
                  int64_t size);
  /// `end` is where the offsets of `place` stop, if they repeat.
  void declare(Place place, Type type, int64_t end);
  void markInteger(Value value, int64_t rank);
  void visit(Operation *op, const Behavior &behavior);
  void visitAccess(const Behavior &access);
  void visitMove(Value result, const Behavior &move);
  bool takeHints(Operation *op, const Behavior &behavior);
  void visitBulk(Operation *op, const Behavior &behavior);
  void state(Value address, ArrayRef<Fact> stated);
  void followPointerMath(Operation *op);
  void followBitwise(Operation *op);
  void propagate();
  bool mayGetSingles() const;
  void findInertTypes();
  ArrayRef<Fact> factsOfValue(Value value) const;
  std::optional<Run> commonWord(ArrayRef<Fact> seen) const;
  SmallVector<Run> settleBits(ArrayRef<Fact> all, int64_t offset,
                              int64_t size) const;
  Run runOfPointer(Member pointer, ArrayRef<Fact> known) const;
  SmallVector<Run> runsOfType(Type type, ArrayRef<Fact> known) const;
  bool isPieceOfFloat(const Behavior &access) const;

  const Program &program;
  const PointsTo &pointsTo;
  std::deque<SmallVector<Fact>> facts;
  std::deque<SmallVector<Link>> links;
  DenseMap<Value, Node> valueNodes;
  /// The moves that the hints right before them describe in full.
  DenseMap<Operation *, SmallVector<Fact, 0>> hinted;
  SmallVector<std::pair<Node, Fact>> pending;
  bool areSinglesInert = false;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_TYPETREES_H
