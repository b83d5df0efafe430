// Lets an exception leave a derivative and reach the requester's handlers.

#ifndef ENZYMEMLIR_PLUGIN_UNWIND_H
#define ENZYMEMLIR_PLUGIN_UNWIND_H

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace enzyme_mlir {

/// Keeps the landing pads of requests while binding sees plain calls.
class RequestHandlers {
public:
  explicit RequestHandlers(llvm::Module &host);
  explicit RequestHandlers(llvm::ArrayRef<llvm::CallBase *> requests);

  /// Makes what has replaced each request unwind to that request's pad.
  void reconnect();

private:
  /// The code from `start` to `holder`, which calls nothing, was one request.
  struct Site {
    llvm::BasicBlock *start;
    llvm::InvokeInst *holder;
  };

  llvm::SmallVector<Site> sites;
};

/// Whether `instruction` is a call that needs an unwind edge.
bool mayThrow(const llvm::Instruction &instruction);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_UNWIND_H
