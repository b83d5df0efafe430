// Reads source-level types out of TBAA tags and debug information.

#ifndef ENZYMEMLIR_PLUGIN_SOURCETYPES_H
#define ENZYMEMLIR_PLUGIN_SOURCETYPES_H

#include "Layout.h"

namespace enzyme_mlir {

/// The name of the type that a TBAA tag accesses, or an empty string.
llvm::StringRef accessedTypeName(const llvm::MDNode *tag);

/// LLVM keeps TBAA tags up to date as it splits and rewrites accesses. This one
/// has a root of its own, so it makes no claim about aliasing.
void tagAccess(llvm::Instruction &access, llvm::StringRef typeName);

/// Replaces the TBAA tags that MLIR cannot import.
void useOldTagFormat(llvm::Function &function);

/// Whether Clang gives this TBAA name to integers alone. `char` aliases all.
bool namesInteger(llvm::StringRef name);

/// The float or pointer type with this TBAA name, or null.
llvm::Type *typeNamed(llvm::StringRef name, llvm::LLVMContext &context);

/// The fields that the `!tbaa.struct` of a copy lists.
Layout layoutOfFields(const llvm::Instruction &copy);

/// What the pointer that `load` reads is declared to point to.
Layout declaredPointee(llvm::LoadInst &load);

/// What the pointer in `variable` points to, by its debug information.
Layout declaredPointee(llvm::AllocaInst &variable);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SOURCETYPES_H
