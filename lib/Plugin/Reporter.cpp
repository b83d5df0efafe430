// Turns positions and messages into LLVM diagnostics.

#include "Reporter.h"

#include "Names.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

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

Position positionOf(const Instruction &instruction) {
  const DILocation *location = instruction.getDebugLoc();
  if (!location)
    return {originalName(instruction.getFunction()->getName()).str(), ""};
  const DISubprogram *subprogram = location->getScope()->getSubprogram();
  StringRef symbol = subprogram->getLinkageName();
  return {(symbol.empty() ? subprogram->getName() : symbol).str(),
          pathOf(*location->getScope()), location->getLine(),
          location->getColumn()};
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

static DebugLoc toDebugLoc(const Position &position, DISubprogram &subprogram) {
  LLVMContext &context = subprogram.getContext();
  DIFile *file =
      DIFile::get(context, position.file, subprogram.getUnit()->getDirectory());
  return DILocation::get(
      context, position.line, position.column,
      DILexicalBlockFile::get(context, &subprogram, file, /*Discriminator=*/0));
}

void Reporter::report(DiagnosticSeverity severity, const Position &position,
                      const Twine &message, StringRef notes) {
  errors += severity == DS_Error;
  std::string located = describe(position) + message.str();
  if (!reported.insert(located).second)
    return;

  LLVMContext &context = host.getContext();
  const Function *function = host.getFunction(position.function);
  if (!function || function->isDeclaration()) {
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
  StringRef advice = subprogram || severity != DS_Error
                         ? ""
                         : "\nnote: compile with -g to see the exact line";
  context.diagnose(DiagnosticInfoUnsupported(
      *function, Twine(located) + notes + advice, {}, severity));
}

} // namespace enzyme_mlir
