// Makes the checks that Flang would make of a direct call, as far as the body
// of the procedure shows its interface, and chooses how to pass each argument.

#include "../../Models/Fortran/Form.h"
#include "../../Reporter.h"
#include "Match.h"
#include "Wording.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

static Error fail(const Twine &message) { return createStringError(message); }

static std::string typeName(const Actual &actual) {
  return typeName(static_cast<int>(actual.type));
}

bool Binding::passesOriginals() const {
  return !dummy.isPlain && primal.original && !isStacked &&
         all_of(shadows, [](const Actual &shadow) { return shadow.original; });
}

/// An optional dummy reads its strides even if it is `contiguous`.
bool Binding::takesStrides() const {
  return dummy.usesStrides && !dummy.mayBeOptional && !isStacked;
}

Error checkShadows(const Binding &binding) {
  const Actual &primal = binding.primal;
  for (const Actual &shadow : binding.shadows) {
    if (primal.type && shadow.type && primal.type != shadow.type)
      return fail(binding.name + " is " + typeName(primal) +
                  ", but its shadow is " + typeName(shadow) +
                  "; give both the same type and kind, or write "
                  "'enzyme_const' before an argument that has no shadow");
    if (primal.derived && shadow.derived && primal.derived != shadow.derived)
      return fail(binding.name + " and its shadow are of different derived "
                                 "types; give both the same");
  }
  return Error::success();
}

static Error checkType(const Binding &binding, int wanted) {
  bool isRecord =
      binding.primal.type == TypeDerived && binding.way != Binding::ByValue;
  int given = isRecord ? TypeDerived
                       : scalarCodeOf(static_cast<int>(binding.primal.type));
  if (!wanted || !given || wanted == given)
    return Error::success();
  return fail(binding.name + " is given as " + typeName(binding.primal) +
              ", but is used as " + typeName(wanted) +
              "; pass the type and kind that it is declared with");
}

static Error chooseForValue(Binding &binding) {
  constexpr int64_t word = 8;
  const Actual &actual = binding.primal;
  Argument &parameter = *binding.parameter;
  Function &callee = *parameter.getParent();
  binding.way = Binding::ByValue;
  if (Error error = checkType(binding, scalarCodeOf(parameter.getType())))
    return error;
  auto sizeOf = [&](unsigned index) -> int64_t {
    return index < callee.arg_size()
               ? static_cast<int64_t>(callee.getDataLayout().getTypeAllocSize(
                     callee.getArg(index)->getType()))
               : 0;
  };
  // The ABI splits complex numbers and small records into words.
  int64_t size = sizeOf(parameter.getArgNo());
  bool isRecord = actual.type == TypeDerived || actual.type == TypeComplex8;
  if (isRecord && actual.elementSize > word && size <= word) {
    binding.parameterCount = 2;
    size = word + sizeOf(parameter.getArgNo() + 1);
  }
  bool isPadded = actual.type == TypeDerived && size < actual.elementSize &&
                  actual.elementSize - size < word;
  if (actual.rank == 0 && (size == actual.elementSize || isPadded))
    return Error::success();
  return fail(binding.name + " is a scalar of " + Twine(size) +
              " bytes that is passed by value; pass one of that kind");
}

static Error chooseForDescriptor(Binding &binding) {
  const Dummy &dummy = binding.dummy;
  const Actual &actual = binding.primal;
  if (dummy.rank >= 0 && actual.rank >= 0 && dummy.rank != actual.rank)
    return fail(binding.name + " has rank " + Twine(dummy.rank) +
                ", but is given with rank " + Twine(actual.rank) +
                "; pass an array of that rank");
  if (dummy.isRedefined && !binding.passesOriginals())
    return fail(binding.name +
                " is an allocatable or a pointer that the procedure may "
                "change; pass whole variables of that kind for it and for "
                "each shadow");
  // A target's elements must keep their addresses.
  bool isTarget = (dummy.isPlain ? dummy.isTarget && binding.takesStrides()
                                 : !binding.parameter->hasNoAliasAttr() &&
                                       dummy.usesStrides) &&
                  !binding.isStacked;
  bool hasRank = dummy.rank >= 0 || actual.rank >= 0;
  binding.way = binding.passesOriginals() || isTarget || !hasRank
                    ? Binding::AsGiven
                    : Binding::Rebuilt;
  if (binding.way == Binding::AsGiven && binding.isStacked)
    return fail("'enzyme_dupv' does not apply to " + binding.name +
                "; give a shadow for each direction");
  return Error::success();
}

/// A dummy of assumed shape always shows, since Flang sets its lower bounds.
/// An allocatable or polymorphic one may only be passed on.
static Error checkUnknown(const Binding &binding) {
  const auto &destinations = binding.dummy.destinations;
  StringRef own = binding.parameter->getParent()->getName();
  const auto *culprit = find_if(destinations, [](const auto &destination) {
    return isInternalName(destination.first);
  });
  bool isOwn = culprit != destinations.end() && culprit->first == own;
  bool mayBeDescriptor = binding.primal.original ||
                         !scalarCodeOf(static_cast<int>(binding.primal.type));
  if (binding.dummy.isOptimized)
    return fail(
        "cannot tell how " + binding.name +
        " is passed; compile the files that use it with -fpass-plugin too");
  if (!(mayBeDescriptor || (isOwn && binding.primal.rank != 0)) ||
      (!destinations.empty() && culprit == destinations.end()))
    return Error::success();
  if (culprit == destinations.end() || isOwn)
    return fail("cannot tell whether " + binding.name +
                " takes a descriptor, since no code here uses it; also call "
                "the procedure directly somewhere in this file");
  return fail("cannot tell whether " + binding.name +
              " takes a descriptor, since it is only passed on to '" +
              sourceName(culprit->first) + "', which has no body here; " +
              missingBodyAdvice);
}

static Error chooseForResult(Binding &binding) {
  if (!binding.primal.isFloat())
    return fail(binding.name + " is allocatable, a pointer or polymorphic; "
                               "that works only for a real or complex array");
  binding.way = Binding::Returned;
  return Error::success();
}

Error chooseWay(Binding &binding) {
  if (!binding.parameter)
    return Error::success();
  const Dummy &dummy = binding.dummy;
  bool isPointer = binding.parameter->getType()->isPointerTy();
  if (!binding.primal.descriptor) {
    binding.way = Binding::Absent;
    return isPointer && (dummy.mayBeOptional || dummy.passing == Dummy::Unused)
               ? Error::success()
               : fail(binding.name + " is not optional; pass a value for it");
  }
  if (!isPointer)
    return chooseForValue(binding);
  if (isCDescriptor(*binding.parameter))
    return fail(binding.name + " is a 'CFI_cdesc_t'; differentiate a Fortran "
                               "procedure that calls this function");
  if (binding.primal.isCAddress() && dummy.passing != Dummy::Address &&
      dummy.passing != Dummy::Descriptor)
    return chooseForValue(binding);
  if (dummy.passing == Dummy::Procedure)
    return fail(binding.name + " is a procedure; pass c_funloc(procedure)");
  // A `class(*)` is used as each type that it selects.
  bool isUnlimited = dummy.hasAddendum ||
                     (dummy.passing == Dummy::Descriptor && dummy.rank < 0);
  if (Error error = checkType(binding, isUnlimited ? 0 : dummy.type))
    return error;
  if (dummy.passing == Dummy::Descriptor)
    return binding.isResult ? chooseForResult(binding)
                            : chooseForDescriptor(binding);
  return dummy.passing == Dummy::Unknown ? checkUnknown(binding)
                                         : Error::success();
}

} // namespace enzyme_mlir::fortran
