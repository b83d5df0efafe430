// Stubs that the link defines.
//
// Under -flto a stub is a weak function with a name of its own, so that no
// optimizer looks into it. Its body is provisional: the derivative as far as
// one file can tell, or else a call of an undefined symbol whose name says how
// to link. With the plugin, the link replaces either, since other files may
// hold more rules and more targets of pointers.

#ifndef ENZYMEMLIR_PLUGIN_DEFERRED_H
#define ENZYMEMLIR_PLUGIN_DEFERRED_H

#include "../Requests/Bind.h"

namespace enzyme_mlir {

/// Names each stub for the whole program, and records in metadata what it asks
/// for. That must come before the snapshot.
void recordStubs(llvm::ArrayRef<Stub> stubs);

/// Gives the function that a stub now is its provisional form.
void deferStub(llvm::Function &function, const Stub &stub);

/// Makes the requests that are still unbound fail to link with advice.
void deferRequests(llvm::Module &module);

bool isDeferredStub(const llvm::Function &function);

struct ResumedStubs {
  /// Those that the program uses.
  std::vector<Stub> live;
  /// Those that only unoptimized code calls.
  std::vector<Stub> dead;
  /// By stub, the derivative that its own file has made, if any.
  llvm::DenseMap<llvm::Function *, llvm::Function *> provisional;
};

/// Reads the records that the snapshots have brought, and makes their stubs
/// declarations again.
ResumedStubs resumeStubs(llvm::Module &module, Reporter &reporter);

/// Makes `__enzyme_iter` count the requests of all files, not only its own.
void shareDepth(llvm::Module &module, llvm::ArrayRef<Stub> stubs);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_DEFERRED_H
