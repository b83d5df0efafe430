// Which memory each pointer may address.

#ifndef ENZYMEMLIR_ANALYSIS_POINTSTO_H
#define ENZYMEMLIR_ANALYSIS_POINTSTO_H

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "mlir/Pass/AnalysisManager.h"

#include <deque>
#include <map>

namespace mlir::autodiff {

using ObjectId = unsigned;

/// All the memory that comes from one place in the program.
struct MemoryObject {
  enum class Kind : uint8_t {
    /// What globals and unknown code lead to. There is one such object.
    World,
    /// What an argument of the request leads to, through `depth` pointers.
    Argument,
    Global,
    Stack,
    Heap,
  };

  Kind kind;
  /// The allocating op, or the definition of the global.
  Operation *origin = nullptr;
  unsigned argument = 0;
  unsigned depth = 0;
  bool isReadOnly = false;
  /// No pointer that the request is given, other than its own, leads here.
  bool isDistinct = false;

  bool isLocal() const { return kind == Kind::Stack || kind == Kind::Heap; }
};

struct Target {
  ObjectId object;
  Offsets offsets;
  /// It is reached only if memory that the request is given has two names.
  bool needsAlias = false;
};

/// A set of targets. An object has one entry, and one more that needs an alias.
class Targets {
public:
  bool add(Target target);
  bool add(const Targets &other, Offsets shift = {}, bool needsAlias = false);

  const Target *begin() const { return targets.begin(); }
  const Target *end() const { return targets.end(); }
  bool empty() const { return targets.empty(); }

private:
  SmallVector<Target, 1> targets;
};

/// An analysis of an `autodiff.diff`, by inclusion: sensitive to offsets, but
/// not to the order of ops. Integers and aggregates can hold pointers too.
class PointsTo {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PointsTo)

  static constexpr ObjectId world = 0;

  PointsTo(Operation *request, AnalysisManager &analyses);

  unsigned objectCount() const { return objects.size(); }
  const MemoryObject &object(ObjectId id) const { return objects[id]; }

  const Targets &targets(Value value) const;

  /// The pointers that the program may store anywhere in `id`.
  Targets storedIn(ObjectId id) const;

  /// The objects that `roots` lead to, through any number of pointers.
  SmallVector<ObjectId> reachableFrom(const Targets &roots) const;

  /// The objects that may be reached once the request has ended.
  SmallVector<ObjectId> findSurvivors() const;

  /// The objects that an op without a rule may read, or write.
  SmallVector<ObjectId> touchedBy(Operation *op, bool writing) const;

  /// A short name, such as `arg0*` or `heap2`.
  std::string name(ObjectId id) const;

private:
  /// The pointers stored in `size` bytes at `offsets`.
  struct Slot {
    Offsets offsets;
    int64_t size;
    Targets targets;
  };

  ObjectId addObject(MemoryObject object);
  ObjectId objectOf(Operation *origin, MemoryObject::Kind kind);
  ObjectId childOf(ObjectId parent, Offsets offsets);
  void addArguments();
  void update(Value value, const Targets &more, Offsets shift = {});
  bool isCastPointer(Value integer) const;
  Targets handedTo(Operation *op) const;
  Targets initialContents(Target from);
  Targets load(const Targets &address, int64_t size);
  void store(Target to, int64_t size, const Targets &value,
             bool isSeenByAliases = true);
  void copy(Target to, Target from, int64_t size);
  void visit(Operation *op, const Behavior &behavior);
  void visitAllocation(Operation *op, const Behavior &behavior);
  void visitStore(const Behavior &behavior);
  void visitOffset(Operation *op, const Behavior &behavior);
  void visitCopy(Value to, Value from, int64_t size);
  void visitIntegerMath(Operation *op, const Behavior &behavior);
  void visitOpaque(Operation *op, const Behavior &behavior);

  const Program &program;
  std::deque<MemoryObject> objects;
  std::deque<SmallVector<Slot>> contents;
  DenseMap<Value, Targets> values;
  DenseMap<Value, Offsets> residues;
  DenseMap<Operation *, ObjectId> byOrigin;
  std::map<std::tuple<ObjectId, int64_t, int64_t>, ObjectId> children;
  DenseMap<unsigned, ObjectId> deepest;
  /// The pointers stored in memory that may be reached under another name.
  Targets shared;
  Targets globals;
  const Targets none;
  bool changed = false;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_POINTSTO_H
