#include "Match.h"

#include "../../Models/Fortran/Form.h"
#include "../TypeInfo.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "Wording.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

static Error fail(const Twine &message) { return createStringError(message); }

namespace {
class Matcher {
public:
  /// With `pairsDiscrete`, an unmarked integer, logical or character is
  /// followed by a shadow, as Enzyme has it.
  Matcher(const Actuals &actuals, Function &callee, EntryPoint entry,
          bool pairsDiscrete)
      : actuals(actuals), callee(callee), pairsDiscrete(pairsDiscrete),
        name("'" + sourceName(callee.getName()) + "'") {
    plan.callee = &callee;
    plan.entry = entry;
  }

  Expected<Plan> run();

private:
  Error readFlags();
  Error matchTape();
  Error matchResult();
  Error matchArguments();
  Error matchGlobals();
  Error matchLengths();
  Error readMarkers(Binding &binding, std::optional<bool> &isDuplicated);
  Error take(Binding &binding);
  Binding bindingOf(Argument &parameter, std::string name);

  bool isNext(StringRef marker) const {
    return !rest.empty() && rest.front().marker == marker;
  }
  bool isExhausted() const { return rest.empty() || isNext("enzyme_global"); }

  const Actuals &actuals;
  Function &callee;
  bool pairsDiscrete;
  std::string name;
  Plan plan;
  /// The positional arguments without the flags, and those not yet matched.
  std::vector<Actual> arguments;
  ArrayRef<Actual> rest;
  /// The first parameter that has nothing yet.
  unsigned next = 0;
};
} // namespace

static constexpr StringLiteral usage =
    "; after the procedure, give each real, complex or derived argument and "
    "its shadow, or 'enzyme_const' and the argument alone";

Error Matcher::readFlags() {
  using mlir::autodiff::maxWidth;
  for (ArrayRef<Actual> all = actuals.positional; !all.empty();) {
    const Actual &actual = all.consume_front();
    if (actual.marker == "enzyme_width") {
      int64_t width = all.empty() ? 0 : all.consume_front().literal;
      if (width < 1 || width > maxWidth)
        return fail("'enzyme_width' must be followed by a literal or a named "
                    "constant from 1 to " +
                    Twine(maxWidth));
      plan.width = width;
    } else if (is_contained({"enzyme_runtime_activity", "enzyme_strong_zero",
                             "enzyme_nofree"},
                            StringRef(actual.marker))) {
      plan.flags.push_back(actual.marker);
    } else {
      arguments.push_back(actual);
    }
  }
  rest = arguments;
  return Error::success();
}

Error Matcher::matchTape() {
  plan.tape = actuals.tape;
  if (plan.entry == EntryPoint::Reverse || plan.entry == EntryPoint::Forward)
    return plan.tape.isGiven()
               ? fail("'tape=' belongs to 'enzyme_augmentfwd' and "
                      "'enzyme_reverse'; remove it")
               : Error::success();
  if (plan.tape.isCAddress() && plan.tape.rank == 0)
    return Error::success();
  return fail("each half of split mode needs 'tape=' and a variable of "
              "type(c_ptr)");
}

Binding Matcher::bindingOf(Argument &parameter, std::string name) {
  Binding binding;
  binding.name = std::move(name);
  binding.parameter = &parameter;
  if (parameter.getType()->isPointerTy())
    binding.dummy = describeDummy(parameter);
  return binding;
}

static bool holdsDescriptors(const GlobalVariable *description) {
  return description && isDescription(*description) &&
         any_of(DerivedType(*description).components(),
                [](const Component &component) {
                  return component.hasDescriptor() ||
                         holdsDescriptors(component.derived);
                });
}

/// Whether an element of `actual` fits what `function` returns in registers.
static bool canHold(const Actual &actual, const Function &function) {
  Type *type = function.getReturnType();
  auto size =
      static_cast<int64_t>(function.getDataLayout().getTypeAllocSize(type));
  if (actual.type == TypeDerived)
    return alignTo(actual.elementSize, 8) == alignTo(size, 8);
  int code = scalarCodeOf(type);
  return actual.elementSize == size &&
         (!code || code == scalarCodeOf(static_cast<int>(actual.type)));
}

/// A function that returns an array or a derived type looks like a subroutine
/// with one more argument in front, so the request must say which it is.
Error Matcher::matchResult() {
  bool isForward = plan.entry == EntryPoint::Forward;
  const Actual &shadow = isForward ? actuals.tangent : actuals.seed;
  if ((isForward ? actuals.seed : actuals.tangent).isGiven())
    return fail(isForward ? "'seed=' is for reverse mode; write 'tangent='"
                          : "'tangent=' is for forward mode; write 'seed='");
  Type *type = callee.getReturnType();
  bool isHidden = type->isVoidTy();
  if (isHidden && !actuals.result.isGiven() && !shadow.isGiven())
    return Error::success();
  Binding result;
  if (isHidden && (callee.arg_empty() || !actuals.result.descriptor))
    return fail(name + " is a subroutine, which takes no 'result=', "
                       "'tangent=' or 'seed='; or it returns an array or a "
                       "derived type, and needs 'result='");
  if (isHidden)
    result = bindingOf(*callee.getArg(next++), "");
  result.name = "the result of " + name;
  result.isResult = true;
  result.primal = actuals.result;
  result.isStacked = plan.width > 1;
  if (shadow.descriptor)
    result.shadows.push_back(shadow);
  bool isSeeded = !isForward && plan.entry != EntryPoint::FirstHalf;
  if (isSeeded && !shadow.descriptor && !type->isFloatingPointTy() &&
      !type->isIntegerTy())
    return fail(result.name + " is not one real number, so reverse mode needs "
                              "'seed=' and a value of its type and shape");
  if (!isForward &&
      holdsDescriptors(dyn_cast_or_null<GlobalVariable>(shadow.derived)))
    return fail(result.name + " has allocatable or pointer components, which "
                              "cannot be seeded; differentiate a procedure "
                              "that copies them into arrays");
  if (Error error = checkShadows(result))
    return error;
  for (const Actual *actual : {&actuals.result, &shadow})
    if (!isHidden && actual->descriptor && !canHold(*actual, callee))
      return fail("'result=', 'tangent=' and 'seed=' must have the type and "
                  "kind of " +
                  result.name);
  plan.result = result;
  return chooseWay(*plan.result);
}

Error Matcher::readMarkers(Binding &binding,
                           std::optional<bool> &isDuplicated) {
  for (; !rest.empty() && !rest.front().marker.empty() &&
         !isNext("enzyme_absent");
       rest = rest.drop_front()) {
    StringRef marker = rest.front().marker;
    if (marker == "enzyme_not_overwritten") {
      binding.isNotOverwritten = true;
    } else if (marker == "enzyme_out") {
      return fail("'enzyme_out' does not apply in Fortran; remove it, and "
                  "follow the argument with a shadow for its gradient");
    } else if (marker != "enzyme_const" && !marker.starts_with("enzyme_dup")) {
      return fail("'" + marker + "' cannot stand before " + binding.name +
                  usage);
    } else if (isDuplicated) {
      return fail("'" + marker +
                  "' follows another activity marker; give each argument one");
    } else {
      isDuplicated = marker != "enzyme_const";
      binding.isStacked = marker == "enzyme_dupv";
      binding.isNeeded = marker != "enzyme_dupnoneed";
    }
  }
  return Error::success();
}

/// Gives `binding` the next argument, with its markers and shadows.
Error Matcher::take(Binding &binding) {
  std::optional<bool> isDuplicated;
  if (Error error = readMarkers(binding, isDuplicated))
    return error;
  if (rest.empty())
    return fail("too few arguments: " + binding.name + " is missing" + usage);
  binding.primal = rest.consume_front();
  if (!binding.primal.descriptor)
    return Error::success();
  bool isDiscrete = binding.primal.isDiscrete();
  bool isPaired = isDiscrete ? pairsDiscrete : !binding.primal.isCAddress();
  if (!isDuplicated.value_or(isPaired))
    return Error::success();
  while (binding.shadows.size() < (binding.isStacked ? 1 : plan.width)) {
    if (rest.empty() || !rest.front().descriptor)
      return fail("too few arguments: the shadow of " + binding.name +
                  " is missing" + usage);
    binding.shadows.push_back(rest.consume_front());
  }
  if (Error error = checkShadows(binding))
    return error;
  if (isDiscrete)
    binding.shadows.clear();
  return Error::success();
}

Error Matcher::matchArguments() {
  // The hidden lengths come last, and take no actuals.
  auto isLength = [](const Argument &parameter) {
    return parameter.getType()->isIntegerTy(64);
  };
  while (next < callee.arg_size()) {
    if (all_of(drop_begin(callee.args(), next), isLength) &&
        (isExhausted() || rest.front().isFloat()))
      break;
    Binding binding = bindingOf(
        *callee.getArg(next),
        "argument " + utostr(plan.arguments.size() + 1) + " of " + name);
    if (!isExhausted()) {
      if (Error error = take(binding))
        return error;
    } else if (!binding.dummy.mayBeOptional ||
               binding.dummy.passing == Dummy::Unknown) {
      return fail("too few arguments: " + binding.name + " is missing" + usage +
                  "\nnote: for an optional argument, write 'enzyme_absent'; "
                  "for an array or a derived type that is returned, 'result='");
    }
    if (Error error = chooseWay(binding))
      return error;
    next += binding.parameterCount;
    plan.arguments.push_back(binding);
  }
  return Error::success();
}

Error Matcher::matchGlobals() {
  while (isNext("enzyme_global")) {
    rest = rest.drop_front();
    Binding binding;
    binding.name = "variable " + utostr(plan.globals.size() + 1) +
                   " after 'enzyme_global'";
    if (Error error = take(binding))
      return error;
    if (!binding.primal.isFloat() || binding.shadows.empty())
      return fail("'enzyme_global' takes a real or complex variable and its "
                  "shadow; of a derived type, name each such component");
    plan.globals.push_back(binding);
  }
  if (rest.empty())
    return Error::success();
  return fail("too many arguments for " + name + ", which takes " +
              Twine(plan.arguments.size()) + ": " + Twine(rest.size()) +
              " left over" + usage);
}

/// Characters that are passed by address have their lengths at the end.
Error Matcher::matchLengths() {
  SmallVector<Binding *> texts;
  for (Binding &binding : plan.arguments)
    if (binding.way == Binding::ByAddress && binding.primal.isCharacter())
      texts.push_back(&binding);
  size_t count = callee.arg_size() - next;
  for (auto [index, text] : enumerate(texts)) {
    unsigned place = count == texts.size() ? next + index : text->dummy.length;
    if (place >= next)
      text->length = callee.getArg(place);
    else if (text->dummy.passing != Dummy::Unused &&
             isFortranName(callee.getName()))
      return fail(
          "cannot tell which length belongs to " + text->name +
          "; give every character argument, and nothing after the last");
  }
  bool mayHaveText = any_of(plan.arguments, [](const Binding &binding) {
    return binding.way == Binding::Absent;
  });
  if (count > texts.size() && !mayHaveText)
    return fail("too few arguments: " + name +
                " takes another character, or an integer(8) by value" + usage);
  return Error::success();
}

Expected<Plan> Matcher::run() {
  for (Error (Matcher::*step)() :
       {&Matcher::readFlags, &Matcher::matchTape, &Matcher::matchResult,
        &Matcher::matchArguments, &Matcher::matchGlobals,
        &Matcher::matchLengths})
    if (Error error = (this->*step)())
      return error;
  return plan;
}

/// Each discrete argument changes the count, so at most one reading fits.
Expected<Plan> match(const Actuals &actuals, Function &callee,
                     EntryPoint entry) {
  Expected<Plan> plan = Matcher(actuals, callee, entry, false).run();
  if (plan)
    return plan;
  Expected<Plan> other = Matcher(actuals, callee, entry, true).run();
  if (!other || any_of(other->arguments, [](const Binding &binding) {
        return binding.way == Binding::Absent && !binding.primal.isGiven();
      })) {
    consumeError(other.takeError());
    return plan;
  }
  consumeError(plan.takeError());
  return other;
}

} // namespace enzyme_mlir::fortran
