#include "EnzymeMLIR/Analysis/Activity.h"

#include "../Rules/MPI/MPI.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

/// Whether nothing is known of what a value of this type holds.
static bool isForeign(Type type) {
  type = getElementTypeOrSelf(type);
  return isa<OpaqueType, TupleType>(type) ||
         !llvm::is_contained<StringRef>({"builtin", "llvm", "autodiff"},
                                        type.getDialect().getNamespace());
}

/// Such a value has no known bytes, and so no runs that could show its floats.
static bool hasNoLayout(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return isa<TensorType>(value.getType()) || (vector && vector.isScalable());
}

bool ActivityAnalysis::canCarryDerivative(Value value) const {
  Type type = value.getType();
  if (!holdsPointer(type) && isForeign(type))
    return true;
  if (holdsFloat(type))
    return !types.isInert(type);
  bool found = types.disguisesFloat(value);
  if (hasNoLayout(value))
    type = getElementTypeOrSelf(type);
  forEachScalar(type, [&](Member scalar) {
    found |= scalar.type.isSignlessInteger() && !scalar.type.isInteger(1);
  });
  return found;
}

static bool hasNamedShadow(const MemoryObject &object) {
  return object.kind == ObjectKind::Global &&
         object.origin->hasAttr(shadowGlobalAttrName);
}

ActivityAnalysis::ActivityAnalysis(Operation *, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()),
      pointsTo(analyses.getAnalysis<PointsTo>()),
      types(analyses.getAnalysis<TypeTrees>()) {
  for (Flow flow : program.flows())
    addValueEdge(flow.from, flow.to);
  for (const auto &[op, behavior] : program.ops())
    visit(op, behavior);
  solve();
  findDoubts();
}

/// An object's floats are a node, and so are its integers: those are varied if
/// they hold pieces of a float, which is an error once it is put together
/// again.
ActivityAnalysis::Node ActivityAnalysis::nodeOf(ObjectId id,
                                                bool isFloats) const {
  return isFloats ? id : pointsTo.objectCount() + id;
}

ActivityAnalysis::Node
ActivityAnalysis::nodeOf(llvm::PointerUnion<Value, Operation *> key) {
  Node next = 2 * pointsTo.objectCount() + nodes.size();
  return nodes.try_emplace(key, next).first->second;
}

bool ActivityAnalysis::test(const llvm::BitVector &set,
                            llvm::PointerUnion<Value, Operation *> key) const {
  auto found = nodes.find(key);
  return found != nodes.end() && set[found->second];
}

bool ActivityAnalysis::isActive(Operation *op) const {
  return test(varied, op) && test(useful, op);
}

bool ActivityAnalysis::isDuplicatedArgument(ObjectId id) const {
  const MemoryObject &object = pointsTo.object(id);
  return object.kind == ObjectKind::Argument &&
         isDuplicated(program.request().getActivityOfArg(object.argument));
}

bool ActivityAnalysis::canHaveShadow(ObjectId id) const {
  const MemoryObject &object = pointsTo.object(id);
  return object.isLocal() || isDuplicatedArgument(id) ||
         id == PointsTo::world ||
         (object.kind == ObjectKind::Global && !object.isReadOnly &&
          !object.origin->hasAttr(inactiveAttrName));
}

void ActivityAnalysis::addValueEdge(Value from, Value to) {
  if (canCarryDerivative(from) && canCarryDerivative(to))
    addEdge(nodeOf(from), nodeOf(to));
}

void ActivityAnalysis::addReads(Value address, Node reader, bool isFloats) {
  for (Target target : pointsTo.targets(address))
    addEdge(nodeOf(target.object, isFloats), reader);
}

/// Memory that cannot have a shadow does not become varied. Synthesis reports
/// the stores that lose a derivative this way.
void ActivityAnalysis::addWrites(Node writer, Value address, bool isFloats) {
  for (Target target : pointsTo.targets(address))
    if (canHaveShadow(target.object))
      addEdge(writer, nodeOf(target.object, isFloats));
}

bool ActivityAnalysis::accessesFloats(const Behavior &access) const {
  return llvm::any_of(types.runsOf(access.value),
                      [](const Run &run) {
                        // No float that is moved whole is so narrow.
                        return run.isFloat() ||
                               (run.isUndecided() &&
                                (run.size >= 4 || holdsFloat(run.type)));
                      }) ||
         types.splitsFloat(access) ||
         (hasNoLayout(access.value) && holdsFloat(access.value.getType()));
}

/// False for the integer part of a value that also holds floats.
bool ActivityAnalysis::movesFloats(const Piece &piece, Value result) const {
  bool hasFloats = false, touchesFloats = false;
  auto inspect = [&](Value value, int64_t offset) {
    for (const Run &run : types.runsOf(value)) {
      hasFloats |= run.isFloat();
      touchesFloats |= run.isFloat() && run.offset < offset + piece.size &&
                       offset < run.offset + run.size;
    }
  };
  inspect(piece.operand, piece.from);
  inspect(result, piece.to);
  return touchesFloats || !hasFloats;
}

/// A counter next to an array is not the float that it might be taken for.
bool ActivityAnalysis::isLikelyInteger(Value value) const {
  return !hasNoLayout(value) &&
         llvm::all_of(types.runsOf(value),
                      [](const Run &run) { return run.isWeak; });
}
/// Follows a float's bits through arithmetic, so that it can be reported if
/// they become a float again.
void ActivityAnalysis::visitIntegerMath(Operation *op) {
  for (Value result : op->getResults()) {
    if (isLikelyInteger(result))
      continue;
    for (Value operand : op->getOperands())
      addValueEdge(operand, result);
  }
}

void ActivityAnalysis::visitArrays(Operation *op, const Behavior &behavior) {
  Node node = nodeOf(op);
  for (Value input : Program::inputsOf(op))
    if (holdsFloat(input.getType()))
      addEdge(nodeOf(input), node);
  for (const FloatArray &array : behavior.arrays) {
    addReads(array.address, node, /*isFloats=*/true);
    if (array.isWritten && !array.isIndependent)
      addWrites(node, array.address, /*isFloats=*/true);
  }
  for (Value result : op->getResults())
    if (holdsFloat(result.getType()))
      addEdge(node, nodeOf(result));
}

void ActivityAnalysis::visitUnknown(Operation *op) {
  Node node = nodeOf(op);
  for (Value input : Program::inputsOf(op))
    if (canCarryDerivative(input) && !isLikelyInteger(input))
      addEdge(nodeOf(input), node);
  for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/false))
    addEdge(id, node);
  for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/true))
    if (pointsTo.object(id).kind != ObjectKind::Global || canHaveShadow(id))
      addEdge(node, id);
  for (Value result : op->getResults())
    if (canCarryDerivative(result))
      addEdge(node, nodeOf(result));
}

void ActivityAnalysis::visitCopy(Operation *op, const Behavior &behavior) {
  Value to = behavior.address ? behavior.address : op->getResult(0);
  for (Target source : pointsTo.targets(behavior.source))
    addWrites(nodeOf(source.object, /*isFloats=*/false), to,
              /*isFloats=*/false);
  if (!types.layoutOf(op).has([](const Run &run) { return run.mayBeFloat(); }))
    return;
  addReads(behavior.source, nodeOf(op), /*isFloats=*/true);
  addWrites(nodeOf(op), to, /*isFloats=*/true);
}
void ActivityAnalysis::visit(Operation *op, const Behavior &behavior) {
  switch (behavior.kind) {
  case Kind::Compute:
    for (Value operand : Program::inputsOf(op))
      for (Value result : op->getResults())
        if (holdsFloat(result.getType()) &&
            (holdsFloat(operand.getType()) || isForeign(operand.getType())))
          addValueEdge(operand, result);
    return;
  case Kind::Move:
    for (const Piece &piece : behavior.pieces)
      if (movesFloats(piece, op->getResult(0)))
        addValueEdge(piece.operand, op->getResult(0));
    return;
  case Kind::Load:
    if (canCarryDerivative(behavior.value))
      addReads(behavior.address, nodeOf(behavior.value),
               accessesFloats(behavior));
    // A masked load passes an operand on.
    for (Value operand : op->getOperands())
      if (holdsFloat(operand.getType()))
        addValueEdge(operand, behavior.value);
    return;
  case Kind::Store:
    if (canCarryDerivative(behavior.value))
      addWrites(nodeOf(behavior.value), behavior.address,
                accessesFloats(behavior));
    return;
  case Kind::Copy:
  case Kind::Reallocate:
    return visitCopy(op, behavior);
  case Kind::IntegerMath:
    return visitIntegerMath(op);
  case Kind::Arrays:
    return visitArrays(op, behavior);
  case Kind::Unknown:
    if (behavior.treatment != Behavior::Treatment::Ignore)
      visitUnknown(op);
    return;
  default:
    return;
  }
}

/// The objects whose shadows the caller can look at afterwards.
SmallVector<ObjectId> ActivityAnalysis::visibleObjects() const {
  Targets roots;
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (isDuplicatedArgument(id) || hasNamedShadow(pointsTo.object(id)))
      roots.add(Target{id, {}});
  for (auto [i, value] :
       llvm::enumerate(Program::returnedValues(program.entry())))
    if (program.request().getActivityOfResult(i) == Activity::Dup)
      roots.add(pointsTo.targets(value));
  return llvm::filter_to_vector(
      pointsTo.reachableFrom(roots), [&](ObjectId id) {
        return isDuplicatedArgument(id) || pointsTo.object(id).isLocal() ||
               hasNamedShadow(pointsTo.object(id));
      });
}

llvm::BitVector ActivityAnalysis::spread(SmallVector<Node> roots,
                                         bool backwards) const {
  llvm::BitVector reached(2 * pointsTo.objectCount() + nodes.size());
  std::vector<SmallVector<Node, 2>> next(reached.size());
  for (auto [from, to] : edges)
    next[backwards ? to : from].push_back(backwards ? from : to);
  while (!roots.empty()) {
    Node node = roots.pop_back_val();
    if (!reached[node])
      llvm::append_range(roots, next[node]);
    reached.set(node);
  }
  return reached;
}

void ActivityAnalysis::solve() {
  DiffOp request = program.request();
  SmallVector<ObjectId> visible = visibleObjects();
  SmallVector<Node> inputs, outputs(visible);
  for (ObjectId id : visible)
    if (isDuplicatedArgument(id) || hasNamedShadow(pointsTo.object(id)))
      inputs.push_back(id);
  for (BlockArgument argument : program.entry().getArguments())
    if (request.getActivityOfArg(argument.getArgNumber()) != Activity::Const &&
        canCarryDerivative(argument))
      inputs.push_back(nodeOf(Value(argument)));
  for (auto [i, value] :
       llvm::enumerate(Program::returnedValues(program.entry())))
    if (request.getActivityOfResult(i) != Activity::Const &&
        canCarryDerivative(value))
      outputs.push_back(nodeOf(value));
  // Other ranks may give and need any derivative. See Note [Messages].
  for (Operation *call : mpi::findCalls(program)) {
    inputs.push_back(nodeOf(call));
    outputs.push_back(nodeOf(call));
  }
  varied = spread(inputs, /*backwards=*/false);
  useful = spread(outputs, /*backwards=*/true);
  findShadows(visible);
  outliving.resize(pointsTo.objectCount());
  outliving.set(PointsTo::world);
  for (ObjectId id : visible)
    outliving.set(id);
}

bool ActivityAnalysis::outlivesRequest(Value address) const {
  return llvm::any_of(pointsTo.targets(address),
                      [&](Target target) { return outliving[target.object]; });
}

void ActivityAnalysis::findShadows(ArrayRef<ObjectId> visible) {
  unsigned count = pointsTo.objectCount();
  std::vector<SmallVector<ObjectId>> holders(count);
  SmallVector<ObjectId> pending(visible);
  for (ObjectId id = 0; id < count; ++id) {
    for (Target target : pointsTo.storedIn(id))
      holders[target.object].push_back(id);
    if (varied[id] && useful[id])
      pending.push_back(id);
  }
  for (const auto &[op, behavior] : program.ops())
    if (behavior.treatment == Behavior::Treatment::UseRule && isActive(op))
      for (Value value :
           llvm::concat<Value>(op->getOperands(), op->getResults()))
        if (holdsPointer(value.getType()))
          for (Target target : pointsTo.targets(value))
            if (canHaveShadow(target.object))
              pending.push_back(target.object);
  shadowed.resize(count);
  while (!pending.empty()) {
    ObjectId id = pending.pop_back_val();
    if (shadowed[id] || !canHaveShadow(id))
      continue;
    shadowed.set(id);
    llvm::append_range(pending, holders[id]);
  }
}

Shadowing ActivityAnalysis::shadowing(Value pointer) const {
  bool some = false, all = true;
  for (Target target : pointsTo.targets(pointer)) {
    some |= shadowed[target.object];
    all &= shadowed[target.object] && target.object != PointsTo::world &&
           !(program.request().getRuntimeActivity() &&
             isDuplicatedArgument(target.object));
  }
  if (!some || !types.carriesPointer(pointer))
    return Shadowing::Never;
  return all ? Shadowing::Always : Shadowing::Sometimes;
}
