#include "Barriers.h"

using namespace mlir;
using namespace mlir::autodiff;

SmallVector<Operation *> autodiff::barriersUnder(Operation *root,
                                                 const Program &program) {
  SmallVector<Operation *> barriers;
  if (!isOnDevice(root))
    return barriers;
  llvm::SetVector<Operation *> roots;
  roots.insert(root);
  // The list grows as calls are found.
  for (size_t next = 0; next < roots.size(); ++next) {
    roots[next]->walk([&](Operation *op) {
      if (!program.ops().contains(op))
        return;
      if (program.behavior(op).kind == Behavior::Kind::Call)
        roots.insert(program.behavior(op).symbol);
      else if (syncOf(op) != Sync::None)
        barriers.push_back(op);
    });
  }
  return barriers;
}
