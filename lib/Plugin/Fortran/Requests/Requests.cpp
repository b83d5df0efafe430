#include "Requests.h"

#include "../../Names.h"
#include "../../Requests/Bind.h"
#include "../../Requests/Resolve.h"
#include "Closures.h"
#include "Implicit.h"
#include "Lower.h"
#include "Statements.h"
#include "Support.h"
#include "Wording.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// On a request in a procedure that its own file calls.
static constexpr StringLiteral hasCallersKey = "enzyme.has-callers";

/// On a request that has not been lowered or checked yet.
static constexpr StringLiteral pendingKey = "enzyme.pending";

bool isPending(const CallBase &request) {
  return request.hasFnAttr(pendingKey);
}

static bool hasCallers(const Function &function) {
  return any_of(function.users(), [&](const User *user) {
    const auto *call = dyn_cast<CallBase>(user);
    return call && call->getCalledOperand() == &function;
  });
}

static bool comesFromModule(const CallBase &request) {
  // The procedure, 64 arguments and 4 keywords.
  constexpr unsigned operands = 69;
  return request.getCalledOperand()->getName().starts_with("module__enzyme_") &&
         request.arg_size() == operands;
}

/// Where Flang inlines an intrinsic, it promises that indices do not wrap as
/// unsigned numbers. But `cshift` adds negative offsets to them.
static void dropUnsignedPromises(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (isa<OverflowingBinaryOperator>(instruction))
        instruction.setHasNoUnsignedWrap(false);
}

void readRequests(Module &module, Reporter &reporter) {
  if (!isUnoptimizedFortran(module))
    return;
  dropUnsignedPromises(module);
  for (CallBase *request : findRequests(module)) {
    if (isPending(*request) || calleeIndex(*request) >= request->arg_size())
      continue;
    request = comesFromModule(*request) ? &preserveActuals(*request)
                                        : &preservePassing(*request);
    request->addFnAttr(Attribute::get(module.getContext(), pendingKey, "yes"));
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

/// A request takes the address of its procedure.
static bool mayBeDifferentiated(const Function &function) {
  SetVector<const Function *> reached;
  reached.insert(&function);
  for (unsigned i = 0; i < reached.size(); ++i) {
    if (reached[i]->hasAddressTaken() ||
        reached[i]->getName().contains(hostSuffix))
      return true;
    for (const User *user : reached[i]->users())
      if (const auto *call = dyn_cast<CallBase>(user))
        reached.insert(call->getFunction());
  }
  return false;
}

static Error lowerFor(CallBase &request, Function &callee, bool canWait) {
  if (entryPointOf(request) != EntryPoint::SecondHalf ||
      !isImplicitRequest(request))
    if (Error error = checkHasDerivative(callee, modeOf(request)))
      return error;
  std::optional<Actuals> actuals = actualsOf(request);
  if (!actuals)
    return checkImplicit(request, callee);
  Expected<Plan> plan = match(
      *actuals, callee, entryPointOf(request).value_or(EntryPoint::Reverse));
  if (!plan)
    return plan.takeError();
  plan->mayBeNested = canWait || !isUnoptimizedFortran(*callee.getParent()) ||
                      mayBeDifferentiated(*request.getFunction());
  lower(request, *plan);
  return Error::success();
}

static void erase(CallBase &request) {
  if (!request.getType()->isVoidTy())
    request.replaceAllUsesWith(Constant::getNullValue(request.getType()));
  request.eraseFromParent();
}

/// A procedure that takes the one to differentiate as an argument has been
/// inlined into its callers here. Fortran cannot say that it has no others.
static void rejectUnknown(CallBase &request, Reporter &reporter) {
  IRBuilder<> builder(&request);
  if (isa<Argument>(request.getArgOperand(calleeIndex(request))) &&
      request.hasFnAttr(hasCallersKey) && !hasCallers(*request.getFunction()))
    callSupport(builder, "stop",
                {builder.CreateGlobalString(placeOf(request)),
                 builder.CreateGlobalString(
                     "the procedure to differentiate comes from another file; "
                     "compile and link with LTO")});
  else
    reporter.error(request,
                   "the procedure to differentiate is not known at compile "
                   "time; name it in the request, or if it is a dummy "
                   "argument, put the callers in this file or use LTO");
  erase(request);
}

static void lowerRequest(CallBase &request, bool canWait, Reporter &reporter) {
  Value *chosen = request.getArgOperand(calleeIndex(request));
  SmallVector<Function *> callees = resolveFunctions(chosen);
  if (canWait &&
      (callees.empty() || any_of(make_pointee_range(callees), needsOtherFiles)))
    return;
  if (callees.empty())
    return rejectUnknown(request, reporter);
  request.removeFnAttr(pendingKey);
  for (Function *callee : callees) {
    CallBase *site = &request;
    if (IRBuilder<> builder(site); callee != callees.back())
      site = &splitOffCase(
          request,
          builder.CreateICmpEQ(chosen, builder.CreateBitOrPointerCast(
                                           callee, chosen->getType())));
    site->setArgOperand(
        calleeIndex(*site),
        IRBuilder<>(site).CreateBitOrPointerCast(callee, chosen->getType()));
    if (isImplicitRequest(*site))
      site = &dropShadowLengths(*site, *callee);
    if (Error error = lowerFor(*site, *callee, canWait)) {
      reporter.error(*site, toString(std::move(error)));
      erase(*site);
    }
  }
}

void lowerRequests(Module &module, bool canWait, Reporter &reporter) {
  if (!hasFortran(module))
    return;
  for (CallBase *request : findRequests(module)) {
    if (!isPending(*request))
      continue;
    replaceTrampolines(*request);
    lowerRequest(*request, canWait, reporter);
  }
  linkSupport(module);
}

} // namespace enzyme_mlir::fortran
