// How an adapter ends a call with a message. These throw, so that containers
// and tapes are freed on the way out. They are defined in guard.cpp.

#ifndef ENZYME_MLIR_RUNTIME_REFUSE_H
#define ENZYME_MLIR_RUNTIME_REFUSE_H

// NOLINTBEGIN(readability-identifier-naming): these are names of C.
extern "C" {

[[noreturn]] __attribute__((format(printf, 1, 2))) void
enzyme_mlir_refuse(const char *format, ...);

/// The output `name` has ended with `actual` of `unit`, such as "rows".
[[noreturn]] void enzyme_mlir_refuse_extent(const char *name, const char *unit,
                                            long actual, long declared);
}
// NOLINTEND(readability-identifier-naming)

#endif // ENZYME_MLIR_RUNTIME_REFUSE_H
