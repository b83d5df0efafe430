#include "Implicit.h"

#include "../../Names.h"
#include "../../Requests/Request.h"
#include "../../Requests/Resolve.h"
#include "../TypeInfo.h"
#include "Checks.h"
#include "Dummies.h"
#include "Support.h"
#include "Wording.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// On a request: a digit for each operand, which is its `Dummy::Passing`.
static constexpr StringLiteral passingKey = "enzyme.passing";

/// One entry point may have many prototypes, which LLVM would try to reconcile.
static CallBase &callAgain(CallBase &request, ArrayRef<Value *> operands) {
  StringRef name = entryPointName(*cast<Function>(request.getCalledOperand()));
  std::string symbol = ("implicit" + name + ".").str();
  raw_string_ostream(symbol) << *request.getType();
  CallInst *call = IRBuilder<>(&request).CreateCall(
      request.getModule()->getOrInsertFunction(
          symbol, FunctionType::get(request.getType(), /*isVarArg=*/true)),
      operands);
  call->setAttributes(request.getAttributes());
  request.replaceAllUsesWith(call);
  request.eraseFromParent();
  return *call;
}

static bool isWord(const Value *value) {
  return value->getType()->isIntegerTy(64);
}

CallBase &preservePassing(CallBase &request) {
  std::string digits;
  for (Value *operand : request.args())
    digits += hexdigit(operand->getType()->isPointerTy() ? passingOf(operand)
                                                         : Dummy::Unknown);
  request.addFnAttr(Attribute::get(request.getContext(), passingKey, digits));
  request.addFnAttr(Attribute::NoMerge);
  // A variadic function cannot return in memory.
  return request.hasStructRetAttr()
             ? request
             : callAgain(request, SmallVector<Value *>(request.args()));
}

bool isImplicitRequest(const CallBase &request) {
  return request.hasFnAttr(passingKey);
}

CallBase &dropShadowLengths(CallBase &request, const Function &callee) {
  SmallVector<Value *> operands(request.args());
  SmallVector<const Value *> parameters(make_pointer_range(callee.args()));
  size_t given = find_if_not(reverse(operands), isWord) - operands.rbegin();
  size_t wanted =
      find_if_not(reverse(parameters), isWord) - parameters.rbegin();
  if (wanted == 0 || given != 2 * wanted || !isFortranName(callee.getName()) ||
      request.hasStructRetAttr() ||
      any_of(drop_end(operands, given),
             [](Value *value) { return !value->getType()->isPointerTy(); }))
    return request;
  size_t first = operands.size() - given;
  for (size_t i : seq(wanted))
    operands[first + i] = operands[first + 2 * i];
  operands.truncate(first + wanted);
  return callAgain(request, operands);
}

static Dummy::Passing passingOf(const CallBase &request, const Value *operand) {
  StringRef digits = request.getFnAttr(passingKey).getValueAsString();
  size_t index = find(request.args(), operand) - request.arg_begin();
  return index < digits.size()
             ? static_cast<Dummy::Passing>(hexDigitValue(digits[index]))
             : Dummy::Unknown;
}

static Error checkPassing(const CallBase &request, const Value *operand,
                          Dummy::Passing wanted, StringRef name) {
  Dummy::Passing given = passingOf(request, operand);
  // An allocatable dummy that the requester only hands on shows no descriptor.
  bool mayBeDescriptor = given == Dummy::Descriptor ||
                         isa<ConstantPointerNull>(operand) ||
                         (given == Dummy::Unknown && isa<Argument>(operand));
  if (wanted == Dummy::Descriptor && !mayBeDescriptor)
    return createStringError(
        name + " is of assumed shape, allocatable, a pointer or polymorphic, "
               "but this call passes a bare address; write 'use enzyme', and "
               "call 'enzyme_autodiff' or 'enzyme_fwddiff'");
  if (wanted == Dummy::Address && given == Dummy::Descriptor)
    return createStringError(
        name + " takes a bare address, but this call passes a descriptor; "
               "declare the same dummy argument in the entry point's "
               "interface, or write 'use enzyme'");
  return Error::success();
}

/// The description of the derived type at `address`, if its uses show one.
static Constant *derivedTypeAt(const Value *address, const Module &module) {
  SmallVector<Type *> types;
  if (const auto *variable = dyn_cast<AllocaInst>(address))
    types.push_back(variable->getAllocatedType());
  else if (const auto *global = dyn_cast<GlobalVariable>(address))
    types.push_back(global->getValueType());
  else if (isa<Argument>(address))
    for (const User *user : address->users())
      if (const auto *step = dyn_cast<GEPOperator>(user))
        types.push_back(step->getSourceElementType());
  for (Type *type : types)
    if (auto *record = dyn_cast<StructType>(type))
      if (const GlobalVariable *description = descriptionOf(*record, module))
        return const_cast<GlobalVariable *>(description);
  return nullptr;
}

static void watchShadow(CallBase &request, Value *value, Value *shadow,
                        const Dummy &dummy, bool mayShare, StringRef name) {
  IRBuilder<> before(&request), after(request.getNextNode());
  auto place = [&] {
    return before.CreateGlobalString(placeOf(request) + name.str());
  };
  if (dummy.passing == Dummy::Descriptor) {
    int strictness = dummy.isRedefined ? SameStatus : SameStrides;
    callSupport(before, "checkShadow",
                {value, shadow, before.getInt64(strictness),
                 before.getInt64(mayShare), place()});
    callSupport(after, dummy.isRedefined ? "followDescriptor" : "follow",
                {value, shadow});
  } else if (Constant *type = derivedTypeAt(value, *request.getModule())) {
    callSupport(before, "checkRecord",
                {type, value, shadow, before.getInt64(mayShare), place()});
    callSupport(after, "followRecord", {type, value, shadow});
  }
}

/// C's messages list what they expect in terms of pointers.
static Error respell(Error error, const CallBase &request) {
  std::string text = toString(std::move(error));
  text = Regex("parameter ([0-9])").sub("argument \\1", text);
  bool isByReference = all_of(request.args(), [](const Value *operand) {
    return operand->getType()->isPointerTy() || isWord(operand);
  });
  if (isByReference)
    text = Regex("after the function, expected.*")
               .sub("without the module 'enzyme', each argument needs a shadow "
                    "after it, even an integer, or 'enzyme_const' before it",
                    text);
  return createStringError(text);
}

Error checkImplicit(CallBase &request, Function &callee) {
  Expected<Request> parsed = parseRequest(request, callee);
  if (!parsed)
    return respell(parsed.takeError(), request);
  auto parameters = drop_begin(callee.args(), callee.hasStructRetAttr());
  for (auto [index, parameter, argument] :
       enumerate(parameters, parsed->arguments)) {
    if (!parameter.getType()->isPointerTy())
      continue;
    Dummy dummy = describeDummy(parameter);
    std::string name = "argument " + utostr(index + 1) + " of '" +
                       sourceName(callee.getName()) + "'";
    Value *value = argument.primal.value;
    if (Error error = checkPassing(request, value, dummy.passing, name))
      return error;
    for (const Operand &shadow : argument.shadows) {
      if (Error error =
              checkPassing(request, shadow.value, dummy.passing, name))
        return error;
      if (!shadow.stride && !argument.primal.byValue)
        watchShadow(request, value, shadow.value, dummy,
                    parsed->flags.runtimeActivity, name);
    }
  }
  return Error::success();
}

} // namespace enzyme_mlir::fortran
