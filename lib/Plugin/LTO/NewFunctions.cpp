// Runs a pipeline on a whole module, with its old functions marked `optnone`.

#include "NewFunctions.h"

#include "../Rust/Build.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace enzyme_mlir {

/// Unlike a handle, an attribute survives a pass that recreates its function.
static constexpr StringLiteral frozenAttribute = "enzyme.frozen";

NewFunctions::NewFunctions(Module &module) : module(module) {
  for (Function &function : module) {
    if (!function.isDeclaration() && rust::isUnoptimized(function))
      hasUnoptimized = true;
    else
      old.emplace_back(&function);
  }
}

void NewFunctions::optimize(PassBuilder &builder, OptimizationLevel level,
                            ModuleAnalysisManager &analyses) {
  if (level == OptimizationLevel::O0)
    return;
  for (Value *handle : old) {
    auto *function = cast_or_null<Function>(handle);
    if (!function || function->isDeclaration() || function->hasOptNone())
      continue;
    function->addFnAttr(Attribute::OptimizeNone);
    function->addFnAttr(frozenAttribute);
  }

  constexpr ThinOrFullLTOPhase phase = ThinOrFullLTOPhase::FullLTOPreLink;
  ModulePassManager passes =
      builder.buildModuleSimplificationPipeline(level, phase);
  passes.addPass(builder.buildModuleOptimizationPipeline(level, phase));
  passes.run(module, analyses);

  for (Function &function : module) {
    if (!function.hasFnAttribute(frozenAttribute))
      continue;
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(frozenAttribute);
  }
}

} // namespace enzyme_mlir
