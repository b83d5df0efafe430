// The limits past which a request is an error. docs/limits.md states them.

#ifndef ENZYMEMLIR_SUPPORT_LIMITS_H
#define ENZYMEMLIR_SUPPORT_LIMITS_H

#include <cstdint>

namespace mlir::autodiff {

/// Branches and loops inside one another. Each `else if` is one more level, and
/// so is the code after an early exit.
constexpr unsigned maxNesting = 5000;

/// The same, for the levels that cannot be moved into parts. See Note [Parts].
constexpr unsigned maxUncutNesting = 200;

/// Requests inside one another. Each order multiplies the code.
constexpr unsigned maxRequestNesting = 8;

/// The directions of one request. Each has its own code for shadow memory.
constexpr unsigned maxWidth = 256;

/// Structs and arrays inside one another.
constexpr unsigned maxTypeDepth = 256;

/// The scalars of a struct, an array or a vector that is held as one value,
/// rather than in memory.
constexpr int64_t maxValueScalars = 4096;

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_LIMITS_H
