// Finds the integer operations that may, or may not, work on an active float.
//
// Note [Doubtful bits]
// The analyses ignore the order of ops. So the integer of a tagged union seems
// to be its float, and arithmetic on it seems to lose a derivative. Such an op
// is a compile error only if its bits are a float's on every path. Otherwise
// the running program finds out, and stops if a derivative really gets there.

#include "EnzymeMLIR/Analysis/Activity.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static constexpr size_t maxFollowedStores = 16;

namespace {
/// Follows bits from one op to the next, without guessing.
class BitTracer {
public:
  BitTracer(const Program &program, const PointsTo &pointsTo,
            const TypeTrees &types, const ActivityAnalysis &activity);

  /// Whether `value` is made from the bits of an active float on every path.
  bool comesFromFloat(Value value) const { return !unsure.contains(value); }

  /// Whether ops that cannot choose make a float of `value`.
  bool becomesFloat(Value value) const { return ends.contains(value); }

private:
  bool isChoice(Operation *op) const;
  bool keepsBits(Operation *op) const;
  bool punsArgument(const Behavior &load, Target place) const;
  bool readsOnlyFloats(const Behavior &load) const;
  bool mayBeInteger(Value value) const;
  void followVariables();
  void findUnsure(ArrayRef<Value> values);
  void findEnds();

  const Program &program;
  const PointsTo &pointsTo;
  const TypeTrees &types;
  const ActivityAnalysis &activity;
  DenseMap<Value, SmallVector<Value, 2>> sources;
  DenseMap<ObjectId, SmallVector<std::pair<Offsets, Type>>> reads;
  DenseSet<Value> unsure, ends;
};
} // namespace

BitTracer::BitTracer(const Program &program, const PointsTo &pointsTo,
                     const TypeTrees &types, const ActivityAnalysis &activity)
    : program(program), pointsTo(pointsTo), types(types), activity(activity) {
  llvm::SetVector<Value> values;
  for (Flow flow : program.flows()) {
    sources[flow.to].push_back(flow.from);
    values.insert_range(ValueRange{flow.from, flow.to});
  }
  for (const auto &[op, behavior] : program.ops()) {
    values.insert_range(op->getOperands());
    values.insert_range(op->getResults());
  }
  followVariables();
  findUnsure(values.getArrayRef());
  findEnds();
}

bool BitTracer::isChoice(Operation *op) const {
  ArrayRef<Piece> pieces = program.behavior(op).pieces;
  return pieces.size() == 2 && pieces[0].to == pieces[1].to;
}

bool BitTracer::keepsBits(Operation *op) const {
  const auto *found = program.ops().find(op);
  return found != program.ops().end() &&
         (found->second.kind == Kind::IntegerMath ||
          (found->second.kind == Kind::Move && !isChoice(op)));
}

/// Whether `load` is how the program puns an array of floats that it is given:
/// it also reads floats there, and no other integers, such as a tag.
bool BitTracer::punsArgument(const Behavior &load, Target place) const {
  const MemoryObject &object = pointsTo.object(place.object);
  if (object.kind != MemoryObject::Kind::Argument || object.depth != 0)
    return false;
  bool hasFloats = false;
  for (auto [offsets, type] : reads.lookup(place.object)) {
    bool isHere = offsets.base == place.offsets.base;
    if (!holdsFloat(type) && !isHere)
      return false;
    hasFloats |= holdsFloat(type) && isHere;
  }
  return hasFloats && !load.declaredType;
}

bool BitTracer::readsOnlyFloats(const Behavior &load) const {
  const Targets &targets = pointsTo.targets(load.address);
  return isa<BaseMemRefType>(load.address.getType()) ||
         (llvm::hasSingleElement(targets) &&
          (punsArgument(load, *targets.begin()) ||
           (!load.isInteger && types.splitsFloat(load))));
}

/// What is loaded from a variable that few stores fill is what they store.
void BitTracer::followVariables() {
  DenseMap<ObjectId, SmallVector<Value>> stored;
  DenseSet<ObjectId> copiedTo;
  for (const auto &[op, behavior] : program.ops())
    for (Target to : pointsTo.targets(behavior.address))
      if (behavior.kind == Kind::Store)
        stored[to.object].push_back(behavior.value);
      else if (behavior.kind == Kind::Load)
        reads[to.object].emplace_back(to.offsets, behavior.value.getType());
      else if (behavior.kind == Kind::Copy || behavior.kind == Kind::Fill)
        copiedTo.insert(to.object);
  for (const auto &[op, behavior] : program.ops()) {
    const Targets &targets = pointsTo.targets(behavior.address);
    if (behavior.kind != Kind::Load || !llvm::hasSingleElement(targets) ||
        !activity.isVaried(behavior.value))
      continue;
    ObjectId id = targets.begin()->object;
    if (pointsTo.object(id).kind == MemoryObject::Kind::Stack &&
        !copiedTo.contains(id) && stored[id].size() <= maxFollowedStores &&
        !readsOnlyFloats(behavior))
      sources[behavior.value].append(stored[id]);
  }
}

/// Judges `value` by what is known so far of those that it comes from.
bool BitTracer::mayBeInteger(Value value) const {
  auto isUnsure = [&](Value source) { return unsure.contains(source); };
  if (!activity.isVaried(value))
    return true;
  if (isa<FloatType>(getElementTypeOrSelf(value.getType())))
    return false;
  if (auto found = sources.find(value); found != sources.end())
    return llvm::any_of(found->second, isUnsure);
  Operation *op = value.getDefiningOp();
  if (!op)
    return false;
  const Behavior &behavior = program.behavior(op);
  if (behavior.kind == Kind::Load)
    return !readsOnlyFloats(behavior);
  if (isChoice(op))
    return isUnsure(behavior.pieces[0].operand) ||
           isUnsure(behavior.pieces[1].operand);
  return keepsBits(op) && llvm::all_of(op->getOperands(), isUnsure);
}

void BitTracer::findUnsure(ArrayRef<Value> values) {
  DenseMap<Value, SmallVector<Value, 1>> targets;
  for (const auto &[to, from] : sources)
    for (Value source : from)
      targets[source].push_back(to);
  SmallVector<Value> pending(llvm::reverse(values));
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (unsure.contains(value) || !mayBeInteger(value))
      continue;
    unsure.insert(value);
    llvm::append_range(pending, targets.lookup(value));
    for (Operation *user : value.getUsers())
      if (program.ops().contains(user))
        llvm::append_range(pending, user->getResults());
  }
}

void BitTracer::findEnds() {
  for (const auto &[op, behavior] : llvm::reverse(program.ops())) {
    if (!keepsBits(op))
      continue;
    Value result = op->getResult(0);
    if (isa<FloatType>(getElementTypeOrSelf(result.getType())))
      ends.insert(result);
    if (ends.contains(result))
      ends.insert_range(op->getOperands());
  }
}

bool ActivityAnalysis::movesWholeFloats(Operation *op) const {
  SmallVector<Run> results = types.runsOf(op->getResult(0));
  auto isWhole = [&](const Piece &piece) {
    return llvm::all_of(results, [&](const Run &run) {
      return !run.isFloat() || run.offset >= piece.to + piece.size ||
             run.offset + run.size <= piece.to || types.holdsWhole(piece, run);
    });
  };
  return llvm::all_of(program.behavior(op).pieces, [&](const Piece &piece) {
    return !isActive(piece.operand) || isWhole(piece);
  });
}

/// Storing a narrow member of a union leaves the rest of its double in place.
static bool keepsRest(const Behavior &move, const ActivityAnalysis &activity) {
  int64_t kept = 0;
  for (const Piece &piece : move.pieces) {
    if (!activity.isActive(piece.operand))
      continue;
    if (piece.from != piece.to || sizeOf(piece.operand.getType()) != 8)
      return false;
    kept += piece.size;
  }
  return kept < 8;
}

void ActivityAnalysis::findDoubts() {
  auto isSuspect = [&](Operation *op, const Behavior &behavior) {
    if (behavior.kind == Kind::Load || behavior.kind == Kind::Store)
      return isActive(behavior.value) && types.splitsFloat(behavior);
    return (behavior.kind == Kind::IntegerMath ||
            behavior.kind == Kind::Move) &&
           op->getNumResults() == 1 && isActive(op->getResult(0)) &&
           (behavior.kind == Kind::IntegerMath || !movesWholeFloats(op));
  };
  std::optional<BitTracer> tracer;
  for (const auto &[op, behavior] : program.ops()) {
    if (!isSuspect(op, behavior))
      continue;
    if (!tracer)
      tracer.emplace(program, pointsTo, types, *this);
    Value bits = behavior.value ? behavior.value : op->getResult(0);
    if (!tracer->comesFromFloat(bits) ||
        (behavior.kind == Kind::Move &&
         (!tracer->becomesFloat(bits) || keepsRest(behavior, *this))))
      doubtful.insert(op);
  }
}
