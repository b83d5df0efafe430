// An error path becomes one inactive call. No derivative comes of it, so it may
// format active values or store them in an exception.

#include "ErrorPaths.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

static constexpr StringLiteral errorPathPrefix = "autodiff.error_path";

using Blocks = SetVector<BasicBlock *>;

/// Whether `instruction` means something only in its own stack frame.
static bool managesFrame(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && (call->isLifetimeStartOrEnd() ||
                  call->getIntrinsicID() == Intrinsic::stackrestore);
}

/// Copies `path`, as entered from `from`, into `outlined`. Its instructions
/// still use the originals of their operands.
static void copyPath(const Blocks &path, BasicBlock &from, Function &outlined,
                     ValueToValueMapTy &map) {
  auto *entry = BasicBlock::Create(outlined.getContext(), "", &outlined);
  map[&from] = entry;
  BranchInst::Create(path.front(), entry);
  for (BasicBlock *block : path) {
    BasicBlock *copy = CloneBasicBlock(block, map, "", &outlined);
    map[block] = copy;
    for (PHINode &phi : copy->phis()) {
      // A switch can lead here more than once, and the new entry does not.
      Value *entering =
          block == path.front() ? phi.getIncomingValueForBlock(&from) : nullptr;
      phi.removeIncomingValueIf(
          [&](unsigned i) { return !path.contains(phi.getIncomingBlock(i)); },
          /*DeletePHIIfEmpty=*/false);
      if (entering)
        phi.addIncoming(entering, &from);
    }
    for (Instruction &instruction : make_early_inc_range(*copy))
      if (managesFrame(instruction))
        instruction.eraseFromParent();
  }
}

/// The values that the copy of `path` needs from the code before it.
static SetVector<Value *> inputsOf(Function &copy, const Blocks &path) {
  SetVector<Value *> inputs;
  for (Instruction &user : instructions(copy))
    for (Value *operand : user.operand_values())
      if (auto *origin = dyn_cast<Instruction>(operand);
          origin ? !path.contains(origin->getParent()) : isa<Argument>(operand))
        inputs.insert(operand);
  return inputs;
}

/// Gives `from` a successor that calls a copy of the path from `start`.
static void outline(BasicBlock &from, BasicBlock &start) {
  LLVMContext &context = from.getContext();
  auto create = [&](ArrayRef<Value *> inputs) {
    auto types = map_to_vector(inputs, [](Value *v) { return v->getType(); });
    return Function::Create(
        FunctionType::get(Type::getVoidTy(context), types, /*isVarArg=*/false),
        GlobalValue::InternalLinkage, errorPathPrefix, from.getModule());
  };
  Blocks path;
  path.insert_range(depth_first(&start));
  ValueToValueMapTy map;
  Function *draft = create({});
  copyPath(path, from, *draft, map);
  SetVector<Value *> inputs = inputsOf(*draft, path);

  Function *outlined = create(inputs.getArrayRef());
  outlined->splice(outlined->end(), draft);
  draft->eraseFromParent();
  for (auto [input, parameter] : zip(inputs, outlined->args()))
    map[input] = &parameter;
  stripDebugInfo(*outlined);
  for (Instruction &instruction : instructions(*outlined))
    RemapInstruction(&instruction, map, RF_NoModuleLevelChanges);
  for (Attribute::AttrKind kind :
       {Attribute::NoInline, Attribute::NoReturn, Attribute::Cold})
    outlined->addFnAttr(kind);

  IRBuilder<> builder(BasicBlock::Create(context, "", from.getParent()));
  builder.SetCurrentDebugLocation(from.getTerminator()->getDebugLoc());
  builder.CreateCall(outlined, inputs.getArrayRef());
  builder.CreateUnreachable();
  for (PHINode &phi : start.phis())
    phi.removeIncomingValueIf(
        [&](unsigned i) { return phi.getIncomingBlock(i) == &from; },
        /*DeletePHIIfEmpty=*/false);
  from.getTerminator()->replaceSuccessorWith(&start, builder.GetInsertBlock());
}

void outlineErrorPaths(Function &function) {
  Blocks returning;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      returning.insert(&block);
  for (unsigned i = 0; i < returning.size(); ++i)
    returning.insert_range(predecessors(returning[i]));

  SetVector<std::pair<BasicBlock *, BasicBlock *>> edges;
  for (BasicBlock &block : function)
    for (BasicBlock *next : successors(&block))
      if (returning.contains(&block) && !returning.contains(next) &&
          !isa<UnreachableInst>(next->front()))
        edges.insert({&block, next});
  // `va_start` cannot move to another function.
  if (edges.empty() || function.isVarArg())
    return;
  for (auto [from, start] : edges)
    outline(*from, *start);
  removeUnreachableBlocks(function);
}

void markErrorPaths(mlir::ModuleOp module) {
  using mlir::LLVM::ModRefInfo;
  // What such a path writes, no derivative reads afterwards.
  auto effects = mlir::LLVM::MemoryEffectsAttr::get(
      module.getContext(), /*other=*/ModRefInfo::Ref,
      /*argMem=*/ModRefInfo::Ref, /*inaccessibleMem=*/ModRefInfo::ModRef,
      ModRefInfo::NoModRef, ModRefInfo::NoModRef, ModRefInfo::NoModRef);
  for (auto function : module.getOps<mlir::LLVM::LLVMFuncOp>()) {
    if (!function.getName().starts_with(errorPathPrefix))
      continue;
    function->setAttr(mlir::autodiff::inactiveAttrName,
                      mlir::UnitAttr::get(module.getContext()));
    function.setMemoryEffectsAttr(effects);
  }
}

} // namespace enzyme_mlir
