// mlir-opt with the autodiff passes, and with LLVM IR as input and output.

#include "EmitKernels.h"
#include "Fortran.h"
#include "LLVMIO.h"
#include "mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h"

#include "EnzymeMLIR/Registration.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::autodiff;
namespace cl = llvm::cl;

namespace {
enum class Level : uint8_t { O0, O1, O2, O3 };

/// The command line, beyond mlir-opt's.
struct Options {
  cl::list<std::string> inputs{cl::Positional, cl::desc("<input files>")};
  cl::opt<std::string> output{"o", cl::desc("Output filename"),
                              cl::value_desc("filename"), cl::init("-")};
  cl::opt<bool> wholeArchives{
      "whole-archive",
      cl::desc("Take every member of an archive, not only those needed")};
  cl::opt<bool> emitLLVM{"emit-llvm",
                         cl::desc("Lower the result and print it as LLVM IR")};
  cl::opt<bool> emitDeviceLLVM{
      "emit-device-llvm",
      cl::desc("Lower the result and print its kernels as LLVM IR")};
  cl::opt<bool> emitPTX{
      "emit-ptx", cl::desc("Lower the result and print its kernels as PTX")};
  cl::opt<Level> level{
      cl::desc("Run LLVM's optimizer on the output of --emit-llvm:"),
      cl::values(clEnumValN(Level::O0, "O0", "Inline only what must be"),
                 clEnumValN(Level::O1, "O1", "Simplify"),
                 clEnumValN(Level::O2, "O2", "Also vectorize"),
                 clEnumValN(Level::O3, "O3", "Also trade size for speed"))};
  /// Set once an autodiff pipeline has been built.
  std::optional<PipelineOptions> pipeline;

  std::optional<llvm::OptimizationLevel> getLevel() const {
    using llvm::OptimizationLevel;
    const OptimizationLevel levels[] = {
        OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
        OptimizationLevel::O3};
    if (level.getNumOccurrences() == 0)
      return std::nullopt;
    return levels[llvm::to_underlying(level.getValue())];
  }
};
} // namespace

static LogicalResult fail(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "enzyme-mlir-opt") << message << "\n";
  return failure();
}

/// Whether `text` is UTF-16 or UTF-32: by its byte-order mark, or by the zero
/// bytes around its first two characters.
static bool isWideText(StringRef text) {
  if (llvm::hasUTF16ByteOrderMark(ArrayRef(text.data(), text.size())))
    return true;
  StringRef start = text.take_front(4);
  return start.count('\0') >= 2 && llvm::all_of(start, [](char byte) {
           return byte == '\0' || llvm::isPrint(byte) || llvm::isSpace(byte);
         });
}

/// The file without a byte-order mark, which neither parser takes; null after
/// reporting an error.
static std::unique_ptr<llvm::MemoryBuffer> readFile(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file) {
    (void)fail("cannot read '" + path + "': " + file.getError().message());
    return nullptr;
  }
  StringRef contents = (*file)->getBuffer();
  StringRef name = (*file)->getBufferIdentifier();
  if (isWideText(contents)) {
    (void)fail("'" + name + "' is UTF-16 or UTF-32 text; save it as UTF-8");
    return nullptr;
  }
  if (contents.consume_front("\xEF\xBB\xBF"))
    return llvm::MemoryBuffer::getMemBufferCopy(contents, name);
  return std::move(*file);
}

static bool isFortranSource(StringRef path) {
  return llvm::is_contained(
      {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"},
      llvm::sys::path::extension(path).lower());
}

namespace {
struct Inputs {
  /// Those that are FIR or hold LLVM IR, in order.
  SmallVector<std::unique_ptr<llvm::MemoryBuffer>> foreign;
  std::unique_ptr<llvm::MemoryBuffer> mlir;

  LogicalResult add(StringRef path);
};
} // namespace

LogicalResult Inputs::add(StringRef path) {
  if (isFortranSource(path))
    return fail("'" + path +
                "' is Fortran source; pass what 'flang -fc1 -emit-hlfir' makes "
                "of it");
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  if (!file)
    return failure();
  if (isLLVMInput(*file) || isFIRInput(*file))
    foreign.push_back(std::move(file));
  else if (std::exchange(mlir, std::move(file)))
    return fail("'" + path +
                "' is a second input that is not LLVM IR, an object or an "
                "archive; only one can be MLIR");
  return success();
}

/// The foreign inputs as MLIR bytecode; null after reporting an error.
static std::unique_ptr<llvm::MemoryBuffer>
importForeign(Inputs &inputs, const DialectRegistry &registry,
              const MlirOptMainConfig &config, const Options &options) {
  // Building the passes once tells whether they include an autodiff pipeline.
  MLIRContext context(MLIRContext::Threading::DISABLED);
  auto passes =
      PassManager::on<ModuleOp>(&context, PassManager::Nesting::Implicit);
  if (failed(config.setupPassPipeline(passes)))
    return nullptr;
  bool lacksLines = false;
  SmallVector<llvm::MemoryBufferRef> modules;
  for (std::unique_ptr<llvm::MemoryBuffer> &file : inputs.foreign) {
    if (!isLLVMInput(*file)) {
      lacksLines |= !hasSourceLines(*file);
      file = lowerFIR(*file, options.getLevel() != llvm::OptimizationLevel::O0,
                      options.pipeline.has_value());
    }
    if (!file)
      return nullptr;
    modules.push_back(*file);
  }
  // What MLIR needs from an archive does not show while LLVM IR is linked.
  std::unique_ptr<llvm::MemoryBuffer> imported =
      importLLVM(modules, options.wholeArchives || inputs.mlir, registry,
                 passes, options.pipeline);
  if (!imported && lacksLines)
    llvm::WithColor::note()
        << "for the lines of the Fortran source, give Flang "
           "'-mmlir --mlir-print-debuginfo'\n";
  return imported;
}

/// The inputs as MLIR text or bytecode; null after reporting an error.
static std::unique_ptr<llvm::MemoryBuffer>
readInputs(const DialectRegistry &registry, const MlirOptMainConfig &config,
           const Options &options) {
  if (config.shouldShowDialects() || config.shouldListPasses())
    return llvm::MemoryBuffer::getMemBuffer("");
  SmallVector<StringRef> paths(options.inputs.begin(), options.inputs.end());
  if (paths.empty())
    paths.push_back("-");
  Inputs inputs;
  for (StringRef path : paths)
    if (failed(inputs.add(path)))
      return nullptr;
  if (inputs.foreign.empty())
    return std::move(inputs.mlir);
  std::unique_ptr<llvm::MemoryBuffer> imported =
      importForeign(inputs, registry, config, options);
  if (!imported || !inputs.mlir)
    return imported;
  return linkMLIR(std::move(inputs.mlir), *imported, registry,
                  config.shouldAllowUnregisteredDialects());
}

static LogicalResult transform(std::unique_ptr<llvm::MemoryBuffer> input,
                               raw_ostream &output, DialectRegistry &registry,
                               const MlirOptMainConfig &config,
                               const Options &options) {
  if (!options.emitLLVM && !options.emitDeviceLLVM && !options.emitPTX)
    return MlirOptMain(output, std::move(input), registry, config);
  MlirOptMainConfig emitting = config;
  emitting.setPassPipelineSetupFn([&](PassManager &passes) {
    if (failed(config.setupPassPipeline(passes)))
      return failure();
    passes.addPass(createCheckLoweredPass());
    passes.addPass(createLowerForOutputPass());
    if (!options.emitDeviceLLVM)
      passes.addPass(
          createCompileKernelsPass(options.emitPTX ? &output : nullptr));
    if (!options.emitPTX)
      passes.addPass(createEmitLLVMPass(output, options.getLevel(),
                                        options.emitDeviceLLVM));
    return success();
  });
  return MlirOptMain(llvm::nulls(), std::move(input), registry, emitting);
}

static llvm::Error writeAll(llvm::raw_fd_ostream &stream, StringRef contents) {
  (stream << contents).flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return llvm::errorCodeToError(error);
}

/// Replaces a regular file in one step. A link, a pipe or a device is written
/// through instead, so that it stays what it is.
static llvm::Error writeOutput(StringRef path, StringRef contents) {
  namespace fs = llvm::sys::fs;
  fs::file_status status;
  if (!fs::status(path, status, /*follow=*/false) && !is_regular_file(status)) {
    std::error_code error;
    llvm::raw_fd_ostream stream(path, error);
    return error ? llvm::errorCodeToError(error) : writeAll(stream, contents);
  }
  // `TempFile` would take any % in the folder's name for a random digit.
  std::string draft =
      (path + "." + Twine(llvm::sys::Process::GetRandomNumber())).str();
  std::error_code error;
  llvm::raw_fd_ostream stream(draft, error, fs::CD_CreateNew);
  if (error)
    return llvm::errorCodeToError(error);
  llvm::FileRemover remover(draft);
  if (llvm::Error failure = writeAll(stream, contents))
    return failure;
  return llvm::errorCodeToError(fs::rename(draft, path));
}

static LogicalResult run(int argc, char **argv) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectImport(registry);
  registerLLVMDialectTranslation(registry);
  registerOpenMPDialectTranslation(registry);
  registerKernelTranslations(registry);
  registerDialects(registry);

  Options options;
  registerAllPasses();
  registerAutodiffPasses();
  registerPipelines(
      [&](const PipelineOptions &built) { options.pipeline = built; });
  // MLIR keeps pointers into the arguments, so those of a response file must
  // outlive the parser.
  llvm::BumpPtrAllocator storage;
  SmallVector<const char *> arguments(argv, argv + argc);
  if (llvm::Error error =
          cl::ExpansionContext(storage, cl::TokenizeGNUCommandLine)
              .expandResponseFiles(arguments))
    return fail(toString(std::move(error)));
  cl::ParseCommandLineOptions(
      static_cast<int>(arguments.size()), arguments.data(),
      registerCLIOptions("EnzymeMLIR optimizer\n", registry));
  const std::string &outputPath = options.output;
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (options.getLevel() && !options.emitLLVM && !options.emitDeviceLLVM)
    return fail("-O0 to -O3 optimize LLVM IR, so they need --emit-llvm");
  if (options.emitLLVM && config.shouldEmitBytecode())
    return fail("choose one of --emit-llvm and --emit-bytecode");
  if (llvm::count(ArrayRef<bool>{options.emitLLVM, options.emitDeviceLLVM,
                                 options.emitPTX, config.shouldEmitBytecode()},
                  true) > 1)
    return fail("choose one of --emit-device-llvm, --emit-ptx, --emit-llvm and "
                "--emit-bytecode");

  std::unique_ptr<llvm::MemoryBuffer> input =
      readInputs(registry, config, options);
  if (!input)
    return failure();
  if (outputPath == "-")
    return transform(std::move(input), llvm::outs(), registry, config, options);
  std::string contents;
  llvm::raw_string_ostream stream(contents);
  if (failed(transform(std::move(input), stream, registry, config, options)))
    return failure();
  if (llvm::Error error = writeOutput(outputPath, contents))
    return fail("cannot write '" + outputPath +
                "': " + toString(std::move(error)));
  return success();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  return asMainReturnCode(run(argc, argv));
}
