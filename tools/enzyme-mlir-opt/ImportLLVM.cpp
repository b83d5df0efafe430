// Recognizes, checks and imports LLVM IR.

#include "LLVMIO.h"

#include "EnzymeMLIR/Plugin/Differentiate.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool isBitcode(const llvm::MemoryBuffer &input) {
  return llvm::identify_magic(input.getBuffer()) == llvm::file_magic::bitcode;
}

bool autodiff::isLLVMInput(const llvm::MemoryBuffer &input) {
  StringRef extension = llvm::sys::path::extension(input.getBufferIdentifier());
  if (isBitcode(input) || extension == ".ll" || extension == ".bc")
    return true;
  llvm::Regex opening("^(;|@|\\$|(source_filename|target|define|declare) |"
                      "%[^ ]+ = type )");
  return extension != ".mlir" && opening.match(input.getBuffer().ltrim());
}

static raw_ostream &reportError(const llvm::MemoryBuffer &input) {
  return llvm::WithColor::error(llvm::errs(), input.getBufferIdentifier());
}

/// Prints a diagnostic. LLVM's own handler would exit at the first error.
static void printDiagnostic(const llvm::DiagnosticInfo *info, void *) {
  if (info->getSeverity() == llvm::DS_Remark)
    return;
  llvm::DiagnosticPrinterRawOStream printer(llvm::errs());
  printer << llvm::LLVMContext::getDiagnosticMessagePrefix(info->getSeverity())
          << ": ";
  info->print(printer);
  printer << "\n";
}

static std::unique_ptr<llvm::Module> parse(const llvm::MemoryBuffer &input,
                                           llvm::LLVMContext &context) {
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module =
      llvm::parseIR(input.getMemBufferRef(), diagnostic, context);
  if (!module) {
    diagnostic.print(nullptr, llvm::errs());
    return nullptr;
  }
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (!llvm::verifyModule(*module, &stream))
    return module;
  reportError(input) << "invalid LLVM IR: " << problems;
  return nullptr;
}

/// The line on which each function of textual `input` starts.
static llvm::StringMap<unsigned>
findFunctionLines(const llvm::MemoryBuffer &input) {
  llvm::StringMap<unsigned> lines;
  if (isBitcode(input))
    return lines;
  for (llvm::line_iterator line(input); !line.is_at_end(); ++line)
    if (line->starts_with("define ") || line->starts_with("declare "))
      lines[line->split('@').second.split('(').first.trim('"')] =
          line.line_number();
  return lines;
}

/// Places the ops that have no debug information at their function in `input`,
/// so that errors have a location.
static void locateInInput(ModuleOp module, const llvm::MemoryBuffer &input) {
  auto atLine = [&](unsigned line) {
    return FileLineColLoc::get(module.getContext(), input.getBufferIdentifier(),
                               line, line == 0 ? 0 : 1);
  };
  module->setLoc(atLine(0));
  llvm::StringMap<unsigned> lines = findFunctionLines(input);
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (!isa<UnknownLoc>(function.getLoc()))
      continue;
    Location loc = atLine(lines.lookup(function.getName()));
    function->walk([&](Operation *op) { op->setLoc(loc); });
  }
}

std::unique_ptr<llvm::MemoryBuffer>
autodiff::importLLVM(const llvm::MemoryBuffer &input,
                     const DialectRegistry &registry,
                     const std::optional<PipelineOptions> &differentiate) {
  llvm::LLVMContext llvmContext;
  llvmContext.setDiagnosticHandlerCallBack(printDiagnostic);
  std::unique_ptr<llvm::Module> source = parse(input, llvmContext);
  if (!source ||
      (differentiate && failed(differentiateModule(*source, BuildStage::Link, *differentiate))))
    return nullptr;

  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadDialect<LLVM::LLVMDialect>();
  (void)context.getOrLoadDialect("dlti");
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  // The members of C++ classes import as debug types that cannot be exported.
  OwningOpRef<ModuleOp> module = translateLLVMIRToModule(
      std::move(source), &context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/true, /*loadAllDialects=*/false);
  if (module)
    locateInInput(*module, input);
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (!module || failed(writeBytecodeToFile(*module, stream))) {
    reportError(input) << "MLIR cannot represent this module\n";
    return nullptr;
  }
  return llvm::MemoryBuffer::getMemBufferCopy(bytecode,
                                              input.getBufferIdentifier());
}
