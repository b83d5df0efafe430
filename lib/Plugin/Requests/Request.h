// A call that asks for a derivative, parsed.

#ifndef ENZYMEMLIR_PLUGIN_REQUEST_H
#define ENZYMEMLIR_PLUGIN_REQUEST_H

#include "EnzymeMLIR/Dialect/Ops.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/Support/Error.h"

#include <optional>

namespace enzyme_mlir {

using mlir::autodiff::Activity;
using mlir::autodiff::Mode;

/// How to get a value for a parameter from what the request was given.
struct Operand {
  llvm::Value *value = nullptr;
  /// If set, `value` points to an object of this type that is passed by value.
  llvm::Type *byValue = nullptr;
  /// If set, the value is in memory, this many bytes after `value`.
  std::optional<uint64_t> loadOffset = std::nullopt;
  /// Whether an integer is known to be unsigned.
  bool isUnsigned = false;
  /// If set, `value` is a pointer that has yet to advance by `steps` times this
  /// many bytes.
  llvm::Value *stride = nullptr;
  unsigned steps = 0;
};

/// What a request passes for one parameter of the function.
struct RequestArgument {
  Activity activity = Activity::Const;
  Operand primal;
  /// For a duplicated argument, one for each direction.
  llvm::SmallVector<Operand, 1> shadows;
  bool isNotOverwritten = false;
};

/// Which part of a derivative a request runs.
enum class Half : uint8_t { Both, First, Second };

/// Where a request in split mode puts or finds its tape.
struct TapeOperand {
  /// The tape, or the buffer that holds it. Null if the request returns it.
  llvm::Value *pointer = nullptr;
  /// Null unless `pointer` is a buffer.
  llvm::Value *bufferSize = nullptr;
  /// `enzyme_nofree`.
  bool isKept = false;
  /// It is returned after the other results, not before them.
  bool comesLast = false;
};

/// The settings that apply to a request as a whole.
struct RequestFlags {
  Mode mode = Mode::Reverse;
  bool withPrimal = false;
  bool runtimeActivity = false;
  bool strongZero = false;
  unsigned width = 1;
  Half half = Half::Both;
};

struct Request {
  llvm::CallBase *call = nullptr;
  llvm::Function *callee = nullptr;
  RequestFlags flags;
  /// One for each parameter but a hidden result pointer.
  llvm::SmallVector<RequestArgument> arguments;
  Activity result = Activity::Const;
  /// In reverse mode, the seeds of a result that is returned in memory.
  llvm::SmallVector<Operand, 1> seeds;
  /// In a second half, those of a result in registers: each whole, or as the
  /// members of a `seedType`.
  llvm::SmallVector<llvm::SmallVector<Operand, 1>, 0> registerSeeds;
  llvm::Type *seedType = nullptr;
  TapeOperand tape;
};

/// The mode of the entry point that `request` calls.
Mode modeOf(const llvm::CallBase &request);

/// Matches the operands of `call` with the parameters of `callee`.
llvm::Expected<Request> parseRequest(llvm::CallBase &call,
                                     llvm::Function &callee);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_REQUEST_H
