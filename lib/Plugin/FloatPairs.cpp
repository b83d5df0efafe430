// Clang moves such a `double` straight between a register and a variable whose
// type gives it away.

#include "FloatPairs.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir {

static bool consistsOf(Type *type, Type::TypeID scalar) {
  if (type->subtypes().empty())
    return type->getTypeID() == scalar;
  return all_of(type->subtypes(),
                [&](Type *member) { return consistsOf(member, scalar); });
}

/// Whether `value` is a load or store of doubles in a variable of floats.
static bool accessesPairs(Value *value) {
  if (!isa_and_present<LoadInst, StoreInst>(value))
    return false;
  auto *variable = dyn_cast<AllocaInst>(
      getUnderlyingObject(getLoadStorePointerOperand(value)));
  return variable && consistsOf(getLoadStoreType(value), Type::DoubleTyID) &&
         consistsOf(variable->getAllocatedType(), Type::FloatTyID);
}

static Type *pairType(IRBuilder<> &builder) {
  return FixedVectorType::get(builder.getFloatTy(), 2);
}

/// Makes `value`, if it loads one double or a struct of them, load floats.
static void loadAsPairs(Value *value) {
  auto *load = dyn_cast<LoadInst>(value);
  if (!load || !load->isSimple() || load->getType()->isVectorTy())
    return;
  IRBuilder<> builder(load);
  auto loadAt = [&](uint64_t offset) {
    Value *address = builder.CreateInBoundsPtrAdd(load->getPointerOperand(),
                                                  builder.getInt64(offset));
    return builder.CreateBitCast(
        builder.CreateAlignedLoad(pairType(builder), address,
                                  commonAlignment(load->getAlign(), offset)),
        builder.getDoubleTy());
  };
  Type *type = load->getType();
  Value *whole = type->isDoubleTy() ? loadAt(0) : PoisonValue::get(type);
  for (unsigned i : seq(type->getNumContainedTypes()))
    whole = builder.CreateInsertValue(whole, loadAt(i * sizeof(double)), i);
  load->replaceAllUsesWith(whole);
  load->eraseFromParent();
}

/// Makes the stores of the doubles in `value` store floats.
static void storeAsPairs(Value *value) {
  for (User *user : to_vector(value->users())) {
    if (isa<ExtractValueInst>(user))
      storeAsPairs(user);
    if (auto *store = dyn_cast<StoreInst>(user);
        store && value->getType()->isDoubleTy()) {
      IRBuilder<> builder(store);
      store->setOperand(0, builder.CreateBitCast(value, pairType(builder)));
    }
  }
}

/// One double, or the two that a struct is returned in.
static bool isInRegisters(Type *type) {
  return type->isDoubleTy() ||
         (type->isStructTy() && all_of(type->subtypes(), [](Type *member) {
            return member->isDoubleTy();
          }));
}

/// Makes both sides of `calls` access floats. Returns whether there were any.
static bool retype(Function &function, ArrayRef<CallBase *> calls) {
  bool hasPairs = false;
  for (Argument &parameter : function.args()) {
    if (!parameter.getType()->isDoubleTy() || !parameter.hasOneUse() ||
        !accessesPairs(parameter.user_back()))
      continue;
    hasPairs = true;
    storeAsPairs(&parameter);
    for (CallBase *call : calls)
      loadAsPairs(call->getArgOperand(parameter.getArgNo()));
  }
  for (BasicBlock &block : function) {
    auto *exit = dyn_cast<ReturnInst>(block.getTerminator());
    if (!exit || !isInRegisters(function.getReturnType()) ||
        !accessesPairs(exit->getReturnValue()))
      continue;
    hasPairs = true;
    loadAsPairs(exit->getReturnValue());
    for (CallBase *call : calls)
      storeAsPairs(call);
  }
  return hasPairs;
}

static SmallVector<CallBase *> callsOf(Function &function) {
  SmallVector<CallBase *> calls;
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallBase>(user);
        call && call->getCalledFunction() == &function &&
        call->getFunction() != &function)
      calls.push_back(call);
  return calls;
}

/// The casts to `double` and back must go before an optimizer moves them apart.
static void cancelCasts(Function &function) {
  SimplifyQuery query(function.getDataLayout());
  for (Instruction &instruction : instructions(function))
    if (isa<BitCastInst, ExtractValueInst>(instruction))
      if (Value *simpler = simplifyInstruction(&instruction, query))
        instruction.replaceAllUsesWith(simpler);
}

void exposeFloatPairs(Module &module) {
  SmallVector<Function *> retyped;
  for (Function &function : module)
    if (retype(function, callsOf(function)))
      retyped.push_back(&function);
  SmallPtrSet<Function *, 8> callers;
  for (Function *function : retyped) {
    for (CallBase *call : callsOf(*function)) {
      callers.insert(call->getFunction());
      InlineFunctionInfo info;
      InlineFunction(*call, info, /*MergeAttributes=*/true);
    }
  }
  for (Function *caller : callers)
    cancelCasts(*caller);
}

} // namespace enzyme_mlir
