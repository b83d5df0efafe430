// Separates requests that the optimizer has merged into one call. Their markers
// then arrive through a `select` or a `phi`, so the call is copied for each
// case.

#include "../Names.h"
#include "Resolve.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace enzyme_mlir {

/// Bounds the copies of one call, which a `phi` in a loop would never end.
static constexpr unsigned maxCopies = 256;

/// The `select` or `phi` that `operand` is, or is loaded through.
static Instruction *choiceBehind(Value *operand) {
  if (auto *load = dyn_cast<LoadInst>(operand))
    operand = load->getPointerOperand();
  return isa<SelectInst, PHINode>(operand) ? cast<Instruction>(operand)
                                           : nullptr;
}

static Instruction *findChoice(CallBase &request) {
  for (Value *operand : request.args())
    if (isSometimesMarker(operand))
      if (Instruction *choice = choiceBehind(operand))
        return choice;
  return nullptr;
}

/// What `other` yields when `choice` takes its case `index`; null if unrelated.
static Value *inCase(Instruction *other, Instruction &choice, unsigned index) {
  if (auto *phi = dyn_cast<PHINode>(&choice)) {
    auto *sibling = dyn_cast_or_null<PHINode>(other);
    return sibling && sibling->getParent() == phi->getParent()
               ? sibling->getIncomingValueForBlock(phi->getIncomingBlock(index))
               : nullptr;
  }
  return isa_and_nonnull<SelectInst>(other) &&
                 other->getOperand(0) == choice.getOperand(0)
             ? other->getOperand(1 + index)
             : nullptr;
}

/// Makes `value`, which `choice` yields in its case `index`, usable after it.
static Value *carry(Value *value, Instruction &choice, unsigned index) {
  auto *phi = dyn_cast<PHINode>(&choice);
  if (!phi || !isa<Instruction>(value))
    return value;
  PHINode *carried = PHINode::Create(
      value->getType(), phi->getNumIncomingValues(), "", phi->getIterator());
  for (BasicBlock *from : phi->blocks())
    carried->addIncoming(from == phi->getIncomingBlock(index)
                             ? value
                             : PoisonValue::get(value->getType()),
                         from);
  return carried;
}

static void specialize(CallBase &request, Instruction &choice, unsigned index) {
  for (Use &operand : request.args()) {
    Value *value = inCase(choiceBehind(operand), choice, index);
    if (!value)
      continue;
    value = carry(value, choice, index);
    // An ordinary load stays where it is, since memory may have changed since.
    if (!isa<LoadInst>(operand))
      operand = value;
    else if (!resolveMarker(value).empty() || isSometimesMarker(value))
      operand = IRBuilder<>(&request).CreateLoad(operand->getType(), value);
  }
}

/// Whether `choice` has taken its case `index`.
static Value *isInCase(Instruction &choice, unsigned index) {
  auto *phi = dyn_cast<PHINode>(&choice);
  if (!phi)
    return choice.getOperand(0);
  LLVMContext &context = phi->getContext();
  PHINode *taken =
      PHINode::Create(Type::getInt1Ty(context), phi->getNumIncomingValues(), "",
                      phi->getIterator());
  for (BasicBlock *from : phi->blocks())
    taken->addIncoming(
        ConstantInt::getBool(context, from == phi->getIncomingBlock(index)),
        from);
  return taken;
}

CallBase &splitOffCase(CallBase &request, Value *condition) {
  Instruction *thenEnd = nullptr, *elseEnd = nullptr;
  SplitBlockAndInsertIfThenElse(condition, &request, &thenEnd, &elseEnd);
  BasicBlock *join = request.getParent();
  auto *copy = cast<CallBase>(request.clone());
  copy->insertBefore(thenEnd->getIterator());
  request.moveBefore(elseEnd->getIterator());
  if (!request.getType()->isVoidTy()) {
    PHINode *result = PHINode::Create(request.getType(), 2, "", join->begin());
    request.replaceAllUsesWith(result);
    result->addIncoming(copy, copy->getParent());
    result->addIncoming(&request, request.getParent());
  }
  return *copy;
}

void separateMergedRequests(CallBase &merged) {
  SmallVector<CallBase *> pending{&merged};
  for (unsigned copies = 0; !pending.empty() && copies < maxCopies; ++copies) {
    CallBase *request = pending.pop_back_val();
    Instruction *choice = findChoice(*request);
    if (!choice)
      continue;
    unsigned last = isa<PHINode>(choice) ? choice->getNumOperands() - 1 : 1;
    for (unsigned index : seq_inclusive(0U, last)) {
      CallBase &copy = index == last
                           ? *request
                           : splitOffCase(*request, isInCase(*choice, index));
      specialize(copy, *choice, index);
      pending.push_back(&copy);
    }
  }
}

} // namespace enzyme_mlir
