#include "Specialize.h"

#include "Accesses.h"
#include "Forms.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include <map>

using namespace llvm;

namespace enzyme_mlir::fortran {

static bool foldBlock(BasicBlock &block) {
  for (Instruction &instruction : make_early_inc_range(block)) {
    if (!instruction.getType()->isIntOrPtrTy() || isa<FCmpInst>(instruction))
      continue;
    Value *simpler = simplifyInstruction(&instruction, block.getDataLayout());
    if (!simpler || simpler == &instruction)
      continue;
    instruction.replaceAllUsesWith(simpler);
    if (isInstructionTriviallyDead(&instruction))
      instruction.eraseFromParent();
  }
  return ConstantFoldTerminator(&block);
}

void foldConstants(Function &function) {
  for (bool changed = true; changed;) {
    changed = false;
    for (BasicBlock *block : ReversePostOrderTraversal(&function))
      changed |= foldBlock(*block);
    changed |= EliminateUnreachableBlocks(function);
  }
}

static void promoteVariables(Function &model) {
  SmallVector<AllocaInst *> variables;
  for (Instruction &instruction : model.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable && isAllocaPromotable(variable))
      variables.push_back(variable);
  DominatorTree dominators(model);
  PromoteMemToReg(variables, dominators);
}

static bool isInlined(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  return callee && !callee->isDeclaration() &&
         callee->hasFnAttribute(Attribute::AlwaysInline);
}

namespace {
class Specializer {
public:
  Specializer() = default;
  Specializer(const Specializer &) = delete;
  ~Specializer() {
    for (Function *version : make_second_range(versions))
      version->eraseFromParent();
  }

  /// With `hasPuns`, the integers that it moves may be pieces of floats.
  void inlineCall(CallBase &call, bool hasPuns = false);

private:
  /// A model, and a constant or null for each parameter.
  using Key = std::pair<Function *, std::vector<Constant *>>;

  Function *specialize(const Key &key);

  SmallPtrSet<Function *, 32> prepared;
  std::map<Key, Function *> versions;
};
} // namespace

Function *Specializer::specialize(const Key &key) {
  auto &[model, constants] = key;
  Function *version = Function::Create(
      model->getFunctionType(), model->getLinkage(), "", model->getParent());
  ValueToValueMapTy map;
  for (auto [from, to, known] : zip(model->args(), version->args(), constants))
    map[&from] = known ? static_cast<Value *>(known) : &to;
  SmallVector<ReturnInst *> returns;
  CloneAndPruneFunctionInto(version, model, map, /*ModuleLevelChanges=*/false,
                            returns);

  // In this order, the result of one call can prune the next.
  SmallVector<WeakVH> calls;
  for (BasicBlock *block : ReversePostOrderTraversal(version))
    for (Instruction &instruction : *block)
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call && isInlined(*call))
        calls.emplace_back(call);
  for (Value *call : calls) {
    if (!call)
      continue;
    bool isUsed = !call->use_empty();
    inlineCall(*cast<CallBase>(call));
    if (isUsed)
      foldConstants(*version);
  }
  for (BasicBlock &block : make_early_inc_range(*version))
    MergeBlockIntoPredecessor(&block);
  return version;
}

void Specializer::inlineCall(CallBase &call, bool hasPuns) {
  Function *model = call.getCalledFunction();
  if (prepared.insert(model).second) {
    promoteVariables(*model);
    tagModel(*model);
  }
  Key key{model, {}};
  for (auto [parameter, argument] : zip(model->args(), call.args()))
    key.second.push_back(!parameter.use_empty() &&
                                 isa<ConstantInt, ConstantPointerNull>(argument)
                             ? cast<Constant>(argument)
                             : nullptr);
  if (!versions.count(key))
    versions.emplace(key, specialize(key));
  if (hasPuns)
    distrustIntegers(*versions[key]);
  call.setCalledFunction(versions[key]);
  InlineFunctionInfo unused;
  InlineFunction(call, unused, /*MergeAttributes=*/false, nullptr,
                 /*InsertLifetime=*/false);
}

/// Whether `call` may move what a `transfer` has made of reals. A component of
/// fixed size lies among others of all types, and could not be told from them.
static bool mayMoveHiddenFloats(const CallBase &call) {
  StringRef name = call.getCalledOperand()->getName();
  auto *form =
      call.arg_empty()
          ? nullptr
          : dyn_cast<ConstantInt>(call.getArgOperand(call.arg_size() - 1));
  return name.starts_with("_FortranATransfer") ||
         (form && isDiscrete(form->getSExtValue()) &&
          !name.starts_with("_FortranA.stepData"));
}

void inlineSpecialized(ArrayRef<CallBase *> calls) {
  bool hasPuns =
      !calls.empty() && calls.front()->getModule()->getNamedMetadata(punsMark);
  Specializer specializer;
  for (Value *handle : SmallVector<WeakVH>(calls))
    if (auto *call = cast_or_null<CallBase>(handle); call && isInlined(*call))
      specializer.inlineCall(*call, hasPuns && mayMoveHiddenFloats(*call));
}

} // namespace enzyme_mlir::fortran
