// The loops that run the steps. See Note [Checkpoints].

#include "Checkpoints.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Loops.h"
#include "Runtime.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;

using Values = SmallVector<Value>;

namespace {
/// Runs steps, in either sweep. A state is the values that the loop carries,
/// each followed by its shadows if its slot has any.
class Stepper {
public:
  Stepper(const SteppedLoop &loop, Sweep &sweep, DerivedFunction step,
          size_t trackerIndex, const Survey &survey);

  int64_t stateBytes() const { return offsets.back(); }
  void store(ValueRange state, Value buffer) const;
  Values load(Value buffer) const;

  /// Calls the forward sweep of the step `index`, which only a counted loop
  /// needs.
  func::CallOp call(Value index, ValueRange state, Value tracker,
                    Value arena) const;
  /// The same with an arena of its own, for a call that will write no tape.
  func::CallOp callAlone(Value index, ValueRange state, Value tracker) const;
  Values stateAfter(func::CallOp call) const;

  Slots slots;
  DerivedFunction step;
  const Survey &survey;

private:
  Sweep &sweep;
  /// Null for a loop without a count.
  Value start, stride;
  Values captures, globalShadows;
  SmallVector<Type> types;
  SmallVector<int64_t> offsets{0};
};
} // namespace

/// Lays out the first values of `flat` for other slots.
static Values reslot(ArrayRef<Slot> from, ArrayRef<Slot> to, ValueRange flat,
                     unsigned width) {
  Values result;
  for (auto [have, want] : llvm::zip(from, to)) {
    result.push_back(flat[0]);
    for (unsigned direction : llvm::seq(want.hasShadow ? width : 0))
      result.push_back(flat[have.hasShadow ? 1 + direction : 0]);
    flat = flat.drop_front(have.hasShadow ? 1 + width : 1);
  }
  return result;
}

Stepper::Stepper(const SteppedLoop &loop, Sweep &sweep, DerivedFunction step,
                 size_t trackerIndex, const Survey &survey)
    : slots(sweep.slotsOf({loop.carried(), loop.loop->getResults()})),
      step(std::move(step)), survey(survey), sweep(sweep) {
  ValueRange operands = loop.call->getOperands();
  if (auto counted = dyn_cast<scf::ForOp>(loop.loop)) {
    start = sweep.primal(counted.getLowerBound());
    stride = sweep.primal(counted.getStep());
    operands = operands.drop_back();
  }
  for (size_t index : llvm::seq(slots.size(), operands.size())) {
    captures.push_back(sweep.primal(operands[index]));
    if (this->step.arguments[index].hasShadow)
      sweep.forEachDirection(
          [&] { captures.push_back(sweep.shadow(operands[index])); });
  }
  for (size_t index : llvm::seq(trackerIndex))
    globalShadows.push_back(sweep.globalShadow(index));
  for (const Slot &slot : slots)
    types.append(slot.hasShadow ? 1 + sweep.width() : 1, slot.type);
  for (Type type : types)
    offsets.push_back(offsets.back() + strideOf(storageType(type)));
}

void Stepper::store(ValueRange state, Value buffer) const {
  for (auto [value, offset] : llvm::zip(state, offsets))
    LLVM::StoreOp::create(sweep, toStorage(sweep, value),
                          offsetPointer(sweep, buffer, offset), 1);
}

Values Stepper::load(Value buffer) const {
  Values state;
  for (auto [type, offset] : llvm::zip(types, offsets))
    state.push_back(fromStorage(
        sweep,
        LLVM::LoadOp::create(sweep, storageType(type),
                             offsetPointer(sweep, buffer, offset), 1),
        type));
  return state;
}

func::CallOp Stepper::call(Value index, ValueRange state, Value tracker,
                           Value arena) const {
  Values operands = reslot(slots, step.arguments, state, sweep.width());
  llvm::append_range(operands, captures);
  if (start) {
    Value distance = sweep.createOrFold<arith::MulIOp>(
        castInteger(sweep, index, start.getType()), stride);
    operands.append(step.arguments.back().hasShadow ? 1 + sweep.width() : 1,
                    sweep.createOrFold<arith::AddIOp>(distance, start));
  }
  llvm::append_range(operands, globalShadows);
  operands.append({tracker, arena});
  return func::CallOp::create(sweep, step.forward, operands);
}

func::CallOp Stepper::callAlone(Value index, ValueRange state,
                                Value tracker) const {
  Value arena = ArenaNewOp::create(sweep);
  func::CallOp made = call(index, state, tracker, arena);
  ArenaFreeOp::create(sweep, arena);
  if (survey.hasRules)
    callTracker(sweep, "dropTapes", globalShadows.back());
  return made;
}

Values Stepper::stateAfter(func::CallOp call) const {
  return reslot(step.results, slots, call.getResults(), sweep.width());
}

/// Loops over [from, to).
static ValueRange emitFor(Sweep &sweep, Value from, Value to, ValueRange inits,
                          function_ref<Values(Value, ValueRange)> body) {
  auto loop =
      scf::ForOp::create(sweep, from, to, emitInteger(sweep, 1), inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(sweep);
  sweep.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(sweep,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

/// `before` returns the next values and then the condition.
static ValueRange emitWhile(Sweep &sweep, ValueRange inits,
                            function_ref<Values(ValueRange)> before,
                            function_ref<Values(ValueRange)> after) {
  auto loop =
      scf::WhileOp::create(sweep, inits.getTypes(), inits, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(sweep);
  sweep.setInsertionPointToEnd(loop.getBeforeBody());
  Values next = before(loop.getBeforeArguments());
  scf::ConditionOp::create(sweep, next.back(), ValueRange(next).drop_back());
  sweep.setInsertionPointToEnd(loop.getAfterBody());
  scf::YieldOp::create(sweep, after(loop.getAfterArguments()));
  return loop.getResults();
}

static StringRef remarkOn(bool isCounted) {
  return isCounted ? "checkpointed with a binomial schedule: its tape holds "
                     "one iteration"
                   : "checkpointed with an online schedule, since its number "
                     "of iterations is not known when it starts: its tape "
                     "holds one iteration";
}

void Checkpoints::emitFirstSweep(const SteppedLoop &loop, ForwardSweep &sweep) {
  Stepper stepper(loop, sweep, derivation.derive(loop.step, sweep),
                  trackerIndex, survey);
  auto counted = dyn_cast<scf::ForOp>(loop.loop);
  Value tracker = sweep.globalShadow(trackerIndex),
        zero = emitInteger(sweep, 0);
  Value count = counted ? emitTripCount(sweep, counted) : zero;
  Value run = callTracker(sweep, "beginLoop",
                          {tracker, emitInteger(sweep, stepper.stateBytes()),
                           emitInteger(sweep, counted ? 1 : 0), count,
                           message(sweep, "out of memory for the snapshots of "
                                          "this checkpointed loop")},
                          tracker.getType());
  Value buffer = callTracker(sweep, "valuesOf", run, run.getType());
  auto emitStep = [&](Value index, ValueRange state) {
    stepper.store(state, buffer);
    callTracker(sweep, "beginStep", run);
    func::CallOp call = stepper.callAlone(index, state, tracker);
    firstCalls.push_back(call);
    callTracker(sweep, "endStep", run);
    Values next = stepper.stateAfter(call);
    if (!counted)
      next.push_back(call.getResults().drop_back().back());
    return next;
  };
  Values inits = sweep.flatten(stepper.slots, loop.inits());
  ValueRange results =
      counted ? emitFor(sweep, zero, count, inits, emitStep)
              : emitWhile(
                    sweep, inits,
                    [&](ValueRange state) { return emitStep({}, state); },
                    [](ValueRange state) { return Values(state); });
  if (derivation.options.remarks)
    remarkOnFusion(&*std::prev(sweep.getInsertionPoint()),
                   remarkOn(counted != nullptr));
  sweep.bind(stepper.slots, loop.loop->getResults(), results);
  sweep.remember(loop.loop, run);
}

/// Brings memory and `buffer` to the start of the step `target`. Returns the
/// call by which it advances.
static func::CallOp emitReplay(ReverseSweep &sweep, const Stepper &stepper,
                               Value run, Value buffer, Value target) {
  Type word = sweep.getI64Type();
  func::CallOp call;
  auto test = [&](ValueRange at) -> Values {
    return {at[0], arith::CmpIOp::create(sweep, arith::CmpIPredicate::slt,
                                         at[0], target)};
  };
  auto advance = [&](Value index, ValueRange state) {
    call = stepper.callAlone(index, state, emitZero(sweep, run.getType()));
    return stepper.stateAfter(call);
  };
  auto goOn = [&](ValueRange at) -> Values {
    Value stop =
        callTracker(sweep, "continueReplay", {run, at[0], target}, word);
    stepper.store(emitFor(sweep, at[0], stop, stepper.load(buffer), advance),
                  buffer);
    return {stop};
  };
  emitWhile(sweep, callTracker(sweep, "beginReplay", {run, target}, word), test,
            goOn);
  return call;
}

/// Tapes the step `index`, whose state is in `buffer`, and reverses it.
static void reverseStep(const SteppedLoop &loop, ReverseSweep &sweep,
                        const Stepper &stepper, Value run, Value buffer,
                        Value index) {
  callTracker(sweep, "beginTaping", run);
  Value arena = ArenaNewOp::create(sweep);
  func::CallOp taped = stepper.call(index, stepper.load(buffer),
                                    emitZero(sweep, run.getType()), arena);
  callTracker(sweep, "endReplay", run);
  Values operands =
      sweep.flatten(stepper.step.results, loop.call->getResults());
  operands.push_back(taped.getResults().back());
  if (stepper.survey.hasWritingRules)
    callTracker(sweep, "beginRules", run);
  auto call = func::CallOp::create(sweep, stepper.step.reverse, operands);
  if (stepper.survey.hasWritingRules)
    callTracker(sweep, "endRules", run);
  ArenaFreeOp::create(sweep, arena);
  sweep.bind(stepper.step.arguments, loop.call->getOperands(),
             call.getResults());
}

void Checkpoints::reverse(const SteppedLoop &loop, ReverseSweep &sweep) {
  Stepper stepper(loop, sweep, derivation.derivativeOf(loop.step), trackerIndex,
                  survey);
  Values captures = sweep.activeCaptures(loop.loop);
  Slots captureSlots = sweep.slotsOf({captures});
  auto take = [&](ValueRange carried) {
    Values flat = sweep.flatten(stepper.slots, carried);
    llvm::append_range(flat, sweep.flatten(captureSlots, captures));
    return flat;
  };
  auto give = [&](ValueRange carried, ValueRange flat) {
    sweep.bind(captureSlots, captures,
               sweep.bind(stepper.slots, carried, flat));
  };
  Value run = sweep.recall(loop.loop, 0);
  Value buffer = callTracker(sweep, "valuesOf", run, run.getType());
  Value count = callTracker(sweep, "beginReverse", run, sweep.getI64Type());
  Value last = arith::SubIOp::create(sweep, count, emitInteger(sweep, 1));
  auto body = [&](Value done, ValueRange adjoints) {
    Value index = arith::SubIOp::create(sweep, last, done);
    advanceCalls.push_back(emitReplay(sweep, stepper, run, buffer, index));
    give(loop.next(), adjoints);
    reverseStep(loop, sweep, stepper, run, buffer, index);
    return take(loop.carried());
  };
  Value zero = emitInteger(sweep, 0);
  give(loop.inits(),
       emitFor(sweep, zero, count, take(loop.loop->getResults()), body));
  callTracker(sweep, "endReverse", run);
}
