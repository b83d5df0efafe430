#include "Timeline.h"

#include "EnzymeMLIR/Analysis/Reloads.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Recursion through a loop would raise the estimate forever.
static constexpr double maxFrequency = 1e12;

bool Timeline::Time::join(const Time &other) {
  Time old = *this;
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  frequency = std::max(frequency, other.frequency);
  return first != old.first || last != old.last || frequency != old.frequency;
}

static double countOf(Operation *op) {
  if (op->hasAttr(rareAttrName))
    return 1 / Timeline::usualCount;
  if (auto loop = dyn_cast<scf::ForOp>(op))
    if (std::optional<APInt> count = loop.getStaticTripCount())
      return std::max(count->roundToDouble(), 1.0);
  return isa<LoopLikeOpInterface>(op) ? Timeline::usualCount : 1;
}

void Timeline::add(Operation *op, Time time) {
  if (!program.ops().contains(op))
    return;
  times[op].join(time);
  const Behavior &behavior = program.behavior(op);
  if (behavior.kind == Behavior::Kind::Call &&
      times[behavior.symbol].join(time))
    pending.insert(behavior.symbol);
  time.frequency = std::min(time.frequency * countOf(op), maxFrequency);
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      add(&inner, time);
}

void Timeline::addSteps(Block &block) {
  for (Operation &op : block) {
    ++steps;
    if (!isa<scf::IfOp>(op)) {
      add(&op, {steps, steps, 1});
      continue;
    }
    size_t first = steps;
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        addSteps(inner);
    times[&op] = {first, steps, 1};
  }
}

Timeline::Timeline(const Program &program) : program(program) {
  if (program.runsOnce(program.entry())) {
    addSteps(program.entry().front());
  } else {
    times[program.entry()] = {0, 0, 1};
    pending.insert(program.entry());
  }
  while (!pending.empty()) {
    auto function = cast<FunctionOpInterface>(pending.pop_back_val());
    for (Operation &op : function.front())
      add(&op, times.lookup(function));
  }
}
