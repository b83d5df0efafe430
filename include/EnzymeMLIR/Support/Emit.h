// Small pieces of IR that the rules and the lowering both build.

#ifndef ENZYMEMLIR_SUPPORT_EMIT_H
#define ENZYMEMLIR_SUPPORT_EMIT_H

#include "mlir/IR/Builders.h"

namespace mlir::autodiff {

using Emitter = ImplicitLocOpBuilder;

Value emitInteger(Emitter &b, int64_t value, unsigned width = 64);
Value emitBool(Emitter &b, bool value);
Value emitPoison(Emitter &b, Type type);

/// All bits zero, in a scalar, a vector or an LLVM aggregate.
Value emitZero(Emitter &b, Type type);

/// A float, or a vector of it.
Value emitFloat(Emitter &b, Type type, double value);

/// Adds derivatives, in any order that suits the optimizer.
Value emitSum(Emitter &b, Value x, Value y);

Value isNonNull(Emitter &b, Value pointer);

/// Converts between indices and integers of any width.
Value castInteger(Emitter &b, Value value, Type type, bool isSigned = false);

Value offsetPointer(Emitter &b, Value pointer, Value bytes);
Value offsetPointer(Emitter &b, Value pointer, int64_t bytes);

void emitMemset(Emitter &b, Value pointer, Value bytes, Value byte = {});

/// Emits an `scf.if` without results; a null `condition` counts as true.
void emitIf(Emitter &b, Value condition, function_ref<void()> then,
            function_ref<void()> otherwise = nullptr);

/// Emits an `scf.if` with one result; a null `condition` counts as true.
Value emitChoice(Emitter &b, Value condition, Type type,
                 function_ref<Value()> then, function_ref<Value()> otherwise);

/// Loops over [0, count) in i64; downwards if `descending` is given and true.
void emitLoop(Emitter &b, Value count, function_ref<void(Value)> body,
              Value descending = {});

/// Loops over the indices of a ranked memref.
void emitElementLoop(Emitter &b, Value memref,
                     function_ref<void(ValueRange)> body);

/// Calls a C function, declaring it unless the module has. `result` may be
/// null. Returns the result, if there is one.
Value callLibrary(Emitter &b, StringRef name, Type result,
                  ValueRange arguments);

/// Takes off a copy of a primal op what was only promised for the original:
/// alias scopes, and the absence of NaNs and infinities.
void dropPromises(Operation *op);

/// Reads the scalar of `type` whose bytes start at `offset` in `value`.
Value extractBytes(Emitter &b, Value value, int64_t offset, Type type);

/// Returns `value` with `scalar` in place of the bytes at `offset`.
Value insertBytes(Emitter &b, Value value, int64_t offset, Value scalar);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_EMIT_H
