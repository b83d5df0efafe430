// Recognizes Flang's descriptors in unoptimized LLVM IR.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_DESCRIPTORS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_DESCRIPTORS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

#include <optional>

namespace enzyme_mlir::fortran {

/// The members of a descriptor's struct. Dimensions and addendum may follow.
enum Field : uint8_t {
  BaseField,
  ElementSizeField,
  VersionField,
  RankField,
  TypeField,
  AttributeField,
  ExtraField,
  FieldCount
};

/// What the LLVM type of a descriptor says.
struct DescriptorType {
  /// `MaxRank` for an assumed rank.
  unsigned rank;
  /// Whether it names a derived type. Polymorphic values all have room for one.
  bool hasAddendum;
};

std::optional<DescriptorType> asDescriptor(llvm::Type *type);

/// Whether `type` is that of a descriptor or of a derived type.
bool isRecord(llvm::Type *type);

/// Whether `type` is `c_ptr` or `c_funptr`, which hold an address as an
/// integer.
bool isAddress(llvm::Type *type);

/// A descriptor that is declared: a variable, or a component of `owner`.
struct Declared {
  llvm::StructType *type = nullptr;
  llvm::StructType *owner = nullptr;
  uint64_t offset = 0;
  const llvm::Constant *initial = nullptr;
};

Declared declaredAt(const llvm::Value *pointer);

/// The type as which `user` accesses what `pointer` points to, or null.
llvm::Type *typeOfUse(const llvm::User *user, const llvm::Value *pointer);

/// The other side, if `user` copies a descriptor from or to `pointer`.
const llvm::Value *copyOfDescriptor(const llvm::User *user,
                                    const llvm::Value *pointer);

/// The struct type of the descriptor at `pointer`, if its definition or one of
/// its uses in the same function shows that it is one. Otherwise null.
llvm::StructType *descriptorTypeAt(const llvm::Value *pointer);

/// What is the same each time that a descriptor is used.
struct StaticFacts {
  std::optional<unsigned> rank;
  /// A code of Models/Fortran/Form.h, or 0.
  int type = 0;
  /// The descriptions of derived types that it is seen with. It may also hold
  /// their ancestors and extensions.
  llvm::SmallSetVector<const llvm::GlobalVariable *, 2> derived;
  /// Whether it may be a `class(*)`.
  bool isUnlimited = false;
};

/// Adds what is passed for a parameter other than by a direct call.
using HiddenCallers = llvm::function_ref<void(
    const llvm::Argument &, llvm::SmallVectorImpl<const llvm::Value *> &)>;

/// Follows the descriptor at `pointer` through copies, callers and callees.
StaticFacts factsOfDescriptor(const llvm::Value *pointer,
                              const llvm::Module &module,
                              HiddenCallers hiddenCallers = nullptr);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_DESCRIPTORS_H
