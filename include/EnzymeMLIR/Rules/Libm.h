// The many names of the functions of libm.

#ifndef ENZYMEMLIR_RULES_LIBM_H
#define ENZYMEMLIR_RULES_LIBM_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::autodiff {

/// The name that ISO C would give to one of glibc's: `expf` for `__expf_finite`
/// and for `expf32`. Any other name stays as it is.
std::string standardMathName(llvm::StringRef name);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_LIBM_H
