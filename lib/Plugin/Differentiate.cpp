// The steps of the plugin, in order.

#include "EnzymeMLIR/Plugin/Differentiate.h"

#include "Builtins.h"
#include "LinkBack.h"
#include "Names.h"
#include "Registrations.h"
#include "Resolve.h"
#include "RuleAdapters.h"
#include "Unwind.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace enzyme_mlir;
using mlir::autodiff::PipelineOptions;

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
                         "'" + entryPointName(*entry) + "' is not supported");
        else if (!call || !call->isCallee(&use))
          reporter.error(instruction, "'" + entryPointName(*entry) +
                                          "' has no address; call it directly");
      }
    }
  }
}

/// Defines `roots`, and the stubs of `all` that are nested in them, unless this
/// or any earlier step has failed.
static void defineStubs(ArrayRef<Stub> roots, ArrayRef<Stub> all,
                        const PipelineOptions &options, raw_ostream *dump,
                        Reporter &reporter) {
  std::optional<Scratch> scratch =
      copyRequests(roots, all, options.optimize, reporter);
  if (!scratch)
    return;
  Derivatives derivatives = runEngine(*scratch, options, dump, reporter);
  if (reporter.errorCount() > 0)
    return;
  if (derivatives.module)
    linkBack(std::move(derivatives), *scratch,
             *roots.front().declaration->getParent());
  else
    reporter.report(DS_Error, roots.front().position,
                    "internal error: differentiation failed without a reason");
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

static void expandRequests(Module &module, const PipelineOptions &options,
                           raw_ostream *dump, Reporter &reporter) {
  if (module.getDataLayout().getPointerSizeInBits() != 64) {
    for (CallBase *request : findRequests(module))
      reporter.error(*request, "only 64-bit targets are supported, and '" +
                                   module.getTargetTriple().str() +
                                   "' is not one");
    return;
  }
  readRegistrations(module, reporter);
  exposeRequests(module);
  expandBuiltins(module, reporter);
  rejectOtherUses(module, reporter);
  RequestHandlers handlers(module);
  std::vector<Stub> stubs = bindRequests(module, reporter);
  handlers.reconnect();
  if (stubs.empty())
    return;
  defineStubs(stubs, stubs, options, dump, reporter);
  releaseArenasOnUnwind(module);
  // One failure may have hidden those of the other requests.
  if (reporter.errorCount() > 0 && stubs.size() > 1)
    for (const Stub &stub : stubs)
      defineStubs(stub, stubs, options, /*dump=*/nullptr, reporter);
}

bool mlir::autodiff::usesEntryPoints(const llvm::Module &module) {
  return llvm::any_of(module, [](const llvm::Function &function) {
    return entryPointOf(function) && !function.use_empty();
  });
}

mlir::LogicalResult mlir::autodiff::differentiateModule(
    llvm::Module &module, const PipelineOptions &options, raw_ostream *dump) {
  if (!usesEntryPoints(module))
    return success();
  Reporter reporter(module);
  expandRequests(module, options, dump, reporter);
  eraseUnusedAdapters(module);
  eraseConventionSymbols(module);
  return success(reporter.errorCount() == 0);
}
