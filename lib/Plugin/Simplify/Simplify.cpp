// The LLVM pipeline that runs before differentiation, the same at every -O.

#include "Simplify.h"

#include "../Copy/Classes.h"
#include "../Device/Libdevice.h"
#include "../Device/Shuffles.h"
#include "../Fortran/Overlaps.h"
#include "../MPI/Prepare.h"
#include "../Names.h"
#include "../OpenMP/OpenMP.h"
#include "../Rust/Passes.h"
#include "../Rust/Words.h"
#include "../Types/Layout.h"
#include "../Types/SourceTypes.h"
#include "Addresses.h"
#include "ByteLoops.h"
#include "FloatPairs.h"
#include "InlineBudget.h"
#include "Lanes.h"
#include "Mantissas.h"
#include "Marks.h"
#include "MixedWords.h"
#include "Models.h"
#include "NamedScopes.h"
#include "Scanf.h"
#include "Shield.h"
#include "ShortLoops.h"
#include "Unions.h"
#include "Variadics.h"
#include "X86Intrinsics.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ReplayInlineAdvisor.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Inliner.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"

using namespace llvm;

namespace enzyme_mlir {

// The passes that speculate, `simplifycfg` and `licm`, run between `pin` and
// `unpin`. Partial redundancy elimination is off, since the values that it
// carries from one iteration to the next would tie the iterations together.
static constexpr StringLiteral minimalPasses =
    "function(lower-expect,lower-constant-intrinsics,hide,sroa<modify-cfg>,"
    "pin,simplifycfg,unpin)";

static constexpr StringLiteral scalarPasses =
    "function(sroa<modify-cfg>,early-cse<memssa>,reveal-constant,overlaps,"
    "thread-tags,correlated-propagation,instcombine<no-verify-fixpoint>,"
    "pin,simplifycfg,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,"
    "loop-rotate,licm<allowspeculation>,simple-loop-unswitch<trivial>),"
    "simplifycfg,unpin,instcombine<no-verify-fixpoint>,"
    "loop(indvars,loop-deletion),short-loops,"
    "sroa<modify-cfg>,gvn<no-pre;no-load-pre>,overlaps,sccp,"
    "reveal-constant,instcombine<no-verify-fixpoint>,thread-tags,adce,dse,"
    "pin,loop-mssa(licm<allowspeculation>),simplifycfg,unpin,"
    "instcombine<no-verify-fixpoint>),"
    "function-attrs";

/// About four times LLVM's own at -O3: a call costs a derivative its tape too.
static constexpr int inlineThreshold = 1000;

/// Marks the functions that `keepLoopsOutOfLine` made `noinline`.
static constexpr StringLiteral deferredAttribute = "autodiff.inline_later";

/// A call that only reads memory can be hoisted out of a loop, but the loop
/// that it becomes when inlined cannot. So these wait for a second round.
static void keepLoopsOutOfLine(Module &module) {
  for (Function &function : module) {
    if (function.isDeclaration() ||
        function.hasFnAttribute(Attribute::NoInline))
      continue;
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
    FindFunctionBackedges(function, backEdges);
    if (!backEdges.empty() &&
        !function.hasFnAttribute(Attribute::AlwaysInline)) {
      function.addFnAttr(Attribute::NoInline);
      function.addFnAttr(deferredAttribute);
    }
  }
}

static void allowInlining(Module &module) {
  for (Function &function : module) {
    if (function.hasFnAttribute(deferredAttribute)) {
      function.removeFnAttr(deferredAttribute);
      function.removeFnAttr(Attribute::NoInline);
    }
  }
}

/// Whether the only effect of a declared function is to set `errno`.
static bool onlySetsErrno(const Function &function) {
  // LLVM does not know this of these functions of libm.
  static constexpr StringLiteral others[] = {
      "erfc", "exp10", "j0",    "j1",     "jn",     "y0",
      "y1",   "yn",    "lrint", "llrint", "lround", "llround"};
  auto isVariantOf = [&](StringRef base) {
    StringRef name = function.getName();
    return name.consume_front(base) && is_contained({"", "f", "l"}, name);
  };
  return (any_of(others, isVariantOf) &&
          !holdsPointer(function.getFunctionType())) ||
         function.getMemoryEffects()
             .getWithoutLoc(IRMemLocation::ErrnoMem)
             .doesNotAccessMemory();
}

/// Says what the declared functions do. Were libm to set `errno`, nothing that
/// calls `sqrt` could be hoisted or dropped.
static void describeDeclarations(Module &module) {
  TargetLibraryInfoImpl library(module.getTargetTriple());
  for (Function &function : module) {
    if (!function.isDeclaration() || function.isIntrinsic())
      continue;
    inferNonMandatoryLibFuncAttrs(function, TargetLibraryInfo(library));
    if (onlySetsErrno(function))
      function.setDoesNotAccessMemory();
    if (entryPointOf(function) == EntryPoint::TypeHint) {
      function.setOnlyAccessesInaccessibleMemory();
      function.setDoesNotThrow();
      function.setWillReturn();
    }
  }
}

/// Removes what only served the optimizer.
static void dropAssumptions(Function &function) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    if (isa<AssumeInst>(instruction)) {
      instruction.eraseFromParent();
      continue;
    }
    instruction.setMetadata(LLVMContext::MD_loop, nullptr);
    instruction.setMetadata(LLVMContext::MD_access_group, nullptr);
  }
}

/// Null if the host has not registered the module's target.
static std::unique_ptr<TargetMachine> createMachine(const Module &module) {
  std::string unknown;
  const Triple &triple = module.getTargetTriple();
  const Target *target = TargetRegistry::lookupTarget(triple, unknown);
  // Each function names its own processor and features.
  return std::unique_ptr<TargetMachine>(
      target ? target->createTargetMachine(triple, "", "", {}, std::nullopt)
             : nullptr);
}

namespace {
/// Runs a function that changes instructions but no branches.
struct RewritePass : PassInfoMixin<RewritePass> {
  explicit RewritePass(std::function<bool(Function &)> rewrite)
      : rewrite(std::move(rewrite)) {}

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) const {
    return rewrite(function) ? PreservedAnalyses::allInSet<CFGAnalyses>()
                             : PreservedAnalyses::all();
  }

  std::function<bool(Function &)> rewrite;
};

/// Sets up the advisor that the inliner asks.
struct ChooseInlineThreshold : PassInfoMixin<ChooseInlineThreshold> {
  static PreservedAnalyses run(Module &module,
                               ModuleAnalysisManager &analyses) {
    analyses.getResult<InlineAdvisorAnalysis>(module).tryCreate(
        getInlineParams(inlineThreshold), InliningAdvisorMode::Default, {}, {});
    return PreservedAnalyses::all();
  }
};

class Optimizer {
public:
  explicit Optimizer(Module &module);

  void runPasses(StringRef pipeline);
  /// Inlines bottom-up, running `pipeline` on each caller afterwards.
  void runInliner(StringRef pipeline, InlineBudget budget);

private:
  void run(ModulePassManager &passes);

  Module &module;
  Shield shield;
  std::unique_ptr<TargetMachine> machine;
  PassInstrumentationCallbacks callbacks;
  /// Shows these passes in Clang's `-ftime-trace`.
  TimeProfilingPassesHandler profiler;
  PassBuilder builder;
};
} // namespace

Optimizer::Optimizer(Module &module)
    : module(module), shield(module), machine(createMachine(module)),
      builder(machine.get(), PipelineTuningOptions(), std::nullopt,
              &callbacks) {
  profiler.registerCallbacks(callbacks);
  StringMap<std::function<bool(Function &)>> rewrites{
      {"hide", [this](Function &f) { return shield.hide(f); }},
      {"reveal-constant",
       [this](Function &f) { return shield.revealConstant(f); }},
      {"reveal-all", [this](Function &f) { return shield.revealAll(f); }},
      {"pin", [this](Function &f) { return shield.pin(f); }},
      {"unpin", [this](Function &f) { return shield.unpin(f); }}};
  builder.registerPipelineParsingCallback(
      [rewrites](StringRef name, FunctionPassManager &passes,
                 ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "byte-loops")
          passes.addPass(ByteLoopsPass());
        else if (name == "overlaps")
          passes.addPass(fortran::ExcludeOverlapsPass());
        else if (name == "thread-tags")
          passes.addPass(rust::ThreadTagsPass());
        else if (name == "short-loops")
          addShortLoopUnrolling(passes);
        else if (rewrites.contains(name))
          passes.addPass(RewritePass(rewrites.lookup(name)));
        else
          return false;
        return true;
      });
}

void Optimizer::run(ModulePassManager &passes) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  passes.run(module, modules);
}

void Optimizer::runPasses(StringRef pipeline) {
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  run(passes);
}

void Optimizer::runInliner(StringRef pipeline, InlineBudget budget) {
  auto step = [&](void (InlineBudget::*method)(Function &)) {
    return createCGSCCToFunctionPassAdaptor(
        RewritePass([&budget, method](Function &function) {
          (budget.*method)(function);
          return false;
        }));
  };
  CGSCCPassManager inliner;
  inliner.addPass(InlinerPass(/*OnlyMandatory=*/true));
  inliner.addPass(step(&InlineBudget::holdBackCalls));
  inliner.addPass(InlinerPass());
  cantFail(builder.parsePassPipeline(inliner, pipeline));
  inliner.addPass(step(&InlineBudget::measure));
  ModulePassManager passes;
  passes.addPass(ChooseInlineThreshold());
  passes.addPass(createModuleToPostOrderCGSCCPassAdaptor(std::move(inliner)));
  run(passes);
  InlineBudget::release(module);
}

void simplify(Module &module, bool optimize) {
  for (Function &function : module) {
    useOldTagFormat(function);
    replaceNamedScopes(function);
    rust::dropBlackBoxes(function);
    splitLanes(function);
    tieMarksToLoops(function);
  }
  if (module.getTargetTriple().isNVPTX()) {
    hideLibdevice(module);
    joinShuffles(module);
  } else {
    linkModels(module);
  }
  isolateScanf(module);
  prepareMPI(module);
  expandVariadics(module);
  describeDeclarations(module);
  for (Function &function : module) {
    dropFiniteMathFlags(function);
    noteClasses(function);
  }
  exposeFloatPairs(module);

  Optimizer optimizer(module);
  optimizer.runPasses(minimalPasses);
  while (openmp::passByValue(module))
    optimizer.runPasses("function(dce,sroa<modify-cfg>)");
  if (optimize) {
    keepLoopsOutOfLine(module);
    // The size of a program shows only once its templates have melted away.
    optimizer.runInliner(scalarPasses, InlineBudget(0));
    allowInlining(module);
    optimizer.runInliner(scalarPasses,
                         InlineBudget(module.getInstructionCount()));
    optimizer.runPasses("function(loop-simplify,byte-loops)");
  } else {
    // Only to see the constants of SIMD code, and which calls cannot throw.
    optimizer.runPasses(
        "always-inline,cgscc(function-attrs),function(pin,simplifycfg,unpin)");
  }
  fortran::allowOverlaps(module);
  for (Function &function : module) {
    dropAssumptions(function);
    rust::recoverPointers(function);
    rust::markStaticInitializers(function);
    expandX86Intrinsics(function);
    exposeMantissas(function);
    moveFloatPairsAsIntegers(function);
    moveUnionsAsIntegers(function);
    splitFieldChoices(function);
    exposeStrides(function);
  }
  separateHalves(module);
  optimizer.runPasses("function(reveal-all,dce),globaldce");
}

} // namespace enzyme_mlir
