// Lays out the results of a request and fits them to the declared type.

#include "Record.h"

#include "../Types/Layout.h"
#include "Signature.h"

using namespace llvm;

namespace enzyme_mlir {

StructType *recordType(const Request &request) {
  Function &callee = *request.callee;
  SmallVector<Type *> members;
  unsigned width = request.flags.width;
  auto addResult = [&](unsigned count) {
    Type *type = resultType(callee);
    members.append(count,
                   hiddenResult(callee) ? type : withoutFloatPairs(type));
  };
  if (request.flags.withPrimal)
    addResult(1);
  if (request.flags.mode == Mode::Forward && request.result != Activity::Const)
    addResult(width);
  const RequestArgument *argument = request.arguments.begin();
  for (Argument &parameter : callee.args())
    if (!parameter.hasStructRetAttr() &&
        (argument++)->activity == Activity::Active)
      members.append(width, parameter.hasByValAttr()
                                ? parameter.getParamByValType()
                                : withoutFloatPairs(parameter.getType()));
  return StructType::get(callee.getContext(), members);
}

Type *declaredType(const CallBase &call) {
  return call.arg_size() > 0 && call.hasStructRetAttr()
             ? call.getParamStructRetType(0)
             : call.getType();
}

/// Whether the ABI could return a struct like `record` as `declared`. It merges
/// the members that share a register with an integer into one integer.
static bool hasSameLayout(Type *record, Type *declared,
                          const DataLayout &layout) {
  SmallVector<Scalar> members = scalarsOf(record, layout);
  SmallVector<Scalar> registers = scalarsOf(declared, layout);
  if (members == registers)
    return true;
  auto holds = [&](const Scalar &outer, const Scalar &member) {
    if (!outer.type->isIntegerTy())
      return outer == member;
    return outer.offset <= member.offset &&
           member.offset + layout.getTypeStoreSize(member.type) <=
               outer.offset + layout.getTypeStoreSize(outer.type);
  };
  auto isReturned = [&](const Scalar &member) {
    return any_of(registers,
                  [&](const Scalar &outer) { return holds(outer, member); });
  };
  return members.size() > 1 && registers.size() <= members.size() &&
         !all_of(members,
                 [](const Scalar &s) { return s.type->isFloatTy(); }) &&
         all_of(members, isReturned);
}

Expected<Fit> fitRecord(const Request &request) {
  const DataLayout &layout = request.call->getDataLayout();
  StructType *record = recordType(request);
  Type *declared = declaredType(*request.call);
  if (declared->isVoidTy() || record->getNumElements() == 0)
    return Fit::Nothing;

  uint64_t needed = layout.getTypeAllocSize(record);
  uint64_t available = layout.getTypeAllocSize(declared);
  bool inMemory = declared != request.call->getType();
  if ((inMemory && needed <= available) ||
      (request.flags.mode == Mode::Forward && needed == available) ||
      hasSameLayout(record, declared, layout))
    return Fit::Everything;
  if (hasSameLayout(record->getElementType(0), declared, layout))
    return Fit::FirstMember;
  Type *returned =
      record->getNumElements() == 1 ? record->getElementType(0) : record;
  return createStringError("the request returns " + describe(returned) +
                           ", but is declared to return " + describe(declared) +
                           "; declare an entry point with the right result");
}

} // namespace enzyme_mlir
