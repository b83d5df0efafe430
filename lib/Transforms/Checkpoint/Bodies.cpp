// Makes tracked copies of opaque code. See Note [Tracked calls].

#include "Bodies.h"

#include "../../Rules/Custom/Signature.h"
#include "../OpenMP/Regions.h"
#include "Checkpoints.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Support/Bodies.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "Variants.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace mlir::autodiff;

FunctionOpInterface autodiff::findBody(FunctionOpInterface function,
                                       SymbolTableCollection &symbols) {
  if (!function)
    return nullptr;
  if (auto name = function->getAttrOfType<SymbolRefAttr>(plainBodyAttrName))
    function =
        symbols.lookupNearestSymbolFrom<FunctionOpInterface>(function, name);
  auto imported =
      dyn_cast_if_present<LLVM::LLVMFuncOp>(function.getOperation());
  return function && !function.isExternal() &&
                 !(imported && imported.isVarArg())
             ? function
             : nullptr;
}

/// Calls `visit` for each op of `roots` and of the bodies that they reach, with
/// the body that the op calls, if any.
static void
walkBodies(ArrayRef<FunctionOpInterface> roots, SymbolTableCollection &symbols,
           function_ref<void(Operation *, FunctionOpInterface)> visit) {
  SetVector<FunctionOpInterface> reached(roots.begin(), roots.end());
  // The list grows as calls are found.
  for (size_t next = 0; next < reached.size(); ++next) {
    FunctionOpInterface function = reached[next];
    function.walk([&](Operation *op) {
      FunctionOpInterface body = findBody(findCallee(op, symbols), symbols);
      if (body)
        reached.insert(body);
      visit(op, body);
    });
  }
}

SmallVector<DiffOp> autodiff::findRequestsInBodies(const Program &program) {
  if (program.request().getMode() != Mode::Reverse ||
      llvm::none_of(llvm::make_first_range(program.ops()), isCheckpointMark))
    return {};
  SymbolTableCollection symbols;
  SmallVector<FunctionOpInterface> roots;
  for (const auto &[op, behavior] : program.ops()) {
    if (behavior.kind != Behavior::Kind::Unknown)
      continue;
    for (FunctionOpInterface function :
         {findCallee(op, symbols),
          custom::Rules(behavior.symbol, symbols).forward.function})
      if (FunctionOpInterface body = findBody(function, symbols))
        roots.push_back(body);
  }
  SmallVector<DiffOp> requests;
  walkBodies(roots, symbols, [&](Operation *op, FunctionOpInterface) {
    if (auto request = dyn_cast<DiffOp>(op))
      requests.push_back(request);
  });
  return requests;
}

/// Copies `root` and all that it calls, without what makes a call opaque. The
/// copy of `root` comes first.
static SmallVector<FunctionOpInterface>
copyPlainly(FunctionOpInterface root, SymbolTableCollection &symbols) {
  llvm::MapVector<Operation *, FunctionOpInterface> copies;
  auto copyOf = [&](FunctionOpInterface function) {
    FunctionOpInterface &copy = copies[function];
    if (copy)
      return copy;
    copy = cast<FunctionOpInterface>(function->clone());
    copy.setName((function.getName() + ".plain").str());
    for (StringRef name :
         {inactiveAttrName, tangentRuleAttrName, forwardRuleAttrName,
          reverseRuleAttrName, allocatorAttrName, deallocatorAttrName,
          stepAttrName})
      copy->removeAttr(name);
    copy.setPrivate();
    if (auto imported = dyn_cast<LLVM::LLVMFuncOp>(*copy)) {
      imported.setLinkage(LLVM::Linkage::Internal);
      imported.setVisibility_(LLVM::Visibility::Default);
      imported.removeComdatAttr();
    }
    symbols.getSymbolTable(function->getParentOp()).insert(copy);
    return copy;
  };
  copyOf(root);
  // The list grows as calls are found.
  for (size_t next = 0; next < copies.size(); ++next) {
    FunctionOpInterface function = copies.begin()[next].second;
    function.walk([&](CallOpInterface call) {
      FunctionOpInterface body = findBody(findCallee(call, symbols), symbols);
      if (!body)
        return;
      call.setCalleeFromCallable(
          FlatSymbolRefAttr::get(copyOf(body).getNameAttr()));
      call->removeAttr(inactiveAttrName);
    });
  }
  return llvm::to_vector(llvm::make_second_range(copies));
}

/// Adds a function that holds a request on `callee` in which nothing is active.
static DiffOp addConstantRequest(FunctionOpInterface callee, Location loc) {
  Emitter b(loc, callee);
  auto holder =
      func::FuncOp::create(b, (callee.getName() + ".request").str(),
                           b.getFunctionType(callee.getArgumentTypes(), {}));
  b.setInsertionPointToEnd(holder.addEntryBlock());
  auto request = DiffOp::create(
      b, Mode::Reverse, callee, holder.getArguments(),
      SmallVector<Activity>(callee.getNumArguments(), Activity::Const),
      SmallVector<Activity>(callee.getNumResults(), Activity::Const),
      /*withPrimal=*/false);
  func::ReturnOp::create(b);
  return request;
}

/// A global with a named shadow is active in any request. Returns what puts the
/// names back.
static auto hideNamedShadows(Block &module) {
  SmallVector<std::pair<Operation *, Attribute>> hidden;
  for (Operation &global : module)
    if (Attribute name = global.removeDiscardableAttr(shadowGlobalAttrName))
      hidden.emplace_back(&global, name);
  return llvm::scope_exit([hidden] {
    for (auto [global, name] : hidden)
      global->setDiscardableAttr(shadowGlobalAttrName, name);
  });
}

std::optional<OpaqueCall> Bodies::match(Operation *op) const {
  const Behavior &behavior = derivation.program.behavior(op);
  OpaqueCall call{op, findCallee(op, derivation.symbols), {}};
  if (behavior.kind != Behavior::Kind::Unknown || !call.callee)
    return std::nullopt;
  if (custom::RuleFunction rule = custom::Rules(op, derivation).forward;
      rule && derivation.involves(op)) {
    call.callee = rule.function;
    call.isRule = true;
    for (OpOperand &operand : op->getOpOperands())
      if (custom::isShadowed(operand.get().getType()))
        call.shadows.push_back(custom::parameterOf(operand) + 1);
  }
  FunctionOpInterface body = findBody(call.callee, derivation.symbols);
  if (!body || !Program::isStructured(body))
    return std::nullopt;
  call.isInRegion = openmp::findRegionCode(derivation.program)
                        .contains(op->getParentOfType<FunctionOpInterface>());
  return call;
}

FailureOr<TrackedBody> Bodies::derive(const OpaqueCall &call, DiffOp request) {
  SymbolTableCollection &symbols = derivation.symbols;
  auto restore = hideNamedShadows(*call.callee->getBlock());
  ModuleAnalysisManager analyses(request, /*passInstrumentor=*/nullptr);
  PipelineOptions options;
  options.planTape = false;
  Derivation inner(analyses, symbols, options, /*isNested=*/false);
  FailureOr<Survey> survey = surveyBody(call, inner);
  if (failed(survey))
    return failure();
  TrackedBody body;
  body.replaced = SymbolTable::getSymbolName(call.callee);
  body.footprint = survey->footprint;
  inner.checkpoints =
      std::make_shared<Checkpoints>(inner, std::move(*survey), allocationSites);
  if (failed(inner.planCheckpoints()) || failed(inner.run()))
    return failure();
  func::FuncOp forward = inner.derivativeOf(inner.program.entry()).forward;
  forward->removeAttr(combinedAttrName);
  body.noting = copyUntaped(forward, ".first", /*track=*/true, symbols);
  body.quiet = copyUntaped(forward, ".advance", /*track=*/false, symbols);
  for (func::FuncOp function : inner.created())
    symbols.getSymbolTable(function->getParentOp()).erase(function);
  return body;
}

const TrackedBody *Bodies::track(const OpaqueCall &call) {
  auto [entry, isNew] = tracked.try_emplace({call.callee, call.isInRegion});
  if (isNew) {
    SymbolTableCollection &symbols = derivation.symbols;
    SmallVector<FunctionOpInterface> copies =
        copyPlainly(findBody(call.callee, symbols), symbols);
    DiffOp request = addConstantRequest(copies.front(), call.op->getLoc());
    entry->second = derive(call, request);
    request->getParentOp()->erase();
    // The initializers of statics still call the copies themselves.
    DenseSet<Operation *> called;
    if (succeeded(entry->second))
      walkBodies(
          {entry->second->noting, entry->second->quiet}, symbols,
          [&](Operation *, FunctionOpInterface body) { called.insert(body); });
    for (FunctionOpInterface copy : copies)
      if (!called.contains(copy))
        symbols.getSymbolTable(copy->getParentOp()).erase(copy);
  }
  return failed(entry->second) ? nullptr : &*entry->second;
}
