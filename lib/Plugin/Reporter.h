// Reports errors and warnings through the host's LLVMContext.

#ifndef ENZYMEMLIR_PLUGIN_REPORTER_H
#define ENZYMEMLIR_PLUGIN_REPORTER_H

#include "EnzymeMLIR/Plugin/Differentiate.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"

#include <optional>
#include <string>
#include <vector>

namespace enzyme_mlir {

/// A place in the user's program. Without debug information, `line` is 0 and
/// only the function is known.
struct Position {
  /// The symbol of the host function.
  std::string function;
  /// Absolute, or relative to the directory of the compile unit.
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  /// The line was tracked for messages alone, and must not reach the object.
  bool isUnemitted = false;
};

struct Trace;

/// Whether the lines of `subprogram` are tracked, but not for debugging.
bool isUnemitted(const llvm::DISubprogram &subprogram);

/// The path of the file of `scope`, as `Position` holds it.
std::string pathOf(const llvm::DILocalScope &scope);

Position positionOf(const llvm::DILocation &location);

/// Where an instruction of the host, or of a copy, came from.
Position positionOf(const llvm::Instruction &instruction);

/// `position` as the host's diagnostics take it, in the scope of `subprogram`.
llvm::DebugLoc toDebugLoc(const Position &position,
                          llvm::DISubprogram &subprogram);

/// The line that a note adds to the end of a message.
std::string formatNote(const Position &position, const llvm::Twine &text);

/// Ends a message about a missing body. The reporter completes or replaces it,
/// since the remedy depends on the stage.
constexpr llvm::StringLiteral missingBodyAdvice =
    "define it in this translation unit";

/// The flags with which the plugin runs at the link.
constexpr llvm::StringLiteral linkFlags =
    "-flto -fuse-ld=lld -Wl,--load-pass-plugin=<path>/EnzymeMLIRPlugin.so";

class Reporter {
public:
  Reporter(const llvm::Module &host, mlir::autodiff::BuildStage stage)
      : host(host), stage(stage) {}

  /// Runs `attempt` with a reporter that holds its messages back, and passes
  /// them on only if none is an error. Otherwise returns the first error,
  /// as notes.
  std::optional<std::string>
  tryQuietly(llvm::function_ref<void(Reporter &)> attempt);

  /// Reports `message`, unless it was already reported at that position. Its
  /// `notes` travel with it, since a host may exit at the first error.
  void report(llvm::DiagnosticSeverity severity, const Position &position,
              const llvm::Twine &message, llvm::StringRef notes = "");

  /// The same, at the user's own part of `trace`, with the rest as notes.
  void report(llvm::DiagnosticSeverity severity, Trace trace,
              const llvm::Twine &message, llvm::StringRef notes = "");

  void error(const llvm::Instruction &at, const llvm::Twine &message);
  void warning(const llvm::Instruction &at, const llvm::Twine &message);

  bool isInLinker() const {
    return stage == mlir::autodiff::BuildStage::Link ||
           stage == mlir::autodiff::BuildStage::ThinLink;
  }

  /// How many errors there were, repeated ones included.
  unsigned errorCount() const { return errors; }

private:
  struct Message {
    llvm::DiagnosticSeverity severity;
    Position position;
    std::string text, notes;
  };

  void add(Message whole);
  void emit(const Message &message) const;

  const llvm::Module &host;
  mlir::autodiff::BuildStage stage;
  /// Set in a quiet attempt.
  std::vector<Message> *held = nullptr;
  llvm::StringSet<> reported;
  unsigned errors = 0;
};

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_REPORTER_H
