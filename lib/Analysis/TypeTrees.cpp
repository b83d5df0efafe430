// Collects the facts. TypeQueries.cpp draws the conclusions.

#include "EnzymeMLIR/Analysis/TypeTrees.h"

#include "Distances.h"
#include "Untyped.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// A fact that has moved this often is in a cycle of copies, and is widened.
static constexpr unsigned maxShifts = 3;

/// An array inside an array of structs is declared element by element, up to
/// this size.
static constexpr int64_t maxDeclaredBytes = 1024;

/// A declared type of more fields than this says nothing. Accesses still do.
static constexpr int64_t maxDeclaredFields = 4096;

/// Takes the fields of `type` from `budget`; false if they do not fit.
static bool fieldsFit(Type type, int64_t &budget) {
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return fieldsFit(array.getElementType(), budget);
  auto record = dyn_cast<LLVM::LLVMStructType>(type);
  if (--budget < 0)
    return false;
  return !record || llvm::all_of(record.getBody(), [&](Type member) {
    return fieldsFit(member, budget);
  });
}

/// Whether `block` itself accesses memory at or near `pointer`.
static bool isFollowed(Value pointer, Block *block, const Program &program) {
  for (SmallVector<Value> pending{pointer}; !pending.empty();) {
    Value near = pending.pop_back_val();
    for (Operation *user : near.getUsers()) {
      if (user->getBlock() != block || program.behavior(user).address != near)
        continue;
      if (program.behavior(user).kind != Kind::Offset)
        return true;
      pending.push_back(user->getResult(0));
    }
  }
  return false;
}

/// Whether `op` moves the six bytes that an address needs, to put a tag beside
/// them or to drop one.
static bool packsAddress(Operation *op, const Behavior &behavior) {
  return llvm::any_of(behavior.pieces, [&](const Piece &piece) {
    return piece.size == 6 && piece.operand.getType().isInteger(64) &&
           op->getResult(0).getType().isInteger(64);
  });
}

TypeTrees::TypeTrees(Operation *, AnalysisManager &analyses)
    : program(analyses.getAnalysis<Program>()),
      pointsTo(analyses.getAnalysis<PointsTo>()), facts(pointsTo.objectCount()),
      links(pointsTo.objectCount()) {

  for (Flow flow : program.flows())
    linkValues(flow.from, 0, flow.to, 0, sizeOf(flow.to.getType()));
  for (const auto &[op, behavior] : program.ops())
    visit(op, behavior);
  // A distance needs a shadow, however firmly the source calls it an integer.
  Type pointer = LLVM::LLVMPointerType::get(program.request().getContext());
  for (Value distance : findDistances(program, pointsTo))
    if (distance.getType().isInteger(64) && !pointsTo.targets(distance).empty())
      add(nodeOf(distance), {pointer, {}, Fact::certain + 1});
  while (!pending.empty()) {
    propagate();
    for (const auto &[op, behavior] : program.ops())
      if (behavior.kind == Kind::IntegerMath) {
        followPointerMath(op);
        if (behavior.isBitwise)
          followBitwise(op);
      } else if (packsAddress(op, behavior)) {
        followPointerMath(op);
      }
  }
  findInertTypes();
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
/// would be a jumble, and nor do aliases, which any two pointers may be.
SmallVector<TypeTrees::Place> TypeTrees::placesOf(Value address,
                                                  bool withAliases) const {
  SmallVector<Place> places;
  if (!isa<BaseMemRefType>(address.getType()))
    for (Target target : pointsTo.targets(address))
      if (target.object != PointsTo::world &&
          (withAliases || !target.needsAlias))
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

void TypeTrees::link(Place a, Place b, int64_t size, bool isForFloats) {
  links[a.node].push_back({a.offsets, b, size, isForFloats});
  links[b.node].push_back({b.offsets, a, size, isForFloats});
}

/// False for a pointer that the program makes, is given or is sure to follow.
bool TypeTrees::mayDisguiseFloat(Value value) const {
  if (!holdsPointer(value.getType()) || isa<BaseMemRefType>(value.getType()))
    return false;
  Operation *op = value.getDefiningOp();
  if (op ? !llvm::is_contained(
               {Kind::Load, Kind::Move, Kind::Call, Kind::Control},
               program.behavior(op).kind)
         : value.getParentBlock()->getParentOp() == program.entry())
    return false;
  return !isFollowed(value, value.getParentBlock(), program);
}

void TypeTrees::linkValues(Value a, int64_t aOffset, Value b, int64_t bOffset,
                           int64_t size) {
  if (isConstant(a) || isConstant(b))
    return;
  bool isUntyped = hasUntypedPart(a.getType()) || hasUntypedPart(b.getType());
  if (isUntyped || (mayDisguiseFloat(a) && mayDisguiseFloat(b)))
    link({nodeOf(a), {aOffset, 0}}, {nodeOf(b), {bOffset, 0}}, size,
         !isUntyped);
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
  // An index carries nothing else from one memory to another.
  bool isUntypedValue = hasUntypedPart(value.getType()) &&
                        !isa_and_present<IndexType>(access.declaredType);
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
    if (mayDisguiseFloat(value))
      link({nodeOf(value), {}}, place, sizeOf(value.getType()),
           /*isForFloats=*/true);
    forEachScalar(value.getType(), [&](Member scalar) {
      Fact fact{scalar.type, place.offsets + Offsets{scalar.offset, 0}, rank};
      // Unaligned vector accesses are the rule even in aligned arrays.
      fact.isUnaligned = isa<FloatType>(value.getType()) &&
                         access.alignment.value_or(alignOf(scalar.type)) <
                             alignOf(scalar.type);
      if (!isUntyped(scalar.type) || access.isInteger)
        add(place.node, fact);
    });
  }
}

void TypeTrees::visitMove(Value result, const Behavior &move) {
  for (const Piece &piece : move.pieces) {
    linkValues(piece.operand, piece.from, result, piece.to, piece.size);
    // The address of a global is a constant, which is linked to nothing.
    if (isConstant(piece.operand) && result.getType().isInteger(64) &&
        isa<LLVM::LLVMPointerType>(piece.operand.getType()))
      add(nodeOf(result), {piece.operand.getType(), {}});
    // The rest of a memref's descriptor is sizes.
    if (isa<MemRefType>(piece.operand.getType()))
      markInteger(result, 0);
  }
}

/// Like a hint without an end, unless it is one float.
static SmallVector<Fact> factsOfArray(const FloatArray &array) {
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

/// A work array of doubles is also where programs keep their pointers.
static bool mayHidePointers(ArrayRef<Fact> stated, Value source,
                            const PointsTo &pointsTo) {
  auto holdsPointers = [&](Target target) {
    return !pointsTo.storedIn(target.object).empty();
  };
  return stated.size() == 1 && stated.front().type.isF64() &&
         !stated.front().offsets.isExact() &&
         llvm::all_of(pointsTo.targets(source), holdsPointers);
}

/// What the hints right before the bulk move `op` say of its bytes, unless they
/// leave some undecided.
static SmallVector<Fact> factsHintedFor(Operation *op, const Program &program) {
  const Behavior &behavior = program.behavior(op);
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
  auto isUndecided = [](const Run &run) { return run.isUndecided(); };
  if (!stated.empty() && Layout(stated, size).has(isUndecided))
    stated.clear();
  return stated;
}

/// Hints right before a move speak of that move, and so are firmer than all
/// that is known of memory which other moves share.
bool TypeTrees::takeHints(Operation *op, const Behavior &behavior) {
  SmallVector<Fact> stated = factsHintedFor(op, program);
  if (stated.empty())
    return false;
  if (behavior.source)
    state(behavior.source, stated);
  if (behavior.source && mayHidePointers(stated, behavior.source, pointsTo)) {
    stated.push_back(stated.front());
    stated.back().type = LLVM::LLVMPointerType::get(op->getContext());
  }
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

/// The float that the view `op` finds in a memref of integers, or null.
///
/// Note [Views of bytes]
/// The floats of such a view may lie anywhere in its buffer, where integers lie
/// at other times. So integers are not mirrored there, and single bytes are
/// taken for pieces of floats.
static Type viewedFloat(Operation *op, const Behavior &behavior) {
  if (!behavior.address || !isa<BaseMemRefType>(behavior.address.getType()) ||
      holdsFloat(getElementTypeOrSelf(behavior.address)))
    return {};
  Type found;
  getElementTypeOrSelf(op->getResult(0)).walk([&](FloatType type) {
    found = type;
  });
  return found;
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
      if (array.element)
        state(array.address, factsOfArray(array));
    return;
  case Kind::Allocate:
  case Kind::Global:
  case Kind::Offset:
    if (int64_t budget = maxDeclaredFields;
        behavior.declaredType && fieldsFit(behavior.declaredType, budget))
      for (Place place : placesOf(op->getResult(0)))
        declare(place, behavior.declaredType, unboundedSize);
    if (Type type =
            behavior.kind == Kind::Offset ? viewedFloat(op, behavior) : Type())
      for (Target target : pointsTo.targets(behavior.address))
        add(target.object,
            {type, {0, strideOf(type)}, Fact::rankOf(Offsets::any())});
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
  // Floats that seem to start anywhere would disguise every pointer. Other
  // types than double cannot be told from one as the program runs, so they
  // count only where a pointer is cast, and not where it merely shares memory
  // with them.
  auto isFirmSign = [&](const Fact &view, Node node) {
    return view.rank > Fact::rankOf(Offsets::any()) &&
           (view.type.isF64() || node >= pointsTo.objectCount());
  };
  while (!pending.empty()) {
    auto [node, fact] = pending.pop_back_val();
    for (const Link &link : links[node]) {
      if (link.isForFloats && (!isa<FloatType>(fact.type) || fact.isDeclared))
        continue;
      SmallVector<Fact> seen;
      viewThrough(fact, link.from, link.size, seen);
      int64_t shift = std::abs(link.to.offsets.base - link.from.base);
      for (const Fact &view : seen) {
        if (link.isForFloats && !isFirmSign(view, node))
          continue;
        Fact moved = moveTo(view, link.to.offsets);
        if (shift != 0 && link.size > sizeOf(fact.type) * 64 &&
            ++moved.shifts > maxShifts)
          moved = widen(moved, shift);
        add(link.to.node, moved);
      }
    }
  }
}
