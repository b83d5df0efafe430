// The build makes every reference to Clang in this file weak, so that the
// plugin still loads in opt and lld.

#include "TrackLines.h"

#include "LineTables.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/HeaderSearchOptions.h"

using namespace clang;

/// Whether the main file seems to make a request. It is not parsed yet.
static bool mentionsRequest(const SourceManager &sources) {
  StringRef text =
      sources.getBufferDataOrNone(sources.getMainFileID()).value_or("");
  return llvm::any_of(
      ArrayRef<StringRef>{"autodiff", "fwddiff", "__enzyme_augment",
                          "__enzyme_reverse", "__enzyme_fwdsplit",
                          "enzyme/enzyme", "check_gradient", "CHECK_GRADIENT"},
      [&](StringRef word) { return text.contains(word); });
}

/// Lines are dropped after our pass, so that must run now, and not at a link.
static bool runsPassNow(CompilerInstance &compiler) {
  const CodeGenOptions &options = compiler.getCodeGenOpts();
  return llvm::is_contained({frontend::EmitObj, frontend::EmitAssembly,
                             frontend::EmitLLVM, frontend::EmitBC},
                            compiler.getFrontendOpts().ProgramAction) &&
         !options.PrepareForLTO && !options.DisableLLVMPasses &&
         !options.FatLTO &&
         options.getEmbedBitcode() == CodeGenOptions::Embed_Off;
}

/// With any lines, Clang passes OpenMP's runtime the place of each construct,
/// in strings that would stay in the object.
static bool callsOpenMP(const LangOptions &language) {
  return language.OpenMP != 0 && !language.OpenMPSimd;
}

/// C++20 sets `Modules` too, but builds none on the way, as -fmodules does.
static bool buildsModules(CompilerInstance &compiler) {
  const LangOptions &language = compiler.getLangOpts();
  return language.Modules &&
         (!language.CPlusPlusModules ||
          compiler.getHeaderSearchOpts().ImplicitModuleMaps);
}

void enzyme_mlir::trackLines(CompilerInstance &compiler) {
  CodeGenOptions &options = compiler.getCodeGenOpts();
  if (!runsPassNow(compiler) || buildsModules(compiler) ||
      callsOpenMP(compiler.getLangOpts()) ||
      options.getDebugInfo() != llvm::codegenoptions::NoDebugInfo ||
      !mentionsRequest(compiler.getSourceManager()))
    return;
  options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  options.DwarfDebugFlags = unemittedFlag;
  options.PassBuilderCallbacks.emplace_back(dropLinesAfterStart);
}
