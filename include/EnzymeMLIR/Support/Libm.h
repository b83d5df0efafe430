// How libm names its functions.

#ifndef ENZYMEMLIR_SUPPORT_LIBM_H
#define ENZYMEMLIR_SUPPORT_LIBM_H

#include "mlir/IR/Types.h"

namespace mlir::autodiff {

/// What follows a function's name in its variant for the float `type`.
inline StringRef libmSuffix(Type type) {
  if (type.isF32())
    return "f";
  if (type.isF80())
    return "l";
  return type.isF128() ? "f128" : "";
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_LIBM_H
