// Makes a linked module look as its files did before they were optimized.

#ifndef ENZYMEMLIR_PLUGIN_ORIGINALS_H
#define ENZYMEMLIR_PLUGIN_ORIGINALS_H

#include "Snapshot.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/ValueHandle.h"

#include <string>

namespace enzyme_mlir {

/// Moves the body of `function` into a new function that nothing calls.
llvm::Function *park(llvm::Function &function);

/// Undoes `park`, which has returned `holder`.
void unpark(llvm::Function &holder, llvm::Function &function);

/// See Note [Snapshots].
class Originals {
public:
  /// Gives each function of `host` the body that a snapshot has for it, and
  /// adds the objects that `host` has lost.
  Originals(llvm::Module &host, std::vector<Snapshot> snapshots);

  /// Puts the optimized bodies back, and erases all that is now unused.
  void restore();

private:
  /// What a function had before.
  struct Parked {
    llvm::Function *body;
    llvm::GlobalValue::LinkageTypes linkage;
  };

  llvm::GlobalValue *counterpartOf(llvm::GlobalValue &object,
                                   const Snapshot &snapshot) const;
  void merge(llvm::GlobalValue &object, const Snapshot &snapshot);
  void add(llvm::GlobalValue &object);
  void lend(llvm::Function &original, llvm::Function &function);

  llvm::Module &host;
  /// The host's objects that a snapshot knows to be local to its file.
  llvm::DenseSet<const llvm::GlobalValue *> locals;
  llvm::MapVector<llvm::Function *, Parked> parked;
  /// Only while merging; linking a derivative back erases its stub.
  llvm::DenseSet<const llvm::GlobalValue *> isAdded;
  llvm::SmallVector<llvm::WeakVH> added;
  /// The host's objects that have given their names to added ones.
  llvm::SmallVector<std::pair<llvm::WeakVH, std::string>> renamed;
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_ORIGINALS_H
