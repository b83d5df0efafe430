// A rule takes the dummy arguments of its procedure, each followed by its
// shadow, then those of the result, and then any lengths of characters.

#include "Rules.h"

#include "../../Names.h"
#include "../../Types/Layout.h"
#include "Dummies.h"
#include "Effects.h"
#include "Wording.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

static bool isLength(const Argument &parameter) {
  const Function &function = *parameter.getParent();
  return all_of(drop_begin(function.args(), parameter.getArgNo()),
                [](const Argument &p) { return p.getType()->isIntegerTy(64); });
}

/// Whether `parameter` has a shadow only if the rule spells one out for all.
static bool isDiscrete(const Argument &parameter) {
  if (!parameter.getType()->isPointerTy())
    return !holdsFloat(parameter.getType());
  Dummy dummy = describeDummy(parameter);
  return isIntegerCode(dummy.type) || dummy.length != 0 ||
         dummy.passing == Dummy::Procedure;
}

namespace {
/// One function in C's form, which calls the user's `rule`.
class Wrapper {
public:
  /// `extras` are the parameters that follow those of the procedure.
  Wrapper(Function &primal, bool withTangents, ArrayRef<Type *> extras,
          Type *result);

  /// Chooses whether `rule`, which has `extras` more, gives integers shadows.
  Error matchRule(Function &rule, unsigned extras, StringRef expected);
  /// The parameter of the rule that takes the value of argument `index`.
  Argument *takerOf(unsigned index) const;
  Expected<Value *> callRule(ArrayRef<Value *> extras);
  /// Sets `dummiesAttrName`, from the procedure and the rule.
  void markDummies() const;
  Value *callPrimal();
  Value *spill(Value *value);
  Function *finish(ArrayRef<Value *> results);

  Function *function;
  IRBuilder<> builder;
  /// For each parameter of the procedure. A shadow may be null.
  SmallVector<Value *> values, shadows;
  SmallVector<Value *> extras;

private:
  bool hasShadow(unsigned index) const;

  Function &primal;
  Function *rule = nullptr;
  /// Whether integers and characters have shadows, and then lengths too.
  bool pairsAll = false, pairsLengths = false;
};
} // namespace

static bool isPaired(Type *type, bool withTangents) {
  return type->isPointerTy() || (withTangents && holdsFloat(type));
}

Wrapper::Wrapper(Function &primal, bool withTangents,
                 ArrayRef<Type *> extraTypes, Type *result)
    : builder(primal.getContext()), primal(primal) {
  SmallVector<Type *> types;
  for (Type *type : primal.getFunctionType()->params())
    types.append(isPaired(type, withTangents) ? 2 : 1, type);
  append_range(types, extraTypes);
  function =
      Function::Create(FunctionType::get(result, types, false),
                       GlobalValue::InternalLinkage, "", primal.getParent());
  builder.SetInsertPoint(BasicBlock::Create(primal.getContext(), "", function));
  Argument *next = function->arg_begin();
  for (Type *type : primal.getFunctionType()->params()) {
    values.push_back(next++);
    shadows.push_back(isPaired(type, withTangents) ? next++ : nullptr);
  }
  while (next != function->arg_end())
    extras.push_back(next++);
}

bool Wrapper::hasShadow(unsigned index) const {
  const Argument &parameter = *primal.getArg(index);
  return !isDiscrete(parameter) ||
         (pairsAll && parameter.getType()->isPointerTy());
}

Error Wrapper::matchRule(Function &user, unsigned count, StringRef expected) {
  rule = &user;
  function->setName(originalName(user.getName()) + ".host.rule");
  for (bool all : {false, true}) {
    pairsAll = all;
    size_t total = count + primal.arg_size() +
                   count_if(seq<unsigned>(primal.arg_size()),
                            [&](unsigned i) { return hasShadow(i); });
    size_t lengths = all ? count_if(primal.args(), isLength) : 0;
    pairsLengths = total != user.arg_size();
    if (total == user.arg_size() || total + lengths == user.arg_size())
      return Error::success();
  }
  return createStringError(
      "'" + sourceName(user.getName()) + "', a custom rule of '" +
      sourceName(primal.getName()) +
      "', must take each of its arguments, each real, complex or derived one "
      "followed by its shadow" +
      expected +
      (user.isDeclaration() || primal.isDeclaration()
           ? "; both need explicit interfaces here, and if the procedure is "
             "in another file, integers and characters need shadows too"
           : ""));
}

Argument *Wrapper::takerOf(unsigned index) const {
  return rule->getArg(
      index + count_if(seq(index), [&](unsigned i) { return hasShadow(i); }));
}

void Wrapper::markDummies() const {
  std::string marks;
  for (const Argument &parameter : primal.args())
    marks += marksOf(parameter, *takerOf(parameter.getArgNo()));
  function->addFnAttr(mlir::autodiff::dummiesAttrName, marks);
}

Value *Wrapper::spill(Value *value) {
  Value *variable = builder.CreateAlloca(value->getType());
  builder.CreateStore(value, variable);
  return variable;
}

Expected<Value *> Wrapper::callRule(ArrayRef<Value *> more) {
  SmallVector<Value *> arguments, lengths;
  for (auto [index, value] : enumerate(values)) {
    bool isHidden = isLength(*primal.getArg(index)) &&
                    isLength(*rule->getArg(rule->arg_size() - 1));
    (isHidden ? lengths : arguments).push_back(value);
    if (isHidden && pairsLengths)
      lengths.push_back(value);
    if (hasShadow(index))
      arguments.push_back(shadows[index]);
  }
  append_range(arguments, more);
  append_range(arguments, lengths);
  for (auto [argument, parameter] : zip(arguments, rule->args())) {
    // A shadow that the rule ignores need not exist.
    if (!rule->isDeclaration() && parameter.use_empty())
      argument = Constant::getNullValue(parameter.getType());
    if (parameter.getType()->isPointerTy() &&
        !argument->getType()->isPointerTy())
      argument = spill(argument);
    if (argument->getType() != parameter.getType())
      return createStringError(
          "argument " + Twine(parameter.getArgNo() + 1) + " of '" +
          sourceName(rule->getName()) + "', a custom rule of '" +
          sourceName(primal.getName()) +
          "', has the wrong type, or the attribute 'value'; declare it as the "
          "procedure does, and a shadow without 'value'");
  }
  return builder.CreateCall(rule, arguments);
}

Value *Wrapper::callPrimal() { return builder.CreateCall(&primal, values); }

Function *Wrapper::finish(ArrayRef<Value *> results) {
  Value *record = Constant::getNullValue(function->getReturnType());
  for (auto [index, value] : enumerate(results))
    record = builder.CreateInsertValue(record, value, index);
  builder.CreateRet(record);
  return function;
}

static SmallVector<Type *> resultsOf(const Function &function, unsigned count) {
  Type *type = function.getReturnType();
  return SmallVector<Type *>(type->isVoidTy() ? 0 : count, type);
}

Expected<Function *> wrapTangentRule(Function &primal, Function &rule) {
  Type *result = primal.getReturnType();
  SmallVector<Type *> types = resultsOf(primal, holdsFloat(result) ? 2 : 1);
  Wrapper wrapper(primal, /*withTangents=*/true, {},
                  StructType::get(primal.getContext(), types));
  bool returnsTangent = types.size() == 2 && rule.getReturnType() == result;
  SmallVector<Value *> outputs;
  if (!returnsTangent)
    for (Type *type : types)
      outputs.push_back(wrapper.spill(Constant::getNullValue(type)));
  if (Error error = wrapper.matchRule(
          rule, outputs.size(),
          types.empty() ? "" : ", and then the result and its tangent"))
    return error;
  wrapper.markDummies();
  Expected<Value *> call = wrapper.callRule(outputs);
  if (!call)
    return call.takeError();
  if (returnsTangent)
    return wrapper.finish({wrapper.callPrimal(), *call});
  for (auto [output, type] : zip(outputs, types))
    output = wrapper.builder.CreateLoad(type, output);
  return wrapper.finish(outputs);
}

/// The type of the scalar that a rule only loads from `parameter`, or null.
static Type *scalarReadBy(const Argument &parameter) {
  if (parameter.use_empty() || !parameter.getType()->isPointerTy() ||
      !all_of(parameter.users(), IsaPred<LoadInst>))
    return nullptr;
  Type *type = parameter.user_back()->getType();
  bool agree = all_of(parameter.users(), [&](const User *load) {
    return load->getType() == type;
  });
  return agree && !holdsPointer(type) ? type : nullptr;
}

/// The arguments whose values the tape holds, with their types.
using Saved = SmallVector<std::pair<unsigned, Type *>>;

static Expected<Function *> wrapForward(Function &primal, Function *rule,
                                        const Saved &saved) {
  PointerType *pointer = PointerType::getUnqual(primal.getContext());
  SmallVector<Type *> types(make_second_range(saved));
  types.append(rule ? 1 : 0, pointer);
  append_range(types, resultsOf(primal, 1));
  Wrapper wrapper(primal, /*withTangents=*/false, {},
                  StructType::get(primal.getContext(), types));
  IRBuilder<> &builder = wrapper.builder;
  SmallVector<Value *> record(saved.size());
  auto save = [&](bool outputs) {
    for (auto [slot, value] : zip(saved, record))
      if (isOutput(*primal.getArg(slot.first)) == outputs)
        value = builder.CreateLoad(slot.second, wrapper.values[slot.first]);
  };
  save(/*outputs=*/false);
  Type *result = primal.getReturnType();
  if (!rule) {
    wrapper.function->setName(primal.getName() + ".host.rule");
    record.append(result->isVoidTy() ? 0 : 1, wrapper.callPrimal());
    save(/*outputs=*/true);
    return wrapper.finish(record);
  }
  SmallVector<Value *> outputs;
  if (!result->isVoidTy())
    outputs.push_back(wrapper.spill(Constant::getNullValue(result)));
  outputs.push_back(wrapper.spill(Constant::getNullValue(pointer)));
  for (auto [value, shadow] : zip(wrapper.values, wrapper.shadows))
    if (!shadow)
      shadow = Constant::getNullValue(value->getType());
  if (Error error = wrapper.matchRule(
          *rule, outputs.size(),
          ", then any result, and then a tape of type(c_ptr)"))
    return error;
  if (Error error = wrapper.callRule(outputs).takeError())
    return error;
  save(/*outputs=*/true);
  record.push_back(builder.CreateLoad(pointer, outputs.back()));
  if (!result->isVoidTy())
    record.push_back(builder.CreateLoad(result, outputs.front()));
  return wrapper.finish(record);
}

/// Fortran passes scalars by reference, and they may have changed by the time
/// of the reverse rule. So those that it reads are saved.
static Expected<Saved> findSaved(Function &primal, Function &rule,
                                 bool hasTape) {
  Wrapper trial(primal, /*withTangents=*/false, {},
                StructType::get(primal.getContext()));
  Error error = trial.matchRule(
      rule, unsigned{holdsFloat(primal.getReturnType())} + hasTape,
      ", then the seed of any result, and then the tape of any forward rule");
  Saved saved;
  for (Argument &parameter : primal.args())
    if (!error && parameter.getType()->isPointerTy())
      if (Type *type = scalarReadBy(*trial.takerOf(parameter.getArgNo())))
        saved.emplace_back(parameter.getArgNo(), type);
  trial.function->eraseFromParent();
  if (error)
    return error;
  return saved;
}

static Expected<Function *> wrapReverse(Function &primal, Function &rule,
                                        bool hasTape, const Saved &saved) {
  unsigned seeds = holdsFloat(primal.getReturnType());
  SmallVector<Type *> extras = resultsOf(primal, seeds);
  append_range(extras, make_second_range(saved));
  extras.append(hasTape, PointerType::getUnqual(primal.getContext()));
  SmallVector<Type *> gradients =
      filter_to_vector(primal.getFunctionType()->params(), holdsFloat);
  Wrapper wrapper(primal, /*withTangents=*/false, extras,
                  StructType::get(primal.getContext(), gradients));
  cantFail(wrapper.matchRule(rule, seeds + hasTape, ""));
  wrapper.markDummies();
  for (auto [slot, value] : zip(saved, drop_begin(wrapper.extras, seeds)))
    wrapper.values[slot.first] = wrapper.spill(value);
  SmallVector<Value *> sums;
  for (auto [value, shadow] : zip(wrapper.values, wrapper.shadows))
    if (holdsFloat(value->getType()))
      sums.push_back(
          shadow = wrapper.spill(Constant::getNullValue(value->getType())));
  SmallVector<Value *> more(ArrayRef(wrapper.extras).take_front(seeds));
  if (hasTape)
    more.push_back(wrapper.spill(wrapper.extras.back()));
  if (Error error = wrapper.callRule(more).takeError())
    return error;
  for (auto [sum, type] : zip(sums, gradients))
    sum = wrapper.builder.CreateLoad(type, sum);
  return wrapper.finish(sums);
}

Expected<std::pair<Function *, Function *>>
wrapGradientRules(Function &primal, Function *forward, Function &reverse) {
  Expected<Saved> saved = findSaved(primal, reverse, forward != nullptr);
  if (!saved)
    return saved.takeError();
  Expected<Function *> first = wrapForward(primal, forward, *saved);
  if (!first)
    return first.takeError();
  Expected<Function *> second =
      wrapReverse(primal, reverse, forward != nullptr, *saved);
  if (!second)
    return second.takeError();
  return std::pair(*first, *second);
}

Function &withValueArguments(Function &function) {
  Type *number = function.getReturnType();
  auto types =
      map_to_vector(function.getFunctionType()->params(), [&](Type *type) {
        return type->isPointerTy() ? number : type;
      });
  Function *inner =
      Function::Create(FunctionType::get(number, types, /*isVarArg=*/false),
                       GlobalValue::InternalLinkage,
                       function.getName() + ".host.like", function.getParent());
  inner->splice(inner->end(), &function);
  inner->setSubprogram(function.getSubprogram());
  function.setSubprogram(nullptr);
  IRBuilder<> inside(&inner->front().front());
  IRBuilder<> outside(BasicBlock::Create(function.getContext(), "", &function));
  SmallVector<Value *> values;
  for (auto [from, to] : zip(function.args(), inner->args())) {
    bool isAddress = from.getType()->isPointerTy();
    Value *variable = isAddress ? inside.CreateAlloca(number) : nullptr;
    from.replaceAllUsesWith(isAddress ? variable : &to);
    values.push_back(&from);
    if (!isAddress)
      continue;
    inside.CreateStore(&to, variable);
    values.back() = outside.CreateLoad(number, &from);
  }
  outside.CreateRet(outside.CreateCall(inner, values));
  return *inner;
}

} // namespace enzyme_mlir::fortran
