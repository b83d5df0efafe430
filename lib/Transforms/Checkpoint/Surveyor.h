// The state of a survey. Survey.cpp has most of its work; SurveyCalls.cpp
// has that for Note [Tracked calls], and SurveyStatics.cpp that for C++.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_SURVEYOR_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_SURVEYOR_H

#include "Survey.h"
#include "llvm/ADT/BitVector.h"

namespace mlir::autodiff::surveying {

using Ids = SmallVector<ObjectId>;

/// A set of objects, which knows that some may be the same memory.
class Memory {
public:
  explicit Memory(const PointsTo &pointsTo)
      : pointsTo(pointsTo), members(pointsTo.objectCount()) {}

  void add(ArrayRef<ObjectId> ids) {
    for (ObjectId id : ids) {
      const MemoryObject &object = pointsTo.object(id);
      if (object.isReadOnly)
        continue;
      members.set(id);
      if (!object.isDistinct)
        (isGlobal(id) ? hasGlobal : hasUnnamed) = true;
    }
  }

  bool meets(ArrayRef<ObjectId> ids) const {
    return llvm::any_of(ids, [&](ObjectId id) {
      const MemoryObject &object = pointsTo.object(id);
      return members[id] || (!object.isDistinct && !object.isReadOnly &&
                             (hasUnnamed || (hasGlobal && !isGlobal(id))));
    });
  }

private:
  bool isGlobal(ObjectId id) const {
    return pointsTo.object(id).kind == MemoryObject::Kind::Global;
  }

  const PointsTo &pointsTo;
  llvm::BitVector members;
  bool hasGlobal = false, hasUnnamed = false;
};

class Surveyor {
public:
  explicit Surveyor(const Derivation &derivation)
      : derivation(derivation), program(derivation.program),
        pointsTo(derivation.pointsTo), read(pointsTo), kept(pointsTo) {}

  /// Either may be called once.
  FailureOr<Survey> runOnLoops(ArrayRef<SteppedLoop> all, Bodies &tracked);
  FailureOr<Survey> runOnBody(const OpaqueCall &call);

private:
  bool isCheckpointed(Operation *function) const {
    return llvm::any_of(
        loops, [&](const SteppedLoop &loop) { return loop.step == function; });
  }
  void addOps(Operation *root, SetVector<Operation *> &ops) const;
  void addCallees(SetVector<Operation *> &ops) const;
  void findOps();
  Ids objectsOf(ValueRange addresses) const;
  Ids readBy(Operation *op) const;
  Ids writtenBy(Operation *op) const;
  Ids exposedObjects() const;
  bool isTemporary(ObjectId id) const;
  bool areTemporary(ArrayRef<ObjectId> ids) const;

  bool isInRegion(Operation *op) const;

  void refuse(Operation *op, const Twine &message);
  void checkLoop(const SteppedLoop &loop);
  void trackMessage(Operation *op);
  void note(Operation *op);
  void visitInactive(Operation *op);
  void visitUnknown(Operation *op);
  void visitReplayed(Operation *op);
  void checkHeap();
  void checkLater(Operation *op);
  void visitBlock(Operation *op);
  void visitSteps();
  FailureOr<Survey> finish();

  bool onlyReads(Operation *op) const;
  bool readsGlobalsUnseen(Operation *op) const;
  Ids usedByBody(Operation *op, const Footprint &footprint) const;
  void track(const OpaqueCall &call);
  void trackInSteps();
  void trackLater();
  void findFootprint();
  void checkShadows();
  void findTapeBlocks();

  bool onlyInitializes(Operation *release, SetVector<Operation *> ops) const;
  void findInitializers();

  const Derivation &derivation;
  const Program &program;
  const PointsTo &pointsTo;
  /// Set for the code of a request.
  ArrayRef<SteppedLoop> loops;
  Bodies *bodies = nullptr;
  /// Set for a body: its first call.
  const OpaqueCall *opaque = nullptr;
  /// A body that a step calls uses a global.
  bool bodiesUseGlobals = false;
  /// The ops that may run in a step; in none; and in none, but after one.
  SetVector<Operation *> inside, outside, later;
  /// The ops that initialize statics, which count as outside.
  DenseSet<Operation *> initializers;
  /// What steps read, and all that a replay or the tracker may access.
  Memory read, kept;
  Survey survey;
  bool hasFailed = false;
};

/// "this call of 'f'", or the like.
std::string nameOf(Operation *op);

/// Whether a call or a function is declared to write only through its
/// arguments. A rule may leave out the state of a library, which carries no
/// derivative.
bool isStateless(Operation *op);

} // namespace mlir::autodiff::surveying

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_SURVEYOR_H
