// Memory without derivatives may have any shadow, so an argument is checked
// only if the program gets to move an active float through it. The request
// works that out beforehand from the conditions around those accesses, which
// leaves the sweeps and their loops as they are.
//
// A pointer in an argument's memory must first be loaded, which is safe only if
// the program does so too. So there an access counts only if it is sure.

#include "ShadowGuards.h"

#include "../../Rules/MPI/MPI.h"
#include "../../Rules/Stop.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The most ops that are looked at for one argument.
static constexpr unsigned maxSteps = 200;

/// The most ops that are rehearsed for one request.
static constexpr unsigned maxRehearsed = 2000;

namespace {
/// Where the program moves active floats through an argument.
struct Accesses {
  /// Those ops, the ops around them, and the calls that lead to them.
  DenseSet<Operation *> ways;
  bool isWritten = false;
};

/// Emits whether the program may get to an access, as far as the arguments of
/// the request decide that.
class Forecast {
public:
  Forecast(ForwardSweep &sweep, const Accesses &accesses)
      : sweep(sweep), accesses(accesses) {}

  Value emit() {
    Frame entry;
    return reaches(sweep.program().entry().getFunctionBody(), entry);
  }

private:
  /// One run of a function.
  struct Frame {
    Operation *call = nullptr;
    Frame *caller = nullptr;
    DenseMap<Value, Value> known;
  };

  Value reaches(Region &region, Frame &frame);
  Value reaches(Operation *op, Frame &frame);
  Value reachesInBranch(scf::IfOp branch, Frame &frame);
  Value reachesInLoop(scf::ForOp loop, Frame &frame);
  Value isNonZero(Value size, Frame &frame);
  Value foresee(Value value, Frame &frame);
  Value compute(OpResult result, Frame &frame);
  Value either(Value a, Value b) {
    return sweep.createOrFold<arith::OrIOp>(a, b);
  }

  ForwardSweep &sweep;
  const Accesses &accesses;
  unsigned steps = 0;
};

/// Goes through the program in order, with the first iteration of each loop,
/// and checks the inner pointers that it is sure to use for floats. What it
/// emits is straight code: a condition `runs` says whether the program gets to
/// an op, and is null if that is not known.
class Rehearsal {
public:
  explicit Rehearsal(ForwardSweep &sweep) : sweep(sweep) {}

  void emit() {
    Frame entry;
    walk(sweep.program().entry().getFunctionBody(), entry,
         emitBool(sweep, true));
  }

private:
  /// One run of a function.
  struct Frame {
    Operation *call = nullptr;
    Frame *caller = nullptr;
    /// What the arguments of loops start from.
    DenseMap<Value, Value> initial;
    /// The loads of unchanged memory, with the conditions under which they run.
    DenseMap<Operation *, Value> loads;
    DenseMap<Value, Value> primals, shadows;
  };
  /// The argument or the loaded pointer that an address is computed from.
  struct Base {
    Value value;
    Frame *frame;
  };

  Value walk(Region &region, Frame &frame, Value runs);
  Value walkBranch(scf::IfOp branch, Frame &frame, Value runs);
  void walkFor(scf::ForOp loop, Frame &frame, Value runs);
  void walkWhile(scf::WhileOp loop, Frame &frame, Value runs);
  Value visit(Operation *op, Frame &frame, Value runs);
  void noteWrites(const Behavior &behavior);
  bool isUnchanged(const Behavior &load) const;
  Base baseOf(Value address, Frame &frame) const;
  void check(Value address, bool isWritten, Frame &frame, Value runs);
  void checkBase(Base base, bool mayBeOwn, Value runs);
  Value foresee(Value value, Frame &frame, bool isShadow = false);
  Value compute(OpResult result, Frame &frame, bool isShadow);
  Value repeatLoad(Operation *op, Frame &frame, bool isShadow);
  Value both(Value runs, Value condition);

  ForwardSweep &sweep;
  DenseMap<ObjectId, SmallVector<std::pair<Offsets, int64_t>>> written;
  /// Any pointer in memory may have changed.
  bool hasMovedPointers = false;
  DenseSet<std::tuple<Value, Value, unsigned>> checked;
  /// The ops so far that may leave the program.
  unsigned exits = 0;
  unsigned steps = 0;
};
} // namespace

static void addWaysTo(Operation *access, const Program &program,
                      DenseSet<Operation *> &ways) {
  for (SmallVector<Operation *> pending{access}; !pending.empty();) {
    Operation *op = pending.pop_back_val();
    if (!ways.insert(op).second)
      continue;
    if (isa<FunctionOpInterface>(op))
      llvm::append_range(pending, program.callsOf(op));
    else
      pending.push_back(op->getParentOp());
  }
}

/// Calls `add(address, isWritten)` where `op` moves active floats.
static void forEachFloatAccess(Operation *op, const Sweep &sweep,
                               function_ref<void(Value, bool)> add) {
  const Behavior &behavior = sweep.behavior(op);
  if ((behavior.kind == Kind::Load || behavior.kind == Kind::Store) &&
      isa<FloatType>(getElementTypeOrSelf(behavior.value.getType())) &&
      sweep.activity().isActive(behavior.value))
    add(behavior.address, behavior.kind == Kind::Store);
  // Most ranks do not use the buffer of a root.
  if (!sweep.activity().isActive(op) || mpi::communicates(op, behavior))
    return;
  for (const FloatArray &array : behavior.arrays)
    add(array.address, array.isWritten);
  if (behavior.kind == Kind::Copy &&
      sweep.types().layoutOf(op).has(
          [](const Run &run) { return run.isFloat() && !run.isWeak; })) {
    add(behavior.source, /*isWritten=*/false);
    add(behavior.address, /*isWritten=*/true);
  }
}

/// The arguments at which the program surely reads, or writes, active floats.
static DenseMap<unsigned, Accesses> findAccesses(const Sweep &sweep) {
  DenseMap<unsigned, Accesses> found;
  auto add = [&](Operation *op, Value address, bool isWritten) {
    const Targets &targets = sweep.pointsTo().targets(address);
    if (!llvm::hasSingleElement(targets))
      return;
    const MemoryObject &object =
        sweep.pointsTo().object(targets.begin()->object);
    if (object.kind != MemoryObject::Kind::Argument || object.depth != 0)
      return;
    found[object.argument].isWritten |= isWritten;
    addWaysTo(op, sweep.program(), found[object.argument].ways);
  };
  for (Operation *op : llvm::make_first_range(sweep.program().ops()))
    forEachFloatAccess(op, sweep, [&](Value address, bool isWritten) {
      add(op, address, isWritten);
    });
  return found;
}

/// Whether the entry does the load `op` before anything that has an effect.
static bool isOpeningLoad(Operation *op, const Program &program) {
  auto isQuiet = [&](Operation &early) {
    const Behavior &behavior = program.behavior(&early);
    return behavior.isPure() || behavior.isStack ||
           behavior.kind == Kind::Marker ||
           (behavior.kind == Kind::Load && !behavior.isVolatile);
  };
  return program.behavior(op).kind == Kind::Load &&
         op->getParentOp() == program.entry() &&
         std::all_of(op->getBlock()->begin(), std::next(op->getIterator()),
                     isQuiet);
}

Value Forecast::compute(OpResult result, Frame &frame) {
  Operation *op = result.getOwner();
  bool isPlain = sweep.behavior(op).isPure() && isSafeToSpeculate(op);
  if (!isPlain && (frame.call || !isOpeningLoad(op, sweep.program())))
    return {};
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    Value known = foresee(operand, frame);
    if (!known)
      return {};
    operands.map(operand, known);
  }
  Operation *copy = sweep.clone(*op, operands);
  dropPromises(copy);
  return copy->getResult(result.getResultNumber());
}

/// What `value` will be, or null if that is not known yet.
Value Forecast::foresee(Value value, Frame &frame) {
  if (auto found = frame.known.find(value); found != frame.known.end())
    return found->second;
  if (++steps > maxSteps)
    return {};
  Value known;
  if (auto result = dyn_cast<OpResult>(value))
    known = compute(result, frame);
  else if (isa<FunctionOpInterface>(value.getParentBlock()->getParentOp()))
    known = frame.call ? foresee(frame.call->getOperand(
                                     cast<BlockArgument>(value).getArgNumber()),
                                 *frame.caller)
                       : sweep.primal(value);
  return frame.known[value] = known;
}

/// What the program might never compute may be poison.
static Value compare(Emitter &b, arith::CmpIPredicate predicate, Value x,
                     Value y) {
  return LLVM::FreezeOp::create(b, arith::CmpIOp::create(b, predicate, x, y));
}

Value Forecast::isNonZero(Value size, Frame &frame) {
  Value known = foresee(size, frame);
  return known ? compare(sweep, arith::CmpIPredicate::ne, known,
                         emitZero(sweep, known.getType()))
               : emitBool(sweep, true);
}

Value Forecast::reachesInBranch(scf::IfOp branch, Frame &frame) {
  Value then = reaches(branch.getThenRegion(), frame);
  Value otherwise = reaches(branch.getElseRegion(), frame);
  Value condition = foresee(branch.getCondition(), frame);
  if (!condition)
    return either(then, otherwise);
  return sweep.createOrFold<arith::SelectOp>(
      LLVM::FreezeOp::create(sweep, condition), then, otherwise);
}

Value Forecast::reachesInLoop(scf::ForOp loop, Frame &frame) {
  Value inside = reaches(loop.getRegion(), frame);
  Value lower = foresee(loop.getLowerBound(), frame);
  Value upper = foresee(loop.getUpperBound(), frame);
  if (!lower || !upper)
    return inside;
  auto below = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                     : arith::CmpIPredicate::slt;
  return sweep.createOrFold<arith::AndIOp>(compare(sweep, below, lower, upper),
                                           inside);
}

Value Forecast::reaches(Operation *op, Frame &frame) {
  const Behavior &behavior = sweep.behavior(op);
  if (++steps > maxSteps)
    return emitBool(sweep, true);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return reachesInBranch(branch, frame);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return reachesInLoop(loop, frame);
  if (behavior.kind == Kind::Call) {
    Frame callee{op, &frame, DenseMap<Value, Value>()};
    return reaches(behavior.symbol->getRegion(0), callee);
  }
  if (behavior.kind == Kind::Copy && behavior.size)
    return isNonZero(behavior.size, frame);
  Value any = emitBool(sweep, op->getNumRegions() == 0);
  for (Region &region : op->getRegions())
    any = either(any, reaches(region, frame));
  return any;
}

Value Forecast::reaches(Region &region, Frame &frame) {
  Value any = emitBool(sweep, false);
  for (Operation &op : region.getOps())
    if (accesses.ways.contains(&op) && !matchPattern(any, m_One()))
      any = either(any, reaches(&op, frame));
  return any;
}

/// Whether `shadow` will do for `primal`. A null value needs none.
static Value isUsable(Emitter &b, Value primal, Value shadow, bool mayBeOwn) {
  Value isFine = isNonNull(b, shadow);
  if (!mayBeOwn)
    isFine = arith::AndIOp::create(
        b, isFine,
        LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, shadow, primal));
  return arith::SelectOp::create(b, isNonNull(b, primal), isFine,
                                 emitBool(b, true));
}

static std::string describeUnusable(bool mayBeOwn) {
  return mayBeOwn ? " is null" : " is null, or the same pointer as its value";
}

Value Rehearsal::both(Value runs, Value condition) {
  if (!runs || !condition)
    return {};
  return sweep.createOrFold<arith::AndIOp>(
      LLVM::FreezeOp::create(sweep, condition), runs);
}

Value Rehearsal::repeatLoad(Operation *op, Frame &frame, bool isShadow) {
  const Behavior &load = sweep.behavior(op);
  Type type = load.value.getType();
  Value runs = frame.loads.lookup(op);
  if (!runs || (isShadow &&
                sweep.activity().shadowing(load.address) != Shadowing::Always))
    return {};
  Value address = foresee(load.address, frame, isShadow);
  if (!address)
    return {};
  if (isShadow)
    checkBase(baseOf(load.address, frame), /*mayBeOwn=*/true, runs);
  auto read = [&]() -> Value {
    if (isShadow)
      return ShadowAddress{address, {}, 1}.load(sweep, type);
    return LLVM::LoadOp::create(sweep, type, address, /*alignment=*/1);
  };
  return emitChoice(sweep, runs, type, read,
                    [&] { return emitZero(sweep, type); });
}

Value Rehearsal::compute(OpResult result, Frame &frame, bool isShadow) {
  Operation *op = result.getOwner();
  const Behavior &behavior = sweep.behavior(op);
  if (behavior.kind == Kind::Load)
    return repeatLoad(op, frame, isShadow);
  if (!behavior.isPure() || !isSafeToSpeculate(op) ||
      (isShadow && behavior.kind != Kind::Offset))
    return {};
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    Value known =
        foresee(operand, frame, isShadow && operand == behavior.address);
    if (!known)
      return {};
    operands.map(operand, known);
  }
  Operation *copy = sweep.clone(*op, operands);
  dropPromises(copy);
  return copy->getResult(result.getResultNumber());
}

/// What `value` or its shadow will first be, or null if that is not known.
Value Rehearsal::foresee(Value value, Frame &frame, bool isShadow) {
  DenseMap<Value, Value> &cache = isShadow ? frame.shadows : frame.primals;
  if (auto found = cache.find(value); found != cache.end())
    return found->second;
  auto argument = dyn_cast<BlockArgument>(value);
  Value known;
  if (!argument)
    known = compute(cast<OpResult>(value), frame, isShadow);
  else if (Value initial = frame.initial.lookup(value))
    known = foresee(initial, frame, isShadow);
  else if (!isa<FunctionOpInterface>(argument.getOwner()->getParentOp()))
    known = {};
  else if (frame.call)
    known = foresee(frame.call->getOperand(argument.getArgNumber()),
                    *frame.caller, isShadow);
  else
    known = isShadow ? sweep.shadow(value) : sweep.primal(value);
  return cache[value] = known;
}

Rehearsal::Base Rehearsal::baseOf(Value address, Frame &frame) const {
  if (Value initial = frame.initial.lookup(address))
    return baseOf(initial, frame);
  if (Operation *op = address.getDefiningOp())
    return sweep.behavior(op).kind == Kind::Offset
               ? baseOf(sweep.behavior(op).address, frame)
               : Base{address, &frame};
  auto argument = cast<BlockArgument>(address);
  if (!frame.call ||
      !isa<FunctionOpInterface>(argument.getOwner()->getParentOp()))
    return {address, &frame};
  return baseOf(frame.call->getOperand(argument.getArgNumber()), *frame.caller);
}

/// The duplicated argument that `pointer` is, or is loaded from; or null.
static const MemoryObject *argumentOf(Value pointer, const Sweep &sweep) {
  if (!isa<LLVM::LLVMPointerType>(pointer.getType()) ||
      sweep.activity().shadowing(pointer) != Shadowing::Always)
    return nullptr;
  for (Target target : sweep.pointsTo().targets(pointer))
    if (!target.needsAlias &&
        sweep.activity().isDuplicatedArgument(target.object) &&
        !sweep.derivation().renews(
            sweep.pointsTo().object(target.object).argument))
      return &sweep.pointsTo().object(target.object);
  return nullptr;
}

void Rehearsal::checkBase(Base base, bool mayBeOwn, Value runs) {
  const MemoryObject *object = argumentOf(base.value, sweep);
  Value shadow = object ? foresee(base.value, *base.frame, true) : Value();
  Value primal = shadow ? foresee(base.value, *base.frame) : Value();
  if (!primal || !checked.insert({shadow, runs, mayBeOwn}).second)
    return;
  bool isInner = base.value.getDefiningOp() != nullptr;
  stopUnless(sweep,
             sweep.createOrFold<arith::SelectOp>(
                 runs, isUsable(sweep, primal, shadow, mayBeOwn),
                 emitBool(sweep, true)),
             Twine(isInner ? "a pointer in " : "") + "the shadow of " +
                 nameArgument(sweep.program().entry(), object->argument) +
                 describeUnusable(mayBeOwn) +
                 "; point it to separate memory, or if that is constant, to "
                 "the same, with enzyme_runtime_activity");
}

void Rehearsal::check(Value address, bool isWritten, Frame &frame, Value runs) {
  Base base = baseOf(address, frame);
  if (runs && base.value.getDefiningOp() && argumentOf(address, sweep))
    checkBase(base, sweep.hasTangents() && !isWritten, runs);
}

void Rehearsal::noteWrites(const Behavior &behavior) {
  auto add = [&](Value address, int64_t size) {
    for (Target target : sweep.pointsTo().targets(address))
      written[target.object].emplace_back(target.offsets, size);
  };
  if (behavior.kind == Kind::Store) {
    add(behavior.address, sizeOf(behavior.value.getType()));
    // Another argument may be a second name for this place.
    hasMovedPointers |= holdsPointer(behavior.value.getType()) &&
                        sweep.activity().outlivesRequest(behavior.address);
  }
  if (behavior.kind == Kind::Copy || behavior.kind == Kind::Fill)
    add(behavior.address, constantSize(behavior.size));
  for (Value address : behavior.written)
    add(address, unboundedSize);
  for (const FloatArray &array : behavior.arrays)
    if (array.isWritten)
      add(array.address, unboundedSize);
}

/// Whether `load` reads what was there before the request.
bool Rehearsal::isUnchanged(const Behavior &load) const {
  Type type = load.value.getType();
  if (hasMovedPointers || !isa<LLVM::LLVMPointerType>(load.address.getType()) ||
      !isa<LLVM::LLVMPointerType, IntegerType, FloatType>(type))
    return false;
  for (Target target : sweep.pointsTo().targets(load.address)) {
    if (target.object == PointsTo::world)
      return false;
    for (auto [offsets, size] : written.lookup(target.object))
      if (offsets.overlaps(size, target.offsets, sizeOf(type)))
        return false;
  }
  return true;
}

/// Whether `op` may keep the program from going on, or change any memory.
static bool isBarrier(Operation *op, const Behavior &behavior) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  if (call &&
      (call.getCallee() == guardMarker || call.getCallee() == endMarker))
    return false;
  return behavior.kind == Kind::Unknown || behavior.kind == Kind::Inactive ||
         behavior.isVolatile || mpi::communicates(op, behavior);
}

Value Rehearsal::walkBranch(scf::IfOp branch, Frame &frame, Value runs) {
  Value condition = runs ? foresee(branch.getCondition(), frame) : Value();
  Value opposite =
      condition
          ? sweep.createOrFold<arith::XOrIOp>(condition, emitBool(sweep, true))
          : Value();
  unsigned before = exits;
  Value then = walk(branch.getThenRegion(), frame, both(runs, condition));
  Value otherwise = walk(branch.getElseRegion(), frame, both(runs, opposite));
  if (exits == before)
    return runs;
  if (then && otherwise)
    return arith::OrIOp::create(sweep, then, otherwise);
  return then ? then : otherwise;
}

void Rehearsal::walkFor(scf::ForOp loop, Frame &frame, Value runs) {
  frame.initial[loop.getInductionVar()] = loop.getLowerBound();
  for (auto [argument, initial] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs()))
    frame.initial[argument] = initial;
  Value lower = runs ? foresee(loop.getLowerBound(), frame) : Value();
  Value upper = lower ? foresee(loop.getUpperBound(), frame) : Value();
  auto below = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                     : arith::CmpIPredicate::slt;
  walk(loop.getRegion(), frame,
       upper ? both(runs, compare(sweep, below, lower, upper)) : Value());
}

void Rehearsal::walkWhile(scf::WhileOp loop, Frame &frame, Value runs) {
  scf::ConditionOp test = loop.getConditionOp();
  for (auto [argument, initial] :
       llvm::zip(loop.getBeforeArguments(), loop.getInits()))
    frame.initial[argument] = initial;
  for (auto [argument, initial] :
       llvm::zip(loop.getAfterArguments(), test.getArgs()))
    frame.initial[argument] = initial;
  runs = walk(loop.getBefore(), frame, runs);
  walk(loop.getAfter(), frame,
       runs ? both(runs, foresee(test.getCondition(), frame)) : Value());
}

/// Returns whether the program gets past `op`.
Value Rehearsal::visit(Operation *op, Frame &frame, Value runs) {
  const Behavior &behavior = sweep.behavior(op);
  if (++steps > maxRehearsed || isBarrier(op, behavior)) {
    ++exits;
    return {};
  }
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return walkBranch(branch, frame, runs);
  if (behavior.kind == Kind::Call) {
    Frame callee;
    callee.call = op;
    callee.caller = &frame;
    return walk(behavior.symbol->getRegion(0), callee, runs);
  }
  if (runs && behavior.kind == Kind::Load && isUnchanged(behavior))
    frame.loads[op] = runs;
  forEachFloatAccess(op, sweep, [&](Value address, bool isWritten) {
    if (behavior.kind != Kind::Copy)
      check(address, isWritten, frame, runs);
    else if (Value size =
                 behavior.size ? foresee(behavior.size, frame) : Value())
      check(address, isWritten, frame,
            both(runs, compare(sweep, arith::CmpIPredicate::ne, size,
                               emitZero(sweep, size.getType()))));
  });
  noteWrites(behavior);
  unsigned before = exits;
  if (auto counted = dyn_cast<scf::ForOp>(op))
    walkFor(counted, frame, runs);
  else if (auto loop = dyn_cast<scf::WhileOp>(op))
    walkWhile(loop, frame, runs);
  else
    for (Region &region : op->getRegions())
      walk(region, frame, {});
  return exits == before ? runs : Value();
}

Value Rehearsal::walk(Region &region, Frame &frame, Value runs) {
  for (Operation &op : region.getOps())
    runs = visit(&op, frame, runs);
  return runs;
}

static bool usesInnerFloats(const Sweep &sweep) {
  bool found = false;
  for (Operation *op : llvm::make_first_range(sweep.program().ops()))
    forEachFloatAccess(op, sweep, [&](Value address, bool) {
      const MemoryObject *object = argumentOf(address, sweep);
      found |= object && object->depth > 0;
    });
  return found;
}

void autodiff::guardShadow(Sweep &sweep, unsigned argument, Value primal,
                           Value shadow, Value isUsed, bool mayBeOwn) {
  Value isFine = isUsable(sweep, primal, shadow, mayBeOwn);
  stopUnless(sweep,
             sweep.createOrFold<arith::SelectOp>(isUsed, isFine,
                                                 emitBool(sweep, true)),
             "the shadow of " +
                 nameArgument(sweep.program().entry(), argument) +
                 describeUnusable(mayBeOwn) +
                 "; pass separate memory, or make the argument constant");
}

SmallVector<Value> autodiff::guardShadows(ForwardSweep &sweep) {
  DiffOp request = sweep.program().request();
  FunctionOpInterface entry = sweep.program().entry();
  DenseMap<unsigned, Accesses> floats = findAccesses(sweep);
  SmallVector<Value> uses(entry.getNumArguments());
  for (BlockArgument argument : entry.getArguments()) {
    unsigned index = argument.getArgNumber();
    if (!floats.contains(index) ||
        !isDuplicated(request.getActivityOfArg(index)) ||
        !isa<LLVM::LLVMPointerType>(argument.getType()))
      continue;
    // A tangent that is only read may equal its value.
    bool mayBeOwn = request.getRuntimeActivity() ||
                    (sweep.hasTangents() && !floats[index].isWritten);
    Value isUsed = Forecast(sweep, floats[index]).emit();
    if (sweep.derivation().renews(index))
      uses[index] = isUsed;
    else
      guardShadow(sweep, index, sweep.primal(argument), sweep.shadow(argument),
                  isUsed, mayBeOwn);
  }
  if (usesInnerFloats(sweep))
    Rehearsal(sweep).emit();
  return uses;
}
