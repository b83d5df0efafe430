// Stable rustc loads no plugin, so nothing can shield or keep its unoptimized
// code. It has to be told not to optimize, and the link makes up for that.

#include "Build.h"

#include "Formatting.h"
#include "Symbols.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using mlir::autodiff::BuildStage;

namespace enzyme_mlir::rust {

/// Whether `function` has anything that only LLVM's passes make.
static bool showsOptimizer(const Function &function) {
  auto isInferred = [&](Attribute::AttrKind kind) {
    return function.hasFnAttribute(kind);
  };
  auto isRewritten = [](const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    return (call && call->getTailCallKind() == CallInst::TCK_Tail) ||
           (isa<PHINode>(instruction) &&
            instruction.getType()->isFPOrFPVectorTy());
  };
  return function.getCallingConv() == CallingConv::Fast ||
         any_of(ArrayRef{Attribute::NoRecurse, Attribute::NoSync,
                         Attribute::NoFree, Attribute::MustProgress},
                isInferred) ||
         any_of(instructions(function), isRewritten);
}

bool isUnoptimized(const Function &function) {
  return isRust(*function.getParent()) && !showsOptimizer(function) &&
         (!pathOf(function.getName()).empty() ||
          function.hasFnAttribute("probe-stack"));
}

/// An optimized function that `entry` calls. The library's do not count:
/// those that come compiled do no arithmetic on floats.
static const Function *findOptimized(const Function &entry) {
  SetVector<const Function *> reached;
  reached.insert(&entry);
  for (unsigned i = 0; i < reached.size(); ++i) {
    const Function &function = *reached[i];
    if (showsOptimizer(function)) {
      if (!pathOf(function.getName()).empty() &&
          !isStandard(function.getName()))
        return &function;
      continue;
    }
    for (const Instruction &instruction : instructions(function))
      for (const Value *operand : instruction.operand_values())
        if (const auto *callee = dyn_cast<Function>(operand);
            callee && !callee->isDeclaration())
          reached.insert(callee);
  }
  return nullptr;
}

/// What `stub` lacks, or an empty string.
static std::string findMissingFlag(const Stub &stub, BuildStage stage) {
  if (stage == BuildStage::ThinLink)
    return "the plugin sees only a part of this program; set lto = \"fat\" in "
           "its profile, or pass -C lto=fat";
  if (const Function *optimized = findOptimized(*stub.callee))
    return "rustc has optimized '" + pathOf(optimized->getName()) +
           "', which can change its derivative; "
           "add -C no-prepopulate-passes to the flags of all crates, and the "
           "link will optimize instead";
  return "";
}

bool checkBuild(ArrayRef<Stub> stubs, BuildStage stage, Reporter &reporter) {
  unsigned errors = reporter.errorCount();
  for (const Stub &stub : stubs) {
    if (!isCrateEntry(stub.callee->getName()))
      continue;
    // One such message stands for all requests.
    if (std::string flag = findMissingFlag(stub, stage); !flag.empty()) {
      reporter.report(DS_Error, stub.position, flag);
      break;
    }
    if (const Function *method = findWritingFormatter(*stub.callee))
      reporter.report(
          DS_Error, stub.position,
          "cannot differentiate formatting that changes data, as '" +
              pathOf(method->getName()) +
              "' does; let it only read, or format after the request");
  }
  return reporter.errorCount() == errors;
}

} // namespace enzyme_mlir::rust
