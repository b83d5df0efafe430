// MLIR imports full debug information slowly, and cannot export all of it.

#include "LineTables.h"

#include "../Reporter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace enzyme_mlir {

LineTables::LineTables(Module &scratch) : builder(scratch) {
  builder.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C),
                            builder.createFile(scratch.getName(), ""),
                            "EnzymeMLIR", /*isOptimized=*/true, /*Flags=*/"",
                            /*RV=*/0, /*SplitName=*/"",
                            DICompileUnit::LineTablesOnly);
}

void LineTables::describe(Function &copy, const Function &original) {
  auto fileOf = [&](const DILocalScope *scope) {
    return builder.createFile(scope ? pathOf(*scope) : "", "");
  };
  const DISubprogram *source = original.getSubprogram();
  unsigned line = source ? source->getLine() : 0;
  DIFile *file = fileOf(source);
  DISubprogram *subprogram = builder.createFunction(
      file, original.getName(), /*LinkageName=*/"", file, line,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), line,
      DINode::FlagZero, DISubprogram::SPFlagDefinition);
  builder.finalizeSubprogram(subprogram);

  SmallVector<DebugLoc> locations;
  for (Instruction &instruction : instructions(copy))
    locations.push_back(instruction.getDebugLoc());
  stripDebugInfo(copy);
  copy.setSubprogram(subprogram);

  LLVMContext &context = copy.getContext();
  for (auto [instruction, old] : zip(instructions(copy), locations)) {
    DILocation *location = DILocation::get(context, line, 0, subprogram);
    if (old && old.getLine() != 0)
      location = DILocation::get(
          context, old.getLine(), old.getCol(),
          builder.createLexicalBlockFile(subprogram, fileOf(old->getScope())));
    instruction.setDebugLoc(location);
  }
}

} // namespace enzyme_mlir
