// Looks for traces of what happened before the plugin was loaded.

#include "Unprotected.h"

#include "../Names.h"
#include "../Registrations/Registrations.h"
#include "../Rust/Build.h"
#include "Snapshot.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace enzyme_mlir {

static Position positionOf(const DIGlobalVariable &variable) {
  SmallString<128> path = variable.getFilename();
  sys::path::make_absolute(variable.getDirectory(), path);
  return {"", std::string(path), variable.getLine(), 1};
}

/// Only debug information shows that there was such a global.
static void rejectDropped(Module &module, Reporter &reporter) {
  SmallVector<DIGlobalVariableExpression *> descriptions;
  for (GlobalVariable &global : module.globals())
    if (isRegistration(global.getName()))
      global.getDebugInfo(descriptions);
  StringSet<> present;
  for (DIGlobalVariableExpression *description : descriptions)
    present.insert(description->getVariable()->getName());

  for (DICompileUnit *unit : module.debug_compile_units()) {
    for (DIGlobalVariableExpression *description : unit->getGlobalVariables()) {
      const DIGlobalVariable &variable = *description->getVariable();
      StringRef name = variable.getName();
      if (isRegistration(name) && !present.contains(name))
        reporter.report(DS_Error, positionOf(variable),
                        "'" + name +
                            "' was dropped as unused before the plugin could "
                            "read it; compile this file with the plugin, or "
                            "add __attribute__((used))");
    }
  }
}

static void warnOfInlining(Function &function, Reporter &reporter) {
  if (function.isDeclaration() || isInSnapshot(function) ||
      function.hasFnAttribute(Attribute::NoInline) ||
      !(hasRegisteredDerivative(function, /*isReverse=*/true) ||
        hasRegisteredDerivative(function, /*isReverse=*/false)))
    return;
  reporter.warning(function.front().front(),
                   "what is registered for '" +
                       readableName(function.getName()) +
                       "' misses the calls that were inlined before the link; "
                       "compile its file with the plugin, or make it "
                       "'noinline'");
}

void checkLateRegistrations(Module &host, Reporter &reporter) {
  rejectDropped(host, reporter);
  for (Function &function : host)
    if (!function.getName().starts_with(stubPrefix))
      warnOfInlining(function, reporter);
}

/// Whether LLVM takes one operand for the other where they are equal.
static bool equatesFloats(const Instruction &instruction) {
  const auto *compare = dyn_cast<FCmpInst>(&instruction);
  return compare && !compare->getType()->isVectorTy() &&
         (compare->isEquivalence() ||
          compare->isEquivalence(/*Invert=*/true)) &&
         none_of(compare->operand_values(), [](const Value *operand) {
           const auto *constant = dyn_cast<ConstantFP>(operand);
           return constant && constant->isInfinity();
         });
}

void warnOfEqualities(const Module &scratch, const Module &host,
                      Reporter &reporter) {
  // Line tables name the original of a copy, even once it is inlined.
  SetVector<const Function *> originals;
  for (const Function &copy : scratch)
    for (const Instruction &instruction : instructions(copy))
      if (const DILocation *location = instruction.getDebugLoc())
        originals.insert(
            host.getFunction(location->getScope()->getSubprogram()->getName()));

  for (const Function *original : originals) {
    if (!original || original->hasOptNone() || isInSnapshot(*original) ||
        rust::isUnoptimized(*original))
      continue;
    for (const Instruction &instruction : instructions(*original))
      if (equatesFloats(instruction))
        reporter.warning(instruction,
                         "where these floats are equal, the optimizer may have "
                         "used one for the other and changed the derivative; "
                         "compile this file with the plugin");
  }
}

} // namespace enzyme_mlir
