// Finds the objects behind pointers, and the effects of ops on them.

#include "Effects.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/FloatEnvironment.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::autodiff;
using Kind = Behavior::Kind;

/// Calls are followed this deep, on the stack. The rest may do anything.
constexpr unsigned maxCallDepth = 200;

/// Whether `op` only states a fact, whatever effects it declares.
static bool isAnnotation(Operation *op) {
  return isa<TypeHintOp, LLVM::LifetimeStartOp, LLVM::LifetimeEndOp,
             LLVM::NoAliasScopeDeclOp, LLVM::AssumeOp>(op);
}

//===----------------------------------------------------------------------===//
// Objects
//===----------------------------------------------------------------------===//

/// The pointer that `pointer` is an offset or a view of, or null.
Value EffectAnalysis::findDerivationBase(Value pointer) {
  auto result = dyn_cast<OpResult>(pointer);
  if (!result)
    return nullptr;
  Operation *op = result.getOwner();
  // Hoisting wraps ops in such guards.
  if (auto guard = dyn_cast<scf::IfOp>(op)) {
    unsigned index = result.getResultNumber();
    return guard.elseYield().getOperand(index).getDefiningOp<ub::PoisonOp>()
               ? guard.thenYield().getOperand(index)
               : nullptr;
  }
  if (auto view = dyn_cast<ViewLikeOpInterface>(op))
    return view.getViewDest() == pointer ? view.getViewSource() : nullptr;
  Behavior behavior = describe(op, symbols);
  return behavior.kind == Kind::Offset ? behavior.address : nullptr;
}

MemoryObject EffectAnalysis::findObject(Value pointer) {
  while (Value base = findDerivationBase(pointer))
    pointer = base;
  if (auto argument = dyn_cast<BlockArgument>(pointer)) {
    Block *block = argument.getOwner();
    auto function = dyn_cast<FunctionOpInterface>(block->getParentOp());
    if (!function || !block->isEntryBlock())
      return {};
    bool isNoAlias =
        function.getArgAttr(argument.getArgNumber(),
                            LLVM::LLVMDialect::getNoAliasAttrName()) != nullptr;
    return {isNoAlias ? MemoryObject::Kind::NoAliasArgument
                      : MemoryObject::Kind::Argument,
            pointer};
  }
  Operation *op = pointer.getDefiningOp();
  Behavior behavior = describe(op, symbols);
  if (behavior.kind == Kind::Allocate ||
      isa<LLVM::AllocaOp, memref::AllocaOp, memref::AllocOp>(op))
    return {MemoryObject::Kind::Allocation, pointer};
  if (behavior.kind == Kind::Global &&
      isa_and_nonnull<LLVM::GlobalOp, memref::GlobalOp>(behavior.symbol))
    return {MemoryObject::Kind::Global, nullptr, behavior.symbol};
  return {};
}

bool EffectAnalysis::escapesThrough(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isAnnotation(user) ||
      isa<LLVM::ICmpOp, LLVM::LoadOp, memref::DimOp, memref::LoadOp>(user))
    return false;
  if (isa<LLVM::StoreOp, memref::StoreOp>(user))
    return use.getOperandNumber() == 0;
  Behavior behavior = describe(user, symbols);
  if (llvm::is_contained(
          {Kind::Load, Kind::Store, Kind::Copy, Kind::Fill, Kind::Free},
          behavior.kind))
    return behavior.kind == Kind::Store && behavior.value == use.get();
  FunctionOpInterface callee = findCallee(user, symbols);
  return !callee || callee.isExternal() ||
         use.getOperandNumber() >= callee.getNumArguments() ||
         escapes(callee.getArgument(use.getOperandNumber()));
}

/// Whether a pointer that `findObject` does not trace to `base` may point into
/// its memory.
bool EffectAnalysis::escapes(Value base) {
  // A recursive call finds the safe answer here.
  auto [known, isNew] = escaping.try_emplace(base, true);
  if (!isNew || callDepth == maxCallDepth)
    return known->second;
  llvm::SaveAndRestore deeper(callDepth, callDepth + 1);
  SmallVector<Value> derived = {base};
  while (!derived.empty()) {
    Value pointer = derived.pop_back_val();
    for (OpOperand &use : pointer.getUses()) {
      Operation *user = use.getOwner();
      if (user->getNumResults() == 1 &&
          findDerivationBase(user->getResult(0)) == pointer)
        derived.push_back(user->getResult(0));
      else if (escapesThrough(use))
        return true;
    }
  }
  return escaping[base] = false;
}

static bool isConstant(const MemoryObject &object) {
  return object.global && object.global->hasAttr("constant");
}

bool EffectAnalysis::mayOverlap(const MemoryObject &first,
                                const MemoryObject &second) {
  if (first == second)
    return true;
  if (first.isExclusive())
    return second.kind == MemoryObject::Kind::Unknown && escapes(first.base);
  if (second.isExclusive())
    return mayOverlap(second, first);
  return !first.global || !second.global;
}

bool EffectAnalysis::mayOverwrite(const Effects &writer,
                                  const Effects &reader) {
  return llvm::any_of(reader.reads, [&](const MemoryObject &read) {
    return !isConstant(read) &&
           llvm::any_of(writer.writes, [&](const MemoryObject &written) {
             return mayOverlap(read, written);
           });
  });
}

//===----------------------------------------------------------------------===//
// Effects
//===----------------------------------------------------------------------===//

static void insert(SmallVectorImpl<MemoryObject> &objects,
                   const MemoryObject &object) {
  if (!llvm::is_contained(objects, object))
    objects.push_back(object);
}

/// Records an access through `pointer`, or to unknown memory if that is null.
void EffectAnalysis::addAccess(SmallVectorImpl<MemoryObject> &objects,
                               Value pointer) {
  insert(objects, pointer ? findObject(pointer) : MemoryObject());
}

/// Adds what the rule of `op` says; returns whether that is all it does.
bool EffectAnalysis::addDescribedEffects(Operation *op, Effects &effects) {
  Behavior behavior = describe(op, symbols);
  if (behavior.isVolatile)
    addAccess(effects.writes, nullptr);
  switch (behavior.kind) {
  case Kind::Load:
    addAccess(effects.reads, behavior.address);
    return true;
  case Kind::Copy:
    addAccess(effects.reads, behavior.source);
    [[fallthrough]];
  case Kind::Store:
  case Kind::Fill:
  case Kind::Free:
    addAccess(effects.writes, behavior.address);
    return true;
  case Kind::Allocate:
    addAccess(effects.writes, op->getResult(0));
    return true;
  default:
    return behavior.isPure();
  }
}

/// Adds the effects that `op` declares to MLIR; returns whether it has a list.
bool EffectAnalysis::addDeclaredEffects(Operation *op, Effects &effects) {
  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  if (!interface)
    return op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
  SmallVector<MemoryEffects::EffectInstance> declared;
  interface.getEffects(declared);
  for (const MemoryEffects::EffectInstance &effect : declared) {
    bool isRead = isa<MemoryEffects::Read>(effect.getEffect());
    addAccess(isRead ? effects.reads : effects.writes, effect.getValue());
    // This is how an assertion or a trap keeps its place.
    effects.mayNotReturn |= !isRead && !effect.getValue();
  }
  return true;
}

/// The effects of `function` that its callers can see; none if it is recursive.
std::optional<Effects> EffectAnalysis::summarize(FunctionOpInterface function) {
  auto [known, isNew] = summaries.try_emplace(function);
  if (!isNew || callDepth == maxCallDepth)
    return known->second;
  llvm::SaveAndRestore deeper(callDepth, callDepth + 1);
  Effects summary;
  function.getFunctionBody().walk(
      [&](Operation *op) { addEffects(op, summary); });
  auto isPrivate = [&](const MemoryObject &object) {
    return object.kind == MemoryObject::Kind::Allocation &&
           !escapes(object.base);
  };
  llvm::erase_if(summary.reads, isPrivate);
  llvm::erase_if(summary.writes, isPrivate);
  return summaries[function] = summary;
}

/// Adds the summary of the function that `op` calls; returns whether it has
/// one.
bool EffectAnalysis::addCallEffects(Operation *op, Effects &effects) {
  FunctionOpInterface callee = findCallee(op, symbols);
  if (!callee || callee.isExternal())
    return false;
  std::optional<Effects> summary = summarize(callee);
  if (!summary)
    return false;
  OperandRange arguments = cast<CallOpInterface>(op).getArgOperands();
  auto inCaller = [&](const MemoryObject &object) {
    if (auto parameter = dyn_cast_if_present<BlockArgument>(object.base))
      return findObject(arguments[parameter.getArgNumber()]);
    return object.global ? object : MemoryObject();
  };
  for (const MemoryObject &object : summary->reads)
    insert(effects.reads, inCaller(object));
  for (const MemoryObject &object : summary->writes)
    insert(effects.writes, inCaller(object));
  effects.mayNotReturn |= summary->mayNotReturn;
  effects.usesFloatEnvironment |= summary->usesFloatEnvironment;
  return true;
}

static bool usesFloatEnvironment(Operation *op,
                                 SymbolTableCollection &symbols) {
  if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return llvm::is_contained(floatEnvironmentFunctions, intrinsic.getIntrin());
  FunctionOpInterface callee = findCallee(op, symbols);
  return callee &&
         llvm::is_contained(floatEnvironmentFunctions, callee.getName());
}

/// Adds the effects of `op` itself, without the ops that it holds.
void EffectAnalysis::addEffects(Operation *op, Effects &effects) {
  effects.usesFloatEnvironment |= usesFloatEnvironment(op, symbols);
  if (isAnnotation(op) || addDescribedEffects(op, effects) ||
      addCallEffects(op, effects) || addDeclaredEffects(op, effects))
    return;
  effects.mayNotReturn = true;
  addAccess(effects.writes, nullptr);
  for (Value operand : op->getOperands())
    if (holdsPointer(operand.getType()))
      addAccess(effects.writes, operand);
}

Effects EffectAnalysis::effectsOf(Operation *root) {
  Effects effects;
  root->walk([&](Operation *op) { addEffects(op, effects); });
  return effects;
}
