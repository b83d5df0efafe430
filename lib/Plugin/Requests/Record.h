// The record that a request returns, and how it meets the declared result.

#ifndef ENZYMEMLIR_PLUGIN_RECORD_H
#define ENZYMEMLIR_PLUGIN_RECORD_H

#include "Request.h"
#include "llvm/IR/DerivedTypes.h"

namespace enzyme_mlir {

/// How much of the record the declared result receives.
enum class Fit : uint8_t { Nothing, FirstMember, Everything };

/// Whether the record of `request` holds a tape.
bool returnsTape(const Request &request);

/// How many tangents or shadows of the result it holds.
unsigned countResultShadows(const Request &request);

/// A tape, the primal result if it was asked for, and then the tangent, the
/// shadow or the gradients, laid out as C lays out a struct of them.
llvm::StructType *recordType(const Request &request);

/// The type that the user declared `call` to return, in registers or in memory.
llvm::Type *declaredType(const llvm::CallBase &call);

/// It may move the tape to the end of the record.
llvm::Expected<Fit> fitRecord(Request &request);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_RECORD_H
