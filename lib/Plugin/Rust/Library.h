// What the plugin knows of Rust's standard library.

#ifndef ENZYMEMLIR_PLUGIN_RUST_LIBRARY_H
#define ENZYMEMLIR_PLUGIN_RUST_LIBRARY_H

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

namespace enzyme_mlir::rust {

/// While this exists, the host's library is as a copy should see it. With fat
/// LTO nearly all of it has a body, and is differentiated like other code.
class Library {
public:
  /// Does nothing to a module of another language.
  explicit Library(llvm::Module &host);
  ~Library();
  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;

private:
  void describe(llvm::Function &function, llvm::StringRef path);
  void forceInlining(llvm::Function &function);
  void modelAllocator(const llvm::StringMap<llvm::Function *> &runtime);
  llvm::BasicBlock *replaceBody(llvm::Function &function);

  llvm::SmallVector<std::pair<llvm::Function *, llvm::AttributeList>> changed;
  /// The functions that are to seem to have no body.
  llvm::SmallVector<llvm::Function *> hidden;
  /// Each of these or with a model, and the one that holds its body meanwhile.
  llvm::SmallVector<std::pair<llvm::Function *, llvm::Function *>> parked;
};

} // namespace enzyme_mlir::rust

#endif // ENZYMEMLIR_PLUGIN_RUST_LIBRARY_H
