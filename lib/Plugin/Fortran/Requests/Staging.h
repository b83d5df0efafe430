// The requester's side of a request: checks of the actual arguments, and
// contiguous memory for them.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_STAGING_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_STAGING_H

#include "Adapter.h"
#include "Checks.h"
#include "Match.h"

#include <functional>

namespace enzyme_mlir::fortran {

class Staging {
public:
  /// `host` emits in front of `call`.
  Staging(llvm::CallBase &call, const Plan &plan, llvm::IRBuilder<> &host)
      : call(call), plan(plan), host(host) {}

  /// A message about `binding`, for the running program.
  llvm::Value *text(const Binding &binding, const llvm::Twine &rest = "");
  llvm::Value *bytesOf(llvm::Value *descriptor);

  /// Stops the program unless the actuals of `binding` fit it and each other.
  void check(const Binding &binding, int strictness);

  /// Checks `binding`, and copies its sections `when` that says.
  Adapter::Import memoryOf(const Binding &binding, int strictness,
                           llvm::Value *when = nullptr);
  Adapter::Import memoryOfResult(const Binding &result);

  /// Emits what follows the request.
  void finish();

private:
  /// A value that may get new memory, and the shadow that must follow it.
  struct Pair {
    llvm::Value *value, *shadow;
    bool isOriginal;
  };

  llvm::Value *temporary(llvm::Type *type, unsigned count,
                         llvm::Constant *contents);
  /// The elements of `actual` side by side. `way` says what becomes of a copy.
  llvm::Value *pack(const Actual &actual, int way, llvm::Value *when);
  llvm::Value *pack(const Actual &actual, int way, int when = IfScattered) {
    return pack(actual, way, host.getInt64(when));
  }
  void checkCount(const Binding &binding);
  void unstack(Adapter::Import &import, const Binding &binding,
               llvm::Value *bytes);
  bool isReverse() const { return plan.entry != EntryPoint::Forward; }

  llvm::CallBase &call;
  const Plan &plan;
  llvm::IRBuilder<> &host;
  std::vector<std::function<void()>> afterRequest;
  llvm::SmallVector<Pair> followed;
};

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_STAGING_H
