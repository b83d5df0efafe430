#include "Lower.h"

#include "../../Requests/Tapes.h"
#include "../Descriptors.h"
#include "../Loans.h"
#include "Adapter.h"
#include "Boxes.h"
#include "Staging.h"
#include "Support.h"

#include <functional>

using namespace llvm;

namespace enzyme_mlir::fortran {

namespace {
class Lowering {
public:
  Lowering(CallBase &call, const Plan &plan)
      : call(call), plan(plan), host(&call), staging(call, plan, host),
        adapter(*plan.callee), body(adapter.body()) {
    for (Argument &parameter : plan.callee->args())
      arguments.push_back(Constant::getNullValue(parameter.getType()));
  }

  void run();

private:
  Value *passRebuilt(const Binding &binding);
  void passValue(const Binding &binding);
  void passAsGiven(const Binding &binding);
  bool mayLendRecords(const Binding &binding) const;
  Value *lendRecords(Binding binding, Value *argument);
  void pass(const Binding &binding);
  void passGlobal(const Binding &binding);
  void passHiddenResult(const Binding &result);
  CallInst *callProcedure();
  SmallVector<Value *> flags();

  CallBase &call;
  const Plan &plan;
  IRBuilder<> host;
  Staging staging;
  Adapter adapter;
  IRBuilder<> &body;
  /// What the adapter passes to the procedure.
  SmallVector<Value *> arguments;
  /// Emitters of the code after that call.
  std::vector<std::function<void()>> afterCall;
};
} // namespace

void Lowering::passValue(const Binding &binding) {
  constexpr uint64_t word = 8;
  unsigned first = binding.parameter->getArgNo();
  if (Value *procedure = binding.primal.address;
      procedure && binding.primal.isCAddress()) {
    Value *imported = adapter.importArgument({procedure});
    arguments[first] = isa<Constant>(procedure) ? procedure : imported;
    return;
  }
  Value *memory =
      adapter.importArgument(staging.memoryOf(binding, LargeEnough));
  for (unsigned part : seq(binding.parameterCount))
    arguments[first + part] = body.CreateAlignedLoad(
        arguments[first + part]->getType(),
        body.CreatePtrAdd(memory, body.getInt64(part * word)), Align(1));
}

static bool isLent(const Binding &binding) {
  return binding.dummy.isRedefined && binding.parameter->hasNoAliasAttr() &&
         !binding.shadows.empty() && binding.primal.isFloat();
}

/// Seeds and gradients belong to the memory that the caller has seen. So in
/// reverse mode the procedure gets a copy of an array that it may reallocate.
void Lowering::passAsGiven(const Binding &binding) {
  bool isOriginal = binding.passesOriginals();
  staging.check(binding, isOriginal ? SameStatus : SameStrides);
  auto given = [&](const Actual &actual) {
    return isOriginal ? actual.original : actual.descriptor;
  };
  Adapter::Import import{given(binding.primal)};
  for (const Actual &shadow : binding.shadows)
    import.shadows.push_back(given(shadow));
  import.isUnaliased = binding.parameter->hasNoAliasAttr();
  import.isNotOverwritten = binding.isNotOverwritten;
  Value *descriptor = adapter.importArgument(import);
  arguments[binding.parameter->getArgNo()] = descriptor;
  if (plan.entry != EntryPoint::Reverse || !isLent(binding))
    return;
  StringRef suffix = suffixFor(binding.primal.type);
  Value *bytes = adapter.importConstant(staging.bytesOf(import.primal));
  Value *own =
      callSupport(body, "lend" + suffix, {descriptor, bytes}, body.getPtrTy());
  Value *message = staging.text(
      binding, " has changed its size, so its seeds and gradients no "
               "longer fit it; give it its final shape before the request, "
               "or deallocate it and its shadow, and pass any initial "
               "values as an argument of their own");
  afterCall.emplace_back([=] {
    callSupport(body, "reclaim" + suffix, {descriptor, own, bytes, message});
  });
}

/// A dummy that may be a target stays in place, if its shadows allow that.
Value *Lowering::passRebuilt(const Binding &binding) {
  Value *staysInPlace =
      host.getInt1(!binding.dummy.isNoTarget && binding.takesStrides() &&
                   binding.primal.rank != 0);
  if (staysInPlace == host.getTrue())
    for (const Actual &shadow : binding.shadows)
      staysInPlace = host.CreateAnd(
          staysInPlace, host.CreateIsNotNull(callSupport(
                            host, "haveSameStrides",
                            {binding.primal.descriptor, shadow.descriptor},
                            host.getInt64Ty())));
  Value *when = host.CreateSelect(staysInPlace, host.getInt64(Never),
                                  host.getInt64(IfScattered));
  Value *base =
      adapter.importArgument(staging.memoryOf(binding, SameShape, when));
  return rebuild(binding, base, staysInPlace, host, adapter);
}

static bool mayBeTarget(const Binding &binding) {
  return binding.way != Binding::Absent && binding.way != Binding::ByValue &&
         (!binding.parameter->hasNoAliasAttr() || binding.dummy.isTarget);
}

bool Lowering::mayLendRecords(const Binding &binding) const {
  const Actual &actual = binding.primal;
  if (plan.entry == EntryPoint::Forward || !actual.wholeRecords ||
      binding.shadows.empty() || binding.isNotOverwritten)
    return false;
  // A pointer is an address that the procedure may change or keep.
  if (binding.way == Binding::AsGiven)
    return binding.passesOriginals() && !mayBeTarget(binding);
  if (mayBeTarget(binding) && count_if(plan.arguments, mayBeTarget) > 1)
    return false;
  return binding.way == Binding::ByAddress ||
         (binding.way == Binding::Rebuilt &&
          !(actual.mayBeAbsent && binding.dummy.mayBeOptional));
}

/// Returns what the procedure gets in place of `argument`. See Note [Loans].
Value *Lowering::lendRecords(Binding binding, Value *argument) {
  bool isAddress = binding.way == Binding::ByAddress;
  binding.dummy.mayBeOptional = false;
  Value *original =
      isAddress ? rebuild(binding, argument, host.getFalse(), host, adapter)
                : argument;
  Value *copy = unallocatedRecords(binding.primal, body);
  Value *isOwner = body.getInt1(binding.way == Binding::AsGiven);
  auto emit = [=](StringRef name, Type *result) {
    FunctionCallee model = call.getModule()->getOrInsertFunction(
        name, result, body.getPtrTy(), body.getPtrTy(), body.getInt1Ty(),
        body.getInt1Ty());
    // Nothing calls the adapter itself, but -O0 links it.
    cast<Function>(model.getCallee())
        ->setLinkage(GlobalValue::ExternalWeakLinkage);
    return body.CreateCall(model, {original, copy, isOwner, body.getFalse()});
  };
  Value *isMade = emit(lendName, body.getInt1Ty());
  afterCall.emplace_back([=] { emit(reclaimName, body.getVoidTy()); });
  return body.CreateSelect(
      isMade, isAddress ? body.CreateLoad(body.getPtrTy(), copy) : copy,
      argument);
}

void Lowering::pass(const Binding &binding) {
  Value *&argument = arguments[binding.parameter->getArgNo()];
  if (binding.way == Binding::Absent)
    adapter.importArgument({argument});
  else if (binding.way == Binding::ByValue)
    passValue(binding);
  else if (binding.way == Binding::AsGiven)
    passAsGiven(binding);
  else if (binding.way == Binding::ByAddress)
    argument = adapter.importArgument(staging.memoryOf(binding, LargeEnough));
  else
    argument = passRebuilt(binding);
  if (mayLendRecords(binding))
    argument = lendRecords(binding, argument);
  if (binding.length)
    arguments[binding.length->getArgNo()] =
        adapter.importConstant(lengthOf(host, binding.primal));
}

/// The engine finds the derivatives of a global by its address. So the adapter
/// moves them there, by copying the values in before the call and out after it.
void Lowering::passGlobal(const Binding &binding) {
  const Actual &variable = binding.primal;
  Value *copy = adapter.importExtra(staging.memoryOf(binding, SameShape));
  callSupport(host, "expectContiguous",
              {variable.descriptor, staging.text(binding)});
  Value *address = variable.address;
  if (!address) {
    // Passed as an argument, it would be memory with a shadow of its own.
    auto *slot = new GlobalVariable(
        *call.getModule(), host.getPtrTy(), /*isConstant=*/false,
        GlobalValue::InternalLinkage, Constant::getNullValue(host.getPtrTy()),
        "enzyme.global", nullptr, GlobalValue::GeneralDynamicTLSModel);
    host.CreateStore(loadField(host, variable, BaseField),
                     host.CreateThreadLocalAddress(slot));
    address =
        body.CreateLoad(body.getPtrTy(), body.CreateThreadLocalAddress(slot));
  }
  std::string name = ("copy" + suffixFor(variable.type)).str();
  Value *bytes = adapter.importConstant(staging.bytesOf(variable.descriptor));
  callSupport(body, name, {address, copy, bytes});
  afterCall.emplace_back(
      [=] { callSupport(body, name, {copy, address, bytes}); });
}

void Lowering::passHiddenResult(const Binding &result) {
  Value *memory = adapter.importExtra(staging.memoryOfResult(result));
  arguments.front() = memory;
  if (result.way != Binding::Returned)
    return;
  Value *descriptor = arguments.front() = unallocated(result, body);
  Value *bytes =
      adapter.importConstant(staging.bytesOf(result.primal.descriptor));
  Value *message =
      staging.text(result, " is a pointer, or has another size than "
                           "'result='; give that the result's shape");
  afterCall.emplace_back([=] {
    callSupport(body, "reclaim" + suffixFor(result.primal.type),
                {descriptor, memory, bytes, message});
  });
}

CallInst *Lowering::callProcedure() {
  Function &callee = *plan.callee;
  CallInst *result = body.CreateCall(&callee, arguments);
  result->setCallingConv(callee.getCallingConv());
  for (Argument &parameter : callee.args())
    for (Attribute::AttrKind kind : {Attribute::ByVal, Attribute::StructRet,
                                     Attribute::SExt, Attribute::ZExt})
      if (parameter.hasAttribute(kind))
        result->addParamAttr(parameter.getArgNo(),
                             parameter.getAttribute(kind));
  // Only the loops of the requested function itself are fused.
  result->addFnAttr(Attribute::AlwaysInline);
  return result;
}

SmallVector<Value *> Lowering::flags() {
  SmallVector<Value *> all;
  for (StringRef flag : plan.flags)
    all.push_back(adapter.marker(flag));
  if (plan.width > 1)
    all.append({adapter.marker("enzyme_width"), host.getInt64(plan.width)});
  if (plan.tape.descriptor)
    all.append({adapter.marker("enzyme_allocated"),
                host.getInt64(tapeBufferBytes), adapter.marker("enzyme_tape"),
                loadField(host, plan.tape, BaseField)});
  return all;
}

static bool mayLoseMemory(const Binding &binding) {
  return !binding.shadows.empty() &&
         (!binding.primal.isFloat() ||
          (binding.dummy.isRedefined && !isLent(binding)));
}

void Lowering::run() {
  for (const Binding &binding : plan.arguments)
    pass(binding);
  if (plan.result && plan.result->parameter)
    passHiddenResult(*plan.result);
  for (const Binding &binding : plan.globals)
    passGlobal(binding);
  Value *result = callProcedure();
  if (plan.result && !plan.result->parameter)
    body.CreateAlignedStore(
        result, adapter.importExtra(staging.memoryOfResult(*plan.result)),
        Align(1));
  for (const auto &emit : afterCall)
    emit();
  adapter.request(call, flags(),
                  plan.entry == EntryPoint::Reverse &&
                      none_of(plan.arguments, mayLoseMemory));
  staging.finish();
  call.eraseFromParent();
}

void lower(CallBase &request, const Plan &plan) {
  Lowering(request, plan).run();
}

} // namespace enzyme_mlir::fortran
