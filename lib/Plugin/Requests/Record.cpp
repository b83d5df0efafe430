// Lays out the results of a request and fits them to the declared type.

#include "Record.h"

#include "../Types/Layout.h"
#include "Signature.h"

using namespace llvm;

namespace enzyme_mlir {

bool returnsTape(const Request &request) {
  return request.flags.half == Half::First && !request.tape.pointer;
}

unsigned countResultShadows(const Request &request) {
  bool isReturned =
      request.flags.mode == Mode::Forward ||
      (request.flags.half == Half::First && !hiddenResult(*request.callee));
  return isReturned && request.result == Activity::Dup ? request.flags.width
                                                       : 0;
}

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
  addResult(countResultShadows(request));
  if (returnsTape(request))
    members.insert(request.tape.comesLast ? members.end() : members.begin(),
                   PointerType::getUnqual(callee.getContext()));
  const RequestArgument *argument = request.arguments.begin();
  for (Argument &parameter : callee.args())
    if (!parameter.hasStructRetAttr() &&
        (argument++)->activity == Activity::Active &&
        request.flags.half != Half::First)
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

/// Whether the declared result is the record with its tape at the end.
static bool hasTapeLast(Request request, const DataLayout &layout) {
  SmallVector<Scalar> declared = scalarsOf(declaredType(*request.call), layout);
  if (!returnsTape(request) || declared.empty() ||
      declared.front().type->isPointerTy())
    return false;
  request.tape.comesLast = true;
  return declared == scalarsOf(recordType(request), layout);
}

Expected<Fit> fitRecord(Request &request) {
  const DataLayout &layout = request.call->getDataLayout();
  Type *declared = declaredType(*request.call);
  if (declared->isVoidTy() && returnsTape(request))
    return createStringError("the tape would be lost; declare the entry point "
                             "to return 'void *', or a struct that starts so");
  // One declaration may serve both with a buffer and without.
  if (request.flags.half == Half::First && request.tape.pointer &&
      declared->isPointerTy() && request.call->use_empty())
    return Fit::Nothing;
  request.tape.comesLast =
      !declared->isVoidTy() && hasTapeLast(request, layout);
  StructType *record = recordType(request);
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
