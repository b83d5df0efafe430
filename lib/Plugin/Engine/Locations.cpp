// Locations on their way through MLIR.

#include "Locations.h"

#include "../Names.h"
#include "EnzymeMLIR/Support/Lines.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"

using namespace mlir;

namespace enzyme_mlir {

Location locationOf(const Position &position, MLIRContext *context) {
  auto name = StringAttr::get(context, position.function);
  if (position.line == 0)
    return NameLoc::get(name);
  auto line = FileLineColLoc::get(context, position.file, position.line,
                                  position.column);
  return position.isUnemitted
             ? autodiff::withUnemittedLine(NameLoc::get(name), line)
             : NameLoc::get(name, line);
}

static LLVM::DISubprogramAttr subprogramOf(LLVM::DIScopeAttr scope) {
  while (auto block = dyn_cast<LLVM::DILexicalBlockFileAttr>(scope))
    scope = block.getScope();
  return dyn_cast<LLVM::DISubprogramAttr>(scope);
}

Position positionOf(Location location) {
  while (auto call = dyn_cast<CallSiteLoc>(location))
    location = call.getCallee();
  Position position;
  auto line = location->findInstanceOf<FileLineColLoc>();
  if (auto scoped = dyn_cast<FusedLocWith<LLVM::DIScopeAttr>>(location)) {
    if (auto subprogram = subprogramOf(scoped.getMetadata());
        subprogram && subprogram.getName()) {
      position.function = originalName(subprogram.getName());
      LLVM::DICompileUnitAttr unit = subprogram.getCompileUnit();
      position.isUnemitted =
          unit && unit.getEmissionKind() == LLVM::DIEmissionKind::None;
    }
  } else if (auto named = location->findInstanceOf<NameLoc>()) {
    position.function = originalName(named.getName());
    if (FileLineColLoc hidden = autodiff::unemittedLineOf(location)) {
      line = hidden;
      position.isUnemitted = true;
    }
  }
  if (line) {
    position.file = line.getFilename().str();
    position.line = line.getLine();
    position.column = line.getColumn();
  }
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
  module->setAttr(autodiff::fromSourceAttrName,
                  UnitAttr::get(module.getContext()));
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

} // namespace enzyme_mlir
