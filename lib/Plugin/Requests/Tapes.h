// What the host does with the tapes of split mode. See Note [Tape handles].

#ifndef ENZYMEMLIR_PLUGIN_TAPES_H
#define ENZYMEMLIR_PLUGIN_TAPES_H

#include "Request.h"
#include "llvm/IR/IRBuilder.h"

namespace enzyme_mlir {

/// What a caller's buffer must hold: the handle, so that the buffer can be
/// moved and its size does not depend on the optimizer.
constexpr int64_t tapeBufferBytes = 8;

/// Stands for all that the halves of `request` must agree on.
int64_t signatureOf(const Request &request);

/// Emits code in the place of a call of an entry point.
class TapeEmitter {
public:
  TapeEmitter(llvm::CallBase &call, const TapeOperand &tape)
      : call(call), tape(tape), builder(&call) {}

  /// Stops the program if a buffer turns out to be too small.
  void checkBuffer();

  /// `places` hold the shadows and seeds, and then receive the gradients.
  void sweep(int64_t signature, llvm::ArrayRef<llvm::Value *> places);

  /// Does nothing with a null tape, or with one that is to be kept.
  void release();

private:
  llvm::Value *message(const llvm::Twine &text);
  void use(int64_t command, int64_t signature, llvm::Value *values);

  llvm::CallBase &call;
  TapeOperand tape;
  llvm::IRBuilder<> builder;
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_TAPES_H
