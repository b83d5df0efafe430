// Traces a value back to constants, or to the index of its thread.

#include "Threads.h"

#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool readsThreadIndex(Operation *op) {
  StringRef name = nvvmName(op);
  if (name.consume_front("read.ptx.sreg."))
    return name.starts_with("tid.") || name.starts_with("lane");
  return llvm::is_contained<StringRef>(
      {"gpu.thread_id", "gpu.global_id", "gpu.lane_id", "gpu.subgroup_id"},
      op->getName().getStringRef());
}

/// Adds what `value` is made of; false if that is not known. Threads that
/// compare a value of a loop are taken to be in the same iteration.
static bool addSources(Value value, const Program &program,
                       llvm::SetVector<Value> &sources) {
  Operation *op = value.getDefiningOp();
  if (op && program.behavior(op).isPure()) {
    sources.insert_range(Program::inputsOf(op));
    return true;
  }
  Operation *owner = op ? op : value.getParentBlock()->getParentOp();
  if (owner == program.entry())
    return program.entry().getArgAttr(cast<BlockArgument>(value).getArgNumber(),
                                      uniformAttrName) != nullptr;
  if (op ? !isa<scf::IfOp>(op) : !isa<scf::ForOp, scf::WhileOp>(owner))
    return false;
  if (auto branch = dyn_cast<scf::IfOp>(owner))
    sources.insert(branch.getCondition());
  if (auto loop = dyn_cast<scf::ForOp>(owner);
      loop && value == loop.getInductionVar()) {
    sources.insert(loop.getLowerBound());
    sources.insert(loop.getStep());
  }
  forEachRegionFlow(owner, [&](OpOperand &from, Value to) {
    if (to == value)
      sources.insert(from.get());
  });
  return true;
}

Variation autodiff::variationOf(Value value, const Program &program) {
  Variation variation = Variation::None;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  // The list grows as sources are found.
  for (size_t next = 0; next < sources.size(); ++next) {
    if (Operation *op = sources[next].getDefiningOp();
        op && readsThreadIndex(op))
      return Variation::ByThreadIndex;
    if (!addSources(sources[next], program, sources))
      variation = Variation::Unknown;
  }
  return variation;
}
