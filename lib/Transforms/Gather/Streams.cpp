// Sorts the accesses of a loop into streams.

#include "Gather.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

/// Accesses that are more iterations apart belong to different streams.
static constexpr int64_t maxGap = 4;

template <typename Op>
static bool isPlain(Operation *op) {
  auto access = dyn_cast<Op>(op);
  return access && !access.getVolatile_() &&
         access.getOrdering() == LLVM::AtomicOrdering::not_atomic;
}

std::optional<Access> Access::of(Operation *op) {
  Access access{op};
  if (!access.isShadow() && !isPlain<LLVM::LoadOp>(op) &&
      !isPlain<LLVM::StoreOp>(op))
    return std::nullopt;
  if (!isa<LLVM::LLVMPointerType>(access.address().get().getType()) ||
      sizeOf(access.value().getType()) == 0)
    return std::nullopt;
  return access;
}

OpOperand &Access::address() const {
  return op->getOpOperand(isLoad() ? 0 : 1);
}

Value Access::value() const {
  return isLoad() ? op->getResult(0) : op->getOperand(0);
}

bool Access::isAccumulation() const { return isa<AccumulateOp>(op); }

bool Access::isShadow() const {
  return isa<ShadowLoadOp, ShadowStoreOp, AccumulateOp>(op);
}

bool Stream::onlyLoads() const {
  return llvm::all_of(accesses, std::mem_fn(&Access::isLoad));
}

bool Stream::onlyAccumulates() const {
  return llvm::all_of(accesses, std::mem_fn(&Access::isAccumulation));
}

bool Stream::isUniform() const {
  return llvm::all_of(accesses, [&](const Access &access) {
    return !access.isConditional &&
           access.value().getType() == accesses.front().value().getType();
  });
}

std::pair<Linear, Linear> Stream::range(const Linear &first,
                                        const Linear &last) const {
  int64_t begin = accesses.front().offset, end = begin;
  for (const Access &access : accesses)
    end = std::max(end, access.offset + sizeOf(access.value().getType()));
  return {origin->at(stride() < 0 ? last : first).plus(begin),
          origin->at(stride() < 0 ? first : last).plus(end)};
}

bool Body::hasEdges() const {
  return llvm::any_of(assumptions, [](const Assumption &assumption) {
    return assumption.kind != Assumption::Kind::Range;
  });
}

namespace {
struct Collector {
  explicit Collector(scf::ForOp loop) : loop(loop), forms(loop) {}

  bool visit(Block &block, bool isConditional);
  bool visit(scf::IfOp branch, bool isConditional);
  void add(Access access);

  scf::ForOp loop;
  Forms forms;
  Needs needs;
  Body body;
};
} // namespace

void Collector::add(Access access) {
  std::optional<Form> form = forms.of(access.address().get());
  if (!form || !isWithin(form->sum.constant, maxIterations)) {
    body.streams.push_back({std::nullopt, {access}});
    return;
  }
  needs.insert_range(form->needs);
  access.offset = std::exchange(form->sum.constant, 0);
  Stream *stream = llvm::find_if(body.streams, [&](const Stream &other) {
    return other.origin && other.isShadow() == access.isShadow() &&
           other.origin->minus(form->sum).isConstant();
  });
  if (stream == body.streams.end())
    stream = &body.streams.emplace_back(Stream{form->sum, {}});
  auto *next = llvm::find_if(stream->accesses, [&](const Access &other) {
    return other.offset > access.offset;
  });
  stream->accesses.insert(next, access);
}

static int64_t countAccesses(Region &region) {
  int64_t count = 0;
  region.walk([&](Operation *op) { count += Access::of(op) ? 1 : 0; });
  return count;
}

/// The interior is taken to go the way that has more to do.
bool Collector::visit(scf::IfOp branch, bool isConditional) {
  int64_t lead = countAccesses(branch.getThenRegion()) -
                 countAccesses(branch.getElseRegion());
  std::optional<Needs> more;
  if (!isConditional && lead != 0 &&
      !loop.isDefinedOutsideOfLoop(branch.getCondition()))
    more = forms.assume(branch.getCondition(), lead > 0);
  if (!more)
    return visit(*branch.thenBlock(), true) &&
           (!branch.elseBlock() || visit(*branch.elseBlock(), true));
  needs.insert_range(*more);
  body.branches[branch] = lead > 0;
  return visit(lead > 0 ? *branch.thenBlock() : *branch.elseBlock(), false);
}

bool Collector::visit(Block &block, bool isConditional) {
  for (Operation &op : block.without_terminator()) {
    if (std::optional<Access> access = Access::of(&op)) {
      access->isConditional = isConditional;
      add(*access);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      if (!visit(branch, isConditional))
        return false;
    } else if (isa<TapeWriteOp>(op)) {
      body.writesTape = true;
    } else if (!isa<TapeReadOp, UnpackOp>(op) && !isMemoryEffectFree(&op)) {
      return false;
    }
  }
  return true;
}

void gather::hoistIndexMath(scf::ForOp loop) {
  loop.getBody()->walk([&](Operation *op) {
    if (isIndexMath(op) && llvm::all_of(op->getOperands(), [&](Value operand) {
          return loop.isDefinedOutsideOfLoop(operand);
        }))
      op->moveBefore(loop);
  });
}

/// Rows of a constant length differ only in their offsets.
static SmallVector<Stream, 0> splitAtGaps(ArrayRef<Stream> streams) {
  SmallVector<Stream, 0> parts;
  for (const Stream &stream : streams) {
    int64_t reach = stream.origin ? maxGap * std::abs(stream.stride()) : 0;
    parts.push_back({stream.origin, {}});
    for (const Access &access : stream.accesses) {
      if (reach != 0 && !parts.back().accesses.empty() &&
          access.offset - parts.back().accesses.back().offset > reach)
        parts.push_back({stream.origin, {}});
      parts.back().accesses.push_back(access);
    }
  }
  return parts;
}

std::optional<Body> gather::describeBody(scf::ForOp loop) {
  hoistIndexMath(loop);
  Collector collector(loop);
  if (!collector.visit(*loop.getBody(), /*isConditional=*/false))
    return std::nullopt;
  Body &body = collector.body;
  body.streams = splitAtGaps(body.streams);
  for (unsigned index : collector.needs)
    body.assumptions.push_back(collector.forms[index]);
  for (Operation &op : *loop.getBody()) {
    std::optional<Form> form =
        isRemainder(&op) ? collector.forms.of(op.getResult(0)) : std::nullopt;
    if (form && form->sum.stride != 0 &&
        llvm::set_is_subset(form->needs, collector.needs))
      body.remainders[&op] = form->sum;
  }
  return std::move(body);
}
