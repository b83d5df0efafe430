// Replaces each request in the host by a call of a stub.

#ifndef ENZYMEMLIR_PLUGIN_BIND_H
#define ENZYMEMLIR_PLUGIN_BIND_H

#include "../Reporter.h"
#include "../Types/Layout.h"
#include "Aliases.h"
#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "Request.h"

#include <vector>

namespace enzyme_mlir {

/// A function that is to hold one `autodiff.diff`. It takes the op's operands
/// except the seed, and returns its results, in a struct if there are several.
struct Stub {
  /// In the host, without a body until the derivative is linked in.
  llvm::Function *declaration = nullptr;
  llvm::Function *callee = nullptr;
  llvm::Function *requester = nullptr;
  Position position;
  RequestFlags flags;
  /// Those that its file was compiled with, if it has waited for a link.
  mlir::autodiff::PipelineOptions options;
  std::vector<Alias> aliases;
  /// Whether its calls are counted for `__enzyme_iter`.
  bool isCounted = false;
  /// One for each parameter of the callee.
  llvm::SmallVector<Activity> arguments;
  /// What each parameter points to, as far as the requester knows.
  llvm::SmallVector<Layout, 0> pointees;
  /// Empty if the callee returns nothing in registers.
  llvm::SmallVector<Activity, 1> results;
  /// In split mode: the parameters whose memory does not change, and what a
  /// second half must agree on.
  llvm::SmallVector<int32_t, 0> notOverwritten;
  int64_t signature = 0;
};

/// Fails if `callee` has neither a body nor a known derivative.
llvm::Error checkHasDerivative(const llvm::Function &callee, Mode mode);

/// Writes `options` on each request of `module`, for the link to find.
void attachOptions(llvm::Module &module,
                   const mlir::autodiff::PipelineOptions &options);

/// Binds every well-formed request of `module` and reports the others. With
/// `canWait`, a link follows: a function needs no body yet, and a request whose
/// function is unknown stays as it is.
std::vector<Stub> bindRequests(llvm::Module &module, bool canWait,
                               Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_BIND_H
