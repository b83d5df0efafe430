// The autodiff dialect: its types and ops.

#ifndef ENZYMEMLIR_DIALECT_OPS_H
#define ENZYMEMLIR_DIALECT_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "EnzymeMLIR/Dialect/Dialect.h.inc"
#include "EnzymeMLIR/Dialect/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "EnzymeMLIR/Dialect/Types.h.inc"

#define GET_OP_CLASSES
#include "EnzymeMLIR/Dialect/Ops.h.inc"

namespace mlir::autodiff {

/// Whether a parameter with this activity is followed by a second operand.
inline bool isDuplicated(Activity activity) {
  return activity == Activity::Dup || activity == Activity::DupNoNeed;
}

/// Whether a value of this type holds a float, in a member or a lane.
bool holdsFloat(Type type);

/// Whether a value of this type holds a pointer or a memref.
bool holdsPointer(Type type);

/// The signature of an `autodiff.sweep` that states none.
int64_t signatureOfSweep(FunctionType type);

/// On an `arena_new` and its `arena_free`: they may be in different calls.
constexpr StringLiteral lastingAttrName = "autodiff.lasting";

/// On a global: code outside the module cannot reach it, whatever its linkage.
constexpr StringLiteral privateGlobalAttrName = "autodiff.private";

/// On a function, a call or a global: it carries no derivative.
constexpr StringLiteral inactiveAttrName = "autodiff.inactive";

/// On an indirect call: the function is none of those that the module can
/// differentiate. The call stops the program if it meets active data.
constexpr StringLiteral foreignCallAttrName = "autodiff.foreign";
/// On a load or a store: the source program accesses an integer here.
constexpr StringLiteral integerAccessAttrName = "autodiff.integer";

/// On a load: its memory is unchanged until the reverse sweep has ended.
constexpr StringLiteral stableLoadAttrName = "autodiff.stable";

/// On a forward sweep: the symbol of its reverse sweep.
constexpr StringLiteral reverseSweepAttrName = "autodiff.reverse";

/// On a forward sweep: it is inlined next to its reverse sweep, so the values
/// of its body reach that for free.
constexpr StringLiteral combinedAttrName = "autodiff.combined";

/// On every function that synthesis makes: the name of its primal function.
constexpr StringLiteral derivativeOfAttrName = "autodiff.derivative_of";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_DIALECT_OPS_H
