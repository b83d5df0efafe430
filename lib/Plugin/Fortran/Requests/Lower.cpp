#include "Lower.h"

#include "../../Models/Fortran/Form.h"
#include "../../Requests/Tapes.h"
#include "../Descriptors.h"
#include "Adapter.h"
#include "Boxes.h"
#include "Checks.h"
#include "Support.h"

#include <functional>

using namespace llvm;

namespace enzyme_mlir::fortran {

namespace {
class Lowering {
public:
  Lowering(CallBase &call, const Plan &plan)
      : call(call), plan(plan), host(&call), adapter(*plan.callee),
        body(adapter.body()) {
    for (Argument &parameter : plan.callee->args())
      arguments.push_back(Constant::getNullValue(parameter.getType()));
  }

  void run();

private:
  Value *text(const Binding &binding, const Twine &rest = "");
  Value *temporary(Type *type, unsigned count, Constant *contents);
  Value *pack(const Actual &actual, int way, Value *when);
  Value *pack(const Actual &actual, int way, int when = IfScattered) {
    return pack(actual, way, host.getInt64(when));
  }
  Value *bytesOf(Value *descriptor);
  void check(const Binding &binding, int strictness);
  Adapter::Import memoryOf(const Binding &binding, int strictness,
                           Value *when = nullptr);
  Value *passRebuilt(const Binding &binding);
  void unstack(Adapter::Import &import, const Binding &binding, Value *bytes);
  void passValue(const Binding &binding);
  void passAsGiven(const Binding &binding);
  void pass(const Binding &binding);
  void passGlobal(const Binding &binding);
  Adapter::Import memoryOfResult(const Binding &result);
  void passHiddenResult(const Binding &result);
  CallInst *callProcedure();
  SmallVector<Value *> flags();

  bool isReverse() const { return plan.entry != EntryPoint::Forward; }

  CallBase &call;
  const Plan &plan;
  IRBuilder<> host;
  Adapter adapter;
  IRBuilder<> &body;
  /// What the adapter passes to the procedure.
  SmallVector<Value *> arguments;
  /// Emitters of the code after that call, and after the request.
  std::vector<std::function<void()>> afterCall, afterRequest;
  /// A value that may get new memory, and the shadow that must follow it.
  struct Pair {
    Value *value, *shadow;
    bool isOriginal;
  };
  SmallVector<Pair> followed;
};
} // namespace

Value *Lowering::text(const Binding &binding, const Twine &rest) {
  return host.CreateGlobalString((placeOf(call) + binding.name + rest).str());
}

Value *Lowering::temporary(Type *type, unsigned count, Constant *contents) {
  BasicBlock &entry = call.getFunction()->getEntryBlock();
  Value *variable = IRBuilder<>(&entry, entry.begin())
                        .CreateAlloca(ArrayType::get(type, count));
  for (unsigned index : seq(count))
    host.CreateStore(contents, host.CreateConstGEP1_64(type, variable, index));
  return variable;
}

/// The elements of `actual` side by side. `way` says what becomes of a copy.
Value *Lowering::pack(const Actual &actual, int way, Value *when) {
  if (actual.rank == 0 && when != host.getInt64(Always))
    return actual.address && !actual.isCAddress()
               ? actual.address
               : loadField(host, actual, BaseField);
  StringRef suffix = suffixFor(actual.type);
  way = suffix == "Bytes" && way == Merge ? Overwrite : way;
  Value *buffer = callSupport(host, "pack" + suffix, {actual.descriptor, when},
                              host.getPtrTy());
  afterRequest.emplace_back([=] {
    callSupport(host, "unpack" + suffix,
                {actual.descriptor, buffer, host.getInt64(way)});
  });
  return host.CreateSelect(host.CreateIsNull(buffer),
                           loadField(host, actual, BaseField), buffer);
}

Value *Lowering::bytesOf(Value *descriptor) {
  return callSupport(host, "bytes", descriptor, host.getInt64Ty());
}

/// Stops the program unless the actuals of `binding` fit it and each other.
void Lowering::check(const Binding &binding, int strictness) {
  const Actual &primal = binding.primal;
  const Dummy &dummy = binding.dummy;
  bool isOriginal = strictness == SameStatus;
  bool isUsed = dummy.passing != Dummy::Unused || !binding.parameter ||
                binding.way == Binding::ByValue;
  if (primal.mayBeAbsent && isUsed && !dummy.mayBeOptional && !isOriginal)
    callSupport(host, "expectPresent", {primal.descriptor, text(binding)});
  if (primal.rank < 0 && dummy.rank >= 0)
    callSupport(host, "expectRank",
                {primal.descriptor, host.getInt64(dummy.rank), text(binding)});
  for (const Actual &shadow : binding.shadows) {
    bool isEvident = primal.rank == 0 && shadow.rank == 0 && primal.isFloat() &&
                     !primal.mayBeAbsent && !shadow.mayBeAbsent;
    if (isEvident || binding.isStacked)
      continue;
    Value *own = isOriginal ? primal.original : primal.descriptor;
    Value *other = isOriginal ? shadow.original : shadow.descriptor;
    callSupport(
        host, "checkShadow",
        {own, other, host.getInt64(strictness),
         host.getInt64(is_contained(plan.flags, "enzyme_runtime_activity")),
         text(binding)});
    if (isOriginal || !primal.isFloat())
      followed.push_back({own, other, isOriginal});
  }
}

/// Cuts the one shadow of `import` into one of `bytes` for each direction.
void Lowering::unstack(Adapter::Import &import, const Binding &binding,
                       Value *bytes) {
  callSupport(host, "expectBytes",
              {binding.shadows.front().descriptor,
               host.CreateMul(bytes, host.getInt64(plan.width)),
               text(binding)});
  while (import.shadows.size() < plan.width)
    import.shadows.push_back(host.CreatePtrAdd(import.shadows.back(), bytes));
}

Adapter::Import Lowering::memoryOf(const Binding &binding, int strictness,
                                   Value *when) {
  check(binding, strictness);
  bool isGlobal = !binding.parameter;
  bool isPrivate = isGlobal || binding.way == Binding::ByValue;
  when = when ? when : host.getInt64(IfScattered);
  Adapter::Import import{pack(binding.primal, isPrivate ? Discard : Overwrite,
                              isGlobal ? host.getInt64(Always) : when)};
  for (const Actual &shadow : binding.shadows)
    import.shadows.push_back(
        pack(shadow, isReverse() ? Merge : Overwrite, when));
  if (binding.isStacked && !binding.shadows.empty())
    unstack(import, binding, bytesOf(binding.primal.descriptor));
  import.isUnaliased =
      isGlobal || (binding.way == Binding::Rebuilt
                       ? binding.dummy.isNoTarget
                       : !isPrivate && binding.parameter->hasNoAliasAttr());
  import.isNeeded = binding.isNeeded;
  import.isNotOverwritten = binding.isNotOverwritten;
  return import;
}

void Lowering::passValue(const Binding &binding) {
  constexpr uint64_t word = 8;
  unsigned first = binding.parameter->getArgNo();
  if (Value *procedure = binding.primal.address;
      procedure && binding.primal.isCAddress()) {
    Value *imported = adapter.importArgument({procedure});
    arguments[first] = isa<Constant>(procedure) ? procedure : imported;
    return;
  }
  Value *memory = adapter.importArgument(memoryOf(binding, LargeEnough));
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
  check(binding, isOriginal ? SameStatus : SameStrides);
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
  Value *bytes = adapter.importConstant(bytesOf(import.primal));
  Value *own =
      callSupport(body, "lend" + suffix, {descriptor, bytes}, body.getPtrTy());
  Value *message = text(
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
  Value *base = adapter.importArgument(memoryOf(binding, SameShape, when));
  return rebuild(binding, base, staysInPlace, host, adapter);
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
    argument = adapter.importArgument(memoryOf(binding, LargeEnough));
  else
    argument = passRebuilt(binding);
  if (binding.length)
    arguments[binding.length->getArgNo()] =
        adapter.importConstant(lengthOf(host, binding.primal));
}

/// The engine finds the derivatives of a global by its address. So the adapter
/// moves them there, by copying the values in before the call and out after it.
void Lowering::passGlobal(const Binding &binding) {
  const Actual &variable = binding.primal;
  Value *copy = adapter.importExtra(memoryOf(binding, SameShape));
  callSupport(host, "expectContiguous", {variable.descriptor, text(binding)});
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
  Value *bytes = adapter.importConstant(bytesOf(variable.descriptor));
  callSupport(body, name, {address, copy, bytes});
  afterCall.emplace_back(
      [=] { callSupport(body, name, {copy, address, bytes}); });
}

/// A sweep uses its seeds up, so it gets a copy of them.
Adapter::Import Lowering::memoryOfResult(const Binding &result) {
  Type *type = plan.callee->getReturnType();
  bool isHidden = type->isVoidTy();
  Adapter::Import import{
      result.primal.descriptor
          ? pack(result.primal, Overwrite)
          : temporary(type, 1, Constant::getNullValue(type))};
  import.isUnaliased = true;
  if (result.primal.mayBeAbsent)
    callSupport(host, "expectPresent",
                {result.primal.descriptor, text(result)});
  if (!result.shadows.empty()) {
    const Actual &shadow = result.shadows.front();
    import.shadows.push_back(pack(shadow, isReverse() ? Discard : Overwrite,
                                  isReverse() ? Always : IfScattered));
    if (isHidden && !shadow.isFloat() && !result.isStacked && !isReverse())
      followed.push_back({result.primal.descriptor, shadow.descriptor, false});
    int64_t size = shadow.elementSize;
    unstack(import, result,
            isHidden ? bytesOf(result.primal.descriptor) : host.getInt64(size));
  } else if (isHidden) {
    // Nobody reads these, but the procedure may use its result as it goes.
    while (import.shadows.size() < plan.width)
      import.shadows.push_back(pack(result.primal, Discard, Always));
  } else if (!type->isIntegerTy()) {
    while (import.shadows.size() < plan.width)
      import.shadows.push_back(temporary(type, 1,
                                         type->isFloatingPointTy()
                                             ? ConstantFP::get(type, 1.0)
                                             : Constant::getNullValue(type)));
  }
  return import;
}

void Lowering::passHiddenResult(const Binding &result) {
  Value *memory = adapter.importExtra(memoryOfResult(result));
  arguments.front() = memory;
  if (result.way != Binding::Returned)
    return;
  Value *descriptor = arguments.front() = unallocated(result, body);
  Value *bytes = adapter.importConstant(bytesOf(result.primal.descriptor));
  Value *message = text(result, " is a pointer, or has another size than "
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
        result, adapter.importExtra(memoryOfResult(*plan.result)), Align(1));
  for (const auto &emit : afterCall)
    emit();
  adapter.request(call, flags(),
                  plan.entry == EntryPoint::Reverse &&
                      none_of(plan.arguments, mayLoseMemory));
  for (const auto &emit : afterRequest)
    emit();
  for (auto [value, shadow, isOriginal] : followed)
    callSupport(host, isOriginal ? "followDescriptor" : "follow",
                {value, shadow});
  call.eraseFromParent();
}

void lower(CallBase &request, const Plan &plan) {
  Lowering(request, plan).run();
}

} // namespace enzyme_mlir::fortran
