// What the user of split mode holds between the halves.
//
// Note [Tape handles]
// The halves may be compiled apart, and only the first has seen the function.
// So a handle points to a header that names the code which can read the tape:
//
//   void use(void *handle, int64_t command, int64_t signature, void **values)
//
// `values` points to the address of each shadow and seed, and then to that of
// each gradient. `use` stops the program unless `signature` is that of its own
// request. All who call it first check the header's mark.

#ifndef ENZYMEMLIR_SUPPORT_TAPEHANDLE_H
#define ENZYMEMLIR_SUPPORT_TAPEHANDLE_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace mlir::autodiff {

/// Where the words of a header lie, in bytes.
struct TapeHeader {
  static constexpr int64_t mark = 0, use = 8, record = 16, isSwept = 24,
                           size = 32;
};

/// The mark of a tape that has not been released. It changes with the protocol.
constexpr int64_t liveTapeMark = 0x3165706154654d45;

/// `Free` comes only from a tape's own ledger, some time after its release.
enum class TapeCommand : uint8_t { Sweep, SweepAndKeep, Release, Free };

constexpr llvm::StringLiteral noTapeMessage =
    "this is no tape, or it has been released; pass what the first half "
    "returned, and keep a tape for another sweep with enzyme_nofree";

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_SUPPORT_TAPEHANDLE_H
