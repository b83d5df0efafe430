// Looks for traces of what happened before the plugin was loaded.

#include "LateRegistrations.h"

#include "Names.h"
#include "Registrations.h"
#include "Snapshot.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace enzyme_mlir {

static bool changesDerivative(StringRef registration) {
  static constexpr StringLiteral keys[] = {
      "__enzyme_register_gradient", "__enzyme_register_derivative",
      "__enzyme_inactive", "__enzyme_function_like"};
  return any_of(keys,
                [&](StringRef key) { return registration.contains(key); });
}

static Position positionOf(const DIGlobalVariable &variable) {
  SmallString<128> path = variable.getFilename();
  sys::path::make_absolute(variable.getDirectory(), path);
  return {"", std::string(path), variable.getLine(), 1};
}

/// Only debug information shows that there was such a global.
static void rejectDropped(Module &module, Reporter &reporter) {
  SmallVector<DIGlobalVariableExpression *> descriptions;
  for (GlobalVariable &global : module.globals())
    if (changesDerivative(global.getName()))
      global.getDebugInfo(descriptions);
  StringSet<> present;
  for (DIGlobalVariableExpression *description : descriptions)
    present.insert(description->getVariable()->getName());

  for (DICompileUnit *unit : module.debug_compile_units()) {
    for (DIGlobalVariableExpression *description : unit->getGlobalVariables()) {
      const DIGlobalVariable &variable = *description->getVariable();
      StringRef name = variable.getName();
      if (changesDerivative(name) && !present.contains(name))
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

void checkLateRegistrations(Module &module, Reporter &reporter) {
  rejectDropped(module, reporter);
  for (Function &function : module)
    if (!function.getName().starts_with(stubPrefix))
      warnOfInlining(function, reporter);
}

} // namespace enzyme_mlir
