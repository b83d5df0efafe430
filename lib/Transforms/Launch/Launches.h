// What the rule of a launch shares with the passes around it.
//
// Note [Launches]
// Each kernel that a request launches gets a *body*: a func.func with its code,
// which also takes its workgroup and private memory as arguments, and then any
// dynamic shared memory. Bodies are prepared like any callee. The rule of the
// launch then adds a kernel that holds one request on a copy of the body; see
// Note [Device requests].
//
// A gradient kernel runs the primal code again, so it gets memory as the launch
// has found it, and must leave no trace. Its writes go to copies, or are erased
// where it never reads that memory.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_LAUNCH_LAUNCHES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_LAUNCH_LAUNCHES_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// On a kernel: the name of its body.
constexpr StringLiteral bodyAttrName = "autodiff.body";

/// On a body, and on its copies.
constexpr StringLiteral isBodyAttrName = "autodiff.is_body";

/// On an argument of a gradient kernel: writes to it are to be erased.
constexpr StringLiteral discardedAttrName = "autodiff.discarded";

/// On the `autodiff.defer_free` of a copy, and on the argument of the gradient
/// kernel that gets it and only reads: a key that the two share.
constexpr StringLiteral copyAttrName = "autodiff.copy";

/// The body of the kernel that `op` launches; null if there is none.
FunctionOpInterface findKernelBody(Operation *op,
                                   SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_LAUNCH_LAUNCHES_H
