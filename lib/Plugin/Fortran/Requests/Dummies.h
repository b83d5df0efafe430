// Finds out how a procedure takes each of its arguments. LLVM's type is a bare
// pointer for nearly all, so this goes by what unoptimized code does with it.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_DUMMIES_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_DUMMIES_H

#include "Evidence.h"
#include "llvm/IR/Module.h"

#include <string>

namespace enzyme_mlir::fortran {

struct Dummy {
  /// A later one outranks an earlier one as evidence.
  enum Passing : uint8_t { Unused, Unknown, Address, Procedure, Descriptor };

  Passing passing = Unused;
  /// Of a descriptor; negative if it is unknown or assumed.
  int rank = -1;
  /// The code of its elements, or of their real parts; 0 if unknown.
  int type = 0;
  /// The parameter that holds the length of its characters, or 0.
  int length = 0;
  /// The number of elements that it is declared with; 0 if unknown.
  int count = 0;
  bool hasAddendum = false;
  bool mayBeOptional = false;
  /// Its descriptor is read in place, as that of an allocatable never is.
  bool isPlain = false;
  bool usesStrides = false;
  /// What the type tags of a descriptor's elements show, which is nothing at
  /// -O0. Only a target may share its memory with other names.
  bool isTarget = false, isNoTarget = false;
  /// Its descriptor may change, so it is an allocatable or a pointer.
  bool isRedefined = false;
  /// It reaches a body that was optimized without the plugin.
  bool isOptimized = false;
  /// The parameters of procedures without a body that it is passed on to.
  llvm::SmallVector<std::pair<std::string, unsigned>, 0> destinations;
};

Dummy describeDummy(const llvm::Argument &parameter);

/// Keeps the descriptions for later steps, which may see optimized bodies.
void recordDummies(llvm::Module &module);

/// Whether `pointer` is evidently a descriptor or an address, or `Unknown`.
Dummy::Passing passingOf(const llvm::Value *pointer);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_DUMMIES_H
