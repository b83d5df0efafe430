// Builds the kernel of Note [Gathers].

#include "Sums.h"

#include "../Raise/Raise.h"
#include "../Structure/Reductions.h"
#include "../Tape/Plan.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

#include <set>

using namespace mlir;
using namespace mlir::autodiff;

namespace {
class GatherBuilder {
public:
  GatherBuilder(KernelAccesses &accesses, const Stencil &stencil, Block &body)
      : accesses(accesses), stencil(stencil), body(body),
        b(Emitter::atBlockEnd(accesses.kernel.root->getLoc(), &body)) {}

  /// Returns the block that holds the copies.
  Block *emit();

private:
  using Ids = std::array<Value, numAxes>;

  Value index(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  void startAxis(unsigned axis);
  void emitCopy(const Shift &shift);
  Value emitIdFor(Value original, const Ids &ids);

  KernelAccesses &accesses;
  const Stencil &stencil;
  Block &body;
  Emitter b;
  Ids blockSize, threads, owner;
};
} // namespace

/// The owners reach past the grid by the farthest shift. The first threads take
/// those too.
void GatherBuilder::startAxis(unsigned axis) {
  const Geometry &geometry = accesses.kernel.geometry;
  auto dimension = static_cast<gpu::Dimension>(axis);
  std::optional<int64_t> block = geometry.block[axis],
                         grid = geometry.grid[axis];
  blockSize[axis] =
      block ? index(*block) : Value(gpu::BlockDimOp::create(b, dimension));
  Value blocks =
      grid ? index(*grid) : Value(gpu::GridDimOp::create(b, dimension));
  threads[axis] = arith::MulIOp::create(b, blocks, blockSize[axis]);
  Value start = arith::MulIOp::create(b, gpu::BlockIdOp::create(b, dimension),
                                      blockSize[axis]);
  owner[axis] =
      arith::AddIOp::create(b, start, gpu::ThreadIdOp::create(b, dimension));
  int64_t reach = 0;
  for (const Shift &shift : llvm::make_second_range(stencil))
    reach = std::max(reach, shift[axis]);
  if (reach == 0)
    return;
  Value end = arith::AddIOp::create(b, threads[axis], index(reach));
  auto loop = scf::ForOp::create(b, owner[axis], end, threads[axis]);
  owner[axis] = loop.getInductionVar();
  b.setInsertionPointToStart(loop.getBody());
}

/// What `original` is in the thread with the global `ids`; null if it follows
/// from other values.
Value GatherBuilder::emitIdFor(Value original, const Ids &ids) {
  Indices &indices = accesses.indices;
  Type type = original.getType();
  for (unsigned axis : llvm::seq(type.isIndex() ? numAxes : 0)) {
    Polynomial id = indices.get({LaunchQuery::GlobalId, axis});
    std::optional<int64_t> offset = (indices.expand(original) - id).constant();
    if (offset && !id.constant())
      return arith::AddIOp::create(b, ids[axis], index(*offset));
  }
  std::optional<LaunchQuery> query = LaunchQuery::of(original.getDefiningOp());
  if (!query || query->kind == LaunchQuery::BlockSize ||
      query->kind == LaunchQuery::GridSize)
    return {};
  Value id = ids[query->axis], size = blockSize[query->axis];
  if (query->kind == LaunchQuery::ThreadId)
    id = arith::RemUIOp::create(b, id, size);
  else if (query->kind == LaunchQuery::BlockId)
    id = arith::DivUIOp::create(b, id, size);
  return castInteger(b, id, type);
}

void GatherBuilder::emitCopy(const Shift &shift) {
  Ids ids;
  Value exists = emitBool(b, true);
  for (unsigned axis : llvm::seq(numAxes)) {
    ids[axis] = arith::SubIOp::create(b, owner[axis], index(shift[axis]));
    if (isa<BlockArgument>(owner[axis]))
      exists = arith::AndIOp::create(
          b, exists,
          arith::CmpIOp::create(b, arith::CmpIPredicate::ult, ids[axis],
                                threads[axis]));
  }
  Block &original = accesses.kernel.root->getRegion(0).front();
  IRMapping copies;
  copies.map(original.getArguments(), body.getArguments());
  emitIf(b, exists, [&] {
    for (Operation &op : original.without_terminator())
      b.clone(op, copies);
  });
  for (auto [callee, call] : accesses.kernel.calls)
    copyInline(copies.lookup(call), cast<FunctionOpInterface>(callee), copies);
  accesses.kernel.walk([&](Operation *op) {
    if (op->getNumResults() != 1 || op->getNumRegions() != 0)
      return;
    OpBuilder::InsertionGuard guard(b);
    Operation *copy = copies.lookup(op);
    b.setInsertionPoint(copy);
    if (Value id = emitIdFor(op->getResult(0), ids))
      copy->getResult(0).replaceAllUsesWith(id);
  });
  for (const ArrayAccess &access : accesses.all) {
    const auto *found = stencil.find(access.op);
    bool isKept = found != stencil.end() && found->second == shift;
    if (!isKept && access.kind != ArrayAccess::Kind::Read)
      copies.lookup(access.op)->erase();
  }
}

Block *GatherBuilder::emit() {
  b.setInsertionPoint(gpu::ReturnOp::create(b));
  for (unsigned axis : llvm::reverse(llvm::seq(numAxes)))
    startAxis(axis);
  auto shifts = llvm::make_second_range(stencil);
  for (const Shift &shift : std::set<Shift>(shifts.begin(), shifts.end()))
    emitCopy(shift);
  return b.getBlock();
}

/// Leaves one sum for each address, at the end of `block`.
static void mergeSums(const DeviceKernel &kernel, Block *block,
                      SymbolTableCollection &symbols) {
  KernelAccesses accesses(kernel, symbols);
  SmallVector<SmallVector<const ArrayAccess *>> groups;
  for (const ArrayAccess &sum : accesses.sums()) {
    if (!hasAddressBefore(cast<AccumulateOp>(sum.op),
                          block->findAncestorOpInBlock(*sum.op)))
      continue;
    auto *group = llvm::find_if(groups, [&](const auto &others) {
      return sum.index && sum.array == others.front()->array &&
             sum.type == others.front()->type &&
             sum.index == others.front()->index;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&sum);
  }
  auto b = Emitter::atBlockTerminator(kernel.root->getLoc(), block);
  for (ArrayRef<const ArrayAccess *> group : groups) {
    auto first = cast<AccumulateOp>(group.front()->op);
    moveAddressBefore(first, block->findAncestorOpInBlock(*first));
    CarriedSum total{emitZero(b, group.front()->type), emitBool(b, false)};
    for (const ArrayAccess *sum : group) {
      CarriedSum term = carryOut(cast<AccumulateOp>(sum->op), block);
      total = {emitSum(b, total.value, term.value),
               arith::OrIOp::create(b, total.ran, term.ran)};
      if (sum->op != first)
        sum->op->erase();
    }
    moveSum(b, first, total);
  }
}

Operation *autodiff::emitGatherKernel(KernelAccesses &accesses,
                                      const Stencil &stencil,
                                      SymbolTableCollection &symbols) {
  Operation *original = accesses.kernel.root;
  auto gather = cast<FunctionOpInterface>(original->cloneWithoutRegions());
  insertCopy(original, gather, "_gather", symbols);
  Block &body = gather.getFunctionBody().emplaceBlock();
  for (BlockArgument argument : original->getRegion(0).getArguments())
    body.addArgument(argument.getType(), argument.getLoc());
  mergeSums(DeviceKernel{gather}, GatherBuilder(accesses, stencil, body).emit(),
            symbols);
  gather->walk(makePlain);
  Simplifier(gather.getContext()).run(gather);
  return gather;
}
