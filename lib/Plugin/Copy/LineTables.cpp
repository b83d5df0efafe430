// MLIR imports full debug information slowly, and cannot export all of it.

#include "LineTables.h"

#include "../Fortran/Requests/Wording.h"
#include "../Reporter.h"
#include "../Rust/Symbols.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace enzyme_mlir {

LineTables::LineTables(Module &scratch) : emitted(scratch), unemitted(scratch) {
  auto addUnit = [&](DIBuilder &builder,
                     DICompileUnit::DebugEmissionKind kind) {
    builder.createCompileUnit(
        DISourceLanguageName(dwarf::DW_LANG_C),
        builder.createFile(scratch.getName(), ""), "EnzymeMLIR",
        /*isOptimized=*/true,
        kind == DICompileUnit::NoDebug ? StringRef(unemittedFlag) : StringRef(),
        /*RV=*/0, /*SplitName=*/"", kind);
  };
  addUnit(emitted, DICompileUnit::LineTablesOnly);
  addUnit(unemitted, DICompileUnit::NoDebug);
}

/// rustc inlines its library before LLVM sees the code.
static DebugLoc outsideLibrary(DILocation *location) {
  while (location && location->getInlinedAt() &&
         rust::isLibrary(pathOf(*location->getScope()), ""))
    location = location->getInlinedAt();
  return location;
}

void LineTables::describe(Function &copy, const Function &original) {
  const DISubprogram *source = original.getSubprogram();
  bool isBareFortran = !source && fortran::hasFortran(*original.getParent());
  DIBuilder &builder =
      isBareFortran || (source && isUnemitted(*source)) ? unemitted : emitted;
  auto fileOf = [&](const DILocalScope *scope) {
    return builder.createFile(scope ? pathOf(*scope) : "", "");
  };
  unsigned line = source ? source->getLine() : 0;
  DIFile *file = fileOf(source);
  DISubprogram *subprogram = builder.createFunction(
      file, original.getName(), /*LinkageName=*/"", file, line,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), line,
      DINode::FlagZero, DISubprogram::SPFlagDefinition);
  builder.finalizeSubprogram(subprogram);

  SmallVector<DebugLoc> locations;
  for (Instruction &instruction : instructions(copy))
    locations.push_back(outsideLibrary(instruction.getDebugLoc()));
  stripDebugInfo(copy);
  copy.setSubprogram(subprogram);

  LLVMContext &context = copy.getContext();
  for (auto [instruction, old] : zip(instructions(copy), locations)) {
    DILocation *location = DILocation::get(context, line, 0, subprogram);
    if (old && old.getLine() != 0)
      location = DILocation::get(
          context, old.getLine(), old.getCol(),
          builder.createLexicalBlockFile(subprogram, fileOf(old->getScope())));
    else if (auto [path, known] =
                 fortran::lineOfRuntimeCall(instruction, *original.getParent());
             isBareFortran && known)
      location = DILocation::get(context, known, 1,
                                 builder.createLexicalBlockFile(
                                     subprogram, builder.createFile(path, "")));
    instruction.setDebugLoc(location);
  }
}

namespace {
struct DropLines : PassInfoMixin<DropLines> {
  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    StripDebugInfo(module);
    if (NamedMDNode *flags = module.getModuleFlagsMetadata()) {
      SmallVector<MDNode *> all(flags->operands());
      flags->clearOperands();
      for (MDNode *flag : all)
        if (!flag->getOperand(1).equalsStr("Debug Info Version"))
          flags->addOperand(flag);
    }
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
};
} // namespace

void dropLinesAfterStart(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(DropLines());
      });
}

} // namespace enzyme_mlir
