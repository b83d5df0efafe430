// How the frameworks' bridges call a kernel's entry points.

#ifndef ENZYME_MLIR_RUNTIME_BRIDGE_H
#define ENZYME_MLIR_RUNTIME_BRIDGE_H

#include "call.h"

#include <fenv.h>

namespace enzyme_mlir {

/// A framework's threads flush subnormal numbers to zero, which foreign code
/// does not expect.
inline const char *callWithSubnormals(EnzymeEntry entry, EnzymeCall &call) {
  fenv_t theirs;
  fegetenv(&theirs);
  fesetenv(FE_DFL_ENV);
  const char *failure = entry(&call);
  fesetenv(&theirs);
  return failure;
}

/// Frees its tape, unless a sweep has taken that.
struct OwnedTape {
  explicit OwnedTape(EnzymeEntry release, void *address = nullptr)
      : release(release), address(address) {}
  OwnedTape(const OwnedTape &) = delete;
  OwnedTape &operator=(const OwnedTape &) = delete;
  ~OwnedTape() {
    EnzymeCall call{nullptr, 0, nullptr, 0, address};
    if (address)
      release(&call);
  }

  EnzymeEntry release;
  void *address;
};

} // namespace enzyme_mlir

#endif // ENZYME_MLIR_RUNTIME_BRIDGE_H
