// What a host needs to set EnzymeMLIR up.

#ifndef ENZYMEMLIR_REGISTRATION_H
#define ENZYMEMLIR_REGISTRATION_H

namespace mlir {
class DialectRegistry;

namespace autodiff {

/// Adds the autodiff dialect, the dialects that its passes read and write, and
/// the derivative rules of their ops.
void registerDialects(DialectRegistry &registry);

/// Makes the passes and pipelines available by name.
void registerPasses();

} // namespace autodiff
} // namespace mlir

#endif // ENZYMEMLIR_REGISTRATION_H
