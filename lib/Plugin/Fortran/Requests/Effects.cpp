#include "Effects.h"

#include "../../Models/Fortran/Form.h"
#include "../../Types/Layout.h"
#include "Dummies.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using mlir::autodiff::DummyUse;

namespace enzyme_mlir::fortran {

/// The parameter that gets `use`, if its procedure has a body.
static const Argument *takerOf(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() &&
                 use.getOperandNo() < callee->arg_size()
             ? callee->getArg(use.getOperandNo())
             : nullptr;
}

/// The runtime puts a result in its first argument, unless it returns one.
static DummyUse useByCall(const CallBase &call, unsigned index) {
  StringRef name = call.getCalledOperand()->getName();
  if (!name.consume_front("_FortranA") || name.contains("Input") ||
      name.starts_with("MoveAlloc") || name.starts_with("Pointer") ||
      name.starts_with("Copy"))
    return DummyUse::Unknown;
  if (index > 0)
    return DummyUse::Read;
  if (name.starts_with("Assign"))
    return DummyUse::Written;
  return holdsFloat(call.getType()) || call.getType()->isIntegerTy(1) ||
                 call.getType()->isIntegerTy(64)
             ? DummyUse::Read
             : DummyUse::Unknown;
}

/// Adds to `names` what leads to the same data as `use`, such as a descriptor
/// in a variable.
static DummyUse follow(const Use &use, SetVector<const Value *> &names) {
  const auto *user = cast<Instruction>(use.getUser());
  const Value *written = nullptr;
  if (const auto *fill = dyn_cast<MemIntrinsic>(user))
    written = fill->getRawDest();
  else if (const auto *store = dyn_cast<StoreInst>(user))
    written = store->getPointerOperand();
  if (written) {
    const Value *variable = getUnderlyingObject(written);
    if (!isa<AllocaInst>(variable))
      return written == use.get()      ? DummyUse::Written
             : isa<MemIntrinsic>(user) ? DummyUse::Read
                                       : DummyUse::Unknown;
    // Flang counts the bytes of descriptors, and of nothing else, in 32 bits.
    if (isa<StoreInst>(user) || user->getOperand(2)->getType()->isIntegerTy(32))
      names.insert(variable);
  } else if (const Argument *taker = takerOf(use)) {
    names.insert(taker);
  } else if (const auto *call = dyn_cast<CallBase>(user)) {
    if (!isa<IntrinsicInst>(call))
      return useByCall(*call, use.getOperandNo());
  } else if (isa<PtrToIntInst>(user)) {
    if (!all_of(user->users(), IsaPred<ICmpInst>))
      return DummyUse::Unknown;
  } else if (holdsPointer(user->getType())) {
    names.insert(user);
  } else if (isa<ReturnInst>(user) || user->mayWriteToMemory()) {
    return DummyUse::Unknown;
  }
  return DummyUse::Read;
}

static DummyUse useOf(const Argument &parameter) {
  if (parameter.getParent()->isDeclaration())
    return DummyUse::Unknown;
  DummyUse all = DummyUse::Read;
  SetVector<const Value *> names;
  names.insert(&parameter);
  for (unsigned i = 0; i < names.size(); ++i)
    for (const Use &use : names[i]->uses())
      if (DummyUse found = follow(use, names);
          found != DummyUse::Read && all != DummyUse::Written)
        all = found;
  return all;
}

static bool isFlat(const Dummy &dummy) {
  return dummy.passing != Dummy::Descriptor &&
         (dummy.length || (dummy.type && dummy.type != TypeDerived));
}

static char shapeOf(const Dummy &own, const Dummy &other) {
  int rank = std::max(own.rank, other.rank);
  if (rank > 0 && (own.isPlain || other.isPlain) && !own.isRedefined &&
      !own.hasAddendum && !other.hasAddendum)
    return hexdigit(rank);
  return isFlat(own) || isFlat(other) ? '.' : '-';
}

std::string marksOf(const Argument &parameter, const Argument &twin) {
  if (!parameter.getType()->isPointerTy() || !twin.getType()->isPointerTy())
    return {static_cast<char>(DummyUse::Read), '-'};
  return {static_cast<char>(useOf(parameter)),
          shapeOf(describeDummy(parameter), describeDummy(twin))};
}

std::string completeMarks(StringRef marks, const Function &procedure) {
  std::string all = marks.str();
  for (const Argument &parameter : procedure.args()) {
    size_t place = size_t{2} * parameter.getArgNo() + 1;
    if (place < all.size() && all[place] == '-' &&
        parameter.getType()->isPointerTy())
      all[place] = shapeOf(describeDummy(parameter), Dummy());
  }
  return all;
}

static bool isOutput(const Argument &parameter, unsigned depth) {
  SmallPtrSet<const User *, 8> assignments, reads;
  for (const Use &use : parameter.uses()) {
    const Argument *taker = depth > 0 ? takerOf(use) : nullptr;
    bool assigns =
        taker ? isOutput(*taker, depth - 1)
              : isa<StoreInst>(use.getUser()) &&
                    use.getOperandNo() == StoreInst::getPointerOperandIndex();
    (assigns ? assignments : reads).insert(use.getUser());
  }
  if (assignments.empty())
    return false;
  SetVector<const BasicBlock *> unassigned;
  unassigned.insert(&parameter.getParent()->getEntryBlock());
  for (unsigned i = 0; i < unassigned.size(); ++i) {
    const BasicBlock &block = *unassigned[i];
    auto first = find_if(block, [&](const Instruction &instruction) {
      return reads.contains(&instruction) || assignments.contains(&instruction);
    });
    if (first == block.end())
      unassigned.insert_range(successors(&block));
    else if (reads.contains(&*first))
      return false;
  }
  return true;
}

bool isOutput(const Argument &parameter) {
  constexpr unsigned maxCalls = 4;
  return isOutput(parameter, maxCalls);
}

} // namespace enzyme_mlir::fortran
