// Locations on their way through MLIR, and the diagnostics that carry them.

#include "Locations.h"

#include "../Names.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Dwarf.h"

using namespace mlir;

namespace enzyme_mlir {

Location locationOf(const Position &position, MLIRContext *context) {
  auto name = StringAttr::get(context, position.function);
  if (position.line == 0)
    return NameLoc::get(name);
  return NameLoc::get(name,
                      FileLineColLoc::get(context, position.file, position.line,
                                          position.column));
}

static StringAttr functionOf(LLVM::DIScopeAttr scope) {
  while (auto block = dyn_cast<LLVM::DILexicalBlockFileAttr>(scope))
    scope = block.getScope();
  auto subprogram = dyn_cast<LLVM::DISubprogramAttr>(scope);
  return subprogram ? subprogram.getName() : StringAttr();
}

Position positionOf(Location location) {
  while (auto call = dyn_cast<CallSiteLoc>(location))
    location = call.getCallee();
  Position position;
  StringAttr function;
  if (auto scoped = dyn_cast<FusedLocWith<LLVM::DIScopeAttr>>(location))
    function = functionOf(scoped.getMetadata());
  else if (auto named = location->findInstanceOf<NameLoc>())
    function = named.getName();
  if (function)
    position.function = originalName(function);
  if (auto line = location->findInstanceOf<FileLineColLoc>())
    return {position.function, line.getFilename().str(), line.getLine(),
            line.getColumn()};
  return position;
}

namespace {
/// Rewrites each distinct location once.
class ScopeRemover {
public:
  Location operator()(Location location) {
    if (auto known = rewritten.find(location); known != rewritten.end())
      return known->second;
    Location result = location;
    if (auto call = dyn_cast<CallSiteLoc>(location))
      result = CallSiteLoc::get((*this)(call.getCallee()),
                                (*this)(call.getCaller()));
    else if (Position position = positionOf(location);
             !position.function.empty())
      result = locationOf(position, location.getContext());
    else
      result = UnknownLoc::get(location.getContext());
    rewritten.try_emplace(location, result);
    return result;
  }

private:
  DenseMap<Location, Location> rewritten;
};
} // namespace

static void rewriteLocations(Operation *root,
                             function_ref<Location(Location)> rewrite) {
  root->walk([&](Operation *op) {
    op->setLoc(rewrite(op->getLoc()));
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(rewrite(argument.getLoc()));
  });
}

void detachScopes(ModuleOp module) {
  ScopeRemover remover;
  rewriteLocations(module, remover);
}

// A derivative mixes code from many functions and runs it in a new order, so it
// gets one flat scope rather than a tree of inlined calls.
void attachScopes(ModuleOp module) {
  MLIRContext *context = module.getContext();
  auto distinct = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  auto fileOf = [&](const Position &position) {
    return LLVM::DIFileAttr::get(context, position.file, "");
  };
  // Stands in for the host's unit until the functions have moved there.
  auto unit = LLVM::DICompileUnitAttr::get(
      distinct(), llvm::dwarf::DW_LANG_C,
      LLVM::DIFileAttr::get(context, "autodiff", ""), StringAttr::get(context),
      /*isOptimized=*/true, LLVM::DIEmissionKind::LineTablesOnly);

  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    Position start = positionOf(function.getLoc());
    if (function.isExternal() || start.line == 0)
      continue;
    auto subprogram = LLVM::DISubprogramAttr::get(
        context, distinct(), unit, fileOf(start), function.getSymNameAttr(),
        /*linkageName=*/{}, fileOf(start), start.line, start.line,
        LLVM::DISubprogramFlags::Definition |
            LLVM::DISubprogramFlags::LocalToUnit |
            LLVM::DISubprogramFlags::Optimized,
        LLVM::DISubroutineTypeAttr::get(context, {}), /*retainedNodes=*/{},
        /*annotations=*/{});
    rewriteLocations(function, [&](Location location) -> Location {
      Position position = positionOf(location);
      auto scope = LLVM::DILexicalBlockFileAttr::get(
          subprogram, fileOf(position.line ? position : start), 0);
      Location line = FileLineColLoc::get(context, position.file, position.line,
                                          position.column);
      return FusedLoc::get({line}, scope, context);
    });
    function->setLoc(
        FusedLoc::get({locationOf(start, context)}, subprogram, context));
  }
}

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
    text +=
        word.starts_with("_Z") ? readableName(word) : originalName(word).str();
    message = message.drop_front(word.size());
  }
  return text;
}

/// One note for each call that the code at `location` was inlined through.
static std::string describeCallers(Location location) {
  auto call = dyn_cast<CallSiteLoc>(location);
  if (!call)
    return "";
  return describeCallers(call.getCallee()) +
         formatNote(positionOf(call.getCaller()), "called from here") +
         describeCallers(call.getCaller());
}

void forwardDiagnostic(Diagnostic &diagnostic, const Position &fallback,
                       Reporter &reporter) {
  bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  if (!isError && diagnostic.getSeverity() != DiagnosticSeverity::Warning)
    return;
  std::string notes = describeCallers(diagnostic.getLocation());
  for (Diagnostic &note : diagnostic.getNotes())
    notes += formatNote(positionOf(note.getLocation()),
                        withReadableNames(note.str()));
  Position position = positionOf(diagnostic.getLocation());
  reporter.report(isError ? llvm::DS_Error : llvm::DS_Warning,
                  position.function.empty() ? fallback : position,
                  withReadableNames(diagnostic.str()), notes);
}

} // namespace enzyme_mlir
