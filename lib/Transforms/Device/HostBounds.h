// Works out on the host how large an integer of a kernel can get.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_HOSTBOUNDS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_HOSTBOUNDS_H

#include "Indices.h"

namespace mlir::autodiff {

/// Interval arithmetic in i64, on the operands of one launch. It takes no
/// account of integers that wrap, so the kernel must check what it relies on.
class HostBounds {
public:
  HostBounds(Emitter &b, const DeviceKernel &kernel, Operation *launch)
      : b(b), kernel(kernel), launch(launch) {}

  /// Each is null if it depends on memory, or on an op that is not understood.
  /// None is negative.
  Value ofSize(Value size);
  Value ofTrips(Operation *loop);

  Value countThreads();

private:
  struct Range {
    Value low, high;
  };

  template <typename Op>
  Value apply(Value x, Value y) {
    return b.createOrFold<Op>(x, y);
  }
  Value wide(Value value);
  Range hullOf(ArrayRef<Value> values);
  Range rangeOf(LaunchQuery query);
  template <typename Op>
  Range ofCorners(Range x, Range y);

  /// The value itself, if all threads have the same.
  Value repeat(Value value);
  std::optional<Range> rangeOf(Value value);
  std::optional<Range> ofChoice(Value then, Value otherwise);
  std::optional<Range> ofArithmetic(Operation *op);
  std::optional<Range> ofDefinition(Value value);

  Emitter &b;
  const DeviceKernel &kernel;
  Operation *launch;
  DenseMap<Value, Value> repeated;
  DenseMap<Value, std::optional<Range>> ranges;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_HOSTBOUNDS_H
