// Splits accesses that choose among fields, and gives byte offsets their
// stride.

#include "Addresses.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace enzyme_mlir {

/// More offsets than this make an array, not a choice of fields.
static constexpr size_t maxFields = 4;

namespace {
/// The address `base + offset`, where `offset` is one of `fields`.
struct Choice {
  Value *base = nullptr;
  Value *offset = nullptr;
  SmallSetVector<ConstantInt *, maxFields> fields;

  bool isAmongFields() const {
    return fields.size() > 1 && fields.size() <= maxFields;
  }
};
} // namespace

/// What a `select` or a `phi` chooses from; nothing for any other value.
static MutableArrayRef<Use> optionsOf(Value *value) {
  if (!isa<SelectInst, PHINode>(value))
    return {};
  auto *chooser = cast<Instruction>(value);
  return {chooser->op_begin() + isa<SelectInst>(value), chooser->op_end()};
}

/// Makes the same choice as `chooser`, but among `options`.
static Value *chooseLike(Instruction &chooser, ArrayRef<Value *> options) {
  IRBuilder<> builder(&chooser);
  auto *phi = dyn_cast<PHINode>(&chooser);
  if (!phi)
    return builder.CreateSelect(chooser.getOperand(0), options[0], options[1]);
  PHINode *like = builder.CreatePHI(options[0]->getType(), options.size());
  for (auto [option, block] : zip(options, phi->blocks()))
    like->addIncoming(option, block);
  return like;
}

/// Matches one pointer plus a chosen constant.
static std::optional<Choice> matchOffsets(GetElementPtrInst &address) {
  if (!address.getSourceElementType()->isIntegerTy(8) ||
      address.getNumIndices() != 1)
    return std::nullopt;
  Choice choice{address.getPointerOperand(), address.getOperand(1), {}};
  for (Value *option : optionsOf(choice.offset)) {
    if (!isa<ConstantInt>(option))
      return std::nullopt;
    choice.fields.insert(cast<ConstantInt>(option));
  }
  return choice.isAmongFields() ? std::optional(choice) : std::nullopt;
}

/// Matches a chosen pointer, where each option has its constant added already.
static std::optional<Choice> matchPointers(Instruction &address) {
  const DataLayout &dataLayout = address.getDataLayout();
  Choice choice;
  SmallVector<Value *> bases, offsets;
  for (Value *option : optionsOf(&address)) {
    APInt offset(dataLayout.getIndexTypeSizeInBits(address.getType()), 0);
    Value *base = option->stripAndAccumulateConstantOffsets(
        dataLayout, offset, /*AllowNonInbounds=*/false);
    // A pointer that steps on from itself walks through an array.
    if (base == &address || base->getType() != address.getType())
      return std::nullopt;
    ConstantInt *field = ConstantInt::get(address.getContext(), offset);
    bases.push_back(base);
    offsets.push_back(field);
    choice.fields.insert(field);
  }
  if (!choice.isAmongFields())
    return std::nullopt;
  choice.base = chooseLike(address, bases);
  choice.offset = chooseLike(address, offsets);
  return choice;
}

/// Makes `access` use the address `base + field`.
static void redirect(Instruction &access, Value *base, ConstantInt *field) {
  access.setOperand(isa<StoreInst>(access),
                    IRBuilder<>(&access).CreatePtrAdd(base, field));
}

static void split(Instruction &access, const Choice &choice) {
  for (ConstantInt *field : drop_begin(choice.fields)) {
    Value *isChosen = IRBuilder<>(&access).CreateICmpEQ(choice.offset, field);
    Instruction *ifChosen = nullptr, *otherwise = nullptr;
    SplitBlockAndInsertIfThenElse(isChosen, access.getIterator(), &ifChosen,
                                  &otherwise);
    Instruction *copy = access.clone();
    copy->insertBefore(ifChosen->getIterator());
    redirect(*copy, choice.base, field);
    if (isa<LoadInst>(access)) {
      PHINode *loaded = IRBuilder<>(&access).CreatePHI(access.getType(), 2);
      access.replaceAllUsesWith(loaded);
      loaded->addIncoming(copy, ifChosen->getParent());
      loaded->addIncoming(&access, otherwise->getParent());
    }
    access.moveBefore(otherwise->getIterator());
  }
  redirect(access, choice.base, choice.fields.front());
}

void splitFieldChoices(Function &function) {
  SmallVector<Instruction *> accesses;
  for (Instruction &instruction : instructions(function))
    if (isa<LoadInst, StoreInst>(instruction) &&
        getLoadStoreType(&instruction)->isPointerTy())
      accesses.push_back(&instruction);
  for (Instruction *access : accesses) {
    auto *address = dyn_cast<Instruction>(getLoadStorePointerOperand(access));
    if (!address)
      continue;
    auto *element = dyn_cast<GetElementPtrInst>(address);
    if (auto choice =
            element ? matchOffsets(*element) : matchPointers(*address))
      split(*access, *choice);
  }
}

static void setStride(GetElementPtrInst &address, Value *index, uint64_t size) {
  Type *element = ArrayType::get(address.getSourceElementType(), size);
  address.setSourceElementType(element);
  address.setResultElementType(element);
  address.setOperand(1, index);
  // The product was allowed to wrap.
  address.setNoWrapFlags(GEPNoWrapFlags::none());
}

void exposeStrides(Function &function) {
  using namespace PatternMatch;
  for (Instruction &instruction : instructions(function)) {
    Value *index = nullptr;
    uint64_t size = 0;
    if (match(&instruction, m_PtrAdd(m_Value(), m_Mul(m_Value(index),
                                                      m_ConstantInt(size)))) &&
        isUInt<16>(size))
      setStride(cast<GetElementPtrInst>(instruction), index, size);
    else if (match(&instruction,
                   m_PtrAdd(m_Value(),
                            m_Shl(m_Value(index), m_ConstantInt(size)))) &&
             size < 16)
      setStride(cast<GetElementPtrInst>(instruction), index, 1U << size);
  }
}

} // namespace enzyme_mlir
