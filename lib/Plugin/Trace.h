// The way from a request to the code that a message is about.

#ifndef ENZYMEMLIR_PLUGIN_TRACE_H
#define ENZYMEMLIR_PLUGIN_TRACE_H

#include "Reporter.h"

namespace enzyme_mlir {

struct Trace {
  /// The place itself, and then each call that leads to it.
  llvm::SmallVector<Position> frames;
  std::optional<Position> request;
  /// The symbol of the function that `request` differentiates.
  std::string requested;

  /// Finds a request in `host` that reaches the last frame.
  void findRequest(const llvm::Module &host);

  /// Where to report: the innermost frame that the user has written.
  Position anchor() const;

  /// Whether that is not the place itself.
  bool startsInLibrary() const;

  /// The rest of the way, as notes.
  std::string notes() const;
};

/// `instruction`, and the calls that it was inlined through.
Trace traceOf(const llvm::Instruction &instruction);

/// Where the user's own code makes `request`, be it through a header.
Position positionOfRequest(const llvm::Instruction &request);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_TRACE_H
