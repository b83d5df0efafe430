// The buffer that a kernel gives a request for its tape, as in
// `__enzyme_autodiff(f, enzyme_allocated, bytes, enzyme_tape, buffer, ...)`.

#ifndef ENZYMEMLIR_PLUGIN_TAPEBUFFERS_H
#define ENZYMEMLIR_PLUGIN_TAPEBUFFERS_H

#include "../Requests/Bind.h"

namespace enzyme_mlir {

/// Takes the buffers out of the requests of a device module, before these are
/// bound. Each waits in a call right before its request.
void detachTapeBuffers(llvm::Module &module, Reporter &reporter);

/// Gives each stub its buffer and the bytes of that, as its last operands.
void attachTapeBuffers(llvm::Module &module, llvm::MutableArrayRef<Stub> stubs,
                       const Reporter &reporter);

bool takesTapeBuffer(const Stub &stub);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_TAPEBUFFERS_H
