// Exports, optimizes and prints LLVM IR.

#include "EmitKernels.h"
#include "LLVMIO.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;

/// The machine for the module's triple; null if this LLVM lacks the target.
static std::unique_ptr<llvm::TargetMachine>
createMachine(const llvm::Module &module) {
  std::string error;
  const llvm::Triple &triple = module.getTargetTriple();
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return nullptr;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, /*CPU=*/"", /*Features=*/"", {}, llvm::Reloc::PIC_));
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::OptimizationLevel level) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization =
      level.getSpeedupLevel() > 1;
  llvm::PassBuilder builder(&machine, tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager cycles;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  builder.buildPerModuleDefaultPipeline(level).run(module, modules);
}

/// MLIR's verifier lets through some of what LLVM's rejects.
static std::unique_ptr<llvm::Module> translate(Operation *source,
                                               llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(
      source, context, "LLVMDialectModule", /*disableVerification=*/true);
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (!module || !llvm::verifyModule(*module, &stream))
    return module;
  emitError(source->getLoc(), "this module is not valid as LLVM IR: ")
      << StringRef(problems).rtrim();
  return nullptr;
}

namespace {
class EmitLLVMPass : public PassWrapper<EmitLLVMPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmitLLVMPass)

  EmitLLVMPass(raw_ostream &output,
               std::optional<llvm::OptimizationLevel> level, bool ofKernels)
      : output(output), level(level), ofKernels(ofKernels) {}

  void runOnOperation() override {
    llvm::LLVMContext context;
    Operation *source =
        ofKernels ? autodiff::findKernels(getOperation()) : getOperation();
    std::unique_ptr<llvm::Module> module =
        source ? translate(source, context) : nullptr;
    if (!module)
      return signalPassFailure();
    if (ofKernels)
      module->setTargetTriple(llvm::Triple("nvptx64-nvidia-cuda"));
    if (level && module->getTargetTriple().empty())
      module->setTargetTriple(
          llvm::Triple(llvm::sys::getDefaultTargetTriple()));
    // MLIR spells the target's data layout in a way that linkers take for
    // another.
    std::unique_ptr<llvm::TargetMachine> machine = createMachine(*module);
    if (machine)
      module->setDataLayout(machine->createDataLayout());
    if (level && !machine) {
      emitError(getOperation().getLoc())
          << "cannot optimize for the unknown target '"
          << module->getTargetTriple().str() << "'; leave out -O";
      return signalPassFailure();
    }
    if (level)
      optimize(*module, *machine, *level);
    module->print(output, nullptr);
  }

private:
  raw_ostream &output;
  std::optional<llvm::OptimizationLevel> level;
  bool ofKernels;
};
} // namespace

std::unique_ptr<Pass>
autodiff::createEmitLLVMPass(raw_ostream &output,
                             std::optional<llvm::OptimizationLevel> level,
                             bool ofKernels) {
  return std::make_unique<EmitLLVMPass>(output, level, ofKernels);
}
