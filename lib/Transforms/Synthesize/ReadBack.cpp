// Activity knows neither fields nor order, and ends at constant memory. A
// warning that is to be heeded needs all three, so this pairs each write of
// constant memory with the reads that can see it.

#include "ReadBack.h"

#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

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

void ReadBack::addAccesses(Operation *op, const Behavior &behavior) {
  auto add = [&](Value address, int64_t size, bool isWrite) {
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
  };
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

bool ReadBack::overlap(const Access &a, const Access &b) const {
  for (auto [i, j] : llvm::zip(program.behavior(a.op).indices,
                               program.behavior(b.op).indices))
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
    warning << "pass it as enzyme::Duplicated, with a zeroed shadow";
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

void ReadBack::run() {
  for (const auto &[op, behavior] : program.ops())
    if (isFreeze(program, op))
      warnOfFrozen(op);
  if (llvm::none_of(constantWrites, [&](const Access &write) {
        return storesActiveData(write.op);
      }))
    return;
  for (Flow flow : program.flows())
    flowsInto[flow.to].push_back(flow.from);
  // Data may pass through constant memory more than once, so a write that is
  // read back makes the reads that feed it matter.
  DenseSet<Operation *> warned;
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

void autodiff::warnOfReadBack(const Derivation &derivation) {
  ReadBack(derivation).run();
}
