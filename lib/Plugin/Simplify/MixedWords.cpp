#include "MixedWords.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace enzyme_mlir {

static constexpr unsigned halfBits = 32;

/// A word, or the registers in which a function returns one with more.
static bool holdsWord(const Value *value) {
  Type *type = value->getType();
  return type->isIntegerTy(64) ||
         (type->isStructTy() && any_of(type->subtypes(), [](Type *member) {
            return member->isIntegerTy(64);
          }));
}

/// Groups the words that are computed from one another, also across calls. A
/// function stands for its result.
static void joinWords(Instruction &instruction,
                      EquivalenceClasses<const Value *> &groups) {
  auto join = [&](const Value *owner, const Value *word) {
    if (holdsWord(word) && !isa<Constant>(word))
      groups.unionSets(owner, word);
  };
  auto *call = dyn_cast<CallBase>(&instruction);
  Function *callee = call ? call->getCalledFunction() : nullptr;
  if (callee && !callee->isDeclaration()) {
    join(callee, call);
    for (auto [parameter, argument] : zip(callee->args(), call->args()))
      join(&parameter, argument);
  } else if (isa<ReturnInst>(instruction)) {
    for (Value *result : instruction.operand_values())
      join(instruction.getFunction(), result);
  } else if (holdsWord(&instruction) &&
             isa<BinaryOperator, ExtractValueInst, FreezeInst, InsertValueInst,
                 PHINode, SelectInst>(instruction)) {
    for (Value *operand : instruction.operand_values())
      join(&instruction, operand);
  }
}

/// The word whose half `cast` takes a float from or puts one in, or null.
static Value *wordWithFloat(Instruction &cast) {
  Value *word = nullptr, *number = nullptr;
  if (match(&cast, m_BitCast(m_Trunc(m_Value(word)))))
    number = &cast;
  else if (match(&cast, m_ZExt(m_BitCast(m_Value(number)))))
    word = &cast;
  return number && number->getType()->isFloatTy() && holdsWord(word) ? word
                                                                     : nullptr;
}

/// The word that `cast` uses whole, as a double or a pointer; or null.
static Value *undividedWord(Instruction &cast) {
  if (!isa<BitCastInst, IntToPtrInst, PtrToIntInst>(cast))
    return nullptr;
  return holdsWord(&cast) ? &cast : cast.getOperand(0);
}

namespace {
/// Repeats a computation on words for one half of its result.
class Halves {
public:
  explicit Halves(Instruction &user)
      : builder(user.getContext(), InstSimplifyFolder(user.getDataLayout())),
        layout(user.getDataLayout()) {
    builder.SetInsertPoint(&user);
  }

  /// What can replace `user`, a truncation or an operation on words.
  Value *rebuild(Instruction &user);

private:
  /// Only the bits in `needed` have to be right.
  Value *of(Value *word, bool isHigh, uint32_t needed, unsigned depth);
  Value *ofOperation(BinaryOperator &op, bool isHigh, uint32_t needed,
                     unsigned depth);
  Value *ofShift(Value *word, int64_t start, uint32_t needed, unsigned depth);
  bool hasZeroLowHalf(Value *word) const {
    return computeKnownBits(word, layout).countMinTrailingZeros() >= halfBits;
  }

  IRBuilder<InstSimplifyFolder> builder;
  const DataLayout &layout;
};
} // namespace

/// The 32 bits of `word` from `start` on, with zeros beyond its ends.
Value *Halves::ofShift(Value *word, int64_t start, uint32_t needed,
                       unsigned depth) {
  Value *result = builder.getInt32(0);
  for (bool isHigh : {false, true}) {
    int64_t right = start - (isHigh ? halfBits : 0);
    if (std::abs(right) >= halfBits)
      continue;
    uint32_t used = right < 0 ? needed >> -right : needed << right;
    Value *half = of(word, isHigh, used, depth);
    result =
        builder.CreateOr(result, right < 0 ? builder.CreateShl(half, -right)
                                           : builder.CreateLShr(half, right));
  }
  return result;
}

/// Null if that half depends on the other.
Value *Halves::ofOperation(BinaryOperator &op, bool isHigh, uint32_t needed,
                           unsigned depth) {
  Value *left = op.getOperand(0), *right = op.getOperand(1);
  Instruction::BinaryOps code = op.getOpcode();
  unsigned start = isHigh ? halfBits : 0;
  const APInt *constant = nullptr;
  match(right, m_APInt(constant));
  if (op.isLogicalShift() && constant && constant->ult(64)) {
    int64_t distance = constant->getSExtValue();
    return ofShift(left,
                   start + (code == Instruction::Shl ? -distance : distance),
                   needed, depth);
  }
  bool isSum = code == Instruction::Add || code == Instruction::Sub;
  bool isProduct = code == Instruction::Mul;
  if (isProduct && isHigh && hasZeroLowHalf(left))
    return builder.CreateMul(of(left, true, ~0U, depth),
                             of(right, false, ~0U, depth));
  bool hasNoCarry = !isHigh || (isSum && hasZeroLowHalf(right)) ||
                    (code == Instruction::Add && hasZeroLowHalf(left));
  if ((isSum || isProduct) && hasNoCarry)
    needed = ~0U;
  else if (!op.isBitwiseLogicOp())
    return nullptr;
  Value *second = of(right, isHigh, needed, depth);
  if (code == Instruction::And && constant)
    needed &= constant->extractBitsAsZExtValue(halfBits, start);
  return builder.CreateBinOp(code, of(left, isHigh, needed, depth), second);
}

Value *Halves::of(Value *word, bool isHigh, uint32_t needed, unsigned depth) {
  constexpr unsigned maxDepth = 6;
  unsigned start = isHigh ? halfBits : 0;
  KnownBits known = computeKnownBits(word, layout).extractBits(halfBits, start);
  if (APInt(halfBits, needed).isSubsetOf(known.Zero | known.One))
    return builder.getInt(known.One);
  if (auto *op = dyn_cast<BinaryOperator>(word); op && depth < maxDepth)
    if (Value *half = ofOperation(*op, isHigh, needed, depth + 1))
      return half;
  return builder.CreateTrunc(builder.CreateLShr(word, start),
                             builder.getInt32Ty());
}

Value *Halves::rebuild(Instruction &user) {
  Type *type = user.getType();
  if (isa<TruncInst>(user)) {
    auto needed = maskTrailingOnes<uint32_t>(type->getIntegerBitWidth());
    return builder.CreateTrunc(of(user.getOperand(0), false, needed, 0), type);
  }
  auto &op = cast<BinaryOperator>(user);
  Value *high = ofOperation(op, true, ~0U, 0);
  Value *low = high ? ofOperation(op, false, ~0U, 0) : nullptr;
  if (!low)
    return &user;
  return builder.CreateOr(
      builder.CreateShl(builder.CreateZExt(high, type), halfBits),
      builder.CreateZExt(low, type));
}

/// The word that `instruction` may be rebuilt from, or null.
static Value *wordToSeparate(Instruction &instruction) {
  if (isa<TruncInst>(instruction) &&
      instruction.getType()->getScalarSizeInBits() <= halfBits)
    return instruction.getOperand(0);
  return isa<BinaryOperator>(instruction) && !instruction.isShift()
             ? &instruction
             : nullptr;
}

void separateHalves(Module &module) {
  EquivalenceClasses<const Value *> groups;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      joinWords(instruction, groups);
  DenseSet<const Value *> withFloats, undivided;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (Value *word = wordWithFloat(instruction))
        withFloats.insert(groups.getOrInsertLeaderValue(word));
      if (Value *word = undividedWord(instruction))
        undivided.insert(groups.getOrInsertLeaderValue(word));
    }
  }
  set_subtract(withFloats, undivided);
  SmallVector<Instruction *> users;
  for (Function &function : module)
    if (!function.isDeclaration() && !withFloats.empty())
      for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
        for (Instruction &instruction : *block)
          if (Value *word = wordToSeparate(instruction);
              word && withFloats.contains(groups.getOrInsertLeaderValue(word)))
            users.push_back(&instruction);
  for (Instruction *user : users)
    if (Value *rebuilt = Halves(*user).rebuild(*user); rebuilt != user)
      user->replaceAllUsesWith(rebuilt);
}

} // namespace enzyme_mlir
