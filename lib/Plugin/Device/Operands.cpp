// The kernel is not optimized yet, so its variables are still in memory.

#include "Operands.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace enzyme_mlir {

/// The one value that is ever stored in the variable that `load` reads.
static const Value *onlyValueOf(const LoadInst &load) {
  const auto *variable = dyn_cast<AllocaInst>(load.getPointerOperand());
  if (!variable || !isAllocaPromotable(variable))
    return nullptr;
  const Value *value = nullptr;
  for (const User *user : variable->users())
    if (isa<StoreInst>(user) && std::exchange(value, user->getOperand(0)))
      return nullptr;
  return value && value->getType() == load.getType() ? value : nullptr;
}

/// Whether `value` is computed from the kernel's parameters and constants. Adds
/// those parameters to `parameters`.
static bool isUniform(const Value *value,
                      SmallVectorImpl<const Argument *> &parameters) {
  SetVector<const Value *> reached;
  reached.insert(value);
  for (unsigned i = 0; i < reached.size(); ++i) {
    const Value *next = reached[i];
    if (const auto *parameter = dyn_cast_or_null<Argument>(next)) {
      // Each thread has its own copy.
      if (parameter->hasByValAttr())
        return false;
      parameters.push_back(parameter);
    } else if (const auto *load = dyn_cast_or_null<LoadInst>(next)) {
      reached.insert(onlyValueOf(*load));
    } else if (const auto *global = dyn_cast_or_null<GlobalValue>(next)) {
      if (global->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
        return false;
    } else if (isa_and_nonnull<Constant, BinaryOperator, UnaryOperator,
                               CastInst, CmpInst, GetElementPtrInst>(next)) {
      reached.insert_range(cast<User>(next)->operand_values());
    } else {
      return false;
    }
  }
  return true;
}

static bool publishesPointer(const Instruction &instruction) {
  const auto *store = dyn_cast<StoreInst>(&instruction);
  return store && store->getValueOperand()->getType()->isPointerTy() &&
         !isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand()));
}

/// Whether the kernel of `request` may open another way to its memory: by an
/// atomic, a stored pointer, or unknown code such as another request.
static bool mayInterfere(const CallBase &request) {
  SetVector<const Function *> reached;
  reached.insert(request.getFunction());
  for (unsigned i = 0; i < reached.size(); ++i) {
    if (!reached[i] ||
        (reached[i]->isDeclaration() && !reached[i]->isIntrinsic()))
      return true;
    for (const Instruction &instruction : instructions(*reached[i])) {
      if (instruction.isAtomic() || publishesPointer(instruction))
        return true;
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && call != &request)
        reached.insert(call->getCalledFunction());
    }
  }
  return false;
}

static bool mayRepeat(const CallBase &request) {
  const BasicBlock *block = request.getParent();
  return any_of(successors(block), [&](const BasicBlock *next) {
    return isPotentiallyReachable(next, block);
  });
}

SmallVector<OperandFacts> describeOperands(const Function &stub) {
  const auto *call =
      stub.hasOneUse() ? dyn_cast<CallBase>(stub.user_back()) : nullptr;
  if (!call ||
      call->getFunction()->getCallingConv() != CallingConv::PTX_Kernel ||
      mayRepeat(*call) || mayInterfere(*call))
    return {};
  SmallVector<OperandFacts> facts(call->arg_size());
  SmallVector<SmallVector<const Argument *, 2>> sources(call->arg_size());
  // A pointer that differs between threads may come from any parameter.
  bool areAllTraced = true;
  for (auto [operand, fact, from] : zip(call->args(), facts, sources)) {
    fact.isUniform = isUniform(operand, from);
    Type *type = operand->getType();
    areAllTraced &=
        fact.isUniform || type->isIntegerTy() || type->isFloatingPointTy();
    erase_if(from, [](const Argument *parameter) {
      return !parameter->getType()->isPointerTy();
    });
  }
  for (auto [fact, from] : zip(facts, sources)) {
    const Argument *source = from.size() == 1 ? from.front() : nullptr;
    auto uses = [&](auto &other) { return is_contained(other, source); };
    fact.isDistinct = areAllTraced && fact.isUniform && source &&
                      source->hasNoAliasAttr() && count_if(sources, uses) == 1;
  }
  return facts;
}

} // namespace enzyme_mlir
