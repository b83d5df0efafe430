#include "NVVM.h"

#include "EnzymeMLIR/Support/Emit.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool needsStream(Operation *op) {
  auto async = dyn_cast<gpu::AsyncOpInterface>(op);
  if (!async || async.getAsyncToken() || !async.getAsyncDependencies().empty())
    return false;
  if (auto allocation = dyn_cast<gpu::AllocOp>(op))
    return !allocation.getHostShared();
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
    return !launch.getAsyncObject();
  return isa<gpu::DeallocOp, gpu::MemcpyOp, gpu::MemsetOp>(op);
}

/// Replaces `op` by one that follows `token`, and returns its own token.
static Value makeAsynchronous(Emitter &b, Operation *op, Value token) {
  cast<gpu::AsyncOpInterface>(op).addAsyncDependency(token);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(token.getType());
  Operation *copy = b.create(state);
  op->replaceAllUsesWith(copy->getResults().drop_back());
  op->erase();
  return copy->getResults().back();
}

static void putOnStream(Block *block) {
  Value token;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    Emitter b(op.getLoc(), &op);
    if (needsStream(&op)) {
      if (!token)
        token = gpu::WaitOp::create(b, b.getType<gpu::AsyncTokenType>(),
                                    ValueRange())
                    .getAsyncToken();
      token = makeAsynchronous(b, &op, token);
    } else if (token && (op.hasTrait<OpTrait::IsTerminator>() ||
                         !isMemoryEffectFree(&op))) {
      gpu::WaitOp::create(b, Type(), std::exchange(token, Value()));
    }
  }
}

void autodiff::putOnStreams(ModuleOp host) { host.walk(putOnStream); }
