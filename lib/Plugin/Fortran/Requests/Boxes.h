// Reads the descriptors of actual arguments, and builds those of dummies.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_BOXES_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_BOXES_H

#include "Adapter.h"
#include "Match.h"

namespace enzyme_mlir::fortran {

/// A `Field` of the descriptor of `actual`; zero if that is absent.
llvm::Value *loadField(llvm::IRBuilder<> &builder, const Actual &actual,
                       unsigned field);

/// The number of characters in each element of `actual`.
llvm::Value *lengthOf(llvm::IRBuilder<> &builder, const Actual &actual);

/// A descriptor in the adapter for the elements at `base`, which are adjacent
/// unless `keepsStrides`. Built there, it needs no shadow from the requester.
llvm::Value *rebuild(const Binding &binding, llvm::Value *base,
                     llvm::Value *keepsStrides, llvm::IRBuilder<> &host,
                     Adapter &adapter);

/// A descriptor in which a function can return its allocatable result.
llvm::Value *unallocated(const Binding &result, llvm::IRBuilder<> &builder);

/// A descriptor without memory, of the rank and declared type of `actual`.
llvm::Value *unallocatedRecords(const Actual &actual,
                                llvm::IRBuilder<> &builder);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_BOXES_H
