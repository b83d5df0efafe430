// The types of parameters and results, as the ABI has lowered them.

#ifndef ENZYMEMLIR_PLUGIN_SIGNATURE_H
#define ENZYMEMLIR_PLUGIN_SIGNATURE_H

#include "llvm/IR/Function.h"

#include <string>

namespace enzyme_mlir {

/// The hidden result pointer of `function`, if it has one.
llvm::Argument *hiddenResult(llvm::Function &function);

/// The type that `function` returns, in registers or in memory.
llvm::Type *resultType(llvm::Function &function);

/// `type` for a message: in C's words where it has any.
std::string describe(llvm::Type *type);

/// Whether a request may pass `value` for a parameter of type `to`.
bool isConvertible(llvm::Value *value, llvm::Type *to,
                   const llvm::DataLayout &layout);

/// `type` with its structs anonymous, as it comes back from MLIR.
llvm::Type *withoutNames(llvm::Type *type);

/// `type` with an array for each vector of two floats. The ABI passes a pair of
/// floats as such a vector, which is more aligned than they are.
llvm::Type *withoutFloatPairs(llvm::Type *type);

/// Whether unoptimized code shows that `parameter` is one register of a struct.
bool isHalfOfStruct(const llvm::Argument &parameter);

/// Whether it shows that two arguments are the two registers of one struct.
bool areHalvesOfStruct(const llvm::Value *first, const llvm::Value *second);

/// Whether `type` takes or returns a vector whose length is not fixed.
bool hasScalable(llvm::FunctionType *type);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SIGNATURE_H
