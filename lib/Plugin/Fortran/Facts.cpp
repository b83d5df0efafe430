// LLVM's types give the rank of a descriptor. Its element type shows only where
// it is built or declared, or where its elements are accessed.

#include "Descriptors.h"

#include "../Models/Fortran/Form.h"
#include "Loans.h"
#include "TypeInfo.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// The code of real or complex elements of this type, or 0.
static int codeOfElement(Type *type) {
  auto *pair = dyn_cast<StructType>(type);
  bool isComplex = pair && pair->isLiteral() && pair->getNumElements() == 2;
  Type *part = isComplex ? pair->getElementType(0) : type;
  int code = part->isFloatTy()      ? TypeReal4
             : part->isDoubleTy()   ? TypeReal8
             : part->isX86_FP80Ty() ? TypeReal10
                                    : 0;
  return code && isComplex ? code + TypeComplex4 - TypeReal4 : code;
}

/// The first type other than bytes as which `address` is used, or null.
static Type *elementTypeAt(const Value *address) {
  for (const User *user : address->users()) {
    Type *type = typeOfUse(user, address);
    if (type && type->isIntegerTy(8) && isa<GEPOperator>(user))
      type = elementTypeAt(user);
    while (type && type->isArrayTy())
      type = type->getArrayElementType();
    if (type)
      return type;
  }
  return nullptr;
}

/// The argument that has the same form as `use` in a call of the runtime, or
/// null. A temporary of the runtime has the form of what it holds.
static const Value *partnerOf(const Use &use, const CallBase &call) {
  unsigned second =
      StringSwitch<unsigned>(call.getCalledOperand()->getName())
          .Cases({"_FortranACopyAndUpdateDescriptor",
                  "_FortranAInitArrayConstructorVector", "_FortranAPushValue",
                  "_FortranAPushDescriptor", lendName},
                 1)
          .Cases({"_FortranAValueAt", "_FortranADescriptorAt"}, 2)
          .Default(0);
  if (second == 0 || !is_contained({0U, second}, use.getOperandNo()))
    return nullptr;
  return call.getArgOperand(second - use.getOperandNo());
}

/// So many descriptors around a dummy argument show whether its rank varies.
static constexpr unsigned maxWitnesses = 64;

namespace {
class Search {
public:
  Search(const Module &module, HiddenCallers hiddenCallers)
      : module(module), hiddenCallers(hiddenCallers) {}

  StaticFacts run(const Value *pointer);

private:
  /// How a descriptor relates to the one in question.
  enum Relation : uint8_t {
    Same = 0,
    /// It has the same elements, but maybe another rank.
    OtherRank = 1,
    /// A callee gets it. The callee's other callers may pass other types.
    InCallee = 2,
  };

  void add(const Value *pointer, unsigned more = Same) {
    if (!isa<ConstantData>(pointer))
      queue.insert({pointer, relation | more});
  }
  void noteType(int code);
  void noteDerived(const Value *description);
  void visit(const Value *pointer);
  void visitDeclared(const Declared &declared);
  void visitValue(const Value *descriptor);
  void visitElements(const GEPOperator &field);
  void visitUse(const Use &use);
  void visitCaptured(const GEPOperator &slot, const Value *tuple);
  SmallVector<const Value *> argumentsFor(const Argument &parameter) const;

  const Module &module;
  HiddenCallers hiddenCallers;
  SetVector<std::pair<const Value *, unsigned>> queue;
  SmallPtrSet<const Value *, 4> tuples;
  /// Weaker than a code in a descriptor, since `transfer` reads any as another.
  SmallSetVector<int, 2> accessedTypes;
  unsigned relation = Same;
  std::optional<DescriptorType> shape;
  /// Whether the descriptor in question is a variable or a component.
  bool isDeclared = false;
  bool hasSeveralTypes = false;
  StaticFacts facts;
};
} // namespace

void Search::noteType(int code) {
  facts.isUnlimited |= code == TypeOther && !(relation & InCallee);
  if (code <= 0)
    return;
  hasSeveralTypes |= facts.type != 0 && facts.type != code;
  facts.type = code;
}

void Search::noteDerived(const Value *description) {
  if (const auto *global = dyn_cast_or_null<GlobalVariable>(description)) {
    facts.derived.insert(global);
    noteType(TypeDerived);
  }
}

/// Takes in a descriptor that is about to be stored, or an initial one.
void Search::visitValue(const Value *descriptor) {
  auto fieldOf = [&](unsigned index) -> const Value * {
    return FindInsertedValue(const_cast<Value *>(descriptor), index);
  };
  if (const auto *load = dyn_cast<LoadInst>(descriptor))
    return add(load->getPointerOperand());
  const Value *code = fieldOf(TypeField);
  while (isa_and_nonnull<CastInst>(code))
    code = cast<CastInst>(code)->getOperand(0);
  if (const auto *known = dyn_cast_or_null<ConstantInt>(code))
    noteType(static_cast<int>(known->getSExtValue()));
  const Value *description = nullptr;
  if (asDescriptor(descriptor->getType())->hasAddendum)
    description = fieldOf(descriptor->getType()->getStructNumElements() - 2);
  noteDerived(description);
  for (const Value *field : {code, description})
    if (const auto *load = dyn_cast_or_null<LoadInst>(field))
      if (const auto *from = dyn_cast<GEPOperator>(load->getPointerOperand()))
        add(from->getPointerOperand(), OtherRank);
}

void Search::visitDeclared(const Declared &declared) {
  if (declared.initial)
    visitValue(declared.initial);
  const GlobalVariable *owner =
      declared.owner ? descriptionOf(*declared.owner, module) : nullptr;
  if (!owner)
    return;
  for (const Component &component : DerivedType(*owner).components()) {
    if (component.offset != declared.offset || !component.hasDescriptor())
      continue;
    noteType(component.type);
    noteDerived(component.derived);
  }
}

void Search::visitElements(const GEPOperator &field) {
  if (!field.hasAllZeroIndices())
    return;
  bool isDerived = asDescriptor(field.getSourceElementType())->hasAddendum;
  for (const User *user : field.users()) {
    Type *type = isa<LoadInst>(user) ? elementTypeAt(user) : nullptr;
    if (auto *record = dyn_cast_or_null<StructType>(type); record && isDerived)
      noteDerived(descriptionOf(*record, module));
    else if (type && !isDerived)
      accessedTypes.insert(codeOfElement(type));
  }
}

void Search::visitUse(const Use &use) {
  const User *user = use.getUser();
  const auto *call = dyn_cast<CallBase>(user);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  if (const Value *other = copyOfDescriptor(user, use))
    add(other);
  if (callee && !callee->isDeclaration() &&
      use.getOperandNo() < callee->arg_size())
    add(callee->getArg(use.getOperandNo()), InCallee);
  if (const Value *other = callee ? partnerOf(use, *call) : nullptr)
    add(other);
  if (!asDescriptor(typeOfUse(user, use)))
    return;
  if (const auto *store = dyn_cast<StoreInst>(user))
    visitValue(store->getValueOperand());
  else if (const auto *field = dyn_cast<GEPOperator>(user))
    visitElements(*field);
}

SmallVector<const Value *>
Search::argumentsFor(const Argument &parameter) const {
  SmallVector<const Value *> arguments;
  for (const Use &use : parameter.getParent()->uses())
    if (const auto *call = dyn_cast<CallBase>(use.getUser());
        call && call->isCallee(&use) && parameter.getArgNo() < call->arg_size())
      arguments.push_back(call->getArgOperand(parameter.getArgNo()));
  if (hiddenCallers)
    hiddenCallers(parameter, arguments);
  return arguments;
}

/// An internal procedure finds its host's variables in `slot` of a tuple.
void Search::visitCaptured(const GEPOperator &slot, const Value *tuple) {
  if (isa<Constant>(tuple) || !tuples.insert(tuple).second)
    return;
  if (const auto *parameter = dyn_cast<Argument>(tuple))
    for (const Value *argument : argumentsFor(*parameter))
      visitCaptured(slot, argument);
  for (const User *user : tuple->users()) {
    const auto *other = dyn_cast<GEPOperator>(user);
    if (!other || !equal(other->indices(), slot.indices()))
      continue;
    for (const User *access : other->users())
      if (const auto *store = dyn_cast<StoreInst>(access))
        add(store->getValueOperand());
  }
  tuples.erase(tuple);
}

void Search::visit(const Value *pointer) {
  std::optional<DescriptorType> own = asDescriptor(descriptorTypeAt(pointer));
  // An assumed rank is seen with the ranks of its callers and its cases.
  if (own && shape && !isDeclared && relation == Same &&
      own->rank != shape->rank)
    shape->rank = MaxRank;
  // Likewise `select type` views a `class(*)` without its addendum.
  if (own && shape && !isDeclared && relation == Same)
    shape->hasAddendum |= own->hasAddendum;
  if (own && !shape && !(relation & OtherRank) &&
      !(relation & InCallee && own->rank == MaxRank))
    shape = own;
  // What a callee makes of a polymorphic value says nothing of the actual one.
  if (relation & InCallee && own && own->hasAddendum)
    return;
  visitDeclared(declaredAt(pointer));
  for (const Use &use : pointer->uses())
    visitUse(use);
  if (const auto *parameter = dyn_cast<Argument>(pointer)) {
    if (!(relation & InCallee))
      for (const Value *argument : argumentsFor(*parameter))
        add(argument);
  } else if (isa<PHINode, SelectInst>(pointer)) {
    for (const Value *choice : cast<User>(pointer)->operand_values())
      if (choice->getType()->isPointerTy())
        add(choice);
  } else if (const auto *load = dyn_cast<LoadInst>(pointer)) {
    if (const auto *slot = dyn_cast<GEPOperator>(load->getPointerOperand()))
      visitCaptured(*slot, slot->getPointerOperand());
  }
}

StaticFacts Search::run(const Value *pointer) {
  isDeclared = declaredAt(pointer).type;
  add(pointer);
  for (unsigned i = 0; i < queue.size(); ++i) {
    relation = queue[i].second;
    visit(queue[i].first);
    // Without an addendum the type cannot vary, and any evidence settles it.
    if (shape && !shape->hasAddendum && facts.type != 0 &&
        (isDeclared || i >= maxWitnesses))
      break;
  }
  if (shape && shape->rank != MaxRank)
    facts.rank = shape->rank;
  if (shape && !shape->hasAddendum) {
    facts.isUnlimited = false;
    if (hasSeveralTypes)
      facts.type = 0;
    else if (facts.type == 0 && accessedTypes.size() == 1)
      facts.type = accessedTypes.front();
  } else if (hasSeveralTypes || facts.isUnlimited ||
             (shape && facts.type != TypeDerived)) {
    facts.isUnlimited = true;
    facts.type = 0;
  }
  return std::move(facts);
}

StaticFacts factsOfDescriptor(const Value *pointer, const Module &module,
                              HiddenCallers hiddenCallers) {
  return Search(module, hiddenCallers).run(pointer);
}

} // namespace enzyme_mlir::fortran
