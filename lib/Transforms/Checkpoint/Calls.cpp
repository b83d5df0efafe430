// Emits the calls that are tracked. See Note [Tracked calls].

#include "Checkpoints.h"

#include "Runtime.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

LogicalResult Checkpoints::emitTracked(Operation *op, Duties duties,
                                       ForwardSweep &sweep) {
  if (duties.mayRunLater)
    tell(sweep, "beginCall", {});
  Operation *last = emitBool(sweep, true).getDefiningOp();
  if (failed(emitOp(op, sweep)))
    return failure();
  for (Operation *emitted : opsAfter(last, sweep))
    emitted->walk([&](CallOpInterface call) {
      if (calleeNameOf(call) == duties.body->replaced)
        trackedCalls.push_back(
            {call,
             duties.body,
             {keeperOf(sweep), trackerOf(sweep), sweep.arena}});
    });
  if (duties.mayRunLater)
    tell(sweep, "endCall", {});
  return success();
}

void Checkpoints::TrackedCall::redirect() {
  Emitter b(call.getLoc(), call);
  SmallVector<Value> operands(call.getArgOperands());
  llvm::append_range(operands, trailing);
  auto branch = scf::IfOp::create(b, call->getResultTypes(),
                                  isNonNull(b, trailing[1]), true, true);
  for (auto [block, callee] : {std::pair(branch.thenBlock(), body->noting),
                               std::pair(branch.elseBlock(), body->quiet)}) {
    b.setInsertionPointToEnd(block);
    scf::YieldOp::create(
        b, func::CallOp::create(b, callee, operands).getResults().drop_back());
  }
  call->replaceAllUsesWith(branch);
  call.erase();
}
