// Recognizes, checks and imports LLVM IR.

#include "LLVMIO.h"

#include "EnzymeMLIR/Plugin/Differentiate.h"
#include "Fortran.h"
#include "LinkInputs.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool isBitcode(llvm::MemoryBufferRef input) {
  return llvm::identify_magic(input.getBuffer()) == llvm::file_magic::bitcode;
}

bool autodiff::isLLVMInput(llvm::MemoryBufferRef input) {
  StringRef extension = llvm::sys::path::extension(input.getBufferIdentifier());
  if (isBitcode(input) || isBinaryInput(input) || extension == ".ll" ||
      extension == ".bc")
    return true;
  llvm::Regex opening("^(;|@|\\$|(source_filename|target|define|declare) |"
                      "%[^ ]+ = type )");
  return extension != ".mlir" && opening.match(input.getBuffer().ltrim());
}

/// Prints a diagnostic. LLVM's own handler would exit at the first error.
static void printDiagnostic(const llvm::DiagnosticInfo *info, void *) {
  if (const auto *remark = dyn_cast<llvm::OptimizationRemark>(info);
      remark && remark->getPassName() == "enzyme")
    llvm::errs() << (remark->isLocationAvailable()
                         ? remark->getLocationStr() + ": "
                         : "")
                 << "remark: " << remark->getMsg() << "\n";
  if (info->getSeverity() == llvm::DS_Remark)
    return;
  llvm::DiagnosticPrinterRawOStream printer(llvm::errs());
  printer << llvm::LLVMContext::getDiagnosticMessagePrefix(info->getSeverity())
          << ": ";
  info->print(printer);
  printer << "\n";
}

namespace {
struct Line {
  StringRef file;
  unsigned number = 0;
};
} // namespace

/// The line on which each function of the textual `inputs` starts.
static llvm::StringMap<Line>
findFunctionLines(ArrayRef<llvm::MemoryBufferRef> inputs) {
  llvm::StringMap<Line> lines;
  for (llvm::MemoryBufferRef input : inputs) {
    if (isBitcode(input) || isBinaryInput(input))
      continue;
    for (llvm::line_iterator line(input); !line.is_at_end(); ++line) {
      StringRef name = line->split('@').second.split('(').first.trim('"');
      if (line->starts_with("define ") ||
          (line->starts_with("declare ") && !lines.contains(name)))
        lines[name] = {input.getBufferIdentifier(),
                       static_cast<unsigned>(line.line_number())};
    }
  }
  return lines;
}

/// Places the ops that have no debug information at their function in `inputs`,
/// so that errors have a location.
static void locateInInputs(ModuleOp module,
                           ArrayRef<llvm::MemoryBufferRef> inputs) {
  auto at = [&](Line line) {
    return FileLineColLoc::get(module.getContext(), line.file, line.number,
                               line.number == 0 ? 0 : 1);
  };
  Line unknown{inputs.front().getBufferIdentifier()};
  module->setLoc(at(unknown));
  llvm::StringMap<Line> lines = findFunctionLines(inputs);
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (!isa<UnknownLoc>(function.getLoc()))
      continue;
    auto found = lines.find(function.getName());
    Location loc = at(found == lines.end() ? unknown : found->second);
    function->walk([&](Operation *op) { op->setLoc(loc); });
  }
}

std::unique_ptr<llvm::MemoryBuffer>
autodiff::importLLVM(ArrayRef<llvm::MemoryBufferRef> inputs, bool wholeArchives,
                     const DialectRegistry &registry, OpPassManager &passes,
                     const std::optional<PipelineOptions> &differentiate) {
  llvm::LLVMContext llvmContext;
  llvmContext.setDiagnosticHandlerCallBack(printDiagnostic);
  std::unique_ptr<llvm::Module> source =
      linkInputs(inputs, wholeArchives, llvmContext);
  if (!source || failed(requestFortranGradients(*source, passes)) ||
      (differentiate &&
       failed(differentiateModule(*source, BuildStage::Tool, *differentiate))))
    return nullptr;

  StringRef name = inputs.front().getBufferIdentifier();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadDialect<LLVM::LLVMDialect>();
  (void)context.getOrLoadDialect("dlti");
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  // The importer does not read all the hints on loops that the exporter writes.
  ScopedDiagnosticHandler dropHints(&context, [](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() == DiagnosticSeverity::Warning &&
                   StringRef(diagnostic.str()).contains("llvm.loop."));
  });
  // The members of C++ classes import as debug types that cannot be exported.
  OwningOpRef<ModuleOp> module = translateLLVMIRToModule(
      std::move(source), &context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/true, /*loadAllDialects=*/false);
  if (module)
    locateInInputs(*module, inputs);
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (!module || failed(writeBytecodeToFile(*module, stream))) {
    llvm::WithColor::error(llvm::errs(), name)
        << "MLIR cannot represent this module\n";
    return nullptr;
  }
  return llvm::MemoryBuffer::getMemBufferCopy(bytecode, name);
}
