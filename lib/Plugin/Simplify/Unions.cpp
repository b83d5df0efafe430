#include "Unions.h"

#include "../Types/TypeFacts.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace enzyme_mlir {

static bool isCastFromInteger(const Value *value) {
  const auto *cast = dyn_cast<BitCastInst>(value);
  return cast && cast->getSrcTy()->isIntegerTy();
}

/// Whether the double `value` may be chosen from one that shows no type.
static bool mayBeUnion(Value *value) {
  SmallSetVector<Value *, 8> options;
  options.insert(value);
  for (unsigned i = 0; i < options.size(); ++i) {
    auto *option = dyn_cast<Instruction>(options[i]);
    if (option && (isCastFromInteger(option) || movesUnknownBytes(*option)))
      return true;
    if (isa_and_present<PHINode, SelectInst>(option))
      options.insert_range(
          drop_begin(option->operand_values(), isa<SelectInst>(option)));
  }
  return false;
}

/// LLVM reads a union once, and casts what it got for the other member.
static bool mayBecomePointer(const Instruction &cast) {
  return any_of(cast.users(), IsaPred<IntToPtrInst, PHINode, SelectInst>);
}

namespace {
/// Repeats the loads and choices that lead to a double, on integers.
class Integers {
public:
  /// `user` is the first place where the result is needed.
  Value *of(Value *value, Instruction *user);

private:
  Value *reload(LoadInst &load);
  Value *repeat(PHINode &phi);

  DenseMap<Value *, Value *> known;
};
} // namespace

Value *Integers::reload(LoadInst &load) {
  IRBuilder<> builder(&load);
  LoadInst *bits = builder.CreateAlignedLoad(
      builder.getInt64Ty(), load.getPointerOperand(), load.getAlign());
  load.replaceAllUsesWith(builder.CreateBitCast(bits, load.getType()));
  return bits;
}

Value *Integers::repeat(PHINode &phi) {
  IRBuilder<> builder(&phi);
  PHINode *bits = builder.CreatePHI(builder.getInt64Ty(), phi.getNumOperands());
  known[&phi] = bits;
  for (auto [index, block] : enumerate(phi.blocks())) {
    // A block that comes twice must give one value.
    int earlier = bits->getBasicBlockIndex(block);
    bits->addIncoming(
        earlier >= 0 ? bits->getIncomingValue(earlier)
                     : of(phi.getIncomingValue(index), block->getTerminator()),
        block);
  }
  return bits;
}

Value *Integers::of(Value *value, Instruction *user) {
  if (Value *bits = known.lookup(value))
    return bits;
  if (isCastFromInteger(value))
    return cast<BitCastInst>(value)->getOperand(0);
  if (auto *load = dyn_cast<LoadInst>(value); load && load->isSimple())
    return reload(*load);
  // No cast fits between an `invoke` and the `phi` that takes its result.
  if (auto *phi = dyn_cast<PHINode>(value);
      phi && none_of(phi->incoming_values(), IsaPred<InvokeInst>))
    return repeat(*phi);
  auto *select = dyn_cast<SelectInst>(value);
  if (!select)
    return IRBuilder<>(user).CreateBitCast(
        value, Type::getInt64Ty(value->getContext()));
  Value *first = of(select->getTrueValue(), select);
  Value *second = of(select->getFalseValue(), select);
  return known[select] = IRBuilder<>(select).CreateSelect(
             select->getCondition(), first, second);
}

void moveUnionsAsIntegers(Function &function) {
  SmallVector<Instruction *> ends;
  for (Instruction &instruction : instructions(function)) {
    if (auto *store = dyn_cast<StoreInst>(&instruction);
        store && movesUnknownBytes(*store) &&
        store->getValueOperand()->getType()->isPointerTy()) {
      IRBuilder<> builder(store);
      store->setOperand(0, builder.CreatePtrToInt(store->getValueOperand(),
                                                  builder.getInt64Ty()));
    }
    bool isEnd =
        isa<StoreInst>(instruction) ||
        (isa<BitCastInst>(instruction) && instruction.getType()->isIntegerTy());
    if (isEnd && instruction.getOperand(0)->getType()->isDoubleTy() &&
        (movesUnknownBytes(instruction) || mayBecomePointer(instruction) ||
         mayBeUnion(instruction.getOperand(0))))
      ends.push_back(&instruction);
  }
  Integers integers;
  for (Instruction *end : ends) {
    Value *bits = integers.of(end->getOperand(0), end);
    if (isa<StoreInst>(end))
      end->setOperand(0, bits);
    else
      end->replaceAllUsesWith(bits);
  }
}

} // namespace enzyme_mlir
