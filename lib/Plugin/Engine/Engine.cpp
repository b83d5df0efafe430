// Imports the scratch module, adds what LLVM IR cannot say, runs the pipeline
// and exports the result.

#include "Engine.h"

#include "../../Analysis/Replays.h"
#include "../../Rules/FortranMarks.h"
#include "../../Transforms/Device/Kernel.h"
#include "../../Transforms/Device/TapeBuffer.h"
#include "../../Transforms/Synthesize/AliasAttr.h"
#include "../Copy/IndirectCalls.h"
#include "../Device/Operands.h"
#include "../Device/TapeBuffers.h"
#include "../Fortran/Ownership.h"
#include "../Names.h"
#include "../Types/SourceTypes.h"
#include "../Types/TypeFacts.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Registration.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/OwnedPaths.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "Locations.h"
#include "PrivateGlobals.h"
#include "Remarks.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/IR/Verifier.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace enzyme_mlir {

/// Leaves out the globals that the copies do not use.
static void addAliases(DiffOp request, ArrayRef<Alias> aliases,
                       SymbolTable &symbols) {
  SmallVector<Attribute> attributes;
  for (const Alias &alias : aliases) {
    StringAttr global;
    for (StringRef suffix : {StringRef(), StringRef(hostSuffix)})
      if (auto op = symbols.lookup<LLVM::GlobalOp>(alias.global + suffix.str()))
        global = op.getSymNameAttr();
    if (global || alias.global.empty())
      attributes.push_back(KnownAlias{global, alias.argument, alias.path,
                                      alias.block, alias.offset}
                               .toAttribute(request.getContext()));
  }
  if (attributes.size() > 1)
    request->setAttr(aliasesAttrName,
                     ArrayAttr::get(request.getContext(), attributes));
}

/// Passes on what a kernel shows about the operands of `stub`. Returns the
/// function to differentiate: a copy of `callee`, if its parameters gain the
/// kernel's `restrict`.
static LLVM::LLVMFuncOp addOperandFacts(LLVM::LLVMFuncOp function,
                                        LLVM::LLVMFuncOp callee,
                                        const Stub &stub,
                                        SymbolTable &symbols) {
  SmallVector<OperandFacts> facts = describeOperands(*stub.declaration);
  if (facts.empty())
    return callee;
  auto unit = UnitAttr::get(function.getContext());
  if (isRunByAll(*stub.declaration))
    function->setAttr(runByAllAttrName, unit);
  for (auto [i, fact] : llvm::enumerate(facts)) {
    if (fact.isUniform)
      function.setArgAttr(i, uniformAttrName, unit);
    if (fact.isDistinct)
      function.setArgAttr(i, distinctAttrName, unit);
  }
  LLVM::LLVMFuncOp own;
  unsigned operand = 0;
  for (auto [i, activity] : llvm::enumerate(stub.arguments)) {
    if (facts[operand].isDistinct &&
        isa<LLVM::LLVMPointerType>(callee.getArgumentTypes()[i])) {
      if (!own)
        symbols.insert(own = callee.clone());
      own.setArgAttr(i, LLVM::LLVMDialect::getNoAliasAttrName(), unit);
    }
    operand += 1 + (isDuplicated(activity) ? stub.flags.width : 0);
  }
  return own ? own : callee;
}

/// The exporter would warn of them.
static void dropOperandFacts(ModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    for (unsigned i : llvm::seq(function.getNumArguments()))
      for (StringRef name : {uniformAttrName, distinctAttrName})
        if (function.getArgAttr(i, name))
          function.removeArgAttr(i, name);
}

static void addOwnedPaths(LLVM::LLVMFuncOp callee, const Stub &stub) {
  Builder b(callee.getContext());
  SmallVector<Attribute> paths;
  for (const fortran::OwnedPath &path : fortran::findOwnedPaths(*stub.callee))
    paths.push_back(b.getDenseI64ArrayAttr(path));
  if (!paths.empty())
    callee->setAttr(ownedPathsAttrName, b.getArrayAttr(paths));
}

/// Replaces the one call in a stub by the request that it stands for.
static void buildRequest(const ScratchStub &scratchStub, SymbolTable &symbols) {
  const Stub &stub = *scratchStub.stub;
  auto function = symbols.lookup<LLVM::LLVMFuncOp>(stub.declaration->getName());
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(scratchStub.callee);
  Location loc = locationOf(stub.position, function.getContext());
  function.walk([&](Operation *op) { op->setLoc(loc); });
  callee = addOperandFacts(function, callee, stub, symbols);
  addOwnedPaths(callee, stub);
  LLVM::CallOp call = *function.getOps<LLVM::CallOp>().begin();

  OpBuilder builder(call);
  if (takesTapeBuffer(stub)) {
    unsigned position = function.getNumArguments() - 2;
    function.setArgAttr(position, tapeBufferAttrName, builder.getUnitAttr());
    call.getCalleeOperandsMutable().erase(position, 2);
  }
  auto request = DiffOp::create(
      builder, loc, stub.flags.mode, callee, call.getOperands(), stub.arguments,
      stub.results, stub.flags.withPrimal, stub.flags.width,
      /*split=*/stub.flags.half != Half::Both);
  if (request.getSplit()) {
    request.setNotOverwritten(ArrayRef(stub.notOverwritten));
    request.setSignature(stub.signature);
  }
  request.setRuntimeActivity(stub.flags.runtimeActivity);
  request.setStrongZero(stub.flags.strongZero);
  addAliases(request, stub.aliases, symbols);
  SmallVector<Value> results = request.getResults();
  if (results.size() > 1) {
    Value packed =
        LLVM::PoisonOp::create(builder, loc, call.getResult().getType());
    for (auto [i, result] : llvm::enumerate(results))
      packed = LLVM::InsertValueOp::create(builder, loc, packed, result,
                                           static_cast<int64_t>(i));
    results = {packed};
  }
  call->replaceAllUsesWith(results);
  call.erase();
}

static void buildTypeHint(LLVM::CallOp call) {
  auto operand = [&](unsigned index) {
    IntegerAttr value;
    matchPattern(call.getOperand(index), m_Constant(&value));
    return value;
  };
  IntegerAttr bytes = operand(3);
  OpBuilder builder(call);
  TypeHintOp::create(builder, call.getLoc(), call.getOperand(0),
                     TypeAttr::get(call.getOperand(1).getType()), operand(2),
                     bytes.getInt() == unboundedBytes ? nullptr : bytes,
                     operand(4));
  call.erase();
}

static bool isTaggedInteger(LLVM::AliasAnalysisOpInterface access, Type type) {
  ArrayAttr tags = access.getTBAATagsOrNull();
  if (!tags || tags.size() != 1 || !type.isInteger())
    return false;
  return namesInteger(cast<LLVM::TBAATagAttr>(tags[0]).getAccessType().getId());
}

static void addTypeFacts(ModuleOp module) {
  auto unit = UnitAttr::get(module.getContext());
  module.walk([&](Operation *op) {
    if (auto call = dyn_cast<LLVM::CallOp>(op)) {
      if (call.getCallee().value_or("").starts_with(typeHintPrefix))
        buildTypeHint(call);
    } else if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
      if (isTaggedInteger(load, load.getType()))
        op->setAttr(integerAccessAttrName, unit);
    } else if (auto store = dyn_cast<LLVM::StoreOp>(op)) {
      if (isTaggedInteger(store, store.getValue().getType()))
        op->setAttr(integerAccessAttrName, unit);
    }
  });
}

static void markGlobals(ModuleOp module, const llvm::StringSet<> &names,
                        StringRef mark) {
  for (auto global : module.getOps<LLVM::GlobalOp>())
    if (names.contains(global.getName()))
      global->setAttr(mark, UnitAttr::get(global.getContext()));
}

static void prepareSymbols(ModuleOp module, const Scratch &scratch) {
  for (auto function :
       llvm::make_early_inc_range(module.getOps<LLVM::LLVMFuncOp>())) {
    StringRef name = function.getName();
    if (name.starts_with(requestPrefix) || name.starts_with(typeHintPrefix)) {
      function.erase();
    } else if (!function.isExternal() && !scratch.hostObjects.contains(name)) {
      function.setLinkage(LLVM::Linkage::Internal);
      function.setPrivate();
    }
  }
}

static void addMark(const Mark &mark, SymbolTable &symbols) {
  Operation *symbol = symbols.lookup(mark.symbol);
  MLIRContext *context = symbol->getContext();
  Attribute value = UnitAttr::get(context);
  if (mark.attribute == functionLikeAttrName ||
      mark.attribute == dummiesAttrName)
    value = StringAttr::get(context, mark.value);
  else if (mark.attribute == allocatorAttrName ||
           mark.attribute == deallocatorAttrName)
    value = Builder(context).getI64IntegerAttr(std::stol(mark.value));
  else if (!mark.value.empty())
    value = FlatSymbolRefAttr::get(context, mark.value);
  symbol->setAttr(mark.attribute, value);
}

static OwningOpRef<ModuleOp> importScratch(Scratch &scratch,
                                           MLIRContext &context) {
  // The importer warns of metadata that it drops, which is no user's concern.
  ScopedDiagnosticHandler ignoreWarnings(&context, [](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() != DiagnosticSeverity::Error);
  });
  llvm::StringSet<> privateGlobals = findPrivateGlobals(scratch);
  llvm::StringSet<> transientGlobals = findTransientGlobals(scratch);
  context.loadDialect<AutodiffDialect, DLTIDialect>();
  OwningOpRef<ModuleOp> module = translateLLVMIRToModule(
      std::move(scratch.module), &context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/true, /*loadAllDialects=*/false,
      /*preferUnregisteredIntrinsics=*/false, /*importStructsAsLiterals=*/true);
  if (!module)
    return nullptr;
  detachScopes(*module);
  SymbolTable symbols(*module);
  for (const ScratchStub &stub : scratch.stubs)
    buildRequest(stub, symbols);
  for (const Mark &mark : scratch.marks)
    addMark(mark, symbols);
  addTypeFacts(*module);
  markForeignCalls(*module);
  markGlobals(*module, privateGlobals, privateGlobalAttrName);
  markGlobals(*module, transientGlobals, transientAttrName);
  prepareSymbols(*module, scratch);
  return module;
}

static Derivatives exportDerivatives(ModuleOp module,
                                     const llvm::Module &host) {
  Derivatives derivatives;
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (auto primal = function->getAttrOfType<StringAttr>(derivativeOfAttrName))
      derivatives.primalOf[function.getName()] = originalName(primal);
  dropOperandFacts(module);
  if (!host.debug_compile_units().empty())
    attachScopes(module);
  derivatives.module = translateModuleToLLVMIR(
      module, host.getContext(), "autodiff", /*disableVerification=*/true);

  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (derivatives.module && llvm::verifyModule(*derivatives.module, &stream)) {
    emitError(module.getLoc(), "internal error: the derivative is invalid: ")
        << problems;
    return {};
  }
  return derivatives;
}

/// Verifying after every pass would take a third of the time.
static LogicalResult runPipeline(ModuleOp module, bool hasCopiedRules,
                                 const PipelineOptions &options) {
  PassManager differentiation(module.getContext()),
      lowering(module.getContext());
  // No request reaches a rule until the derivative that calls it exists.
  if (hasCopiedRules) {
    RaisePassOptions everything;
    everything.all = true;
    differentiation.addPass(createRaisePass(everything));
  }
  buildAutodiffPipeline(differentiation, options);
  buildLoweringToLLVMPipeline(lowering);
  for (PassManager *passes : {&differentiation, &lowering}) {
    passes->enableVerifier(false);
    if (failed(verify(module)) || failed(passes->run(module)))
      return failure();
  }
  return verify(module);
}

Derivatives runEngine(Scratch &scratch, const PipelineOptions &options,
                      raw_ostream *dump, Reporter &reporter) {
  DialectRegistry registry;
  registerDialects(registry);
  registerLLVMDialectImport(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);

  const Stub &first = *scratch.stubs.front().stub;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Remark)
      forwardRemark(diagnostic, *first.declaration);
    else
      forwardDiagnostic(diagnostic, first.position, reporter);
  });
  OwningOpRef<ModuleOp> module = importScratch(scratch, context);
  if (!module)
    return {};
  if (dump)
    *dump << *module << '\n';

  if (failed(runPipeline(*module, scratch.hasCopiedRules, options)))
    return {};
  return exportDerivatives(*module, *first.declaration->getParent());
}

} // namespace enzyme_mlir
