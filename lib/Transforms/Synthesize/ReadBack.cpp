// Activity knows neither fields nor order, and ends at constant memory. A
// warning that is to be heeded needs all three, so this pairs each write of
// constant memory with the reads that can see it. It does the same for two
// names of one object, if the request says that they are.

#include "ReadBack.h"

#include "AliasAttr.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// After this much work, any read is taken to see any write to its object.
static constexpr int64_t maxSteps = 2'000'000;

namespace {
/// What one op reads or writes in one object.
struct Access {
  Operation *op;
  Value address;
  Target target;
  int64_t size;
};

/// Values that point into one object, with their offsets from some start.
using Pointers = llvm::MapVector<Value, Offsets>;

/// The accesses through one name of an object.
struct Name {
  KnownAlias alias;
  /// The global that it starts from, if any.
  Operation *global = nullptr;
  SmallVector<Access> reads, writes;
};

/// The ops that may run after a given one.
class LaterOps {
public:
  LaterOps(const Program &program, Operation *first);

  bool contains(Operation *op) const { return later.contains(op); }
  size_t size() const { return later.size(); }

private:
  void add(Operation *root);

  const Program &program;
  DenseSet<Operation *> later;
};

class ReadBack {
public:
  explicit ReadBack(const Derivation &derivation);
  void run();

private:
  bool isConstant(ObjectId id) const;
  void addAccesses(Operation *op, const Behavior &behavior);
  bool storesActiveData(Operation *write) const;
  bool matters(Operation *read) const;
  void markSources(Operation *write);
  int64_t lowestOffset(const Access &access) const;
  bool overlap(const Access &a, const Access &b) const;
  bool staysAhead(const Access &read, const Access &write,
                  const LaterOps &later) const;
  Operation *findReader(const Access &write);
  void warn(Operation *write, const MemoryObject &object,
            Operation *read) const;
  void warnOfFrozen(Operation *freeze) const;
  void warnOfConstants();

  void spread(Pointers &pointers) const;
  Pointers loadedFrom(const Pointers &holders, int64_t offset) const;
  Name resolve(const KnownAlias &alias) const;
  bool isDuplicated(const Name &name) const;
  bool sharesShadow(const Name &a, const Name &b) const;
  bool readsAhead(const Access &read, const Access &write,
                  const LaterOps &later) const;
  Operation *findReader(const Access &write, const Name &reader, int64_t shift);
  std::string describe(const Name &name) const;
  void warnOfPair(const Name &writer, const Name &reader);
  void warnOfAliases();

  const Program &program;
  const PointsTo &pointsTo;
  const ActivityAnalysis &activity;
  SmallVector<Access> constantWrites;
  DenseMap<ObjectId, SmallVector<Access>> constantReads;
  DenseMap<ObjectId, SmallVector<Operation *>> otherWrites;
  DenseMap<Operation *, SmallVector<ObjectId>> objectsRead;
  DenseMap<Value, SmallVector<Value, 1>> flowsInto;
  /// An output depends on these through constant memory.
  DenseSet<Operation *> sources;
  DenseSet<Value> sourceValues;
  DenseSet<Operation *> warned;
  int64_t steps = 0;
};
} // namespace

LaterOps::LaterOps(const Program &program, Operation *first)
    : program(program) {
  llvm::SetVector<Operation *> around;
  around.insert(first);
  for (size_t next = 0; next < around.size(); ++next) {
    Operation *op = around[next], *parent = op->getParentOp();
    for (Operation *after = op; (after = after->getNextNode());)
      add(after);
    if (isa<LoopLikeOpInterface>(parent))
      for (Region &region : parent->getRegions())
        for (Operation &inner : region.getOps())
          add(&inner);
    if (isa<FunctionOpInterface>(parent))
      around.insert_range(program.callsOf(parent));
    else
      around.insert(parent);
  }
}

void LaterOps::add(Operation *root) {
  SmallVector<Operation *> pending{root};
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (!later.insert(op).second)
      continue;
    for (Region &region : op->getRegions())
      llvm::append_range(pending, llvm::make_pointer_range(region.getOps()));
    const auto *known = program.ops().find(op);
    if (known != program.ops().end() && known->second.kind == Kind::Call)
      pending.push_back(known->second.symbol);
  }
}

static bool isFreeze(const Program &program, Operation *op) {
  Operation *callee = op ? program.behavior(op).symbol : nullptr;
  return callee && callee->hasAttr(freezeAttrName);
}

ReadBack::ReadBack(const Derivation &derivation)
    : program(derivation.program), pointsTo(derivation.pointsTo),
      activity(derivation.activity) {
  for (const auto &[op, behavior] : program.ops())
    addAccesses(op, behavior);
}

bool ReadBack::isConstant(ObjectId id) const {
  return !activity.canHaveShadow(id) && !pointsTo.object(id).isReadOnly;
}

/// Calls `add(address, size, isWrite)` for each access of an op.
static void forEachAccess(const Behavior &behavior,
                          function_ref<void(Value, int64_t, bool)> add) {
  if (behavior.kind == Kind::Load || behavior.kind == Kind::Store)
    add(behavior.address,
        behavior.indices.empty() ? sizeOf(behavior.value.getType())
                                 : unboundedSize,
        behavior.kind == Kind::Store);
  if (behavior.kind == Kind::Copy) {
    add(behavior.source, constantSize(behavior.size), /*isWrite=*/false);
    add(behavior.address, constantSize(behavior.size), /*isWrite=*/true);
  }
  for (const FloatArray &array : behavior.arrays) {
    int64_t size = array.isScalar ? sizeOf(array.element) : unboundedSize;
    add(array.address, size, /*isWrite=*/false);
    if (array.isWritten && !array.isIndependent)
      add(array.address, size, /*isWrite=*/true);
  }
}

void ReadBack::addAccesses(Operation *op, const Behavior &behavior) {
  forEachAccess(behavior, [&](Value address, int64_t size, bool isWrite) {
    for (Target target : pointsTo.targets(address)) {
      Access access{op, address, target, size};
      if (!isConstant(target.object) && isWrite)
        otherWrites[target.object].push_back(op);
      else if (!isConstant(target.object))
        objectsRead[op].push_back(target.object);
      else
        (isWrite ? constantWrites : constantReads[target.object])
            .push_back(access);
    }
  });
}

bool ReadBack::storesActiveData(Operation *write) const {
  const Behavior &behavior = program.behavior(write);
  if (behavior.kind != Kind::Store)
    return activity.isVaried(write);
  Value value = behavior.value;
  if (isFreeze(program, value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return activity.needsShadow(value) ||
         (activity.isVaried(value) &&
          (holdsFloat(value.getType()) || !behavior.isInteger));
}

/// Whether a derivative would depend on what `read` gets, had that one.
bool ReadBack::matters(Operation *read) const {
  const Behavior &behavior = program.behavior(read);
  auto isUseful = [&](Value value) { return activity.isUseful(value); };
  auto writesUseful = [&](Value address) {
    return llvm::any_of(pointsTo.targets(address), [&](Target target) {
      return !isConstant(target.object) && activity.isUseful(target.object);
    });
  };
  if (sources.contains(read) || llvm::any_of(read->getResults(), isUseful))
    return true;
  if (behavior.kind == Kind::Load)
    return activity.needsShadow(behavior.value);
  if (behavior.kind == Kind::Copy)
    return writesUseful(behavior.address);
  return llvm::any_of(behavior.arrays, [&](const FloatArray &array) {
    return array.isWritten && writesUseful(array.address);
  });
}

/// Adds all that `write` gets its floats from to `sources`.
void ReadBack::markSources(Operation *write) {
  SmallVector<Operation *> ops{write};
  SmallVector<Value> values;
  while (!ops.empty() || !values.empty()) {
    if (!values.empty()) {
      Value value = values.pop_back_val();
      if (!sourceValues.insert(value).second)
        continue;
      llvm::append_range(values, flowsInto.lookup(value));
      if (Operation *op = value.getDefiningOp())
        ops.push_back(op);
      continue;
    }
    Operation *op = ops.pop_back_val();
    Kind kind = program.behavior(op).kind;
    if (!sources.insert(op).second)
      continue;
    if (kind == Kind::Store)
      values.push_back(program.behavior(op).value);
    else if (kind == Kind::Compute || kind == Kind::Move ||
             isFreeze(program, op))
      llvm::append_range(values, op->getOperands());
    for (ObjectId id : objectsRead.lookup(op))
      llvm::append_range(ops, std::exchange(otherWrites[id], {}));
  }
}

/// Where the array starts that `access` indexes. An index has no bounds in the
/// IR, but is seldom negative.
int64_t ReadBack::lowestOffset(const Access &access) const {
  int64_t offset = 0;
  for (Value address = access.address;;) {
    for (Target target : pointsTo.targets(address))
      if (target.object == access.target.object && target.offsets.isExact())
        return target.offsets.base + offset;
    Operation *op = address.getDefiningOp();
    if (!op || program.behavior(op).kind != Kind::Offset)
      return -unboundedSize;
    const Behavior &step = program.behavior(op);
    if (!step.isExact || llvm::any_of(step.terms, [](ScaledIndex term) {
          return term.scale < 0;
        }))
      return -unboundedSize;
    offset += step.offset;
    address = step.address;
  }
}

/// None for an access of several elements, which only starts at its indices.
static ArrayRef<Value> elementIndices(const Behavior &access) {
  if (!access.isExact || access.kind == Kind::Arrays)
    return {};
  return access.indices;
}

bool ReadBack::overlap(const Access &a, const Access &b) const {
  for (auto [i, j] : llvm::zip(elementIndices(program.behavior(a.op)),
                               elementIndices(program.behavior(b.op))))
    if (a.address == b.address && getConstantIntValue(i) &&
        getConstantIntValue(j) &&
        getConstantIntValue(i) != getConstantIntValue(j))
      return false;
  auto endsBefore = [&](const Access &field, const Access &array) {
    return field.target.offsets.isExact() &&
           field.target.offsets.base + field.size <= lowestOffset(array);
  };
  return a.target.offsets.overlaps(a.size, b.target.offsets, b.size) &&
         !endsBefore(a, b) && !endsBefore(b, a);
}

/// Whether a loop that runs once reads each element only before it writes it.
bool ReadBack::staysAhead(const Access &read, const Access &write,
                          const LaterOps &later) const {
  auto loop = dyn_cast<LoopLikeOpInterface>(read.op->getParentOp());
  const Behavior &load = program.behavior(read.op);
  if (!loop || later.contains(loop) || read.address != write.address ||
      load.kind != Kind::Load || read.op->getBlock() != write.op->getBlock() ||
      !read.op->isBeforeInBlock(write.op) ||
      program.behavior(write.op).kind != Kind::Store ||
      load.indices != program.behavior(write.op).indices)
    return false;
  Value base = read.address;
  SmallVector<Value, 0> indices = load.indices;
  if (Operation *op = base.getDefiningOp();
      op && program.behavior(op).kind == Kind::Offset &&
      program.behavior(op).terms.size() == 1) {
    base = program.behavior(op).address;
    indices.push_back(program.behavior(op).terms.front().index);
  }
  std::optional<Value> counter = loop.getSingleInductionVar();
  return counter && loop.isDefinedOutsideOfLoop(base) &&
         llvm::is_contained(indices, *counter);
}

/// A read that may see `write`, and that matters; or null.
Operation *ReadBack::findReader(const Access &write) {
  std::optional<LaterOps> later;
  for (const Access &read : constantReads[write.target.object]) {
    if (!matters(read.op))
      continue;
    if (++steps > maxSteps)
      return read.op;
    if (!overlap(write, read))
      continue;
    if (!later)
      steps += static_cast<int64_t>(later.emplace(program, write.op).size());
    if (later->contains(read.op) && !staysAhead(read, write, *later))
      return read.op;
  }
  return nullptr;
}

/// `read` is null if the optimizer has removed it.
void ReadBack::warn(Operation *write, const MemoryObject &object,
                    Operation *read) const {
  InFlightDiagnostic warning = program.warning(write);
  bool isSource = isFromSource(write), isGlobal = object.origin != nullptr;
  warning << "active data is stored in the ";
  if (isGlobal)
    warning << "inactive global '"
            << SymbolTable::getSymbolName(object.origin).getValue() << "'";
  else
    warning << "constant " << nameArgument(program.entry(), object.argument);
  warning << " and may be read back without its derivative; if it is scratch "
             "space, ";
  if (isGlobal)
    warning << "remove its mark";
  else if (!isSource)
    warning << "make that argument 'dup' and pass a zeroed shadow";
  else if (isHeaderThunk(program.entry().getName()))
    warning << "pass it as enzyme::Duplicated, with a zeroed shadow, or use a "
               "local variable";
  else
    warning << "pass it as 'enzyme_dup, pointer, shadow', with a zeroed shadow";
  if (isSource && read)
    warning.attachNote(read->getLoc()) << "it is read back here";
}

/// The optimizer hands a value from a store straight to the loads after it.
void ReadBack::warnOfFrozen(Operation *freeze) const {
  if (!activity.isVaried(freeze->getOperand(0)) ||
      !activity.isUseful(freeze->getResult(0)))
    return;
  for (Operation *user : freeze->getUsers())
    if (program.behavior(user).kind == Kind::Store)
      for (Target target : pointsTo.targets(program.behavior(user).address))
        if (isConstant(target.object))
          return warn(user, pointsTo.object(target.object), nullptr);
}

void ReadBack::warnOfConstants() {
  if (llvm::none_of(constantWrites, [&](const Access &write) {
        return storesActiveData(write.op);
      }))
    return;
  for (Flow flow : program.flows())
    flowsInto[flow.to].push_back(flow.from);
  // Data may pass through constant memory more than once, so a write that is
  // read back makes the reads that feed it matter.
  SmallVector<Access> open(llvm::reverse(constantWrites));
  SmallVector<std::pair<Access, Operation *>> found;
  for (size_t before = 0; before != open.size() && steps <= maxSteps;) {
    before = open.size();
    llvm::erase_if(open, [&](const Access &write) {
      Operation *read = findReader(write);
      if (!read)
        return false;
      markSources(write.op);
      if (storesActiveData(write.op) && warned.insert(write.op).second)
        found.emplace_back(write, read);
      return true;
    });
  }
  for (const auto &[write, read] : llvm::reverse(found))
    warn(write.op, pointsTo.object(write.target.object), read);
}

/// Adds the values that are computed from `pointers`, or that they flow into.
void ReadBack::spread(Pointers &pointers) const {
  bool changed = !pointers.empty();
  auto add = [&](Value from, Value to, Offsets shift) {
    if (!pointers.contains(from))
      return;
    Offsets offsets = pointers[from] + shift;
    auto [entry, isNew] = pointers.insert({to, offsets});
    changed |= entry->second.join(offsets) || isNew;
  };
  while (std::exchange(changed, false)) {
    for (const auto &[op, behavior] : program.ops()) {
      for (const Piece &piece : behavior.pieces)
        add(piece.operand, op->getResult(0), {});
      if (behavior.kind != Kind::Offset)
        continue;
      Offsets shift{behavior.offset, behavior.isExact ? 0 : 1};
      for (ScaledIndex term : behavior.terms)
        shift = shift + Offsets{0, std::abs(term.scale)};
      add(behavior.address, op->getResult(0), shift);
    }
    for (Flow flow : program.flows())
      add(flow.from, flow.to, {});
  }
}

Pointers ReadBack::loadedFrom(const Pointers &holders, int64_t offset) const {
  Pointers loaded;
  for (const auto &[op, load] : program.ops())
    if (load.kind == Kind::Load && holdsPointer(load.value.getType()) &&
        holders.contains(load.address) &&
        holders.lookup(load.address).contains({offset, 0}))
      loaded[load.value] = {};
  spread(loaded);
  return loaded;
}

/// The points-to analysis would not do: it has one object for all that globals
/// lead to.
Name ReadBack::resolve(const KnownAlias &alias) const {
  Name name{alias, nullptr, {}, {}};
  Pointers pointers;
  for (BlockArgument argument : program.entry().getArguments())
    if (!alias.global && argument.getArgNumber() == alias.argument)
      pointers[argument] = {};
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind != Kind::Global ||
        SymbolTable::getSymbolName(behavior.symbol) != alias.global)
      continue;
    name.global = behavior.symbol;
    pointers[op->getResult(0)] = {};
  }
  spread(pointers);
  for (int64_t offset : alias.path)
    pointers = loadedFrom(pointers, offset);
  for (Operation *op : llvm::make_first_range(program.ops()))
    forEachAccess(
        program.behavior(op), [&](Value address, int64_t size, bool isWrite) {
          const Targets &targets = pointsTo.targets(address);
          if (pointers.contains(address) && !targets.empty())
            (isWrite ? name.writes : name.reads)
                .push_back({op, address,
                            Target{targets.begin()->object, pointers[address]},
                            size});
        });
  return name;
}

/// `name` must have accesses.
bool ReadBack::isDuplicated(const Name &name) const {
  return !name.global &&
         autodiff::isDuplicated(
             program.request().getActivityOfArg(name.alias.argument));
}

/// Whether a derivative that is written through `a` is found through `b`, or
/// the front end has reported that it is not.
bool ReadBack::sharesShadow(const Name &a, const Name &b) const {
  if (!isDuplicated(a) && !isDuplicated(b))
    return a.global && b.global;
  const Name &argument = isDuplicated(a) ? a : b;
  const Name &other = isDuplicated(a) ? b : a;
  return isDuplicated(other) || (other.global && other.alias.path.empty() &&
                                 (argument.alias.path.empty() ||
                                  other.global->hasAttr(shadowGlobalAttrName)));
}

/// Like `staysAhead`, for two names of one array.
bool ReadBack::readsAhead(const Access &read, const Access &write,
                          const LaterOps &later) const {
  auto loop = dyn_cast<LoopLikeOpInterface>(read.op->getParentOp());
  if (!loop || later.contains(loop) ||
      read.op->getBlock() != write.op->getBlock() ||
      !read.op->isBeforeInBlock(write.op))
    return false;
  auto indexOf = [&](const Access &access) {
    Operation *op = access.address.getDefiningOp();
    return op && program.behavior(op).terms.size() == 1
               ? program.behavior(op).terms.front().index
               : Value();
  };
  // Pointers that the loop advances have no index.
  Value index = indexOf(read);
  return index == indexOf(write) && !read.target.offsets.isExact() &&
         !loop.isDefinedOutsideOfLoop(index ? index : read.address) &&
         read.target.offsets.base >= write.target.offsets.base;
}

/// The same as for constant memory, if `reader` points `shift` bytes further.
Operation *ReadBack::findReader(const Access &write, const Name &reader,
                                int64_t shift) {
  std::optional<LaterOps> later;
  for (Access read : reader.reads) {
    if (++steps > maxSteps)
      return nullptr;
    read.target.offsets.base += shift;
    // Arrays that are cut from one block have no known ends.
    auto isBounded = [](const Access &access) {
      return access.target.offsets.isExact() && access.size != unboundedSize;
    };
    if ((shift != 0 && !(isBounded(read) && isBounded(write))) ||
        !matters(read.op) || !overlap(write, read))
      continue;
    if (!later)
      steps += static_cast<int64_t>(later.emplace(program, write.op).size());
    if (later->contains(read.op) && !readsAhead(read, write, *later))
      return read.op;
  }
  return nullptr;
}

std::string ReadBack::describe(const Name &name) const {
  std::string start = name.alias.path.empty() ? "" : "a pointer in ";
  if (name.global)
    return start + "the global '" + name.alias.global.str() + "'";
  return start + (isDuplicated(name) ? "" : "the constant ") +
         nameArgument(program.entry(), name.alias.argument);
}

void ReadBack::warnOfPair(const Name &writer, const Name &reader) {
  if (writer.writes.empty() || reader.reads.empty() ||
      sharesShadow(writer, reader))
    return;
  for (const Access &write : writer.writes) {
    // A constant that is written past a shadow leaves the old derivative there.
    if (!storesActiveData(write.op) && !isDuplicated(reader))
      continue;
    Operation *read =
        findReader(write, reader, reader.alias.offset - writer.alias.offset);
    if (!read || !warned.insert(write.op).second)
      continue;
    InFlightDiagnostic warning = program.warning(write.op);
    warning << "this is written through " << describe(writer)
            << " and may be read back without its derivative through "
            << describe(reader)
            << ", which is the same memory; reach it only through arguments "
               "that are 'enzyme_dup', with one shadow for both";
    warning.attachNote(read->getLoc()) << "it is read back here";
    return;
  }
}

void ReadBack::warnOfAliases() {
  auto aliases = program.request()->getAttrOfType<ArrayAttr>(aliasesAttrName);
  if (!aliases)
    return;
  SmallVector<Name, 0> names;
  for (Attribute attribute : aliases)
    if (std::optional<KnownAlias> alias = KnownAlias::from(attribute))
      names.push_back(resolve(*alias));
  for (const Name &writer : names)
    for (const Name &reader : names)
      if (&writer != &reader && writer.alias.block == reader.alias.block)
        warnOfPair(writer, reader);
}

void ReadBack::run() {
  for (const auto &[op, behavior] : program.ops())
    if (isFreeze(program, op))
      warnOfFrozen(op);
  warnOfConstants();
  warnOfAliases();
}

void autodiff::warnOfReadBack(const Derivation &derivation) {
  ReadBack(derivation).run();
}
