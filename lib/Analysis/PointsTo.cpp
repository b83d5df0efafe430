#include "EnzymeMLIR/Analysis/PointsTo.h"

#include "Distances.h"
#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "EnzymeMLIR/Support/OwnedPaths.h"
#include "Residues.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

/// All that lies this many pointers or more from an argument is one object.
static constexpr unsigned maxDepth = 3;

/// Beyond this many slots in an object, copies from it blur their offsets.
static constexpr size_t maxCopiedSlots = 32;

static bool canHoldPointer(Type type) {
  if (holdsPointer(type))
    return true;
  bool wide = false;
  forEachScalar(type, [&](Member scalar) {
    wide |= scalar.type.isIntOrIndex() && sizeOf(scalar.type) >= 8;
  });
  return wide;
}

static Targets only(ObjectId id, Offsets offsets = {}) {
  Targets targets;
  targets.add(Target{id, offsets});
  return targets;
}

bool Targets::add(Target target) {
  auto key = [](Target t) { return std::pair(t.object, t.needsAlias); };
  auto *place = llvm::partition_point(
      targets, [&](Target known) { return key(known) < key(target); });
  if (place != targets.end() && key(*place) == key(target))
    return place->offsets.join(target.offsets);
  if (target.needsAlias && place != targets.begin() &&
      std::prev(place)->object == target.object &&
      std::prev(place)->offsets.contains(target.offsets))
    return false;
  targets.insert(place, target);
  return true;
}

bool Targets::add(const Targets &other, Offsets shift, bool needsAlias) {
  bool changed = false;
  for (Target target : other)
    changed |= add(Target{target.object, target.offsets + shift,
                          target.needsAlias || needsAlias});
  return changed;
}

using DescribedOp = std::pair<Operation *, Behavior>;

/// All ops, with those of each function right after its first call. Pointers
/// then go down a chain of calls and come back in one round.
static SmallVector<const DescribedOp *>
inOrderOfRunning(const Program &program) {
  // The ops of a function are adjacent, and end with its terminator.
  auto startOf = [&](Operation *function) {
    return program.ops().find(&function->getRegion(0).front().front());
  };
  SmallVector<const DescribedOp *> order;
  SmallVector<const DescribedOp *> frames{startOf(program.entry())};
  DenseSet<Operation *> entered{program.entry()};
  while (!frames.empty()) {
    order.push_back(frames.back()++);
    const auto &[op, behavior] = *order.back();
    if (behavior.kind == Kind::Call && entered.insert(behavior.symbol).second)
      frames.push_back(startOf(behavior.symbol));
    else if (!op->getNextNode() && isa<FunctionOpInterface>(op->getParentOp()))
      frames.pop_back();
  }
  return order;
}

/// The integers that are added up to `value`. See Note [Distances].
static SmallVector<Value> partsOfDistance(Value value, const Program &program) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return {};
  return llvm::map_to_vector(program.behavior(op).terms,
                             [](ScaledIndex term) { return term.index; });
}

PointsTo::PointsTo(Operation *, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()),
      residues(findResidues(program)) {
  addObject({ObjectKind::World});
  addArguments();
  DenseMap<Value, SmallVector<Value, 1>> sources;
  for (Flow flow : program.flows())
    if (canHoldPointer(flow.to.getType()))
      sources[flow.to].push_back(flow.from);
  // Pulling a flow in right before its use settles most code in one round.
  auto pull = [&](Value value) {
    if (auto found = sources.find(value); found != sources.end())
      for (Value source : found->second)
        update(value, targets(source));
  };
  SmallVector<const DescribedOp *> order = inOrderOfRunning(program);
  llvm::SetVector<Value> distances;
  do {
    changed = false;
    for (const auto &[op, behavior] : llvm::make_pointee_range(order)) {
      llvm::for_each(op->getOperands(), pull);
      visit(op, behavior);
    }
    for (Flow flow : program.flows())
      update(flow.to, targets(flow.from));
    // Only settled targets tell which differences are distances.
    if (!changed)
      distances.insert_range(findDistances(program, *this));
    for (Value distance : distances)
      for (Value part : partsOfDistance(distance, program))
        update(distance, targets(part), Offsets::any());
  } while (changed);
}

ObjectId PointsTo::addObject(MemoryObject object) {
  objects.push_back(object);
  contents.emplace_back();
  return objects.size() - 1;
}

void PointsTo::addArguments() {
  FunctionOpInterface entry = program.entry();
  for (BlockArgument argument : entry.getArguments()) {
    unsigned index = argument.getArgNumber();
    // An integer with a declared range is a number.
    if (!canHoldPointer(argument.getType()) ||
        entry.getArgAttr(index, "llvm.range"))
      continue;
    MemoryObject object{ObjectKind::Argument, nullptr, index};
    object.isDistinct = entry.getArgAttr(index, "llvm.noalias") != nullptr;
    // The pointers of an aggregate lead to memory of unrelated types.
    if (memberCount(argument.getType()) != 0)
      object.depth = 1;
    update(argument, only(addObject(object)));
  }
  if (auto paths = entry->getAttrOfType<ArrayAttr>(ownedPathsAttrName)) {
    for (ArrayRef<int64_t> path : paths.getAsRange<DenseI64ArrayAttr>()) {
      ObjectId id = targets(entry.getArgument(path.front())).begin()->object;
      for (int64_t offset : path.drop_front())
        id = childOf(id, {offset, 0});
      objects[id].isDistinct = objects[id].depth < maxDepth;
    }
  }
}

ObjectId PointsTo::objectOf(Operation *origin, ObjectKind kind) {
  auto [entry, isNew] = byOrigin.try_emplace(origin, objects.size());
  if (isNew) {
    addObject({kind, origin});
    objects.back().isDistinct =
        kind != ObjectKind::Global || origin->hasAttr(privateGlobalAttrName);
  }
  return entry->second;
}

ObjectId PointsTo::childOf(ObjectId parent, Offsets offsets) {
  MemoryObject child{ObjectKind::Argument, nullptr, objects[parent].argument,
                     std::min(objects[parent].depth + 1, maxDepth)};
  int64_t base = offsets.isExact() ? offsets.base : offsets.firstFrom(0);
  ObjectId &id = child.depth == maxDepth
                     ? deepest[child.argument]
                     : children[{parent, base, offsets.stride}];
  if (id == world)
    id = addObject(child);
  return id;
}

const Targets &PointsTo::targets(Value value) const {
  auto found = values.find(value);
  return found == values.end() ? none : found->second;
}

void PointsTo::update(Value value, const Targets &more, Offsets shift) {
  if (more.empty() || !canHoldPointer(value.getType()))
    return;
  // `more` may live in the map that is about to grow.
  Targets shifted;
  shifted.add(more, shift);
  changed |= values[value].add(shifted);
}

/// Whether `object` is a constant record whose pointers are all null, such as
/// the one from which Flang initializes a type with allocatable components.
static bool holdsNoAddress(const MemoryObject &object) {
  constexpr unsigned mostOps = 512;
  if (!object.isReadOnly || object.origin->getNumRegions() == 0 ||
      object.origin->getRegion(0).empty())
    return false;
  Block &initializer = object.origin->getRegion(0).front();
  auto makesAddress = [](Operation &op) {
    return llvm::any_of(op.getResultTypes(),
                        llvm::IsaPred<LLVM::LLVMPointerType>) &&
           op.getName().getStringRef() != "llvm.mlir.zero";
  };
  return llvm::hasNItemsOrLess(initializer, mostOps) &&
         llvm::none_of(initializer, makesAddress);
}

/// The pointers that may be at `from` without the program's having stored them
/// under that name.
Targets PointsTo::initialContents(Target from) {
  const MemoryObject &holder = objects[from.object];
  Targets found;
  if (holder.isLocal() || holdsNoAddress(holder))
    return found;
  if (!holder.isDistinct && !holder.isReadOnly)
    // Pointers that are kept in globals are meant to be found through others.
    found.add(shared, {}, holder.kind == ObjectKind::Argument);
  if (holder.kind == ObjectKind::Argument) {
    found.add(Target{childOf(from.object, from.offsets), {}});
    // What is distinct goes by no other name, however it is reached.
    if (!from.offsets.isExact())
      for (auto [place, child] :
           llvm::make_range(children.lower_bound({from.object, 0, 0}),
                            children.lower_bound({from.object + 1, 0, 0})))
        if (objects[child].isDistinct && std::get<0>(place) == from.object &&
            from.offsets.overlaps(1, {std::get<1>(place), 0}, 8))
          found.add(Target{child, {}});
    return found;
  }
  found.add(Target{world, Offsets::any()});
  found.add(globals);
  return found;
}

Targets PointsTo::load(const Targets &address, int64_t size) {
  Targets found;
  for (Target from : address) {
    found.add(initialContents(from), {}, from.needsAlias);
    for (const Slot &slot : contents[from.object])
      if (from.offsets.overlaps(size, slot.offsets, slot.size))
        found.add(slot.targets, {}, from.needsAlias);
  }
  return found;
}

void PointsTo::store(Target to, int64_t size, const Targets &value,
                     bool isSeenByAliases) {
  const MemoryObject &holder = objects[to.object];
  if (value.empty() || holder.isReadOnly)
    return;
  if (!holder.isDistinct && isSeenByAliases)
    changed |= shared.add(value, {}, to.needsAlias);
  for (Slot &slot : contents[to.object]) {
    if (slot.size == size && slot.offsets.contains(to.offsets) &&
        to.offsets.contains(slot.offsets)) {
      changed |= slot.targets.add(value, {}, to.needsAlias);
      return;
    }
  }
  contents[to.object].push_back({to.offsets, size, {}});
  contents[to.object].back().targets.add(value, {}, to.needsAlias);
  changed = true;
}

void PointsTo::copy(Target to, Target from, int64_t size) {
  to.needsAlias |= from.needsAlias;
  store(to, size, initialContents({from.object, Offsets::any()}));
  // A copy, since the two objects may be the same.
  SmallVector<Slot> slots = contents[from.object];
  for (const Slot &slot : slots) {
    if (!from.offsets.overlaps(size, slot.offsets, slot.size))
      continue;
    Offsets shift = to.offsets - from.offsets;
    Offsets place = slot.offsets + shift;
    // A cycle of long copies would move a slot on and on.
    if (size == unboundedSize || slot.size == unboundedSize ||
        slots.size() > maxCopiedSlots)
      place.join(slot.offsets);
    store({to.object, place, to.needsAlias}, slot.size, slot.targets);
  }
}

void PointsTo::visitStore(const Behavior &behavior) {
  // Any wide integer from an argument might be a pointer. A counter that is
  // written back must not pass that doubt on to all the pointers around it.
  bool isCounter = behavior.isInteger && behavior.value.getType().isInteger();
  for (Target to : targets(behavior.address))
    store(to, sizeOf(behavior.value.getType()), targets(behavior.value),
          !isCounter);
}

void PointsTo::visitOffset(Operation *op, const Behavior &behavior) {
  Offsets shift{behavior.offset, behavior.isExact ? 0 : 1};
  // An offset in bytes hides its stride in how it is computed.
  for (ScaledIndex term : behavior.terms)
    shift = shift + (term.scale == 1
                         ? residues.lookup_or(term.index, Offsets::any())
                         : Offsets{0, std::abs(term.scale)});
  update(op->getResult(0), targets(behavior.address), shift);
}

void PointsTo::visitCopy(Value to, Value from, int64_t size) {
  for (Target target : targets(to))
    for (Target source : targets(from))
      copy(target, source, size);
}

void PointsTo::visitAllocation(Operation *op, const Behavior &behavior) {
  ObjectKind kind = behavior.isStack ? ObjectKind::Stack : ObjectKind::Heap;
  update(op->getResult(0), only(objectOf(op, kind)));
  if (behavior.kind == Kind::Reallocate)
    visitCopy(op->getResult(0), behavior.source, unboundedSize);
}

bool PointsTo::isCastPointer(Value integer) const {
  Operation *op = integer.getDefiningOp();
  return op && program.behavior(op).kind == Kind::Move &&
         llvm::any_of(op->getOperandTypes(), holdsPointer);
}

/// What an op without a rule is given. Any wide integer that is read from an
/// argument might be a pointer, and is not taken for one without a sign of it.
Targets PointsTo::handedTo(Operation *op) const {
  Targets handed;
  for (Value input : Program::inputsOf(op)) {
    bool isPointer = holdsPointer(input.getType()) ||
                     (!targets(input).empty() &&
                      anyOrigin(input, program, [&](Value origin) {
                        return isCastPointer(origin);
                      }));
    for (Target target : targets(input))
      if (isPointer || objects[target.object].isLocal() ||
          (objects[target.object].kind == ObjectKind::Argument &&
           objects[target.object].depth == 0))
        handed.add(Target{target.object, Offsets::any()});
  }
  return handed;
}

void PointsTo::visitIntegerMath(Operation *op, const Behavior &behavior) {
  if (behavior.isNarrowing)
    return;
  // The difference of two pointers points nowhere, unless it is a distance.
  auto isNumber = [&](Value origin) { return !isCastPointer(origin); };
  for (ScaledIndex term : behavior.terms)
    if (term.scale == -1 && !anyOrigin(term.index, program, isNumber))
      return;
  for (Value operand : op->getOperands())
    for (Value result : op->getResults())
      update(result, targets(operand), Offsets::any());
}

void PointsTo::visitOpaque(Operation *op, const Behavior &behavior) {
  // A search yields a place in its `value`.
  if (behavior.value)
    return update(op->getResult(0), targets(behavior.value), Offsets::any());
  Targets seen = only(world, Offsets::any());
  seen.add(handedTo(op));
  // Code that is declared inactive, or that has a rule, keeps no pointer.
  bool isIgnored = behavior.treatment != Behavior::Treatment::Refuse;
  if (behavior.kind == Kind::Unknown) {
    if (behavior.effects.writesWorld && !isIgnored)
      store({world, Offsets::any()}, 1, seen);
    for (ObjectId id : touchedBy(op, /*writing=*/false))
      if (!objects[id].isReadOnly && !isIgnored)
        seen.add(Target{id, Offsets::any()});
    for (ObjectId id : touchedBy(op, /*writing=*/true))
      if (objects[id].origin != op)
        store({id, Offsets::any()}, 1,
              isIgnored ? only(world, Offsets::any()) : seen);
  }
  for (Value result : op->getResults()) {
    if (!holdsPointer(result.getType()))
      continue;
    // What has a rule yields new memory, or some that it was given.
    if (behavior.treatment == Behavior::Treatment::UseRule) {
      ObjectId fresh = objectOf(op, ObjectKind::Heap);
      seen = only(fresh, Offsets::any());
      for (ObjectId id : reachableFrom(handedTo(op))) {
        seen.add(Target{id, Offsets::any()});
        seen.add(initialContents({id, Offsets::any()}));
      }
      store({fresh, Offsets::any()}, 1, seen);
    }
    update(result, seen);
  }
}

/// Whether `integer` is the address of a memref, as MLIR passes one to C.
static bool isAddressOfMemRef(Value integer, const Program &program) {
  Operation *op = integer.getDefiningOp();
  if (op && isa<CastOpInterface>(op) && op->getNumOperands() == 1 &&
      op->getOperand(0).getType().isIndex() && sizeOf(integer.getType()) == 8)
    op = op->getOperand(0).getDefiningOp();
  return op && program.behavior(op).pieces.size() == 1 &&
         isa<BaseMemRefType>(program.behavior(op).pieces[0].operand.getType());
}

/// The pointers of which `integer` is computed, with nothing else but
/// constants, as when an allocator aligns a block. Otherwise none.
static SmallVector<Value> pointersBehind(Value integer,
                                         const Program &program) {
  constexpr size_t mostValues = 64;
  llvm::SetVector<Value> values;
  values.insert(integer);
  SmallVector<Value> pointers;
  for (size_t i = 0; i < values.size(); ++i) {
    Operation *op = values[i].getDefiningOp();
    if (!op || i == mostValues)
      return {};
    if (getConstantIntValue(values[i]))
      continue;
    const Behavior &behavior = program.behavior(op);
    if (behavior.kind == Kind::IntegerMath && !behavior.isNarrowing) {
      values.insert_range(op->getOperands());
      continue;
    }
    if (behavior.kind != Kind::Move || behavior.pieces.empty())
      return {};
    for (const Piece &piece : behavior.pieces) {
      if (piece.size != sizeOf(integer.getType()))
        return {};
      if (holdsPointer(piece.operand.getType()))
        pointers.push_back(piece.operand);
      else
        values.insert(piece.operand);
    }
  }
  return pointers;
}

/// Whether `integer` is no address of any memory. An empty container of Rust
/// points at its alignment, and an enum marks its variants so.
static bool isDangling(Value integer) {
  constexpr int64_t pageSize = 4096;
  std::optional<int64_t> known = getConstantIntValue(integer);
  return known && *known <= pageSize;
}

/// Whether `integer` is cast to a pointer, perhaps after arithmetic, or goes to
/// memory that may be read as one.
static bool mayBecomePointer(Value integer, const Program &program) {
  llvm::SetVector<Value> results;
  results.insert(integer);
  for (size_t i = 0; i < results.size(); ++i) {
    if (holdsPointer(results[i].getType()))
      return true;
    for (Operation *user : results[i].getUsers()) {
      const Behavior &use = program.behavior(user);
      if (use.kind == Kind::Store && use.value == integer && !use.declaredType)
        return true;
      if (use.kind == Kind::IntegerMath ||
          (use.kind == Kind::Move && use.pieces.size() == 1))
        results.insert_range(user->getResults());
    }
  }
  return false;
}

/// Whether `load` reads a member that is declared an integer, and only from
/// memory without derivatives. Were it cast unseen, it would point into the
/// world. One that is declared an index is a number in any memory.
static bool readsNumber(const Behavior &load, const Program &program,
                        const PointsTo &pointsTo) {
  if (isa_and_present<IndexType>(load.declaredType))
    return true;
  return load.isInteger && load.declaredType &&
         llvm::all_of(pointsTo.targets(load.address),
                      [&](Target from) {
                        const MemoryObject &holder =
                            pointsTo.object(from.object);
                        return holder.kind == ObjectKind::Argument &&
                               program.request().getActivityOfArg(
                                   holder.argument) == Activity::Const &&
                               pointsTo.storedIn(from.object).empty();
                      }) &&
         !mayBecomePointer(load.value, program);
}

void PointsTo::visit(Operation *op, const Behavior &behavior) {
  switch (behavior.kind) {
  case Kind::Move: {
    Value result = op->getResult(0);
    for (const Piece &piece : behavior.pieces)
      update(result, targets(piece.operand));
    if (!holdsPointer(result.getType()) || behavior.pieces.size() != 1)
      return;
    Value integer = behavior.pieces[0].operand;
    if (!integer.getType().isIntOrIndex() ||
        isAddressOfMemRef(integer, program) || isDangling(integer))
      return;
    SmallVector<Value> pointers = pointersBehind(integer, program);
    for (Value pointer : pointers)
      update(result, targets(pointer), Offsets::any());
    // An integer from anywhere may become a pointer.
    if (pointers.empty())
      update(result, only(world, Offsets::any()));
    return;
  }
  case Kind::Offset:
    return visitOffset(op, behavior);
  case Kind::Global: {
    ObjectId id = objectOf(behavior.symbol, ObjectKind::Global);
    objects[id].isReadOnly = behavior.isReadOnly;
    if (!objects[id].isDistinct && !behavior.isReadOnly)
      changed |= globals.add(Target{id, Offsets::any()});
    return update(op->getResult(0), only(id));
  }
  case Kind::Load:
    if (Type type = behavior.value.getType();
        canHoldPointer(type) && !readsNumber(behavior, program, *this))
      update(behavior.value, load(targets(behavior.address), sizeOf(type)));
    return;
  case Kind::Store:
    return visitStore(behavior);
  case Kind::Copy:
    return visitCopy(behavior.address, behavior.source,
                     constantSize(behavior.size));
  case Kind::Allocate:
  case Kind::Reallocate:
    return visitAllocation(op, behavior);
  case Kind::IntegerMath:
    return visitIntegerMath(op, behavior);
  case Kind::Unknown:
  case Kind::Inactive:
    return visitOpaque(op, behavior);
  default:
    return;
  }
}

Targets PointsTo::storedIn(ObjectId id) const {
  Targets found;
  for (const Slot &slot : contents[id])
    found.add(slot.targets);
  return found;
}

SmallVector<ObjectId> PointsTo::reachableFrom(const Targets &roots) const {
  llvm::SetVector<ObjectId> found;
  for (Target root : roots)
    found.insert(root.object);
  for (size_t next = 0; next < found.size(); ++next) {
    ObjectId id = found[next];
    for (Target target : storedIn(id))
      found.insert(target.object);
    if (objects[id].kind == ObjectKind::Global && !objects[id].isReadOnly)
      found.insert(world);
    if (objects[id].kind != ObjectKind::Argument)
      continue;
    // Deeper memory of an argument that the program has looked into.
    for (auto [other, object] : llvm::enumerate(objects))
      if (object.kind == ObjectKind::Argument &&
          object.argument == objects[id].argument &&
          object.depth > objects[id].depth)
        found.insert(other);
  }
  return llvm::to_vector(found);
}

SmallVector<ObjectId> PointsTo::findSurvivors() const {
  Targets roots;
  for (ObjectId id = 0; id < objectCount(); ++id)
    if (!objects[id].isLocal())
      roots.add(Target{id, {}});
  for (Value result : Program::returnedValues(program.entry()))
    roots.add(targets(result));
  return reachableFrom(roots);
}

SmallVector<ObjectId> PointsTo::touchedBy(Operation *op, bool writing) const {
  const Behavior &behavior = program.behavior(op);
  Behavior::Effects effects = behavior.effects;
  Targets roots;
  if (writing ? effects.writesOperands : effects.readsOperands)
    roots = handedTo(op);
  if (auto own = byOrigin.find(op); own != byOrigin.end())
    roots.add(Target{own->second, {}});
  if (writing ? effects.writesWorld : effects.readsWorld) {
    roots.add(Target{world, {}});
    // Only a declared function is sure not to be this module's own code.
    for (auto [id, object] : llvm::enumerate(objects))
      if (object.kind == ObjectKind::Global &&
          (!object.isDistinct || !behavior.symbol))
        roots.add(Target{static_cast<ObjectId>(id), {}});
  }
  SmallVector<ObjectId> touched = reachableFrom(roots);
  if (writing)
    llvm::erase_if(touched,
                   [&](ObjectId id) { return objects[id].isReadOnly; });
  return touched;
}

std::string PointsTo::name(ObjectId id) const {
  const MemoryObject &object = objects[id];
  if (object.kind == ObjectKind::World)
    return "world";
  if (object.kind == ObjectKind::Global)
    return "@" + SymbolTable::getSymbolName(object.origin).str();
  if (object.kind == ObjectKind::Argument)
    return "arg" + std::to_string(object.argument) +
           std::string(object.depth, '*');
  auto earlier = std::count_if(
      objects.begin(), objects.begin() + id,
      [&](const MemoryObject &other) { return other.kind == object.kind; });
  return (object.kind == ObjectKind::Stack ? "stack" : "heap") +
         std::to_string(earlier);
}
