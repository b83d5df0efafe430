// LLVM's code generators round to bf16 by calling two functions, which libgcc
// has only from version 13 on. A module that needs them brings its own.

#include "Expand.h"

#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The first rounds to even. The second rounds to an odd float on the way, so
/// that rounding twice does no harm.
static constexpr StringLiteral definitions = R"mlir(
llvm.func weak @__truncsfbf2(%x: f32) -> bf16 {
  %one = arith.constant 1 : i32
  %sixteen = arith.constant 16 : i32
  %below_half = arith.constant 0x7fff : i32
  %quiet = arith.constant 0x400000 : i32
  %bits = arith.bitcast %x : f32 to i32
  %high = arith.shrui %bits, %sixteen : i32
  %odd = arith.andi %high, %one : i32
  %bias = arith.addi %below_half, %odd : i32
  %rounded = arith.addi %bits, %bias : i32
  %is_nan = arith.cmpf uno, %x, %x : f32
  %nan = arith.ori %bits, %quiet : i32
  %wide = arith.select %is_nan, %nan, %rounded : i32
  %shifted = arith.shrui %wide, %sixteen : i32
  %narrow = arith.trunci %shifted : i32 to i16
  %result = arith.bitcast %narrow : i16 to bf16
  llvm.return %result : bf16
}
llvm.func weak @__truncdfbf2(%x: f64) -> bf16 {
  %near = arith.truncf %x : f64 to f32
  %back = arith.extf %near : f32 to f64
  %size = llvm.intr.fabs(%x) : (f64) -> f64
  %near_size = llvm.intr.fabs(%back) : (f64) -> f64
  %is_beyond = arith.cmpf ogt, %near_size, %size : f64
  %is_inexact = arith.cmpf one, %back, %x : f64
  %beyond = arith.extui %is_beyond : i1 to i32
  %inexact = arith.extui %is_inexact : i1 to i32
  %bits = arith.bitcast %near : f32 to i32
  %toward_zero = arith.subi %bits, %beyond : i32
  %odd = arith.ori %toward_zero, %inexact : i32
  %single = arith.bitcast %odd : i32 to f32
  %result = llvm.call @__truncsfbf2(%single) : (f32) -> bf16
  llvm.return %result : bf16
}
)mlir";

static bool yieldsBrainFloats(Operation *op) {
  return llvm::any_of(op->getResultTypes(), [](Type type) {
    auto find = [](BFloat16Type) { return WalkResult::interrupt(); };
    return (type.isBF16() || isa<VectorType, ComplexType>(type)) &&
           type.walk(find).wasInterrupted();
  });
}

LogicalResult autodiff::defineBrainFloatRounding(ModuleOp module) {
  auto find = [](Operation *op) {
    return WalkResult(failure(yieldsBrainFloats(op)));
  };
  // A source program is linked with whatever its own code needs.
  if (module->hasAttr(fromSourceAttrName) ||
      !module.walk(find).wasInterrupted() ||
      module.lookupSymbol("__truncsfbf2") ||
      module.lookupSymbol("__truncdfbf2"))
    return success();
  return parseSourceString(definitions, module.getBody(), module.getContext(),
                           "bf16 rounding");
}
