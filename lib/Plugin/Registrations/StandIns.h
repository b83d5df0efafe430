// A function whose derivative the user has registered is not copied. Its calls
// reach a stand-in: a declaration that no optimizer knows anything about.

#ifndef ENZYMEMLIR_PLUGIN_STANDINS_H
#define ENZYMEMLIR_PLUGIN_STANDINS_H

#include "../Copy/Copy.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/ValueHandle.h"

namespace enzyme_mlir {

/// The modes in which a copy is differentiated. One that is in none has no
/// stand-ins.
enum Modes : uint8_t { NoMode = 0, InForward = 1, InReverse = 2, InBoth = 3 };

inline Modes modesOf(const Stub &stub) {
  return stub.flags.mode == Mode::Forward ? InForward : InReverse;
}

/// Whether the body of `function` does not matter in one of `modes`.
bool needsStandIn(const llvm::Function &function, Modes modes);

class StandIns {
public:
  StandIns(const llvm::Module &host, Scratch &scratch, Reporter &reporter);

  /// The modes that a copy for `wanted` serves. The two share their copies
  /// unless some function has a rule for only one.
  Modes widen(Modes wanted) const {
    return hasOneSidedRule || wanted == NoMode ? wanted : InBoth;
  }

  /// Points `call` at a stand-in if it needs one. Returns whether it does.
  bool redirect(llvm::CallBase &call, Modes modes);

  /// Cuts off the derivatives of what `copy` stores in inactive globals, since
  /// the optimizer may hand such a value straight to a later load.
  void freezeStores(llvm::Function &copy);

  /// Adapts the rules of the stand-ins that are still called, and returns all
  /// adapters so far.
  llvm::SmallVector<llvm::Function *> adaptRules();

  /// The host's definitions that a forward sweep may run for a call of
  /// `callee`, if that is a stand-in which may write memory or has a rule.
  llvm::SmallVector<llvm::Function *>
  codeBehind(const llvm::Function &callee) const;

  /// Fills in `Scratch::marks`. `counterpart` gives what stands in the scratch
  /// module for an adapter or a shadow.
  void addMarks(
      llvm::function_ref<llvm::GlobalValue *(llvm::GlobalValue &)> counterpart);

private:
  struct StandIn {
    llvm::WeakVH declaration;
    /// Its first call.
    Position position;
    Modes adapted = NoMode;
    llvm::SmallVector<std::pair<llvm::StringRef, llvm::Function *>, 3> adapters;
  };

  llvm::Function *originalOf(llvm::Function &callee) const;
  void pointAt(llvm::CallBase &call, llvm::Function &original);
  void adapt(llvm::Function &original, StandIn &standIn, Modes mode);

  const llvm::Module &host;
  Scratch &scratch;
  Reporter &reporter;
  bool hasOneSidedRule;
  /// By the host's function, and whether the call is inactive.
  llvm::MapVector<std::pair<llvm::Function *, unsigned>, StandIn> standIns;
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_STANDINS_H
