// The kernel is not optimized yet, so its variables are still in memory.

#include "Operands.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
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

namespace {
/// What a value is computed from.
struct Sources {
  /// The kernel's parameters that are pointers.
  SmallVector<const Argument *, 2> pointers;
  /// There is nothing but parameters, constants and device globals.
  bool areUniform = true;
  /// No pointer among them is of unknown origin.
  bool areKnown = true;
};
} // namespace

static Sources sourcesOf(const Value *value) {
  Sources sources;
  SetVector<const Value *> reached;
  reached.insert(value);
  for (unsigned i = 0; i < reached.size(); ++i) {
    const Value *next = reached[i];
    const auto *parameter = dyn_cast<Argument>(next);
    const auto *load = dyn_cast<LoadInst>(next);
    // Each thread has its own copy of a `byval`.
    if (parameter && !parameter->hasByValAttr()) {
      if (parameter->getType()->isPointerTy())
        sources.pointers.push_back(parameter);
    } else if (const Value *stored = load ? onlyValueOf(*load) : nullptr) {
      reached.insert(stored);
    } else if (const auto *global = dyn_cast<GlobalValue>(next)) {
      sources.areUniform &=
          global->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED;
    } else if (isa<Constant, BinaryOperator, UnaryOperator, CastInst, CmpInst,
                   GetElementPtrInst>(next) &&
               !isa<IntToPtrInst>(next)) {
      reached.insert_range(cast<User>(next)->operand_values());
    } else {
      sources.areUniform = false;
      sources.areKnown &= next->getType()->isIntegerTy() ||
                          next->getType()->isFloatingPointTy();
    }
  }
  return sources;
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
  auto operands = map_to_vector(call->args(), sourcesOf);
  bool areKnown = all_of(operands, [](const Sources &s) { return s.areKnown; });
  SmallVector<OperandFacts> facts;
  for (const Sources &operand : operands) {
    const Argument *source =
        operand.pointers.size() == 1 ? operand.pointers.front() : nullptr;
    auto uses = [&](const Sources &other) {
      return is_contained(other.pointers, source);
    };
    facts.push_back({operand.areUniform, areKnown && operand.areUniform &&
                                             source &&
                                             source->hasNoAliasAttr() &&
                                             count_if(operands, uses) == 1});
  }
  return facts;
}

bool isRunByAll(const Function &stub) {
  const BasicBlock *own = cast<CallBase>(stub.user_back())->getParent();
  SetVector<const BasicBlock *> reached;
  reached.insert(&own->getParent()->getEntryBlock());
  for (unsigned i = 0; i < reached.size(); ++i) {
    if (reached[i] == own)
      continue;
    if (succ_empty(reached[i]))
      return false;
    reached.insert_range(successors(reached[i]));
  }
  return true;
}

} // namespace enzyme_mlir
