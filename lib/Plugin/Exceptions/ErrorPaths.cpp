// No derivative comes of an error path, so it may format active values or store
// them in an exception. Paths share blocks, which rules out LLVM's extractor.

#include "ErrorPaths.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir {

using Blocks = SetVector<BasicBlock *>;

Blocks findReturningBlocks(Function &function) {
  Blocks returning;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      returning.insert(&block);
  for (unsigned i = 0; i < returning.size(); ++i)
    returning.insert_range(predecessors(returning[i]));
  return returning;
}

void invokePlaceholder(BasicBlock &block, BasicBlock &pad) {
  IRBuilder<> builder(&block);
  auto *done = BasicBlock::Create(block.getContext(), "", block.getParent());
  builder.CreateInvoke(block.getModule()->getOrInsertFunction(
                           placeholderName, builder.getVoidTy()),
                       done, &pad);
  ReturnInst::Create(block.getContext(), done);
}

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

/// A function that is compiled like `parent`, but claims nothing of its own.
static Function *createBeside(Function &parent, ArrayRef<Value *> inputs) {
  auto types = map_to_vector(inputs, [](Value *v) { return v->getType(); });
  Function *function = Function::Create(
      FunctionType::get(Type::getVoidTy(parent.getContext()), types,
                        /*isVarArg=*/false),
      GlobalValue::InternalLinkage, "autodiff.error_path", parent.getParent());
  for (Attribute attribute : parent.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute() ||
        is_contained({Attribute::UWTable, Attribute::SanitizeAddress,
                      Attribute::SanitizeHWAddress, Attribute::SanitizeMemory,
                      Attribute::SanitizeThread},
                     attribute.getKindAsEnum()))
      function->addFnAttr(attribute);
  function->addFnAttr(Attribute::NoInline);
  function->addFnAttr(Attribute::Cold);
  if (parent.hasPersonalityFn())
    function->setPersonalityFn(parent.getPersonalityFn());
  return function;
}

OutlinedPath outlinePath(BasicBlock &from, BasicBlock &start) {
  Blocks path;
  path.insert_range(depth_first(&start));
  ValueToValueMapTy map;
  Function *draft = createBeside(*from.getParent(), {});
  copyPath(path, from, *draft, map);
  SetVector<Value *> inputs = inputsOf(*draft, path);

  Function *outlined = createBeside(*from.getParent(), inputs.getArrayRef());
  auto *entry = BasicBlock::Create(from.getContext(), "", outlined);
  map[&from] = entry;
  BasicBlock &first = draft->front();
  outlined->splice(outlined->end(), draft);
  draft->eraseFromParent();
  if (first.isLandingPad())
    invokePlaceholder(*entry, first);
  else
    BranchInst::Create(&first, entry);
  for (auto [input, parameter] : zip(inputs, outlined->args()))
    map[input] = &parameter;
  stripDebugInfo(*outlined);
  for (Instruction &instruction : instructions(*outlined))
    RemapInstruction(&instruction, map,
                     RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
  return {outlined, to_vector(inputs)};
}

} // namespace enzyme_mlir
