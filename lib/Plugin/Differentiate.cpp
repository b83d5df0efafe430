// The steps of the plugin, in order.

#include "EnzymeMLIR/Plugin/Differentiate.h"

#include "Engine/LinkBack.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "Exceptions/LandingPads.h"
#include "Exceptions/Unwind.h"
#include "LTO/Deferred.h"
#include "LTO/Originals.h"
#include "LTO/Unprotected.h"
#include "Names.h"
#include "Registrations/Registrations.h"
#include "Registrations/RuleAdapters.h"
#include "Requests/Builtins.h"
#include "Requests/Resolve.h"
#include "Simplify/InlineBudget.h"
#include "Simplify/WideResults.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace enzyme_mlir;
using mlir::autodiff::BuildStage;
using mlir::autodiff::PipelineOptions;

/// What to do in place of calling the entry point `name`.
static StringRef substituteFor(StringRef name) {
  if (is_contained(
          {"__enzyme_augmentfwd", "__enzyme_augmentsize", "__enzyme_reverse"},
          name))
    return "run both sweeps with one call of '__enzyme_autodiff'";
  if (name == "__enzyme_fwdsplit")
    return "call '__enzyme_fwddiff'";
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

/// Defines `roots`, and the stubs of `all` that are nested in them, unless this
/// or any earlier step has failed. A dry run only reports.
static void defineStubs(ArrayRef<Stub> roots, ArrayRef<Stub> all,
                        const PipelineOptions &options, raw_ostream *dump,
                        Reporter &reporter, bool isDryRun = false) {
  Module &host = *roots.front().declaration->getParent();
  // Even a failure leaves error paths in the host.
  scope_exit restore([&] { restoreLandingPads(host); });
  std::optional<Scratch> scratch =
      copyRequests(roots, all, options.optimize, reporter);
  if (!scratch && reporter.errorCount() == 0)
    reporter.report(DS_Error, roots.front().position,
                    "this request reaches another whose function was not known "
                    "when its file was compiled; name that function there");
  if (!scratch)
    return;
  if (reporter.isInLinker())
    warnOfEqualities(*scratch->module, host, reporter);
  Derivatives derivatives = runEngine(*scratch, options, dump, reporter);
  if (reporter.errorCount() > 0 || (isDryRun && derivatives.module))
    return;
  if (!derivatives.module)
    return reporter.report(
        DS_Error, roots.front().position,
        "internal error: differentiation failed without a reason");
  returnWideResultsInMemory(*derivatives.module);
  limitInlining(*derivatives.module);
  linkBack(std::move(derivatives), *scratch, host);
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
  defineOrFallBack(std::move(stubs), all, resumed, options, dump, reporter);
  originals.restore();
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
  if (rejectReservedNames(module, reporter))
    return;
  bool canWait = stage == BuildStage::BeforeLink;
  readRegistrations(module, reporter);
  if (reporter.isInLinker())
    checkLateRegistrations(module, reporter);
  exposeRequests(module);
  bool isCounted = any_of(module, [](const Function &function) {
    return entryPointOf(function) == EntryPoint::Iter && !function.use_empty();
  });
  expandBuiltins(module, reporter);
  rejectOtherUses(module, reporter);
  RequestHandlers handlers(module);
  std::vector<Stub> stubs = bindRequests(module, canWait, reporter);
  handlers.reconnect();
  for (Stub &stub : stubs)
    stub.isCounted = isCounted;
  if (canWait)
    return prepareForLink(module, stubs, options, dump, reporter);
  if (hasSnapshots(module))
    defineAtLink(module, std::move(stubs), options, dump, reporter);
  else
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
