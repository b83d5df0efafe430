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

/// Makes the derivatives in `host` release their arenas when an exception
/// passes through them.
void releaseArenasOnUnwind(llvm::Module &host);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_UNWIND_H
