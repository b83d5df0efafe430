// Translates between MLIR locations and positions in the host.

#ifndef ENZYMEMLIR_PLUGIN_LOCATIONS_H
#define ENZYMEMLIR_PLUGIN_LOCATIONS_H

#include "../Reporter.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"

namespace enzyme_mlir {

/// A `NameLoc` of the function, around the file and line if they are known.
mlir::Location locationOf(const Position &position, mlir::MLIRContext *context);

/// The innermost position in `location`, whether or not it has debug scopes.
Position positionOf(mlir::Location location);

/// Replaces the debug scopes of an imported module by `locationOf` positions,
/// which stay valid when ops move from one function to another.
void detachScopes(mlir::ModuleOp module);

/// Gives each function a debug scope again, so that its lines are exported.
void attachScopes(mlir::ModuleOp module);

/// Reports an error or warning of MLIR's, at `fallback` if it has no position.
void forwardDiagnostic(mlir::Diagnostic &diagnostic, const Position &fallback,
                       Reporter &reporter);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_LOCATIONS_H
