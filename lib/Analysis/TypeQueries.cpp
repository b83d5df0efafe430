// Draws conclusions from the facts that TypeTrees has collected.

#include "EnzymeMLIR/Analysis/TypeTrees.h"

#include "../Rules/MPI/MPI.h"
#include "EnzymeMLIR/Analysis/AcrossCalls.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "Untyped.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

static bool holdsSingles(Type type) {
  bool found = false;
  forEachScalar(getElementTypeOrSelf(type),
                [&](Member scalar) { found |= scalar.type.isF32(); });
  return found;
}

/// Whether `bits` may be computed, or be cut out of another float. `isLow` says
/// that only their first bytes are taken.
static bool isConverted(Value bits, const Program &program, unsigned depth,
                        bool isLow) {
  if (isa<FloatType>(bits.getType()) || depth == 0)
    return !bits.getType().isF32();
  return anyOrigin(bits, program, [&](Value origin) {
    Operation *op = origin.getDefiningOp();
    if (!op)
      return false;
    auto converts = [&](const Piece &piece) {
      // This is how a union is passed, whose callee may read a narrow member.
      if (isLow && origin != bits && piece.operand.getType().isF64())
        return false;
      return isConverted(piece.operand, program, depth - 1,
                         isLow && piece.from == 0);
    };
    return program.behavior(op).kind == Kind::IntegerMath ||
           llvm::any_of(program.behavior(op).pieces, converts);
  });
}

/// Whether `op` may yield an f32 derivative although it gets none.
static bool makesSingles(Operation *op, const Program &program) {
  const Behavior &behavior = program.behavior(op);
  // A rule may convert anything, and a memref's type is among no facts.
  if (behavior.treatment == Behavior::Treatment::UseRule ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return true;
  if (mpi::communicates(op, behavior))
    return llvm::any_of(behavior.arrays, [](const FloatArray &array) {
      return array.isWritten && (!array.element || array.element.isF32());
    });
  if (llvm::none_of(op->getResultTypes(), holdsSingles))
    return false;
  // SIMD code shuffles doubles as if they were floats.
  Type result = op->getResultTypes().front();
  if (behavior.kind == Kind::Unknown ||
      (isa<VectorType>(result) && sizeOf(result) >= 16))
    return true;
  if (behavior.kind == Kind::Compute)
    return llvm::any_of(op->getOperandTypes(), [](Type type) {
      return holdsFloat(type) && !holdsSingles(type);
    });
  constexpr unsigned maxMoves = 6;
  return llvm::any_of(behavior.pieces, [&](const Piece &piece) {
    return isConverted(piece.operand, program, maxMoves, piece.from == 0);
  });
}

bool TypeTrees::mayGetSingles() const {
  DiffOp request = program.request();
  auto isSingle = [](const Fact &fact) { return holdsSingles(fact.type); };
  for (BlockArgument argument : program.entry().getArguments())
    if (request.getActivityOfArg(argument.getArgNumber()) != Activity::Const &&
        (holdsSingles(argument.getType()) ||
         llvm::any_of(factsOfValue(argument), isSingle)))
      return true;
  return llvm::any_of(llvm::seq(pointsTo.objectCount()), [&](ObjectId id) {
    const MemoryObject &object = pointsTo.object(id);
    if (object.kind == ObjectKind::Global)
      return object.origin->hasAttr(shadowGlobalAttrName);
    return object.kind == ObjectKind::Argument &&
           isDuplicated(request.getActivityOfArg(object.argument)) &&
           llvm::any_of(facts[id], isSingle);
  });
}

void TypeTrees::findInertTypes() {
  areSinglesInert =
      !mayGetSingles() && llvm::none_of(program.ops(), [&](const auto &entry) {
        return makesSingles(entry.first, program);
      });
}

ArrayRef<Fact> TypeTrees::factsOfValue(Value value) const {
  auto found = valueNodes.find(value);
  return found == valueNodes.end() ? ArrayRef<Fact>() : facts[found->second];
}

/// Where facts contradict each other, their offsets are of no use. But if only
/// one aligned float type among them can be active, every word may be taken for
/// it: the derivative of anything else is zero. See Note [Tagged unions].
std::optional<Run> TypeTrees::commonWord(ArrayRef<Fact> seen) const {
  Type word;
  bool mayBePointer = false;
  for (const Fact &fact : seen) {
    mayBePointer |= holdsPointer(fact.type);
    if (!isa<FloatType>(fact.type) || isInert(fact.type))
      continue;
    if (fact.isUnaligned || (word && word != fact.type))
      return std::nullopt;
    word = fact.type;
  }
  if (!word)
    word = Float64Type::get(program.request().getContext());
  if (mayBePointer && !word.isF64())
    return std::nullopt;
  return Run{Run::Kind::Float, 0, strideOf(word), word, false, mayBePointer};
}

/// What aliases say counts only where nothing else is known.
SmallVector<Fact> TypeTrees::factsAt(ArrayRef<Value> addresses,
                                     int64_t size) const {
  SmallVector<Fact> seen;
  auto collect = [&](bool withAliases) {
    for (Value address : addresses)
      for (Place place : placesOf(address, withAliases))
        for (const Fact &fact : facts[place.node])
          viewThrough(fact, place.offsets, size, seen);
  };
  collect(/*withAliases=*/false);
  if (seen.empty())
    collect(/*withAliases=*/true);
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
  SmallVector<Fact> seen = factsAt(addresses, size);
  Layout layout(seen, size);
  std::optional<Run> word =
      layout.has(isConflict) ? commonWord(seen) : std::nullopt;
  return word ? Layout(*word) : layout;
}

/// The runs of `size` untyped bytes at `offset` in a value.
SmallVector<Run> TypeTrees::settleBits(ArrayRef<Fact> all, int64_t offset,
                                       int64_t size) const {
  SmallVector<Fact> seen;
  for (const Fact &fact : all)
    viewThrough(fact, {offset, 0}, size, seen);
  SmallVector<Run> runs = settle(seen, size);
  std::optional<Run> word =
      llvm::any_of(runs, isConflict) ? commonWord(seen) : std::nullopt;
  if (word) {
    runs.clear();
    for (; word->offset + word->size <= size; word->offset += word->size)
      runs.push_back(*word);
    if (word->offset < size)
      runs.push_back(
          {Run::Kind::Integer, word->offset, size - word->offset, Type()});
  }
  for (Run &run : runs) {
    run.offset += offset;
    // Unlike a copy of bytes, a value that is taken for a pointer must be one.
    if (run.kind == Run::Kind::Pointer && run.isWeak)
      run = {Run::Kind::Integer, run.offset, run.size, Type()};
    if (!run.isFloat())
      run.type = IntegerType::get(program.request().getContext(), run.size * 8);
  }
  return runs;
}

/// A union of a pointer and a float may travel as the pointer.
Run TypeTrees::runOfPointer(Member pointer, ArrayRef<Fact> known) const {
  Run run{Run::Kind::Pointer, pointer.offset, sizeOf(pointer.type),
          pointer.type};
  for (const Fact &fact : known) {
    if (!isa<FloatType>(fact.type) || fact.isDeclared || isInert(fact.type) ||
        !fact.offsets.overlaps(sizeOf(fact.type), {run.offset, 0}, run.size))
      continue;
    if (!fact.type.isF64())
      return {Run::Kind::Conflict, run.offset, run.size, pointer.type};
    run = {Run::Kind::Float, run.offset, run.size, fact.type, false, true};
  }
  return run;
}

/// The runs of a value of `type`, where `known` speaks for its integers.
SmallVector<Run> TypeTrees::runsOfType(Type type, ArrayRef<Fact> known) const {
  // A float may span several lanes of an integer vector.
  if (isa<VectorType>(type) && hasUntypedPart(type))
    return settleBits(known, 0, sizeOf(type));
  SmallVector<Run> runs;
  forEachScalar(type, [&](Member scalar) {
    int64_t size = sizeOf(scalar.type);
    if (isUntyped(scalar.type))
      return runs.append(settleBits(known, scalar.offset, size));
    if (isa<LLVM::LLVMPointerType>(scalar.type) && !isa<VectorType>(type))
      return runs.push_back(runOfPointer(scalar, known));
    Run::Kind kind = isa<FloatType>(scalar.type) ? Run::Kind::Float
                     : holdsFloat(scalar.type)   ? Run::Kind::Conflict
                     : holdsPointer(scalar.type) ? Run::Kind::Pointer
                                                 : Run::Kind::Integer;
    runs.push_back({kind, scalar.offset, size, scalar.type});
  });
  return runs;
}

SmallVector<Run> TypeTrees::runsOf(Value value) const {
  return runsOfType(value.getType(), factsOfValue(value));
}

SmallVector<Run> TypeTrees::runsOfAccess(const Behavior &access) const {
  Type type = access.value.getType();
  if (!isConstant(access.value) || !hasUntypedPart(type))
    return runsOf(access.value);
  SmallVector<Fact> seen = factsAt(access.address, sizeOf(type));
  if (access.isInteger)
    for (Place place : placesOf(access.address))
      seen.push_back({type,
                      {},
                      access.declaredType ? Fact::certain + 1
                                          : Fact::rankOf(place.offsets)});
  return runsOfType(type, seen);
}

bool TypeTrees::carriesPointer(Value value) const {
  return holdsPointer(value.getType()) ||
         (valueNodes.contains(value) &&
          llvm::any_of(runsOf(value), [](const Run &run) {
            return run.kind == Run::Kind::Pointer || run.mayBePointer;
          }));
}

bool TypeTrees::disguisesFloat(Value value) const {
  return valueNodes.contains(value) && mayDisguiseFloat(value) &&
         llvm::any_of(runsOf(value), [](const Run &run) {
           return run.mayBePointer || isConflict(run);
         });
}

bool TypeTrees::holdsFloats(ObjectId id) const {
  return llvm::any_of(
      facts[id], [](const Fact &fact) { return isa<FloatType>(fact.type); });
}

bool TypeTrees::mayHold(const Behavior &store,
                        function_ref<bool(Type)> test) const {
  // See Note [Views of bytes].
  if (isa<BaseMemRefType>(store.address.getType()) &&
      !isa<BaseMemRefType>(store.value.getType()))
    return llvm::any_of(pointsTo.targets(store.address), [&](Target target) {
      return llvm::any_of(facts[target.object],
                          [&](const Fact &fact) { return test(fact.type); });
    });
  int64_t size = sizeOf(store.value.getType());
  // A caller wants the count behind an array mirrored, and the fields of a node
  // that it is handed. Elsewhere nothing is lost by taking them for floats.
  auto isStray = [&](const Fact &fact, Place place) {
    ObjectKind kind = pointsTo.object(place.node).kind;
    bool isGuess = store.isInteger && fact.rank <= Fact::rankOf(Offsets::any());
    return (kind == ObjectKind::Argument ||
            (kind == ObjectKind::Heap && isGuess)) &&
           fact.rank < Fact::rankOf(place.offsets);
  };
  for (Place place : placesOf(store.address))
    for (const Fact &fact : facts[place.node])
      if (test(fact.type) && !fact.isDeclared && !isStray(fact, place) &&
          place.offsets.overlaps(size, fact.offsets, sizeOf(fact.type)))
        return true;
  return false;
}

bool TypeTrees::hidesFloats(Operation *op) const {
  auto found = hinted.find(op);
  if (found == hinted.end())
    return false;
  const Behavior &behavior = program.behavior(op);
  auto isHidden = [&](const Fact &fact) {
    return isa<FloatType>(fact.type) && !fact.isDeclared &&
           llvm::any_of(found->second, [&](const Fact &stated) {
             return !isa<FloatType>(stated.type) &&
                    stated.offsets.overlaps(sizeOf(stated.type), fact.offsets,
                                            sizeOf(fact.type));
           });
  };
  return llvm::any_of(factsAt(behavior.address, constantSize(behavior.size)),
                      isHidden);
}

bool TypeTrees::holdsWhole(const Piece &piece, const Run &run) const {
  int64_t at = run.offset - piece.to;
  return at >= 0 && at + run.size <= piece.size &&
         llvm::any_of(runsOf(piece.operand), [&](const Run &source) {
           return source.isFloat() && source.type == run.type &&
                  source.offset - piece.from == at;
         });
}

/// Whether `test` holds for a Store of what a Load has read, or the reverse.
static bool anyOtherHalf(const Behavior &access, const Program &program,
                         function_ref<bool(const Behavior &)> test) {
  auto passes = [&](Operation *op, Kind kind) {
    return op && program.behavior(op).kind == kind &&
           test(program.behavior(op));
  };
  if (access.kind == Kind::Store)
    return anyOrigin(access.value, program, [&](Value origin) {
      return passes(origin.getDefiningOp(), Kind::Load);
    });
  return anyUser(access.value, program,
                 [&](Operation *user) { return passes(user, Kind::Store); });
}

bool TypeTrees::isPieceOfFloat(const Behavior &access) const {
  int64_t size = sizeOf(access.value.getType());
  // Text, and a member that is declared an integer, are never part of a float.
  if (access.declaredType || (access.isInteger && size == 1))
    return false;
  bool mayMove =
      !access.isInteger ||
      anyOtherHalf(access, program, [](const Behavior &) { return true; });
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
              ? mayMove &&
                    (startsInside || (size == 1 && place.offsets.base == 0))
              : startsInside && into != 0 &&
                    fact.offsets.stride == place.offsets.stride &&
                    (fact.offsets.isExact() ||
                     fact.offsets.stride == sizeOf(fact.type)))
        return true;
    }
  }
  return false;
}

bool TypeTrees::splitsFloat(const Behavior &access) const {
  if (isa<BaseMemRefType>(access.address.getType()) &&
      getElementTypeOrSelf(access.value).isInteger(8))
    return mayHold(access, holdsFloat);
  if (!isUntyped(access.value.getType()))
    return false;
  // Only one side of a move may be known to hold floats.
  auto isPiece = [&](const Behavior &half) { return isPieceOfFloat(half); };
  return isPiece(access) || anyOtherHalf(access, program, isPiece);
}
