// Follows a pointer through variables, calls and the pointers behind it.

#include "ParameterAccess.h"

#include "../Types/Layout.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace enzyme_mlir {

/// A variable that is only loaded and stored as a whole.
static bool isPlainVariable(Value *address) {
  return isa<AllocaInst>(address) && all_of(address->uses(), [](Use &use) {
           auto *user = cast<Instruction>(use.getUser());
           return isa<LoadInst>(user) || user->isLifetimeStartOrEnd() ||
                  (isa<StoreInst>(user) && use.getOperandNo() == 1);
         });
}

static bool mayHoldPointer(Value *address) {
  auto *variable = dyn_cast<AllocaInst>(getUnderlyingObject(address));
  return variable && holdsPointer(variable->getAllocatedType());
}

template <typename Kind>
static void addUsers(Value *value, SetVector<Value *> &pointers) {
  for (User *user : value->users())
    if (isa<Kind>(user))
      pointers.insert(user);
}

static ModRefInfo followCall(CallBase &call, Use &use,
                             SetVector<Value *> &pointers) {
  if (auto *write = dyn_cast<MemIntrinsic>(&call)) {
    if (use.getOperandNo() == 0)
      return ModRefInfo::Mod;
    return mayHoldPointer(write->getDest()) ? ModRefInfo::ModRef
                                            : ModRefInfo::Ref;
  }
  Function *callee = call.getCalledFunction();
  if (!callee || callee->isDeclaration() || callee->isInterposable() ||
      use.getOperandNo() >= callee->arg_size())
    return ModRefInfo::ModRef;
  pointers.insert(callee->getArg(use.getOperandNo()));
  bool isCopied = call.isByValArgument(use.getOperandNo());
  return isCopied ? ModRefInfo::Ref : ModRefInfo::NoModRef;
}

/// Adds what `use` derives from its pointer to `pointers`.
static ModRefInfo follow(Use &use, SetVector<Value *> &pointers) {
  User *user = use.getUser();
  if (auto *call = dyn_cast<CallBase>(user))
    return followCall(*call, use, pointers);
  if (auto *store = dyn_cast<StoreInst>(user)) {
    if (use.getOperandNo() == 1)
      return ModRefInfo::Mod;
    if (!isPlainVariable(store->getPointerOperand()))
      return ModRefInfo::ModRef;
    addUsers<LoadInst>(store->getPointerOperand(), pointers);
    return ModRefInfo::NoModRef;
  }
  if (isa<ReturnInst>(user)) {
    addUsers<CallBase>(cast<Instruction>(user)->getFunction(), pointers);
    return ModRefInfo::NoModRef;
  }
  if (!isa<LoadInst, GetElementPtrInst, PHINode, SelectInst, ICmpInst>(user))
    return ModRefInfo::ModRef;
  if (holdsPointer(user->getType()))
    pointers.insert(user);
  return isa<LoadInst>(user) ? ModRefInfo::Ref : ModRefInfo::NoModRef;
}

static ModRefInfo accessThrough(Argument &parameter) {
  SetVector<Value *> pointers;
  pointers.insert(&parameter);
  ModRefInfo access = ModRefInfo::NoModRef;
  // The list grows as pointers are derived.
  for (size_t next = 0; next < pointers.size() && !isModAndRefSet(access);
       ++next)
    for (Use &use : pointers[next]->uses())
      access |= follow(use, pointers);
  return access;
}

void markParameterAccess(Function &adapter) {
  for (Argument &parameter : adapter.args()) {
    if (!parameter.getType()->isPointerTy() ||
        parameter.hasAttribute(Attribute::ReadNone))
      continue;
    ModRefInfo access = accessThrough(parameter);
    if (!isModAndRefSet(access))
      parameter.addAttr(isModSet(access) ? Attribute::WriteOnly
                                         : Attribute::ReadOnly);
  }
}

} // namespace enzyme_mlir
