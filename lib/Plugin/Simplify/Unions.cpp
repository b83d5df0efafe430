#include "Unions.h"

#include "../Types/TypeFacts.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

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

namespace {
/// The byte `index` of `value`; or zero, if that is null.
struct Byte {
  Value *value = nullptr;
  uint64_t index = 0;
};
} // namespace

/// Where the byte `index` of the integer `value` has been moved from.
static Byte traceByte(Value *value, uint64_t index, unsigned depth) {
  using namespace PatternMatch;
  unsigned width = value->getType()->getIntegerBitWidth();
  Value *x = nullptr, *y = nullptr;
  uint64_t bits = 0;
  if (width % 8 != 0 || width > 64 || depth == 0)
    return {value, index};
  if (index >= width / 8)
    return {};
  if (match(value, m_CombineOr(m_ZExt(m_Value(x)), m_Trunc(m_Value(x)))))
    return traceByte(x, index, depth - 1);
  if (match(value, m_LShr(m_Value(x), m_ConstantInt(bits))) && bits % 8 == 0)
    return traceByte(x, index + bits / 8, depth - 1);
  if (match(value, m_Shl(m_Value(x), m_ConstantInt(bits))) && bits % 8 == 0)
    return index < bits / 8 ? Byte()
                            : traceByte(x, index - bits / 8, depth - 1);
  if (match(value, m_And(m_Value(x), m_ConstantInt(bits)))) {
    auto mask = static_cast<uint8_t>(bits >> 8 * index);
    if (mask == 0 || mask == 0xff)
      return mask == 0 ? Byte() : traceByte(x, index, depth - 1);
  }
  if (match(value, m_Or(m_Value(x), m_Value(y)))) {
    // Joins cost more, which keeps a tree of them cheap.
    Byte left = traceByte(x, index, depth - std::min(depth, 2U));
    Byte right = traceByte(y, index, depth - std::min(depth, 2U));
    if (!left.value || !right.value)
      return left.value ? left : right;
  }
  return {value, index};
}

/// LLVM splits a union at its narrow members, and joins the pieces for a wide
/// one. No derivative passes through pieces, so this uses the word as it was.
static void rejoinWords(Function &function) {
  constexpr unsigned maxSteps = 12;
  for (Instruction &join : instructions(function)) {
    if (join.getOpcode() != Instruction::Or || !join.getType()->isIntegerTy(64))
      continue;
    Value *word = traceByte(&join, 0, maxSteps).value;
    auto isInPlace = [&](uint64_t index) {
      Byte byte = traceByte(&join, index, maxSteps);
      return byte.value == word && byte.index == index;
    };
    if (word && word != &join && word->getType() == join.getType() &&
        all_of(seq<uint64_t>(8), isInPlace))
      join.replaceAllUsesWith(word);
  }
}

void moveUnionsAsIntegers(Function &function) {
  rejoinWords(function);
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
