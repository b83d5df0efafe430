#include "Loans.h"

#include "Forms.h"
#include "TypeInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

namespace {
class Loan {
public:
  Loan(const CallInst &lend, Forms &forms)
      : lend(lend), forms(forms),
        parts(forms.withParts(
            forms.familyOf(forms.formOf(lend.getArgOperand(LoanCopy))))) {}

  /// Whether the procedure may deallocate or move some of the record.
  bool isNeeded();
  /// Whether no pointer could tell the copy from the original.
  bool isSafe();

private:
  SmallVector<const Function *> calleesOf(const CallBase &call);
  bool holdsAllocatables(Form form) const;
  bool mayReplace(const Use &use);
  void follow(const Use &use, SetVector<const Value *> &reached);
  bool mayPointInside(const Value *descriptor);

  const CallInst &lend;
  Forms &forms;
  SetVector<const GlobalVariable *> parts;
};
} // namespace

SmallVector<const Function *> Loan::calleesOf(const CallBase &call) {
  if (const auto *callee = dyn_cast<Function>(call.getCalledOperand()))
    return {callee};
  if (auto bound = forms.bindingsOf(call))
    return *bound;
  SmallVector<const Function *> all;
  for (const Function &function : *call.getModule())
    if (function.arg_size() == call.arg_size() && function.hasAddressTaken())
      all.push_back(&function);
  return all;
}

static bool isDerived(Form form) {
  return static_cast<int8_t>(form >> FormTypeShift) == TypeDerived;
}

bool Loan::holdsAllocatables(Form form) const {
  return isDerived(form) &&
         any_of(forms.familyOf(form), [](const GlobalVariable *type) {
           return DerivedType(*type).needsDestruction();
         });
}

bool Loan::mayReplace(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  StringRef name = call ? call->getCalledOperand()->getName() : "";
  // Few assignments do, but the analyses could not tell which.
  if (name.starts_with("_FortranAAssign"))
    return use.getOperandNo() == 0 && holdsAllocatables(forms.formOf(use));
  return name == "free" || name == "_FortranAMoveAlloc" ||
         name.starts_with("_FortranADestroy") ||
         name.starts_with("_FortranAAllocatableDeallocate");
}

/// Adds what leads to the memory that `use` leads to.
void Loan::follow(const Use &use, SetVector<const Value *> &reached) {
  const User *user = use.getUser();
  if (const auto *insertion = dyn_cast<InsertValueInst>(user)) {
    if (use.getOperandNo() == 0 || insertion->getIndices()[0] == BaseField)
      reached.insert(user);
  } else if (isa<GetElementPtrInst, PHINode, SelectInst, LoadInst>(user)) {
    if (user->getType()->isPointerTy() || asDescriptor(user->getType()))
      reached.insert(user);
  } else if (const auto *store = dyn_cast<StoreInst>(user)) {
    if (const Value *holder = getUnderlyingObject(store->getPointerOperand());
        use.getOperandNo() == 0 && isa<AllocaInst>(holder))
      reached.insert(holder);
  } else if (const Value *other = copyOfDescriptor(user, use)) {
    if (use.getOperandNo() == 1 && isa<AllocaInst>(other))
      reached.insert(other);
  } else if (const auto *call = dyn_cast<CallBase>(user);
             call && call->isArgOperand(&use)) {
    for (const Function *callee : calleesOf(*call))
      if (use.getOperandNo() < callee->arg_size())
        reached.insert(callee->getArg(use.getOperandNo()));
  }
}

bool Loan::isNeeded() {
  SetVector<const Value *> reached(from_range, lend.users());
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (const Use &use : reached[i]->uses()) {
      if (mayReplace(use))
        return true;
      follow(use, reached);
    }
  }
  return false;
}

/// Whether `declared` is a pointer that is a component, or has static memory.
static bool isLastingPointer(const Declared &declared, const Module &module) {
  if (const GlobalVariable *owner =
          declared.owner ? descriptionOf(*declared.owner, module) : nullptr)
    return any_of(DerivedType(*owner).components(), [&](const Component &part) {
      return part.offset == declared.offset && part.genre == Component::Pointer;
    });
  const auto *attribute =
      declared.initial
          ? dyn_cast_or_null<ConstantInt>(
                declared.initial->getAggregateElement(AttributeField))
          : nullptr;
  return attribute && attribute->equalsInt(IsPointer);
}

bool Loan::mayPointInside(const Value *descriptor) {
  if (!isa<GlobalVariable, GEPOperator>(descriptor) ||
      !isLastingPointer(declaredAt(descriptor), *lend.getModule()))
    return false;
  Form form = forms.formOf(descriptor);
  return !isDerived(form) ||
         any_of(forms.familyOf(form), [&](const GlobalVariable *type) {
           return parts.contains(type);
         });
}

bool Loan::isSafe() {
  if (any_of(parts, [](const GlobalVariable *type) {
        return DerivedType(*type).name() == "__builtin_c_ptr";
      }))
    return false;
  SetVector<const Function *> reached;
  reached.insert(lend.getFunction());
  // The runtime calls defined assignments and final procedures.
  for (const GlobalVariable *type : parts)
    for (unsigned which : seq(SpecialBinding::ScalarFinal + unsigned{MaxRank}))
      if (const Function *special = DerivedType(*type).special(which).procedure)
        reached.insert(special);
  for (unsigned i = 0; i < reached.size(); ++i) {
    for (const Instruction &instruction : instructions(*reached[i])) {
      // Flang copies a descriptor before it reads or writes it.
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (!call)
        continue;
      if (any_of(call->args(), [&](Value *v) { return mayPointInside(v); }))
        return false;
      if (!isa<IntrinsicInst>(call))
        reached.insert_range(calleesOf(*call));
    }
  }
  return true;
}

void planLoan(const CallInst &original, CallInst &copy, Forms &forms) {
  if (!is_contained<StringRef>({lendName, reclaimName},
                               original.getCalledOperand()->getName()))
    return;
  for (const User *user : original.getArgOperand(LoanCopy)->users()) {
    const auto *lend = dyn_cast<CallInst>(user);
    if (!lend || lend->getCalledOperand()->getName() != lendName)
      continue;
    Loan loan(*lend, forms);
    copy.setArgOperand(LoanIsMade,
                       ConstantInt::getBool(copy.getContext(),
                                            loan.isNeeded() && loan.isSafe()));
  }
}

} // namespace enzyme_mlir::fortran
