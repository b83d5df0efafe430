// Checks the signature of a rule while it emits the call. What a rule returns
// goes through memory, which undoes the packing of structs into registers.

#include "RuleAdapters.h"

#include "../Names.h"
#include "../Requests/Signature.h"
#include "../Types/Layout.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "ParameterAccess.h"
#include "Registrations.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace enzyme_mlir {

/// Unoptimized code stores even an unused parameter in a variable.
static bool isIgnored(const Argument &parameter) {
  if (!parameter.getParent()->hasExactDefinition() &&
      !parameter.getParent()->hasLinkOnceODRLinkage())
    return parameter.hasAttribute(Attribute::ReadNone);
  auto isDeadSpill = [&](const User *user) {
    const auto *store = dyn_cast<StoreInst>(user);
    return store && isa<AllocaInst>(store->getPointerOperand()) &&
           all_of(store->getPointerOperand()->users(), [&](const User *other) {
             return other == store ||
                    (isa<LoadInst>(other) && other->use_empty());
           });
  };
  return all_of(parameter.users(), isDeadSpill);
}

static SmallVector<Argument *> visibleParameters(Function &rule) {
  SmallVector<Argument *> parameters;
  for (Argument &parameter : rule.args())
    if (!parameter.hasStructRetAttr())
      parameters.push_back(&parameter);
  return parameters;
}

static bool isPaired(Type *type, bool withTangents) {
  return type->isPointerTy() || (withTangents && holdsFloat(type));
}

static SmallVector<Type *> pairedTypes(Function &primal, bool withTangents) {
  SmallVector<Type *> types;
  for (Type *type : primal.getFunctionType()->params())
    types.append(isPaired(type, withTangents) ? 2 : 1, withoutNames(type));
  return types;
}

/// The offset just past the last scalar of `type`.
static uint64_t endOf(Type *type, const DataLayout &layout) {
  if (type->isVoidTy())
    return 0;
  SmallVector<Scalar> scalars = scalarsOf(type, layout);
  return scalars.empty() ? 0
                         : scalars.back().offset +
                               layout.getTypeStoreSize(scalars.back().type);
}

/// Whether two scalars can be the same bytes. The ABI packs the small members
/// of a struct into integers.
static bool agree(Scalar a, Scalar b, const DataLayout &layout) {
  auto packs = [&](Scalar whole, Scalar part) {
    uint64_t size = layout.getTypeStoreSize(whole.type);
    uint64_t partSize = layout.getTypeStoreSize(part.type);
    return whole.type->isIntegerTy() &&
           (partSize < size || part.type->isIntegerTy()) &&
           whole.offset <= part.offset &&
           part.offset + partSize <= whole.offset + size;
  };
  return a == b || packs(a, b) || packs(b, a);
}

namespace {
/// Builds one adapter. After a mismatch it goes on with poison, and `finish`
/// reports the first.
class AdapterBuilder {
public:
  AdapterBuilder(Function &primal, StringRef key, ArrayRef<Type *> parameters,
                 ArrayRef<Type *> members);

  Argument *argument(unsigned index) { return adapter->getArg(index); }
  Type *returnedType() { return resultType(rule); }

  /// Passes the primal's arguments, with their shadows or tangents.
  void passArguments();
  /// Passes a value, which takes two parameters if it is a struct.
  void passWhole(Value *value, const Twine &what);
  /// Passes the tape, of the type that `tapeType` gave.
  void passTape(Value *tape);
  void callRule();
  /// Reads a part of what the rule returned.
  Value *read(Type *type, uint64_t offset, const Twine &what);
  /// Checks that the rule returned nothing past `end`.
  void expectEnd(uint64_t end, const Twine &what);
  /// Calls the function itself, for a rule that does not return its result.
  Value *callPrimal();
  Expected<Function *> finish(ArrayRef<Value *> members);

private:
  void mismatch(const Twine &text);
  Argument *nextParameter() const;
  void pass(Value *value, const Twine &what);
  Value *spill(Value *value);
  CallInst *call(Function &callee, ArrayRef<Value *> operands);

  Function &primal, &rule;
  bool withTangents;
  const DataLayout &layout;
  Function *adapter;
  IRBuilder<> builder;
  SmallVector<Argument *> ruleParameters;
  SmallVector<Value *> primalArguments, ruleArguments;
  Value *returned = nullptr;
  std::string problem;
};
} // namespace

AdapterBuilder::AdapterBuilder(Function &primal, StringRef key,
                               ArrayRef<Type *> parameters,
                               ArrayRef<Type *> members)
    : primal(primal), rule(*ruleOf(primal, key)),
      withTangents(key == derivativeKey), layout(primal.getDataLayout()),
      adapter(Function::Create(
          FunctionType::get(StructType::get(primal.getContext(), members),
                            parameters, /*isVarArg=*/false),
          GlobalValue::InternalLinkage,
          adapterPrefix + key + "." + primal.getName(), primal.getParent())),
      builder(BasicBlock::Create(primal.getContext(), "", adapter)),
      ruleParameters(visibleParameters(rule)) {
  // Vectors travel in the registers that the target features allow.
  for (StringRef name : {"target-cpu", "target-features"})
    if (rule.hasFnAttribute(name))
      adapter->addFnAttr(rule.getFnAttribute(name));
}

void AdapterBuilder::mismatch(const Twine &text) {
  if (problem.empty())
    problem = text.str();
}

Argument *AdapterBuilder::nextParameter() const {
  size_t index = ruleArguments.size();
  return index < ruleParameters.size() ? ruleParameters[index] : nullptr;
}

Value *AdapterBuilder::spill(Value *value) {
  Value *variable = builder.CreateAlloca(value->getType());
  builder.CreateStore(value, variable);
  return variable;
}

void AdapterBuilder::pass(Value *value, const Twine &what) {
  Argument *parameter = nextParameter();
  if (!parameter)
    return mismatch("lacks a parameter for " + what);
  if (!withTangents && parameter->getType()->isPointerTy() &&
      isByReference(primal, ruleArguments.size()))
    value = spill(value);
  if (parameter->getType() != value->getType())
    mismatch("takes " + describe(parameter->getType()) + " for " + what +
             ", which is " + describe(value->getType()));
  if (isa<Argument>(value) && value->getType()->isPointerTy() &&
      isIgnored(*parameter) && !parameter->hasByValAttr())
    cast<Argument>(value)->addAttr(Attribute::ReadNone);
  ruleArguments.push_back(value);
}

void AdapterBuilder::passArguments() {
  unsigned next = 0;
  for (Argument &parameter : primal.args()) {
    std::string what = "argument " + std::to_string(parameter.getArgNo() + 1);
    bool paired = isPaired(parameter.getType(), withTangents);
    if (Argument *taker = nextParameter()) {
      if (paired && isHalfOfStruct(parameter) && isHalfOfStruct(*taker))
        mismatch("must take each member of a small struct as a parameter of "
                 "its own, followed by its derivative");
      if (taker->hasByValAttr() && !parameter.hasByValAttr())
        mismatch("takes a struct for " + what);
    }
    primalArguments.push_back(argument(next));
    pass(argument(next++), what);
    if (!paired)
      continue;
    if (nextParameter() && nextParameter()->hasByValAttr() && !withTangents)
      mismatch("must take the shadow of " + what + " by address");
    pass(argument(next++), "the derivative of " + what);
  }
}

void AdapterBuilder::passWhole(Value *value, const Twine &what) {
  auto *record = dyn_cast<StructType>(value->getType());
  Argument *parameter = nextParameter();
  if (!record || !parameter || parameter->getType() == record)
    return pass(value, what);
  for (unsigned index : seq(record->getNumElements()))
    pass(builder.CreateExtractValue(value, index), what);
}

void AdapterBuilder::passTape(Value *tape) {
  if (isByReference(primal, ruleArguments.size()))
    return mismatch("must take its tape by value");
  for (unsigned index : seq(tape->getType()->getStructNumElements())) {
    Value *part = builder.CreateExtractValue(tape, index);
    bool inMemory = nextParameter() && nextParameter()->hasByValAttr();
    pass(inMemory ? spill(part) : part, "the tape");
  }
}

CallInst *AdapterBuilder::call(Function &callee, ArrayRef<Value *> operands) {
  CallInst *result = builder.CreateCall(&callee, operands);
  result->setCallingConv(callee.getCallingConv());
  result->setAttributes(
      callee.getAttributes().removeFnAttributes(callee.getContext()));
  return result;
}

void AdapterBuilder::callRule() {
  if (nextParameter() || rule.isVarArg())
    mismatch("has too many parameters");
  if (!problem.empty())
    return;
  if (Argument *hidden = hiddenResult(rule)) {
    AllocaInst *variable = builder.CreateAlloca(returnedType());
    variable->setAlignment(
        std::max(variable->getAlign(), hidden->getParamAlign().valueOrOne()));
    returned = variable;
    ruleArguments.insert(ruleArguments.begin() + hidden->getArgNo(), returned);
  }
  Value *result = call(rule, ruleArguments);
  if (!result->getType()->isVoidTy())
    returned = spill(result);
}

Value *AdapterBuilder::read(Type *type, uint64_t offset, const Twine &what) {
  SmallVector<Scalar> wanted = scalarsOf(type, layout), present;
  if (returned)
    present = scalarsOf(returnedType(), layout);
  for (Scalar scalar : wanted) {
    scalar.offset += offset;
    if (none_of(present, [&](Scalar s) { return agree(s, scalar, layout); }))
      mismatch("must return " + what);
  }
  if (wanted.empty() || !problem.empty())
    return Constant::getNullValue(type);
  return builder.CreateAlignedLoad(
      type, builder.CreatePtrAdd(returned, builder.getInt64(offset)), Align(1));
}

void AdapterBuilder::expectEnd(uint64_t end, const Twine &what) {
  if (returned && any_of(scalarsOf(returnedType(), layout),
                         [&](Scalar scalar) { return scalar.offset >= end; }))
    mismatch("must return " + what);
}

Value *AdapterBuilder::callPrimal() {
  for (Value *value : primalArguments)
    cast<Argument>(value)->removeAttr(Attribute::ReadNone);
  return call(primal, primalArguments);
}

Expected<Function *> AdapterBuilder::finish(ArrayRef<Value *> members) {
  if (!problem.empty()) {
    adapter->eraseFromParent();
    return createStringError("'" + readableName(rule.getName()) +
                             "', a custom rule of '" +
                             readableName(primal.getName()) + "', " + problem);
  }
  Value *record = Constant::getNullValue(adapter->getReturnType());
  for (auto [index, value] : enumerate(members))
    record = builder.CreateInsertValue(record, value, index);
  builder.CreateRet(record);
  markParameterAccess(primalArguments);
  return adapter;
}

/// Where a member of `type` follows one that ends at `end`.
static uint64_t offsetAfter(uint64_t end, Type *type,
                            const DataLayout &layout) {
  return alignTo(end, layout.getABITypeAlign(withoutFloatPairs(type)));
}

static Expected<Function *> adaptTangent(Function &primal) {
  const DataLayout &layout = primal.getDataLayout();
  Type *result = primal.getReturnType();
  SmallVector<Type *> types(result->isVoidTy() ? 0 : 1 + isPaired(result, true),
                            result);
  AdapterBuilder adapter(primal, derivativeKey, pairedTypes(primal, true),
                         types);
  adapter.passArguments();
  adapter.callRule();
  uint64_t size = endOf(result, layout);
  uint64_t returned = endOf(adapter.returnedType(), layout);
  if (types.empty()) {
    adapter.expectEnd(0, "nothing");
    return adapter.finish({});
  }
  if (types.size() == 1)
    return adapter.finish(adapter.read(result, 0, "the result"));
  StringRef what = "the tangent, or a struct of the result and the tangent";
  Value *first = adapter.read(result, 0, what);
  if (returned <= size)
    return adapter.finish({adapter.callPrimal(), first});
  uint64_t offset = offsetAfter(size, result, layout);
  adapter.expectEnd(offset + size, what);
  return adapter.finish({first, adapter.read(result, offset, what)});
}

/// A struct of the parameters that the reverse rule has after the seed.
static StructType *tapeType(Function &primal) {
  SmallVector<Argument *> all = visibleParameters(*ruleOf(primal, gradientKey));
  size_t first = pairedTypes(primal, false).size();
  if (Type *result = primal.getReturnType(); holdsFloat(result)) {
    bool isSplit = result->isStructTy() && first < all.size() &&
                   all[first]->getType() != result;
    first += isSplit ? result->getStructNumElements() : 1;
  }
  SmallVector<Type *> parts;
  for (Argument *part : drop_begin(all, std::min(first, all.size())))
    parts.push_back(withoutNames(
        part->hasByValAttr() ? part->getParamByValType() : part->getType()));
  return StructType::get(primal.getContext(), parts);
}

static Expected<Function *> adaptForward(Function &primal) {
  const DataLayout &layout = primal.getDataLayout();
  Type *tapeParts = tapeType(primal), *result = primal.getReturnType();
  SmallVector<Type *> types{tapeParts};
  if (!result->isVoidTy())
    types.append(result->isPointerTy() ? 2 : 1, result);
  AdapterBuilder adapter(primal, augmentKey, pairedTypes(primal, false), types);
  adapter.passArguments();
  adapter.callRule();
  StringRef what = "the tape that the reverse rule takes, and then the result";
  Value *tape = adapter.read(tapeParts, 0, what);
  if (result->isVoidTy())
    return adapter.finish(tape);
  uint64_t tapeEnd = endOf(tapeParts, layout), size = endOf(result, layout);
  uint64_t end = endOf(adapter.returnedType(), layout);
  if (result->isPointerTy()) {
    what = "any tape, then the result, and then its shadow";
    uint64_t last =
        std::max(end, offsetAfter(tapeEnd, result, layout) + 2 * size) - size;
    return adapter.finish({tape, adapter.read(result, last - size, what),
                           adapter.read(result, last, what)});
  }
  if (end <= tapeEnd)
    return adapter.finish({tape, adapter.callPrimal()});
  // The result comes last, whatever padding or unused tape precedes it.
  uint64_t earliest = offsetAfter(tapeEnd, result, layout);
  uint64_t offset = std::max(earliest, end - std::min(end, size));
  // More than padding means that the two rules disagree about the tape.
  if (tapeEnd != 0 && offset - earliest >= sizeof(uint64_t))
    adapter.expectEnd(0, what);
  return adapter.finish({tape, adapter.read(result, offset, what)});
}

static Expected<Function *> adaptReverse(Function &primal) {
  const DataLayout &layout = primal.getDataLayout();
  SmallVector<Type *> parameters = pairedTypes(primal, false);
  SmallVector<Type *> types = filter_to_vector(parameters, holdsFloat);
  bool hasSeed = holdsFloat(primal.getReturnType());
  if (hasSeed)
    parameters.push_back(primal.getReturnType());
  parameters.push_back(tapeType(primal));
  AdapterBuilder adapter(primal, gradientKey, parameters, types);
  adapter.passArguments();
  if (hasSeed)
    adapter.passWhole(adapter.argument(parameters.size() - 2), "the seed");
  adapter.passTape(adapter.argument(parameters.size() - 1));
  adapter.callRule();
  StringRef what = "one gradient for each float that is passed by value";
  SmallVector<Value *> gradients;
  uint64_t end = 0;
  for (Type *type : types) {
    uint64_t offset = offsetAfter(end, type, layout);
    gradients.push_back(adapter.read(type, offset, what));
    end = offset + endOf(type, layout);
  }
  adapter.expectEnd(end, what);
  return adapter.finish(gradients);
}

Expected<SmallVector<Adapter, 2>> adaptRules(Function &primal, bool isReverse) {
  using namespace mlir::autodiff;
  Type *result = primal.getReturnType();
  if (primal.isVarArg() || (holdsPointer(result) && !result->isPointerTy()))
    return createStringError(
        "'" + readableName(primal.getName()) +
        "' cannot have a custom rule, since it is variadic or returns a "
        "struct with a pointer; give it fixed parameters, with one for its "
        "output");
  auto isScalable = [&](StringRef key) {
    Function *rule = ruleOf(primal, key);
    return rule && hasScalable(rule->getFunctionType());
  };
  if (hasScalable(primal.getFunctionType()) ||
      (isReverse ? isScalable(augmentKey) || isScalable(gradientKey)
                 : isScalable(derivativeKey)))
    return createStringError(
        "'" + readableName(primal.getName()) +
        "' cannot have a custom rule, since it or the rule passes a scalable "
        "vector; use vectors of fixed size");
  Expected<Function *> first =
      isReverse ? adaptForward(primal) : adaptTangent(primal);
  if (!first)
    return first.takeError();
  if (!isReverse)
    return SmallVector<Adapter, 2>{{tangentRuleAttrName, *first}};
  Expected<Function *> second = adaptReverse(primal);
  if (!second)
    return second.takeError();
  return SmallVector<Adapter, 2>{{forwardRuleAttrName, *first},
                                 {reverseRuleAttrName, *second}};
}

Function *inactiveIdentity(Type *type, Module &module) {
  auto *identity =
      cast<Function>(module
                         .getOrInsertFunction(
                             (adapterPrefix + describe(type)).str(), type, type)
                         .getCallee());
  if (!identity->isDeclaration())
    return identity;
  identity->setLinkage(GlobalValue::InternalLinkage);
  identity->addFnAttr(inactiveKey);
  identity->setDoesNotAccessMemory();
  identity->setDoesNotThrow();
  identity->setWillReturn();
  IRBuilder<>(BasicBlock::Create(module.getContext(), "", identity))
      .CreateRet(identity->getArg(0));
  return identity;
}

void eraseUnusedAdapters(Module &module) {
  for (Function &function : make_early_inc_range(module))
    if (function.getName().starts_with(adapterPrefix) && function.use_empty())
      function.eraseFromParent();
}

} // namespace enzyme_mlir
