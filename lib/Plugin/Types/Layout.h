// What the front end says about the contents of memory.

#ifndef ENZYMEMLIR_PLUGIN_LAYOUT_H
#define ENZYMEMLIR_PLUGIN_LAYOUT_H

#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Instructions.h"

#include <optional>

namespace enzyme_mlir {

bool holdsFloat(llvm::Type *type);
bool holdsPointer(llvm::Type *type);

/// A member or lane of a value.
struct Scalar {
  llvm::Type *type;
  uint64_t offset;

  bool operator==(const Scalar &other) const {
    return type == other.type && offset == other.offset;
  }
};

llvm::SmallVector<Scalar> scalarsOf(llvm::Type *type,
                                    const llvm::DataLayout &dataLayout);

/// `count` floats, integers or pointers, one every `stride` bytes.
struct Run {
  llvm::Type *element;
  uint64_t offset;
  uint64_t count;
  uint64_t stride;
};

/// The contents of one object. Bytes that no run covers are unknown; padding
/// counts as integers.
struct Layout {
  llvm::SmallVector<Run, 2> runs;
  uint64_t size = 0;
  /// Whether more objects like this one may follow it.
  bool repeats = false;

  /// Adds the runs of a member at `offset`.
  void append(const Layout &member, uint64_t offset,
              const llvm::DataLayout &dataLayout);
  /// Adds the bytes from `begin` to `end` as padding.
  void pad(uint64_t begin, uint64_t end, llvm::LLVMContext &context);
  /// The layout of an array of `count` such objects.
  Layout times(uint64_t count) const;
  /// What is known of the first `bytes` bytes.
  Layout prefix(uint64_t bytes, const llvm::DataLayout &dataLayout) const;
  uint64_t knownBytes(const llvm::DataLayout &dataLayout) const;
  /// The type that fills the whole object, if there is one.
  llvm::Type *uniformElement(const llvm::DataLayout &dataLayout) const;
};

Layout layoutOfScalar(llvm::Type *type, const llvm::DataLayout &dataLayout);

/// The layout of an object that the front end gave this type.
Layout layoutOfType(llvm::Type *type, const llvm::DataLayout &dataLayout);

/// The type of the local or global variable that `address` is, or null.
llvm::Type *typeOfVariable(const llvm::Value *address);

/// The layout of what an unoptimized `pointer` points to, from the type of its
/// variable, field or element, or else from its own declared type.
Layout layoutBehind(llvm::Value *pointer, const llvm::DataLayout &dataLayout);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LAYOUT_H
