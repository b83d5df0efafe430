// Follows a pointer through variables, calls and the pointers behind it.

#include "ParameterAccess.h"

#include "../Types/Layout.h"
#include "llvm/ADT/SetVector.h"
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
    // A copy of a struct may take pointers out of sight.
    return isa<Constant>(write->getLength()) ? ModRefInfo::ModRef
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

namespace {
struct Access {
  ModRefInfo kind = ModRefInfo::NoModRef;
  /// It follows pointers that it finds in memory.
  bool isIndirect = false;
};
} // namespace

static Access accessThrough(Value *parameter) {
  SetVector<Value *> pointers;
  pointers.insert(parameter);
  Access access;
  // The list grows as pointers are derived.
  for (size_t next = 0; next < pointers.size(); ++next) {
    for (Use &use : pointers[next]->uses()) {
      access.kind |= follow(use, pointers);
      access.isIndirect |= isa<LoadInst>(use.getUser()) &&
                           holdsPointer(use.getUser()->getType());
    }
  }
  return access;
}

void markParameterAccess(ArrayRef<Value *> parameters) {
  SmallVector<std::pair<Argument *, Access>> accesses;
  bool hasOutput = false;
  for (Value *value : parameters) {
    auto *parameter = cast<Argument>(value);
    if (!value->getType()->isPointerTy() ||
        parameter->hasAttribute(Attribute::ReadNone))
      continue;
    accesses.emplace_back(parameter, accessThrough(value));
    hasOutput |= isModSet(accesses.back().second.kind);
  }
  for (auto [parameter, access] : accesses)
    if (!isModAndRefSet(access.kind) && !(access.isIndirect && hasOutput))
      parameter->addAttr(isModSet(access.kind) ? Attribute::WriteOnly
                                               : Attribute::ReadOnly);
}

} // namespace enzyme_mlir
