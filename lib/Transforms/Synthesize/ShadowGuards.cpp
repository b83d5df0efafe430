// Memory without derivatives may have any shadow, so an argument is checked
// only if the program gets to move an active float through it. The request
// works that out beforehand from the conditions around those accesses, which
// leaves the sweeps and their loops as they are.

#include "ShadowGuards.h"

#include "../../Rules/Stop.h"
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
  for (const auto &[op, behavior] : sweep.program().ops()) {
    if ((behavior.kind == Kind::Load || behavior.kind == Kind::Store) &&
        isa<FloatType>(getElementTypeOrSelf(behavior.value.getType())) &&
        sweep.activity().isActive(behavior.value))
      add(op, behavior.address, behavior.kind == Kind::Store);
    if (!sweep.activity().isActive(op))
      continue;
    for (const FloatArray &array : behavior.arrays)
      add(op, array.address, array.isWritten);
    if (behavior.kind == Kind::Copy &&
        sweep.types().layoutOf(op).has(
            [](const Run &run) { return run.isFloat() && !run.isWeak; })) {
      add(op, behavior.source, /*isWritten=*/false);
      add(op, behavior.address, /*isWritten=*/true);
    }
  }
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

void autodiff::guardShadows(ForwardSweep &sweep) {
  DiffOp request = sweep.program().request();
  FunctionOpInterface entry = sweep.program().entry();
  DenseMap<unsigned, Accesses> floats = findAccesses(sweep);
  for (BlockArgument argument : entry.getArguments()) {
    unsigned index = argument.getArgNumber();
    if (!floats.contains(index) ||
        !isDuplicated(request.getActivityOfArg(index)) ||
        !isa<LLVM::LLVMPointerType>(argument.getType()))
      continue;
    Value primal = sweep.primal(argument), shadow = sweep.shadow(argument);
    Value null = LLVM::ZeroOp::create(sweep, argument.getType());
    auto differ = [&](Value a, Value b) -> Value {
      return LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::ne, a, b);
    };
    // A tangent that is only read may equal its value.
    bool mayBeOwn = request.getRuntimeActivity() ||
                    (sweep.hasTangents() && !floats[index].isWritten);
    Value isFine = differ(shadow, null);
    if (!mayBeOwn)
      isFine = arith::AndIOp::create(sweep, isFine, differ(shadow, primal));
    Value isAbsent =
        LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::eq, primal, null);
    Value isExcused = sweep.createOrFold<arith::SelectOp>(
        Forecast(sweep, floats[index]).emit(), isAbsent, emitBool(sweep, true));
    stopUnless(sweep, arith::OrIOp::create(sweep, isFine, isExcused),
               "the shadow of " + nameArgument(entry, index) + " is null" +
                   (mayBeOwn ? "" : ", or the same pointer as its value") +
                   "; pass separate memory, or make the argument constant");
  }
}
