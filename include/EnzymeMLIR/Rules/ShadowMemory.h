// Emits accesses to shadow memory, one at a time or over a whole layout.

#ifndef ENZYMEMLIR_RULES_SHADOWMEMORY_H
#define ENZYMEMLIR_RULES_SHADOWMEMORY_H

#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// A place in shadow memory: a pointer, or a memref with indices.
struct ShadowAddress {
  Value memory;
  SmallVector<Value> indices;
  std::optional<int64_t> alignment;

  /// The place of the Load or Store `access`.
  static ShadowAddress of(Sweep &sweep, const Behavior &access);

  /// The place `offset` bytes further; only for a pointer, unless that is 0.
  ShadowAddress plus(Emitter &b, int64_t offset) const;

  Value load(Emitter &b, Type type) const;
  void store(Emitter &b, Value value) const;
  void accumulate(Emitter &b, Value value) const;

  /// Loads, and leaves zero behind.
  Value take(Emitter &b, Type type) const;
};

/// Emits `visit(run, offset, bytes)` for the runs of `layout` that are
/// `wanted`, cut off at `size` bytes; from the end if `descending` is true.
void forEachRun(Emitter &b, const Layout &layout, Value size,
                function_ref<bool(const Run &)> wanted,
                function_ref<void(const Run &, Value, Value)> visit,
                Value descending = {});

/// Emits `visit(offset)` for each scalar in `bytes` bytes from `start` on.
void forEachScalarIn(Emitter &b, Type type, Value start, Value bytes,
                     Value descending, function_ref<void(Value)> visit);

/// Sets the floats of a fresh shadow memref to zero.
void zeroShadowMemref(Emitter &b, Value shadow);

/// A zeroed memref that lives as long as the sweep's arena.
Value allocateShadowMemref(ForwardSweep &sweep, MemRefType type,
                           ValueRange operands);

/// Stops the program if active data is about to be written through `address`
/// to memory that has no shadow, and that is read back.
void assertShadowed(ForwardSweep &sweep, Value address);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_SHADOWMEMORY_H
