// The record that a request returns, and how it meets the declared result.

#ifndef ENZYMEMLIR_PLUGIN_RECORD_H
#define ENZYMEMLIR_PLUGIN_RECORD_H

#include "Request.h"
#include "llvm/IR/DerivedTypes.h"

namespace enzyme_mlir {

/// How much of the record the declared result receives.
enum class Fit : uint8_t { Nothing, FirstMember, Everything };

/// The primal result if it was asked for, then the tangent or the gradients,
/// laid out as C lays out a struct of them.
llvm::StructType *recordType(const Request &request);

/// The type that the user declared `call` to return, in registers or in memory.
llvm::Type *declaredType(const llvm::CallBase &call);

llvm::Expected<Fit> fitRecord(const Request &request);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_RECORD_H
