// Carries a file's unoptimized code to the link.
//
// Note [Snapshots]
// Under -flto any function may be differentiated at the link, by when the
// optimizer has changed derivatives, inlined functions that have rules and
// erased types. So each file holds its bitcode from before all that, in
// metadata, which reaches no object file. The link lends these bodies to the
// optimized functions while it differentiates.
//
// Both versions must mean the same objects. A name settles that, except for a
// local symbol. Those are listed with the snapshot, and kept as they are while
// the file is optimized. One that is dead by the link turns null in the list,
// and then the snapshot's own definition serves.

#ifndef ENZYMEMLIR_PLUGIN_SNAPSHOT_H
#define ENZYMEMLIR_PLUGIN_SNAPSHOT_H

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <vector>

namespace enzyme_mlir {

struct Snapshot {
  std::unique_ptr<llvm::Module> module;
  /// The host's object for each local symbol of `module` that still has one.
  llvm::StringMap<llvm::GlobalValue *> locals;
  /// Tells this file from the others.
  llvm::MDNode *origin = nullptr;

  /// Whether the linker chose this file's definition for `function`.
  bool defines(const llvm::Function &function) const;
};

/// Adds to `module` a snapshot of itself.
void takeSnapshot(llvm::Module &module);

/// Keeps the optimizer from changing or dropping what the link will need.
void anchorSnapshots(llvm::Module &module);

/// Lets the link optimize what only the compiler had to leave alone.
void releaseAnchors(llvm::Module &module);

bool hasSnapshots(const llvm::Module &module);

/// Whether the file that defines `function` has a snapshot.
bool isInSnapshot(const llvm::Function &function);

llvm::Expected<std::vector<Snapshot>> loadSnapshots(llvm::Module &module);
void dropSnapshots(llvm::Module &module);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SNAPSHOT_H
