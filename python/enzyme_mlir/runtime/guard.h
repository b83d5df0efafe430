// What generated entry points call. guard.cpp is compiled to machine code, so
// the differentiator never sees it.

#ifndef ENZYME_MLIR_RUNTIME_GUARD_H
#define ENZYME_MLIR_RUNTIME_GUARD_H

#include "call.h"

namespace enzyme_mlir {

/// Runs `body`, and returns why it threw, aborted or exited, if it did.
/// `isSerial` lets one thread at a time into this library.
const char *guard(void (*body)(EnzymeCall *), EnzymeCall *call, bool isSerial);

/// Ends the guarded call with this message.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char *format,
                                                             ...);

/// A language's run time may define this. `fail` calls it before it leaves.
__attribute__((weak)) void releaseLocks();

/// A library may define this. It runs before the first guarded call, and again
/// before the next if it has failed.
__attribute__((weak)) void setUp();

/// Ends the guarded call unless it has this many sizes and buffers.
void expectCounts(const EnzymeCall *call, int64_t sizes, int64_t buffers);

/// The memory of a buffer, never null. Ends the guarded call unless it has
/// this length.
void *memoryOf(const EnzymeCall *call, int64_t index, int64_t bytes,
               const char *name);

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_GUARD_H
