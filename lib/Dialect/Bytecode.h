// The version that the dialect writes into bytecode.
//
// Note [Bytecode versions]
// Bytecode lists the inherent attributes of an op by position, without their
// names. So adding, removing or renaming one, even an optional one, changes the
// format. Such a change needs a new version, and a reader for the old layout:
// `useCustomPropertiesEncoding` on the op, with a `readProperties` that asks
// for the version. A change of meaning is made up for in `upgradeFromVersion`.

#ifndef ENZYMEMLIR_LIB_DIALECT_BYTECODE_H
#define ENZYMEMLIR_LIB_DIALECT_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::autodiff {

struct AutodiffVersion : DialectVersion {
  static constexpr uint64_t current = 1;

  uint64_t number = current;
};

struct AutodiffBytecode : BytecodeDialectInterface {
  explicit AutodiffBytecode(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final;

  /// Runs before any op of the dialect is read, so that a newer layout is never
  /// taken for this one.
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_DIALECT_BYTECODE_H
