// The derivatives of the toy ops. docs/extending.md walks through this file.

#include "Toy.h"

#include "EnzymeMLIR/Rules/Elementwise.h"
#include "EnzymeMLIR/Rules/Registration.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

static Term softplusSlope(Partial &partial, Term d) {
  return d / ((-partial.x()).apply<math::ExpOp>() + 1);
}

/// Starts a loop over [0, count) without a terminator, and moves into it.
static scf::ForOp enterLoop(Sweep &sweep, Value count, ValueRange starts) {
  Value first = emitInteger(sweep, 0), step = emitInteger(sweep, 1);
  auto loop =
      scf::ForOp::create(sweep, first, count, step, starts, [](auto &&...) {});
  sweep.setInsertionPointToEnd(loop.getBody());
  return loop;
}

static void leaveLoop(Sweep &sweep, scf::ForOp loop, ValueRange next) {
  scf::YieldOp::create(sweep, next);
  sweep.setInsertionPointAfter(loop);
}

namespace {
struct SoftplusRule : ElementwiseRule {
  SoftplusRule() : ElementwiseRule(softplusSlope, /*time=*/80) {}
};

struct RepeatRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Behavior::Kind::Control;
  }

  Directions directions() const override { return Directions::All; }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    auto repeat = cast<toy::RepeatOp>(op);
    Block &body = *repeat.getBody();
    Slots slots = sweep.slotsOf({body.getArguments(), repeat.getEnds()});
    Value count = sweep.primal(repeat.getCount()), tape;
    if (!sweep.hasTangents())
      tape =
          TapeNewOp::create(sweep, sweep.arena, count, sweep.getArrayAttr({}));

    scf::ForOp loop =
        enterLoop(sweep, count, sweep.flatten(slots, repeat.getStarts()));
    sweep.bind(slots, body.getArguments(), loop.getRegionIterArgs());
    if (failed(sweep.emitBlock(body)))
      return failure();
    SmallVector<Value> next = sweep.flatten(slots, body.back().getOperands());
    if (tape)
      sweep.writeRecord(body, tape, loop.getInductionVar(), count);
    leaveLoop(sweep, loop, next);

    sweep.bind(slots, repeat.getEnds(), loop.getResults());
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    auto repeat = cast<toy::RepeatOp>(op);
    Block &body = *repeat.getBody();
    Slots slots = sweep.slotsOf({body.getArguments(), repeat.getEnds()});
    // The loop also carries the adjoints of the outer values that it uses.
    SmallVector<Value> outer = sweep.activeCaptures(op);
    Slots outerSlots = sweep.slotsOf({outer});
    auto take = [&](ValueRange values) {
      SmallVector<Value> adjoints = sweep.flatten(slots, values);
      adjoints.append(sweep.flatten(outerSlots, outer));
      return adjoints;
    };
    auto give = [&](ValueRange values, ValueRange adjoints) {
      sweep.bind(outerSlots, outer, sweep.bind(slots, values, adjoints));
    };

    Value count = sweep.primal(repeat.getCount());
    Value last = arith::SubIOp::create(sweep, count, emitInteger(sweep, 1));
    scf::ForOp loop = enterLoop(sweep, count, take(repeat.getEnds()));
    sweep.readRecord(
        body, arith::SubIOp::create(sweep, last, loop.getInductionVar()));
    give(body.back().getOperands(), loop.getRegionIterArgs());
    sweep.emitBlock(body);
    leaveLoop(sweep, loop, take(body.getArguments()));
    give(repeat.getStarts(), loop.getResults());
  }
};
} // namespace

void toy::registerRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, ToyDialect *) {
    attachRule<SoftplusRule, SoftplusOp>(context);
    attachRule<RepeatRule, RepeatOp>(context);
  });
}
