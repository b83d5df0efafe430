// The actual arguments of a call through the module `enzyme`.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_ACTUALS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_ACTUALS_H

#include "llvm/IR/InstrTypes.h"

#include <optional>
#include <string>
#include <vector>

namespace enzyme_mlir::fortran {

struct Actual {
  /// Null for a marker, and for an argument that is left out.
  llvm::Value *descriptor = nullptr;
  /// The own descriptor of an allocatable or a pointer. Otherwise null.
  llvm::Value *original = nullptr;
  /// Its address if that is constant; or the procedure of a `c_funloc`.
  llvm::Value *address = nullptr;
  /// The description of its derived type, if that is constant.
  llvm::Value *derived = nullptr;
  /// That of its declared type, if the descriptor surely covers all the records
  /// that a procedure may use: not for an element, or an assumed size.
  llvm::Value *wholeRecords = nullptr;
  std::string marker;
  /// Negative if only the running program knows them.
  int64_t rank = -1, elementSize = -1;
  /// A code of Models/Fortran/Form.h, or 0.
  int64_t type = 0;
  /// Its value, if it is a positive integer constant. Otherwise 0.
  int64_t literal = 0;
  /// Whether `descriptor` may be null at run time.
  bool mayBeAbsent = false;
  /// Whether its elements are evidently adjacent.
  bool isContiguous = false;

  bool isGiven() const { return descriptor || !marker.empty(); }
  /// Whether it is a `c_ptr` or a `c_funptr`.
  bool isCAddress() const;
  bool isCharacter() const;
  /// Whether it is an integer, a logical or a character.
  bool isDiscrete() const;
  bool isFloat() const;
};

/// Reads operand `index` of `call`, which no optimizer has seen.
Actual readActual(llvm::CallBase &call, unsigned index);

/// The keyword arguments of a request, and the others without trailing gaps.
struct Actuals {
  Actual result, tangent, seed, tape;
  std::vector<Actual> positional;
};

/// Replaces a call of the module's entry point by one whose arguments can be
/// read after inlining and optimization.
llvm::CallBase &preserveActuals(llvm::CallBase &request);

/// Reads such a call. Empty for any other.
std::optional<Actuals> actualsOf(const llvm::CallBase &request);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_ACTUALS_H
