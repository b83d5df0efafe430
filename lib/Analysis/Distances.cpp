#include "Distances.h"

#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static bool isInteger(Value value) {
  return getElementTypeOrSelf(value).isIntOrIndex();
}

/// The pointer that `integer` is a cast of, or null.
static Value pointerOf(Value integer, const Program &program) {
  Operation *op = integer.getDefiningOp();
  if (!op || program.behavior(op).kind != Kind::Move)
    return {};
  for (Value operand : op->getOperands())
    if (holdsPointer(operand.getType()))
      return operand;
  return {};
}

static bool isCast(Value integer, const Program &program) {
  return !anyOrigin(integer, program,
                    [&](Value origin) { return !pointerOf(origin, program); });
}

static bool isSum(const Behavior &behavior) {
  return behavior.kind == Kind::IntegerMath && behavior.terms.size() == 2;
}

/// Whether `pointer` is to memory that was allocated after `other` was known.
static bool isNewerThan(Value pointer, Value other, const Program &program) {
  Operation *op = pointer && other ? pointer.getDefiningOp() : nullptr;
  return op &&
         llvm::is_contained({Kind::Allocate, Kind::Reallocate},
                            program.behavior(op).kind) &&
         DominanceInfo().properlyDominates(other, op);
}

/// Whether the operands of `difference` cannot lie in one object.
static bool spansObjects(Operation *difference, const Program &program,
                         const PointsTo &pointsTo) {
  Value a = difference->getOperand(0), b = difference->getOperand(1);
  Value first = pointerOf(a, program), second = pointerOf(b, program);
  if (isNewerThan(first, second, program) ||
      isNewerThan(second, first, program))
    return true;
  auto isOwn = [&](Target target) {
    return pointsTo.object(target.object).isLocal();
  };
  for (Target left : pointsTo.targets(a))
    for (Target right : pointsTo.targets(b))
      if (left.object == right.object || (!isOwn(left) && !isOwn(right)) ||
          left.object == PointsTo::world || right.object == PointsTo::world)
        return false;
  return !pointsTo.targets(a).empty() && !pointsTo.targets(b).empty();
}

namespace {
/// The integers that addresses are computed from.
class AddressSlice {
public:
  AddressSlice(const Program &program, const PointsTo &pointsTo);

  /// The differences that may be distances, and are if they span objects.
  SmallVector<Value> distances() const;

  /// `starts`, and all that they go into on the way to an address.
  llvm::SetVector<Value> downstreamOf(ArrayRef<Value> starts) const;

private:
  /// What an integer is to an address. Each role takes in the ones before it.
  enum class Role : uint8_t { Index, Whole, Addend };

  void indexSources();
  SmallVector<Value> storedFor(const Behavior &load) const;
  SmallVector<Value> sourcesOf(Value value) const;
  void trace(Value root, Value address, Role role);
  bool mayLeaveObject(Operation *difference) const;

  const Program &program;
  const PointsTo &pointsTo;
  SmallVector<Operation *> differences;
  DenseMap<Value, SmallVector<Value, 1>> flowsInto, users;
  DenseMap<ObjectId, SmallVector<std::pair<Offsets, Value>>> stored;
  DenseMap<ObjectId, SmallVector<ObjectId>> copiedFrom;
  DenseMap<Value, Role> roles;
};
} // namespace

AddressSlice::AddressSlice(const Program &program, const PointsTo &pointsTo)
    : program(program), pointsTo(pointsTo) {
  for (const auto &[op, behavior] : program.ops())
    if (isSum(behavior) && behavior.terms[1].scale == -1 &&
        isCast(op->getOperand(1), program))
      differences.push_back(op);
  if (differences.empty())
    return;
  indexSources();
  bool tracesIndices = llvm::any_of(
      differences, [&](Operation *op) { return mayLeaveObject(op); });
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind == Kind::Move && behavior.pieces.size() == 1 &&
        holdsPointer(op->getResult(0).getType()) &&
        isInteger(behavior.pieces[0].operand))
      trace(behavior.pieces[0].operand, op->getResult(0), Role::Whole);
    if (behavior.kind == Kind::Offset && tracesIndices)
      for (ScaledIndex term : behavior.terms)
        trace(term.index, op->getResult(0), Role::Index);
  }
}

void AddressSlice::indexSources() {
  for (Flow flow : program.flows())
    if (isInteger(flow.to))
      flowsInto[flow.to].push_back(flow.from);
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind == Kind::Store && isInteger(behavior.value))
      for (Target to : pointsTo.targets(behavior.address))
        stored[to.object].emplace_back(to.offsets, behavior.value);
    if (behavior.kind != Kind::Copy && behavior.kind != Kind::Reallocate)
      continue;
    for (Target to : pointsTo.targets(behavior.address ? behavior.address
                                                       : op->getResult(0)))
      for (Target from : pointsTo.targets(behavior.source))
        copiedFrom[to.object].push_back(from.object);
  }
}

/// The integers that `load` may read. A copy may have moved them anywhere.
SmallVector<Value> AddressSlice::storedFor(const Behavior &load) const {
  SmallVector<Value> found;
  llvm::SetVector<ObjectId> originals;
  auto read = [&](ObjectId id, Offsets at) {
    if (auto stores = stored.find(id); stores != stored.end())
      for (auto [offsets, value] : stores->second)
        if (at.overlaps(sizeOf(load.value.getType()), offsets,
                        sizeOf(value.getType())))
          found.push_back(value);
    originals.insert_range(copiedFrom.lookup(id));
  };
  for (Target from : pointsTo.targets(load.address))
    read(from.object, from.offsets);
  for (size_t next = 0; next < originals.size(); ++next)
    read(originals[next], Offsets::any());
  return found;
}

SmallVector<Value> AddressSlice::sourcesOf(Value value) const {
  if (auto found = flowsInto.find(value); found != flowsInto.end())
    return llvm::to_vector(found->second);
  Operation *op = value.getDefiningOp();
  if (!op)
    return {};
  const Behavior &behavior = program.behavior(op);
  if (behavior.kind == Kind::Load)
    return storedFor(behavior);
  if (behavior.kind == Kind::IntegerMath && !behavior.isNarrowing)
    return llvm::to_vector_of<Value>(op->getOperands());
  SmallVector<Value> sources;
  for (const Piece &piece : behavior.pieces)
    if (isInteger(piece.operand))
      sources.push_back(piece.operand);
  return sources;
}

void AddressSlice::trace(Value root, Value address, Role role) {
  users[root].push_back(address);
  SmallVector<std::pair<Value, Role>> pending{{root, role}};
  while (!pending.empty()) {
    auto [value, own] = pending.pop_back_val();
    auto [known, isNew] = roles.try_emplace(value, own);
    if (!isNew && known->second >= own)
      continue;
    known->second = own;
    Operation *op = value.getDefiningOp();
    if (own == Role::Whole && op && isSum(program.behavior(op)))
      own = Role::Addend;
    for (Value source : sourcesOf(value)) {
      if (isNew)
        users[source].push_back(value);
      pending.emplace_back(source, own);
    }
  }
}

/// One that has targets has been found to be a distance before.
bool AddressSlice::mayLeaveObject(Operation *difference) const {
  return !pointsTo.targets(difference->getResult(0)).empty() ||
         spansObjects(difference, program, pointsTo);
}

SmallVector<Value> AddressSlice::distances() const {
  SmallVector<Value> found;
  for (Operation *op : differences) {
    auto role = roles.find(op->getResult(0));
    // A size that merely shares memory with a pointer is no address.
    if (role != roles.end() &&
        (role->second == Role::Addend ||
         (role->second == Role::Whole && !isCast(op->getOperand(0), program)) ||
         mayLeaveObject(op)))
      found.push_back(op->getResult(0));
  }
  return found;
}

llvm::SetVector<Value>
AddressSlice::downstreamOf(ArrayRef<Value> starts) const {
  llvm::SetVector<Value> found(starts.begin(), starts.end());
  for (size_t next = 0; next < found.size(); ++next)
    found.insert_range(users.lookup(found[next]));
  return found;
}

llvm::SetVector<Value> autodiff::findDistances(const Program &program,
                                               const PointsTo &pointsTo) {
  AddressSlice slice(program, pointsTo);
  return slice.downstreamOf(slice.distances());
}

Operation *autodiff::findLostDistance(const Program &program,
                                      const PointsTo &pointsTo,
                                      function_ref<bool(Value)> matters,
                                      function_ref<bool(Value)> isKept) {
  AddressSlice slice(program, pointsTo);
  auto isLost = [&](Value value) { return isInteger(value) && !isKept(value); };
  for (Value distance : slice.distances())
    if (matters(distance) &&
        spansObjects(distance.getDefiningOp(), program, pointsTo) &&
        llvm::any_of(slice.downstreamOf(distance), isLost))
      return distance.getDefiningOp();
  return nullptr;
}
