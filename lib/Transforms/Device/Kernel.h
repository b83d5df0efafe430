// A kernel together with the functions that only it calls, and its launches.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_KERNEL_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_KERNEL_H

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/MapVector.h"

#include <array>

namespace mlir::autodiff {

class SymbolUsers;

constexpr unsigned numAxes = 3;

/// On a function that holds a device request: each thread runs it once.
constexpr StringLiteral runByAllAttrName = "autodiff.run_by_all";

/// The sizes that all launches have.
struct Geometry {
  std::array<std::optional<int64_t>, numAxes> block, grid;
};

/// A function that has one call is *followed*: it counts as if it were inlined.
/// Any other function on the device is the `root` of a kernel.
struct DeviceKernel {
  static bool isFollowed(Operation *function, const SymbolUsers &users);
  static DeviceKernel find(FunctionOpInterface root, const SymbolUsers &users,
                           SymbolTableCollection &symbols);

  /// Sees through the arguments of followed functions, and through branches
  /// that have only one value to give.
  Value resolve(Value value) const;

  /// The op or the call around `op`; null at the top of `root`.
  Operation *parentOf(Operation *op) const;
  bool isInside(Operation *op, Operation *outer) const;

  /// Visits the ops in the order of the program, but for the followed calls.
  void walk(function_ref<void(Operation *)> visit) const;

  /// Which parameter of `root` this is.
  std::optional<unsigned> positionOf(Value value) const;
  bool isUniformParameter(Value value) const;

  /// Whether code on the host can go around each launch.
  bool hasPlainLaunches() const;

  FunctionOpInterface root;
  /// The call of each followed function, callers first.
  llvm::MapVector<Operation *, Operation *> calls = {};
  SmallVector<Operation *> launches = {};
  Geometry geometry = {};
  /// The threads start at `root`.
  bool isEntry = false;
  /// Nothing else in the launch adds to the shadows that it adds to.
  bool isWhole = false;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_KERNEL_H
