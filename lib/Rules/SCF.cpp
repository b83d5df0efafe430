// Branches and loops. Each block of the forward sweep ends with a record, which
// the block that reverses it reads. The adjoints of the outer values that a
// region uses are threaded through it as SSA values.

#include "Common.h"
#include "Loops.h"

#include "../Transforms/Structure/Origin.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
struct ControlRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Behavior::Kind::Control;
  }
  Directions directions() const override { return Directions::All; }
};

/// Serves scf.if and scf.index_switch.
struct BranchRule : ControlRule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

struct ForRule : ControlRule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

/// The forward sweep runs the regions as B A B ... B, so the reverse sweep is
/// again an scf.while, with the reverse of each region in the same place.
struct WhileRule : ControlRule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

/// The outer values whose adjoints pass through a region op.
struct Captures {
  Captures(Operation *op, ReverseSweep &sweep)
      : sweep(sweep), values(sweep.activeCaptures(op)),
        slots(sweep.slotsOf({values})) {}

  void appendTo(SmallVectorImpl<Value> &flat) const {
    llvm::append_range(flat, sweep.flatten(slots, values));
  }
  ValueRange bind(ValueRange flat) const {
    return sweep.bind(slots, values, flat);
  }

  ReverseSweep &sweep;
  SmallVector<Value> values;
  Slots slots;
};
} // namespace

static ValueRange yielded(Block &block) {
  return block.getTerminator()->getOperands();
}

/// An op like the branch `op`, with an empty block in each region.
static Operation *createBranch(Sweep &sweep, Operation *op, TypeRange results) {
  OperationState state(op->getLoc(), op->getName(),
                       sweep.primal(op->getOperand(0)), results,
                       op->getAttrDictionary().getValue());
  for (unsigned i = 0; i < op->getNumRegions(); ++i)
    state.addRegion()->emplaceBlock();
  return sweep.OpBuilder::create(state);
}

LogicalResult BranchRule::forward(Operation *op, ForwardSweep &sweep) const {
  Slots slots = sweep.slotsOf({op->getResults()});
  SmallVector<Type> types = sweep.flatTypes(slots);
  if (!sweep.hasTangents())
    types.push_back(sweep.getType<TapeType>());
  Operation *copy = createBranch(sweep, op, types);
  for (auto [from, to] : llvm::zip(op->getRegions(), copy->getRegions())) {
    OpBuilder::InsertionGuard guard(sweep);
    sweep.setInsertionPointToEnd(&to.front());
    SmallVector<Value> results;
    if (!from.empty() && failed(sweep.emitBlock(from.front())))
      return failure();
    if (!from.empty())
      results = sweep.flatten(slots, yielded(from.front()));
    if (!sweep.hasTangents())
      results.push_back(from.empty() ? emitPoison(sweep, types.back())
                                     : sweep.packRecord(from.front()));
    scf::YieldOp::create(sweep, results);
  }
  sweep.remember(op, sweep.bind(slots, op->getResults(), copy->getResults()));
  return success();
}

void BranchRule::reverse(Operation *op, ReverseSweep &sweep) const {
  auto seeds = llvm::map_to_vector(
      op->getResults(), [&](Value result) { return sweep.takeAll(result); });
  Captures captures(op, sweep);
  auto before = llvm::map_to_vector(
      captures.values, [&](Value value) { return sweep.takeAll(value); });
  Value tape = sweep.recall(op, 0);
  Operation *copy = createBranch(sweep, op, sweep.flatTypes(captures.slots));
  for (auto [from, to] : llvm::zip(op->getRegions(), copy->getRegions())) {
    OpBuilder::InsertionGuard guard(sweep);
    sweep.setInsertionPointToEnd(&to.front());
    for (auto [value, adjoint] : llvm::zip(captures.values, before))
      sweep.accumulateAll(value, adjoint);
    if (!from.empty()) {
      sweep.unpackRecord(from.front(), tape);
      for (auto [value, seed] : llvm::zip(yielded(from.front()), seeds))
        sweep.accumulateAll(value, seed);
      sweep.emitBlock(from.front());
    }
    SmallVector<Value> results;
    captures.appendTo(results);
    scf::YieldOp::create(sweep, results);
  }
  captures.bind(copy->getResults());
}

Value autodiff::emitTripCount(ForwardSweep &sweep, scf::ForOp loop) {
  bool isSigned = !loop.getUnsignedCmp();
  auto wide = [&](Value bound) {
    return castInteger(sweep, sweep.primal(bound), sweep.getI64Type(),
                       isSigned);
  };
  Value lower = wide(loop.getLowerBound()), upper = wide(loop.getUpperBound());
  Value step = wide(loop.getStep()), one = emitInteger(sweep, 1);
  if (matchPattern(lower, m_Zero()) && matchPattern(step, m_One()))
    return upper;
  Value runs = sweep.createOrFold<arith::CmpIOp>(
      isSigned ? arith::CmpIPredicate::slt : arith::CmpIPredicate::ult, lower,
      upper);
  Value last = sweep.createOrFold<arith::SubIOp>(
      sweep.createOrFold<arith::SubIOp>(upper, lower), one);
  Value count = sweep.createOrFold<arith::AddIOp>(
      sweep.createOrFold<arith::DivUIOp>(last, step), one);
  return sweep.createOrFold<arith::SelectOp>(runs, count,
                                             emitInteger(sweep, 0));
}

/// Starts a loop over [0, count) without a terminator, and moves into it.
static scf::ForOp startLoop(Sweep &sweep, Value count, ValueRange inits) {
  Value zero = emitInteger(sweep, 0), one = emitInteger(sweep, 1);
  auto loop =
      scf::ForOp::create(sweep, zero, count, one, inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  sweep.setInsertionPointToEnd(loop.getBody());
  return loop;
}

static Slots carriedSlots(const Sweep &sweep, scf::ForOp loop) {
  return sweep.slotsOf({loop.getRegionIterArgs(), loop.getResults()});
}

LogicalResult ForRule::forward(Operation *op, ForwardSweep &sweep) const {
  auto loop = cast<scf::ForOp>(op);
  Slots slots = carriedSlots(sweep, loop);
  Value count = emitTripCount(sweep, loop), tape;
  if (!sweep.hasTangents())
    tape = TapeNewOp::create(sweep, sweep.arena, count, sweep.getArrayAttr({}));
  scf::ForOp copy =
      startLoop(sweep, count, sweep.flatten(slots, loop.getInitArgs()));
  sweep.derivation().markLoop(op, copy);

  Value variable = loop.getInductionVar();
  Value steps = castInteger(sweep, copy.getInductionVar(), variable.getType());
  steps =
      sweep.createOrFold<arith::MulIOp>(steps, sweep.primal(loop.getStep()));
  sweep.setPrimal(variable, sweep.createOrFold<arith::AddIOp>(
                                steps, sweep.primal(loop.getLowerBound())));
  sweep.bind(slots, loop.getRegionIterArgs(), copy.getRegionIterArgs());
  if (failed(sweep.emitBlock(*loop.getBody())))
    return failure();
  SmallVector<Value> next = sweep.flatten(slots, loop.getYieldedValues());
  if (tape)
    sweep.writeRecord(*loop.getBody(), tape, copy.getInductionVar(), count);
  scf::YieldOp::create(sweep, next);

  sweep.setInsertionPointAfter(copy);
  sweep.bind(slots, loop.getResults(), copy.getResults());
  sweep.remember(op, count);
  return success();
}

void ForRule::reverse(Operation *op, ReverseSweep &sweep) const {
  auto loop = cast<scf::ForOp>(op);
  Slots slots = carriedSlots(sweep, loop);
  Captures captures(op, sweep);
  SmallVector<Value> inits = sweep.flatten(slots, loop.getResults());
  captures.appendTo(inits);
  Value count = sweep.recall(op, 0);
  auto noWrap = arith::IntegerOverflowFlags::nsw;
  Value last = arith::SubIOp::create(sweep, count, emitInteger(sweep, 1));
  scf::ForOp copy = startLoop(sweep, count, inits);
  sweep.derivation().markLoop(op, copy);

  sweep.readRecord(
      *loop.getBody(),
      arith::SubIOp::create(sweep, last, copy.getInductionVar(), noWrap));
  ValueRange carried = copy.getRegionIterArgs();
  ValueRange sums = carried.drop_front(sweep.flatTypes(slots).size());
  // An iteration that adds to the sums last leaves them plain reductions.
  Origin origin = Origin::of(copy);
  if (origin.isParallel()) {
    origin.unchecked = Origin::Sweep::Reverse;
    origin.attachTo(copy);
  }
  // A tensor is not added as a whole, but updated in the parts that were read.
  bool addsLast = origin.isParallel() &&
                  llvm::none_of(sums.getTypes(), llvm::IsaPred<TensorType>);
  if (!addsLast)
    captures.bind(sums);
  sweep.bind(slots, loop.getYieldedValues(), carried);
  sweep.emitBlock(*loop.getBody());
  SmallVector<Value> next = sweep.flatten(slots, loop.getRegionIterArgs());
  if (addsLast)
    captures.bind(sums);
  captures.appendTo(next);
  scf::YieldOp::create(sweep, next);

  sweep.setInsertionPointAfter(copy);
  captures.bind(sweep.bind(slots, loop.getInitArgs(), copy.getResults()));
}

/// Starts an scf.while with empty blocks, and moves into the first.
static scf::WhileOp startWhile(Sweep &sweep, TypeRange results,
                               ValueRange inits) {
  auto loop = scf::WhileOp::create(sweep, results, inits, nullptr, nullptr);
  sweep.setInsertionPointToEnd(loop.getBeforeBody());
  return loop;
}

namespace {
/// What a while loop carries last in reverse mode: how often its second region
/// has run, and the latest record of each region.
enum Extra : uint8_t { Count, BeforeTape, AfterTape, NumExtras };
} // namespace

static Slots entrySlots(const Sweep &sweep, scf::WhileOp loop) {
  return sweep.slotsOf({loop.getBeforeArguments()});
}

static Slots exitSlots(const Sweep &sweep, scf::WhileOp loop) {
  return sweep.slotsOf({loop.getAfterArguments(), loop.getResults()});
}

LogicalResult WhileRule::forward(Operation *op, ForwardSweep &sweep) const {
  auto loop = cast<scf::WhileOp>(op);
  Slots entry = entrySlots(sweep, loop), exit = exitSlots(sweep, loop);
  bool records = !sweep.hasTangents();
  SmallVector<Value> flat = sweep.flatten(entry, loop.getInits()), extras;
  if (records) {
    Value none = emitPoison(sweep, sweep.getType<TapeType>());
    extras = {emitInteger(sweep, 0), none, none};
  }
  llvm::append_range(flat, extras);
  SmallVector<Type> types = sweep.flatTypes(exit);
  llvm::append_range(types, TypeRange(ValueRange(extras)));
  scf::WhileOp copy = startWhile(sweep, types, flat);
  sweep.derivation().markLoop(op, copy);

  extras =
      sweep.bind(entry, loop.getBeforeArguments(), copy.getBeforeArguments());
  if (failed(sweep.emitBlock(*loop.getBeforeBody())))
    return failure();
  flat = sweep.flatten(exit, loop.getConditionOp().getArgs());
  if (records)
    extras[BeforeTape] = sweep.packRecord(*loop.getBeforeBody());
  llvm::append_range(flat, extras);
  scf::ConditionOp::create(
      sweep, sweep.primal(loop.getConditionOp().getCondition()), flat);

  sweep.setInsertionPointToEnd(copy.getAfterBody());
  extras = sweep.bind(exit, loop.getAfterArguments(), copy.getAfterArguments());
  if (failed(sweep.emitBlock(*loop.getAfterBody())))
    return failure();
  flat = sweep.flatten(entry, loop.getYieldOp().getResults());
  if (records) {
    extras[Count] =
        arith::AddIOp::create(sweep, extras[Count], emitInteger(sweep, 1));
    extras[AfterTape] = sweep.packRecord(*loop.getAfterBody());
  }
  llvm::append_range(flat, extras);
  scf::YieldOp::create(sweep, flat);

  sweep.setInsertionPointAfter(copy);
  sweep.remember(op, sweep.bind(exit, loop.getResults(), copy.getResults()));
  return success();
}

/// Reverses one region of a while loop, which ends in `outgoing`, into the
/// current block. Returns the operands of that block's terminator.
static SmallVector<Value> reverseRegion(ReverseSweep &sweep, Block &block,
                                        const Slots &arguments,
                                        const Slots &results,
                                        ValueRange outgoing,
                                        const Captures &captures, Extra tape) {
  ValueRange incoming = sweep.getBlock()->getArguments();
  SmallVector<Value> extras = incoming.take_back(NumExtras);
  Block *forward = sweep.unpackRecord(block, extras[tape])->getBlock();
  // Each record links to the one that its block was entered with.
  extras[tape] =
      sweep.restore(forward->getArguments().take_back(NumExtras)[tape]);
  captures.bind(incoming.drop_front(sweep.flatTypes(results).size()));
  sweep.bind(results, outgoing, incoming);
  sweep.emitBlock(block);
  SmallVector<Value> flat = sweep.flatten(arguments, block.getArguments());
  captures.appendTo(flat);
  llvm::append_range(flat, extras);
  return flat;
}

void WhileRule::reverse(Operation *op, ReverseSweep &sweep) const {
  auto loop = cast<scf::WhileOp>(op);
  Slots entry = entrySlots(sweep, loop), exit = exitSlots(sweep, loop);
  Captures captures(op, sweep);
  SmallVector<Value> flat = sweep.flatten(exit, loop.getResults());
  size_t shared = flat.size();
  captures.appendTo(flat);
  for (Extra extra : {Count, BeforeTape, AfterTape})
    flat.push_back(sweep.recall(op, extra));
  SmallVector<Type> types = sweep.flatTypes(entry);
  llvm::append_range(types, TypeRange(ValueRange(flat).drop_front(shared)));
  scf::WhileOp copy = startWhile(sweep, types, flat);

  flat = reverseRegion(sweep, *loop.getBeforeBody(), entry, exit,
                       loop.getConditionOp().getArgs(), captures, BeforeTape);
  Value more = arith::CmpIOp::create(sweep, arith::CmpIPredicate::ne,
                                     flat.end()[Count - NumExtras],
                                     emitInteger(sweep, 0));
  scf::ConditionOp::create(sweep, more, flat);

  sweep.setInsertionPointToEnd(copy.getAfterBody());
  flat = reverseRegion(sweep, *loop.getAfterBody(), exit, entry,
                       loop.getYieldOp().getResults(), captures, AfterTape);
  Value &count = flat.end()[Count - NumExtras];
  count = arith::SubIOp::create(sweep, count, emitInteger(sweep, 1));
  scf::YieldOp::create(sweep, flat);

  sweep.setInsertionPointAfter(copy);
  captures.bind(sweep.bind(entry, loop.getInits(), copy.getResults()));
}

void autodiff::registerSCFRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, scf::SCFDialect *) {
    attachRule<BranchRule, scf::IfOp, scf::IndexSwitchOp>(context);
    attachRule<ForRule, scf::ForOp>(context);
    attachRule<WhileRule, scf::WhileOp>(context);
  });
}
