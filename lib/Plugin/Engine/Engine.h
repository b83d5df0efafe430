// The round trip of the scratch module through MLIR.

#ifndef ENZYMEMLIR_PLUGIN_ENGINE_H
#define ENZYMEMLIR_PLUGIN_ENGINE_H

#include "../Copy/Copy.h"
#include "EnzymeMLIR/Transforms/Pipelines.h"

namespace enzyme_mlir {

struct Derivatives {
  /// Defines every stub. Null after an error.
  std::unique_ptr<llvm::Module> module;
  /// By name, the host function that each derivative was made from.
  llvm::StringMap<std::string> primalOf;
};

/// Consumes the module of `scratch`. `dump` may be null.
Derivatives runEngine(Scratch &scratch,
                      const mlir::autodiff::PipelineOptions &options,
                      llvm::raw_ostream *dump, Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_ENGINE_H
