// Only what is evident counts: a pointer to integers may well be its own
// shadow. Even so, the array may be empty or unused, so these are warnings.

#include "Shadows.h"

#include "../Names.h"
#include "../Registrations/Registrations.h"
#include "../Types/Layout.h"
#include "Signature.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace enzyme_mlir {

/// Unoptimized code computes an address anew each time that it is written.
static bool isSameAddress(const Value *a, const Value *b) {
  if (a->stripPointerCasts() == b->stripPointerCasts())
    return true;
  const auto *first = dyn_cast<LoadInst>(a), *second = dyn_cast<LoadInst>(b);
  return first && second && first->getNextNode() == second &&
         first->isSimple() && first->isIdenticalTo(second);
}

static Type *floatBehind(Value *pointer, const DataLayout &layout) {
  Type *element = layoutBehind(pointer, layout).uniformElement(layout);
  return element && element->isFloatingPointTy() ? element : nullptr;
}

/// The size of the variable of floats that starts at `pointer`; or 0. The
/// address of a struct may stand for that of its first member.
static uint64_t sizeOfFloats(const Value *pointer, const DataLayout &layout) {
  const Value *variable = pointer->stripPointerCasts();
  const auto *local = dyn_cast<AllocaInst>(variable);
  Type *type = typeOfVariable(variable), *element = type;
  while (element && element->isArrayTy())
    element = element->getArrayElementType();
  if (!element || !element->isFloatingPointTy() ||
      (local && local->isArrayAllocation()))
    return 0;
  return layout.getTypeAllocSize(type);
}

/// What keeps `shadow` from holding the derivatives of `primal`, if anything.
static std::string findMisfit(Value *primal, Value *shadow,
                              const DataLayout &layout) {
  if (!shadow->getType()->isPointerTy())
    return "";
  Type *wanted = floatBehind(primal, layout);
  Type *given = floatBehind(shadow, layout);
  if (wanted && given && wanted != given)
    return "points to " + describe(given) + ", but its value to " +
           describe(wanted) + "; give both the same type";
  uint64_t needed = sizeOfFloats(primal, layout);
  uint64_t bytes = sizeOfFloats(shadow, layout);
  if (bytes == 0 || bytes >= needed)
    return "";
  return "has " + std::to_string(bytes) + " bytes, but its value has " +
         std::to_string(needed) + "; give both the same size";
}

/// Whether a body stores its parameter in a variable and never looks at it.
static bool isUnused(const Argument &parameter) {
  return !parameter.getParent()->isDeclaration() &&
         all_of(parameter.users(), [&](const User *user) {
           const auto *store = dyn_cast<StoreInst>(user);
           return store && isa<AllocaInst>(store->getPointerOperand()) &&
                  store->getPointerOperand()->hasOneUse();
         });
}

/// An instruction that uses `global`, in `root` or in what that calls by name.
static const Instruction *findUse(const GlobalVariable &global,
                                  const Function &root) {
  SetVector<const Function *> reached;
  reached.insert(&root);
  for (unsigned i = 0; i < reached.size(); ++i) {
    if (isInactive(*reached[i]))
      continue;
    for (const Instruction &instruction : instructions(*reached[i])) {
      for (const Value *operand : instruction.operand_values()) {
        if (const auto *callee = dyn_cast<Function>(operand))
          reached.insert(callee);
        else if (isa<Constant>(operand) &&
                 getUnderlyingObject(operand) == &global)
          return &instruction;
      }
    }
  }
  return nullptr;
}

static void warnOfNamedGlobal(const Request &request, Value *primal,
                              StringRef parameter, Reporter &reporter) {
  auto *global = dyn_cast<GlobalVariable>(getUnderlyingObject(primal));
  if (!global || shadowOf(*global) || isInactive(*global) ||
      !holdsFloat(global->getValueType()))
    return;
  const Instruction *use = findUse(*global, *request.callee);
  if (!use)
    return;
  reporter.report(
      DS_Warning, positionOf(*request.call),
      "the global '" + readableName(global->getName()) + "' is passed for " +
          parameter +
          ", which also uses it by name, and those uses do not see this "
          "shadow; use only the parameter, or define the global with "
          "__attribute__((annotate(\"enzyme_shadow\", &shadow)))",
      formatNote(positionOf(*use), "it is used by name here"));
}

static void checkShadow(const Request &request, Value *primal,
                        const Operand &operand, const std::string &name,
                        Reporter &reporter) {
  Value *shadow = operand.value;
  const DataLayout &layout = request.call->getDataLayout();
  bool isNull = isa<Constant>(shadow) && cast<Constant>(shadow)->isNullValue();
  // A tangent is only read, and may equal its value.
  bool isWrong = isNull || (isSameAddress(primal, shadow) &&
                            request.flags.mode == Mode::Reverse &&
                            !request.flags.runtimeActivity);
  if (isWrong && floatBehind(primal, layout))
    reporter.warning(
        *request.call,
        "the shadow for " + name +
            (isNull ? " is null" : " is the same pointer as its value") +
            ", so no derivative may pass through it; pass separate memory, "
            "or 'enzyme_const' and the value alone");
  if (std::string misfit = findMisfit(primal, shadow, layout);
      !misfit.empty() && !operand.loadOffset)
    reporter.warning(*request.call,
                     Twine("the shadow for ") + name + " " + misfit);
}

void checkShadows(const Request &request, Reporter &reporter) {
  const RequestArgument *next = request.arguments.begin();
  for (Argument &parameter : request.callee->args()) {
    if (parameter.hasStructRetAttr())
      continue;
    const RequestArgument &argument = *next++;
    Value *primal = argument.primal.value;
    if (!isDuplicated(argument.activity) || argument.primal.loadOffset ||
        argument.primal.byValue || !primal->getType()->isPointerTy() ||
        isUnused(parameter))
      continue;
    std::string name = "parameter " +
                       std::to_string(next - request.arguments.begin()) +
                       " of '" + readableName(request.callee->getName()) + "'";
    for (const Operand &shadow : argument.shadows)
      if (!shadow.stride && request.flags.half != Half::First)
        checkShadow(request, primal, shadow, name, reporter);
    if (!isSameAddress(primal, argument.shadows.front().value))
      warnOfNamedGlobal(request, primal, name, reporter);
  }
}

} // namespace enzyme_mlir
