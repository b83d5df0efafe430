#include "Forms.h"

#include "../Requests/Bind.h"
#include "Intrinsics.h"
#include "Loans.h"
#include "TypeInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// On an argument of a call of the runtime: its form, in decimal.
static constexpr StringLiteral formAttribute = "autodiff.form";

Forms::Forms(const Module &host, ArrayRef<Stub> stubs)
    : host(host), stubs(make_pointer_range(stubs)) {
  for (const GlobalVariable &global : host.globals())
    if (isDescription(global) &&
        !global.getName().starts_with("_QM__fortran_type_info"))
      descriptions.push_back(&global);
  families.push_back(descriptions);
}

static const GlobalVariable *rootOf(const GlobalVariable *type) {
  while (const GlobalVariable *parent =
             isDescription(*type) ? DerivedType(*type).parent() : nullptr)
    type = parent;
  return type;
}

/// The IR does not tell `type(t)` from `class(t)`, nor which type is declared.
Family Forms::relativesOf(const StaticFacts &facts) const {
  if (facts.isUnlimited || facts.derived.empty())
    return descriptions;
  SmallPtrSet<const GlobalVariable *, 2> roots(
      from_range, map_range(facts.derived, rootOf));
  return filter_to_vector<2>(descriptions, [&](const GlobalVariable *type) {
    return roots.contains(rootOf(type));
  });
}

Form Forms::encode(std::optional<unsigned> rank, int type,
                   const Family *family) {
  Form form = (rank ? *rank + 1 : 0) | type << FormTypeShift;
  if (!family)
    return form;
  Form index = find(drop_begin(families), *family) - families.begin();
  if (index == static_cast<Form>(families.size()))
    families.push_back(*family);
  return form | index << FormFamilyShift;
}

Form Forms::encode(const StaticFacts &facts) {
  if (facts.type != TypeDerived && !facts.isUnlimited)
    return encode(facts.rank, facts.type, nullptr);
  Family family = relativesOf(facts);
  return encode(facts.rank, facts.type, &family);
}

Form Forms::encode(const Component &component) {
  if (component.derived && !component.hasDescriptor())
    return encodeExact(*component.derived, component.rank);
  StaticFacts facts;
  facts.rank = component.rank;
  facts.type = std::max(component.type, 0);
  facts.isUnlimited = component.type == TypeOther;
  if (component.derived)
    facts.derived.insert(component.derived);
  return encode(facts);
}

Form Forms::encodeExact(const GlobalVariable &type,
                        std::optional<unsigned> rank) {
  Family family{&type};
  return encode(rank, TypeDerived, &family);
}

Family Forms::familyOf(Form form) const {
  return families[form >> FormFamilyShift];
}

SetVector<const GlobalVariable *> Forms::withParts(const Family &types) {
  SetVector<const GlobalVariable *> all(types.begin(), types.end());
  for (unsigned i = 0; i < all.size(); ++i)
    for (const Component &component : DerivedType(*all[i]).components())
      if (component.genre != Component::Pointer && component.isDerived())
        all.insert_range(familyOf(encode(component)));
  return all;
}

void Forms::addRequests(const Argument &parameter,
                        SmallVectorImpl<const Value *> &arguments) const {
  for (const Stub *stub : stubs) {
    if (stub->callee != parameter.getParent())
      continue;
    ArrayRef<Activity> earlier =
        ArrayRef(stub->arguments).take_front(parameter.getArgNo());
    unsigned operand =
        earlier.size() +
        stub->flags.width * count_if(earlier, [](Activity activity) {
          return isDuplicated(activity);
        });
    for (const User *user : stub->declaration->users())
      if (const auto *call = dyn_cast<CallBase>(user);
          call && operand < call->arg_size())
        arguments.push_back(call->getArgOperand(operand));
  }
}

Form Forms::formOf(const Value *descriptor) {
  // The name of a file has a great many uses.
  if (Type *type = typeOfVariable(descriptor);
      type && type->isArrayTy() && type->getArrayElementType()->isIntegerTy(8))
    return 0;
  auto [entry, isNew] = known.try_emplace(descriptor);
  if (isNew)
    entry->second = encode(factsOfDescriptor(
        descriptor, host, [&](const Argument &parameter, auto &arguments) {
          addRequests(parameter, arguments);
        }));
  return entry->second;
}

/// What `value` is loaded from, without the steps to a member. Null if it is
/// not loaded. The last step is put in `step`.
static const Value *holderOf(const Value *value,
                             const GEPOperator **step = nullptr) {
  const auto *load = dyn_cast_or_null<LoadInst>(value);
  const Value *address = load ? load->getPointerOperand() : nullptr;
  while (const auto *outer = dyn_cast_or_null<GEPOperator>(address)) {
    if (step)
      *step = outer;
    address = outer->getPointerOperand();
  }
  return address;
}

/// Flang reads a slot of the table that a copy of the first descriptor in the
/// description of the object's type points to.
std::optional<SmallVector<const Function *>>
Forms::bindingsOf(const CallBase &call) {
  const auto *address = dyn_cast<IntToPtrInst>(call.getCalledOperand());
  const GEPOperator *step = nullptr;
  const Value *table =
      holderOf(address ? holderOf(address->getOperand(0), &step) : nullptr);
  const auto *slot =
      step ? dyn_cast<ConstantInt>(step->getOperand(1)) : nullptr;
  if (!slot || !isa_and_nonnull<AllocaInst>(table) || !descriptorTypeAt(table))
    return std::nullopt;
  const auto *fill = dyn_cast_or_null<MemCpyInst>(
      find_singleton<const User>(table->users(), [](const User *user, bool) {
        return isa<MemCpyInst>(user) ? user : nullptr;
      }));
  const GEPOperator *addendum = nullptr;
  if (!fill || !holderOf(fill->getSource(), &addendum) || !addendum)
    return std::nullopt;
  const auto *load = cast<LoadInst>(fill->getSource());
  const Value *object =
      cast<GEPOperator>(load->getPointerOperand())->getPointerOperand();
  SmallVector<const Function *> all;
  for (const GlobalVariable *type : familyOf(formOf(object))) {
    SmallVector<const Function *> bound = DerivedType(*type).bindings();
    if (slot->getValue().ult(bound.size()) && bound[slot->getZExtValue()])
      all.push_back(bound[slot->getZExtValue()]);
  }
  return all;
}

static void noteBindings(ArrayRef<const Function *> bindings, CallInst &call) {
  std::string names;
  for (const Function *binding : bindings)
    names += (binding->getName() + " ").str();
  call.addFnAttr(Attribute::get(call.getContext(), bindingsAttribute, names));
}

void Forms::annotate(const Instruction &original, Instruction &copy) {
  const auto *call = dyn_cast<CallInst>(&original);
  if (call && call->isIndirectCall() && !descriptions.empty())
    if (auto bindings = bindingsOf(*call))
      noteBindings(*bindings, cast<CallInst>(copy));
  if (!call || !isRuntime(call->getCalledOperand()->getName()))
    return;
  planInput(*call, cast<CallInst>(copy));
  planLoan(*call, cast<CallInst>(copy), *this);
  for (auto [i, argument] : enumerate(call->args()))
    if (argument->getType()->isPointerTy())
      cast<CallInst>(copy).addParamAttr(
          i, Attribute::get(copy.getContext(), formAttribute,
                            std::to_string(formOf(argument))));
}

bool isDiscrete(Form form) {
  auto type = static_cast<int8_t>(form >> FormTypeShift);
  return type > 0 && type != TypeDerived &&
         (type < TypeReal2 || type > TypeComplex16);
}

Form notedForm(const CallBase &call, unsigned index) {
  Form form = 0;
  Attribute noted = call.getAttributes().getParamAttr(index, formAttribute);
  if (noted.isValid())
    noted.getValueAsString().getAsInteger(10, form);
  return form;
}

CallBase *passForms(CallBase &call, FunctionType *model) {
  FunctionType *own = call.getFunctionType();
  if (own == model || !isa<CallInst>(call) ||
      own->getReturnType() != model->getReturnType() ||
      own->params() != model->params().take_front(own->getNumParams()))
    return &call;
  IRBuilder<> builder(&call);
  SmallVector<Value *> arguments(call.args());
  for (unsigned i : seq(call.arg_size())) {
    if (arguments.size() == model->getNumParams() ||
        !call.getArgOperand(i)->getType()->isPointerTy())
      continue;
    arguments.push_back(builder.getInt64(notedForm(call, i)));
  }
  if (!equal(map_range(arguments, [](Value *v) { return v->getType(); }),
             model->params()))
    return &call;
  CallInst *replacement =
      builder.CreateCall(model, call.getCalledOperand(), arguments);
  call.replaceAllUsesWith(replacement);
  call.eraseFromParent();
  return replacement;
}

} // namespace enzyme_mlir::fortran
