// The steps of the plugin, in order.

#include "EnzymeMLIR/Plugin/Differentiate.h"

#include "Device/Libdevice.h"
#include "Device/Restrict.h"
#include "Device/Shuffles.h"
#include "Device/TapeBuffers.h"
#include "Engine/LinkBack.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "Exceptions/LandingPads.h"
#include "Exceptions/Unwind.h"
#include "Fortran/Requests/Requests.h"
#include "LTO/Deferred.h"
#include "LTO/Originals.h"
#include "LTO/Unprotected.h"
#include "Names.h"
#include "OpenMP/OpenMP.h"
#include "Registrations/Registrations.h"
#include "Registrations/RuleAdapters.h"
#include "Requests/Builtins.h"
#include "Requests/Resolve.h"
#include "Rust/Build.h"
#include "Rust/Captures.h"
#include "Rust/Library.h"
#include "Simplify/InlineBudget.h"
#include "Simplify/Marks.h"
#include "Simplify/RolledLoops.h"
#include "Simplify/WideResults.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/Local.h"

#include <map>
#include <tuple>

using namespace llvm;
using namespace enzyme_mlir;
using mlir::autodiff::BuildStage;
using mlir::autodiff::PipelineOptions;

/// What to do in place of calling the entry point `name`.
static StringRef substituteFor(StringRef name) {
  if (name == "__enzyme_batch")
    return "call the function once for each input";
  return "remove the call; derivatives come from '__enzyme_autodiff' and "
         "'__enzyme_fwddiff'";
}

/// Reports the user's symbols that later steps would take for their markers.
/// Returns whether there are any.
static bool rejectReservedNames(Module &module, Reporter &reporter) {
  constexpr StringLiteral prefix = mlir::autodiff::unwindMarkerPrefix;
  bool found = false;
  for (GlobalValue &symbol : module.global_values()) {
    if (!symbol.getName().starts_with(prefix))
      continue;
    auto use = find_if(symbol.users(), IsaPred<Instruction>);
    reporter.report(DS_Error,
                    use == symbol.user_end()
                        ? Position()
                        : positionOf(*cast<Instruction>(*use)),
                    "names that start with '" + prefix +
                        "' are reserved; rename '" + symbol.getName() + "'");
    found = true;
  }
  return found;
}

/// Reports the uses of entry points that binding does not look at.
static void rejectOtherUses(Module &module, Reporter &reporter) {
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      for (Use &use : instruction.operands()) {
        auto *entry = dyn_cast<Function>(use.get());
        if (!entry || !entryPointOf(*entry))
          continue;
        auto *call = dyn_cast<CallBase>(&instruction);
        if (entryPointOf(*entry) == EntryPoint::Unsupported)
          reporter.error(instruction,
                         "'" + entryPointName(*entry) + "' is not supported; " +
                             substituteFor(entryPointName(*entry)));
        else if (!call || !call->isCallee(&use))
          reporter.error(instruction, "'" + entryPointName(*entry) +
                                          "' has no address; call it directly");
      }
    }
  }
}

/// Inlined, a large frame would take up its caller's stack for as long as that
/// runs, and so add to the frames of all else that it calls.
static void keepLargeFramesApart(Module &derivatives) {
  constexpr uint64_t maxBytes = 65536;
  auto isLarge = [&](const Instruction &instruction) {
    const auto *variable = dyn_cast<AllocaInst>(&instruction);
    std::optional<TypeSize> bytes =
        variable ? variable->getAllocationSize(derivatives.getDataLayout())
                 : std::nullopt;
    return bytes && bytes->getKnownMinValue() > maxBytes;
  };
  for (Function &function : derivatives) {
    if (none_of(instructions(function), isLarge))
      continue;
    function.removeFnAttr(Attribute::AlwaysInline);
    function.addFnAttr(Attribute::NoInline);
  }
}

/// Differentiates `scratch`, and moves the result into the host.
static void defineCopied(ArrayRef<Stub> roots, Scratch &scratch,
                         const PipelineOptions &options, raw_ostream *dump,
                         Reporter &reporter, bool isDryRun) {
  Module &host = *roots.front().declaration->getParent();
  if (reporter.isInLinker())
    warnOfEqualities(*scratch.module, host, reporter);
  Derivatives derivatives = runEngine(scratch, options, dump, reporter);
  if (reporter.errorCount() > 0 || (isDryRun && derivatives.module))
    return;
  if (!derivatives.module)
    return reporter.report(
        DS_Error, roots.front().position,
        "internal error: differentiation failed without a reason");
  if (host.getTargetTriple().isNVPTX()) {
    for (const Stub &root : roots)
      dropRestrictAround(*root.declaration, *derivatives.module);
    splitShuffles(*derivatives.module);
    callLibdevice(*derivatives.module, [&](StringRef name) {
      return scratch.hostObjects.contains(name);
    });
  }
  returnWideResultsInMemory(*derivatives.module);
  limitInlining(*derivatives.module);
  keepLoopsRolled(*derivatives.module);
  keepLargeFramesApart(*derivatives.module);
  linkBack(std::move(derivatives), scratch, host);
}

/// Defines `roots`, and the stubs of `all` that are nested in them, unless this
/// or any earlier step has failed. A dry run only reports.
static void defineStubs(ArrayRef<Stub> roots, ArrayRef<Stub> all,
                        const PipelineOptions &options, raw_ostream *dump,
                        Reporter &reporter, bool isDryRun = false) {
  Module &host = *roots.front().declaration->getParent();
  isDryRun |= reporter.errorCount() > 0;
  Reach bodies = mayNeedBodies(host) ? Reach::AfterLoops : Reach::None;
  bool isCopied = false;
  auto attempt = [&](Reporter &to) {
    // Even a failure leaves error paths in the host.
    scope_exit restore([&] { restoreLandingPads(host); });
    std::optional<Scratch> scratch =
        copyRequests(roots, all, options.optimize, to, bodies);
    isCopied = scratch.has_value();
    if (scratch)
      defineCopied(roots, *scratch, options, std::exchange(dump, nullptr), to,
                   isDryRun);
    else if (to.errorCount() == 0 && reporter.errorCount() == 0)
      to.report(DS_Error, roots.front().position,
                "this request reaches another whose function was not known "
                "when its file was compiled; name that function there");
  };
  if (bodies == Reach::None)
    return attempt(reporter);
  if (!reporter.tryQuietly(attempt))
    return;
  // Code after a loop may be inactive because it cannot be copied, and need no
  // tracking. Otherwise the errors in it say more.
  Reach telling = isCopied ? Reach::AfterLoops : Reach::InLoops;
  bodies = Reach::InLoops;
  if (!reporter.tryQuietly(attempt))
    return;
  bodies = telling;
  attempt(reporter);
}

/// Type hints mean nothing to the host.
static void eraseTypeHints(Function &entry) {
  for (User *user : make_early_inc_range(entry.users())) {
    auto *call = dyn_cast<CallBase>(user);
    if (!call || call->getCalledOperand() != &entry)
      continue;
    if (auto *invoke = dyn_cast<InvokeInst>(call))
      call = changeToCall(invoke);
    if (!call->getType()->isVoidTy())
      call->replaceAllUsesWith(Constant::getNullValue(call->getType()));
    call->eraseFromParent();
  }
}

/// Leaves no reference to a symbol that the user need not define.
static void eraseConventionSymbols(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    if (entryPointOf(function) == EntryPoint::TypeHint)
      eraseTypeHints(function);
    if (entryPointOf(function) && function.use_empty())
      function.eraseFromParent();
  }
  for (GlobalVariable &marker : make_early_inc_range(module.globals())) {
    if (!marker.isDeclaration() || !markerNamed(marker.getName()))
      continue;
    SmallVector<WeakTrackingVH> users(marker.users());
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(users);
    marker.removeDeadConstantUsers();
    if (marker.use_empty()) {
      marker.eraseFromParent();
    } else if (marker.getValueType()->isSized()) {
      // Its value is irrelevant, and a definition elsewhere takes precedence.
      marker.setInitializer(Constant::getNullValue(marker.getValueType()));
      marker.setLinkage(GlobalValue::WeakAnyLinkage);
    }
  }
}

/// Defines `roots`, or reports all that fail.
static void defineOrReport(ArrayRef<Stub> roots, ArrayRef<Stub> all,
                           const PipelineOptions &options, raw_ostream *dump,
                           Reporter &reporter) {
  if (roots.empty())
    return;
  defineStubs(roots, all, options, dump, reporter);
  // One failure may have hidden those of the other requests.
  if (reporter.errorCount() > 0 && roots.size() > 1)
    for (const Stub &stub : roots)
      defineStubs(stub, all, options, /*dump=*/nullptr, reporter);
}

/// Takes the snapshot, and defines `stubs` provisionally. What fails here may
/// work once the other files are known, so only the link reports it.
static void prepareForLink(Module &module, ArrayRef<Stub> stubs,
                           const PipelineOptions &options, raw_ostream *dump,
                           Reporter &reporter) {
  recordStubs(stubs);
  deferRequests(module);
  takeSnapshot(module);
  if (stubs.empty())
    return;
  SmallVector<WeakTrackingVH> functions(
      map_range(stubs, [](const Stub &stub) { return stub.declaration; }));
  reporter.tryQuietly([&](Reporter &quiet) {
    defineStubs(stubs, stubs, options, dump, quiet);
  });
  for (auto [function, stub] : zip(functions, stubs))
    deferStub(cast<Function>(*function), stub);
}

/// The link sees more code than one file did, and may fail where that has
/// succeeded. Then its derivative stays, as it would without LTO.
static void defineOrFallBack(std::vector<Stub> roots, ArrayRef<Stub> all,
                             const ResumedStubs &resumed,
                             const PipelineOptions &options, raw_ostream *dump,
                             Reporter &reporter) {
  if (resumed.provisional.empty() || roots.empty() || reporter.errorCount() > 0)
    return defineOrReport(roots, all, options, dump, reporter);
  if (!reporter.tryQuietly([&](Reporter &quiet) {
        defineStubs(roots, all, options, dump, quiet);
      }))
    return;

  SmallVector<WeakVH> kept;
  erase_if(roots, [&](const Stub &stub) {
    if (!resumed.provisional.contains(stub.declaration))
      return false;
    std::optional<std::string> error =
        reporter.tryQuietly([&](Reporter &quiet) {
          defineStubs(stub, all, options, nullptr, quiet, /*isDryRun=*/true);
        });
    if (error) {
      reporter.report(DS_Warning, stub.position,
                      "this derivative knows only the code and registrations "
                      "of its own file, since it fails with those of all",
                      *error);
      kept.emplace_back(stub.declaration);
    }
    return error.has_value();
  });
  defineOrReport(roots, all, options, /*dump=*/nullptr, reporter);
  for (Value *handle : kept)
    if (auto *stub = cast_or_null<Function>(handle))
      stub->replaceAllUsesWith(resumed.provisional.lookup(stub));
}

/// `options`, with each departure from the defaults that one of `stubs` makes.
static PipelineOptions withOptionsOf(ArrayRef<Stub> stubs,
                                     PipelineOptions options) {
  for (const Stub &stub : stubs) {
    options.optimize &= stub.options.optimize;
    options.planTape &= stub.options.planTape;
    options.checkFinite |= stub.options.checkFinite;
  }
  return options;
}

/// Whether `group` reaches no other stub of `all`.
static bool standsAlone(ArrayRef<Stub> group, ArrayRef<Stub> all,
                        Reporter &reporter) {
  bool isAlone = false;
  reporter.tryQuietly([&](Reporter &quiet) {
    std::optional<Scratch> scratch = copyRequests(
        group, all, group.front().options.optimize, quiet, Reach::InLoops);
    isAlone = scratch && scratch->stubs.size() == group.size();
    restoreLandingPads(*group.front().declaration->getParent());
  });
  return isAlone;
}

/// Splits `roots` by their options. Empty if they are to be made together: they
/// have the same options, or nest in a way that ties different ones.
static SmallVector<std::vector<Stub>>
splitByOptions(ArrayRef<Stub> roots, ArrayRef<Stub> all, Reporter &reporter) {
  std::map<std::tuple<bool, bool, bool>, std::vector<Stub>> groups;
  for (const Stub &stub : roots)
    groups[{stub.options.optimize, stub.options.planTape,
            stub.options.checkFinite}]
        .push_back(stub);
  auto isAlone = [&](auto &group) {
    return standsAlone(group.second, all, reporter);
  };
  if (groups.size() < 2 || !all_of(groups, isAlone))
    return {};
  return SmallVector<std::vector<Stub>>(make_second_range(groups));
}

/// Defines `stubs`, and those that have waited, from unoptimized code.
static void defineAtLink(Module &module, std::vector<Stub> stubs,
                         const PipelineOptions &options, raw_ostream *dump,
                         Reporter &reporter) {
  Expected<std::vector<Snapshot>> snapshots = loadSnapshots(module);
  if (!snapshots)
    return reporter.report(DS_Error, {},
                           "cannot read what the plugin left in an object: " +
                               toString(snapshots.takeError()) +
                               "; compile the program again");
  Originals originals(module, std::move(*snapshots));
  ResumedStubs resumed = resumeStubs(module, reporter);
  append_range(stubs, resumed.live);
  std::vector<Stub> all = stubs;
  append_range(all, resumed.dead);
  shareDepth(module, all);
  SmallVector<std::vector<Stub>> groups = splitByOptions(stubs, all, reporter);
  if (groups.empty())
    defineOrFallBack(stubs, all, resumed, withOptionsOf(all, options), dump,
                     reporter);
  for (const std::vector<Stub> &group : groups)
    defineOrFallBack(group, group, resumed, withOptionsOf(group, options), dump,
                     reporter);
  originals.restore();
}

/// Clang does not verify what it emits, and its experimental lowering of OpenMP
/// leaves some functions broken.
static bool rejectBrokenOpenMP(Module &module, Reporter &reporter) {
  if (!module.getFunction("__kmpc_global_thread_num"))
    return false;
  bool found = false;
  for (Function &function : module) {
    if (function.isDeclaration() || !verifyFunction(function))
      continue;
    reporter.report(DS_Error, Position{function.getName().str(), ""},
                    "the compiler has emitted invalid IR; compile without "
                    "-fopenmp-enable-irbuilder");
    // The host goes on after an error.
    function.deleteBody();
    function.setComdat(nullptr);
    found = true;
  }
  return found;
}

static void expandRequests(Module &module, BuildStage stage,
                           const PipelineOptions &options, raw_ostream *dump,
                           Reporter &reporter) {
  if (module.getDataLayout().getPointerSizeInBits() != 64) {
    for (CallBase *request : findRequests(module))
      reporter.error(*request,
                     "only 64-bit targets are supported, and '" +
                         module.getTargetTriple().str() +
                         "' is not one; compile for one, as with -m64");
    return;
  }
  if (rejectReservedNames(module, reporter) ||
      rejectBrokenOpenMP(module, reporter))
    return;
  bool canWait = stage == BuildStage::BeforeLink;
  fortran::readRequests(module, reporter);
  readRegistrations(module, reporter);
  enzyme_mlir::openmp::markAllocators(module);
  if (reporter.isInLinker())
    checkLateRegistrations(module, reporter);
  exposeRequests(module);
  bool isCounted = any_of(module, [](const Function &function) {
    return entryPointOf(function) == EntryPoint::Iter && !function.use_empty();
  });
  expandBuiltins(module, reporter);
  rejectOtherUses(module, reporter);
  if (canWait)
    attachOptions(module, options);
  detachTapeBuffers(module, reporter);
  RequestHandlers handlers(module);
  std::vector<Stub> stubs = bindRequests(module, canWait, reporter);
  handlers.reconnect();
  attachTapeBuffers(module, stubs, reporter);
  for (Stub &stub : stubs)
    stub.isCounted = isCounted;
  if (canWait)
    return prepareForLink(module, stubs, options, dump, reporter);
  if (!rust::checkBuild(stubs, stage, reporter))
    return;
  rust::Library library(module);
  auto define = [&](ArrayRef<Stub> roots, Reporter &quiet, bool isDryRun) {
    defineStubs(roots, stubs, options, dump, quiet, isDryRun);
  };
  if (hasSnapshots(module))
    defineAtLink(module, std::move(stubs), options, dump, reporter);
  else if (!rust::defineOrShadowCaptures(stubs, define, reporter))
    defineOrReport(stubs, stubs, options, dump, reporter);
}

bool mlir::autodiff::hasRequests(const llvm::Module &module) {
  return llvm::any_of(module, [](const llvm::Function &function) {
    return isDeferredStub(function) ||
           (entryPointOf(function) && !function.use_empty());
  });
}

mlir::LogicalResult
mlir::autodiff::differentiateModule(llvm::Module &module, BuildStage stage,
                                    const PipelineOptions &options,
                                    raw_ostream *dump) {
  bool canWait = stage == BuildStage::BeforeLink;
  Reporter reporter(module, stage);
  // Bitcode that is compiled a second time has been prepared already.
  if (canWait ? !hasSnapshots(module) : hasRequests(module)) {
    undefineMarks(module);
    expandRequests(module, stage, options, dump, reporter);
    eraseUnusedAdapters(module);
    eraseConventionSymbols(module);
  }
  if (!canWait)
    dropSnapshots(module);
  else if (hasSnapshots(module))
    anchorSnapshots(module);
  return success(reporter.errorCount() == 0);
}
