#include "EnzymeMLIR/Analysis/TypeTrees.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// A fact that has moved this often is in a cycle of copies, and is widened.
static constexpr unsigned maxShifts = 3;

/// An array inside an array of structs is declared element by element, up to
/// this size.
static constexpr int64_t maxDeclaredBytes = 1024;
/// Whether this is an integer that can hold the bits of something else.
static bool isUntyped(Type type) {
  return type.isIndex() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() % 8 == 0);
}

static bool hasUntypedPart(Type type) {
  bool found = false;
  forEachScalar(type, [&](Member scalar) { found |= isUntyped(scalar.type); });
  return found;
}

/// Constants are shared by uses that have nothing else in common.
static bool isConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->getNumOperands() == 0 && op->getNumRegions() == 0 &&
         isPure(op);
}

TypeTrees::TypeTrees(Operation *, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()),
      pointsTo(analyses.getAnalysis<PointsTo>()), facts(pointsTo.objectCount()),
      links(pointsTo.objectCount()) {

  for (Flow flow : program.flows())
    linkValues(flow.from, 0, flow.to, 0, sizeOf(flow.to.getType()));
  for (const auto &[op, behavior] : program.ops())
    visit(op, behavior);
  while (!pending.empty()) {
    propagate();
    for (const auto &[op, behavior] : program.ops())
      if (behavior.kind == Kind::IntegerMath) {
        followPointerMath(op);
        if (behavior.isBitwise)
          followBitwise(op);
      }
  }
}

TypeTrees::Node TypeTrees::nodeOf(Value value) {
  auto [entry, isNew] = valueNodes.try_emplace(value, facts.size());
  Node node = entry->second;
  if (isNew) {
    facts.emplace_back();
    links.emplace_back();
    forEachScalar(value.getType(), [&](Member scalar) {
      if (!isUntyped(scalar.type))
        add(node, {scalar.type, {scalar.offset, 0}});
    });
  }
  return node;
}

/// Memrefs, which are typed, take no part. Nor does the world, whose facts
/// would be a jumble.
SmallVector<TypeTrees::Place> TypeTrees::placesOf(Value address) const {
  SmallVector<Place> places;
  if (!isa<BaseMemRefType>(address.getType()))
    for (Target target : pointsTo.targets(address))
      if (target.object != PointsTo::world)
        places.push_back({target.object, target.offsets});
  return places;
}

void TypeTrees::add(Node node, Fact fact) {
  if (sizeOf(fact.type) == 0 || llvm::any_of(facts[node], [&](const Fact &old) {
        return old.implies(fact);
      }))
    return;
  facts[node].push_back(fact);
  pending.emplace_back(node, fact);
}

void TypeTrees::link(Place a, Place b, int64_t size) {
  links[a.node].push_back({a.offsets, b, size});
  links[b.node].push_back({b.offsets, a, size});
}

void TypeTrees::linkValues(Value a, int64_t aOffset, Value b, int64_t bOffset,
                           int64_t size) {
  if (!isConstant(a) && !isConstant(b) &&
      (hasUntypedPart(a.getType()) || hasUntypedPart(b.getType())))
    link({nodeOf(a), {aOffset, 0}}, {nodeOf(b), {bOffset, 0}}, size);
}

void TypeTrees::declare(Place place, Type type, int64_t end) {
  auto declareMember = [&](int64_t index) {
    Member member = memberAt(type, index);
    declare({place.node, place.offsets + Offsets{member.offset, 0}},
            member.type, end);
  };
  int64_t count = memberCount(type);
  if (count == 0) {
    int64_t rank =
        end == unboundedSize ? Fact::rankOf(place.offsets) : Fact::certain;
    // A char array is how a program declares storage for anything.
    if (!type.isInteger(8))
      add(place.node,
          {type, place.offsets, rank, place.offsets.base, end, true});
    return;
  }
  Type element = memberAt(type, 0).type;
  Place elements{place.node, {place.offsets.base, strideOf(element)}};
  bool isStruct = isa<LLVM::LLVMStructType>(type);
  if (!isStruct && place.offsets.isExact())
    declare(elements, element, place.offsets.base + sizeOf(type));
  else if (!isStruct && place.offsets.stride == sizeOf(type))
    declare(elements, element, end);
  else if (isStruct || sizeOf(type) <= maxDeclaredBytes)
    llvm::for_each(llvm::seq(count), declareMember);
}

void TypeTrees::markInteger(Value value, int64_t rank) {
  if (!isConstant(value))
    forEachScalar(value.getType(), [&](Member scalar) {
      if (isUntyped(scalar.type))
        add(nodeOf(value), {scalar.type, {scalar.offset, 0}, rank});
    });
}

void TypeTrees::visitAccess(const Behavior &access) {
  Value value = access.value;
  bool isUntypedValue = hasUntypedPart(value.getType());
  if (access.isInteger)
    markInteger(value, 1);
  // Classes that share a virtual call seem to share their members too. A
  // declared member overrules them, unless it may be a pointer in disguise.
  if (access.declaredType && pointsTo.targets(value).empty())
    markInteger(value, Fact::certain + 1);
  for (Place place : placesOf(access.address)) {
    int64_t rank = Fact::rankOf(place.offsets);
    if (access.isInteger)
      markInteger(value, rank);
    if (isUntypedValue && !isConstant(value)) {
      link({nodeOf(value), {}}, place, sizeOf(value.getType()));
      continue;
    }
    forEachScalar(value.getType(), [&](Member scalar) {
      if (!isUntyped(scalar.type) || access.isInteger)
        add(place.node,
            {scalar.type, place.offsets + Offsets{scalar.offset, 0}, rank});
    });
  }
}

void TypeTrees::visitMove(Value result, const Behavior &move) {
  for (const Piece &piece : move.pieces) {
    linkValues(piece.operand, piece.from, result, piece.to, piece.size);
    // The rest of a memref's descriptor is sizes.
    if (isa<MemRefType>(piece.operand.getType()))
      markInteger(result, 0);
  }
}
/// What `hint` says, counted from its pointer.
static SmallVector<Fact> factsOf(TypeHintOp hint) {
  Type type = hint.getElement();
  auto stride = static_cast<int64_t>(hint.getStride().value_or(strideOf(type)));
  auto bytes = static_cast<int64_t>(std::min<uint64_t>(
      hint.getBytes().value_or(unboundedSize), unboundedSize));
  // Without an end, it may run on over the fields that follow an array.
  Fact fact{type, Offsets{} + Offsets{0, stride}};
  fact.rank = hint.getBytes() ? Fact::certain : Fact::rankOf(fact.offsets);
  SmallVector<Fact> seen;
  viewThrough(fact, {}, bytes, seen);
  Offsets offset =
      Offsets{} + Offsets{static_cast<int64_t>(hint.getOffset()), 0};
  for (Fact &stated : seen)
    stated = moveTo(stated, offset);
  return seen;
}

/// Like a hint without an end, unless it is one float.
static SmallVector<Fact> factsOf(const FloatArray &array) {
  Fact fact{array.element, {0, array.isScalar ? 0 : strideOf(array.element)}};
  fact.rank = Fact::rankOf(fact.offsets);
  SmallVector<Fact> seen;
  viewThrough(fact, {}, unboundedSize, seen);
  return seen;
}

void TypeTrees::state(Value address, ArrayRef<Fact> stated) {
  for (Place place : placesOf(address))
    for (const Fact &fact : stated)
      add(place.node, moveTo(fact, place.offsets));
}

static Value destinationOf(Operation *op, const Behavior &behavior) {
  return behavior.address ? behavior.address : op->getResult(0);
}

/// Hints right before a move speak of that move, and so are firmer than all
/// that is known of memory which other moves share.
bool TypeTrees::takeHints(Operation *op, const Behavior &behavior) {
  int64_t size = constantSize(behavior.size);
  SmallVector<Fact> stated;
  for (Operation *earlier = op->getPrevNode(); earlier;
       earlier = earlier->getPrevNode()) {
    auto hint = dyn_cast<TypeHintOp>(earlier);
    if (!hint && !program.behavior(earlier).isPure())
      break;
    if (hint && hint.getPointer() == behavior.address)
      for (const Fact &fact : factsOf(hint))
        viewThrough(fact, {}, size, stated);
  }
  if (stated.empty() || Layout(stated, size).has([](const Run &run) {
        return run.isUndecided();
      }))
    return false;
  if (behavior.source)
    state(behavior.source, stated);
  hinted[op] = std::move(stated);
  return true;
}

void TypeTrees::visitBulk(Operation *op, const Behavior &behavior) {
  if (takeHints(op, behavior) || !behavior.source)
    return;
  for (Place target : placesOf(destinationOf(op, behavior)))
    for (Place source : placesOf(behavior.source))
      link(target, source, constantSize(behavior.size));
}

void TypeTrees::visit(Operation *op, const Behavior &behavior) {
  switch (behavior.kind) {
  case Kind::Load:
  case Kind::Store:
    return visitAccess(behavior);
  case Kind::Copy:
  case Kind::Fill:
  case Kind::Reallocate:
    return visitBulk(op, behavior);
  case Kind::Move:
    return visitMove(op->getResult(0), behavior);
  case Kind::Arrays:
    for (const FloatArray &array : behavior.arrays)
      state(array.address, factsOf(array));
    return;
  case Kind::Allocate:
  case Kind::Global:
  case Kind::Offset:
    if (behavior.declaredType)
      for (Place place : placesOf(op->getResult(0)))
        declare(place, behavior.declaredType, unboundedSize);
    for (ScaledIndex term : behavior.terms)
      markInteger(term.index, 0);
    return;
  case Kind::Discrete:
  case Kind::IntegerMath:
    // Arithmetic is the weakest evidence: it works on anything's bits.
    for (Value operand : op->getOperands())
      markInteger(operand, 0);
    for (Value result : op->getResults())
      markInteger(result, 0);
    return;
  default:
    if (auto hint = dyn_cast<TypeHintOp>(op))
      state(hint.getPointer(), factsOf(hint));
  }
}

/// Arithmetic on a pointer gives a pointer, and the other way round if only
/// one operand can be it.
void TypeTrees::followPointerMath(Operation *op) {
  Value result = op->getResult(0);
  if (pointsTo.targets(result).empty() || !isUntyped(result.getType()))
    return;
  auto bases = llvm::filter_to_vector(op->getOperands(), [&](Value operand) {
    return !pointsTo.targets(operand).empty();
  });
  Fact pointer{LLVM::LLVMPointerType::get(op->getContext()), {}};
  auto isPointer = [&](Value value) { return carriesPointer(value); };
  if (llvm::any_of(bases, isPointer))
    add(nodeOf(result), pointer);
  else if (bases.size() == 1 && isPointer(result))
    add(nodeOf(bases.front()), pointer);
}

/// What becomes a float bit by bit was one before. Not so the other way round:
/// a hash of a float is an integer.
void TypeTrees::followBitwise(Operation *op) {
  auto found = valueNodes.find(op->getResult(0));
  if (found == valueNodes.end() ||
      llvm::any_of(runsOf(op->getResult(0)),
                   [](const Run &run) { return run.isWeak; }))
    return;
  for (const Fact &fact : SmallVector<Fact>(facts[found->second]))
    for (Value operand : op->getOperands())
      if (isa<FloatType>(fact.type) && !isConstant(operand))
        add(nodeOf(operand), fact);
}
static Fact widen(Fact fact, int64_t shift) {
  fact.offsets = fact.offsets + Offsets{0, shift};
  fact.rank = std::min(fact.rank, Fact::rankOf(fact.offsets));
  fact.begin = -unboundedSize;
  fact.end = unboundedSize;
  return fact;
}
void TypeTrees::propagate() {
  while (!pending.empty()) {
    auto [node, fact] = pending.pop_back_val();
    for (const Link &link : links[node]) {
      SmallVector<Fact> seen;
      viewThrough(fact, link.from, link.size, seen);
      int64_t shift = std::abs(link.to.offsets.base - link.from.base);
      for (const Fact &view : seen) {
        Fact moved = moveTo(view, link.to.offsets);
        if (shift != 0 && link.size > sizeOf(fact.type) * 64 &&
            ++moved.shifts > maxShifts)
          moved = widen(moved, shift);
        add(link.to.node, moved);
      }
    }
  }
}

SmallVector<Fact> TypeTrees::factsAt(ArrayRef<Value> addresses,
                                     int64_t size) const {
  SmallVector<Fact> seen;
  for (Value address : addresses)
    for (Place place : placesOf(address))
      for (const Fact &fact : facts[place.node])
        viewThrough(fact, place.offsets, size, seen);

  return seen;
}

Layout TypeTrees::layoutOf(Operation *op) const {
  const Behavior &behavior = program.behavior(op);
  int64_t size = constantSize(behavior.size);
  if (auto found = hinted.find(op); found != hinted.end())
    return {found->second, size};
  SmallVector<Value> addresses{destinationOf(op, behavior)};
  if (behavior.source)
    addresses.push_back(behavior.source);
  return {factsAt(addresses, size), size};
}

/// The runs of a value of `type`, where `facts` speak for its integers.
static SmallVector<Run> runsOfType(Type type, ArrayRef<Fact> facts) {
  SmallVector<Run> runs;
  auto settleAt = [&](int64_t offset, int64_t size) {
    SmallVector<Fact> seen;
    for (const Fact &fact : facts)
      viewThrough(fact, {offset, 0}, size, seen);
    for (Run run : settle(seen, size)) {
      run.offset += offset;
      // Unlike a copy of bytes, a value that is taken for a pointer must be
      // one.
      if (run.kind == Run::Kind::Pointer && run.isWeak)
        run = {Run::Kind::Integer, run.offset, run.size, Type()};
      if (!run.isFloat())
        run.type = IntegerType::get(type.getContext(), run.size * 8);
      runs.push_back(run);
    }
  };
  // A float may span several lanes of an integer vector.
  if (isa<VectorType>(type) && hasUntypedPart(type)) {
    settleAt(0, sizeOf(type));
    return runs;
  }
  forEachScalar(type, [&](Member scalar) {
    int64_t size = sizeOf(scalar.type);
    if (isUntyped(scalar.type))
      return settleAt(scalar.offset, size);
    Run::Kind kind = isa<FloatType>(scalar.type) ? Run::Kind::Float
                     : holdsFloat(scalar.type)   ? Run::Kind::Conflict
                     : holdsPointer(scalar.type) ? Run::Kind::Pointer
                                                 : Run::Kind::Integer;
    runs.push_back({kind, scalar.offset, size, scalar.type});
  });
  return runs;
}

SmallVector<Run> TypeTrees::runsOf(Value value) const {
  auto found = valueNodes.find(value);
  return runsOfType(value.getType(), found == valueNodes.end()
                                         ? ArrayRef<Fact>()
                                         : facts[found->second]);
}

SmallVector<Run> TypeTrees::runsOfAccess(const Behavior &access) const {
  Type type = access.value.getType();
  if (!isConstant(access.value) || !hasUntypedPart(type))
    return runsOf(access.value);
  SmallVector<Fact> seen = factsAt(access.address, sizeOf(type));
  if (access.isInteger)
    for (Place place : placesOf(access.address))
      seen.push_back({type, {}, Fact::rankOf(place.offsets)});
  return runsOfType(type, seen);
}

bool TypeTrees::carriesPointer(Value value) const {
  return holdsPointer(value.getType()) ||
         (valueNodes.contains(value) &&
          llvm::any_of(runsOf(value), [](const Run &run) {
            return run.kind == Run::Kind::Pointer || run.mayBePointer;
          }));
}

bool TypeTrees::mayHold(const Behavior &store,
                        function_ref<bool(Type)> test) const {
  int64_t size = sizeOf(store.value.getType());
  // Only a local array of floats may be a pool whose bytes change their type.
  auto isStray = [&](const Fact &fact, Place place) {
    bool isArgument =
        pointsTo.object(place.node).kind == MemoryObject::Kind::Argument;
    bool isField = fact.offsets.stride != strideOf(fact.type);
    if (store.isInteger && size == 1 && !place.offsets.isExact())
      return true;
    return (isArgument || (store.isInteger && isField)) &&
           fact.rank < Fact::rankOf(place.offsets);
  };
  for (Place place : placesOf(store.address))
    for (const Fact &fact : facts[place.node])
      if (test(fact.type) && !fact.isDeclared && !isStray(fact, place) &&
          place.offsets.overlaps(size, fact.offsets, sizeOf(fact.type)))
        return true;
  return false;
}

bool TypeTrees::splitsFloat(const Behavior &access) const {
  int64_t size = sizeOf(access.value.getType());
  // Text, and a member that is declared an integer, are never part of a float.
  if (!isUntyped(access.value.getType()) || access.declaredType ||
      (access.isInteger && size == 1))
    return false;
  for (Place place : placesOf(access.address)) {
    for (const Fact &fact : facts[place.node]) {
      int64_t into = place.offsets.base - fact.offsets.base;
      if (!isa<FloatType>(fact.type) || fact.isDeclared ||
          sizeOf(fact.type) <= size)
        continue;
      bool startsInside = into >= 0 && into < sizeOf(fact.type);
      // Either a loop that moves memory in small steps, or a float's high
      // word. A narrow member at the start of a union is neither.
      if (place.offsets.stride == size
              ? startsInside || (size == 1 && place.offsets.base == 0)
              : startsInside && into != 0 && fact.offsets.isExact() &&
                    place.offsets.isExact())
        return true;
    }
  }
  return false;
}
