// Emits accesses to shadow memory, one at a time or over a whole layout.

//
// Note [Tagged unions]
// When a union of a double and a pointer is moved as plain bytes, only the
// running program knows which it holds. The bits of its shadow tell: an address
// reads as a subnormal double, and a derivative so small may as well be zero.
// The same test serves wherever the types of bytes cannot be told apart, as
// long as all the active floats among them are doubles.

#ifndef ENZYMEMLIR_RULES_SHADOWMEMORY_H
#define ENZYMEMLIR_RULES_SHADOWMEMORY_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// A place in shadow memory: a pointer, or a memref with indices.
struct ShadowAddress {
  Value memory;
  SmallVector<Value> indices;
  std::optional<int64_t> alignment;

  /// The place of the Load or Store `access`, whose address has `shadow`.
  static ShadowAddress of(Sweep &sweep, const Behavior &access, Value shadow);

  /// The place `offset` bytes further; only for a pointer, unless that is 0.
  ShadowAddress plus(Emitter &b, int64_t offset) const;

  Value load(Emitter &b, Type type) const;
  void store(Emitter &b, Value value) const;

  /// The derivative of the float `run`.
  Value read(Emitter &b, const Run &run) const;

  /// The same, leaving zero behind.
  Value take(Emitter &b, const Run &run) const;

  void accumulate(Emitter &b, const Run &run, Value value) const;

  /// For a run that `mayBePointer`: stores the word `shadow` if that is a
  /// pointer, and otherwise `derivative`, or keeps the seed if that is null.
  void mirrorUnion(Emitter &b, Value shadow, Value derivative) const;
};

/// The bits of `shadow` if that is a pointer, and otherwise of `derivative`.
Value pointerOr(Emitter &b, Value shadow, Value derivative);

/// Emits `body` for the place of a Load or a Store, if that has a shadow.
void withShadow(Sweep &sweep, const Behavior &access,
                function_ref<void(const ShadowAddress &)> body);
/// Emits `visit(run, offset, bytes)` for the runs of `layout` that are
/// `wanted`, cut off at `size` bytes; from the end if `descending` is true.
void forEachRun(Emitter &b, const Layout &layout, Value size,
                function_ref<bool(const Run &)> wanted,
                function_ref<void(const Run &, Value, Value)> visit,
                Value descending = {});

/// Emits `visit(offset)` for each scalar in `bytes` bytes from `start` on.
void forEachScalarIn(Emitter &b, Type type, Value start, Value bytes,
                     Value descending, function_ref<void(Value)> visit);

/// The size of the block that an Allocate or a Reallocate yields a pointer to.
Value allocatedBytes(Sweep &sweep, const Behavior &allocation);

/// Sets the floats of a fresh shadow memref to zero.
void zeroShadowMemref(Emitter &b, Value shadow);

/// A zeroed memref that lives as long as the sweep's arena.
Value allocateShadowMemref(ForwardSweep &sweep, MemRefType type,
                           ValueRange operands,
                           std::optional<int64_t> alignment = {});

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_SHADOWMEMORY_H
