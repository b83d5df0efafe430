#include "Requests.h"

#include "../../Names.h"
#include "../../Requests/Bind.h"
#include "../../Requests/Resolve.h"
#include "Checks.h"
#include "Closures.h"
#include "Lower.h"
#include "Statements.h"
#include "Support.h"
#include "Wording.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// On a request in a procedure that its own file calls.
static constexpr StringLiteral hasCallersKey = "enzyme.has-callers";

bool isModuleRequest(const CallBase &request) {
  return actualsOf(request).has_value();
}

static bool hasCallers(const Function &function) {
  return any_of(function.users(), [&](const User *user) {
    const auto *call = dyn_cast<CallBase>(user);
    return call && call->getCalledOperand() == &function;
  });
}

void readRequests(Module &module, Reporter &reporter) {
  if (!isUnoptimizedFortran(module))
    return;
  for (CallBase *request : findRequests(module)) {
    // Fewer operands than that are of a name that the user has chosen.
    constexpr unsigned moduleOperands = 69;
    if (request->getCalledOperand()->getName().starts_with("module__enzyme_") &&
        request->arg_size() == moduleOperands)
      request = &preserveActuals(*request);
    if (hasCallers(*request->getFunction()))
      request->addFnAttr(Attribute::get(module.getContext(), hasCallersKey));
    replaceTrampolines(*request);
  }
  expandStatements(module, reporter);
  recordDummies(module);
}

/// Whether another file may yet tell how `callee` takes its arguments.
static bool needsOtherFiles(const Function &callee) {
  return callee.isDeclaration() ||
         any_of(callee.args(), [](const Argument &parameter) {
           if (!parameter.getType()->isPointerTy())
             return false;
           Dummy dummy = describeDummy(parameter);
           return !dummy.destinations.empty() && !dummy.isPlain &&
                  dummy.passing != Dummy::Address &&
                  dummy.passing != Dummy::Procedure;
         });
}

static Error lowerFor(CallBase &request, Function &callee) {
  if (Error error = checkHasDerivative(callee, modeOf(request)))
    return error;
  Expected<Plan> plan =
      match(actualsOf(request).value_or(Actuals()), callee,
            entryPointOf(request).value_or(EntryPoint::Reverse));
  if (!plan)
    return plan.takeError();
  lower(request, *plan);
  return Error::success();
}

/// Without a module's interface, nothing has matched the two sides. This looks
/// only at calls that are evidently one value and its shadows for each dummy.
static Error checkImplicit(CallBase &request, Function &callee) {
  Expected<Request> parsed = parseRequest(request, callee);
  if (!parsed) {
    consumeError(parsed.takeError());
    return Error::success();
  }
  IRBuilder<> builder(&request);
  auto parameters = drop_begin(callee.args(), callee.hasStructRetAttr());
  for (auto [index, parameter, argument] :
       enumerate(parameters, parsed->arguments)) {
    if (!parameter.getType()->isPointerTy())
      continue;
    Dummy::Passing wanted = describeDummy(parameter).passing;
    std::string name = "argument " + utostr(index + 1) + " of '" +
                       sourceName(callee.getName()) + "'";
    SmallVector<Operand> operands{argument.primal};
    append_range(operands, argument.shadows);
    for (const Operand &operand : operands) {
      Dummy::Passing given = passingOf(operand.value);
      if (wanted == Dummy::Descriptor && given != Dummy::Descriptor &&
          !isa<ConstantPointerNull>(operand.value) &&
          !(given == Dummy::Unknown && isa<Argument>(operand.value)))
        return createStringError(
            name + " is of assumed shape, allocatable, a pointer or "
                   "polymorphic, but this call passes a bare address; write "
                   "'use enzyme', and call 'enzyme_autodiff' or "
                   "'enzyme_fwddiff'");
      if (wanted == Dummy::Address && given == Dummy::Descriptor)
        return createStringError(
            name + " takes a bare address, but this call passes a descriptor; "
                   "declare the same dummy argument in the entry point's "
                   "interface, or write 'use enzyme'");
    }
    for (const Operand &shadow : argument.shadows)
      if (wanted == Dummy::Descriptor)
        callSupport(builder, "checkShadow",
                    {argument.primal.value, shadow.value,
                     builder.getInt64(SameStrides),
                     builder.CreateGlobalString(placeOf(request) + name)});
  }
  return Error::success();
}

/// Characters with shadows bring two hidden lengths each.
static CallBase &dropShadowLengths(CallBase &request, const Function &callee) {
  auto isWord = [](const Value *value) {
    return value->getType()->isIntegerTy(64);
  };
  SmallVector<Value *> operands(request.args());
  SmallVector<const Value *> parameters(make_pointer_range(callee.args()));
  size_t given = find_if_not(reverse(operands), isWord) - operands.rbegin();
  size_t wanted =
      find_if_not(reverse(parameters), isWord) - parameters.rbegin();
  if (wanted == 0 || given != 2 * wanted || !isFortranName(callee.getName()) ||
      any_of(drop_end(operands, given),
             [](Value *value) { return !value->getType()->isPointerTy(); }))
    return request;
  size_t first = operands.size() - given;
  for (size_t i : seq(wanted))
    operands[first + i] = operands[first + 2 * i];
  operands.truncate(first + wanted);
  CallInst *shorter = IRBuilder<>(&request).CreateCall(
      FunctionType::get(request.getType(), /*isVarArg=*/true),
      request.getCalledOperand(), operands);
  request.replaceAllUsesWith(shorter);
  request.eraseFromParent();
  return *shorter;
}

/// A procedure that takes the one to differentiate as an argument has been
/// inlined into its callers here. Fortran cannot say that it has no others.
static Error rejectUnknown(CallBase &request) {
  if (!isa<Argument>(request.getArgOperand(0)) ||
      !request.hasFnAttr(hasCallersKey) || hasCallers(*request.getFunction()))
    return createStringError(
        "the procedure to differentiate is not known at compile time; name it "
        "in the request, or if it is a dummy argument, " +
        ("define the caller in this file, or use LTO: compile each file with "
         "-flto, and link with " +
         linkFlags)
            .str());
  IRBuilder<> builder(&request);
  callSupport(builder, "stop",
              {builder.CreateGlobalString(placeOf(request)),
               builder.CreateGlobalString(
                   "the procedure to differentiate comes from another file; "
                   "compile and link with LTO")});
  if (!request.getType()->isVoidTy())
    request.replaceAllUsesWith(Constant::getNullValue(request.getType()));
  request.eraseFromParent();
  return Error::success();
}

static void lowerRequest(CallBase &request, bool canWait, Reporter &reporter) {
  auto attempt = [&](CallBase &site, function_ref<Error()> action) {
    Error error = action();
    if (!error)
      return;
    reporter.error(site, toString(std::move(error)));
    if (site.use_empty())
      site.eraseFromParent();
  };
  if (calleeIndex(request) >= request.arg_size())
    return;
  Value *chosen = request.getArgOperand(calleeIndex(request));
  SmallVector<Function *> callees = resolveFunctions(chosen);
  bool isModule = isModuleRequest(request);
  if (callees.empty() && !canWait && (isModule || isa<Argument>(chosen)))
    return attempt(request, [&] { return rejectUnknown(request); });
  if (canWait && any_of(make_pointee_range(callees), needsOtherFiles) &&
      isModule)
    return;
  if (!isModule && callees.size() == 1) {
    CallBase &site = dropShadowLengths(request, *callees.front());
    return attempt(site, [&] { return checkImplicit(site, *callees.front()); });
  }
  for (Function *callee :
       isModule ? ArrayRef(callees) : ArrayRef<Function *>()) {
    CallBase &site =
        callee == callees.back()
            ? request
            : splitOffCase(request,
                           IRBuilder<>(&request).CreateICmpEQ(chosen, callee));
    attempt(site, [&] { return lowerFor(site, *callee); });
  }
}

void lowerRequests(Module &module, bool canWait, Reporter &reporter) {
  if (!hasFortran(module))
    return;
  for (CallBase *request : findRequests(module)) {
    if (!isUnoptimizedFortran(module) && !isModuleRequest(*request))
      continue;
    replaceTrampolines(*request);
    lowerRequest(*request, canWait, reporter);
  }
  linkSupport(module);
}

} // namespace enzyme_mlir::fortran
