// The scratch module: copies of the code that requests reach.

#ifndef ENZYMEMLIR_PLUGIN_COPY_H
#define ENZYMEMLIR_PLUGIN_COPY_H

#include "../Requests/Bind.h"
#include "AfterMarks.h"

#include <memory>

namespace enzyme_mlir {

/// The only call in a stub has a callee whose name starts like this. It stands
/// for the `autodiff.diff`.
constexpr llvm::StringLiteral requestPrefix = "autodiff.request.";

/// A stub of the scratch module.
struct ScratchStub {
  const Stub *stub;
  /// The name of the copy that it differentiates.
  std::string callee;
};

/// An attribute that a symbol is to get in MLIR.
struct Mark {
  std::string symbol;
  llvm::StringRef attribute;
  std::string value;
};

struct Scratch {
  std::unique_ptr<llvm::Module> module;
  /// By name, what the declarations and constants of `module` stand for.
  llvm::StringMap<llvm::GlobalValue *> hostObjects;
  llvm::SmallVector<ScratchStub> stubs;
  llvm::SmallVector<Mark, 0> marks;
  /// The host's functions that the copies call through stand-ins.
  llvm::DenseSet<const llvm::Function *> uncopied;
  /// Whether custom rules were copied, for an outer request to differentiate.
  bool hasCopiedRules = false;
};

/// Copies and simplifies what `roots` reach in the host, which may include
/// other stubs of `all`. Fails only after an error has been reported.
/// That includes the code behind the stand-ins in the reach of `bodies`.
std::optional<Scratch> copyRequests(llvm::ArrayRef<Stub> roots,
                                    llvm::ArrayRef<Stub> all, bool optimize,
                                    Reporter &reporter, Reach bodies);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_COPY_H
