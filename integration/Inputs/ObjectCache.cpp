// A pass plugin for the tests, which remembers the object that LLVM makes of a
// module. Optimizing and code generation are half of the tests' time, and most
// changes leave most derivatives as they were.
//
// The key is taken after EnzymeMLIR has run, so that is never skipped.

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <map>

using namespace llvm;

namespace {
/// The place of this compilation in the cache.
struct Entry {
  /// Empty if the compilation is not cached.
  std::string path;
  std::unique_ptr<MemoryBuffer> object;
  /// A warning must appear each time.
  bool hasDiagnostics = false;
};

struct DiagnosticWatcher : DiagnosticHandler {
  DiagnosticWatcher(std::unique_ptr<DiagnosticHandler> host, bool &seen)
      : host(std::move(host)), seen(seen) {}

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    seen |= info.getSeverity() != DS_Remark;
    return host->handleDiagnostics(info);
  }

  std::unique_ptr<DiagnosticHandler> host;
  bool &seen;
};

struct LookUp : PassInfoMixin<LookUp> {
  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};
} // namespace

/// A plugin's callbacks have no other way to share it.
static Entry &entry() {
  static Entry only;
  return only;
}

static std::string contentsOf(const Twine &path) {
  auto buffer = MemoryBuffer::getFileAsStream(path);
  if (!buffer)
    reportFatalUsageError("the object cache cannot read " + path);
  return (*buffer)->getBuffer().str();
}

template <typename Function>
static const char *libraryOf(Function *function) {
  Dl_info info = {};
  dladdr(reinterpret_cast<void *>(function), &info);
  return info.dli_fname;
}

static void describeTools(raw_ostream &out) {
  for (const char *file : {"/proc/self/exe", libraryOf(sys::getHostCPUName)}) {
    sys::fs::file_status status;
    if (!sys::fs::status(file, status))
      out << status.getSize() << ' '
          << sys::toTimeT(status.getLastModificationTime()) << '\n';
  }
  out << contentsOf(libraryOf(entry));
  // For -march=native.
  out << sys::getHostCPUName();
  for (const auto &feature : sys::getHostCPUFeatures())
    out << feature.getKey() << feature.getValue();
}

/// Paths are left out, so that checkouts share the cache. What the tests name
/// by a path is an output, or is in the module by now.
static void describeArguments(raw_ostream &out) {
  std::string arguments = contentsOf("/proc/self/cmdline");
  for (StringRef argument : split(arguments, '\0'))
    out << argument.split('/').first << '\n';
}

/// Flang lists the modules that a procedure uses in another order each time.
static void sortImports(DISubprogram &procedure) {
  SmallVector<Metadata *> nodes;
  std::multimap<StringRef, DINode *> imports;
  for (DINode *node : procedure.getRetainedNodes()) {
    auto *import = dyn_cast<DIImportedEntity>(node);
    if (import && isa_and_nonnull<DIModule>(import->getEntity()))
      imports.emplace(cast<DIModule>(import->getEntity())->getName(), node);
    else
      nodes.push_back(node);
  }
  if (imports.empty())
    return;
  append_range(nodes, make_second_range(imports));
  procedure.replaceRetainedNodes(MDTuple::get(procedure.getContext(), nodes));
}

static void describeModule(Module &module, raw_ostream &out) {
  for (Function &function : module)
    if (DISubprogram *procedure = function.getSubprogram())
      sortImports(*procedure);
  std::string source = module.getSourceFileName();
  module.setSourceFileName(sys::path::filename(source));
  WriteBitcodeToFile(module, out, /*ShouldPreserveUseListOrder=*/true);
  module.setSourceFileName(source);
}

static std::string keyOf(Module &module) {
  std::string facts;
  raw_string_ostream out(facts);
  describeTools(out);
  describeArguments(out);
  describeModule(module, out);
  return toHex(BLAKE3::hash<20>(arrayRefFromStringRef(facts)));
}

PreservedAnalyses LookUp::run(Module &module, ModuleAnalysisManager &) {
  const char *folder = getenv("ENZYME_MLIR_OBJECT_CACHE");
  LLVMContext &context = module.getContext();
  if (!folder || context.getLLVMRemarkStreamer() ||
      context.getDiagHandlerPtr()->isAnyRemarkEnabled())
    return PreservedAnalyses::all();
  // Only files of such a name are pruned.
  entry().path = std::string(folder) + "/llvmcache-" + keyOf(module);
  if (auto object = MemoryBuffer::getFile(entry().path))
    entry().object = std::move(*object);
  context.setDiagnosticHandler(std::make_unique<DiagnosticWatcher>(
      context.getDiagnosticHandler(), entry().hasDiagnostics));
  return PreservedAnalyses::all();
}

/// A full disk or a missing folder only costs time.
static void store(StringRef path, StringRef object) {
  consumeError(writeToOutput(path, [&](raw_ostream &out) {
    out << object;
    return Error::success();
  }));
  CachePruningPolicy policy;
  policy.MaxSizeBytes = uint64_t{2} << 30;
  pruneCache(sys::path::parent_path(path), policy);
}

static bool emit(Module &module, TargetMachine &machine, CodeGenFileType type,
                 raw_pwrite_stream &out) {
  if (entry().object) {
    out << entry().object->getBuffer();
    return true;
  }
  if (entry().path.empty())
    return false;
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  passes.add(new TargetLibraryInfoWrapperPass(
      TargetLibraryInfoImpl(module.getTargetTriple(), machine.Options.VecLib)));
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    return false;
  passes.run(module);
  out << object;
  if (!entry().hasDiagnostics)
    store(entry().path, object);
  return true;
}

static void registerCallbacks(PassBuilder &builder) {
  builder.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &passes, OptimizationLevel,
         ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::None)
          passes.addPass(LookUp());
      });
  PassInstrumentationCallbacks *callbacks =
      builder.getPassInstrumentationCallbacks();
  callbacks->registerShouldRunOptionalPassCallback(
      [](StringRef, const Any &) { return !entry().object; });
  callbacks->registerAfterPassCallback(
      [](StringRef pass, const Any &, const PreservedAnalyses &preserved) {
        if (!entry().path.empty() && pass == "enzyme" &&
            !preserved.areAllPreserved())
          reportFatalUsageError("EnzymeMLIR changed the module after the "
                                "object cache took its key; take it later");
      });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "ObjectCache", "1", registerCallbacks, emit};
}
