// Small pieces of IR on whole tensors and memrefs. What writes to a destination
// returns the new tensor, or the same memref.

#ifndef ENZYMEMLIR_SUPPORT_SHAPED_H
#define ENZYMEMLIR_SUPPORT_SHAPED_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff {

/// Whether `type` is a ranked tensor without an encoding, whose elements are
/// scalars, complex numbers or vectors of fixed size.
bool isPlainTensor(Type type);

/// Whether `op` has tensors among its operands and results, all of them plain.
bool isOnPlainTensors(Operation *op);

/// Whether the iterations of the linalg op `op` meet only as its maps say: its
/// body has no effects, and no output is seen to overlap another operand.
bool hasIndependentIterations(Operation *op);

Value emitSize(Emitter &b, Value shaped, int64_t dimension);
SmallVector<Value> emitDynamicSizes(Emitter &b, Value shaped);

/// A tensor, or a new contiguous memref, whose elements are undefined.
Value emitBlank(Emitter &b, ShapedType type, ValueRange dynamicSizes);

/// The same with the shape of `shaped`, and its elements unless given others.
Value emitBlankLike(Emitter &b, Value shaped, Type element = {});

/// Frees what `emitBlank` or `emitSnapshot` gave, if that is a memref.
void emitRelease(Emitter &b, Value shaped);

Value emitZeroed(Emitter &b, Value destination);
Value emitAdded(Emitter &b, Value addend, Value destination);

/// A copy that no later write can change.
Value emitSnapshot(Emitter &b, Value shaped);

/// A tensor that stands for `memref` for as long as that does not change.
Value emitTensorView(Emitter &b, Value memref, Type tensor = {});

void emitTensorStore(Emitter &b, Value tensor, Value memref);

/// Whether the two have equal sizes; null if their types say so.
Value emitSameShape(Emitter &b, Value first, Value second);

/// Whether no float in `tensor` is NaN or infinite.
Value emitAllFinite(Emitter &b, Value tensor);

/// Bufferization takes no poison, so each such tensor becomes an empty one.
void replacePoisonTensors(Operation *root);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_SHAPED_H
