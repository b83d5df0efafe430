// What the ops of a kernel do to memory.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_ACCESSES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_ACCESSES_H

#include "Indices.h"

#include "mlir/IR/SymbolTable.h"

namespace mlir::autodiff {

/// The threads for which an array is one and the same memory.
enum class Scope : uint8_t { Thread, Block, Grid, Unknown };

struct ArrayAccess {
  enum class Kind : uint8_t { Read, Write, Add };

  bool isAdd() const { return kind == Kind::Add; }

  Operation *op;
  Kind kind;
  Type type;
  /// The memref or pointer that views and offsets start from.
  Value array = {};
  Scope scope = Scope::Unknown;
  /// `array` is a variable, and overlaps no other.
  bool isVariable = false;
  /// It cannot touch a shadow.
  bool isPrimal = false;
  /// One for each dimension; for a pointer, in bytes.
  std::optional<SmallVector<Polynomial, 2>> index = {};
};

class KernelAccesses {
public:
  KernelAccesses(const DeviceKernel &kernel, SymbolTableCollection &symbols);

  auto sums() const {
    return llvm::make_filter_range(
        all, [](const ArrayAccess &access) { return access.isAdd(); });
  }

  const DeviceKernel &kernel;
  Indices indices;
  /// In the order of the program.
  SmallVector<ArrayAccess, 0> all;
  /// The ops through which threads may wait for each other.
  SmallVector<Operation *> syncs;
  /// The ops that touch memory in some other way.
  SmallVector<Operation *> others;
  /// One of those that may add to a shadow.
  Operation *hiddenSum = nullptr;
  /// An atomic result may tell a thread that another has made its sums.
  bool hasSignals = false;

private:
  void classify(Operation *op);
  void add(Operation *op, ArrayAccess::Kind kind, Value memory,
           ValueRange position, Value value);
  void findArray(ArrayAccess &access);
  void findScope(ArrayAccess &access);

  SymbolTableCollection &symbols;
  /// One value for all the ops that take the address of a global.
  DenseMap<Operation *, Value> globals;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_DEVICE_ACCESSES_H
