// What a kernel does with the memory that it is given.

#ifndef ENZYMEMLIR_LIB_RULES_LAUNCH_KERNEL_H
#define ENZYMEMLIR_LIB_RULES_LAUNCH_KERNEL_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::autodiff {

/// The accesses through one argument. A call stands for those of its callee.
struct Accesses {
  SmallVector<Operation *> reads, writes;
  /// Each write is an op of the body that can write to nothing else.
  bool areErasable = true;

  bool isRead() const { return !reads.empty(); }
  bool isWritten() const { return !writes.empty(); }
  bool isDiscarded() const { return isWritten() && !isRead() && areErasable; }

  /// When a thread may read here what it has written through `other`.
  enum class Hazard : uint8_t { Never, UnlessSameElements, IfOverlapping };
  Hazard findHazard(const Accesses &other,
                    SymbolTableCollection &symbols) const;
};

/// Why a kernel has no derivative.
struct KernelObstacle {
  Location loc;
  StringRef reason;
};

struct Kernel {
  /// The kernel of `launch` must have a body.
  Kernel(gpu::LaunchFuncOp launch, SymbolTableCollection &symbols);

  bool takesDynamicSharedMemory() {
    return body.getNumArguments() > function.front().getNumArguments();
  }

  gpu::GPUFuncOp function;
  FunctionOpInterface body;
  /// By operand of the launch.
  SmallVector<Accesses, 0> accesses;
  std::optional<KernelObstacle> obstacle;
  /// An op whose result may differ when the kernel runs again; or null.
  Operation *unrepeatable = nullptr;
  /// An op that makes a float of bits; or null.
  Operation *floatOfBits = nullptr;
};

bool takesBitsOfFloat(Operation *op);
bool makesFloatOfBits(Operation *op);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LAUNCH_KERNEL_H
