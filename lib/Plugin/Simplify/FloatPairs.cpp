// Such a `double` gives itself away by the variable that Clang puts it in, or
// by a cast.

#include "FloatPairs.h"

#include "llvm/ADT/SetVector.h"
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
  SetVector<Function *> callers;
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

static bool isDoubles(const Value *value) {
  return value->getType()->getScalarType()->isDoubleTy();
}

static bool castsPairs(const Instruction &instruction) {
  const auto *cast = dyn_cast<BitCastInst>(&instruction);
  if (!cast)
    return false;
  const Value *source = cast->getOperand(0);
  return (isDoubles(cast) && source->getType()->getScalarType()->isFloatTy()) ||
         (isDoubles(source) && cast->getType()->getScalarType()->isFloatTy());
}

/// The instructions that share doubles with `start`, or none if one of them
/// does more than move those.
static SetVector<Instruction *> findMoves(Instruction &start) {
  SetVector<Instruction *> moves;
  moves.insert(&start);
  for (unsigned i = 0; i < moves.size(); ++i) {
    Instruction *move = moves[i];
    if (!isa<BitCastInst, ExtractElementInst, FreezeInst, InsertElementInst,
             LoadInst, PHINode, SelectInst, ShuffleVectorInst, StoreInst>(move))
      return {};
    for (Value *operand :
         make_filter_range(move->operand_values(), isDoubles)) {
      if (isa<Argument>(operand))
        return {};
      if (auto *source = dyn_cast<Instruction>(operand))
        moves.insert(source);
    }
    if (isDoubles(move))
      for (User *user : move->users())
        moves.insert(cast<Instruction>(user));
  }
  return moves;
}

static void makeIntegral(Instruction &move) {
  auto integral = [&](Value *value) {
    return value->getType()->getWithNewType(
        Type::getInt64Ty(move.getContext()));
  };
  for (Use &operand : move.operands())
    if (auto *constant = dyn_cast<Constant>(operand);
        constant && isDoubles(constant))
      operand.set(ConstantExpr::getBitCast(constant, integral(constant)));
  if (isa<FPMathOperator>(move))
    move.copyFastMathFlags(FastMathFlags());
  move.setMetadata(LLVMContext::MD_tbaa, nullptr);
  if (isDoubles(&move))
    move.mutateType(integral(&move));
}

void moveFloatPairsAsIntegers(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (castsPairs(instruction))
      for (Instruction *move : findMoves(instruction))
        makeIntegral(*move);
}

} // namespace enzyme_mlir
