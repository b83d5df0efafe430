// Rewrites MLIR's diagnostics for a reader who knows only the source.

#include "Locations.h"

#include "../Names.h"
#include "../Registrations/RuleAdapters.h"
#include "../Trace.h"
#include "EnzymeMLIR/Support/Lines.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace enzyme_mlir {

/// Spells the symbols in a message as the user wrote them.
static std::string withReadableNames(StringRef message) {
  auto isSymbolCharacter = [](char c) {
    return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$';
  };
  std::string text;
  while (!message.empty()) {
    StringRef word = message.take_while(isSymbolCharacter);
    if (word.empty())
      word = message.take_front();
    text += word.starts_with("_Z") || word.starts_with("_R")
                ? readableName(word)
                : originalName(word).str();
    message = message.drop_front(word.size());
  }
  return text;
}

/// MLIR's importer and verifier speak of instructions and ops, with no remedy.
static std::string inSourceTerms(StringRef message) {
  constexpr StringLiteral remedy =
      "; move it into a function that has a custom rule, or that is declared "
      "with __attribute__((enzyme_inactive))";
  if (message.starts_with("unhandled instruction") &&
      message.contains("callbr "))
    return ("cannot differentiate 'asm goto'" + remedy).str();
  if (message.starts_with("unhandled ") ||
      message.starts_with("unsupported ") ||
      (message.starts_with("'") && message.contains("' op ")))
    return ("cannot differentiate this code" + remedy +
            formatNote({}, "the compiler's reason is: " +
                               message.split('\n').first))
        .str();
  return withReadableNames(message);
}

/// Adds `location`, and the calls that it was inlined through.
static void addFrames(Location location, Trace &trace) {
  for (Location frame : autodiff::framesOf(location))
    if (Position position = positionOf(frame);
        !position.function.empty() &&
        !StringRef(position.function).starts_with(adapterPrefix))
      trace.frames.push_back(position);
}

void forwardDiagnostic(Diagnostic &diagnostic, const Position &fallback,
                       Reporter &reporter) {
  bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  if (!isError && diagnostic.getSeverity() != DiagnosticSeverity::Warning)
    return;
  Trace trace;
  addFrames(diagnostic.getLocation(), trace);
  std::string notes;
  for (Diagnostic &note : diagnostic.getNotes()) {
    std::string whole = note.str();
    StringRef text = whole;
    if (text.starts_with("reached through this call")) {
      addFrames(note.getLocation(), trace);
    } else if (text.consume_back("' is requested here")) {
      trace.request = positionOf(note.getLocation());
      trace.requested = text.split('\'').second;
    } else {
      Trace place;
      addFrames(note.getLocation(), place);
      notes += formatNote(place.frames.empty() ? Position() : place.anchor(),
                          withReadableNames(text));
    }
  }
  if (trace.frames.empty())
    trace.frames.push_back(trace.request.value_or(fallback));
  reporter.report(isError ? llvm::DS_Error : llvm::DS_Warning, trace,
                  inSourceTerms(diagnostic.str()), notes);
}

} // namespace enzyme_mlir
