// Gets source lines for messages from a Clang that was not given -g.

#ifndef ENZYMEMLIR_PLUGIN_TRACKLINES_H
#define ENZYMEMLIR_PLUGIN_TRACKLINES_H

namespace clang {
class CompilerInstance;
} // namespace clang

namespace enzyme_mlir {

/// Has Clang track lines, as it does for -Rpass, unless that would change its
/// output. It must be called before code is generated.
void trackLines(clang::CompilerInstance &compiler);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_TRACKLINES_H
