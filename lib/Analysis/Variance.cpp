#include "Variance.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

template <typename Op>
static std::optional<LaunchQuery> match(Operation *op, LaunchQuery::Kind kind) {
  if (auto query = dyn_cast<Op>(op))
    return LaunchQuery{kind, static_cast<unsigned>(query.getDimension())};
  return std::nullopt;
}

std::optional<LaunchQuery> LaunchQuery::of(Operation *op) {
  for (auto found : {match<gpu::ThreadIdOp>(op, ThreadId),
                     match<gpu::BlockIdOp>(op, BlockId),
                     match<gpu::BlockDimOp>(op, BlockSize),
                     match<gpu::GridDimOp>(op, GridSize),
                     match<gpu::GlobalIdOp>(op, GlobalId)})
    if (found)
      return found;
  StringRef name = nvvmName(op);
  if (!name.consume_front("read.ptx.sreg."))
    return std::nullopt;
  auto [what, axis] = name.split('.');
  static constexpr StringLiteral names[] = {"tid", "ctaid", "ntid", "nctaid"};
  const auto *found = llvm::find(names, what);
  if (found == std::end(names) || !llvm::is_contained({"x", "y", "z"}, axis))
    return std::nullopt;
  return LaunchQuery{static_cast<Kind>(found - names),
                     static_cast<unsigned>(axis.front() - 'x')};
}

bool autodiff::isSameInAllThreads(Operation *op) {
  static constexpr StringLiteral dialects[] = {"affine", "arith", "complex",
                                               "index",  "llvm",  "math",
                                               "memref", "ub",    "vector"};
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         llvm::is_contained(dialects, op->getName().getDialectNamespace()) &&
         !isa<LLVM::CallOp, LLVM::CallIntrinsicOp, LLVM::InlineAsmOp>(op);
}

/// For an op that reads an id or a size.
static std::optional<unsigned> varianceOfRegister(Operation *op) {
  if (std::optional<LaunchQuery> query = LaunchQuery::of(op)) {
    bool isGlobal = query->kind == LaunchQuery::GlobalId;
    return (isGlobal || query->kind == LaunchQuery::ThreadId
                ? ByThreadX << query->axis
                : 0) |
           (isGlobal || query->kind == LaunchQuery::BlockId ? ByBlock : 0);
  }
  StringRef name = nvvmName(op);
  if (isa<gpu::LaneIdOp, gpu::SubgroupIdOp>(op) ||
      name.starts_with("read.ptx.sreg.lane"))
    return ByThread;
  if (isa<gpu::SubgroupSizeOp, gpu::NumSubgroupsOp>(op) ||
      name == "read.ptx.sreg.warpsize")
    return 0;
  return std::nullopt;
}

/// Adds what `value` is made of, and returns how it varies beyond those.
static unsigned addSources(Value value, llvm::SetVector<Value> &sources) {
  Operation *op = value.getDefiningOp();
  if (std::optional<unsigned> own = op ? varianceOfRegister(op) : std::nullopt)
    return *own;
  bool isLoad = isa_and_present<memref::LoadOp, LLVM::LoadOp>(op);
  if (isLoad || (op && isSameInAllThreads(op))) {
    sources.insert_range(op->getOperands());
    return isLoad ? ByMemory : 0;
  }
  Operation *owner = op ? op : value.getParentBlock()->getParentOp();
  if (op ? !isa<scf::IfOp>(op)
         : !isa_and_present<scf::ForOp, scf::WhileOp>(owner))
    return ByUnknown;
  if (auto branch = dyn_cast<scf::IfOp>(owner))
    sources.insert(branch.getCondition());
  if (auto loop = dyn_cast<scf::ForOp>(owner);
      loop && value == loop.getInductionVar())
    sources.insert_range(ValueRange{loop.getLowerBound(), loop.getStep()});
  forEachRegionFlow(owner, [&](OpOperand &from, Value to) {
    if (to == value)
      sources.insert(from.get());
  });
  return op ? 0 : ByIteration;
}

unsigned
autodiff::traceVariance(Value value,
                        function_ref<std::optional<unsigned>(Value &)> known) {
  unsigned variance = 0;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  // The list grows as sources are found.
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    std::optional<unsigned> given = known(source);
    variance |= given ? *given : addSources(source, sources);
  }
  return variance;
}
