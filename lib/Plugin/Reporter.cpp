// Turns positions and messages into LLVM diagnostics.

#include "Reporter.h"

#include "Copy/LineTables.h"
#include "Fortran/Requests/Wording.h"
#include "Names.h"
#include "Rust/Symbols.h"
#include "Rust/Wording.h"
#include "Trace.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace llvm;
using mlir::autodiff::BuildStage;

namespace enzyme_mlir {

std::string pathOf(const DILocalScope &scope) {
  const DICompileUnit *unit = scope.getSubprogram()->getUnit();
  if (sys::path::is_absolute(scope.getFilename()) ||
      (unit && unit->getDirectory() == scope.getDirectory()))
    return scope.getFilename().str();
  SmallString<128> path = scope.getDirectory();
  sys::path::append(path, scope.getFilename());
  return std::string(path);
}

bool isUnemitted(const DISubprogram &subprogram) {
  const DICompileUnit *unit = subprogram.getUnit();
  return unit && unit->getFlags() == unemittedFlag;
}

Position positionOf(const DILocation &location) {
  const DISubprogram *subprogram = location.getScope()->getSubprogram();
  StringRef symbol = subprogram->getLinkageName();
  return {(symbol.empty() ? subprogram->getName() : symbol).str(),
          pathOf(*location.getScope()), location.getLine(),
          location.getColumn(), isUnemitted(*subprogram)};
}

Position positionOf(const Instruction &instruction) {
  StringRef function = originalName(instruction.getFunction()->getName());
  const DILocation *location = instruction.getDebugLoc();
  if (!location)
    return {function.str(), ""};
  Position position = positionOf(*location);
  // Line tables have no mangled names.
  if (!location->getInlinedAt())
    position.function = function;
  return position;
}

static std::string describe(const Position &position) {
  if (position.line)
    return formatv("{0}:{1}:{2}: ", position.file, position.line,
                   position.column);
  if (position.function.empty())
    return "";
  return "in '" + readableName(position.function) + "': ";
}

std::string formatNote(const Position &position, const Twine &text) {
  if (position.line)
    return ("\n" + describe(position) + "note: " + text).str();
  return ("\nnote: " + describe(position) + text).str();
}

DebugLoc toDebugLoc(const Position &position, DISubprogram &subprogram) {
  LLVMContext &context = subprogram.getContext();
  DIFile *file =
      DIFile::get(context, position.file, subprogram.getUnit()->getDirectory());
  return DILocation::get(
      context, position.line, position.column,
      DILexicalBlockFile::get(context, &subprogram, file, /*Discriminator=*/0));
}

/// `linkFlags`, with the path by which this plugin was loaded.
static std::string ownLinkFlags() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void *>(&ownLinkFlags), &self) == 0 ||
      !StringRef(self.dli_fname).ends_with(".so"))
    return linkFlags.str();
  return (linkFlags.split('<').first + self.dli_fname).str();
}

/// Says how a missing body can be supplied at this stage.
static std::string withRemedy(StringRef message, BuildStage stage) {
  if (!message.consume_back(missingBodyAdvice))
    return message.str();
  if (stage == BuildStage::Link)
    return (message + "no linked bitcode defines it, so compile its file with "
                      "-flto (not -flto=thin), or give it a custom rule")
        .str();
  if (stage == BuildStage::Tool)
    return (message + "add the file that defines it to the inputs, or give it "
                      "a custom rule")
        .str();
  StringRef remedy =
      stage == BuildStage::ThinLink || stage == BuildStage::BeforeThinLink
          ? ", or use full LTO, since ThinLTO does not bring it "
            "here: compile with -flto instead of -flto=thin"
          : ", or use LTO: compile each file with -flto";
  return (message + missingBodyAdvice + remedy + ", and link with " +
          ownLinkFlags())
      .str();
}

void Reporter::report(DiagnosticSeverity severity, const Position &position,
                      const Twine &message, StringRef notes) {
  Trace trace;
  trace.frames.push_back(position);
  report(severity, trace, message, notes);
}

void Reporter::report(DiagnosticSeverity severity, Trace trace,
                      const Twine &message, StringRef notes) {
  if (!trace.request)
    trace.findRequest(host);
  if (fortran::hasFortran(host))
    fortran::hideAdapters(trace);
  std::string text = withRemedy(message.str(), stage);
  if (trace.startsInLibrary())
    text.insert(0, "in library code that is called here: ");
  Message whole{severity, trace.anchor(), text, trace.notes() + notes.str()};
  if (rust::isCrateEntry(trace.requested) && rust::isRuledOutByCrate(text))
    return;
  if (rust::isRust(host))
    whole = {rust::losesDerivative(text) ? DS_Error : severity, whole.position,
             rust::reword(text), rust::reword(whole.notes)};
  add(std::move(whole));
}

void Reporter::error(const Instruction &at, const Twine &message) {
  report(DS_Error, traceOf(at), message);
}

void Reporter::warning(const Instruction &at, const Twine &message) {
  report(DS_Warning, traceOf(at), message);
}

void Reporter::add(Message whole) {
  errors += whole.severity == DS_Error;
  if (!reported.insert(describe(whole.position) + whole.text).second)
    return;
  if (held)
    held->push_back(std::move(whole));
  else
    emit(whole);
}

std::optional<std::string>
Reporter::tryQuietly(function_ref<void(Reporter &)> attempt) {
  std::vector<Message> messages;
  Reporter quiet(host, stage);
  quiet.held = &messages;
  attempt(quiet);
  for (const Message &message : messages)
    if (message.severity == DS_Error)
      return formatNote(message.position, message.text) + message.notes;
  for (const Message &message : messages)
    add(message);
  return std::nullopt;
}

static constexpr StringLiteral lineAdvice =
    "\nnote: compile with -g to see the exact line";

void Reporter::emit(const Message &whole) const {
  const auto &[severity, position, message, notes] = whole;
  std::string located = describe(position) + message;
  LLVMContext &context = host.getContext();
  if (fortran::hasFortran(host)) {
    bool isFortran = fortran::isFortran(position, host);
    // Flang would print the mangled name and the type of a function.
    StringRef advice = position.line || severity != DS_Error ? "" : lineAdvice;
    std::string text = fortran::inFortranTerms(located + notes + advice.str(),
                                               host, isFortran);
    context.diagnose(DiagnosticInfoGeneric(text, severity));
    return;
  }
  const Function *function = host.getFunction(position.function);
  // Clang finds a line by its file, and takes any function along with it.
  if (position.line && (!function || !function->getSubprogram())) {
    auto other = find_if(host, [](const Function &candidate) {
      return !candidate.isDeclaration() && candidate.getSubprogram();
    });
    function = other == host.end() ? function : &*other;
  }
  // A linker has no source to show, and would print the type of the function.
  if (isInLinker() || !function || function->isDeclaration()) {
    context.diagnose(DiagnosticInfoGeneric(located + notes, severity));
    return;
  }
  DISubprogram *subprogram = function->getSubprogram();
  if (subprogram && position.line) {
    context.diagnose(
        DiagnosticInfoUnsupported(*function, message + notes,
                                  toDebugLoc(position, *subprogram), severity));
    return;
  }
  // Clang points at the function's definition.
  StringRef advice = subprogram || severity != DS_Error ? "" : lineAdvice;
  context.diagnose(DiagnosticInfoUnsupported(
      *function, Twine(located) + notes + advice, {}, severity));
}

} // namespace enzyme_mlir
