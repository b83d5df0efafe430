// Brings the calls of libomp that Clang and Flang emit into the form of Note
// [Parallel regions].

#ifndef ENZYMEMLIR_PLUGIN_OPENMP_OPENMP_H
#define ENZYMEMLIR_PLUGIN_OPENMP_OPENMP_H

#include "../Reporter.h"
#include "EnzymeMLIR/Support/OpenMP.h"
#include "llvm/IR/IRBuilder.h"

namespace enzyme_mlir::openmp {

using namespace mlir::autodiff::openmp;

inline bool isRegion(const llvm::Function &function) {
  return function.hasFnAttribute(regionAttrName);
}

/// Registers those allocators of libomp that the host declares.
void markAllocators(llvm::Module &host);

/// The regions of `module`, and the functions that they call.
llvm::SmallVector<llvm::Function *> findRegionCode(llvm::Module &module);

/// Keeps the optimizer from reading through a reference where the source does
/// not. Another thread may write there, and takes no lock for the shadow.
void forbidEarlyReads(llvm::Module &module);

/// Calls a function of type `void()` that does not throw.
void callMarker(llvm::IRBuilderBase &builder, llvm::StringRef name);

/// Rewrites the forks, reductions and `copyprivate` clauses of an unoptimized
/// copy, and reports the constructs that have no derivative. Returns the new
/// regions, each of which calls the function that the front end has outlined.
llvm::SmallVector<llvm::Function *> lowerConstructs(llvm::Function &function,
                                                    Reporter &reporter);

/// Inlines those functions. Returns whether `module` has a region.
bool inlineOutlined(llvm::Module &module);

/// Passes regions the values of the variables that they only read, instead of
/// their addresses. Returns whether it found any.
bool passByValue(llvm::Module &module);

/// Gives the atomics on floats that regions reach a form that has a derivative.
/// Those of C++'s library show as such only after simplifying.
void lowerAtomics(llvm::Module &module);

} // namespace enzyme_mlir::openmp

#endif // ENZYMEMLIR_PLUGIN_OPENMP_OPENMP_H
