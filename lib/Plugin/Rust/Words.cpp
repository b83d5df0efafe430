// rustc accesses memory as an integer for three reasons: it holds one; a small
// aggregate is passed in registers, always by way of a variable; or the library
// moves unknown bytes, which may be uninitialized.

#include "Words.h"

#include "../Types/SourceTypes.h"
#include "../Types/TypeFacts.h"
#include "Symbols.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace enzyme_mlir::rust {

/// Unlike a plain tag, that of a member says that the word is no address.
static void tagAsMember(Instruction &access) {
  MDBuilder builder(access.getContext());
  MDNode *type = builder.createTBAAScalarTypeNode(
      "long", builder.createTBAARoot("EnzymeMLIR usize"));
  MDNode *holder = builder.createTBAAStructTypeNode("holder", {{type, 0}});
  access.setMetadata(LLVMContext::MD_tbaa,
                     builder.createTBAAStructTagNode(holder, type, 0));
}

/// rustc says which values are initialized only above `opt-level = 0`.
static bool marksInitialized(const Function &function) {
  return function.getAttributes().hasAttrSomewhere(Attribute::NoUndef);
}

namespace {
struct Tagger {
  bool isInteger(const Value *value) const;
  void tag(Instruction &access) const;

  /// Whether each integer outside a variable is one in the source too.
  bool trustsAll;
  /// Whether bytes are text or flags, and never pieces of a float.
  bool trustsBytes;
};
} // namespace

bool Tagger::isInteger(const Value *value) const {
  if (const auto *load = dyn_cast<LoadInst>(value))
    return load->hasMetadata(LLVMContext::MD_noundef) ||
           (trustsAll &&
            !isa<AllocaInst>(getUnderlyingObject(load->getPointerOperand())));
  if (const auto *parameter = dyn_cast<Argument>(value))
    return parameter->hasAttribute(Attribute::NoUndef);
  if (const auto *operation = dyn_cast<BinaryOperator>(value))
    return !operation->isBitwiseLogicOp() && !operation->isShift();
  return isa<ConstantInt, FPToSIInst, FPToUIInst>(value);
}

void Tagger::tag(Instruction &access) const {
  Type *type = getLoadStoreType(&access);
  // The tag outlasts the type, which LLVM changes if the float is only cast.
  if (type->isDoubleTy() || type->isFloatTy())
    return tagAccess(access, type->isDoubleTy() ? "double" : "float");
  if (!type->isIntOrIntVectorTy() || access.isAtomic())
    return;
  const Value *value = isa<StoreInst>(access) ? access.getOperand(0) : &access;
  if (type->getScalarType()->isIntegerTy(8)) {
    if (trustsBytes)
      tagAsInteger(access);
  } else if (type->isIntegerTy(64) && isInteger(value)) {
    tagAsMember(access);
  } else if (type->isIntegerTy() && isInteger(value)) {
    tagAsInteger(access);
  }
}

void tagAccesses(Function &function, StringRef path) {
  bool movesBytes =
      isIn(path, {"core::ptr::", "core::mem::", "core::intrinsics::"});
  Tagger tagger{
      !movesBytes && !marksInitialized(function),
      isIn(path, {"hashbrown::", "core::hash::", "std::hash::", "core::str::",
                  "core::char::", "alloc::str::", "alloc::string::"})};
  for (Instruction &access : instructions(function))
    if (isa<LoadInst, StoreInst>(access) &&
        !access.hasMetadata(LLVMContext::MD_tbaa))
      tagger.tag(access);
}

namespace {
/// Rebuilds the choices that an integer comes from, on pointers.
class Recovery {
public:
  Value *pointerFor(Value *word);

private:
  Value *rebuild(Instruction &instruction);

  DenseMap<Value *, Value *> pointers;
};
} // namespace

Value *Recovery::rebuild(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  Type *type = builder.getPtrTy();
  if (auto *phi = dyn_cast<PHINode>(&instruction)) {
    PHINode *choice = builder.CreatePHI(type, phi->getNumIncomingValues());
    // It may depend on itself.
    pointers[phi] = choice;
    for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
      choice->addIncoming(pointerFor(value), block);
    return choice;
  }
  if (auto *select = dyn_cast<SelectInst>(&instruction))
    return builder.CreateSelect(select->getCondition(),
                                pointerFor(select->getTrueValue()),
                                pointerFor(select->getFalseValue()));
  if (auto *load = dyn_cast<LoadInst>(&instruction);
      load && load->isSimple() && movesUnknownBytes(*load))
    return builder.CreateAlignedLoad(type, load->getPointerOperand(),
                                     load->getAlign());
  builder.SetInsertPoint(*instruction.getInsertionPointAfterDef());
  return builder.CreateIntToPtr(&instruction, type);
}

Value *Recovery::pointerFor(Value *word) {
  if (Value *known = pointers.lookup(word))
    return known;
  if (auto *cast = dyn_cast<PtrToIntOperator>(word))
    return cast->getPointerOperand();
  Type *type = PointerType::getUnqual(word->getContext());
  if (auto *constant = dyn_cast<Constant>(word))
    return ConstantExpr::getIntToPtr(constant, type);
  Value *pointer = nullptr;
  if (auto *parameter = dyn_cast<Argument>(word))
    pointer = new IntToPtrInst(
        word, type, "", parameter->getParent()->front().getFirstInsertionPt());
  else
    pointer = rebuild(cast<Instruction>(*word));
  return pointers[word] = pointer;
}

/// Whether `word` is a choice between addresses and constants, or is read as
/// unknown bytes if `acceptsLoads`.
static bool isMadeOfPointers(Value *word, bool acceptsLoads) {
  SmallSetVector<Value *, 8> sources;
  sources.insert(word);
  bool hasPointer = false;
  for (unsigned i = 0; i < sources.size(); ++i) {
    Value *source = sources[i];
    auto *load = dyn_cast<LoadInst>(source);
    if (auto *phi = dyn_cast<PHINode>(source))
      sources.insert_range(phi->incoming_values());
    else if (auto *select = dyn_cast<SelectInst>(source))
      sources.insert_range(drop_begin(select->operand_values()));
    else if (isa<PtrToIntOperator>(source) ||
             (acceptsLoads && load && movesUnknownBytes(*load)))
      hasPointer = true;
    else if (!isa<Constant>(source) && !acceptsLoads)
      return false;
  }
  return hasPointer;
}

void recoverPointers(Function &function) {
  if (!function.hasFnAttribute(sourceAttribute))
    return;
  Recovery recovery;
  for (Instruction *user :
       to_vector(make_pointer_range(instructions(function)))) {
    if (!isa<IntToPtrInst, StoreInst>(user) || user->isAtomic())
      continue;
    Value *word = user->getOperand(0);
    if (!word->getType()->isIntegerTy(64) ||
        !isMadeOfPointers(word, isa<IntToPtrInst>(user)))
      continue;
    Value *pointer = recovery.pointerFor(word);
    if (isa<StoreInst>(user)) {
      user->setOperand(0, pointer);
      user->setMetadata(LLVMContext::MD_tbaa, nullptr);
    } else {
      user->replaceAllUsesWith(pointer);
    }
  }
}

} // namespace enzyme_mlir::rust
