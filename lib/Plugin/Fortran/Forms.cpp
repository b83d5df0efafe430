#include "Forms.h"

#include "../Requests/Bind.h"
#include "TypeInfo.h"
#include "llvm/IR/IRBuilder.h"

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

Form Forms::encode(const StaticFacts &facts) {
  Form form = (facts.rank ? *facts.rank + 1 : 0) | facts.type << FormTypeShift;
  if (facts.type != TypeDerived && !facts.isUnlimited)
    return form;
  Family family = relativesOf(facts);
  Form index = find(drop_begin(families), family) - families.begin();
  if (index == static_cast<Form>(families.size()))
    families.push_back(std::move(family));
  return form | index << FormFamilyShift;
}

Family Forms::familyOf(Form form) const {
  return families[form >> FormFamilyShift];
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

void Forms::annotate(const Instruction &original, Instruction &copy) {
  const auto *call = dyn_cast<CallInst>(&original);
  if (!call || !isRuntime(call->getCalledOperand()->getName()))
    return;
  for (auto [i, argument] : enumerate(call->args())) {
    if (!argument->getType()->isPointerTy())
      continue;
    // A name of a file has a great many uses.
    if (Type *type = typeOfVariable(argument);
        type && type->isArrayTy() && type->getArrayElementType()->isIntegerTy())
      continue;
    auto [entry, isNew] = known.try_emplace(argument);
    if (isNew)
      entry->second = encode(factsOfDescriptor(
          argument, host, [&](const Argument &parameter, auto &arguments) {
            addRequests(parameter, arguments);
          }));
    cast<CallInst>(copy).addParamAttr(
        i, Attribute::get(copy.getContext(), formAttribute,
                          std::to_string(entry->second)));
  }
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
    Form form = 0;
    Attribute noted = call.getAttributes().getParamAttr(i, formAttribute);
    if (noted.isValid())
      noted.getValueAsString().getAsInteger(10, form);
    arguments.push_back(builder.getInt64(form));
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
