// Copies functions out of the host. Direct calls reach copies, while every
// address still means the host's object.

#include "Copy.h"

#include "../Exceptions/Exceptions.h"
#include "../Fortran/Accesses.h"
#include "../Fortran/Requests/Closures.h"
#include "../Fortran/Steps.h"
#include "../Names.h"
#include "../OpenMP/OpenMP.h"
#include "../Registrations/Registrations.h"
#include "../Registrations/StandIns.h"
#include "../Requests/Signature.h"
#include "../Simplify/Simplify.h"
#include "../Types/TypeFacts.h"
#include "EnzymeMLIR/Support/Bodies.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "IndirectCalls.h"
#include "LineTables.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir {

/// Simplifying can resolve an indirect call, whose target is then copied and
/// simplified in turn. Past this many rounds it is copied, but left as it is.
static constexpr unsigned maxOptimizingRounds = 8;

namespace {
class Copier final : public ValueMaterializer {
public:
  Copier(const Module &host, ArrayRef<Stub> all, Reporter &reporter);

  std::optional<Scratch> run(ArrayRef<Stub> roots, bool optimize, Reach reach);

private:
  Value *materialize(Value *value) override;
  GlobalValue *declare(GlobalValue &original);
  Function *copyOf(Function &original, Modes modes);
  void addStub(const Stub &stub);
  void copyBody(Function &original, Function &copy);
  bool redirectCalls(Function &function);
  void copyPending();
  void hintArguments(ScratchStub &stub);
  bool copyRules();
  bool copyBodies(Reach reach);
  void markBodies();

  Reporter &reporter;
  DenseMap<const GlobalValue *, const Stub *> stubOf;
  Scratch scratch;
  Module &module;
  LineTables lineTables;
  TypeFacts typeFacts;
  StandIns standIns;
  fortran::Forms forms;
  fortran::RuntimeExpander fortranRuntime;
  /// What stands for each of the host's objects, until the optimizer erases it.
  DenseMap<const GlobalValue *, WeakVH> declarations;
  DenseMap<std::pair<const Function *, unsigned>, WeakVH> copies;
  DenseMap<const Function *, Modes> modesOfCopy;
  /// The modes of the requests that differentiate other requests.
  Modes outerModes = NoMode;
  /// The copies of adapters.
  DenseMap<const GlobalValue *, Function *> copiedRules;
  /// The plain copies of what stand-ins and adapters run, by the host's
  /// function.
  MapVector<Function *, Function *> bodies;
  /// Functions and constants that still lack their contents.
  SmallVector<std::pair<GlobalValue *, GlobalValue *>> pending;
  /// The code that is being copied.
  Position position;
};
} // namespace

static Scratch emptyScratch(const Module &host) {
  Scratch scratch;
  scratch.module = std::make_unique<Module>("autodiff", host.getContext());
  scratch.module->setDataLayout(host.getDataLayout());
  scratch.module->setTargetTriple(host.getTargetTriple());
  return scratch;
}

Copier::Copier(const Module &host, ArrayRef<Stub> all, Reporter &reporter)
    : reporter(reporter), scratch(emptyScratch(host)), module(*scratch.module),
      lineTables(module), standIns(host, scratch, reporter), forms(host, all),
      fortranRuntime(module, forms, reporter, [this](const Constant &object) {
        ValueToValueMapTy map;
        return MapValue(&object, map, RF_None, nullptr, this);
      }) {
  for (const Stub &stub : all)
    stubOf[stub.declaration] = &stub;
}

GlobalValue *Copier::declare(GlobalValue &original) {
  if (Value *known = declarations.lookup(&original))
    return cast<GlobalValue>(known);
  std::string name = original.getName().str();
  if (original.hasLocalLinkage() || name.empty() ||
      (original.getValueType()->isFunctionTy() &&
       !original.isDeclarationForLinker()))
    name += hostSuffix;

  GlobalValue *declared = nullptr;
  if (auto *type = dyn_cast<FunctionType>(original.getValueType())) {
    // A lowering may have declared a runtime's function before a copy calls it.
    Function *function = module.getFunction(name);
    if (!function || !function->isDeclaration() ||
        function->getFunctionType() != type || name != original.getName())
      function =
          Function::Create(type, GlobalValue::ExternalLinkage, name, module);
    if (auto *source = dyn_cast<Function>(&original)) {
      function->setCallingConv(source->getCallingConv());
      function->setAttributes(source->getAttributes());
    }
    declared = function;
  } else {
    auto *source = dyn_cast<GlobalVariable>(&original);
    auto *variable = new GlobalVariable(
        module, original.getValueType(),
        source && source->isConstant() && !shadowOf(*source),
        GlobalValue::ExternalLinkage, nullptr, name, nullptr,
        original.getThreadLocalMode(), original.getAddressSpace());
    if (source)
      variable->setAlignment(source->getAlign());
    // Flang's constants are `linkonce`, though each name has just one value.
    if (variable->isConstant() &&
        (source->hasDefinitiveInitializer() ||
         (source->hasLinkOnceLinkage() && source->getName().starts_with("_Q"))))
      pending.emplace_back(source, variable);
    declared = variable;
  }
  // Such an address may be null.
  if (original.hasExternalWeakLinkage())
    declared->setLinkage(GlobalValue::ExternalWeakLinkage);
  declarations[&original] = declared;
  scratch.hostObjects[declared->getName()] = &original;
  if (const Stub *stub = stubOf.lookup(&original))
    addStub(*stub);
  return declared;
}

Value *Copier::materialize(Value *value) {
  if (auto *alias = dyn_cast<GlobalAlias>(value);
      alias && !alias->isInterposable() &&
      isa<GlobalValue>(alias->getAliasee()))
    return materialize(alias->getAliasee());
  if (auto *global = dyn_cast<GlobalValue>(value))
    return declare(*global);
  // A jump to it is reported.
  return isa<BlockAddress>(value) ? Constant::getNullValue(value->getType())
                                  : nullptr;
}

Function *Copier::copyOf(Function &original, Modes modes) {
  modes = standIns.widen(modes);
  if (Value *known = copies.lookup({&original, modes}))
    return cast<Function>(known);
  if (original.hasWeakAnyLinkage() && !needsStandIn(original, modes))
    reporter.report(DS_Warning, position,
                    "the derivative uses this file's weak definition of '" +
                        readableName(original.getName()) +
                        "', even if the linker chooses another");
  Function *copy =
      Function::Create(original.getFunctionType(), GlobalValue::InternalLinkage,
                       original.getName() + copySuffix, module);
  copy->setAttributes(original.getAttributes());
  copies[{&original, modes}] = copy;
  modesOfCopy[copy] = modes;
  pending.emplace_back(&original, copy);
  return copy;
}

void Copier::addStub(const Stub &stub) {
  if (any_of(scratch.stubs, [&](auto &known) { return known.stub == &stub; }))
    return;
  Function *callee = copyOf(*stub.callee, modesOf(stub));
  // Nothing calls it, so only its linkage keeps it.
  callee->setLinkage(GlobalValue::ExternalLinkage);
  scratch.stubs.push_back({&stub, callee->getName().str()});
}

/// Makes the copy that `byval` implies, so that MLIR sees plain pointers.
static void copyByValueParameters(Function &function) {
  IRBuilder<> builder(&function.front(), function.front().begin());
  for (Argument &parameter : function.args()) {
    if (!parameter.hasByValAttr())
      continue;
    Type *type = parameter.getParamByValType();
    AllocaInst *local = builder.CreateAlloca(type);
    local->setAlignment(
        std::max(local->getAlign(), parameter.getParamAlign().valueOrOne()));
    parameter.replaceAllUsesWith(local);
    builder.CreateMemCpy(local, local->getAlign(), &parameter, Align(1),
                         function.getDataLayout().getTypeAllocSize(type));
    parameter.removeAttr(Attribute::ByVal);
    parameter.removeAttr(Attribute::Alignment);
  }
}

/// Gives `copy` a body that calls `callee`.
static void forwardTo(Function &callee, Function &copy) {
  IRBuilder<> builder(BasicBlock::Create(copy.getContext(), "", &copy));
  SmallVector<Value *> arguments(make_pointer_range(copy.args()));
  CallInst *call = builder.CreateCall(&callee, arguments);
  call->setCallingConv(callee.getCallingConv());
  call->setAttributes(
      callee.getAttributes().removeFnAttributes(copy.getContext()));
  builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
}

/// Takes the scalars of `type` from `budget`; false if they do not fit.
static bool scalarsFit(Type *type, uint64_t copies, uint64_t &budget) {
  if (copies == 0)
    return true;
  if (auto *record = dyn_cast<StructType>(type))
    return all_of(record->elements(), [&](Type *member) {
      return scalarsFit(member, copies, budget);
    });
  if (auto *array = dyn_cast<ArrayType>(type))
    return scalarsFit(array->getElementType(),
                      SaturatingMultiply(copies, array->getNumElements()),
                      budget);
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    copies = SaturatingMultiply<uint64_t>(copies, vector->getNumElements());
  if (copies > budget)
    return false;
  budget -= copies;
  return true;
}

/// Raising checks this too, but LLVM's own passes would take too long first.
static bool isTooWide(const Value *value) {
  uint64_t budget = mlir::autodiff::maxValueScalars;
  return !scalarsFit(value->getType(), 1, budget);
}

void Copier::copyBody(Function &original, Function &copy) {
  ValueToValueMapTy map;
  for (auto [from, to] : zip(original.args(), copy.args()))
    map[&from] = &to;
  for (BasicBlock &block : original)
    map[&block] = CloneBasicBlock(&block, map, "", &copy);
  // Metadata is shared with the host, and debug information replaced later.
  ValueMapper mapper(map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals,
                     nullptr, this);
  for (auto [from, to] : zip(instructions(original), instructions(copy))) {
    position = positionOf(from);
    // Clang's jumps all go through one block, which has no line.
    if (from.isTerminator() && any_of(successors(&from), [](BasicBlock *to) {
          return isa<IndirectBrInst>(to->getTerminator());
        }))
      reporter.report(DS_Error, position,
                      "cannot differentiate a computed 'goto'; use a 'switch'");
    if (isTooWide(&from) || any_of(from.operand_values(), isTooWide))
      reporter.report(DS_Error, position,
                      "cannot differentiate code with a value of more than " +
                          Twine(mlir::autodiff::maxValueScalars) +
                          " scalars; keep it in memory, and loop over its "
                          "elements");
    mapper.remapInstruction(to);
    forms.annotate(from, to);
    mapper.remapDbgRecordRange(&module, to.getDbgRecordRange());
  }
  if (original.hasPersonalityFn())
    copy.setPersonalityFn(mapper.mapConstant(*original.getPersonalityFn()));
}

/// Whether `call` runs the body that the host has for `function`. An inline
/// version of a library function does not count.
static bool reachesBody(CallBase &call, Function &function) {
  return !function.isDeclaration() &&
         function.getFunctionType() == call.getFunctionType() &&
         !(function.hasAvailableExternallyLinkage() &&
           isLibraryFunction(function));
}

/// Points each direct call of a function that the host defines at its copy,
/// or at its stand-in.
bool Copier::redirectCalls(Function &function) {
  Modes modes = modesOfCopy.lookup_or(&function, InBoth);
  bool changed = false;
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    auto *callee =
        call ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
    auto *original = dyn_cast_or_null<Function>(
        callee ? scratch.hostObjects.lookup(callee->getName()) : nullptr);
    if (original && original->getName().starts_with(tapeUserName)) {
      reporter.report(DS_Error, positionOf(*call),
                      "split mode cannot be differentiated; run both sweeps in "
                      "one request here, or mark this function as inactive");
      continue;
    }
    if (stubOf.contains(original))
      outerModes = static_cast<Modes>(outerModes | modes);
    if (!callee || standIns.redirect(*call, modes) || !original ||
        !reachesBody(*call, *original))
      continue;
    position = positionOf(*call);
    call->setCalledOperand(copyOf(*original, modes));
    call->setCallingConv(CallingConv::C);
    for (unsigned i : seq(call->arg_size()))
      if (call->isByValArgument(i) && i < original->arg_size())
        call->removeParamAttrs(i, AttributeMask()
                                      .addAttribute(Attribute::ByVal)
                                      .addAttribute(Attribute::Alignment));
    if (auto *plain = dyn_cast<CallInst>(call))
      plain->setTailCallKind(CallInst::TCK_None);
    changed = true;
  }
  return changed;
}

/// Lets the copy be optimized in the same way whatever the -O level.
static void resetOptimizationLevel(Function &copy) {
  if (copy.hasOptNone())
    copy.removeFnAttr(Attribute::NoInline);
  for (Attribute::AttrKind kind :
       {Attribute::OptimizeNone, Attribute::OptimizeForSize, Attribute::MinSize,
        Attribute::OptimizeForDebugging, Attribute::InlineHint})
    copy.removeFnAttr(kind);
}

void Copier::copyPending() {
  while (!pending.empty()) {
    auto [original, copy] = pending.pop_back_val();
    if (auto *constant = dyn_cast<GlobalVariable>(copy)) {
      ValueToValueMapTy map;
      constant->setInitializer(
          MapValue(cast<GlobalVariable>(original)->getInitializer(), map,
                   RF_None, nullptr, this));
      constant->setLinkage(GlobalValue::AvailableExternallyLinkage);
      continue;
    }
    auto &source = cast<Function>(*original);
    auto &function = cast<Function>(*copy);
    if (source.isDeclaration() ||
        needsStandIn(source, modesOfCopy.lookup(&function)))
      forwardTo(cast<Function>(*declare(source)), function);
    else
      copyBody(source, function);
    copyByValueParameters(function);
    fortran::replaceTrampolines(
        function, scratch.hostObjects,
        [&](Function &added) { return declare(added); });
    for (Function *region : openmp::lowerConstructs(function, reporter)) {
      modesOfCopy[region] = modesOfCopy.lookup_or(&function, InBoth);
      lineTables.describe(*region, source);
      redirectCalls(*region);
    }
    favorCleanups(function);
    fortran::describeAccesses(function);
    typeFacts.record(function, source);
    lineTables.describe(function, source);
    resetOptimizationLevel(function);
    standIns.freezeStores(function);
    redirectCalls(function);
  }
}

/// A derivative calls the host's rules, unless it may itself be differentiated.
/// Returns whether there is more to copy.
bool Copier::copyRules() {
  for (Function *adapter : standIns.adaptRules()) {
    if (outerModes == NoMode || copiedRules.contains(adapter))
      continue;
    copiedRules[adapter] = copyOf(*adapter, outerModes);
    copiedRules[adapter]->setLinkage(GlobalValue::ExternalLinkage);
    scratch.hasCopiedRules = true;
  }
  return !pending.empty();
}

/// Copies, without regard to any registration, what checkpoints may need to
/// track. Returns whether there is more to copy.
bool Copier::copyBodies(Reach reach) {
  auto followersOf = [&](Function &callee) {
    SmallVector<Function *> followers;
    auto *original = dyn_cast_or_null<Function>(
        scratch.hostObjects.lookup(callee.getName()));
    for (const ScratchStub &stub : scratch.stubs)
      if (stub.stub->declaration == original)
        followers.push_back(module.getFunction(stub.callee));
    for (Function *code : standIns.codeBehind(callee)) {
      Function *copy = bodies[code] = copyOf(*code, NoMode);
      // Nothing calls it, so only its linkage keeps it.
      copy->setLinkage(GlobalValue::ExternalLinkage);
      followers.push_back(copy);
    }
    return followers;
  };
  forEachCalleeAfterMarks(module, reach, followersOf);
  return !pending.empty();
}

void Copier::markBodies() {
  for (const Function &function : module) {
    auto *original = dyn_cast_or_null<Function>(
        scratch.hostObjects.lookup(function.getName()));
    if (Function *body = bodies.lookup(original))
      scratch.marks.push_back({function.getName().str(),
                               mlir::autodiff::plainBodyAttrName,
                               body->getName().str()});
  }
}

/// Tells the callee what the requester passes. That holds for this request
/// alone, so a callee with other users is cloned.
void Copier::hintArguments(ScratchStub &stub) {
  ArrayRef<Layout> pointees = stub.stub->pointees;
  if (all_of(pointees, [](const Layout &p) { return p.runs.empty(); }))
    return;
  Function *callee = module.getFunction(stub.callee);
  auto sharesCallee = [&](ScratchStub &other) {
    return &other != &stub && other.callee == stub.callee;
  };
  if (!callee->use_empty() || any_of(scratch.stubs, sharesCallee)) {
    ValueToValueMapTy map;
    callee = CloneFunction(callee, map);
    stub.callee = callee->getName();
  }
  for (auto [parameter, pointee] : zip(callee->args(), pointees))
    hintParameter(parameter, pointee);
}

/// The seed of a result: 1 in each float.
static Constant *onesOf(Type *type) {
  if (type->isFPOrFPVectorTy())
    return ConstantFP::get(type, 1.0);
  if (auto *record = dyn_cast<StructType>(type))
    return ConstantStruct::get(record,
                               map_to_vector(record->elements(), onesOf));
  if (auto *array = dyn_cast<ArrayType>(type))
    return ConstantArray::get(
        array, SmallVector<Constant *>(array->getNumElements(),
                                       onesOf(array->getElementType())));
  return Constant::getNullValue(type);
}

static void defineStub(const Stub &stub, Module &module) {
  StringRef name = stub.declaration->getName();
  auto *function = cast<Function>(
      module.getOrInsertFunction(name, stub.declaration->getFunctionType())
          .getCallee());
  SmallVector<Value *> operands(make_pointer_range(function->args()));
  if (is_contained(stub.results, Activity::Active) &&
      stub.flags.half == Half::Both)
    operands.append(stub.flags.width,
                    onesOf(withoutNames(stub.callee->getReturnType())));
  auto types = map_to_vector(operands, [](Value *v) { return v->getType(); });
  FunctionCallee request = module.getOrInsertFunction(
      (requestPrefix + name).str(),
      FunctionType::get(function->getReturnType(), types, /*isVarArg=*/false));
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
  Value *results = builder.CreateCall(request, operands);
  builder.CreateRet(results->getType()->isVoidTy() ? nullptr : results);
}

/// An entry point that is still called has had its error reported.
static bool isUnbound(const Function &function) {
  std::optional<EntryPoint> kind = entryPointOf(function);
  return kind && kind != EntryPoint::TypeHint;
}

std::optional<Scratch> Copier::run(ArrayRef<Stub> roots, bool optimize,
                                   Reach reach) {
  unsigned errors = reporter.errorCount();
  for (const Stub &stub : roots) {
    position = stub.position;
    declare(*stub.declaration);
  }
  bool redirected = true;
  for (unsigned round = 0; redirected; ++round) {
    copyPending();
    while (reporter.errorCount() == errors && fortranRuntime.run()) {
      for (Function &function : module)
        redirectCalls(function);
      copyPending();
    }
    if (reporter.errorCount() != errors || any_of(module, isUnbound))
      return std::nullopt;
    bool hasRegions = openmp::inlineOutlined(module);
    if (hasRegions) {
      openmp::forbidEarlyReads(module);
      openmp::lowerAtomics(module);
    }
    simplify(module, optimize && round < maxOptimizingRounds);
    if (hasRegions)
      openmp::lowerAtomics(module);
    redirected = false;
    for (Function &function : module)
      redirected |= redirectCalls(function);
    if (!redirected)
      redirected = promoteIndirectCalls(
          scratch, {[&](Function &target) { return declare(target); },
                    [&](Function &caller) { redirectCalls(caller); }});
    if (!redirected)
      redirected =
          copyRules() || copyBodies(reach) || inlineIntoTryBlocks(module);
  }
  finishIndirectCalls(module);
  setExceptionsAside(scratch, reporter);
  if (reporter.errorCount() != errors)
    return std::nullopt;

  standIns.addMarks([&](GlobalValue &original) -> GlobalValue * {
    Function *copy = copiedRules.lookup(&original);
    return copy ? copy : declare(original);
  });
  markBodies();
  if (needsTypeHints(module)) {
    typeFacts.materialize(module);
    for (ScratchStub &stub : scratch.stubs)
      hintArguments(stub);
  }
  for (const ScratchStub &stub : scratch.stubs)
    defineStub(*stub.stub, module);
  return std::move(scratch);
}

std::optional<Scratch> copyRequests(ArrayRef<Stub> roots, ArrayRef<Stub> all,
                                    bool optimize, Reporter &reporter,
                                    Reach reach) {
  const Module &host = *roots.front().declaration->getParent();
  return Copier(host, all, reporter).run(roots, optimize, reach);
}

} // namespace enzyme_mlir
