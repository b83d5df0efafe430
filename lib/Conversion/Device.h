// What the lowering does differently on the device. See Note [Device requests].

#ifndef ENZYMEMLIR_LIB_CONVERSION_DEVICE_H
#define ENZYMEMLIR_LIB_CONVERSION_DEVICE_H

#include "Lowering.h"

#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Threads.h"

namespace mlir::autodiff {

inline bool isOnDevice(Emitter &b) {
  return isOnDevice(b.getBlock()->getParentOp());
}

/// Replaces each accumulation that other threads may meet by an atomic one.
LogicalResult lowerAtomicSums(FunctionOpInterface function,
                              const AliasScopes &scopes);

/// The most that `size` can be where `user` runs, or `unboundedSize`.
int64_t boundOfSize(Value size, Operation *user);

/// How often a region of `op` runs at most, or `unboundedSize`.
int64_t boundOfRuns(Operation *op);

/// Gives each arena of `function` all the stack that it can ever need.
LogicalResult reserveStack(FunctionOpInterface function);

Value alignUp(Emitter &b, Value pointer, int64_t alignment);

/// The code of such an arena.
Value createStackArena(Emitter &b, int64_t reserve);
Value allocateInStackArena(Emitter &b, Value arena, Value bytes,
                           int64_t alignment);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_CONVERSION_DEVICE_H
