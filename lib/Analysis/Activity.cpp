#include "EnzymeMLIR/Analysis/Activity.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

static bool canCarryDerivative(Type type) {
  if (holdsFloat(type))
    return true;
  bool found = false;
  forEachScalar(type, [&](Member scalar) {
    found |= scalar.type.isSignlessInteger() && !scalar.type.isInteger(1);
  });
  return found;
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
}

/// The objects are the first nodes.
ActivityAnalysis::Node
ActivityAnalysis::nodeOf(llvm::PointerUnion<Value, Operation *> key) {
  Node next = pointsTo.objectCount() + nodes.size();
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
         (object.kind == ObjectKind::Global && !object.isReadOnly);
}

void ActivityAnalysis::addValueEdge(Value from, Value to) {
  if (canCarryDerivative(from.getType()) && canCarryDerivative(to.getType()))
    addEdge(nodeOf(from), nodeOf(to));
}

void ActivityAnalysis::addReads(Value address, Node reader) {
  for (Target target : pointsTo.targets(address))
    addEdge(target.object, reader);
}

/// Memory that cannot have a shadow does not become varied. Synthesis reports
/// the stores that lose a derivative this way.
void ActivityAnalysis::addWrites(Node writer, Value address) {
  for (Target target : pointsTo.targets(address))
    if (canHaveShadow(target.object))
      addEdge(writer, target.object);
}

bool ActivityAnalysis::accessesFloats(const Behavior &access) const {
  return llvm::any_of(types.runsOf(access.value),
                      [](const Run &run) {
                        // No float that is moved whole is so narrow.
                        return run.isFloat() ||
                               (run.isUndecided() &&
                                (run.size >= 4 || holdsFloat(run.type)));
                      }) ||
         types.splitsFloat(access);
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

/// Follows a float's bits through arithmetic, so that it can be reported if
/// they become a float again.
void ActivityAnalysis::visitIntegerMath(Operation *op) {
  for (Value result : op->getResults()) {
    // A counter next to an array is not the float that it might be taken for.
    if (llvm::any_of(types.runsOf(result), [](const Run &run) {
          return run.isFloat() && run.isWeak;
        }))
      continue;
    for (Value operand : op->getOperands())
      addValueEdge(operand, result);
  }
}

void ActivityAnalysis::visitUnknown(Operation *op) {
  Node node = nodeOf(op);
  for (Value input : Program::inputsOf(op))
    if (holdsFloat(input.getType()) ||
        llvm::any_of(types.runsOf(input), [](const Run &run) {
          return run.isFloat() && !run.isWeak;
        }))
      addEdge(nodeOf(input), node);
  for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/false))
    addEdge(id, node);
  for (ObjectId id : pointsTo.touchedBy(op, /*writing=*/true))
    if (canHaveShadow(id) || id == PointsTo::world)
      addEdge(node, id);
  for (Value result : op->getResults())
    if (canCarryDerivative(result.getType()))
      addEdge(node, nodeOf(result));
}

void ActivityAnalysis::visit(Operation *op, const Behavior &behavior) {
  switch (behavior.kind) {
  case Kind::Compute:
    for (Value operand : op->getOperands())
      for (Value result : op->getResults())
        if (holdsFloat(operand.getType()) && holdsFloat(result.getType()))
          addValueEdge(operand, result);
    return;
  case Kind::Move:
    for (const Piece &piece : behavior.pieces)
      if (movesFloats(piece, op->getResult(0)))
        addValueEdge(piece.operand, op->getResult(0));
    return;
  case Kind::Load:
    if (accessesFloats(behavior))
      addReads(behavior.address, nodeOf(behavior.value));
    return;
  case Kind::Store:
    if (accessesFloats(behavior))
      addWrites(nodeOf(behavior.value), behavior.address);
    return;
  case Kind::Copy:
  case Kind::Reallocate: {
    Value to = behavior.address ? behavior.address : op->getResult(0);
    Layout layout =
        types.layoutAt({to, behavior.source}, constantSize(behavior.size));
    if (!layout.has([](const Run &run) { return run.mayBeFloat(); }))
      return;
    addReads(behavior.source, nodeOf(op));
    return addWrites(nodeOf(op), to);
  }
  case Kind::IntegerMath:
    return visitIntegerMath(op);
  case Kind::Unknown:
    return visitUnknown(op);
  default:
    return;
  }
}

/// The objects whose shadows the caller can look at afterwards.
SmallVector<ObjectId> ActivityAnalysis::visibleObjects() const {
  Targets roots;
  for (ObjectId id = 0; id < pointsTo.objectCount(); ++id)
    if (isDuplicatedArgument(id))
      roots.add(Target{id, {}});
  for (auto [i, value] :
       llvm::enumerate(Program::returnedValues(program.entry())))
    if (program.request().getActivityOfResult(i) == Activity::Dup)
      roots.add(pointsTo.targets(value));
  return llvm::filter_to_vector(
      pointsTo.reachableFrom(roots), [&](ObjectId id) {
        return isDuplicatedArgument(id) || pointsTo.object(id).isLocal();
      });
}

llvm::BitVector ActivityAnalysis::spread(SmallVector<Node> roots,
                                         bool backwards) const {
  llvm::BitVector reached(pointsTo.objectCount() + nodes.size());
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
    if (isDuplicatedArgument(id))
      inputs.push_back(id);
  for (BlockArgument argument : program.entry().getArguments())
    if (request.getActivityOfArg(argument.getArgNumber()) != Activity::Const &&
        canCarryDerivative(argument.getType()))
      inputs.push_back(nodeOf(Value(argument)));
  for (auto [i, value] :
       llvm::enumerate(Program::returnedValues(program.entry())))
    if (request.getActivityOfResult(i) != Activity::Const &&
        canCarryDerivative(value.getType()))
      outputs.push_back(nodeOf(value));
  varied = spread(inputs, /*backwards=*/false);
  useful = spread(outputs, /*backwards=*/true);
  findShadows(visible);
}

void ActivityAnalysis::findShadows(ArrayRef<ObjectId> visible) {
  unsigned count = pointsTo.objectCount();
  std::vector<SmallVector<ObjectId>> holders(count);
  SmallVector<ObjectId> pending(visible);
  for (ObjectId id = 0; id < count; ++id) {
    for (Target target : pointsTo.storedIn(id))
      holders[target.object].push_back(id);
    if (varied[id] && useful[id] && canHaveShadow(id))
      pending.push_back(id);
  }
  // A global's pointers may lead to other globals from the start.
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Load && holdsPointer(behavior.value.getType()))
      for (Target holder : pointsTo.targets(behavior.address))
        if (pointsTo.object(holder.object).kind == ObjectKind::Global)
          for (Target target : pointsTo.targets(behavior.value))
            holders[target.object].push_back(holder.object);
  shadowed.resize(count);
  while (!pending.empty()) {
    ObjectId id = pending.pop_back_val();
    bool isTable = pointsTo.object(id).isReadOnly;
    if (shadowed[id] || !(canHaveShadow(id) || isTable))
      continue;
    shadowed.set(id);
    llvm::append_range(pending, holders[id]);
  }
}

Shadowing ActivityAnalysis::shadowing(Value pointer) const {
  bool some = false, all = true;
  for (Target target : pointsTo.targets(pointer)) {
    some |= shadowed[target.object];
    all &=
        shadowed[target.object] && !(program.request().getRuntimeActivity() &&
                                     isDuplicatedArgument(target.object));
  }
  if (!some || !types.carriesPointer(pointer))
    return Shadowing::Never;
  return all ? Shadowing::Always : Shadowing::Sometimes;
}
