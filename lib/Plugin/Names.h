// The names that the calling convention reserves, and those the plugin makes.

#ifndef ENZYMEMLIR_PLUGIN_NAMES_H
#define ENZYMEMLIR_PLUGIN_NAMES_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"

#include <optional>
#include <string>

namespace enzyme_mlir {

enum class EntryPoint : uint8_t {
  Reverse,
  Forward,
  /// The halves of split mode: `augmentfwd`, `reverse` and `fwdsplit`.
  FirstHalf,
  SecondHalf,
  ForwardHalf,
  TapeSize,
  FreeTape,
  /// Or any other call that only the engine heeds, such as a checkpoint mark.
  TypeHint,
  CallInactive,
  VirtualReverse,
  Iter,
  Unsupported
};

/// What `function` is the entry point of, if it is one.
std::optional<EntryPoint> entryPointOf(const llvm::Function &function);

/// The entry point that `call` calls, under whichever prototype.
std::optional<EntryPoint> entryPointOf(const llvm::CallBase &call);

/// The convention's name of an entry point, without the user's additions.
llvm::StringRef entryPointName(const llvm::Function &function);

/// The calls that ask for a derivative or for half of one, in program order.
llvm::SmallVector<llvm::CallBase *> findRequests(llvm::Module &module);

enum class Marker : uint8_t {
  // Before one argument.
  Const,
  Dup,
  DupNoNeed,
  DupV,
  DupNoNeedV,
  Out,
  ByRef,
  NotOverwritten,
  // About the whole call.
  Interleave,
  Width,
  PrimalReturn,
  NoReturn,
  ConstReturn,
  ActiveReturn,
  DupReturn,
  RuntimeActivity,
  StrongZero,
  // About the tape of split mode.
  Allocated,
  Tape,
  NoFree,
  /// Belongs to an entry point that is not supported.
  Unsupported,
};

/// Every name with this prefix is reserved for markers.
constexpr llvm::StringLiteral markerPrefix = "enzyme_";

std::optional<Marker> markerNamed(llvm::StringRef name);

/// Whether `function` has the name and type of a C or C++ library function.
bool isLibraryFunction(const llvm::Function &function);

/// Starts the name of a stub.
constexpr llvm::StringLiteral stubPrefix = "enzyme.";

/// Starts the name of the host's function that sweeps or releases a tape.
constexpr llvm::StringLiteral tapeUserName = "enzyme.use_tape";

/// Ends the name of the copy of a function.
constexpr llvm::StringLiteral copySuffix = ".primal";

/// Ends the name under which copies refer to a definition of the host, so that
/// nothing mistakes it for the library symbol of that name.
constexpr llvm::StringLiteral hostSuffix = ".host";

/// Stands in the name of a stand-in, after that of its function.
constexpr llvm::StringLiteral standInSuffix = ".host.as_";

/// Starts the names of the run-time support that the lowering emits.
constexpr llvm::StringLiteral runtimePrefix = "__enzyme_mlir_";

/// The host's name for a symbol that was copied or derived from it.
llvm::StringRef originalName(llvm::StringRef symbol);

/// The name of a symbol as the user wrote it.
std::string readableName(llvm::StringRef symbol);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_NAMES_H
