// What the functions of Flang's runtime do, other than those that a model of
// the plugin replaces outright.

#ifndef ENZYMEMLIR_LIB_RULES_FORTRANRUNTIME_H
#define ENZYMEMLIR_LIB_RULES_FORTRANRUNTIME_H

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace mlir::autodiff {

enum class RuntimeRole : uint8_t {
  /// Touches no memory, and is locally constant.
  Steps,
  /// Yields an integer or a logical, and writes nothing.
  Queries,
  /// Allocates integers or text for the descriptor that is its first operand.
  Fills,
  /// Deals with the outside world, and writes none of the program's memory.
  Acts,
  /// The same, but it writes what it gets there through its operands.
  Receives,
  /// Writes text or integers anywhere that its operands lead to.
  Manages,
  /// Ends the program.
  Leaves,
  /// Changes how floats round.
  Rounds,
  /// Touches only what its operands lead to, and is an error if that is active.
  Opaque,
  /// Nothing is known but a remedy.
  Refused,
};

/// The role of `symbol`. That of `Fills` and `Receives` holds only for a call
/// that the plugin has given memory of its own, and has spelled with \1.
std::optional<RuntimeRole> roleInRuntime(llvm::StringRef symbol);

/// What cannot be differentiated in a call of `symbol`, and what to do. Empty
/// unless that is a function of Flang's runtime.
std::string explainRuntimeRefusal(llvm::StringRef symbol);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_FORTRANRUNTIME_H
