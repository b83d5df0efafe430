#include "Staging.h"

#include "../Descriptors.h"
#include "Boxes.h"
#include "Support.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

Value *Staging::text(const Binding &binding, const Twine &rest) {
  return host.CreateGlobalString((placeOf(call) + binding.name + rest).str());
}

Value *Staging::temporary(Type *type, unsigned count, Constant *contents) {
  BasicBlock &entry = call.getFunction()->getEntryBlock();
  Value *variable = IRBuilder<>(&entry, entry.begin())
                        .CreateAlloca(ArrayType::get(type, count));
  for (unsigned index : seq(count))
    host.CreateStore(contents, host.CreateConstGEP1_64(type, variable, index));
  return variable;
}

Value *Staging::pack(const Actual &actual, int way, Value *when) {
  if ((actual.rank == 0 || actual.isContiguous) &&
      when != host.getInt64(Always))
    return actual.address && !actual.isCAddress()
               ? actual.address
               : loadField(host, actual, BaseField);
  StringRef suffix = suffixFor(actual.type);
  way = suffix == "Bytes" && way == Merge ? Overwrite : way;
  // An outer derivative may change where a value does not.
  way = way == Overwrite && !plan.mayBeNested ? Update : way;
  Value *buffer = callSupport(host, "pack" + suffix, {actual.descriptor, when},
                              host.getPtrTy());
  afterRequest.emplace_back([=] {
    callSupport(host, "unpack" + suffix,
                {actual.descriptor, buffer, host.getInt64(way)});
  });
  return host.CreateSelect(host.CreateIsNull(buffer),
                           loadField(host, actual, BaseField), buffer);
}

Value *Staging::bytesOf(Value *descriptor) {
  return callSupport(host, "bytes", descriptor, host.getInt64Ty());
}

/// An element may start a longer sequence.
void Staging::checkCount(const Binding &binding) {
  if (binding.way == Binding::ByAddress && binding.dummy.count > 0 &&
      binding.primal.rank > 0)
    callSupport(host, "expectCount",
                {binding.primal.descriptor, host.getInt64(binding.dummy.count),
                 text(binding)});
}

void Staging::check(const Binding &binding, int strictness) {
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
  checkCount(binding);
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
void Staging::unstack(Adapter::Import &import, const Binding &binding,
                      Value *bytes) {
  callSupport(host, "expectBytes",
              {binding.shadows.front().descriptor,
               host.CreateMul(bytes, host.getInt64(plan.width)),
               text(binding)});
  while (import.shadows.size() < plan.width)
    import.shadows.push_back(host.CreatePtrAdd(import.shadows.back(), bytes));
}

Adapter::Import Staging::memoryOf(const Binding &binding, int strictness,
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

/// A sweep uses its seeds up, so it gets a copy of them.
Adapter::Import Staging::memoryOfResult(const Binding &result) {
  Type *type = plan.callee->getReturnType();
  bool isHidden = type->isVoidTy();
  Adapter::Import import{
      result.primal.descriptor
          ? pack(result.primal, Overwrite)
          : temporary(type, 1, Constant::getNullValue(type))};
  import.isUnaliased = true;
  checkCount(result);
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

void Staging::finish() {
  for (const auto &emit : afterRequest)
    emit();
  for (auto [value, shadow, isOriginal] : followed)
    callSupport(host, isOriginal ? "followDescriptor" : "follow",
                {value, shadow});
}

} // namespace enzyme_mlir::fortran
