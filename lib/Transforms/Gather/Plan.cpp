// Decides how the interior of a loop is to run.

#include "Gather.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

static constexpr size_t maxTests = 96;

/// The most iterations that an accumulation waits.
static constexpr int64_t maxDelay = 16;

//===----------------------------------------------------------------------===//
// Carried values
//===----------------------------------------------------------------------===//

static bool isAddition(Operation *op) {
  auto add = dyn_cast<arith::AddFOp>(op);
  return isa<arith::OrIOp>(op) ||
         (add &&
          bitEnumContainsAll(add.getFastmath(), arith::FastMathFlags::reassoc));
}

/// Whether each iteration only adds to `carried`, a sum or a guard.
static bool isSum(scf::ForOp loop, BlockArgument carried) {
  OpOperand *next = loop.getTiedLoopYieldedValue(carried);
  if (carried.use_empty() && loop.isDefinedOutsideOfLoop(next->get()))
    return true;
  llvm::SetVector<Value> partial;
  partial.insert(carried);
  for (size_t i = 0; i < partial.size(); ++i) {
    for (OpOperand &use : partial[i].getUses()) {
      Operation *user = use.getOwner();
      if (isAddition(user) ||
          (isa<arith::SelectOp>(user) && use.getOperandNumber() != 0))
        partial.insert(user->getResult(0));
      else if (isa<scf::YieldOp>(user) && isa<scf::IfOp>(user->getParentOp()))
        partial.insert(user->getParentOp()->getResult(use.getOperandNumber()));
      else if (&use != next)
        return false;
    }
  }
  auto isPartial = [&](Value value) {
    return partial.contains(value) ||
           (value.getType().isInteger(1) && matchPattern(value, m_One()));
  };
  auto holdsItOnce = [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isAddition(op))
      return llvm::count_if(op->getOperands(), isPartial) == 1;
    if (isa<arith::SelectOp>(op))
      return llvm::all_of(op->getOperands().drop_front(), isPartial);
    return llvm::all_of(op->getRegions(), [&](Region &region) {
      return isPartial(region.front().getTerminator()->getOperand(
          cast<OpResult>(value).getResultNumber()));
    });
  };
  return isPartial(next->get()) &&
         llvm::all_of(llvm::drop_begin(partial), holdsItOnce);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static bool isAllocation(Value pointer) {
  Operation *op = pointer.getDefiningOp();
  if (auto call = dyn_cast_if_present<LLVM::CallOp>(op))
    return call.getCallee() == "malloc" || call.getCallee() == "calloc";
  return isa_and_nonnull<LLVM::AllocaOp, ShadowAllocOp>(op);
}

static FunctionOpInterface functionOfParameter(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return {};
  return dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
}

static bool isSurelyApart(const Stream &x, const Stream &y) {
  auto excludes = [&](Value pointer, Value other) {
    if (!isAllocation(other) && !functionOfParameter(other))
      return false;
    FunctionOpInterface function = functionOfParameter(pointer);
    return isAllocation(pointer) ||
           (function && !x.isShadow() &&
            function.getArgAttr(cast<BlockArgument>(pointer).getArgNumber(),
                                LLVM::LLVMDialect::getNoAliasAttrName()));
  };
  Value a = x.origin->base(), b = y.origin->base();
  return a != b && (excludes(a, b) || excludes(b, a));
}

/// Whether one stream runs far into the other, so that a test would fail.
static bool isSurelyOverlapping(const Stream &x, const Stream &y, Value count) {
  Linear half = Linear::of(count);
  if (!half.isConstant() || !x.origin->minus(*y.origin).isConstant())
    return false;
  return std::abs(x.accesses.front().offset - y.accesses.front().offset) <
         std::min(half.constant, maxIterations) / 2 * std::abs(x.stride());
}

/// Plans a test that two streams lie apart, if their order matters.
static bool separate(const Stream &x, const Stream &y, Value count,
                     Plan &plan) {
  if (x.isShadow() != y.isShadow() || (x.onlyLoads() && y.onlyLoads()))
    return true;
  if (!x.origin || !y.origin || isSurelyOverlapping(x, y, count))
    return false;
  if (!isSurelyApart(x, y))
    plan.apart.emplace_back(&x, &y);
  return plan.apart.size() <= maxTests;
}

static bool canGather(const Stream &stream) {
  if (!stream.origin || !stream.onlyAccumulates() || !stream.isUniform())
    return false;
  int64_t span = stream.accesses.back().offset - stream.accesses.front().offset;
  return stream.stride() == 0 || span <= maxDelay * std::abs(stream.stride());
}

/// A guess, which only chooses between two ways to run a loop.
static bool variesWithLoop(Value value) {
  constexpr size_t maxValues = 64;
  llvm::SmallSetVector<Value, 16> sources;
  sources.insert(value);
  for (size_t i = 0; i < std::min(sources.size(), maxValues); ++i) {
    Operation *op = sources[i].getDefiningOp();
    if (op ? isa<TapeReadOp>(op) : !functionOfParameter(sources[i]))
      return true;
    if (op && isIndexMath(op))
      sources.insert_range(op->getOperands());
  }
  return false;
}

/// Whether two streams look like `d[i - n]` and `d[i + n]` in a loop over all
/// cells of a grid. In a loop over one row, an outer loop would move them.
static bool areInterleaved(const Stream &x, const Stream &y, Value count) {
  if (!canGather(x) || !canGather(y) || x.stride() == 0 ||
      x.stride() != y.stride() || x.origin->base() != y.origin->base())
    return false;
  if (x.origin->minus(*y.origin).isConstant() && Linear::of(count).isConstant())
    return isSurelyOverlapping(x, y, count);
  auto isFixed = [&](Linear::Term term) {
    return term.value == x.origin->base() || !variesWithLoop(term.value);
  };
  return llvm::all_of(x.origin->terms, isFixed) &&
         llvm::all_of(y.origin->terms, isFixed);
}

/// The most iterations between one accumulation to an address and the next.
static int64_t longestWait(const Stream &stream) {
  int64_t step = std::abs(stream.stride()), longest = 0;
  if (step == 0)
    return 0;
  DenseMap<int64_t, int64_t> latest;
  for (const Access &access : stream.accesses) {
    int64_t offset = access.offset - stream.accesses.front().offset;
    int64_t &before = latest.try_emplace(offset % step, offset).first->second;
    longest =
        std::max(longest, (offset - std::exchange(before, offset)) / step);
  }
  return longest;
}

static void gatherStream(const Stream &stream, Plan &plan) {
  plan.gathered.push_back(&stream);
  // A shorter loop would flush zeros to addresses that it never touches.
  plan.minIterations = std::max(plan.minIterations, longestWait(stream));
}

/// Whether no two iterations of the new loop meet in `stream`.
static bool isIndependent(const Stream &stream) {
  if (stream.onlyLoads())
    return true;
  if (!stream.origin || stream.stride() == 0)
    return canGather(stream);
  int64_t step = std::abs(stream.stride());
  bool isGathered = canGather(stream), isUniform = stream.isUniform();
  for (auto [index, x] : llvm::enumerate(stream.accesses)) {
    int64_t size = sizeOf(x.value().getType());
    // LLVM reorders the strided accesses of a parallel loop even within one
    // iteration. Only a uniform stream is left with none that this would harm.
    if (size > step || (size < step && !isUniform))
      return false;
    for (const Access &y : llvm::drop_begin(stream.accesses, index + 1)) {
      int64_t distance = y.offset - x.offset, phase = distance % step;
      bool isOneCell = isGathered ? phase == 0 : distance == 0;
      if (!isOneCell && (phase < size || step - phase < size))
        return false;
    }
  }
  return true;
}

std::optional<Plan> gather::planParallel(scf::ForOp loop, const Body &body) {
  if (body.writesTape || !llvm::all_of(body.streams, isIndependent) ||
      !llvm::all_of(loop.getRegionIterArgs(), [&](BlockArgument carried) {
        return isSum(loop, carried);
      }))
    return std::nullopt;
  Plan plan;
  int64_t descending = 0;
  for (auto [index, stream] : llvm::enumerate(body.streams)) {
    for (const Stream &other : llvm::drop_begin(body.streams, index + 1))
      if (areInterleaved(stream, other, loop.getUpperBound()))
        plan.interleaved.emplace_back(&stream, &other);
      else if (!separate(stream, other, loop.getUpperBound(), plan))
        return std::nullopt;
    if (canGather(stream))
      gatherStream(stream, plan);
    if (stream.origin && stream.stride() != 0)
      descending += stream.stride() < 0 ? 1 : -1;
  }
  if (plan.interleaved.size() > maxTests)
    return std::nullopt;
  plan.isParallel = true;
  plan.isReversed = descending > 0;
  return plan;
}

static bool gainsByGathering(const Stream &stream) {
  return canGather(stream) && (stream.stride() == 0 || longestWait(stream) > 0);
}

/// Accumulations commute, so they need only avoid the loads and stores.
static Plan planInOrder(scf::ForOp loop, const Body &body) {
  Plan plan;
  for (const Stream &stream : body.streams) {
    if (!gainsByGathering(stream))
      continue;
    size_t tests = plan.apart.size();
    if (llvm::all_of(body.streams, [&](const Stream &other) {
          return other.onlyAccumulates() ||
                 separate(stream, other, loop.getUpperBound(), plan);
        }))
      gatherStream(stream, plan);
    else
      plan.apart.truncate(tests);
  }
  return plan;
}

std::optional<Plan> gather::makePlan(scf::ForOp loop, const Body &body) {
  auto hasForm = [](const Stream &stream) { return stream.origin.has_value(); };
  if (body.hasEdges() && !llvm::all_of(body.streams, hasForm))
    return std::nullopt;
  bool hasShadows = llvm::any_of(body.streams, std::mem_fn(&Stream::isShadow));
  std::optional<Plan> plan =
      hasShadows ? planParallel(loop, body) : std::nullopt;
  if (!plan)
    plan = planInOrder(loop, body);
  bool gains = body.hasEdges() || plan->isReversed ||
               llvm::any_of(plan->gathered, [](const Stream *stream) {
                 return gainsByGathering(*stream);
               });
  return gains ? plan : std::nullopt;
}
