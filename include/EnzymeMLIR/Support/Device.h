// Tells the code of a GPU from that of its host.
//
// Note [Device requests]
// A request on the device runs in every thread of a kernel: each thread runs
// its forward sweep, and then its reverse sweep. The function must be free of
// races. Between two barriers, an address that one thread writes is then its
// own, and the reverse sweep passes the same barriers in the opposite order.
// What remains is that threads which read one address all add to its shadow, so
// an `autodiff.accumulate` is atomic.

#ifndef ENZYMEMLIR_SUPPORT_DEVICE_H
#define ENZYMEMLIR_SUPPORT_DEVICE_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace mlir::autodiff {

/// On a parameter of a function that holds a device request: it has the same
/// value in all threads of the grid. No other code of the kernel adds to it.
constexpr StringLiteral uniformAttrName = "autodiff.uniform";

/// On such a parameter: no other one leads to its memory.
constexpr StringLiteral distinctAttrName = "autodiff.distinct";

/// Whether `op` is or lies in a `gpu.module`, or a module for NVPTX.
inline bool isOnDevice(Operation *op) {
  for (; op; op = op->getParentOp()) {
    if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
      continue;
    auto triple = op->getAttrOfType<StringAttr>("llvm.target_triple");
    if (op->getName().getStringRef() == "gpu.module" ||
        (triple && triple.getValue().starts_with("nvptx")))
      return true;
  }
  return false;
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_DEVICE_H
